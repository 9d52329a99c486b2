"""Cox's proportional hazards, by weighted partial likelihood (Binder, 1992), with Efron's (1977) ties."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from ...arrays import Floats, Ints, frozen, kernel, summing_kernel
from ...data.variables import Variables
from ...errors import Argument, SurveyError
from ..base import CompletedData, Labels
from .equations import ALIASED, Equations, Summed
from .events import RiskSets, hazard_predictors, times_and_events
from .model import Model
from .observations import Block, Observations, Predictors, after_constant


class _AtEvents(NamedTuple):
    """Sums for each event time, terms by times, without the constant.

    Of d events at one time, the k-th, from 0, has their mean weight, and k / d of each has left its risk set. Ties are
    counted by rows, whatever their weights, so that the estimate is smooth in the weights, as in R.
    """

    at_risk: Floats  # of risk times x
    ending: Floats  # the same, over the rows that have the event then
    expected: Floats  # of each event's baseline hazard times its mean x at risk
    spared: Floats  # the same, times k / d
    means: Floats  # the mean x at risk, averaged over the events


@dataclass(frozen=True, eq=False)
class PartialLikelihood(Equations):
    """The first term is the constant 1, which has no coefficient."""

    sets: RiskSets | None = None
    counts_weightless_rows = takes_many_weights = True
    why_unsettled = (
        "some terms separate early events from the rest, as when a level has no event. Their coefficients have no "
        "finite value and their standard errors mean nothing. Merge sparse categories, or drop those terms."
    )

    def term_of(self, terms: int) -> Ints:
        return np.arange(1, terms)

    def uncentring(self, centres: Floats) -> Floats:
        return self.identities(centres)

    def order(self, data: Observations) -> Ints:
        return np.argsort(data.y[0])

    def given(self, data: Observations, w: Floats) -> Self:
        return type(self)(RiskSets(*data.y))

    def obstacle(self, data: Observations) -> str | None:
        return None if data.y[1].any() else "no row there has the event. Widen the domain, or merge groups."

    def blocks(self, data: Observations, w: Floats) -> list[Block]:
        return [(slice(None), data, w)]

    def changes(self, step: Floats, data: Observations) -> Floats:
        return np.abs(step @ data.x[1:])

    def _efron_arguments(self, risks: Floats, data: Observations, w: Floats) -> tuple[Any, ...]:
        """`risks` are each row's weight times its relative hazard."""
        assert self.sets is not None
        return frozen(data.x[1:]), frozen(data.y[1]), frozen(w), frozen(risks), self.sets.bounds

    def derivatives(self, b: Floats, data: Observations, w: Floats) -> tuple[Floats, Floats]:
        w = np.atleast_2d(w)
        score, between, expected = _efron_in_each(*self._efron_arguments(w * self.predicted(b, data)[0], data, w))
        squares = np.sum([part.products(own) for _, part, own in data.blocks(expected)], axis=0)[..., 1:, 1:]
        information = squares - between
        # A term that is constant in every risk set leaves only rounding error.
        varies = ~(np.abs(information.diagonal(0, -2, -1)) <= ALIASED * np.abs(squares.diagonal(0, -2, -1)))
        return score, information * varies[..., None] * varies[..., None, :]

    def contributions(self, b: Floats, data: Observations, w: Floats) -> Floats:
        """The score residuals (Lin and Wei, 1989)."""
        assert self.sets is not None
        risks, events, times = w * self.predicted(b, data)[0], self.sets.events, self.sets.time_of_event
        sums, expected = _efron(*self._efron_arguments(risks, data, w))
        found = risks * self.sets.accumulated(sums.expected) - expected * data.x[1:]
        own = w[events] * (data.x[1:].take(events, axis=1) - sums.means.take(times, axis=1))
        found[:, events] += own - risks[events] * sums.spared.take(times, axis=1)
        return found

    def predicted(self, b: Floats, data: Predictors) -> Floats:
        return np.exp(data.times(after_constant(b)))[None]

    def prediction_slopes(self, b: Floats, data: Predictors, summed: Summed) -> Floats:
        return summed(data, self.predicted(b, data)[0])[None, 1:]


