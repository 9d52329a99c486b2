"""The weighted linear prediction of a target, as a few coordinates for trees and neighbours to work on.

Local methods flatten towards the mean when most predictors are irrelevant. The index gathers what matters into one
direction, and carries the strata.
"""

from dataclasses import dataclass

import numpy as np

from ...arrays import Floats
from ..base import ColumnTask
from .linear import LinearModel, fit_linear, tune_linear

_MOST_COORDINATES = 5


@dataclass(frozen=True, eq=False)
class Index:
    """`axes` turns the predicted responses, one a category, into their leading principal components.

    Coordinates are in units of the target's spread. `spread` is that of the index itself, in the same units.
    """

    model: LinearModel
    axes: Floats
    centre: Floats
    spread: float

    def coordinates(self, task: ColumnTask) -> tuple[Floats, Floats]:
        """The index and its part that is due to the strata, each as coordinates by rows."""
        fit = task.fitted_once(self.model, lambda: fit_linear(task, self.model))
        predicted = fit.predict(task, np.arange(len(task.y))) - self.centre
        effects = self._project(fit.effects) if task.n_strata > 1 else np.empty((0, 1))
        return self._project(predicted), effects.take(task.strata, axis=1)

    def _project(self, responses: Floats) -> Floats:
        # Not BLAS: equal rows must get equal coordinates to the last bit, so that donors tie.
        return (self.axes[:, :, None] * responses).sum(axis=1)


def tune_index(task: ColumnTask, curved: bool) -> Index:
    model = tune_linear(task, curved)
    predicted = fit_linear(task, model).predict(task, task.donors)
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(predicted, bias=True)))
    unit = 1.0 if task.target.levels else float(task.y[task.donors].std()) or np.inf
    kept = np.flatnonzero(variances > max(1e-9 * variances[-1], (1e-9 * unit) ** 2))[::-1][:_MOST_COORDINATES]
    spread = float(np.sqrt(variances[kept].sum()) / unit)
    return Index(model, axes.T[kept] / unit, predicted.mean(axis=1, keepdims=True), spread or 1.0)
