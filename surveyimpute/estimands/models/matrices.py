"""From a formula to its matrices, with the same columns in every completion.

Each factor is evaluated on its own, so a column can be a category in one and a number in another, and the size of the
model matrix is known before it is built.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property, lru_cache, partial, reduce
from typing import Any

import numpy as np
import pandas as pd

from ...arrays import Floats, Ints
from ...cells import Groups
from ...data.factors import (
    Factor,
    Use,
    as_categories,
    first_line,
    in_rows,
    is_categorical,
    is_one_column,
    numeric_columns,
    with_values,
)
from ...data.terms import check_size, factor_texts, parse, unreadable
from ...data.variable import Variable
from ...data.variables import Variables
from ...errors import Argument, SurveyError, listing
from ..base import CompletedData
from .encoding import Encoding

Columns = Callable[[Any], Variable]  # each column, by its name


class ParsedFormula:
    """A formula's terms on each side, and their factors. `columns` are the names that the data have.

    A column that stands alone is read as it is stored, unless it is `categorical`, or is the response and is put to
    another `response_use`. `code` is what is parsed, if that is not the user's `text`.
    """

    def __init__(
        self,
        text: str,
        columns: list[Any],
        code: str | None = None,
        categorical: Collection[Any] = (),
        response_use: Use = "stored",
    ) -> None:
        self.text, self.columns, self.response_use = text, columns, response_use
        try:
            self.left, self.right = parse(text if code is None else code)
            found = [one for term in self.left + self.right for one in term.factors]
            self.factors = {one.expr: Factor.of(one, columns) for one in found if one.eval_method.value != "literal"}
        except (TypeError, AttributeError, SyntaxError) as error:
            raise unreadable(text, error) from error
        self.outcome, self.predictors = (
            list(dict.fromkeys(own for term in side for own in sorted(factor_texts(term))))
            for side in (self.left, self.right)
        )
        for own in self.outcome:
            self.factors[own] = self.factors[own].reading(columns, response_use)
        self.factors = {own: factor.reading(categorical, "category") for own, factor in self.factors.items()}

    def reads(self, texts: Iterable[str] | None = None, use: Use | None = None) -> list[str]:
        """The columns that these factors read, or all factors; or only those that they put to this use."""
        factors = self.factors.values() if texts is None else [self.factors[text] for text in texts]
        found = (name for factor in factors for name, uses in factor.uses.items() if use is None or use in uses)
        return list(dict.fromkeys(found))


class ModelMatrices:
    """Gives every completion the same columns: each level that some completion has, and the first one's knots.

    A row is used if it has all the `needed` columns. `first` has the first completion's response, predictors and rows.
    """

    def __init__(self, parsed: ParsedFormula, needed: list[Any], completions: Sequence[CompletedData]) -> None:
        variables, _, groups = completions[0]
        self.parsed, self.needed, self._label, self._size = parsed, needed, variables.label, len(variables)
        labels = variables.frame.attrs.get("value_labels", {})
        self.factors = {text: factor.with_codes_for(labels) for text, factor in parsed.factors.items()}
        self.state: dict[str, Any] = {}
        self._known: dict[str, tuple[list[Variable], Any]] = {}  # each factor's first columns and values
        self.levels: dict[str, pd.Index] = {}  # of each categorical factor
        rows = self._first_rows = _rows(needed, variables, groups)
        if not len(rows):
            names = ", ".join(map(str, needed))
            raise SurveyError(f"No row in the domain has all of {names}. Check ", Argument("where"), " and the blanks.")
        declared = {
            text: factor.declared_size(partial(_data, factor, variables.__getitem__, rows), parsed.columns)
            for text, factor in self.factors.items()
        }
        for side in (parsed.left, parsed.right):
            check_size(side, declared, {}, len(rows))
        values = self._values(self.factors, variables.__getitem__, rows)
        self._known = {text: (_sources(self.factors[text], variables.__getitem__), own) for text, own in values.items()}
        counts = self._fix_levels(values, completions[1:])
        widths = {text: len(numeric_columns(value)) for text, value in values.items() if text not in self.levels}
        sizes = {text: max(len(levels), declared[text]) for text, levels in self.levels.items()}
        for side in (parsed.left, parsed.right):
            check_size(side, widths, sizes, len(rows))
        self.incomplete = {text for text in sizes if counts[text] < sizes[text]}  # the first completion lacks a level
        self.left, self.right = self._encodings(values, variables.__getitem__, rows)
        self.shown_left, self.shown_right = (side.shown_names(values, self._words) for side in (self.left, self.right))
        codes = self._codes(values)
        self.first = *(self._matrix(side, values, codes, len(rows)) for side in (self.left, self.right)), rows

    @cached_property
    def position(self) -> Ints:
        """Of each row of the data among the first completion's, or -1."""
        position = np.full(self._size, -1)
        position[self._first_rows] = np.arange(len(self._first_rows))
        return position

    def of(self, variables: Variables, groups: Groups, response_only: bool = False) -> tuple[Any, ...]:
        """Another completion's response, its predictors unless `response_only`, and their rows."""
        texts, sides = (self.parsed.outcome, [self.left]) if response_only else (self.factors, [self.left, self.right])
        rows = self.rows(variables, groups)
        values = self._values(texts, variables.__getitem__, rows)
        codes = self._codes(values)
        # A half-sample may draw a level that no completion has in this domain.
        if any(own.min(initial=0) < 0 for own in codes.values()):
            rows = rows[np.all([own >= 0 for own in codes.values()], axis=0)]
            values = self._values(texts, variables.__getitem__, rows)
            codes = self._codes(values)
        return *(self._matrix(side, values, codes, len(rows)) for side in sides), rows

    def predictors(self, columns: Columns, rows: Ints) -> Floats:
        """The terms for other data, whose categories must be ones that the model has."""
        values = self._values(self.parsed.predictors, columns, rows)
        codes = self._codes(values)
        for text, own in codes.items():
            if (own < 0).any():
                unseen = pd.unique(np.asarray(as_categories(values[text]).to_array())[own < 0]).tolist()
                raise SurveyError(
                    f"The model was fitted to no row in which {text} is {listing(map(repr, unseen))}, so it has no "
                    f"prediction there. Choose from {listing(map(repr, self.levels[text].tolist()), 12)}."
                )
        return self._matrix(self.right, values, codes, len(rows))

    def may_lack_cells(self, term: Any) -> bool:
        """Whether the term has columns for levels, or for combinations of levels, that may hold no row."""
        categorical = factor_texts(term) & self.levels.keys()
        return len(categorical) > 1 or not categorical.isdisjoint(self.incomplete)

    def shown_level(self, text: str, level: Any) -> Any:
        """A level of a categorical factor, in the file's words if it has any."""
        column = self.factors[text].column
        return level if column is None else self._label(column, level)

    def _words(self, text: str, level: Any) -> str:
        return f"{self.factors[text].column or text}: {self.shown_level(text, level)}"

    def rows(self, variables: Variables, groups: Groups) -> Ints:
        """Those in the domain that have every needed column."""
        rows = _rows(self.needed, variables, groups)
        return self._first_rows if rows is self._first_rows or np.array_equal(rows, self._first_rows) else rows

    def _values(self, texts: Iterable[str], columns: Columns, rows: Ints) -> dict[str, Any]:
        return {text: self._value(self.factors[text], columns, rows) for text in texts}

    def _value(self, factor: Factor, columns: Columns, rows: Ints) -> Any:
        if _is_own_levels(factor, columns):
            variable = columns(factor.column).as_categories
            return variable if len(rows) == len(variable.data) else variable.take(rows)
        sources, first = self._known.get(factor.text, ([], None))
        # Completions share the very columns in which nothing was imputed.
        if sources and sources == _sources(factor, columns):
            if rows is self._first_rows:
                return first
            if (at := self.position[rows]).min(initial=0) >= 0:
                return in_rows(first, at)
        value = factor.evaluate(_data(factor, columns, rows), self.state, self.parsed.columns)
        if self.parsed.response_use == "category" and factor.text in self.parsed.outcome and not is_categorical(value):
            return Variable(factor.text, np.asarray(value, float)).as_categories
        return value

    def _fix_levels(self, first: dict[str, Any], others: Sequence[CompletedData]) -> dict[str, int]:
        """Find the levels in use in any completion. Returns the number of each factor's that the first one has."""
        found = {text: [as_categories(value)] for text, value in first.items() if is_categorical(value)}
        for variables, _, groups in others if found else []:
            for text, value in self._values(found, variables.__getitem__, self.rows(variables, groups)).items():
                found[text].append(as_categories(value))
        counts = {}
        for text, parts in found.items():
            if any(part.blank.any() for part in parts):
                raise undefined_term(self.parsed.text)
            distinct = {id(part.labels): part.labels for part in parts}.values()
            levels: pd.Index = reduce(pd.Index.union, distinct)  # sorted, unless all are equal
            seen = np.array([np.bincount(part.codes_in(levels), minlength=len(levels)) > 0 for part in parts])
            self.levels[text], counts[text] = levels if seen.all() else levels[seen.any(axis=0)], seen[0].sum()
        return counts

    def _codes(self, values: dict[str, Any]) -> dict[str, Ints]:
        return {
            text: as_categories(values[text]).codes_in(levels) for text, levels in self.levels.items() if text in values
        }

    def _encodings(self, values: dict[str, Any], columns: Columns, rows: Ints) -> tuple[Encoding, Encoding]:
        """Laying out the columns takes longer than a small fit. So it is remembered, where only the levels decide."""
        is_plain = all(
            _is_own_levels(self.factors[text], columns) if text in self.levels else is_one_column(value)
            for text, value in values.items()
        )
        if not is_plain:
            return self._laid_out(values, columns, rows)
        levels = {text: (self.factors[text].source, own.dtype, own.tolist()) for text, own in self.levels.items()}
        known = _layout_of(repr([self.parsed.left, self.parsed.right, levels]))
        if not known:
            known.append(self._laid_out(values, columns, rows))
        return known[0]

    def _laid_out(self, values: dict[str, Any], columns: Columns, rows: Ints) -> tuple[Encoding, Encoding]:
        """The columns of each side, as formulaic lays them out for one row."""
        # The levels alone do not carry the contrasts that C() chooses.
        values = values | {
            text: factor.evaluate(_data(factor, columns, rows), self.state, self.parsed.columns)
            for text, factor in self.factors.items()
            if _is_own_levels(factor, columns)
        }
        try:
            row = {text: in_rows(own, [0]) for text, own in values.items() if text not in self.levels}
            row |= {text: with_values(values[text], pd.Categorical(own[:1], own)) for text, own in self.levels.items()}
            formula = _looking_up(self.parsed.left, self.parsed.right)
            with np.errstate(all="ignore"):
                sides = formula.get_model_matrix(
                    pd.DataFrame(index=pd.RangeIndex(1)), context=row, na_action="ignore", output="numpy"
                ).model_spec
        except Exception as error:
            raise SurveyError(f"The formula {self.parsed.text!r} cannot be evaluated. {first_line(error)}") from error
        for factor, contrasts in (sides.lhs.factor_contrasts | sides.rhs.factor_contrasts).items():
            if unnamed := [level for level in self.levels[factor.expr].tolist() if level not in contrasts.levels]:
                raise SurveyError(
                    f"The levels of {factor.expr} leave out {listing(map(repr, unnamed))}. Add them, or leave those "
                    "rows out with ",
                    Argument("where"),
                    ".",
                )
        return Encoding(sides.lhs, self.levels), Encoding(sides.rhs, self.levels)

    def _matrix(self, side: Encoding, values: dict[str, Any], codes: dict[str, Ints], rows: int) -> Floats:
        with np.errstate(all="ignore"):
            try:
                matrix = side.matrix(values, codes, rows)
            except (TypeError, ValueError) as error:
                raise SurveyError(
                    f"A term of {self.parsed.text!r} does not give a number for each row. {first_line(error)}"
                ) from error
            if not np.isfinite(matrix.sum()):
                raise undefined_term(self.parsed.text)
        return matrix


