"""Statistics that are linearised row by row (Deville, 1999)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Bools, Floats
from ..cells import Evaluation, Groups, Statistic, Units
from ..codes import sum_by


class RowScored(Statistic):
    """A statistic that knows its derivative in each row's weight. A subclass defines `derivatives`.

    Parameter j rests on the columns `inputs[j]`.
    """

    has_scores = True

    def __init__(self, inputs: Sequence[Sequence[Floats]], groups: Groups) -> None:
        self.inputs, self.groups, self.width = inputs, groups, len(inputs)

    @cached_property
    def used(self) -> Bools:
        """Width by rows: the rows without a blank in the parameter's columns."""
        return np.array([~np.any([np.isnan(column) for column in own], axis=0) for own in self.inputs])

    def derivatives(self, weights: Floats) -> Floats:
        """Width by rows: the derivative of the estimate in the row's own group. Rows not used may hold anything."""
        raise NotImplementedError

    def evaluate(self, weights: Floats, units: Units) -> Evaluation:
        cells, derivatives = self.groups.cells(units), self.derivatives(weights)
        scores = np.where(self.used & np.isfinite(derivatives), derivatives * weights, 0)
        return Evaluation(
            self.value(weights),
            cells,
            sum_by(cells.of_row, scores, len(cells)),
            sum_by(cells.of_row, self.used, len(cells)),
        )


@dataclass(eq=False)
class Tangent(Statistic):
    """The linear approximation of a statistic at the full sample's `weights`: its value plus a total of its scores."""

    inner: Statistic
    weights: Floats
    ratio_form = has_scores = True

    def __post_init__(self) -> None:
        self.groups, self.width = self.inner.groups, self.inner.width

    @cached_property
    def _by_row(self) -> Evaluation:
        return self.inner.evaluate(self.weights, Units.rows(len(self.weights)))

    def value(self, weights: Floats) -> Floats:
        rows = self._by_row
        changes = np.divide(weights - self.weights, self.weights, out=np.zeros(len(weights)), where=self.weights != 0)
        return rows.value + sum_by(rows.cells.group, rows.scores * changes[rows.cells.unit], self.groups.count).T

    def evaluate(self, weights: Floats, units: Units) -> Evaluation:
        return self.inner.evaluate(weights, units)


def unless_lost(left: Floats, whole: Floats) -> Floats:
    """NaN where so little is `left` of a sum, after a deletion, that its digits cannot be trusted."""
    return np.where(left >= 1e-5 * np.abs(whole), left, np.nan)


def of_each_row(per_group: Floats, groups: Groups) -> Floats:
    """Each row's own group's value, or NaN outside the domain."""
    return np.append(per_group, np.nan)[groups.of_row]
