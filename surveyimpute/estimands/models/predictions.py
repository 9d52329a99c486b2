"""A model's predictions, for chosen rows or averaged over its domain, as functions of the weights."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ...arrays import Bools, Floats, Ints
from ...cells import Evaluation, Groups, Statistic, Units
from ...data.terms import MOST_MODEL_CELLS
from ...data.variables import Variables
from ...errors import SurveyError
from ..base import CompletedData, Estimand, Labels, scored_units
from .equations import Summed
from .fitting import Coefficients, cells_by_group
from .grouped import Part
from .model import Model
from .newton import Fit, Fits
from .observations import Altered, Predictors
from .scenarios import Effect, Rules, new_columns, scenarios, with_columns_set

MOST_PREDICTION_SCORES = 200_000_000
_RESERVED = {"variable", "level", "estimate", "se", "ci_low", "ci_high", "df", "n"}


class _FromModel(Estimand):
    """`cases` has the labels of what is predicted for. Each case has a figure for each of the model's outcomes."""

    why_undefined = "Undefined, because the model has no estimate there, as for values that no row has"
    cases: Labels

    def __init__(self, model: Model, first: CompletedData) -> None:
        self.model, self.columns, self._first = model, model.columns, first
        self._check_rows_stand_alone()

    def _check_rows_stand_alone(self) -> None:
        """A term such as x - x.mean() would be worked out anew on other values, and so mean something else."""
        model, (_, x, rows) = self.model, self.model.matrices.first
        for some in ([0], [len(rows) - 1], np.arange(0, len(rows), len(rows) // 7 + 1)):
            columns = {name: self._first.variables[name].take(rows[some]) for name in model.columns}.__getitem__
            try:
                is_same = np.allclose(model.predictors(columns, np.arange(len(some))).x, x[:, some])
            except SurveyError:  # as when one row has no standard deviation
                is_same = False
            if not is_same:
                raise SurveyError(
                    f"A term of {model.parsed.text!r} depends on the other rows, so it has no value for new ones. "
                    "Write center(x) or scale(x), which keep the sample's mean, or put the number in the formula."
                )

    def numeric(self, variables: Variables) -> list[Any]:
        return self.model.numeric(variables)

    def _labelled(self, cases: Labels, shown: bool) -> Labels:
        outcomes = self.model.outcome_labels(shown)
        each, count = len(outcomes["variable"]), len(next(iter(cases.values()), [None]))
        repeated = {name: [value for value in values for _ in range(each)] for name, values in cases.items()}
        return repeated | {name: values * count for name, values in outcomes.items()}

    @property
    def labels(self) -> Labels:
        return self._labelled(self.cases, shown=False)

    def shown_labels(self, variables: Variables) -> Labels:
        return self._labelled(self.cases, shown=True)

    def statistic(self, variables: Variables, groups: Groups) -> "_Predicted":
        raise NotImplementedError

    def unanswered(self, first: Variables, imputed: Sequence[Any]) -> Bools | bool:
        answered = self.model.answered(first, imputed)
        return bool(answered) and self.statistic(first, self._first.groups).beyond(answered)


class Margins(_FromModel):
    """Predictive margins (Graubard and Korn, 1999): the mean prediction if every row had some values."""

    noun = "predictive margin"
    formula = "sum(w prediction) / sum(w), with the chosen values put in every row"
    score = "w (prediction - margin) / sum(w), plus its score for the coefficients times the margin's slopes in them"

    def __init__(self, model: Model, given: Any, completions: Sequence[CompletedData], rules: Rules) -> None:
        super().__init__(model, completions[0])
        self.rules, self.scenarios = rules, scenarios(model, given, completions, rules)
        self._effect = Effect.of(model, self.scenarios[0], rules)
        self._headings = {name: f"{name}_value" if name in _RESERVED else name for name in self.scenarios[0]}
        self.cases = {heading: [one[name] for one in self.scenarios] for name, heading in self._headings.items()}
        if (cells := len(self.scenarios) * model.matrices.first[1].size) > MOST_MODEL_CELLS:
            raise SurveyError(
                f"These margins need {cells:,} values times terms times rows, and the limit is {MOST_MODEL_CELLS:,}. "
                "Ask for fewer values at a time."
            )

    @property
    def title(self) -> str:
        return f"Predictive margins, as mean predictions: {self.model.title}"

    def shown_labels(self, variables: Variables) -> Labels:
        cases = {own: [variables.label(name, v) for v in self.cases[own]] for name, own in self._headings.items()}
        return self._labelled(cases, shown=True)

    def statistic(self, variables: Variables, groups: Groups) -> "_Predicted":
        coefficients, effect = self.model.statistic(variables, groups), self._effect
        altered = [self._altered(variables, coefficients.rows, scenario) for scenario in self.scenarios]
        untouched, cases = coefficients.data.x[effect.untouched], []
        for rows in (part.positions for part in coefficients.parts):
            shared = effect.untouched, untouched[:, rows]
            cases.append([one.beside(shared, rows) for one in altered])
        return _Averaged(coefficients, cases, len(self.labels["variable"]))

    def _altered(self, variables: Variables, rows: Ints, scenario: Mapping[Any, Any]) -> Altered:
        """The terms that the scenario changes. One row is enough for those that it makes constant."""
        model, (_, constant, varying) = self.model, self._effect
        some = rows if len(varying) or model.offset is not None else rows[:1]
        columns = with_columns_set(variables.__getitem__, some, scenario, self.rules)
        data = model.predictors(columns, np.arange(len(some)))
        constants = np.zeros(len(data.x))
        constants[constant] = data.x[constant, 0] if len(some) else 0
        return Altered(constants, [(varying, data.x[varying])] if len(varying) else [], data.offset)


class Predictions(_FromModel):
    noun = "prediction"
    formula = "the model's prediction from its coefficients"
    score = "for the coefficients, times the prediction's slopes in them"

    def __init__(self, model: Model, table: Any, first: CompletedData, rules: Rules) -> None:
        super().__init__(model, first)
        columns, index = new_columns(model, table, first.variables, rules)
        self.data = model.predictors(columns, np.arange(len(index)))
        self.cases = {"row": index.tolist() if index.is_unique else list(range(len(index)))}
        figures, cells = len(self.labels["variable"]), len(first.groups.cells(scored_units(first.sample)))
        if figures * cells > MOST_PREDICTION_SCORES:
            raise SurveyError(
                f"{figures:,} predictions are too many for this design, whose limit is "
                f"{MOST_PREDICTION_SCORES // cells:,}. Predict for distinct rows only, or for some at a time."
            )

    @property
    def title(self) -> str:
        return f"Predicted {self.model.prediction}: {self.model.title}"

    def statistic(self, variables: Variables, groups: Groups) -> "_Predicted":
        cases = [[self.data]] * groups.count
        return _Predicted(self.model.statistic(variables, groups), cases, len(self.labels["variable"]))


@dataclass(eq=False)
class _Predicted(Statistic):
    """A figure for each row of a group's `cases`, and each outcome. The scores follow by the chain rule."""

    coefficients: Coefficients
    cases: Sequence[Sequence[Predictors]]
    width: int
    has_scores = True

    @property
    def groups(self) -> Groups:  # type: ignore[override]
        return self.coefficients.groups

    @cached_property
    def notes(self) -> list[str]:
        return self.coefficients.notes

    def _summed(self, w: Floats) -> Summed:
        return lambda data, multipliers: data.x * multipliers

    def _figures(self, predicted: Floats, w: Floats) -> Floats:
        return predicted.T.ravel()

    def _slopes(self, fit: Fit, part: Part, cases: Sequence[Predictors], w: Floats) -> Floats:
        """Figures by parameters."""
        b, summed = part.back @ fit.coefficients, self._summed(w)
        slopes = [fit.equations.prediction_slopes(b, data, summed).transpose(2, 0, 1) for data in cases]
        return np.concatenate(slopes).reshape(self.width, -1)

    @property
    def at_once(self) -> int:  # type: ignore[override]
        return self.coefficients.at_once

    def value(self, weights: Floats) -> Floats:
        return self.values([weights])[0]

    def values(self, weights: Sequence[Floats]) -> list[Floats]:
        return list(map(self._from_fits, self.coefficients.fits_under(weights), weights))

    def _from_fits(self, fits: Fits, weights: Floats) -> Floats:
        model, values = self.coefficients, np.full((self.groups.count, self.width), np.nan)
        for own, fit, part, cases in zip(values, fits, model.parts, self.cases):
            b, w = part.back @ fit.coefficients, weights[part.rows]
            if fit.estimable.any() and (fit.converged or model.are_full(weights)):
                own[:] = np.concatenate([self._figures(fit.equations.predicted(b, data), w) for data in cases])
                if not fit.estimable.all():
                    own[model.left_open(fit, part, self._slopes(fit, part, cases, w))] = np.nan
        return values

    def evaluate(self, weights: Floats, units: Units) -> Evaluation:
        model = self.coefficients
        inner = model.at(weights, units)
        scores = np.zeros((self.width, len(inner.cells)))
        for own, fit, part, cases in zip(cells_by_group(inner.cells), model.fits(weights), model.parts, self.cases):
            scores[:, own] = self._slopes(fit, part, cases, weights[part.rows]) @ inner.scores[:, own]
        return Evaluation(self.value(weights), inner.cells, scores, np.tile(inner.counts[0], (self.width, 1)))

    def _all_outside(self, outside: Bools) -> Bools:
        return outside

    def beyond(self, answered: Sequence[Bools]) -> Bools:
        """Groups by width: the figures for values of the predictors about which some `answered` rows say nothing."""
        found = np.zeros((self.groups.count, self.width), bool)
        for rows in answered:
            plain, fits = self.coefficients.spanned_by(rows)
            for own, fit, part, cases in zip(found, fits, plain.parts, self.cases):
                if fit.estimable.all():
                    continue
                outside = np.concatenate([self._all_outside(plain.left_open(fit, part, one.x.T)) for one in cases])
                own |= outside.repeat(self.width // len(outside))
        return found


class _Averaged(_Predicted):
    """Each case has all of the group's rows, and its figures are their weighted means, which vary with the sample."""

    def _summed(self, w: Floats) -> Summed:
        shares = w / w.sum()
        return lambda data, multipliers: data.totals(multipliers * shares)[:, None]

    def _figures(self, predicted: Floats, w: Floats) -> Floats:
        return predicted @ w / w.sum()

    def _all_outside(self, outside: Bools) -> Bools:
        return np.array([outside.all()])

    def evaluate(self, weights: Floats, units: Units) -> Evaluation:
        evaluation, model = super().evaluate(weights, units), self.coefficients
        for fit, part, cases in zip(model.fits(weights), model.parts, self.cases):
            b, w, cell = part.back @ fit.coefficients, weights[part.rows], evaluation.cells.of_row[part.rows]
            shares = w / w.sum()
            predictions = (predicted for data in cases for predicted in fit.equations.predicted(b, data))
            for scores, predicted in zip(evaluation.scores, predictions):
                scores += np.bincount(cell, (predicted - predicted @ shares) * shares, len(scores))
        return evaluation
