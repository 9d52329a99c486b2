"""Weighted least squares with a shrunk effect for each stratum: the index that several imputers match on.

The fit minimises sum w (y - a - x'b - u_h)^2 + sum_h penalty_h u_h^2, with a slight ridge on b so that collinear terms
do no harm. The u_h are eliminated from the normal equations (Henderson, 1975), so many strata cost little.
"""

from dataclasses import dataclass, replace

import numpy as np
import scipy  # It loads scipy.linalg on first use, which a command without imputation is spared.

from ...arrays import Floats, Ints, kernel
from ..tasks import Regression
from .anova import variance_components
from .features import Terms, expand_into, main_terms
from .products import add_predictions

_BLOCK = 200  # rows at a time: few enough for the cache, and not a power of two, whose strides collide in it
_PRODUCT_CELLS = 60_000  # multiplied at a time, so that they stay in the cache
_TUNING_ROWS = 20_000
_CURVED_TERMS = 12  # squares and products are sought among this many main terms, and this many are kept at most
_PENALTY_ROWS = (0.1, 20.0)  # a stratum's effect is shrunk as if it had this many more rows with no effect


@dataclass(frozen=True, eq=False)
class LinearModel:
    """What is chosen once, on the full sample: the terms, and how far each stratum's effect is shrunk."""

    terms: Terms
    penalties: Floats


@dataclass(frozen=True, eq=False)
class LinearFit:
    """The arrays have a row for each response: the target itself, or the indicator of each of its categories."""

    model: LinearModel
    coefficients: Floats  # the terms', then the intercept
    effects: Floats
    information: Floats  # of the coefficients, with the strata absorbed
    stratum_sums: Floats  # strata by (terms, 1), weighted

    def predict(self, task: Regression, rows: Ints) -> Floats:
        out = np.empty((len(self.coefficients), len(rows)))
        _predict(out, task.x, rows, self.model.terms.arrays, self.coefficients, self.effects, task.strata)
        return task.require_finite(out)


def responses(task: Regression, rows: Ints) -> Floats:
    y = task.y.take(rows)[None]
    return (y == np.arange(task.target.levels)[:, None]).astype(float) if task.target.levels else y


def standardised_responses(task: Regression) -> Floats:
    """The donors' responses about their mean, with a total variance of 1: no unit or origin of the target is left."""
    y = responses(task, task.donors)
    y = y - y.mean(axis=1, keepdims=True)
    return y / (np.sqrt(y.var(axis=1).sum()) or 1.0)


def fit_linear(task: Regression, model: LinearModel, y: Floats | None = None) -> LinearFit:
    """Fit on the donors. `y`, responses by donors, stands in for the target."""
    y = responses(task, task.donors) if y is None else y
    width = len(model.terms) + 1
    gram, sums = _cross_products(task, model, y)
    information = gram[:width, :width]
    # LAPACK directly: numpy's checks take longer than the solution, and hold up the other threads.
    coefficients = scipy.linalg.lapack.dgesv(information, gram[:width, width:])[2].T
    effects = (sums[:, width:].T - coefficients @ sums[:, :width].T) / (sums[:, width - 1] + model.penalties)
    return LinearFit(model, coefficients, np.ascontiguousarray(effects), information, sums[:, :width])


def tune_linear(task: Regression, curved: bool = False, y: Floats | None = None) -> LinearModel:
    """Choose the terms and the shrinkage. With `curved`, add the squares and products that the data call for.

    `y`, responses by donors, stands in for the target.
    """
    y = responses(task, task.donors) if y is None else y
    y = y - y.mean(axis=1, keepdims=True)
    weights, strata = task.weights[task.donors], task.strata[task.donors]
    counts = np.bincount(strata, minlength=task.n_strata)
    row_weight = np.where(counts, np.bincount(strata, weights, task.n_strata) / np.maximum(counts, 1), weights.mean())
    model = LinearModel(main_terms(task.x, task.predictors, task.donors), _PENALTY_ROWS[1] * row_weight)
    if task.n_strata > 1:
        model = replace(model, penalties=_penalty_rows(task, model, y) * row_weight)
    if curved and len(model.terms):
        if len(task.donors) > _TUNING_ROWS:
            kept = np.sort(np.random.default_rng(0).choice(len(task.donors), _TUNING_ROWS, replace=False))
            task, y = replace(task, donors=task.donors[kept]), y.take(kept, axis=1)
        model = replace(model, terms=model.terms.with_products(_curvature(task, model, y)))
    return model


def feature_matrix(task: Regression) -> Floats:
    """Rows by features: the main terms and, with strata, their shrunk effects on the target."""
    model = tune_linear(task)
    features = model.terms.expand(task.x, np.arange(len(task.y)))
    if task.n_strata > 1:
        spread = 1.0 if task.target.levels else task.y[task.donors].std() or 1.0
        features = np.vstack([features, fit_linear(task, model).effects[:, task.strata] / spread])
    return np.ascontiguousarray(features.T) if len(features) else np.zeros((len(task.y), 1))


def _penalty_rows(task: Regression, model: LinearModel, y: Floats) -> float:
    """The ratio of the residuals' variance within strata to that between them."""
    fit, strata = fit_linear(task, model, y), task.strata[task.donors]
    within, between, _ = variance_components(y - fit.predict(task, task.donors) + fit.effects[:, strata], strata)
    return float(np.clip(within.sum() / between.sum(), *_PENALTY_ROWS)) if between.sum() > 0 else _PENALTY_ROWS[1]


