"""The user's own `function(data, weights)` as an estimand."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from ..arrays import Bools, Floats, Ints
from ..cells import Groups, Statistic
from ..data.factors import is_category
from ..data.snapshots import snapshot
from ..data.variables import Variables, as_names
from ..errors import Argument, Phrase, SurveyError, listing
from .base import CompletedData, Estimand, Labels


class _Part(NamedTuple):
    """A group's rows, their data, and which of them have a blank in an imputed column."""

    rows: Ints
    frame: pd.DataFrame
    unfilled: Bools


class OwnFunction(Estimand):
    noun = "function"
    formula = "your function of the data and the weights"
    _names: list[Any]

    def __init__(
        self, function: Any, columns: Any, variables: Variables, weights: Floats, weight_columns: list[Any]
    ) -> None:
        """`weight_columns` are those of the data that hold the design's weights or probabilities."""
        if not callable(function):
            raise SurveyError("estimate() needs a function(data, weights) that returns a number, an array or a dict.")
        named, frame = as_names(columns), variables.to_frame()
        from_weights = [name for name in frame if not set(weight_columns).isdisjoint(variables.inputs([name]))]
        trials = _Trials(function, frame, weights)
        if fixed := trials.numbers_used([name for name in from_weights if name not in named]):
            raise SurveyError(
                f"The function reads {listing(map(repr, fixed))}, which holds the full sample's weights in every "
                "replicate, so the standard error would be wrong. Weight by the function's second argument. If the "
                "column is meant as an ordinary variable, name it in ",
                Argument("columns"),
                ".",
            )
        if trials.ignores_weights():
            raise SurveyError(
                "The function does not use its second argument, the weights, so every replicate would give the same "
                "value and the standard error would be 0. Weight by it, as in ",
                Phrase("np.average(data['y'], weights=weights)"),
                ".",
            )
        self.function, self.columns, self.may_read_any = function, named or trials.columns_read(), not named

    @property
    def title(self) -> str:
        return f"Estimate of {_name(self.function)}"

    @property
    def labels(self) -> Labels:
        return {"variable": self._names}

    def numeric(self, variables: Variables) -> list[Any]:
        return [] if self.may_read_any else [name for name in self.columns if not is_category(variables[name])]

    def grouping_columns(self, variables: Variables) -> list[Any]:
        return []

    def prepared(self, completions: Sequence[CompletedData]) -> Self:
        (variables, sample, groups), prepared = completions[0], copy(self)
        parts = [part for part in self._parts(variables, groups) if len(part.rows)]
        found = [_figures(self.function, part.frame, sample.weights[part.rows]) for part in parts]
        prepared._names = list(dict.fromkeys(name for figures in found for name in figures)) or [_name(self.function)]
        return prepared

    def statistic(self, variables: Variables, groups: Groups) -> Statistic:
        return _Values(self.function, self._names, self._parts(variables, groups), groups)

    def _parts(self, variables: Variables, groups: Groups) -> list[_Part]:
        frame, group, unfilled = variables.to_frame(), groups.of_row, np.zeros(len(variables), bool)
        for name in self.columns:
            group = np.where(variables[name].blank, -1, group)
        for name in variables.fills if self.may_read_any else []:
            unfilled |= variables[name].blank
        members = pd.Series(group).groupby(group).indices
        found = (members.get(g, np.empty(0, np.intp)) for g in range(groups.count))
        return [_Part(rows, frame.iloc[rows], unfilled[rows]) for rows in found]


@dataclass(eq=False)
class _Values(Statistic):
    function: Callable[..., Any]
    names: list[Any]
    parts: list[_Part]
    groups: Groups

    def __post_init__(self) -> None:
        self.width = len(self.names)

    def rows_in_use(self) -> Ints:
        return np.concatenate([np.empty(0, np.intp), *(part.rows for part in self.parts)])

    def value(self, weights: Floats) -> Floats:
        out = np.full((self.groups.count, self.width), np.nan)
        for g, (rows, frame, unfilled) in enumerate(self.parts):
            own = weights.take(rows)
            # A half-sample's completion has blanks in the rows that it leaves out, and a blank times 0 is not 0.
            if (left_out := unfilled & (own == 0)).any():
                frame, own = frame[~left_out], own[~left_out]
            with suppress(ArithmeticError, np.linalg.LinAlgError):
                figures = _figures(self.function, frame, own) if own.any() else {}
                out[g] = [figures.get(name, np.nan) for name in self.names]
        return out


def _name(function: Callable[..., Any]) -> str:
    return getattr(function, "__name__", "function").replace("<lambda>", "function")


