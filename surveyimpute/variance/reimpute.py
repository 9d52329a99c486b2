"""Re-imputation in half-samples (after Shao and Sitter, 1996): V = U + max(0, B - N - F + S - C).

U  the design's ordinary variance, averaged over the m completions of the full sample
B  the variance over half-samples, each imputed from its own rows, of the mean of its imputations
N  the imputation noise that is left in B
F  the variance over the same half-samples with the full-sample completions held fixed: the part of B that is in U
S  the imputation noise in the mean of the m estimates
C  only under an fpc: it brings V to Shao and Steel's (1999) form, (1 - f) B + f var(b - a*)

Over half-samples, b is the change of the re-imputed estimate, a its change with the completion held fixed, and g the
same when each weight changes only f times as far. A star marks drawn values, where the fills have less spread:
C = cov(g*, 2 b - a*) - cov(g, a).
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import cycle
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from ..arrays import Floats, Ints
from ..cells import Statistic, cross_products
from ..data.variables import Variables
from ..design.halves import blended, half_samples
from ..design.replicates import Replicates
from ..design.sample import Sample
from ..errors import Argument, Message, Phrase, SurveyError
from ..imputation.engine.plan import make_plan, plain_draw
from ..parallel import run_all
from .base import Estimation, Shift, VarianceMethod
from .complete import averaged, design_based, mean_of, of_completions
from .imputing import Fills, Imputing
from .inference import Inference
from .intervals import t_value
from .joint import FTest, averaged_df, hotelling

_RESIDUAL_DRAWS = 5


class FixedChanges(NamedTuple):
    """How each estimate moves in each half-sample when the imputed values are held fixed.

    Under an fpc, `damped` is the same with each row's change of weight multiplied by its sampling fraction.
    """

    changes: Floats
    damped: Floats | None


class Redone(NamedTuple):
    """The re-imputed estimates, half-samples by imputations by parameters; and the weighting steps' notes on them."""

    values: Floats
    notes: list[str]


