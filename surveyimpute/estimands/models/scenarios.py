"""Data for predictions: the sample with some columns set to chosen values, or a table of the user's own."""

from collections.abc import Collection, Mapping, Sequence
from itertools import product
from math import prod
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...arrays import Ints
from ...data.expressions import Expression
from ...data.terms import factor_texts
from ...data.variable import TRUTH, Variable
from ...data.variables import Variables, as_frame, as_names
from ...errors import Phrase, SurveyError, is_number, listing
from ..base import CompletedData
from .matrices import Columns
from .model import Model

MOST_SCENARIOS = 1000
_MOST_DEFAULT_VALUES = 20  # of a column that the model takes as a number

Rules = Mapping[Any, Expression]  # how assigned and derived columns are computed


def sources(names: Sequence[Any], rules: Rules) -> list[Any]:
    """These columns, and all from which they are computed."""
    found = list(names)
    for name in found:
        found += [one for one in (rules[name].columns if name in rules else []) if one not in found]
    return found


def with_columns_set(columns: Columns, rows: Ints, scenario: Mapping[Any, Any], rules: Rules) -> Columns:
    """The columns in these rows if all had the scenario's values. Those that are computed from them follow."""

    def column(name: Any) -> Variable:
        if name in scenario:
            own = columns(name)
            if own.labels is None:
                return Variable(name, np.full(len(rows), float(scenario[name])))
            if scenario[name] in own.labels:
                codes = np.full(len(rows), own.labels.get_loc(scenario[name]))
                return Variable(name, codes, own.labels, own.ordered)
            return Variable(name, np.zeros(len(rows), np.intp), pd.Index([scenario[name]]))
        if name in rules and not scenario.keys().isdisjoint(sources([name], rules)):
            return rules[name].evaluate(column)
        return columns(name).take(rows)

    return column


class Effect(NamedTuple):
    """The positions of a model's terms, by what becomes of them when some columns are set."""

    untouched: Ints
    constant: Ints
    varying: Ints

    @classmethod
    def of(cls, model: Model, set_columns: Collection[Any], rules: Rules) -> "Effect":
        def is_fixed(name: Any) -> bool:
            follows = name in rules and any(one in set_columns for one in sources([name], rules))
            return name in set_columns or (follows and all(map(is_fixed, rules[name].columns)))

        is_constant, is_touched = np.zeros((2, len(model.matrices.right.names)), bool)
        for term, positions in model.matrices.right.positions.items():
            read = model.parsed.reads(factor_texts(term))
            is_touched[positions] = any(name in set_columns for name in sources(read, rules))
            is_constant[positions] = all(map(is_fixed, read))
        return cls(*map(np.flatnonzero, (~is_touched, is_touched & is_constant, is_touched & ~is_constant)))


def scenarios(model: Model, given: Any, completions: Sequence[CompletedData], rules: Rules) -> list[dict[Any, Any]]:
    """Every combination of the values `given` for each column. A column without any takes those in the domain."""
    asked = dict(given) if isinstance(given, Mapping) else dict.fromkeys(as_names(given))
    known, choices = sources(model.predictor_columns, rules), {}
    for name, values in asked.items():
        if name not in known:
            raise SurveyError(f"{name!r} is not among the model's predictors. Choose from {listing(known, 12)}.")
        if values is None:
            choices[name] = _values_in_domain(model, name, completions)
        else:
            choices[name] = [_stored_value(completions[0].variables, name, value) for value in as_names(values)]
    if not 0 < (count := prod(map(len, choices.values()))) <= MOST_SCENARIOS:
        raise SurveyError(f"There are {count:,} combinations of values. Give from 1 to {MOST_SCENARIOS:,}.")
    return [dict(zip(choices, values)) for values in product(*choices.values())]


def _values_in_domain(model: Model, name: Any, completions: Sequence[CompletedData]) -> list[Any]:
    found = pd.Index([])
    for position, (variables, _, groups) in enumerate(completions):
        own, rows = variables.categories(name), model.matrices.rows(variables, groups)
        assert own.labels is not None
        present = own.labels.take(np.flatnonzero(np.bincount(own.data[rows].astype(np.intp) + 1)[1:]))
        found = found.union(present, sort=False) if position else present
    variable = completions[0].variables[name]
    if variable.labels is not None:
        return [label for label in variable.labels.union(found, sort=False).tolist() if label in found]
    if len(found) > _MOST_DEFAULT_VALUES and name not in model.grouping_columns(completions[0].variables):
        low, high = found.min(), found.max()
        raise SurveyError(
            f"{name!r} has {len(found):,} values, from {low:g} to {high:g}. Say which to set it to",
            Phrase(f", as in margins({{{name!r}: [{low:g}, {high:g}]}})", ""),
            ".",
        )
    return found.sort_values().tolist()


def _stored_value(variables: Variables, name: Any, value: Any) -> Any:
    """A value as the column holds it, from that or from the file's label for it."""
    own, labels = variables[name], variables.frame.attrs.get("value_labels", {}).get(name, {})
    codes = [code for code, label in labels.items() if label == value and value not in labels]
    if len(codes) > 1:
        raise SurveyError(f"{value!r} is the label of {listing(codes)} in {name!r}. Give the code.")
    value = codes[0] if codes else value
    if own.labels is TRUTH and value in (0, 1):
        return bool(value)
    if own.is_text and own.labels is not None:
        if value not in own.labels:
            raise SurveyError(f"{name!r} is never {value!r}. Choose from {listing(map(repr, own.labels), 12)}.")
    elif not (is_number(value) or isinstance(value, np.bool_)) or not np.isfinite(value):
        choices = f", or one of {listing(map(repr, labels.values()), 12)}" if labels else ""
        raise SurveyError(f"{name!r} cannot be {value!r}. Give a number{choices}.")
    return value


def new_columns(model: Model, table: Any, variables: Variables, rules: Rules) -> tuple[Columns, pd.Index]:
    """The columns of the user's table, with those computed from them; and its index."""
    if isinstance(table, Mapping):
        try:
            table = pd.DataFrame({name: [own] if np.ndim(own) == 0 else own for name, own in table.items()})
        except ValueError as error:
            raise SurveyError("The columns to predict from differ in length. Give each a value a row.") from error
    frame = as_frame(table)

    def column(name: Any) -> Variable:
        if name in frame.columns:
            codes, values = pd.factorize(frame[name])
            if (codes < 0).any():
                raise SurveyError(f"{name!r} is blank in some rows to predict for. Fill them, or leave them out.")
            stored = pd.Index([_stored_value(variables, name, value) for value in values.tolist()])
            if variables[name].labels is None:
                return Variable(name, stored.to_numpy(float)[codes])
            return Variable.from_series(pd.Series(pd.Categorical(stored.take(codes)), name=name))
        if name in rules:
            return rules[name].evaluate(column)
        raise SurveyError(
            f"The rows to predict for have no column {name!r}. The model needs {listing(model.predictor_columns, 12)}."
        )

    return column, frame.index
