"""Variances after fractional imputation, where the estimate is made on a row for each of a recipient's donors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..arrays import Floats, Ints
from ..cells import Evaluation, Groups, Statistic, Units
from ..data.variables import Variables
from ..design.halves import smooth_replicates
from ..design.replicates import Replicates
from ..design.sample import Sample
from ..imputation.methods.fractional import Links, has_fixed_classes, link_donors
from .base import Estimation, Shift, VarianceMethod
from .complete import averaged, design_based, of_completions
from .imputing import Imputing
from .inference import Inference
from .naive import Naive, as_observed
from .reimpute import Reimputation


@dataclass(frozen=True, eq=False, kw_only=True)
class _Linked(VarianceMethod):
    """What both methods share: the `links` from each recipient to its donors."""

    links: Links

    def extra_data(self, first: Variables, sample: Sample) -> list[Variables]:
        rows = Fractions(self.links, sample.weights).rows
        # Rows that need no donor can still have derived cells, which are the same in every completion.
        kept = rows[: len(rows) - len(self.links.recipients)]
        fills = {name: np.append(first[name].floats[kept], lent) for name, lent in self.links.values.items()}
        repeated = Variables(first.frame, first.assigned, rows=rows)
        return [repeated.completed({name: (np.arange(len(rows)), values) for name, values in fills.items()})]

    def shifted(self, shift: Shift, variables: Variables, cells: Mapping[Any, Ints]) -> Self:
        links = self.links
        blank = {name: np.flatnonzero(variables[name].blank[links.recipients]) for name in links.values}
        lent = {name: values[blank[name]] for name, values in links.values.items()}
        moved = {name: values.copy() for name, values in links.values.items()}
        for name, values in shift(lent, replace(variables, rows=links.recipients), blank).items():
            moved[name][blank[name]] = values
        return replace(super().shifted(shift, variables, cells), links=replace(links, values=moved))

    def _fractioned(
        self, estimation: Estimation, drawn: Sequence[Inference], full: bool
    ) -> tuple["Fractioned", Inference]:
        """The statistic and its design-based variance. Rows are counted in the `drawn` completions."""
        fractions = Fractions(self.links, estimation.completions[0].sample.weights)
        statistic = Fractioned(estimation.statistic(estimation.extra[0]), fractions, estimation.first.groups)
        inference = design_based(estimation.sample, statistic, estimation.confidence, full)
        return statistic, inference.counted_as(averaged(drawn))


@dataclass(frozen=True, eq=False)
class FractionalNaive(_Linked, Naive):
    @classmethod
    def prepare(cls, imputing: Imputing) -> Self:
        imputing.complete()
        return cls(links=link_donors(imputing.plan, imputing.stream(4)))

    def infer(self, estimation: Estimation, full: bool) -> Inference:
        return as_observed(self._fractioned(estimation, of_completions(estimation, full), full)[1])


@dataclass(frozen=True, eq=False)
class FractionalReimputation(_Linked, Reimputation):
    """Fixed classes make the estimate smooth in the weights, so only the fractions are worked out in each replicate.

    For a mean that is Rao and Shao's (1992) adjusted jackknife. Classes cut from predictions are made anew instead.
    """

    @classmethod
    def prepare(cls, imputing: Imputing) -> Self:
        if imputing.blanks and has_fixed_classes(imputing.plan):
            state = {"halves": _replicates_for_fractions(imputing.sample, imputing.stream(1))}
            imputing.complete()
        else:
            state = Reimputation.prepare(imputing).stored()
        return cls(**state, links=link_donors(imputing.plan, imputing.stream(4)))  # type: ignore[arg-type]

    def infer(self, estimation: Estimation, full: bool) -> Inference:
        statistic, part = self._fractioned(estimation, of_completions(estimation, full), full)
        fixed, drawn = self.held_fixed(estimation.completions[0].sample, statistic), []
        if fixed.damped is not None:
            drawn = estimation.each(lambda own, sample: self.held_fixed(sample, own))

        def statistics(r: int) -> Sequence[Statistic]:
            return self.reimputed(estimation, r) if self.redone else [replace(statistic, redo=True)]

        return self.combined(estimation, [part], [fixed], drawn, self.estimates(estimation, statistics), full)


def _replicates_for_fractions(sample: Sample, rng: np.random.Generator) -> Replicates:
    """The design's own, unless they carry an fpc, which would shrink the variance of nonresponse too."""
    corrected = any(s.fractions.any() or s.lonely.any() or s.unit_scales is not None for s in sample.stages)
    if sample.base_replicates is not None and not corrected:
        return sample.base_replicates
    return smooth_replicates(sample.base, sample.stages, rng)


@dataclass(frozen=True, eq=False)
class Fractions:
    """The rows that need no donor, then a row for each link. `weights` are the full sample's."""

    links: Links
    weights: Floats

    @cached_property
    def rows(self) -> Ints:
        complete = np.bincount(self.links.recipients, minlength=len(self.weights)) == 0
        return np.append(np.flatnonzero(complete), self.links.recipients)

    @cached_property
    def fixed(self) -> Floats:
        """A later weighting step may drop all of a recipient's donors. They then count as if of equal weight."""
        shares = self._shares(self.weights)
        orphaned = np.isnan(shares)
        return np.where(orphaned, self._shares(np.ones(len(self.weights))), shares) if orphaned.any() else shares

    def redone(self, weights: Floats) -> Floats:
        """A recipient whose donors have all left the replicate keeps its full-sample fractions."""
        shares = self._shares(weights)
        return np.where(np.isnan(shares), self.fixed, shares)

    def _shares(self, weights: Floats) -> Floats:
        links = self.links
        sizes = links.scale * np.maximum(weights.take(links.donors), 0)
        with np.errstate(invalid="ignore"):
            sizes /= np.bincount(links.recipients, sizes).take(links.recipients)
        return np.append(np.ones(len(self.rows) - len(sizes)), sizes)


@dataclass(eq=False)
class Fractioned(Statistic):
    """`inner` is over the repeated rows. With `redo`, the fractions follow the weights; otherwise they stay fixed."""

    inner: Statistic
    fractions: Fractions
    groups: Groups
    redo: bool = False

    def __post_init__(self) -> None:
        self.width, self.notes, self.has_scores = self.inner.width, self.inner.notes, self.inner.has_scores
        self.ratio_form = self.inner.ratio_form and not self.redo

    def _spread(self, weights: Floats) -> Floats:
        return weights.take(self.fractions.rows) * (
            self.fractions.redone(weights) if self.redo else self.fractions.fixed
        )

    def value(self, weights: Floats) -> Floats:
        return self.inner.value(self._spread(weights))

    def evaluate(self, weights: Floats, units: Units) -> Evaluation:
        return self.inner.evaluate(self._spread(weights), Units(units.codes.take(self.fractions.rows), units.count))

    def proxy(self, weights: Floats) -> Statistic:
        smooth = self.inner.proxy(self._spread(weights))
        return self if smooth is self.inner else Fractioned(smooth, self.fractions, self.groups)

    def interval(self, weights: Floats, share: Floats, margin: Floats) -> tuple[Floats, Floats] | None:
        return self.inner.interval(self._spread(weights), share, margin)