@dataclass(frozen=True, eq=False)
class Reimputation(VarianceMethod):
    """`redone[r]` are the imputations of replicate r of `halves`; there are none of either if nothing was blank.

    Under an fpc, `residuals` are sets of amounts that give deterministic imputations the spread of drawn values.
    """

    halves: Replicates | None = None
    redone: Sequence[list[Fills]] = field(default_factory=list)
    residuals: list[Fills] = field(default_factory=list)
    symmetric_intervals: bool = False  # for a design saved in version 1, which keeps the intervals that it gave

    name = "reimpute"
    description = "re-imputation in replicates of the design"
    export_advice = Message(
        "These completions were not drawn for Rubin's rules and cannot be drawn again for them, so standard "
        "errors from this table will understate the variance, even pooled. For right ones, ",
        Phrase("save() the design and estimate here", "write a .zip and give that to surveyimpute estimate"),
        ", or impute with a drawing imputer such as ",
        Phrase("PMM", "pmm"),
        " and ",
        Argument("variance", "rubin"),
        ".",
    )
    can_be_pooled = False

    @property
    def prefers_skew(self) -> bool:  # type: ignore[override]
        return not self.symmetric_intervals

    @classmethod
    def prepare(cls, imputing: Imputing) -> Self:
        if not imputing.blanks:
            imputing.complete()
            return cls()
        sample, rng = imputing.sample, imputing.stream(1)
        halves: Replicates | None = sample.supplied
        if halves is None:
            halves = half_samples(sample.base, sample.stages, rng)
        elif sample.supplied_jackknife is not None:
            halves = blended(sample.supplied_jackknife, rng)
        imputing.complete(replicates_to_come=len(halves))
        return cls(halves, imputing.repeat_in(halves), _residuals(imputing))

    def shifted(self, shift: Shift, variables: Variables, cells: Mapping[Any, Ints]) -> Self:
        return replace(self, redone=[[shift(fills, variables, cells) for fills in runs] for runs in self.redone])

    def infer(self, estimation: Estimation, full: bool) -> Inference:
        def both(statistic: Statistic, sample: Sample) -> tuple[Inference, FixedChanges]:
            return design_based(sample, statistic, estimation.confidence, full), self.held_fixed(sample, statistic)

        if "halves" in estimation.kept:
            fixed, drawn, redone = estimation.kept["halves"]
            return self.combined(estimation, of_completions(estimation, full), fixed, drawn, redone, full)
        parts, fixed = zip(*estimation.each(both))
        drawn = self._with_residuals(estimation) or fixed
        redone = self.estimates(estimation, partial(self.reimputed, estimation))
        estimation.kept["halves"] = fixed, drawn, redone
        return self.combined(estimation, parts, fixed, drawn, redone, full)

    def held_fixed(self, sample: Sample, statistic: Statistic) -> FixedChanges:
        assert self.halves is not None
        changes, damped = sample.replayed(self.halves).changes(statistic, sample.weights), sample.damped(self.halves)
        return FixedChanges(changes, None if damped is None else damped.changes(statistic, sample.weights))

    def reimputed(self, estimation: Estimation, r: int) -> list[Statistic]:
        return [estimation.statistic_with(fills) for fills in self.redone[r]]

    def _with_residuals(self, estimation: Estimation) -> list[FixedChanges]:
        """For the completions with the spread of drawn values; none if no deterministic imputation is read."""
        if not self.residuals or set(estimation.filled).isdisjoint(self.residuals[0]):
            return []
        found = []
        for residuals, (fills, data) in zip(self.residuals, cycle(zip(estimation.fills, estimation.completions))):
            drawn = {name: values + residuals.get(name, 0) for name, values in fills.items()}
            found.append(self.held_fixed(data.sample, estimation.statistic_with(drawn, data.groups)))
        return found

    def estimates(self, estimation: Estimation, statistics: Callable[[int], Sequence[Statistic]]) -> Redone:
        """`statistics(r)` has each imputation of half-sample r."""
        assert self.halves is not None
        halves, reweighted = self.halves, estimation.reweighted(self.halves, self.redone)
        # Any imputations that have waited are made here, where they can have all the threads.
        if len(self.redone) and reweighted[0] is not halves:
            _require_own_rows(halves, reweighted[0])

        def values(r: int) -> Floats:
            weights = cycle([own.weights(r) for own in reweighted])
            return np.array([statistic.value(own).ravel() for statistic, own in zip(statistics(r), weights)])

        found = np.array(halves.each(values, range(len(halves)), len(halves)))
        return Redone(found, max((own.notes() for own in reweighted), key=len))

    def combined(
        self,
        estimation: Estimation,
        parts: Sequence[Inference],
        fixed: Sequence[FixedChanges],
        drawn: Sequence[FixedChanges],
        estimates: Redone,
        full: bool,
    ) -> Inference:
        """`fixed` is for the completions, and `drawn` for drawn values."""
        assert self.halves is not None
        halves, mean, m = self.halves, averaged(parts), len(parts)
        redone = estimates.values - mean.estimate
        defined = np.isfinite(redone).all(axis=1) & np.isfinite([one.changes for one in fixed]).all(axis=0)
        count = defined.sum(axis=0)
        # Each parameter averages over the half-samples in which it is defined.
        stretch = np.where(count > 1, np.sqrt(len(halves) / count), np.nan)

        def squares(values: Floats) -> Floats:
            return cross_products(np.where(defined, values, 0) * stretch, halves.coefficients, full)

        def variance(values: Floats) -> Floats:
            return squares(values - np.where(defined, values, 0).sum(axis=0) / count)

        def covariance(first: Floats, second: Floats) -> Floats:
            first, second = np.nan_to_num(first), np.nan_to_num(second)
            return (variance(first + second) - variance(first - second)) / 4

        whole = redone.mean(axis=1)
        terms = {"B": variance(whole)}
        terms["N"] = squares((redone[:, 0] - redone[:, -1]) / 2 * np.sqrt((count - 1) / count))
        terms["F"] = mean_of([variance(one.changes) for one in fixed])
        between = np.array([part.estimate for part in parts]) - mean.estimate
        terms["S"] = cross_products(between, 1 / (m * max(m - 1, 1)), full)
        if starred := [covariance(g, 2 * whole - a) for a, g in drawn if g is not None]:
            terms["C"] = mean_of(starred) - mean_of([covariance(g, a) for a, g in fixed if g is not None])
        combined = Reimputed.extending(
            mean,
            method=f"{mean.method}; re-imputed in {len(halves)} {halves.plural}",
            added=terms["B"] - terms["N"] - terms["F"] + terms["S"] - terms.get("C", 0),
            terms=terms,
            completions=m,
            random_halves=len(halves) if halves.are_random_halves else 0,
            undefined={**mean.undefined, f"{len(halves)} re-imputed replicates": len(halves) - count},
            notes=tuple(dict.fromkeys([*mean.notes, *estimates.notes])),
        )
        if self.symmetric_intervals:
            return combined
        return replace(combined, limits=_stretched_limits(combined, parts, estimation.confidence))


