"""Integer codes for rows: crossing them, numbering them afresh, and summing by them."""

from typing import Any

import numpy as np
import pandas as pd

from .arrays import Bools, Floats, Ints, frozen, simple_kernel

_SMALL_GRID = 4096


def cross(first: Ints, n_first: int, second: Ints, n_second: int, exact: bool = False) -> tuple[Ints, Ints, Ints]:
    """Cross two classifications, such as PSU by domain. Returns each row's cell, and each cell's two levels.

    A row with a negative code is in no cell, and gets -1. A small table keeps its empty cells, unless `exact`.
    """
    grid, keys = n_first * n_second, pair_keys(first, second, n_second)
    if grid <= _SMALL_GRID and not exact:
        return keys, *np.divmod(np.arange(grid), max(n_second, 1))
    codes, present = compact(keys, grid)
    return codes, *np.divmod(present, n_second)


def pair_keys(first: Ints, second: Ints, n_second: int) -> Ints:
    """Each row's place in the table of `first` by `second`, row by row; -1 where either code is negative."""
    keys = np.empty(len(first), np.intp)
    _pair_keys(keys, as_codes(first), as_codes(second), n_second)
    return keys


def compact(keys: Ints, bound: int) -> tuple[Ints, Ints]:
    """Number the distinct keys below `bound` in order; -1 stays. Returns the codes, and the key of each code."""
    if bound <= 4 * len(keys) + _SMALL_GRID:
        seen = np.zeros(bound + 1, bool)
        _mark(seen, as_codes(keys))
        present = np.flatnonzero(seen[:-1])
        if len(present) == bound:
            return keys, present
        lookup = np.full(bound + 1, -1)
        lookup[present] = np.arange(len(present))
        return lookup.take(keys), present
    codes, present = pd.factorize(keys, sort=True)
    return (codes - 1, present[1:]) if len(present) and present[0] < 0 else (codes, present)


def as_codes(codes: Ints) -> Ints:
    return frozen(codes.astype(np.intp, copy=False))


def sum_by(codes: Ints, values: Any, count: int) -> Floats:
    """Sum each row of `values` by code, skipping negative codes."""
    if count == 1 and (not len(codes) or codes.min() >= 0):
        return values.sum(axis=1, keepdims=True, dtype=float)
    out = np.zeros((len(values), count))
    _add_by(out, as_codes(codes), frozen(values.astype(float, copy=False)))
    return out


@simple_kernel
def _pair_keys(keys: Ints, first: Ints, second: Ints, n_second: int) -> None:
    for i in range(len(keys)):
        keys[i] = first[i] * n_second + second[i] if first[i] >= 0 and second[i] >= 0 else -1


@simple_kernel
def _mark(seen: Bools, keys: Ints) -> None:
    for key in keys:
        seen[key] = True


@simple_kernel
def _add_by(out: Floats, codes: Ints, values: Floats) -> None:
    for j in range(len(values)):
        sums, row = out[j], values[j]
        for i in range(len(codes)):
            if codes[i] >= 0:
                sums[np.uintp(codes[i])] += row[i]
