"""New figures from those of an estimate: linear combinations, and smooth functions."""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from typing import TypeVar, cast

import numpy as np

from ..arrays import Floats
from ..estimands.transformed import Transformed
from ..variance.complete import mean_skewness
from .figures import Figures
from .parameters import Parameters

Own = TypeVar("Own", bound=Figures)


def combined(figures: Own, coefficients: Floats, parameters: Parameters, title: str, interval: str = "wald") -> Own:
    """Linear combinations of the figures, as a new estimate. For exponentiated ones, by the delta method."""
    figures = figures._as_plain()
    if figures._logs is not None:
        ratios = figures._columns["estimate"]
        slopes = np.nan_to_num(ratios, nan=1, posinf=1)
        delta = combined(cast(Own, figures._logs), coefficients * slopes, parameters, title)
        estimate = np.where(coefficients != 0, coefficients * ratios, 0).sum(axis=1)
        delta._inference = delta._whole = delta._whole.with_estimate(estimate)
        return delta
    result = copy(figures)
    with np.errstate(all="ignore"):
        result._inference = result._whole = figures._whole.combined(coefficients)
    result.title, result._parameters, result._interval = title, parameters, interval
    result._combination = coefficients if figures._combination is None else coefficients @ figures._combination
    if figures._imputed_counts is not None:
        # The figures of one group share their rows, so each group counts once.
        counts = np.where(coefficients != 0, figures._imputed_counts, 0)
        by_group = counts.reshape(len(counts), figures._whole.usage.cells.n_groups, -1)
        result._imputed_counts = by_group.max(axis=2).sum(axis=1)
    share, n = figures._inference.estimate, figures._inference.support.n
    binomial = coefficients**2 @ np.nan_to_num(share * (1 - share) / np.maximum(n, 1))
    result._binomial = binomial if interval == "nchs" else None
    result._skewness = None
    if interval == "skew":
        linear = Transformed(coefficients.__matmul__, len(coefficients), np.ones(coefficients.shape[1]))
        analysis = figures._live
        result._skewness = mean_skewness(replace(analysis.estimation, estimand=linear.around(analysis.estimand)))
    return result


def transformed(figures: Own, function: Callable[[Floats], Floats], parameters: Parameters, title: str) -> Own:
    """A smooth function of the figures, worked out anew in each completion and replicate where that can be done."""
    at, se = figures._columns["estimate"], figures._columns["se"]
    steps = np.where(se > 1e-9 * np.abs(at), 0.01 * se, np.where(np.abs(at) > 0, 1e-5 * np.abs(at), 1e-5))
    wrapped = Transformed(function, len(parameters), steps)
    with np.errstate(all="ignore"):
        result = combined(figures, wrapped.jacobian(at), parameters, title)
        linear = result._whole.with_estimate(function(at))
        analysis = figures._analysis
        are_parameters = figures._combination is None and figures._logs is None
        if analysis is not None and are_parameters and analysis.estimand.is_smooth:
            linear = analysis.infer(True, wrapped.around(analysis.estimand)).counted_as(linear)
    result._inference = result._whole = linear
    return result
