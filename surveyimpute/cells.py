"""The vocabulary that designs and statistics share: rows fall into cells, a sampling unit by a group.

A design asks a statistic for its scores summed by cell, and never sees the data. A statistic is told the units, and
never sees the strata. A statistic has `width` parameters in each group; flat vectors of parameters run group by group.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from .arrays import Bools, Floats, Ints
from .codes import cross, sum_by


@dataclass(frozen=True, eq=False)
class Units:
    """Each row's sampling unit, as a code below `count`."""

    codes: Ints
    count: int
    are_rows: bool = False

    @classmethod
    def rows(cls, count: int) -> "Units":
        return cls(np.arange(count), count, are_rows=True)


@dataclass(frozen=True, eq=False)
class Cells:
    """Each row's cell, or -1 outside the domain; and each cell's unit and group."""

    of_row: Ints
    unit: Ints
    group: Ints
    n_groups: int
    cache: dict[Any, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.unit)


@dataclass(frozen=True, eq=False)
class Groups:
    """Each row's group, or -1 outside the domain. Without `codes`, all `size` rows form one group."""

    codes: Ints | None
    count: int
    size: int
    _cells: dict[Units | None, Cells] = field(default_factory=dict, init=False)

    @cached_property
    def of_row(self) -> Ints:
        return np.zeros(self.size, np.intp) if self.codes is None else self.codes

    @cached_property
    def rows(self) -> Ints:
        """The positions of the rows in the domain."""
        return np.arange(self.size) if self.codes is None else np.flatnonzero(self.codes >= 0)

    @property
    def inside(self) -> Bools | None:
        """The rows in the domain, or None if that is all of them."""
        return None if self.codes is None else self.codes >= 0

    def sizes(self, rows: Ints | Bools) -> Ints:
        """How many of these rows each group has."""
        return np.bincount(self.of_row[rows] + 1, minlength=self.count + 1)[1:]

    def cells(self, units: Units | None) -> Cells:
        """The cells by these units; with none, the groups themselves."""
        if units not in self._cells:
            if units is None:
                parts = self.of_row, np.zeros(self.count, np.intp), np.arange(self.count)
            elif self.codes is None:
                each = units.codes if units.are_rows else np.arange(units.count)
                parts = units.codes, each, np.zeros(units.count, np.intp)
            elif units.are_rows:
                inside = self.codes >= 0
                parts = np.where(inside, np.cumsum(inside) - 1, -1), np.flatnonzero(inside), self.codes[inside]
            else:
                parts = cross(units.codes, units.count, self.codes, self.count)
            self._cells[units] = Cells(*parts, self.count)
        return self._cells[units]


@dataclass(frozen=True, eq=False)
class Deletions:
    """Replicates that each leave out one of the `units`, and raise the weights of the rest of its stratum.

    Replicate r leaves out unit `deleted[r]` of the stratum `stratum[r]`, whose other weights grow by `growth[r]`.
    Their sums are replicates by groups, and cost one pass over the rows for all of them.
    """

    units: Units
    strata: Units
    deleted: Ints
    stratum: Ints
    growth: Floats

    def totals(self, values: Floats, groups: Groups) -> Floats:
        """In each replicate, the sums of values that are proportional to their rows' weights."""
        in_stratum, in_unit = self._sums(values, groups)
        whole = sum_by(groups.of_row, values[None], groups.count)
        return whole + self.growth[:, None] * (in_stratum - in_unit) - in_unit

    def pair_totals(self, within: Callable[[Units | None], Floats], groups: Groups) -> Floats:
        """In each replicate, the sum of w_i w_j a_ij over the pairs of rows of a group, for a symmetric a.

        `within(units)` gives each row's sum of those over its own unit's rows; with None, over all of its group's.
        """
        growth, overall = self.growth[:, None], within(None)
        linear = self.totals(overall, groups) - sum_by(groups.of_row, overall[None], groups.count) / 2
        in_stratum, across = self._sums(within(self.strata), groups)
        in_unit = self._sums(within(self.units), groups)[1]
        return linear + (growth**2 * in_stratum + (1 + growth) ** 2 * in_unit) / 2 - growth * (1 + growth) * across

    def _sums(self, values: Floats, groups: Groups) -> list[Floats]:
        """Over each replicate's stratum, and over its unit."""
        sums = []
        for units, own in ((self.strata, self.stratum), (self.units, self.deleted)):
            cells = groups.cells(units)
            sums.append(spread_out(cells, sum_by(cells.of_row, values[None], len(cells)), units.count)[own])
        return sums


