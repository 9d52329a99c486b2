"""The Gini coefficient. With the rows in order, one pass gives it, and one more its scores."""

from functools import cached_property

import numpy as np

from ..arrays import Floats, Ints, frozen, kernel
from ..cells import Deletions, Groups, Statistic, Units
from ..codes import as_codes, sum_by
from ..data.variables import Variables
from .base import Univariate
from .ordering import Ordering
from .scored import RowScored, of_each_row, unless_lost


class Gini(Univariate):
    noun = "Gini coefficient"
    formula = "sum(w D) / (2 sum(w) sum(w y)), where D is the weighted sum of a row's distances from all rows"
    score = "w (D / (sum(w) sum(w y)) - estimate (1 / sum(w) + y / sum(w y)))"
    offers_skew = True

    @property
    def title(self) -> str:
        return self.noun

    def statistic(self, variables: Variables, groups: Groups) -> Statistic:
        return Ginis([[variables[name].numbers] for name in self.columns], groups)


class Ginis(RowScored):
    """Half the mean absolute difference over the mean. It is undefined unless the mean is positive."""

    @cached_property
    def _sorted(self) -> list[tuple[Floats, Ordering]]:
        orderings = [Ordering.of(y, self.groups) for (y,) in self.inputs]
        return [(frozen(y.take(ordering.rows)), ordering) for (y,), ordering in zip(self.inputs, orderings)]

    def value(self, weights: Floats) -> Floats:
        return np.transpose([_gini(weights.take(rows), y, starts) for y, (rows, starts) in self._sorted])

    def _sums(self, j: int, weights: Floats) -> tuple[Floats, Floats]:
        """Each row's w and w y, or 0 where y is blank."""
        return np.where(self.used[j], weights, 0), np.where(self.used[j], weights * self.inputs[j][0], 0)

    def _distances(self, j: int, weights: Floats, units: Units | None) -> Floats:
        """Each row's weighted sum of distances from the rows of its group, or from those that are also in its unit."""
        (y, (rows, _)), cells = self._sorted[j], self.groups.cells(units)
        distances = np.zeros(len(weights))
        distances[rows] = _distances(weights.take(rows), y, as_codes(cells.of_row.take(rows)), len(cells))
        return distances

    def derivatives(self, weights: Floats) -> Floats:
        out = np.empty((self.width, len(weights)))
        for j, ginis in enumerate(self.value(weights).T):
            sums = sum_by(self.groups.of_row, np.array(self._sums(j, weights)), self.groups.count)
            size, total, gini = (of_each_row(part, self.groups) for part in (*sums, ginis))
            out[j] = self._distances(j, weights, None) / (size * total) - gini * (1 / size + self.inputs[j][0] / total)
        return out

    def after_deletions(self, weights: Floats, deletions: Deletions) -> Floats:
        return np.stack([self._after_deletions(j, weights, deletions) for j in range(self.width)], axis=-1)

    def _after_deletions(self, j: int, weights: Floats, deletions: Deletions) -> Floats:
        sums = np.array(self._sums(j, weights))
        wholes = sum_by(self.groups.of_row, np.abs(sums), self.groups.count)
        size, total = (unless_lost(deletions.totals(own, self.groups), whole) for own, whole in zip(sums, wholes))
        pairs = deletions.pair_totals(lambda units: weights * self._distances(j, weights, units), self.groups)
        return pairs / (size * total)


@kernel
def _gini(weights: Floats, y: Floats, starts: Ints) -> Floats:
    ginis = np.full(len(starts) - 1, np.nan)
    for g in range(len(ginis)):
        size = total = distances = 0.0
        for i in range(starts[g], starts[g + 1]):
            distances += weights[i] * (y[i] * size - total)  # from the rows below this one
            size += weights[i]
            total += weights[i] * y[i]
        if total > 0:
            ginis[g] = distances / (size * total)
    return ginis


@kernel
def _distances(weights: Floats, y: Floats, cells: Ints, count: int) -> Floats:
    """Each cell's rows come in the order of y."""
    distances, sizes, totals = np.empty(len(y)), np.zeros(count), np.zeros(count)
    for i, cell in enumerate(cells):
        distances[i] = 2 * (y[i] * sizes[cell] - totals[cell])  # twice those from the rows below
        sizes[cell] += weights[i]
        totals[cell] += weights[i] * y[i]
    for i, cell in enumerate(cells):
        distances[i] += totals[cell] - y[i] * sizes[cell]
    return distances