@summing_kernel
def _efron(x: Floats, events: Floats, w: Floats, risks: Floats, bounds: Ints) -> tuple[_AtEvents, Floats]:
    """The sums at the event times, and each row's expected events, weighted.

    The rows from `bounds[t]` up to `bounds[t + 1]` are last at risk at event time t.
    """
    count = len(bounds) - 1
    sums, hazards, total = np.empty((5, len(x), count)), np.empty((2, count)), 0.0
    for t in range(count - 1, -1, -1):
        rows, tied, weight, ending = range(np.uintp(bounds[t]), np.uintp(bounds[t + 1])), 0.0, 0.0, 0.0
        for i in rows:
            total += risks[i]
            tied += events[i]
            weight += events[i] * w[i]
            ending += events[i] * risks[i]
        # Over the tied events, the sums of 1 / s and of 1 / s^2, times powers of k / d, where s is the risk left.
        first = first_gone = second = second_gone = second_gone_twice = 0.0
        for k in range(int(tied)):
            gone = k / tied
            inverse = 1 / (total - gone * ending) if total != gone * ending else 0.0
            first, first_gone = first + inverse, first_gone + gone * inverse
            second, second_gone = second + inverse**2, second_gone + gone * inverse**2
            second_gone_twice += (gone * inverse) ** 2
        weight /= tied
        hazards[0, t], hazards[1, t] = weight * first, weight * first_gone
        for j in range(len(x)):
            at_risk, of_events = sums[0, j, t + 1] if t + 1 < count else 0.0, 0.0
            for i in rows:
                at_risk += risks[i] * x[j, i]
                of_events += risks[i] * x[j, i] * events[i]
            sums[0, j, t], sums[1, j, t] = at_risk, of_events
            sums[2, j, t] = weight * (second * at_risk - second_gone * of_events)
            sums[3, j, t] = weight * (second_gone * at_risk - second_gone_twice * of_events)
            sums[4, j, t] = (first * at_risk - first_gone * of_events) / tied
    expected, hazard = np.zeros(len(w)), 0.0
    for t in range(count):
        hazard += hazards[0, t]
        for i in range(np.uintp(bounds[t]), np.uintp(bounds[t + 1])):
            expected[i] = risks[i] * (hazard - events[i] * hazards[1, t])
    return _AtEvents(sums[0], sums[1], sums[2], sums[3], sums[4]), expected


@kernel
def _efron_in_each(x: Floats, events: Floats, w: Floats, risks: Floats, bounds: Ints) -> tuple[Floats, ...]:
    """For each fit: the score; over the events, sum(w m m'), with m the mean x at risk; and the expected events."""
    fits, terms, residuals = len(w), len(x), np.empty(len(events))
    score, between, expected = np.empty((fits, terms)), np.empty((fits, terms, terms)), np.empty(w.shape)
    for fit in range(fits):
        sums, own = _efron(x, events, w[fit], risks[fit], bounds)
        for i in range(len(own)):
            expected[fit, i], residuals[i] = own[i], w[fit, i] * events[i] - own[i]
        np.dot(x, residuals, score[fit])
        whole, spared = np.dot(sums.expected, sums.at_risk.T), np.dot(sums.spared, sums.ending.T)
        for j in range(terms):
            for k in range(terms):
                between[fit, j, k] = whole[j, k] - spared[j, k]
    return score, between, expected


class Cox(Model):
    formula = "the solution of sum(w (x - the mean x of those at risk)) = 0 over the events"
    score = "w J^-1 times its score residual, where J is the information"
    implies_intercept = True
    prediction = "relative hazard"
    ratio_name = "Hazard ratios"

    def __init__(
        self, formula: str, time: Any, event: Any, columns: list[Any], categorical: Collection[Any] = ()
    ) -> None:
        self.time, self.event = time, event
        super().__init__(formula, columns, categorical)

    def _code(self, formula: str) -> str:
        terms = formula.strip().removeprefix("~") if isinstance(formula, str) else ""
        if "~" in terms or not terms:
            raise SurveyError(
                f'The formula {formula!r} cannot be used. Give only the predictors, as in "age + sex", since ',
                Argument("time"),
                " and ",
                Argument("event"),
                " are the response.",
            )
        return super()._code(f"1 ~ {terms}")

    @property
    def _outside_formula(self) -> list[Any]:
        return [self.time, self.event]

    @property
    def response_columns(self) -> list[Any]:
        return [self.time, self.event]

    @property
    def title(self) -> str:
        return f"Cox model {self.parsed.text} (time: {self.time}, event: {self.event})"

    def auxiliary(self, variables: Variables, weights: Floats) -> dict[str, Floats]:
        return hazard_predictors(variables, self.time, self.event, weights)

    def equations(self) -> Equations:
        return PartialLikelihood()

    def check_response(self, first: CompletedData) -> None:
        if len(self.matrices.right.names) == 1:
            raise SurveyError(f"The formula {self.parsed.text!r} has no term that varies. Add a predictor.")
        if not times_and_events(first.variables, self.time, self.event, self.matrices.first[-1])[1].any():
            raise SurveyError(
                f"The event {self.event!r} is 0 in every row of the domain, so there is no hazard to explain. Widen "
                "the domain, or check the column."
            )

    def response(self, matrix: Floats, variables: Variables, rows: Ints) -> Floats:
        return times_and_events(variables, self.time, self.event, rows)

    def parameter_labels(self, terms: list[str], shown: bool) -> Labels:
        return {"variable": terms[1:]}

    def outcome_labels(self, shown: bool) -> Labels:
        return {"variable": [self.prediction]}
