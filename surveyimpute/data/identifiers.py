"""Arithmetic on whole numbers too long for a float, such as `id // 100` for a household, with every digit kept."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from .variable import WHOLE_FLOATS, Variable

# Products and powers are left to floats: repeated, they would make numbers of any length.
_EXACT = (np.add, np.subtract, np.floor_divide, np.mod)


def is_on_identifiers(function: Callable[..., Any], *operands: Any) -> bool:
    return function in _EXACT and any(map(_is_long, operands)) and all(map(_is_whole, operands))


def exactly(function: Callable[..., Any], *operands: Any) -> Any:
    """The operation on two variables or numbers, without rounding. Division by 0 gives a blank."""
    to_int = np.frompyfunc(int, 1, 1)
    left, right = (np.asarray(to_int(o.exact_numbers() if isinstance(o, Variable) else o), object) for o in operands)
    blank = np.any([o.blank for o in operands if isinstance(o, Variable)], axis=0)
    if function in (np.floor_divide, np.mod):
        blank, right = blank | (right == 0), np.where(right == 0, 1, right)
    result = function(left, right)
    if np.ndim(result) == 0:
        return np.nan if blank else result
    return Variable.from_series(pd.Series(np.where(blank, np.array(None), result), dtype=object))


def _is_long(operand: Any) -> bool:
    if isinstance(operand, Variable):
        return operand.needs_exact
    return isinstance(operand, int) and abs(operand) >= WHOLE_FLOATS


def _is_whole(operand: Any) -> bool:
    if isinstance(operand, Variable):
        return bool(((operand.numbers % 1 == 0) | operand.blank).all())
    return float(operand).is_integer()
