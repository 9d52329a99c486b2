"""Weighted multinomial logit with shrunk stratum effects, for drawing categories."""

from dataclasses import dataclass, replace

import numpy as np

from ...arrays import Floats, Ints, kernel
from ...errors import Phrase, SurveyError
from ...estimands.models.softmax import curvature, log_likelihood, probabilities, residuals
from ..tasks import Regression
from .linear import LinearModel
from .products import add_predictions, write_scores

MOST_COEFFICIENTS = 30_000
_RIDGE = 0.25  # a weak prior, of standard deviation 2, that keeps separated categories finite
_ITERATIONS = 200
_BLOCK = 2500  # rows at a time, which spares a copy of all the terms
_FIRST_ITERATIONS = 10  # on the full sample, before the scaling is worked out for good
_TOLERANCE = 0.02  # in log likelihood, where a coefficient's own sampling error is worth 0.5
_LEAST_GAIN = 0.002  # an iteration's share of the whole gain, below which a fit has converged
_ONE_STEP_SHARE = 0.02  # of blanks, up to which a refit is a single step


@dataclass(frozen=True, eq=False)
class Multinomial:
    """`scaling` has the inverse information of each category's coefficients on their own, from the full sample."""

    model: LinearModel
    coefficients: Floats  # categories by (terms, intercept)
    effects: Floats  # categories by strata
    scaling: Floats

    def probabilities(self, task: Regression, rows: Ints) -> Floats:
        return task.require_finite(self.given(_features(task, self.model, rows), task.strata[rows]))

    def given(self, x: Floats, strata: Ints) -> Floats:
        return probabilities(self.coefficients @ x + self.effects.take(strata, axis=1))


def tune_multinomial(task: Regression, model: LinearModel) -> Multinomial:
    """The full sample's fit, from which every other fit starts."""
    levels, width = task.target.levels, len(model.terms) + 1
    if levels * width > MOST_COEFFICIENTS:
        raise SurveyError(
            f"A model for the {levels} categories of {task.target.name!r} would need {levels * width:,} coefficients, "
            f"and the limit is {MOST_COEFFICIENTS:,}. Merge categories, name fewer predictors, or use ",
            Phrase("HotDeck or CART", "hotdeck or cart"),
            ".",
        )
    x, weights, strata = _features(task, model, task.donors), task.weights[task.donors], task.strata[task.donors]
    coefficients = np.zeros((levels, width))
    counts = np.bincount(task.y[task.donors].astype(np.intp), weights, levels) + 0.1
    coefficients[:, -1], shares = np.log(counts) - np.log(counts).mean(), counts / counts.sum()
    # At the start all rows have the same probabilities, so one cross-product serves every category.
    scaling = _inverses(np.multiply.outer(shares * (1 - shares), _information(x, weights)))
    start = Multinomial(model, coefficients, np.zeros((levels, task.n_strata)), scaling)
    fit, converged = _improved(task, start, x, _FIRST_ITERATIONS, 0.0)
    if converged:
        return fit
    scaling = _inverses(np.array([_information(x, weights * p * (1 - p)) for p in fit.given(x, strata)]))
    return _improved(task, replace(fit, scaling=scaling), x, _ITERATIONS, _LEAST_GAIN / 4)[0]


def fit_multinomial(task: Regression, start: Multinomial) -> Multinomial:
    """Refit as far as can matter. An estimate moves by the fit's error times the share of blanks."""
    blank = task.weights.take(task.recipients).sum()
    share = max(blank / (blank + task.weights.take(task.donors).sum()), _ONE_STEP_SHARE / 2)
    least_gain = max((_ONE_STEP_SHARE / share) ** 2, _LEAST_GAIN)
    fit, converged = _improved(task, start, _features(task, start.model, task.donors), _ITERATIONS, least_gain)
    if not converged:
        task.log.warn(f"The multinomial model for {task.target.name!r} did not converge.")
    return fit


def _improved(
    task: Regression, start: Multinomial, x: Floats, iterations: int, least_gain: float
) -> tuple[Multinomial, bool]:
    observed = task.y.take(task.donors).astype(np.intp)
    rows = (x, observed, task.weights.take(task.donors), task.strata.take(task.donors))
    point = np.concatenate([start.coefficients, start.effects], axis=1)
    converged = _climb(point, rows, start.model.penalties, start.scaling, iterations, least_gain)
    return Multinomial(start.model, point[:, : len(x)], point[:, len(x) :], start.scaling), converged


def _information(x: Floats, weights: Floats) -> Floats:
    total = np.zeros((len(x), len(x)))
    for start in range(0, len(weights), _BLOCK):
        roots = x[:, start : start + _BLOCK] * np.sqrt(weights[start : start + _BLOCK])
        total += np.dot(roots, roots.T)
    return total


