"""The factors of a model formula, such as `x`, `C(race)` or `bs(age, df=4)`: what each reads, and its values."""

import ast
from collections.abc import Callable, Collection, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache, partial, update_wrapper
from inspect import signature
from numbers import Integral
from types import CodeType
from typing import Any, Literal

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..errors import SurveyError, listing, no_such_column
from .variable import TRUTH, Variable

# How a factor uses a column: as it is stored, inside C(), in a test of equality, or in arithmetic.
Use = Literal["stored", "category", "compared", "number"]
_SIZED_TRANSFORMS = {"bs", "cr", "cs", "cc", "poly", "hashed", "C"}
_SIZE_ARGUMENTS = {"df", "knots", "degree", "levels"}
_NAMESPACES = {"np", "contr"}
_ALIAS = "_quoted_{}"  # keeps the stand-in for `net pay` apart from a column net_pay


@dataclass(frozen=True, eq=False)
class Factor:
    """`code` is None for a bare column. `aliases` gives the column behind each name that stands for a quoted one."""

    text: str
    code: ast.expr | None
    aliases: Mapping[str, str]
    uses: Mapping[str, set[Use]]

    @classmethod
    def of(cls, parsed: Any, columns: Collection[Any]) -> "Factor":
        """From one of formulaic's factors. Its own list of variables does not say how each is used."""
        from formulaic.utils.code import sanitize_variable_names

        if parsed.eval_method.value == "lookup":
            return cls(parsed.expr, None, {}, {parsed.expr: {"stored"}})
        aliases: dict[str, str] = {}
        code = ast.parse(sanitize_variable_names(parsed.expr, {}, aliases, template=_ALIAS), mode="eval").body
        uses: dict[str, set[Use]] = {}
        for name, use in _names(code, "stored"):
            if (column := aliases.get(name, name)) in columns:
                uses.setdefault(column, set()).add(use)
        return cls(parsed.expr, code, aliases, uses)

    @cached_property
    def column(self) -> str | None:
        """The column whose own values these are, as in `race` or `C(race, Treatment(2))`."""
        match self.code:
            case None | ast.Call(ast.Name("C"), [ast.Name() | ast.Call(ast.Name("Q")), *_]):
                return next(iter(self.uses), None)
        return None

    @property
    def keywords(self) -> list[str | None]:
        """The names of the arguments of the outermost call."""
        return [keyword.arg for keyword in getattr(self.code, "keywords", [])]

    def reading(self, names: Collection[Any], use: Use) -> "Factor":
        """With this use for those of the named columns that it would take as they are stored."""
        uses = {name: {use} if own == {"stored"} and name in names else own for name, own in self.uses.items()}
        return replace(self, uses=uses)

    def with_codes_for(self, value_labels: Mapping[Any, Mapping[Any, str]]) -> "Factor":
        """With a code for each of its column's labels that it names, as in `C(degree, Treatment("bachelor"))`."""
        if self.code is None or len(self.uses) != 1 or next(iter(self.uses)) not in value_labels:
            return self
        labels, code = value_labels[next(iter(self.uses))], deepcopy(self.code)
        for node in ast.walk(code):
            if isinstance(node, ast.Constant) and node.value not in labels and node.value not in self.uses:
                codes = [own for own, label in labels.items() if label == node.value]
                if len(codes) > 1:
                    raise SurveyError(f"{node.value!r} is the label of {listing(codes)} in {self.text}. Give the code.")
                node.value = np.asarray(codes[0]).item() if codes else node.value
        return replace(self, code=code)

    @cached_property
    def source(self) -> str:
        return self.text if self.code is None else ast.unparse(self.code)

    def evaluate(self, data: Mapping[str, Any], state: dict[str, Any], columns: Collection[Any]) -> Any:
        """`state` keeps what a transform learns at its first call, such as a spline's knots."""
        if self.code is None:
            return data[self.text]
        is_stateless = state.get(self.text) == {}
        return self._run(self.source, data, None if is_stateless else state.setdefault(self.text, {}), columns)

    def takes_as_category(self, variable: Variable, name: str) -> bool:
        uses = self.uses[name]
        return uses == {"category"} or (uses == {"stored"} and is_category(variable)) or variable.is_text

    def declared_size(self, data: Callable[[], Mapping[str, Any]], columns: Collection[Any]) -> int:
        """The most columns or levels that a transform's arguments ask for, found without running the transform."""
        size = 1
        if self.code is None:
            return size
        for call in ast.walk(self.code):
            if isinstance(call, ast.Call) and (name := _called(call)) in _SIZED_TRANSFORMS:
                arguments = dict(zip(_parameters(name), call.args))
                arguments |= {keyword.arg: keyword.value for keyword in call.keywords if keyword.arg}
                for argument in arguments.keys() & _SIZE_ARGUMENTS:
                    value = self._run(ast.unparse(arguments[argument]), data(), {}, columns)
                    size = max(size, int(value) if isinstance(value, Integral) else _length(value))
        return size

    def _run(self, text: str, data: Mapping[str, Any], state: dict[str, Any] | None, columns: Collection[Any]) -> Any:
        """Without a `state`, the text is plain Python, and need not be searched for transforms that learn."""
        from formulaic.utils.layered_mapping import LayeredMapping
        from formulaic.utils.stateful_transforms import stateful_eval

        series = {name: pd.Series(values, name=name, copy=False) for name, values in data.items()}
        series |= {alias: series[name] for alias, name in self.aliases.items() if name in series}
        names = LayeredMapping(LayeredMapping(series, name="data"), _transforms())
        try:
            with np.errstate(all="ignore"):
                if state is None:
                    return eval(_compiled(text), {}, names)
                return stateful_eval(text, names, {}, state, None)
        except Exception as error:
            assert self.code is not None
            unknown = error.name if isinstance(error, NameError) else None
            if unknown and not any(_called(node) == unknown for node in ast.walk(self.code)):
                raise no_such_column(self.aliases.get(_ALIAS.format(unknown), unknown), columns) from error
            raise SurveyError(f"The term {self.text!r} cannot be evaluated. {first_line(error)}") from error


