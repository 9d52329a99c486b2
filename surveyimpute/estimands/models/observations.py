"""A model's data, and the sums over their rows, for one fit or for many at once.

A small fit costs its calls, not its sums. So many are made together, and then coefficients and sums have a row for
each: the fits under several sets of weights, or those of the groups in a `Stack`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ...arrays import Floats, Ints, frozen, kernel, summing_kernel

BLOCK = 16_384
_ROWS_IN_A_GLIMPSE = 512
_RUN = 256  # rows, whose terms stay in the fastest cache
_MOST_LOOPED_TERMS = 64  # past these, BLAS is as quick at their products, although it works out both triangles

Block = tuple[slice, "Observations", Floats]  # a run of rows, with their data and their weights


@dataclass(eq=False)
class Observations:
    """`x` is terms by rows. `y` is the response; for a time to an event, it has a row for each of the two."""

    x: Floats
    y: Floats
    offset: Floats | None = None

    def take(self, rows: Any) -> "Observations":
        x, y, offset = self.x, self.y, self.offset
        if isinstance(rows, slice):
            return Observations(x[:, rows], y[..., rows], None if offset is None else offset[rows])
        return Observations(x.take(rows, -1), y.take(rows, -1), None if offset is None else offset.take(rows))

    @property
    def has_intercept(self) -> bool:
        return bool((self.x[0] == 1).all())

    def fits_shape(self, w: Floats) -> tuple[int, ...]:
        """Empty for one fit, or else their number."""
        return w.shape[:-1]

    def of_fits(self, chosen: Ints, w: Floats) -> tuple["Observations", Floats]:
        """The data and the weights for some of many fits."""
        return self, w[chosen]

    def blocks(self, w: Floats) -> list[Block]:
        """Runs of rows that are short enough for their temporary arrays to stay in the cache."""
        if w.size <= BLOCK:
            return [(slice(None), self, w)]
        length = BLOCK * w.shape[-1] // w.size
        runs = [slice(first, first + length) for first in range(0, w.shape[-1], length)]
        return [(rows, self.take(rows), w[..., rows]) for rows in runs]

    def glimpse(self, w: Floats) -> tuple["Observations", Floats]:
        """Enough rows to judge the length of a step by, with their weights."""
        rows = slice(None, None, w.shape[-1] // _ROWS_IN_A_GLIMPSE + 1)
        return self.take(rows), w[..., rows]

    def times(self, b: Floats) -> Floats:
        """x'b in each row."""
        return b @ self.x

    def sums(self, values: Floats) -> Floats:
        return values.sum(axis=-1)

    def largest(self, values: Floats) -> Floats:
        return values.max(axis=-1, initial=0)

    def totals(self, values: Floats) -> Floats:
        """sum(value x)."""
        return values @ self.x.T

    def products(self, values: Floats) -> Floats:
        """sum(value x x')."""
        terms, sets = len(self.x), np.atleast_2d(values)
        if terms > _MOST_LOOPED_TERMS:
            products = np.array([(self.x * own) @ self.x.T for own in sets])
        else:
            products = _products(frozen(self.x), frozen(sets), np.array([0, self.x.shape[1]]))
        return products.reshape(*values.shape[:-1], terms, terms)


@dataclass(eq=False, kw_only=True)
class Stack(Observations):
    """Groups, each with a fit of its own. Group g has the rows from `bounds[g]` up to `bounds[g + 1]`."""

    bounds: Ints

    @classmethod
    def of(cls, data: Observations, sizes: Ints) -> "Stack":
        return cls(frozen(data.x), data.y, data.offset, bounds=np.append(0, np.cumsum(sizes)))

    @cached_property
    def _group(self) -> Ints:
        return np.repeat(np.arange(len(self.bounds) - 1), np.diff(self.bounds))

    def fits_shape(self, w: Floats) -> tuple[int, ...]:
        return (len(self.bounds) - 1,)

    def of_fits(self, chosen: Ints, w: Floats) -> tuple["Stack", Floats]:
        rows = np.flatnonzero(np.bincount(chosen, minlength=len(self.bounds)).take(self._group))
        return Stack.of(self.take(rows), np.diff(self.bounds)[chosen]), w.take(rows)

    def blocks(self, w: Floats) -> list[Block]:
        return [(slice(None), self, w)]

    def glimpse(self, w: Floats) -> tuple["Stack", Floats]:
        return self, w

    def times(self, b: Floats) -> Floats:
        return _times(self.x, frozen(b), self.bounds)

    def sums(self, values: Floats) -> Floats:
        sums = _totals(frozen(np.atleast_2d(values)), frozen(np.ones(self.bounds[-1])), self.bounds).T
        return sums.reshape(*values.shape[:-1], -1)

    def largest(self, values: Floats) -> Floats:
        # A group without rows gets the next row's value, which does no harm as it has no fit.
        return np.maximum.reduceat(np.append(values, 0), self.bounds[:-1])

    def totals(self, values: Floats) -> Floats:
        return _totals(self.x, frozen(values), self.bounds)

    def products(self, values: Floats) -> Floats:
        return _products(self.x, frozen(values[None]), self.bounds)[0]


