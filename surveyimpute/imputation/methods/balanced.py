"""Matching on several predictions at once, for targets whose mean does not tell their whole distribution."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from ...arrays import Floats, Ints
from ..base import Column, ColumnTask
from ..engine.shapes import Shape
from ..kernels.balance import balanced_donors
from ..kernels.bootstrap import bootstrap_weights
from ..kernels.index import tune_index
from ..kernels.linear import LinearFit, LinearModel, fit_linear, tune_linear

_EVIDENCE = 0.1  # the p-value below which the predictors tell who responds
# The spread of a coordinate that only supports the predictions of the target, each of which has a spread of 1.
_MINOR = 0.4
_TUNING_ROWS = 20_000
_RIDGE_TIMES_T_SQUARED, _LARGEST_RIDGE = 40.0, 2.0


@dataclass(frozen=True, eq=False)
class NumberScores:
    """The standardised number. If it is irregular, the flag of its largest point mass and its normal scores lead."""

    shape: Shape
    centres: Floats
    spreads: Floats

    @classmethod
    def of(cls, y: Floats) -> "NumberScores":
        plain = cls(Shape.of(y), np.zeros(1), np.ones(1))
        scores = plain(y)
        varies = np.ptp(scores, axis=1, keepdims=True) > 0
        spreads = np.where(varies, scores.std(axis=1, keepdims=True), np.inf)
        return cls(plain.shape, scores.mean(axis=1, keepdims=True), spreads)

    def __call__(self, y: Floats) -> Floats:
        rows = [self.shape.tamed(y)]
        if is_irregular(self.shape):
            rows = [*(y == mass for mass in self.shape.masses[:1]), self.shape.scores(y), *rows]
        return (np.array(rows) - self.centres) / self.spreads


@dataclass(frozen=True, eq=False)
class CategoryScores:
    """Each category's place on the principal components of the predicted shares, the leading one last."""

    table: Floats

    def __call__(self, y: Floats) -> Floats:
        return self.table.take(y.astype(np.intp), axis=1)


@dataclass(frozen=True, eq=False)
class BalancedMatching:
    """What is chosen once, on the full sample.

    The coordinates are the linear predictions of each row of `scoring`, times `scales`. Before them comes that of being
    blank, `nonresponse`, if the predictors tell it. Windows of donors follow the sum of the predictions times `along`.
    `ridge` weakens the balancing.
    """

    scoring: NumberScores | CategoryScores
    model: LinearModel
    scales: Floats
    along: Floats
    nonresponse: LinearFit | None
    nonresponse_scale: float
    ridge: float = 0.0

    def fit(self, task: ColumnTask) -> LinearFit:
        return task.fitted_once(self.model, lambda: fit_linear(task, self.model, self.scores(task)))

    def scores(self, task: ColumnTask) -> Floats:
        """The donors' scores. They are kept from round to round, unless a skip rule changes the donors."""
        donors, scores = task.memory.get("scores", (None, None))
        if donors is not task.donors:
            scores = self.scoring(task.y.take(task.donors))
            task.memory["scores"] = task.donors, scores
        return scores

    def coordinates(self, task: ColumnTask, fit: LinearFit) -> tuple[Floats, Floats]:
        """Every row's key, and its coordinates."""
        rows = np.arange(len(task.y))
        coordinates = fit.predict(task, rows) * self.scales[:, None]
        key = self.key(coordinates)
        if self.nonresponse is not None:
            coordinates = np.vstack([self.nonresponse.predict(task, rows) * self.nonresponse_scale, coordinates])
        return key, coordinates

    def key(self, predictions: Floats) -> Floats:
        # Not BLAS: equal rows must get equal keys to the last bit, so that donors tie.
        return (predictions * self.along[:, None]).sum(axis=0)

    def draw(self, task: ColumnTask, rng: np.random.Generator) -> Ints:
        """The row of a donor for each recipient."""
        resampled = replace(task, weights=bootstrap_weights(task.weights, rng)) if task.draw_parameters else task
        key, coordinates = self.coordinates(task, self.fit(resampled))
        donors, recipients = task.donors, task.recipients
        return balanced_donors(key, coordinates, donors, recipients, task.weights, resampled.weights, self.ridge, rng)


def is_irregular(shape: Shape) -> bool:
    """Whether a column is skewed or heavy-tailed, or has point masses such as zeros and top codes."""
    return shape.is_skewed or shape.has_wild_values or len(shape.masses) > 0


def tune_balanced(task: ColumnTask, curved: bool) -> BalancedMatching:
    """A number is predicted on several scales; a category by the leading principal components of its indicators."""
    if task.target.levels:
        index = tune_index(task, curved)
        table = index.axes[::-1] if len(index.axes) else np.zeros((1, task.target.levels))
        scales, along = np.full(len(table), 1 / index.spread), np.eye(len(table))[-1]
        return BalancedMatching(CategoryScores(table), index.model, scales, along, *_nonresponse(task))
    y = task.y.take(task.donors)
    scoring = NumberScores.of(y)
    scores = scoring(y)
    model = tune_linear(task, curved, scores)
    predictions = fit_linear(task, model, scores).predict(task, task.donors)
    spreads = predictions.std(axis=1)
    # The number and its normal scores order the donors. A flag only supports them.
    along = np.array([0.0, 1.0, 1.0])[-len(scores) :]
    scales = np.where(along > 0, 1.0, _MINOR) / np.where(spreads > 1e-9, spreads, np.inf)
    ridge = _ridge((along * scales) @ predictions, scores[-1], task.weights.take(task.donors))
    return BalancedMatching(scoring, model, scales, along, *_nonresponse(task), ridge)


def _ridge(key: Floats, y: Floats, weights: Floats) -> float:
    """A constant over t^2, where t is the slope of y on the key over its robust standard error.

    Balancing extrapolates along that slope, at the cost of leaning on a few donors. Under heavy tails the slope is
    barely known, and the variance outweighs the bias that is removed. The ridge vanishes as the sample grows.
    """
    key, y = key - np.average(key, weights=weights), y - np.average(y, weights=weights)
    product = (weights * key) @ y
    if not product:
        return 0.0
    residuals = y - key * product / ((weights * key) @ key)
    return min(_RIDGE_TIMES_T_SQUARED * float(((weights * key * residuals / product) ** 2).sum()), _LARGEST_RIDGE)


def _nonresponse(task: ColumnTask) -> tuple[LinearFit | None, float]:
    """The linear probability of a blank and its scale as a coordinate, unless an F test finds nothing in it."""
    blank = np.zeros(len(task.y))
    blank[task.recipients] = 1.0
    asked = thinned(np.union1d(task.donors, task.recipients[task.weights[task.recipients] > 0]))
    # Unweighted, as the test assumes. The design is among the predictors.
    asking = replace(task, y=blank, target=Column("blank"), donors=asked, weights=np.ones(len(blank)))
    fit = fit_linear(asking, tune_linear(asking))
    explained, total = fit.predict(asking, asked).var(), blank[asked].var()
    terms = len(fit.model.terms) + (fit.stratum_sums[:, -1] / (fit.stratum_sums[:, -1] + fit.model.penalties))[1:].sum()
    if not terms or not total or special.chdtrc(terms, len(asked) * explained / total) > _EVIDENCE:
        return None, 0.0
    return fit, _MINOR / np.sqrt(explained)


def thinned(rows: Ints) -> Ints:
    """Rows enough to choose a model from. They are taken at random, because a file's order may be periodic."""
    if len(rows) <= _TUNING_ROWS:
        return rows
    return np.sort(np.random.default_rng(0).choice(rows, _TUNING_ROWS, replace=False))