@cache
def _transforms() -> dict[str, Any]:
    from formulaic.transforms import TRANSFORMS

    # Knots come from the first completion, and another may hold a value beyond them. R's bs() extends too.
    spline = update_wrapper(partial(TRANSFORMS["bs"], extrapolation="extend"), TRANSFORMS["bs"])
    return TRANSFORMS | {"bs": spline, "hashed": _hashed}


@cache
def _parameters(transform: str) -> list[str]:
    return list(signature(_transforms()[transform]).parameters)


@lru_cache(maxsize=256)
def _compiled(text: str) -> CodeType:
    return compile(text, "<formula>", "eval")


def _hashed(data: Any, levels: int, contrasts: Any = None, *, spans_intercept: bool = False, **options: Any) -> Any:
    """formulaic's `hashed` as a plain category, because its own does not record its contrasts."""
    from formulaic.transforms import C, hashed

    codes = np.asarray(hashed(data, levels, **options))
    return C(codes, contrasts, levels=list(range(levels)), spans_intercept=spans_intercept)


def is_category(variable: Variable) -> bool:
    """Whether a column is text or a category. True and False count as the numbers 1 and 0."""
    return variable.labels is not None and variable.labels is not TRUTH


def is_categorical(value: Any) -> bool:
    """Whether a factor's values need a column for each level: they come from C(), or are text or a category."""
    metadata = getattr(value, "__formulaic_metadata__", None)
    if isinstance(value, Variable) or (metadata is not None and metadata.kind.value == "categorical"):
        return True
    return isinstance(value, pd.Series | pd.Categorical | np.ndarray) and value.dtype.kind in "OU"


def is_one_column(value: Any) -> bool:
    """Whether a numeric factor's values are a plain array, without the names that a transform may give its columns."""
    return type(value) in (np.ndarray, pd.Series) and value.ndim == 1


def as_categories(value: Any) -> Variable:
    if isinstance(value, Variable):
        return value
    bare = getattr(value, "__wrapped__", value)
    categorical = bare if isinstance(bare, pd.Categorical) else pd.Categorical(bare)
    return Variable(None, categorical.codes, categorical.categories)


def with_values(value: Any, other: Any) -> Any:
    """The same factor, with its choice of contrasts, over other values."""
    from formulaic.materializers import FactorValues

    metadata = getattr(value, "__formulaic_metadata__", None)
    other = pd.Series(other) if isinstance(other, pd.Categorical) else other
    return other if metadata is None else FactorValues(other, metadata=metadata)


def in_rows(value: Any, rows: Any) -> Any:
    """A factor's values at these positions."""
    if isinstance(value, Variable):
        return value.take(rows)
    bare = getattr(value, "__wrapped__", value)
    if isinstance(bare, dict | pd.DataFrame):
        return with_values(value, {key: np.asarray(column)[rows] for key, column in bare.items()})
    bare = bare.array if isinstance(bare, pd.Series) else bare
    return bare.take(rows) if isinstance(bare, pd.Categorical) else with_values(value, np.atleast_1d(bare)[rows])


def numeric_columns(value: Any, reduced: bool = False) -> list[Floats]:
    """A spline comes as a dict of columns, of which one goes if it is `reduced`, and a polynomial as a matrix."""
    bare = getattr(value, "__wrapped__", value)
    if not isinstance(bare, dict):
        array = np.asarray(bare)
        return list(array.T) if array.ndim == 2 else [array]
    metadata = getattr(value, "__formulaic_metadata__", None)
    dropped = metadata.drop_field if reduced and metadata is not None and metadata.spans_intercept else None
    return [np.asarray(column) for key, column in bare.items() if key != dropped]


def first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]


def _length(value: Any) -> int:
    return len(value) if isinstance(value, Collection) else 1


def _called(node: ast.AST) -> str | None:
    return node.func.id if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) else None


def _names(node: ast.AST, use: Use) -> Iterator[tuple[str, Use]]:
    """Each name that may be a column, with its use. `use` is that of the node's own value."""
    match node:
        case ast.Name(name) | ast.Call(ast.Name("Q"), [ast.Constant(str(name))]):
            yield name, use
        case ast.Attribute(ast.Name(name)) if name in _NAMESPACES:
            return
        case ast.Call(ast.Name("I"), [inner]):
            yield from _names(inner, use)
        case ast.Call(ast.Name(function), arguments, keywords):
            for argument in [*arguments, *(keyword.value for keyword in keywords)]:
                yield from _names(argument, "category" if function in {"C", "hashed"} else "number")
        case ast.Call(ast.Attribute(inner, "isin"), arguments):
            for part in [inner, *arguments]:
                yield from _names(part, "compared")
        case ast.Compare(left, [ast.Eq() | ast.NotEq()], [right]):
            yield from _names(left, "compared")
            yield from _names(right, "compared")
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _names(child, "number")
