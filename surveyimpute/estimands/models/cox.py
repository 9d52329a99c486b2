"""Cox's proportional hazards, by weighted partial likelihood (Binder, 1992), with Efron's (1977) ties."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ...arrays import Floats, Ints
from ...data.variables import Variables
from ...errors import Argument, SurveyError
from ..base import CompletedData, Labels
from .equations import ALIASED, Equations, Summed
from .events import RiskSets, hazard_predictors, share_of, times_and_events
from .model import Model
from .observations import Block, Observations


class _Efron:
    """Of d events at one time, the k-th, from 0, has their mean weight, and k / d of each has left its risk set.

    Ties are counted by rows, whatever their weights, so that the estimate is smooth in the weights, as in R.
    """

    def __init__(self, data: Observations, w: Floats) -> None:
        self.sets = sets = RiskSets(*data.y)
        before, tied = sets.ties
        self.gone = before / tied
        self.weights = sets.at_time(w[sets.events])[sets.time_of_event] / tied
        self.tied = tied

    def at_risk(self, values: Floats) -> Floats:
        """From values for the rows, their sum over each event's risk set."""
        sets = self.sets
        ending = sets.at_time(values.take(sets.events, axis=-1)).take(sets.time_of_event, axis=-1)
        return sets.at_risk(values).take(sets.time_of_event, axis=-1) - self.gone * ending

    def accumulated(self, values: Floats) -> Floats:
        """From values for the events, their sum over the risk sets that hold each row, as far as they hold it."""
        sets = self.sets
        sums = sets.accumulated(sets.at_time(values))
        sums[..., sets.events] -= sets.at_time(values * self.gone).take(sets.time_of_event, axis=-1)
        return sums


@dataclass(frozen=True, eq=False)
class PartialLikelihood(Equations):
    """The first term is the constant 1, which has no coefficient."""

    ties: _Efron | None = None
    counts_weightless_rows = True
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
        return type(self)(_Efron(data, w))

    def obstacle(self, data: Observations) -> str | None:
        return None if data.y[1].any() else "no row there has the event. Widen the domain, or merge groups."

    def blocks(self, data: Observations, w: Floats) -> list[Block]:
        return [(slice(None), data, w)]

    def changes(self, step: Floats, data: Observations) -> Floats:
        return np.abs(step @ data.x[1:])

    def _working(self, b: Floats, data: Observations, w: Floats) -> tuple[_Efron, Floats, Floats, Floats]:
        """Each row's weighted terms times its relative hazard; each event's baseline hazard and mean terms at risk."""
        assert self.ties is not None
        weighted = data.x * (w * self.predicted(b, data)[0])
        sums = self.ties.at_risk(weighted)
        return self.ties, weighted, share_of(self.ties.weights, sums[0]), share_of(sums[1:], sums[0])

    def derivatives(self, b: Floats, data: Observations, w: Floats) -> tuple[Floats, Floats]:
        ties, weighted, hazards, means = self._working(b, data, w)
        x = data.x[1:]
        squares = (weighted[1:] * ties.accumulated(hazards)) @ x.T
        information = squares - (means * ties.weights) @ means.T
        # A term that is constant in every risk set leaves only rounding error.
        varies = ~(np.abs(information.diagonal()) <= ALIASED * np.abs(squares.diagonal()))
        return x @ (w * data.y[1]) - means @ ties.weights, information * np.outer(varies, varies)

    def contributions(self, b: Floats, data: Observations, w: Floats) -> Floats:
        """The score residuals (Lin and Wei, 1989)."""
        ties, weighted, hazards, means = self._working(b, data, w)
        sets = ties.sets
        found = weighted[0] * ties.accumulated(means * hazards) - weighted[1:] * ties.accumulated(hazards)
        mean_at_time = sets.at_time(means).take(sets.time_of_event, axis=1) / ties.tied
        found[:, sets.events] += w[sets.events] * (data.x[1:, sets.events] - mean_at_time)
        return found

    def predicted(self, b: Floats, data: Observations) -> Floats:
        return np.exp(b @ data.x[1:])[None]

    def prediction_slopes(self, b: Floats, data: Observations, summed: Summed) -> Floats:
        return summed(data.x[1:], self.predicted(b, data)[0])[None]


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
