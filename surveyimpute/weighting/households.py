"""One weight a household: Lemaitre and Dufour's (1987) integrated weighting."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..arrays import Floats
from ..cells import Evaluation, Units
from ..design.linearising import unit_scores
from .adjustment import Adjustment
from .scores import Patterns, by_unit, ratio


@dataclass(frozen=True, eq=False)
class Averaging(Adjustment):
    """Each member gets the mean weight of its household. `members` is 1 for a row in the sample, and else 0."""

    households: Patterns
    members: Floats
    within: Sequence[Any]

    description = "averaged within households"
    effect_on_scores = "shared within its household"

    @property
    def columns(self) -> Sequence[Any]:
        return self.within

    @cached_property
    def _sizes(self) -> Floats:
        return self.households.sums(self.members)

    def apply(self, weights: Floats, fit: None) -> Floats:
        return self.households.scaled(self.members, ratio(self.households.sums(weights), self._sizes))

    def scores(self, rows: Evaluation, units: Units) -> Evaluation:
        totals = by_unit(rows, units, np.zeros(len(self.base)))
        per_weight = ratio(self.households.moments(rows, self.members), self.households.sums(self.base)[:, None])
        self.households.add_fits(totals, units, self.base, per_weight)
        return unit_scores(rows, units, totals)

    def means(self, x: Patterns) -> Patterns:
        """x with each row's values replaced by its household's means. Equal weights then give it the same totals."""
        from scipy import sparse

        count, per_pattern = x.positions.shape
        starts = np.arange(count + 1) * per_pattern
        values = sparse.csr_array((x.values.ravel(), x.positions.ravel(), starts), (count, x.width))
        shares = self.households.scaled(self.members, ratio(np.array(1.0), self._sizes))
        means = sparse.csr_array((shares, (self.households.of_row, x.of_row)), (len(self._sizes), count)) @ values
        lengths = np.diff(means.indptr)
        used = np.arange(lengths.max()) < lengths[:, None]
        positions, padded = np.zeros(used.shape, np.intp), np.zeros(used.shape)
        positions[used], padded[used] = means.indices, means.data
        return Patterns.of(self.households.of_row, positions, padded, x.width)
