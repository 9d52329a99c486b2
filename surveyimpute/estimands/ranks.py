"""Mean ranks, for the design-based rank tests of Lumley and Scott (2013)."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..arrays import Floats, Ints, frozen, kernel
from ..cells import Evaluation, Groups, Statistic, Units
from ..codes import as_codes, sum_by
from ..data.variables import Variables
from ..errors import SurveyError
from .base import CompletedData, Estimand, Labels
from .classes import Classes
from .ordering import Ordering
from .scored import Tangent


class MeanRanks(Estimand):
    """The mean of the estimated distribution function of `y` in each class of the `compared` columns."""

    noun = "mean rank"
    classes: Classes

    def __init__(self, y: Any, compared: list[Any]) -> None:
        self.columns = [y, *compared]

    def numeric(self, variables: Variables) -> list[Any]:
        return [] if variables[self.columns[0]].ordered else self.columns[:1]

    def grouping_columns(self, variables: Variables) -> list[Any]:
        return self.columns[1:]

    def prepared(self, completions: Sequence[CompletedData]) -> Self:
        prepared = copy(self)
        prepared.classes = Classes.occurring(completions, self.columns[1:])
        if len(prepared.classes) < 2:
            raise too_few_classes()
        return prepared

    @property
    def labels(self) -> Labels:
        return {"variable": self.classes.labels()}

    def statistic(self, variables: Variables, groups: Groups) -> Statistic:
        y, classes = variables[self.columns[0]], self.classes.codes(variables)
        values = np.where(classes < 0, np.nan, y.floats if y.ordered else y.numbers)
        return _RankMeans(values, classes, len(self.classes), groups)


def too_few_classes() -> SurveyError:
    return SurveyError("A rank test needs rows in two groups or more. Check the domain, and the columns' blanks.")


@dataclass(eq=False)
class _RankMeans(Statistic):
    """The scores take the ranks as fixed. That is right for differences of the means, under the null hypothesis."""

    y: Floats
    classes: Ints
    width: int
    groups: Groups
    has_scores = True

    @cached_property
    def _ordering(self) -> Ordering:
        return Ordering.of(self.y, self.groups)

    def _sums(self, weights: Floats, units: Units | None) -> Floats:
        """Of w, w times the rank, and rows: each is classes by cells."""
        cells, (rows, starts) = self.groups.cells(units), self._ordering
        sums = np.zeros((3, self.width, len(cells)))
        _add_ranks(sums, as_codes(cells.of_row), as_codes(self.classes), frozen(weights), frozen(self.y), rows, starts)
        return sums

    def value(self, weights: Floats) -> Floats:
        sizes, ranks, _ = self._sums(weights, None)
        return (ranks / sizes).T

    def evaluate(self, weights: Floats, units: Units) -> Evaluation:
        cells, (sizes, ranks, rows) = self.groups.cells(units), self._sums(weights, units)
        totals = sum_by(cells.group, sizes, cells.n_groups)
        means = sum_by(cells.group, ranks, cells.n_groups) / totals
        scores = np.nan_to_num((ranks - means[:, cells.group] * sizes) / totals[:, cells.group])
        return Evaluation(means.T, cells, scores, np.tile(rows.sum(axis=0), (self.width, 1)))

    def proxy(self, weights: Floats) -> Statistic:
        return Tangent(self, weights)


@kernel
def _add_ranks(sums: Floats, cells: Ints, classes: Ints, weights: Floats, y: Floats, rows: Ints, starts: Ints) -> None:
    """A row's rank is the share of the weight below its middle. Tied rows get the plain mean of theirs, as in R."""
    for g in range(len(starts) - 1):
        first, end, total, below = starts[g], starts[g + 1], 0.0, 0.0
        for i in range(first, end):
            total += weights[rows[i]]
        while first < end:
            last, middles, tied = first, 0.0, 0
            while last < end and y[rows[last]] == y[rows[first]]:
                weight = weights[rows[last]]
                middles += (weight != 0) * (below + weight / 2)  # without a branch, which half-samples make slow
                tied += weight != 0
                below += weight
                last += 1
            rank = middles / max(tied, 1) / total
            for i in range(first, last):
                row = np.uintp(rows[i])
                weight, own, cell = weights[row], np.uintp(classes[row]), np.uintp(cells[row])
                sums[0, own, cell] += weight
                sums[1, own, cell] += weight * rank
                sums[2, own, cell] += 1
            first = last
