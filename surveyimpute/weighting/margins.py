"""The user's population totals, checked against the sample, and the columns that add up to them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..data.variable import Variable
from ..data.variables import Variables
from ..errors import Argument, SurveyError, is_number, listing
from .adjustment import require_values
from .classes import Classes
from .scores import Patterns

MOST_TOTALS = 3000
_ROUNDING = 0.005  # of published shares


class Margin(NamedTuple):
    """The count of each of the `levels` of a column, or of several crossed; or, without levels, one column's total."""

    name: Any
    columns: tuple[Any, ...]
    levels: list[Any] | None
    totals: Floats

    @property
    def labels(self) -> list[str]:
        if self.levels is None:
            return [f"the total of {self.name}"]
        return [f"{self.name} = {level}" for level in self.levels]

    @property
    def adds_up_to_one(self) -> bool:
        return self.levels is not None and abs(self.totals.sum() - 1) <= _ROUNDING

    def scaled(self, size: float) -> "Margin":
        return self if self.levels is None else self._replace(totals=self.totals * (size / self.totals.sum()))

    def entries(self, classes: Classes) -> tuple[Ints, Floats]:
        """For each class: the total to which it adds, and how much. A blank or an unknown level adds nothing."""
        if self.levels is None:
            numbers = Variable(self.name, classes.codes[self.name], classes.labels[self.name]).numbers
            return np.zeros(classes.count, np.intp), np.nan_to_num(numbers)
        own, levels = _levels(classes, self.name, self.columns)
        known = {level: position for position, level in enumerate(self.levels)}
        positions = np.array([known.get(level, -1) for level in levels])[own]
        return np.maximum(positions, 0), (positions >= 0).astype(float)


@dataclass(frozen=True, eq=False)
class Margins:
    """With `are_shares`, each categorical margin holds shares of whatever the weights add up to."""

    parts: Sequence[Margin]
    are_shares: bool

    @cached_property
    def columns(self) -> list[Any]:
        return list(dict.fromkeys(name for margin in self.parts for name in margin.columns))

    @property
    def labels(self) -> list[str]:
        return [label for margin in self.parts for label in margin.labels]

    @cached_property
    def edges(self) -> Ints:
        """Where each margin's totals start, and the last one's end."""
        return np.cumsum([0, *(len(margin.totals) for margin in self.parts)])

    @cached_property
    def are_categories(self) -> bool:
        return all(margin.levels is not None for margin in self.parts)

    @cached_property
    def _given(self) -> Floats:
        return np.concatenate([margin.totals for margin in self.parts])

    @cached_property
    def shares(self) -> Floats:
        """How much each total grows with the sum of the weights."""
        grows = [self.are_shares and margin.levels is not None for margin in self.parts]
        return self._given * np.repeat(grows, np.diff(self.edges))

    def totals(self, size: float) -> Floats:
        """For weights that add up to `size`."""
        return np.where(self.shares != 0, self.shares * size, self._given) if self.are_shares else self._given

    def patterns(self, classes: Classes) -> Patterns:
        """From the rows classified by all the `columns`."""
        positions, values = zip(*(margin.entries(classes) for margin in self.parts))
        return Patterns.of(
            classes.of_row, np.column_stack(positions) + self.edges[:-1], np.column_stack(values), self.edges[-1]
        )


def checked_margins(variables: Variables, rows: Bools, totals: Any, shares: bool) -> tuple[Margins, Classes]:
    """`rows` are those that have a weight."""
    if not isinstance(totals, Mapping) or not totals:
        raise SurveyError(
            'totals must map each column to a number or to {level: count}, as in {"sex": {1: 480, 2: 520}}.'
        )
    crossed = {name: _columns(variables, name) for name in totals}
    columns = list(dict.fromkeys(column for own in crossed.values() for column in own))
    remedy = "Impute it first, or calibrate without it."
    require_values(variables, map(variables.categories, columns), rows, "calibration column", remedy)
    classes = Classes.by(variables, columns)
    sampled = np.ones(classes.count, bool) if rows.all() else np.bincount(classes.of_row, rows, classes.count) > 0
    parts = [_margin(classes, sampled, name, crossed[name], total) for name, total in totals.items()]
    if (count := sum(len(margin.totals) for margin in parts)) > MOST_TOTALS:
        raise SurveyError(f"There are {count:,} totals, and the limit is {MOST_TOTALS:,}. Merge categories.")
    return Margins([margin.scaled(1) for margin in parts] if shares else _of_one_size(parts), shares), classes


def _columns(variables: Variables, name: Any) -> tuple[Any, ...]:
    return name if isinstance(name, tuple) and name and name not in variables.names else (name,)


def _levels(classes: Classes, name: Any, columns: Sequence[Any]) -> tuple[Ints, list[Any]]:
    """Each class's level of a margin, as a code; and the levels, which are tuples if the margin is crossed."""
    if name in classes.labels:
        return classes.codes[name], [*classes.labels[name].tolist(), None]
    codes = np.column_stack([classes.codes[column] for column in columns])
    _, first, own = np.unique(codes, axis=0, return_index=True, return_inverse=True)
    return own.ravel(), list(zip(*(classes.values(column, first) for column in columns)))


def _margin(classes: Classes, sampled: Bools, name: Any, columns: tuple[Any, ...], total: Any) -> Margin:
    if not isinstance(total, Mapping):
        if name not in classes.labels:
            raise SurveyError(f"The crossed columns {name!r} need a count for each cell, as in {{('f', 'east'): 120}}.")
        return Margin(name, columns, None, np.array([_number(total, f"the total of {name}")]))
    own, levels = _levels(classes, name, columns)
    found = [levels[code] for code in np.unique(own[sampled]).tolist()]
    counts = {level: _number(count, f"{name} = {level}") for level, count in total.items()}
    if lacking := [level for level in found if not counts.get(level, 0) > 0]:
        raise SurveyError(
            f"The sample has rows with {name!r} = {listing(map(repr, lacking))}, but the totals give no positive count "
            f"for them (their levels are {listing(map(repr, counts))}). Add the counts, or merge categories."
        )
    if empty := [level for level in counts.keys() - set(found) if counts[level] != 0]:
        raise SurveyError(
            f"No sampled row has {name!r} = {listing(map(repr, empty))}, so no weights can meet that total. "
            "Merge it with a neighbouring category, in the data and in the totals."
        )
    return Margin(name, columns, found, np.array([counts[level] for level in found]))


def _of_one_size(parts: list[Margin]) -> list[Margin]:
    """Beside a margin of counts, one that adds up to 1 holds shares of the same population."""
    categorical = [margin for margin in parts if margin.levels is not None]
    counted = [margin for margin in categorical if not margin.adds_up_to_one]
    sizes = {margin.name: margin.totals.sum() for margin in counted or categorical}
    if sizes and max(sizes.values()) > min(sizes.values()) * (1 + 1e-6):
        raise SurveyError(
            "The margins disagree on the size of the population: "
            f"{listing(f'{name!r} adds up to {size:,.10g}' for name, size in sizes.items())}. Scale them to one size, "
            "or give ",
            Argument("shares", True),
            " to meet only their shares.",
        )
    return [margin.scaled(max(sizes.values())) if counted and margin.adds_up_to_one else margin for margin in parts]


def _number(value: Any, label: str) -> float:
    if not is_number(value) or not np.isfinite(float(value)):
        raise SurveyError(f"{value!r} is given for {label}. Give a finite number.")
    return float(value)