@lru_cache(maxsize=16)
def _layout_of(terms_and_levels: str) -> list[tuple[Encoding, Encoding]]:
    """A place for it, which is empty at first."""
    return []


def _rows(needed: list[Any], variables: Variables, groups: Groups) -> Ints:
    blanks = [variables[name].blank for name in needed if not variables[name].clean]
    if not blanks:
        return groups.rows
    outside = [] if groups.inside is None else [~groups.inside]
    return np.flatnonzero(~reduce(np.logical_or, blanks + outside))


def _sources(factor: Factor, columns: Columns) -> list[Variable]:
    return [columns(name) for name in factor.uses]


def _is_own_levels(factor: Factor, columns: Columns) -> bool:
    """Whether a factor's values are just the levels of its column, as those of `race` and `C(race, Sum)` are."""
    name = factor.column
    reads_no_more = list(factor.uses.values()) in ([{"stored"}], [{"category"}])
    return name is not None and reads_no_more and factor.takes_as_category(columns(name), name)


def _data(factor: Factor, columns: Columns, rows: Ints) -> dict[str, Any]:
    """The columns that a factor reads, in these rows, each as numbers or as a category."""
    data = {}
    for name in factor.uses:
        variable = columns(name)
        taken = slice(None) if len(rows) == len(variable.data) else rows
        if factor.takes_as_category(variable, name):
            own = variable.as_categories
            dtype = pd.CategoricalDtype(own.labels, own.ordered)
            data[name] = pd.Categorical.from_codes(own.data[taken], dtype=dtype, validate=False)
        else:
            data[name] = variable.numbers[taken]
    return data


def _looking_up(response: list[Any], terms: list[Any]) -> Any:
    """The same formula, with each factor's values looked up by its text and not computed."""
    from formulaic import Formula
    from formulaic.parser import types

    def rewritten(term: Any) -> Any:
        texts = factor_texts(term)
        return types.Term(
            types.Factor(one.expr, eval_method="lookup") if one.expr in texts else one for one in term.factors
        )

    return Formula(lhs=[rewritten(term) for term in response], rhs=[rewritten(term) for term in terms])


def undefined_term(formula: str) -> SurveyError:
    return SurveyError(
        f"A term of {formula!r} is undefined for some rows, such as the log of 0. Change the term, or leave those "
        "rows out with ",
        Argument("where"),
        ".",
    )
