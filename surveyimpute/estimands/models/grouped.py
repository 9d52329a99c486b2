"""A model's data, group by group, with each group's terms centred."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ...arrays import Floats, Ints
from ...cells import Groups
from .equations import Equations
from .observations import BLOCK, Observations, Stack

_FEWEST_STACKED, _MOST_PRODUCTS = 8, 40_000  # groups; and rows by pairs of terms, in an average one
_ROWS_FOR_A_CENTRE = 128  # which need only lie among the values


class Part(NamedTuple):
    """One group: its positions among the rows in use, its rows, its centred data, and the matrix that undoes that."""

    positions: Any
    rows: Any
    data: Observations
    back: Floats

    def weights_in(self, table: Floats) -> Floats:
        """The group's part of each set of weights. Indexing with an array would store them column by column."""
        return table[:, self.rows] if isinstance(self.rows, slice) else table.take(self.rows, axis=1)


class Batch(NamedTuple):
    """Groups that are fitted together, or one alone: their positions among the groups, their rows and their data."""

    groups: slice
    rows: Any
    data: Observations


@dataclass(frozen=True, eq=False)
class Grouped:
    """Group g runs up to `ends[g]`. Centring keeps the digits of a year and its square, and needs an intercept."""

    positions: Any
    rows: Any
    data: Observations
    ends: Ints
    backs: Floats
    are_stacked: bool

    @classmethod
    def of(cls, data: Observations, rows: Ints, groups: Groups, equations: Equations) -> "Grouped":
        order, sizes = equations.order(data), np.array([len(rows)])
        if groups.count != 1:
            order, sizes = np.arange(len(rows)) if order is None else order, groups.sizes(rows)
            keys = groups.of_row[rows[order]].astype(np.min_scalar_type(groups.count))  # short keys sort by radix
            order = order[np.argsort(keys, kind="stable")]
        data, ends = data if order is None else data.take(order), sizes.cumsum()
        centres = np.zeros((len(sizes), len(data.x)))
        if len(rows) and data.has_intercept:
            if groups.count == 1:
                centres[0, 1:] = data.x[1:, :: len(rows) // _ROWS_FOR_A_CENTRE + 1].mean(axis=1)
            else:
                filled = sizes > 0
                centres[filled, 1:] = (np.add.reduceat(data.x[1:], (ends - sizes)[filled], axis=1) / sizes[filled]).T
            data = replace(data, x=data.x - (centres.T if groups.count == 1 else centres.T.repeat(sizes, axis=1)))
        positions: Any = slice(None) if order is None else order
        own = slice(None) if order is None and len(rows) == groups.size else rows[positions]
        are_small = groups.count >= _FEWEST_STACKED and data.x.size * len(data.x) < _MOST_PRODUCTS * groups.count
        return cls(positions, own, data, ends, equations.uncentring(centres), are_small and equations.takes_many_groups)

    def part(self, g: int) -> Part:
        if len(self.ends) == 1:
            return Part(self.positions, self.rows, self.data, self.backs[0])
        run = slice(self.ends[g - 1] if g else 0, self.ends[g])
        return Part(self.positions[run], self.rows[run], self.data.take(run), self.backs[g])

    @cached_property
    def parts(self) -> list[Part]:
        return [self.part(g) for g in range(len(self.ends))]

    @cached_property
    def batches(self) -> list[Batch]:
        if not self.are_stacked:
            return [Batch(slice(g, g + 1), part.rows, part.data) for g, part in enumerate(self.parts)]
        bounds, batches = np.append(0, self.ends), []
        firsts = np.flatnonzero(np.diff(bounds[:-1] // BLOCK, prepend=-1)).tolist()
        for first, end in pairwise([*firsts, len(self.ends)]):
            run = slice(bounds[first], bounds[end])
            stack = Stack.of(self.data.take(run), np.diff(bounds[first : end + 1]))
            batches.append(Batch(slice(first, end), self.rows[run], stack))
        return batches
