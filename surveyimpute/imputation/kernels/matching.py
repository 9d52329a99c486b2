"""Drawing from a fitted model: a number by predictive mean matching (Little, 1988), a category from a logit."""

from dataclasses import replace

import numpy as np

from ...arrays import Bools, Floats
from ..tasks import Regression
from .bootstrap import bootstrap_weights
from .donors import DonorPool, draw_categories
from .linear import LinearFit, LinearModel, fit_linear, tune_linear
from .multinomial import Multinomial, fit_multinomial, tune_multinomial


def tune_matching(task: Regression, curved: bool = False) -> LinearModel | Multinomial:
    """The model that the draws below expect as `task.settings`."""
    model = tune_linear(task, curved)
    return tune_multinomial(task, model) if task.target.levels else model


def draw_by_posterior(task: Regression, donors: int, rng: np.random.Generator) -> Floats:
    """A value for each recipient. A number's coefficients, if they are to be drawn, come from their posterior."""
    if task.target.levels:
        return _draw_category(task, rng)
    fit, pool = task.fitted_once(task.settings, lambda: _fit_and_pool(task))
    if task.draw_parameters:
        fit = _posterior_draw(task, fit, rng)
    return _matched(task, pool, fit, donors, rng)


def draw_by_bootstrap(task: Regression, donors: int, rng: np.random.Generator, y: Floats | None = None) -> Floats:
    """The same, with a number's model refitted to a bootstrap sample. `y` stands in for the target in the fit."""
    if task.target.levels:
        return _draw_category(task, rng)
    fit, pool = _fit_and_pool(task, y)
    if task.draw_parameters:
        fit = fit_linear(_resampled(task, rng), task.settings, y)
    return _matched(task, pool, fit, donors, rng)


def _resampled(task: Regression, rng: np.random.Generator) -> Regression:
    return replace(task, weights=bootstrap_weights(task.weights, rng)) if task.draw_parameters else task


def _fit_and_pool(task: Regression, y: Floats | None = None) -> tuple[LinearFit, DonorPool]:
    fit = fit_linear(task, task.settings, y)
    return fit, DonorPool(fit.predict(task, task.donors)[0], task.weights.take(task.donors))


def _matched(task: Regression, pool: DonorPool, fit: LinearFit, donors: int, rng: np.random.Generator) -> Floats:
    return task.y[task.donors[pool.draw(fit.predict(task, task.recipients)[0], donors, rng)]]


def _posterior_draw(task: Regression, fit: LinearFit, rng: np.random.Generator) -> LinearFit:
    """Coefficients from N(b, s^2 (X'WX)^-1), with s^2 drawn from its scaled inverse chi-square (Rubin, 1987)."""
    width, fitted = len(fit.information), fit.predict(task, task.donors)[0]
    squares = task.weights.take(task.donors) @ (task.y.take(task.donors) - fitted) ** 2
    spread = np.sqrt(squares / rng.chisquare(max(len(task.donors) - width, 1)))
    # Where the data say little about a term, the ridge alone would leave its coefficient almost free.
    root = np.linalg.cholesky(fit.information + np.eye(width) * task.weights.mean())
    change = spread * np.linalg.solve(root.T, rng.standard_normal(width))
    # The strata's effects are drawn given the coefficients, so they take up what the data say of the intercept.
    precision = fit.stratum_sums[:, -1] + fit.model.penalties
    effects = (
        fit.effects
        + (spread * np.sqrt(precision) * rng.standard_normal(len(precision)) - fit.stratum_sums @ change) / precision
    )
    return replace(fit, coefficients=fit.coefficients + change, effects=effects)


def _draw_category(task: Regression, rng: np.random.Generator) -> Floats:
    """A normal draw of the coefficients would favour rare and separated categories, so they are bootstrapped."""

    def refit() -> tuple[Multinomial, Bools]:
        seen = np.bincount(task.y.take(task.donors).astype(np.intp), minlength=task.target.levels) > 0
        return fit_multinomial(_resampled(task, rng), task.memory.get("fit", task.settings)), seen

    fit, seen = task.fitted_once(task.settings, refit)
    task.memory["fit"] = fit
    return draw_categories((fit.probabilities(task, task.recipients) + 1e-300) * seen[:, None], rng)