def _curvature(task: Regression, model: LinearModel, y: Floats) -> Ints:
    """The squares and products of the strongest terms whose robust score statistic passes log(n)."""
    fit, terms, n = fit_linear(task, model, y), model.terms, len(task.donors)
    strength = (fit.coefficients[:, :-1] ** 2).sum(axis=0) * np.diag(fit.information)[:-1]
    strongest = np.sort(np.argsort(-strength, kind="stable")[:_CURVED_TERMS])
    pairs = strongest[np.transpose(np.triu_indices(len(strongest)))]
    pairs = pairs[(terms.source[pairs[:, 0]] != terms.source[pairs[:, 1]]) | np.isnan(terms.level[pairs]).all(axis=1)]
    candidates = terms.with_products(pairs).expand(task.x, task.donors)[len(terms) :].copy()  # frees the main terms
    thresholds = np.full(len(pairs), np.log(n) + np.log(len(y)))
    return pairs[select_forward(task, fit, y, candidates, thresholds, min(_CURVED_TERMS, n // 30))]


def select_forward(
    task: Regression, fit: LinearFit, y: Floats, candidates: Floats, thresholds: Floats, most: int
) -> list[int]:
    """Add to a fit, best first, each candidate whose robust score statistic passes its threshold, given those so far.

    The responses `y` and the `candidates`, which are overwritten, have a column for each donor.
    """
    if not len(candidates):
        return []
    root = np.sqrt(task.weights[task.donors])
    main = fit.model.terms.expand(task.x, task.donors, intercept=True)
    main *= root
    residuals = (y - fit.predict(task, task.donors)) * root
    candidates *= root
    sizes = np.einsum("ij,ij->i", candidates, candidates)
    slopes = np.linalg.lstsq(main @ main.T, main @ candidates.T, rcond=1e-10)[0]
    candidates = scipy.linalg.blas.dgemm(-1.0, main.T, slopes, 1.0, candidates.T, overwrite_c=True).T
    noise = 1e-10 * ((y * root) ** 2).mean()
    remaining, chosen = np.arange(len(candidates)), list[int]()
    while len(remaining) and len(chosen) < most:
        left = np.einsum("cn,cn->c", candidates, candidates)
        variances = candidates**2 @ (residuals**2 + noise).T
        statistic = ((candidates @ residuals.T) ** 2 / (variances + 1e-300)).max(axis=1)
        evidence = statistic / thresholds[remaining] * (left > 1e-8 * sizes[remaining])
        best = int(np.argmax(evidence))
        if evidence[best] <= 1:
            break
        chosen.append(int(remaining[best]))
        direction = candidates[best] / np.sqrt(left[best])
        # Terms far from passing seldom do so later, and dropping them saves most of the work.
        candidates, remaining = candidates[evidence > 0.25], remaining[evidence > 0.25]
        candidates -= np.outer(candidates @ direction, direction)
        residuals -= np.outer(residuals @ direction, direction)
    return chosen


def _cross_products(task: Regression, model: LinearModel, y: Floats) -> tuple[Floats, Floats]:
    """The weighted cross-products of (terms, 1, y) with the strata absorbed, and their sums by stratum."""
    one = len(model.terms)
    size, arrays = one + 1 + len(y), model.terms.arrays
    gram, sums = np.zeros((size, size)), np.zeros((task.n_strata, size))
    step = max(_PRODUCT_CELLS // size, _BLOCK)
    for start in range(0, len(task.donors), step):
        rows, own = task.donors[start : start + step], np.ascontiguousarray(y[:, start : start + step])
        roots = _rooted_terms(sums, task.x, rows, arrays, own, task.weights, task.strata)
        gram += np.dot(roots, roots.T)  # `dot` uses the symmetry and, unlike `@`, lets other threads run at any size
    gram.flat[: one * (size + 1) : size + 1] += 1e-6 * gram[one, one]
    return gram - np.dot(sums.T / (sums[:, one] + model.penalties), sums), sums


@kernel
def _rooted_terms(
    sums: Floats, x: Floats, rows: Ints, terms: tuple, y: Floats, weights: Floats, strata: Ints
) -> Floats:
    """(terms, 1, y) by rows, times the root of the weight. Their weighted sums by stratum are added to `sums`."""
    size = sums.shape[1]
    one, out = size - len(y) - 1, np.empty((size, len(rows)))
    expand_into(out, x, rows, terms)
    roots, own = np.empty(len(rows)), np.empty(len(rows), np.uintp)
    for i in range(len(rows)):
        roots[i], own[i], out[one, i] = np.sqrt(weights[rows[i]]), strata[rows[i]], 1.0
        for k in range(len(y)):
            out[one + 1 + k, i] = y[k, i]
    for a in range(size):
        term = out[a]
        for i in range(len(rows)):
            term[i] *= roots[i]
    for i in range(len(rows)):
        total, root = sums[own[i]], roots[i]
        for a in range(size):
            total[a] += root * out[a, i]
    return out


@kernel
def _predict(
    out: Floats, x: Floats, rows: Ints, terms: tuple, coefficients: Floats, effects: Floats, strata: Ints
) -> None:
    """Plain loops, not BLAS: equal rows must get equal predictions to the last bit, so that donors tie."""
    width = coefficients.shape[1] - 1
    expanded = np.empty((width, _BLOCK))
    for start in range(0, len(rows), _BLOCK):
        block = rows[start : start + _BLOCK]
        expand_into(expanded, x, block, terms)
        for k in range(len(out)):
            prediction = out[k, start : start + _BLOCK]
            for i in range(len(block)):
                prediction[i] = coefficients[k, width] + effects[k, strata[block[i]]]
        add_predictions(out, coefficients, expanded, start, len(block))
