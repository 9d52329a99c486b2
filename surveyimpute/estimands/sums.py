"""Totals, means, ratios and shares: all are a total, or one total over another."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..arrays import Floats, Ints, frozen, simple_kernel
from ..cells import Cells, Evaluation, Groups, Statistic, Units
from ..codes import as_codes, sum_by

_NO_DENOMINATOR = frozen(np.empty(0))


@dataclass(eq=False)
class Totals(Statistic):
    """sum(w y) for each of `ys`; with `divide`, over sum(w x), where x is 1 unless `xs` are given.

    The scores are w y, or w (y - R x) / sum(w x) (Sarndal, Swensson and Wretman, 1992). A row with a blank
    is outside that parameter's domain.
    """

    ys: Sequence[Floats]
    groups: Groups
    divide: bool
    xs: Sequence[Floats] | None = None
    ratio_form = has_scores = True
    without_replacement = False  # how the simple random sample of a design effect is drawn

    def __post_init__(self) -> None:
        self.width = len(self.ys)

    @cached_property
    def _shifts(self) -> Floats:
        """Sums are taken about a typical value, so that values near 1e9 with a spread of 1 keep their digits."""
        shifts = np.zeros((self.width, 1))
        for j, y in enumerate(self.ys if self.xs is None else []):
            probe = y[:: len(y) // 64 + 1]
            probe = np.sort(probe[np.isfinite(probe)] if np.isfinite(probe).any() else y[np.isfinite(y)])
            # Only a large offset is removed: an exact zero, such as the total of an empty class, should stay exact.
            if len(probe) and abs(middle := probe[len(probe) // 2]) > 100 * (
                probe[-1 - len(probe) // 4] - probe[len(probe) // 4]
            ):
                shifts[j] = middle if abs(middle) > 100 else 0
        return shifts

    def _sums(self, weights: Floats, cells: Cells) -> Floats:
        """Of w x, w y, w y^2 and rows: each is width by cells."""
        sums = np.zeros((4, self.width, len(cells)))
        for j, y in enumerate(self.ys):
            x = _NO_DENOMINATOR if self.xs is None else frozen(self.xs[j])
            _add_rows(sums, j, as_codes(cells.of_row), frozen(weights), frozen(y), x, self._shifts[j, 0])
        return sums

    def _from_totals(self, x: Floats, y: Floats) -> Floats:
        return (y / np.where(x == 0, np.nan, x) + self._shifts if self.divide else y + self._shifts * x).T

    def value(self, weights: Floats) -> Floats:
        return self._from_totals(*self._sums(weights, self.groups.cells(None))[:2])

    def _residuals(self, weights: Floats, ratios: Floats) -> Floats:
        """The sums of w and of w (y - R x)^2: each is width by groups."""
        assert self.xs is not None
        sums, group = np.zeros((2, self.width, self.groups.count)), as_codes(self.groups.of_row)
        for j, (y, x) in enumerate(zip(self.ys, self.xs)):
            _add_residuals(sums, j, group, frozen(weights), frozen(y), frozen(x), frozen(ratios[j]))
        return sums

    def evaluate(self, weights: Floats, units: Units) -> Evaluation:
        cells = self.groups.cells(units)
        sums = self._sums(weights, cells)
        x, y, squares, n = sum_by(cells.group, sums.reshape(4 * self.width, -1), cells.n_groups).reshape(
            4, self.width, -1
        )
        if self.xs is None:
            size, spread = x, np.maximum(squares / x - (y / x) ** 2, 0)
        else:
            size, residual_squares = self._residuals(weights, y / x)
            spread = residual_squares / size
        srs = spread / (n - 1) * (size / x if self.divide else size) ** 2
        srs = (srs * (1 - n / size) if self.without_replacement else srs).T
        if not self.divide:
            sums[1] += self._shifts * sums[0]
            return Evaluation(self._from_totals(x, y), cells, sums[1], sums[3], srs=srs)
        _to_scores(sums[0], sums[1], as_codes(cells.group), x, y)
        return Evaluation(self._from_totals(x, y), cells, sums[1], sums[3], sums[0], srs)


class LevelTotals(Totals):
    """The count of each level or, with `divide`, its share. One pass over a variable's codes serves all its levels.

    `levels` has the number of each variable's, or 0 for one that holds numbers, which has one parameter as in `Totals`.
    """

    def __init__(self, ys: Sequence[Any], levels: Sequence[int], groups: Groups, divide: bool) -> None:
        super().__init__(ys, groups, divide)
        self._levels, self.width = levels, sum(max(count, 1) for count in levels)
        self._shifts = np.zeros((self.width, 1))

    def _sums(self, weights: Floats, cells: Cells) -> Floats:
        sums, first = np.zeros((4, self.width, len(cells))), 0
        for values, count in zip(self.ys, self._levels):
            if count:
                x, y, squares, rows = sums[:, first : first + count]
                _add_levels(y, rows, as_codes(cells.of_row), frozen(weights), as_codes(values))
                x[:], squares[:], rows[:] = y.sum(axis=0), y, rows.sum(axis=0)
            else:
                _add_rows(sums, first, as_codes(cells.of_row), frozen(weights), frozen(values), _NO_DENOMINATOR, 0.0)
            first += max(count, 1)
        return sums


class GridTotals(Totals):
    """The count in each cell of a table, row by row, or its `share` of its "row", its "column" or every "cell".

    With `margins`, each row and each column ends with its total.
    """

    def __init__(self, codes: Ints, shape: tuple[int, int], groups: Groups, share: str | None, margins: bool) -> None:
        super().__init__([codes], groups, divide=share is not None)
        self._shape, self._share = shape, share
        self._kept = (shape[0] + 1, shape[1] + 1) if margins else shape
        self.width = self._kept[0] * self._kept[1]
        self._shifts = np.zeros((self.width, 1))

    def _sums(self, weights: Floats, cells: Cells) -> Floats:
        grid: Floats = np.zeros((2, self._shape[0] * self._shape[1], len(cells)))  # the weights, and the rows
        _add_levels(grid[0], grid[1], as_codes(cells.of_row), frozen(weights), as_codes(self.ys[0]))
        grid = grid.reshape(2, *self._shape, len(cells))
        for axis in (1, 2):
            grid = np.concatenate([grid, grid.sum(axis=axis, keepdims=True)], axis=axis)
        height, width = self._kept
        rows = slice(height) if self._share == "row" else slice(-1, None)
        columns = slice(width) if self._share == "column" else slice(-1, None)
        sums = np.empty((4, height, width, len(cells)))
        sums[0], sums[3] = grid[:, rows, columns]
        sums[1] = sums[2] = grid[0, :height, :width]
        return sums.reshape(4, self.width, len(cells))


@simple_kernel
def _add_rows(sums: Floats, j: int, cells: Ints, weights: Floats, y: Floats, x: Floats, shift: float) -> None:
    x_sums, y_sums, squares, counts = sums[0, j], sums[1, j], sums[2, j], sums[3, j]
    # The sums of a cell that is alone are several times quicker to keep in the processor's registers.
    x_sum = y_sum = square = count = 0.0
    is_alone = len(counts) == 1
    for i in range(len(y)):
        weight, value = weights[i], y[i] - shift
        size = weight * x[i] if len(x) else weight
        if not (cells[i] >= 0 and value == value and size == size):
            continue
        if is_alone:
            x_sum += size
            y_sum += weight * value
            square += weight * value * value
            count += 1.0
        else:
            cell = np.uintp(cells[i])
            x_sums[cell] += size
            y_sums[cell] += weight * value
            squares[cell] += weight * value * value
            counts[cell] += 1.0
    if is_alone:
        x_sums[0], y_sums[0], squares[0], counts[0] = x_sum, y_sum, square, count


@simple_kernel
def _add_residuals(sums: Floats, j: int, group: Ints, weights: Floats, y: Floats, x: Floats, ratios: Floats) -> None:
    sizes, squares = sums[0, j], sums[1, j]
    for i in range(len(y)):
        if group[i] >= 0 and y[i] == y[i] and x[i] == x[i]:
            g = np.uintp(group[i])
            sizes[g] += weights[i]
            residual = y[i] - ratios[g] * x[i]
            squares[g] += weights[i] * (residual * residual)


@simple_kernel
def _add_levels(sums: Floats, counts: Floats, cells: Ints, weights: Floats, codes: Ints) -> None:
    for i in range(len(codes)):
        if cells[i] >= 0 and codes[i] >= 0:
            level, cell = np.uintp(codes[i]), np.uintp(cells[i])
            sums[level, cell] += weights[i]
            counts[level, cell] += 1.0


@simple_kernel
def _to_scores(x_sums: Floats, y_sums: Floats, group: Ints, x: Floats, y: Floats) -> None:
    """In place: each cell's part of the denominator, and its score."""
    inverses = np.empty(x.shape[1])
    for j in range(len(x_sums)):
        shares, scores, totals = x_sums[j], y_sums[j], y[j]
        for g in range(len(inverses)):
            inverses[g] = 1 / x[j, g] if x[j, g] != 0 else 0.0
        for c in range(len(group)):
            own = np.uintp(group[c])
            shares[c] *= inverses[own]
            scores[c] = (scores[c] - totals[own] * shares[c]) * inverses[own]
