"""What the user asks of an imputation, checked against the data, and the columns encoded for it."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ...arrays import Bools, Floats, Ints
from ...data.expressions import Expression
from ...data.nonanswers import nonanswer_codes
from ...data.variable import Variable
from ...data.variables import Variables, as_names
from ...errors import Argument, Phrase, SurveyError
from ..method import Method, check_setting
from ..tasks import Column
from .edits import Edits, Total, fixed_bounds
from .shapes import FEW_VALUES

MOST_CATEGORIES = 1000
MOST_ROUNDS = 1000
# How messages name an imputation's arguments, where the command line's words differ.
COLUMNS, WHERE = Phrase("the columns", "--columns"), Argument("where", option="--impute-where")


@dataclass(frozen=True, eq=False)
class Request:
    variables: Variables
    imputers: dict[Any, Any]  # each column's Method
    predictors: list[Any] | None
    categorical: list[Any]
    ordinal: list[Any]
    bounds: dict[Any, tuple[float, float]]
    applies: dict[Any, Expression]
    derived: dict[Any, Expression]
    rounds: int | None
    include: list[Any]
    fill_codes: Any = None
    extrapolate: bool = False
    edits: Edits = field(default_factory=Edits)
    unordered: list[Any] = field(default_factory=list)  # numeric columns that are taken for codes of categories
    added: dict[Any, list[Any]] = field(default_factory=dict)  # more predictors for single targets
    groupings: list[Any] = field(default_factory=list)  # those of them whose values are groups, however many
    _variables: dict[Any, Variable] = field(default_factory=dict, init=False)

    @classmethod
    def checked(
        cls,
        variables: Variables,
        imputer: Any,
        columns: Any,
        predictors: Any = None,
        categorical: Any = None,
        ordinal: Any = None,
        bounds: Any = None,
        applies: Any = None,
        derived: Any = None,
        rounds: int | None = None,
        include: Any = None,
        fill_codes: Any = None,
        extrapolate: bool = False,
        sums: Any = None,
        units: Any = None,
    ) -> "Request":
        mappings = {"bounds": bounds, "applies": applies, "derived": derived, "sums": sums, "units": units}
        for argument, value in mappings.items():
            if not isinstance(value, Mapping | None):
                raise SurveyError(Argument(argument), " must map each column to its setting, as in {'score': ...}.")
        if rounds is not None:
            check_setting("rounds", rounds, most=MOST_ROUNDS)
        formulas = {name: Expression(text) for name, text in (derived or {}).items()}
        edits = Edits.of(variables, sums, bounds, units)
        if both := [name for name in edits.sums if name in formulas]:
            raise SurveyError(f"{both[0]!r} is both derived and a sum. Keep it in one of the two.")
        formulas |= {total: Total(parts) for total, parts in edits.sums.items()}
        if isinstance(imputer, Mapping):
            imputer = {name: one for name, one in imputer.items() if name not in edits.sums}
        new = [name for name in formulas if name not in variables.names]
        if new:
            variables = Variables(variables.frame.assign(**dict.fromkeys(new, np.nan)), variables.assigned)
        targets = [name for name in as_names(columns) if name not in formulas]
        request = cls(
            variables=variables,
            imputers=_per_column(imputer, targets),
            predictors=None if predictors is None else as_names(predictors),
            categorical=as_names(categorical),
            ordinal=as_names(ordinal),
            bounds={name: fixed_bounds(variables, name, pair) for name, pair in (bounds or {}).items()},
            applies={name: Expression(text) for name, text in (applies or {}).items()},
            derived=formulas,
            rounds=rounds,
            include=as_names(include),
            fill_codes=fill_codes,
            extrapolate=extrapolate,
            edits=edits,
        )
        request._check_names()
        edits.check(variables, [*targets, *edits.sums])
        return request

    def options(self) -> dict[str, Any]:
        """The arguments that give this request again, as plain data."""
        derived = {name: rule for name, rule in self.derived.items() if name not in self.edits.sums}
        rules, edits = {"applies": self.applies, "derived": derived}, self.edits.options()
        edits["bounds"] = self.bounds | edits["bounds"]
        texts = {argument: {name: rule.text for name, rule in own.items()} for argument, own in rules.items()}
        names = ("predictors", "categorical", "ordinal", "rounds", "include", "fill_codes")
        return deepcopy(texts | edits | {name: getattr(self, name) for name in names})

    def _check_names(self) -> None:
        for name in [*self.imputers, *self.derived]:
            if name in self.variables.assigned:
                raise SurveyError(f"{name!r} is an assigned column. Impute the columns that it is computed from.")
        read = [column for rule in [*self.applies.values(), *self.derived.values()] for column in rule.columns]
        read += self.include
        for name in [*self.imputers, *(self.predictors or []), *self.categorical, *self.ordinal, *self.bounds, *read]:
            self.variables[name]
        for name in self.applies:
            if name not in self.imputers:
                raise SurveyError(
                    Argument("applies"), f" names {name!r}, which is not being imputed. Add it to ", COLUMNS, "."
                )
        if both := [name for name in self.categorical if name in self.ordinal]:
            raise SurveyError(f"{both[0]!r} is both categorical and ordinal. Keep it in one of the two lists.")

    def dependants(self, target: Any) -> set[Any]:
        """The target, and the columns computed from it or asked because of it. As predictors they would echo it."""
        rules = {**self.variables.assigned, **self.derived, **self.applies}
        found, size = {target}, 0
        while size < len(found):
            size = len(found)
            found |= {name for name, rule in rules.items() if found & set(rule.columns)}
        return found

    @property
    def compared(self) -> list[Any]:
        """The predictors whose values are groups that the user compares."""
        included = [name for name in self.include if self.variables.categories(name).data.max() < FEW_VALUES]
        return [*self.groupings, *included, *(name for name in self.include if self.variable(name).labels is not None)]

    def with_classes_imputed(self) -> "Request":
        """A hot deck's class cannot be imputed within itself, so it is predicted, also from what it classes."""
        imputers, added = dict(self.imputers), dict(self.added)
        for name, imputer in self.imputers.items():
            if name in (classes := imputer.own_predictors or ()) and imputer.for_class_columns is not imputer:
                served = [other for other, one in self.imputers.items() if name in (one.own_predictors or ())]
                imputers[name] = imputer.for_class_columns
                added[name] = [*added.get(name, []), *classes, *served]
        return replace(self, imputers=imputers, added=added)

    def variable(self, name: Any) -> Variable:
        """The column as the imputers see it: ordinal categories as their ranks, and codes as categories."""
        if name not in self._variables:
            self._variables[name] = self._as_modelled(name)
        return self._variables[name]

    def _as_modelled(self, name: Any) -> Variable:
        variable = self.variables[name]
        if name in self.ordinal and variable.labels is not None:
            if variable.is_text and not isinstance(self.variables.series(name).dtype, pd.CategoricalDtype):
                raise SurveyError(
                    f"The order of the text in {name!r} is unknown. ",
                    Phrase("Make it an ordered Categorical.", "Give it numeric codes, or leave it out of --ordinal."),
                )
            return Variable(name, variable.floats)
        if name in self.categorical:
            return variable.as_categories
        if variable.labels is None and name not in self.imputers and name not in self.derived:
            variable = self._cleaned(variable)
        return variable.as_categories if name in self.unordered else variable

    def _cleaned(self, variable: Variable) -> Variable:
        """In a predictor, "Refused" is a blank and not a number, and the log of 0 is just the lowest value."""
        values, codes = variable.data, list(nonanswer_codes(self.variables, variable.name))
        if codes:
            values = np.where(np.isin(values, codes), np.nan, values)
        if not variable.clean and np.isinf(values).any() and (finite := values[np.isfinite(values)]).size:
            values = np.clip(values, finite.min(), finite.max())
        return variable if values is variable.data else Variable(variable.name, values)

    def decode(self, name: Any, floats: Floats) -> Floats:
        """From the imputers' form of a column back to the data's."""
        if (name in self.categorical or name in self.unordered) and self.variables[name].labels is None:
            return self.variable(name).with_floats(floats).numbers
        return floats

    def encode(self, name: Any, rows: Ints, weighted: Bools) -> tuple[Column, Floats]:
        variable = self.variable(name)
        values = variable.take(rows).floats
        if variable.labels is not None and name not in self.unordered:
            if len(variable.labels) > MOST_CATEGORIES and name not in self.groupings:
                raise SurveyError(
                    f"{name!r} has {len(variable.labels):,} categories, and an imputation can use at most "
                    f"{MOST_CATEGORIES:,}. Merge categories, or leave the column out."
                )
            if name in self.bounds:
                raise SurveyError(
                    Argument("bounds"), f" names {name!r}, which is categorical. Bounds are for numeric columns."
                )
            return Column(name, tuple(variable.labels.tolist())), values
        if variable.labels is not None:
            if name in self.imputers:  # its bounds are checked all the same
                self._numeric(name, self.variables[name].data[rows], rows, weighted)
            codes = np.unique(values[~np.isnan(values) & weighted])
            return Column(name, tuple(variable.labels.tolist()), codes), values
        return self._numeric(name, values, rows, weighted), values

    def _numeric(self, name: Any, values: Floats, rows: Ints, weighted: Bools) -> Column:
        low, high = self.bounds.get(name, (-np.inf, np.inf))
        wrong = (np.isinf(values) | (values < low) | (values > high)) & weighted
        if wrong.any():
            where = np.zeros(len(self.variables), bool)
            where[rows[wrong]] = True
            raise SurveyError(
                f"{name!r} is {values[wrong][0]:g}, infinite or outside its bounds, in "
                f"{self.variables.some_rows(where)}. If these values stand for blanks, make them blank; "
                "otherwise correct them or widen the bounds."
            )
        seen = values[np.isfinite(values) & weighted]
        ordinal, whole = name in self.ordinal, bool((seen == np.floor(seen)).all())
        few = ordinal or len(np.unique(seen[:200])) <= FEW_VALUES
        support = np.unique(seen) if few else seen
        dtype: Any = self.variables.frame[name].dtype if name in self.variables.frame else np.dtype(float)
        dtype = getattr(dtype, "numpy_dtype", getattr(dtype, "subtype", dtype))  # of a nullable or a sparse column
        integer = pd.api.types.is_integer_dtype(dtype)
        if integer or dtype in (np.float16, np.float32):
            storable: Any = np.iinfo(dtype) if integer else np.finfo(dtype)
            low, high = max(low, float(storable.min)), min(high, float(storable.max))
        if whole and (ordinal or integer):
            low, high = np.ceil(low), np.floor(high)
        few = 0 < len(support) <= FEW_VALUES or (ordinal and len(support) > 0)
        whole &= low == np.ceil(low) and high == np.floor(high)
        return Column(name, (), support if few else None, whole, ordinal or integer, (low, high))


def _per_column(imputer: Any, targets: list[Any]) -> dict[Any, Method]:
    chosen = dict(imputer) if isinstance(imputer, Mapping) else dict.fromkeys(targets, imputer)
    for name in targets:
        if name not in chosen:
            raise SurveyError(
                f"No imputer is given for {name!r}. Add it to the mapping, or take it out of the columns."
            )
    for name, one in chosen.items():
        if name not in targets:
            raise SurveyError(f"An imputer is given for {name!r}, which is not among ", COLUMNS, ". Add it to them.")
        if not isinstance(one, Method):
            raise SurveyError(
                f"{one!r} is not an imputer. Give one such as ",
                Phrase("si.PMM(), with the brackets, or wrap a scikit-learn estimator in si.Learner(...)", "pmm"),
                ".",
            )
    return {name: chosen[name] for name in targets}
