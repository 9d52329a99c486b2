"""What all models share as estimands: a formula, its matrices in each completion, and its terms."""

from collections.abc import Collection, Sequence
from copy import copy
from typing import Any, ClassVar, Self

import numpy as np

from ...arrays import Bools, Floats, Ints
from ...cells import Groups
from ...data.factors import Use, is_category
from ...data.terms import factor_texts
from ...data.variables import Variables, as_names
from ...errors import SurveyError
from ..base import CompletedData, Estimand, Labels, one_column
from .equations import Equations
from .fitting import Coefficients
from .matrices import Columns, ModelMatrices, ParsedFormula
from .observations import Observations


class Model(Estimand):
    """A kind of model defines its `equations`, and its `response` from the matrix on the formula's left.

    `columns` are the names that the data have, and those in `categorical` are categories however they are stored.
    """

    noun = "model"
    tested_against_zero = offers_skew = True
    response_use: Use = "stored"  # of a column that stands alone on the left
    implies_intercept: ClassVar[bool] = False  # whether thresholds or a baseline hazard take the intercept's place
    prediction = "mean"
    ratio_name = "Exponentiated coefficients"
    matrices: ModelMatrices
    _first: Coefficients
    _first_variables: Variables

    def __init__(self, formula: str, columns: list[Any], categorical: Collection[Any] = (), offset: Any = None) -> None:
        self.parsed = ParsedFormula(formula, columns, self._code(formula), categorical, self.response_use)
        self.offset = offset
        self.columns = as_names([*self.parsed.reads(), *map(one_column, self._outside_formula)])

    def _code(self, formula: str) -> str:
        """The formula as it is parsed."""
        return f"{formula} + 1" if self.implies_intercept else formula

    @property
    def _outside_formula(self) -> list[Any]:
        """The numeric columns that other arguments name."""
        return [] if self.offset is None else [self.offset]

    @property
    def response_columns(self) -> list[Any]:
        return self.parsed.reads(self.parsed.outcome)

    def equations(self) -> Equations:
        raise NotImplementedError

    def response(self, matrix: Floats, variables: Variables, rows: Ints) -> Floats:
        raise NotImplementedError

    def check_response(self, first: CompletedData) -> None:
        """Refuse a response that this kind of model cannot have, once its levels are known."""

    def parameter_labels(self, terms: list[str], shown: bool) -> Labels:
        """From the names of the terms, which are in the file's words if they are `shown`."""
        return {"variable": terms}

    def outcome_labels(self, shown: bool) -> Labels:
        """For what is predicted: the response, and each of its levels if it has several."""
        left = self.matrices.shown_left if shown else self.matrices.left.names
        return {"variable": left[-1:]}

    def numeric(self, variables: Variables) -> list[Any]:
        as_stored = [name for name in self.parsed.reads(use="stored") if not is_category(variables[name])]
        return as_names([*self.parsed.reads(use="number"), *as_stored, *self._outside_formula])

    def prepared(self, completions: Sequence[CompletedData]) -> Self:
        model, variables, groups = copy(self), completions[0].variables, completions[0].groups
        matrices = model.matrices = ModelMatrices(self.parsed, self.columns, completions)
        model.check_response(completions[0])
        (left, x, rows), terms = matrices.first, matrices.right.names
        names = ["/".join(map(str, parts)) for parts in zip(*model.shown_labels(variables).values())]
        if not names:
            raise SurveyError(f"The formula {self.parsed.text!r} has no terms. Add a predictor, or the intercept.")
        by_cell = [j for term, own in matrices.right.positions.items() if matrices.may_lack_cells(term) for j in own]
        data = model._observations(left, x, variables, rows)
        model._first = Coefficients(data, rows, terms, names, model.equations(), groups, by_cell)
        model._first_variables = variables
        return model

    @property
    def labels(self) -> Labels:
        return self.parameter_labels(self.matrices.right.names, shown=False)

    def shown_labels(self, variables: Variables) -> Labels:
        return self.parameter_labels(self.matrices.shown_right, shown=True)

    def terms(self) -> dict[frozenset[str], list[str]]:
        labels, term_of = self.labels["variable"], self._first.term_of.tolist()
        found = {
            texts: [label for label, position in zip(labels, term_of) if position in own]
            for term, own in self.matrices.right.positions.items()
            if (texts := factor_texts(term))
        }
        # A term is also known as it prints, with `race` for `C(race)`.
        factors = self.parsed.factors
        return {frozenset(factors[one].column or one for one in texts): own for texts, own in found.items()} | found

    def statistic(self, variables: Variables, groups: Groups) -> Coefficients:
        first, parsed = self._first, self.parsed
        if variables is self._first_variables and groups is first.groups:
            return first
        if variables.rows is None and not variables.filled_inputs(parsed.reads(parsed.predictors)):
            # Only the response differs, so the first completion's predictors serve wherever it has the rows.
            left, rows = self.matrices.of(variables, groups, response_only=True)
            if (taken := self.matrices.position[rows]).min(initial=0) >= 0:
                x = first.data.x if len(rows) == len(first.rows) else first.data.x.take(taken, axis=1)
                return first.on(self._observations(left, x, variables, rows), rows, groups)
        left, x, rows = self.matrices.of(variables, groups)
        return first.on(self._observations(left, x, variables, rows), rows, groups)

    def _observations(self, left: Floats, x: Floats, variables: Variables, rows: Ints) -> Observations:
        return Observations(x, self.response(left, variables, rows), self._offsets(variables.__getitem__, rows))

    def _offsets(self, columns: Columns, rows: Ints) -> Floats | None:
        return None if self.offset is None else columns(self.offset).numbers[rows]

    @property
    def predictor_columns(self) -> list[Any]:
        """The columns that a prediction needs."""
        return as_names([*self.parsed.reads(self.parsed.predictors), *as_names(self.offset)])

    def predictors(self, columns: Columns, rows: Ints) -> Observations:
        """The terms and offsets of other data, which have no response."""
        return Observations(self.matrices.predictors(columns, rows), np.zeros(len(rows)), self._offsets(columns, rows))

    def answered(self, first: Variables, imputed: Sequence[Any]) -> list[Bools]:
        """For each `imputed` column behind the response, the rows in which it was observed."""
        return [~first.filled_rows([name]) for name in first.inputs(self.response_columns) if name in imputed]

    def unanswered(self, first: Variables, imputed: Sequence[Any]) -> Bools | bool:
        return np.any([self._first.undetermined(rows) for rows in self.answered(first, imputed)], axis=0)