def _figures(function: Callable[..., Any], frame: pd.DataFrame, weights: Floats) -> dict[Any, float]:
    return labelled_numbers(function, function(snapshot(frame), weights.copy()))


def labelled_numbers(function: Callable[..., Any], result: Any) -> dict[Any, float]:
    """What a user's function returned, with labels of its own or else with the function's name."""
    try:
        if isinstance(result, Mapping | pd.Series):
            return {label: float(value) for label, value in result.items()}
        values = [float(value) for value in np.ravel(result)]
    except (TypeError, ValueError) as error:
        raise SurveyError(
            f"The function returned a {type(result).__name__}. It must return a number, or an array, Series or dict "
            "of numbers."
        ) from error
    if len(values) == 1:
        return {_name(function): values[0]}
    return {f"{_name(function)}[{i}]": value for i, value in enumerate(values)}


class _Trials:
    """Trial calls that show what a function uses. They can miss a column, so no variance may rest on them."""

    def __init__(self, function: Callable[..., Any], frame: pd.DataFrame, weights: Floats) -> None:
        # One column's blanks could make the answer NaN, and so hide every other column.
        gaps = frame.columns[frame.isna().any()]
        self.function, self.weights, self.frame = function, weights, snapshot(frame)
        for name in gaps:
            self.frame[name] = _without_gaps(frame[name])
        self.usual = self._answer(self.frame, weights)

    def columns_read(self) -> list[Any]:
        """The columns that the function takes by name, or whose values change its answer."""
        taken: list[Any] = []

        class Watched(pd.DataFrame):
            @property
            def _constructor(self) -> Any:
                return Watched

            def __getitem__(self, key: Any) -> Any:
                taken.extend(name for name in (key if isinstance(key, list) else [key]) if isinstance(name, str | int))
                return super().__getitem__(key)

        with suppress(Exception), np.errstate(all="ignore"):
            self.function(Watched(snapshot(self.frame)), self.weights.copy())
        seen = [name for name in dict.fromkeys(taken) if name in self.frame]
        if len(seen) == self.frame.shape[1]:  # eval() and query() take every column, and use few
            seen = []
        # A column can also be reached unseen, as by position or by groupby().
        return seen + self._mattering([name for name in self.frame if name not in seen], [_all_lowest, _all_highest])

    def numbers_used(self, names: list[Any]) -> list[Any]:
        """Those of the columns whose size matters to the answer, and not only their sign."""
        numeric = [name for name in names if self.frame[name].dtype.kind in "iuf"]
        return self._mattering(numeric, [lambda column: column * np.linspace(1, 3, len(column))])

    def ignores_weights(self) -> bool:
        others = np.full(len(self.weights), np.nan), np.zeros(len(self.weights))
        return self.usual is not None and all(self._answer(self.frame, other) == self.usual for other in others)

    def _mattering(self, names: list[Any], changes: list[Callable[[pd.Series], Any]]) -> list[Any]:
        """The columns in which one of the changes alters the answer, found by halving the list."""

        def alters(change: Callable[[pd.Series], Any]) -> bool:
            frame = self.frame.copy(deep=False)
            for name in names:
                frame[name] = change(frame[name])
            return self._answer(frame, self.weights) != self.usual

        if not names or not any(map(alters, changes)):
            return []
        half = len(names) // 2
        return self._mattering(names[:half], changes) + self._mattering(names[half:], changes) if half else names

    def _answer(self, frame: pd.DataFrame, weights: Floats) -> str | None:
        """None if the function fails. Where that is not the trial's doing, it fails again on the real call."""
        with suppress(Exception), np.errstate(all="ignore"):
            return repr(_figures(self.function, frame, weights))
        return None


def _without_gaps(column: pd.Series) -> Any:
    """Each blank takes the value above it, or else the first. pandas 2's `ffill` would warn of a column of objects."""
    present = column.notna().to_numpy()
    return column.array.take(np.maximum.accumulate(np.where(present, np.arange(len(column)), present.argmax())))


def _all_lowest(column: pd.Series) -> Any:
    return column.array.take(np.full(len(column), _ranks(column).argmin()))


def _all_highest(column: pd.Series) -> Any:
    return column.array.take(np.full(len(column), _ranks(column).argmax()))


def _ranks(column: pd.Series) -> Any:
    """Numbers in the order of a column's values; for text and the like, in the order of its rows."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.array.codes
    return column.to_numpy(float, na_value=np.nan) if column.dtype.kind in "iufb" else np.arange(len(column))
