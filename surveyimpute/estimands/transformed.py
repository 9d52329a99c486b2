"""A smooth function of another estimand's parameters, worked out anew in each completion and replicate."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats
from ..cells import Evaluation, Groups, Statistic, Units, spread_out
from ..data.variables import Variables
from .base import Estimand

Function = Callable[[Floats], Floats]


@dataclass(eq=False)
class Transformed(Estimand):
    """`function` takes all the parameters of the `inner` estimand, group after group.

    `steps` are changes of them that are small beside their standard errors, for its numerical derivatives.
    """

    function: Function
    width: int  # the number of its results
    steps: Floats
    inner: Estimand | None = None

    def around(self, inner: Estimand) -> "Transformed":
        return replace(self, inner=inner)

    def statistic(self, variables: Variables, groups: Groups) -> Statistic:
        assert self.inner is not None
        return _Composed(self.inner.statistic(variables, groups), self)

    def jacobian(self, at: Floats) -> Floats:
        """The function's derivatives by central differences, with Richardson's extrapolation."""

        def slopes(size: float) -> Floats:
            moves = np.diag(size * self.steps)
            return np.array([self.function(at + move) - self.function(at - move) for move in moves]).T / (2 * size)

        return np.nan_to_num((4 * slopes(0.5) - slopes(1)) / 3 / self.steps)


class _Composed(Statistic):
    """The scores follow by the chain rule (Woodruff, 1971)."""

    def __init__(self, inner: Statistic, estimand: Transformed) -> None:
        self.inner, self.estimand, self.width = inner, estimand, estimand.width
        self.groups, self.has_scores, self.notes = Groups(None, 1, inner.groups.size), inner.has_scores, inner.notes
        self.at_once = inner.at_once

    def value(self, weights: Floats) -> Floats:
        return self.values([weights])[0]

    def values(self, weights: Sequence[Floats]) -> list[Floats]:
        return [self.estimand.function(value.ravel())[None] for value in self.inner.values(weights)]

    def evaluate(self, weights: Floats, units: Units) -> Evaluation:
        inner = self.inner.at(weights, units)
        jacobian = self.estimand.jacobian(inner.value.ravel())
        scores = jacobian @ np.nan_to_num(spread_out(inner.cells, inner.scores, units.count)).T
        counts = np.abs(jacobian) @ spread_out(inner.cells, inner.counts, units.count).T
        value = self.estimand.function(inner.value.ravel())
        return Evaluation(value[None], self.groups.cells(units), scores, counts)