def _inverses(information: Floats) -> Floats:
    return np.linalg.inv(information + _RIDGE * np.eye(information.shape[-1]))


def _features(task: Regression, model: LinearModel, rows: Ints) -> Floats:
    return model.terms.expand(task.x, rows, intercept=True)


@kernel
def _climb(
    point: Floats, rows: tuple, stratum_penalties: Floats, scaling: Floats, iterations: int, least_gain: float
) -> bool:
    """Move `point` to the penalised likelihood's maximum, by scaled conjugate gradients (Polak and Ribiere, 1969).

    `point` has a row for each category: its coefficients, then its strata's effects. Returns whether it converged.
    """
    x, observed, weights, strata = rows
    width, shape = len(x), (len(point), len(weights))
    penalties, scales = _penalties(point.shape, rows, stratum_penalties)
    logits, moved, p = np.empty(shape), np.empty(shape), np.empty(shape)
    gradient, scaled, direction = np.empty(point.shape), np.zeros(point.shape), np.zeros(point.shape)
    _logits(logits, point, x, strata)
    level = first = log_likelihood(p, logits, logits, 0.0, observed, weights) - _product(point, penalties, point) / 2
    norm = np.inf
    for _ in range(iterations):
        _score(gradient, p, rows)
        last_norm, overlap, norm = norm, 0.0, 1e-300
        for k in range(len(point)):
            for a in range(point.shape[1]):
                gradient[k, a] -= penalties[k, a] * point[k, a]
            own = np.dot(scaling[k], gradient[k, :width])
            for a in range(point.shape[1]):
                overlap += gradient[k, a] * scaled[k, a]
                scaled[k, a] = own[a] if a < width else gradient[k, a] * scales[k, a]
                norm += gradient[k, a] * scaled[k, a]
        kept, slope = max((norm - overlap) / last_norm, 0.0), 0.0
        for k in range(len(point)):
            for a in range(point.shape[1]):
                direction[k, a] = scaled[k, a] + kept * direction[k, a]
                slope += gradient[k, a] * direction[k, a]
        _logits(moved, direction, x, strata)
        bend, cross = _product(direction, penalties, direction), _product(point, penalties, direction)
        size = slope / (curvature(p, moved, weights) + bend + 1e-300)
        floor = level + _product(point, penalties, point) / 2
        for _ in range(30):
            gain = log_likelihood(p, logits, moved, size, observed, weights) - floor - size * (cross + size * bend / 2)
            if gain > -1e-9:
                break
            size /= 2
        _add(point, size, direction)
        _add(logits, size, moved)
        level += gain
        if gain < max(_TOLERANCE, least_gain * min(level - first, point.size)):
            return True
    return False


@kernel
def _penalties(shape: tuple[int, int], rows: tuple, stratum_penalties: Floats) -> tuple[Floats, Floats]:
    """Each parameter's penalty and, for the strata's effects, roughly their inverse information."""
    x, observed, weights, strata = rows
    penalties, scales = np.full(shape, _RIDGE), np.zeros(shape)
    shares, sizes, total = np.zeros(shape[0]), np.zeros(len(stratum_penalties)), 0.0
    for i in range(len(weights)):
        shares[observed[i]] += weights[i]
        sizes[strata[i]] += weights[i]
        total += weights[i]
    for k in range(len(shares)):
        variance = max(shares[k] / total * (1 - shares[k] / total), 0.01)
        for h in range(len(sizes)):
            penalties[k, len(x) + h] = variance * stratum_penalties[h]
            if len(sizes) > 1:
                scales[k, len(x) + h] = 1 / (variance * (sizes[h] + stratum_penalties[h]))
    return penalties, scales


@kernel
def _logits(out: Floats, point: Floats, x: Floats, strata: Ints) -> None:
    for k in range(len(out)):
        for i in range(len(strata)):
            out[k, i] = point[k, np.uintp(len(x) + strata[i])]
    add_predictions(out, point, x, 0, len(strata))


@kernel
def _score(out: Floats, p: Floats, rows: tuple) -> None:
    """The log likelihood's gradient."""
    x, observed, weights, strata = rows
    own = residuals(p, observed, weights)
    for k in range(len(p)):
        out[k, len(x) :] = 0.0
        for i in range(len(weights)):
            out[k, np.uintp(len(x) + strata[i])] += own[k, i]
    write_scores(out, own, x)


@kernel
def _product(first: Floats, second: Floats, third: Floats) -> float:
    total = 0.0
    for k in range(len(first)):
        for a in range(first.shape[1]):
            total += first[k, a] * second[k, a] * third[k, a]
    return total


@kernel
def _add(out: Floats, size: float, step: Floats) -> None:
    for k in range(len(out)):
        for a in range(out.shape[1]):
            out[k, a] += size * step[k, a]