@dataclass(eq=False)
class Altered:
    """A model's terms with some columns set to chosen values, which makes some terms the same in every row.

    Those have their value in `constants`, where the others have 0. Each of the `blocks` has the positions of some
    others, and their matrix. So many sets of values cost no more than the terms that vary.
    """

    constants: Floats
    blocks: Sequence[tuple[Ints, Floats]]
    offset: Floats | None

    def beside(self, block: tuple[Ints, Floats], rows: Any) -> "Altered":
        """In some rows, with one more block, which has just those."""
        blocks = [block, *((own, x[:, rows]) for own, x in self.blocks)]
        return Altered(self.constants, blocks, None if self.offset is None else self.offset[rows])

    @property
    def x(self) -> Floats:
        return self.times(np.eye(len(self.constants)))

    def times(self, b: Floats) -> Floats:
        return sum((b[..., own] @ x for own, x in self.blocks), (b @ self.constants)[..., None])

    def totals(self, values: Floats) -> Floats:
        totals = self.constants * values.sum()
        for own, x in self.blocks:
            totals[own] = x @ values
        return totals


Predictors = Observations | Altered


def linear_predictor(data: Predictors, b: Floats) -> Floats:
    return data.times(b) if data.offset is None else data.times(b) + data.offset


def after_constant(b: Floats) -> Floats:
    """With a coefficient of 0 for the first term, the constant 1, in whose place a model has something else."""
    return np.concatenate([np.zeros((*b.shape[:-1], 1)), b], axis=-1)


@kernel
def _times(x: Floats, b: Floats, bounds: Ints) -> Floats:
    found = np.zeros(x.shape[1])
    for g in range(len(b)):
        for j in range(len(x)):
            for i in range(np.uintp(bounds[g]), np.uintp(bounds[g + 1])):
                found[i] += b[g, j] * x[j, i]
    return found


@summing_kernel
def _totals(x: Floats, values: Floats, bounds: Ints) -> Floats:
    totals = np.empty((len(bounds) - 1, len(x)))
    for g in range(len(totals)):
        for j in range(len(x)):
            total = 0.0
            for i in range(np.uintp(bounds[g]), np.uintp(bounds[g + 1])):
                total += values[i] * x[j, i]
            totals[g, j] = total
    return totals


@kernel
def _products(x: Floats, values: Floats, bounds: Ints) -> Floats:
    """Sets of values by groups by terms by terms. Each run of rows is copied to where it is quickest to read."""
    terms = len(x)
    products, run = np.zeros((len(values), len(bounds) - 1, terms, terms)), _aligned_zeros(terms + 4, _RUN)
    for g in range(len(bounds) - 1):
        for start in range(bounds[g], bounds[g + 1], _RUN):
            first, rows = np.uintp(start), min(_RUN, bounds[g + 1] - start)
            for j in range(terms):
                for i in range(rows):
                    run[j, i] = x[j, first + np.uintp(i)]
            for r in range(len(values)):
                for i in range(rows):
                    run[terms + 3, i] = values[r, first + np.uintp(i)]
                _add_products(products[r, g], run, rows)
    return products


@kernel
def _aligned_zeros(height: int, width: int) -> Floats:
    """It starts at a cache line of 64 bytes. A read that straddles two lines costs double."""
    spare = np.zeros(height * width + 8)
    start = 8 - np.intp(spare.ctypes.data) % 64 // 8
    return spare[start : start + height * width].reshape(height, width)


@summing_kernel
def _add_products(total: Floats, run: Floats, rows: int) -> None:
    """Two terms by four at a time, since reading is the slow part. The `run` has the terms, zeros, and the values."""
    terms = len(total)
    for j in range(0, terms, 2):
        for k in range(0, j + 1, 4):
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = 0.0
            for i in range(rows):
                a, b = run[terms + 3, i] * run[j, i], run[terms + 3, i] * run[j + 1, i]
                a0, b0 = a0 + a * run[k, i], b0 + b * run[k, i]
                a1, b1 = a1 + a * run[k + 1, i], b1 + b * run[k + 1, i]
                a2, b2 = a2 + a * run[k + 2, i], b2 + b * run[k + 2, i]
                a3, b3 = a3 + a * run[k + 3, i], b3 + b * run[k + 3, i]
            for place, product in enumerate((a0, a1, a2, a3, b0, b1, b2, b3)):
                row, column = j + place // 4, k + place % 4
                if column <= row < terms:
                    total[row, column] = total[column, row] = total[row, column] + product
