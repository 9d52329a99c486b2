"""What a design needs of a weighting step, and how steps are replayed in replicates."""

from collections.abc import Callable, Sequence
from typing import Any, Self

from ..arrays import Bools, Floats
from ..cells import Evaluation, Units
from .replicates import Adjusted, Replicates


class WeightingStep:
    """Turns weights into weights, in the full sample and again in every replicate and half-sample.

    A new step defines `apply`. Unless it also defines `scores`, a design without replicates makes some of its own.

    Attributes
    ----------
    description : str
        How the design describes itself after this step, such as "calibrated (raking)".
    auxiliary : sequence of column names
        The columns that the step adjusts by. They are always predictors of a later imputation.
    """

    description = "reweighted"
    auxiliary: Sequence[Any] = ()
    has_scores = False
    effect_on_scores = ""  # for an explanation: what becomes of each row's score

    @property
    def columns(self) -> Sequence[Any]:
        """All the columns that the step reads."""
        return self.auxiliary

    def fit(self, weights: Floats) -> Any:
        """Whatever is costly to work out from a set of weights and small to keep, such as a model's coefficients."""
        return None

    def apply(self, weights: Floats, fit: Any) -> Floats:
        """The new weights, from the old ones and their `fit`. The old ones must not be changed."""
        raise NotImplementedError

    def full_sample(self, weights: Floats) -> Floats:
        """The new weights of the whole sample."""
        return self.apply(weights, self.fit(weights))

    def dropped(self, before: Floats, after: Floats) -> Bools | None:
        """The rows that the step takes out of the sample, if any. They are in no estimate, and are not imputed."""
        return (before != 0) & (after == 0)

    def in_replicate(self, drawn: Floats, base: Floats) -> Self:
        """The step for the replicate that turns the sampling weights `base` into `drawn`."""
        return self

    def reading(self, variables: Any) -> Self:
        """The step for a half-sample that has imputed values of its own."""
        return self

    def scores(self, rows: Evaluation, units: Units) -> Evaluation:
        """From scores by row under the new weights, to scores by unit that allow for this step."""
        raise NotImplementedError

    def direct_scores(self, rows: Evaluation) -> Floats | None:
        """Rows by parameters: any part of the scores that earlier steps cannot change, and `scores` leaves out."""
        return None

    def notes(self, fits: Sequence[Any], replicates: Replicates) -> list[str]:
        """What the user should know about the replicates in which the step was fitted."""
        return []


class SelectingStep(WeightingStep):
    """A step that keeps rows by chance, as response and a second phase do."""

    @property
    def chances(self) -> Floats:
        """Each row's chance of being kept."""
        raise NotImplementedError

    @property
    def has_own_variance(self) -> bool:
        """Whether `missed_variance` is more than 0 even without a finite population correction."""
        return False

    def missed_variance(self, rows: Evaluation, direct: Floats | None, fractions: Floats | float, full: bool) -> Floats:
        """The variance from keeping rows by chance that the design's formula lacks, given each row's sampling fraction.

        `rows` are the scores under the new weights, and `direct` the `direct_scores` of the later steps.
        """
        raise NotImplementedError


class Replayed(Adjusted):
    """Other replicates, after more weighting steps. Their fits are kept for later estimates, and few weights too.

    `steps_in(r)` gives replicate r's steps where they differ, because they read its own imputed values.
    """

    def __init__(
        self,
        inner: Replicates,
        steps: Sequence[WeightingStep],
        steps_in: Callable[[int], Sequence[WeightingStep]] | None = None,
        caveats: Sequence[str] = (),
    ) -> None:
        super().__init__(inner)
        self.steps, self._steps_in, self._caveats = steps, steps_in, caveats
        self._fits, self._kept = [dict[int, Any]() for _ in steps], dict[int, tuple[Floats, Floats]]()

    def weights(self, r: int) -> Floats:
        return self._drawn_and_weighted(r)[1]

    def _drawn_and_weighted(self, r: int) -> tuple[Floats, Floats]:
        if r in self._kept:
            return self._kept[r]
        if isinstance(self.inner, Replayed):
            drawn, weights = self.inner._drawn_and_weighted(r)
        else:
            drawn = weights = self.inner.weights(r)
        for step, fits in zip(self.steps if self._steps_in is None else self._steps_in(r), self._fits):
            own = step.in_replicate(drawn, self.base)
            if r not in fits:
                fits[r] = own.fit(weights)
            weights = own.apply(weights, fits[r])
        if self.are_few:
            self._kept[r] = drawn, weights
        return drawn, weights

    def notes(self) -> list[str]:
        own = [note for step, fits in zip(self.steps, self._fits) for note in step.notes(list(fits.values()), self)]
        return [*self.inner.notes(), *own, *self._caveats]