@dataclass(frozen=True, eq=False)
class Evaluation:
    """A statistic under one set of weights. `value` and `srs` are groups by width; the rest are width by cells.

    Multiplying the weights in each cell c by 1 + e_c changes a parameter by about sum(e_c * scores_c). For a total that
    is exact, and for a ratio it is exact once divided by 1 + sum(e_c * denominators_c).
    """

    value: Floats
    cells: Cells
    scores: Floats
    counts: Floats  # the rows used
    denominators: Floats | None = None
    srs: Floats | None = None  # the variance under simple random sampling with replacement

    def combined(self, coefficients: Floats, units: Units) -> "Evaluation":
        """One linear combination of the parameters, with a cell for each unit."""
        own = coefficients.reshape(self.cells.n_groups, -1)[self.cells.group].T
        parts = [np.where(own != 0, self.scores * own, 0).sum(axis=0), ((own != 0) * self.counts).max(axis=0)]
        scores, counts = sum_by(self.cells.unit, np.array(parts), units.count)[:, None]
        value = np.where(coefficients != 0, self.value.ravel() * coefficients, 0).sum(keepdims=True)
        return Evaluation(value[None], Groups(None, 1, len(units.codes)).cells(units), scores, counts)


class Statistic:
    """An estimate as a function of the weights, with `width` parameters in each of its `groups`.

    A new one defines `value`. With `evaluate` and `has_scores` it is linearised; otherwise it gets replicates.
    """

    groups: Groups
    width: int
    ratio_form = False  # a total or a ratio of totals, so that its replicates follow from the cells' sums
    has_scores = False
    at_once = 1  # how many sets of weights `values` should be given

    @cached_property
    def notes(self) -> list[str]:
        """What the user should know about the full-sample result."""
        return []

    @cached_property
    def _evaluations(self) -> dict[Units, tuple[Floats, Evaluation]]:
        return {}

    def value(self, weights: Floats) -> Floats:
        """Groups by width, with NaN for a parameter that is undefined."""
        raise NotImplementedError

    def values(self, weights: Sequence[Floats]) -> list[Floats]:
        """The value under each of several sets of weights, for a statistic that can share work between them."""
        return [self.value(own) for own in weights]

    def after_deletions(self, weights: Floats, deletions: Deletions) -> Floats | None:
        """Replicates by groups by width, if sums give that. A replicate that has a NaN is worked out in full."""
        return None

    def rows_in_use(self) -> Any:
        """An index to the rows that a statistic without scores uses. Any outside its groups are dropped."""
        return slice(None)

    def evaluate(self, weights: Floats, units: Units) -> Evaluation:
        """The value, with each cell's scores and rows."""
        cells = self.groups.cells(units)
        rows = np.bincount(cells.of_row[self.rows_in_use()] + 1, minlength=len(cells) + 1)[1:]
        counts = np.tile(rows.astype(float), (self.width, 1))
        return Evaluation(self.value(weights), cells, np.full_like(counts, np.nan), counts)

    def at(self, weights: Floats, units: Units) -> Evaluation:
        """`evaluate`, remembered."""
        known = self._evaluations.get(units)
        if known is None or known[0] is not weights:
            known = self._evaluations[units] = weights, self.evaluate(weights, units)
        return known[1]

    def proxy(self, weights: Floats) -> "Statistic":
        """The smooth statistic whose variance gives this one's. For most, the statistic itself."""
        return self

    def interval(self, weights: Floats, share: Floats, margin: Floats) -> tuple[Floats, Floats] | None:
        """With a proxy on another scale: the limits that correspond to its value, `share`, minus and plus `margin`."""
        return None


def cross_products(deviations: Floats, coefficients: Any, full: bool) -> Floats:
    """sum_r c_r d_r d_r' over the rows of `deviations`: the whole matrix if `full`, or else its diagonal."""
    weighted = deviations * np.reshape(coefficients, (-1, 1))
    return weighted.T @ deviations if full else np.einsum("rk,rk->k", weighted, deviations)


def spread_out(cells: Cells, values: Floats, n_units: int) -> Floats:
    """Values that are width by cells, as a matrix of units by parameters."""
    dense = np.zeros((n_units, cells.n_groups, len(values)))
    dense[cells.unit, cells.group] = values.T
    return dense.reshape(n_units, -1)