@dataclass(frozen=True, eq=False)
class Reimputed(Inference):
    random_halves: int = 0  # their number, or 0 if the half-samples are balanced or the design's own
    meanings: ClassVar[dict[str, str]] = {
        "B": "the variance over replicates, each imputed anew from its own rows",
        "N": "the noise of random imputation that is left in B",
        "F": "the variance over the same replicates with the filled values held fixed",
        "S": "the noise of random imputation in the estimate itself",
        "C": "the part of B - F that the finite population correction removes",
    }

    @property
    def rule(self) -> str:
        return "U + max(0, B - N - F + S - C)" if "C" in self.terms else "U + max(0, B - N - F + S)"

    def _noise_of_halves(self, share: Any) -> Any:
        return (1 - (1 - share) ** 2) / (self.random_halves - 1)

    def _df_after_imputation(self, df: Floats, share: Floats) -> Floats:
        return 1 / (1 / df + self._noise_of_halves(share)) if self.random_halves else df

    def pooled_test(self, t_squared: float, increase: float, share: float, q: int, design_df: float) -> FTest:
        """The added part comes from the same PSUs as U and varies with it, so r is not inflated."""
        noise = share**2 / design_df + (self._noise_of_halves(share) if self.random_halves else 0)
        return hotelling(t_squared / (1 + increase), q, averaged_df(design_df, share, self.completions), noise / q)


def _stretched_limits(whole: Inference, parts: Sequence[Inference], confidence: float) -> tuple[Floats, Floats] | None:
    """The completions' own intervals, such as Woodruff's, averaged and stretched about the estimate to 2 t se.

    A quantile's standard error is noisy. Its lopsided interval makes up for that, and a symmetric one does not.
    """
    own = [part.limits for part in parts if part.limits is not None]
    if len(own) < len(parts):
        return None
    low, high = np.mean(own, axis=0)
    width = 2 * t_value(whole.df, confidence) * np.sqrt(whole.variance)
    below = np.where(high > low, np.clip((whole.estimate - low) / (high - low), 0, 1), 0.5)
    return whole.estimate - below * width, whole.estimate + (1 - below) * width


def _require_own_rows(halves: Replicates, reweighted: Replicates) -> None:
    """A half-sample imputes only its own rows, so no others may get a weight."""
    if reweighted.weights(0)[halves.weights(0) == 0].any():
        raise SurveyError(
            "A weighting step moves weight to rows that a half-sample leaves out, as when a household's members lie in "
            "different sampling units. Name the household, or a unit that holds it, in ",
            Argument("psu"),
            ".",
        )


def _residuals(imputing: Imputing) -> list[Fills]:
    """Values drawn from the same predictors, less the deterministic ones. Only an fpc calls for them."""
    numbers, request, completions = imputing.deterministic()[1], imputing.plan.request, imputing.fills
    if not numbers or imputing.sample.sampling_fractions is None:
        return []
    used = [*request.imputers, *(name for names in imputing.plan.selection.predictors.values() for name in names)]
    imputers = {name: plain_draw(request, name) for name in request.imputers}
    request = replace(request, imputers=imputers, predictors=list(dict.fromkeys(used)), rounds=None)
    plan = make_plan(request, imputing.setting)
    # Not the user's seed: an imputer that is not random must give one standard error in balanced half-samples.
    rng = np.random.default_rng(0)
    count = len(completions) if len(completions) > 1 else _RESIDUAL_DRAWS
    draws = run_all(lambda _: plan.fills(plan.chain.run(rng)), range(count), n_jobs=1)
    return [
        {name: np.nan_to_num(drawn[name] - guesses[name]) for name in numbers}
        for drawn, guesses in zip(draws, cycle(completions))
    ]
