"""The equations of generalised linear models: sum w x (y - mu) mu' / V(mu) = 0, with mu' the slope of the mean.

Families and links are written here because importing statsmodels would add a second to every model.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from ...arrays import Floats
from ...errors import Message, Phrase
from .equations import Equations, Summed
from .observations import Observations, Predictors, linear_predictor

ONE_VALUE = "the outcome has only one value there, so nothing can explain it. Widen the domain, or merge groups."
MAKE_AN_EVENT = Message(
    "Make a 0/1 column ",
    Phrase('with assign, such as assign(event="status == 2")', "with --assign 'event=status == 2'"),
)
_TINY = np.finfo(float).eps


class Link(NamedTuple):
    """From the mean to the linear predictor, and back; and the mean's slope, from the predictor and the mean."""

    function: Callable[[Floats], Floats]
    mean: Callable[[Floats], Floats]
    slope: Callable[[Floats, Floats], Floats]
    has_units: bool = False  # whether the predictor's size depends on the response's units


class Family(NamedTuple):
    variance: Callable[[Floats], Floats]
    links: tuple[str, ...]  # the first is the canonical one, and the default
    limits: tuple[float, float]  # of the response
    remedy: str  # for a response outside them


def _inside_0_and_1(share: Floats) -> Floats:
    return np.clip(share, _TINY, 1 - _TINY)


LINKS = {
    "identity": Link(lambda mu: mu, lambda eta: eta, lambda eta, mu: np.ones_like(mu), has_units=True),
    "logit": Link(special.logit, lambda eta: 1 / (1 + np.exp(-eta)), lambda eta, mu: mu * (1 - mu)),
    "probit": Link(
        special.ndtri,
        lambda eta: _inside_0_and_1(special.ndtr(eta)),
        lambda eta, mu: np.maximum(np.exp(-(eta**2) / 2) / np.sqrt(2 * np.pi), _TINY),
    ),
    "cloglog": Link(
        lambda mu: np.log(-np.log1p(-mu)),
        lambda eta: _inside_0_and_1(-np.expm1(-np.exp(eta))),
        lambda eta, mu: np.maximum(np.exp(eta - np.exp(eta)), _TINY),
    ),
    "log": Link(np.log, np.exp, lambda eta, mu: mu),
    "inverse": Link(np.reciprocal, np.reciprocal, lambda eta, mu: -(mu**2), has_units=True),
    "sqrt": Link(np.sqrt, np.square, lambda eta, mu: 2 * eta, has_units=True),
}
FAMILIES = {
    "gaussian": Family(np.ones_like, ("identity", "log", "inverse"), (-np.inf, np.inf), ""),
    "binomial": Family(
        lambda mu: mu * (1 - mu), ("logit", "probit", "cloglog", "log", "identity"), (0, 1), MAKE_AN_EVENT + "."
    ),
    "poisson": Family(lambda mu: mu, ("log", "identity", "sqrt"), (0, np.inf), "Give counts."),
    "gamma": Family(
        lambda mu: mu * np.abs(mu),
        ("inverse", "log", "identity"),
        (np.finfo(float).tiny, np.inf),
        "It needs amounts above 0. Leave the others out, or choose the poisson family, which allows zeros.",
    ),
}


@dataclass(frozen=True)
class GeneralisedLinear(Equations):
    """The information is the expected one, X'WX with W = w mu'^2 / V(mu), as in R's `glm`."""

    family: Family
    link: Link
    unit: Floats | float = 1.0
    takes_many_weights = takes_many_groups = True

    @cached_property
    def is_linear(self) -> bool:  # type: ignore[override]
        return self.family is FAMILIES["gaussian"] and self.link is LINKS["identity"]

    @cached_property
    def has_exact_information(self) -> bool:  # type: ignore[override]
        """So for a canonical link, with mu' = V(mu). Gamma's has mu' = -V(mu), and can give a negative mean."""
        return self.link is LINKS[self.family.links[0]] and self.family is not FAMILIES["gamma"]

    @property
    def why_unsettled(self) -> str:  # type: ignore[override]
        if self.family is FAMILIES["binomial"] and self.link is LINKS["log"]:
            return (
                "a fitted risk reaches 0 or 1, so the standard errors mean nothing. The poisson family gives the same "
                "risk ratios, and so do the margins of a logistic model."
            )
        if self.link.has_units:
            return "this link lets a fitted mean reach the edge of its range. Choose another link, or drop terms."
        return super().why_unsettled

    def given(self, data: Observations, w: Floats) -> Self:
        if self.is_linear or not self.link.has_units:
            return self
        return replace(self, unit=self.link.function(data.sums(np.abs(w * data.y)) / data.sums(np.abs(w))))

    def obstacle(self, data: Observations) -> str | None:
        return ONE_VALUE if any((data.y == limit).all() for limit in self.family.limits) else None

    def start(self, data: Observations, w: Floats) -> Floats:
        """The coefficients that come nearest to giving every row the mean response."""
        total = data.sums(w)
        predictor = self.link.function(data.sums(w * data.y) / total)
        if data.offset is not None:
            predictor -= data.sums(w * data.offset) / total
        constant = np.eye(1, len(data.x))[0]
        if not data.has_intercept:
            constant = np.linalg.lstsq(data.x.T, np.ones(len(data.y)))[0]
        return np.multiply.outer(np.where(np.isfinite(predictor), predictor, 0), constant)

    def _residuals_and_weights(self, b: Floats, data: Observations, w: Floats) -> tuple[Floats, Floats]:
        """Each row's weighted working residual, and its weight in the information."""
        eta = linear_predictor(data, b)
        mean = self.link.mean(eta)
        slope, scaled = self.link.slope(eta, mean), w
        if not self.has_exact_information:
            variance = self.family.variance(mean)
            scaled = w * slope / np.where(variance > 0, variance, np.nan)
        residuals, weights = scaled * (data.y - mean), scaled * slope
        if np.isfinite(residuals.sum()):
            return residuals, weights
        # A row that has no weight plays no part, even where its mean is out of range.
        return np.where(w == 0, 0, residuals), np.where(w == 0, 0, weights)

    def derivatives(self, b: Floats, data: Observations, w: Floats) -> tuple[Floats, Floats]:
        residuals, weights = self._residuals_and_weights(b, data, w)
        return data.totals(residuals), data.products(weights)

    def contributions(self, b: Floats, data: Observations, w: Floats) -> Floats:
        return data.x * self._residuals_and_weights(b, data, w)[0]

    def predicted(self, b: Floats, data: Predictors) -> Floats:
        return self.link.mean(linear_predictor(data, b))[None]

    def prediction_slopes(self, b: Floats, data: Predictors, summed: Summed) -> Floats:
        eta = linear_predictor(data, b)
        return summed(data, self.link.slope(eta, self.link.mean(eta)))[None]


LEAST_SQUARES = GeneralisedLinear(FAMILIES["gaussian"], LINKS["identity"])
