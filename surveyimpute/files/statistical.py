"""Reading SAS, SPSS and Stata files, with their labels and declared missing codes."""

from pathlib import Path
from string import ascii_letters
from typing import Any

import numpy as np
import pandas as pd
import pyreadstat

from .completeness import require_whole
from .labels import Code, Contents, plain_code, text_series, without_declared_codes
from .request import Request
from .times import clock_of

_LETTERS = f"{ascii_letters}_"  # Stata's missing values are .a to .z, and SAS's .A to .Z and ._
_LETTER_CODES = pd.CategoricalDtype(pd.Index([f".{letter}" for letter in _LETTERS], object))


def read_statistical(file: Path, program: str, request: Request, encoding: str | None = None) -> Contents:
    require_whole(file, encoding)
    cells, meta = _parsed(file, encoding)
    cells = dict(cells.items())
    kept = request.text_columns(list(cells))
    columns, labels, blanked, clocks = {}, {}, {}, {}
    index = pd.RangeIndex(max(map(len, cells.values()), default=0))  # Shared, so that none is aligned.
    for name in list(cells):
        values, kind = cells.pop(name), meta.readstat_variable_types[name]  # Each list is freed as it is done with.
        is_text, has_letters = kind == "string", name in meta.missing_user_values
        column, codes = (text_series(values), None) if is_text else _numbers(values, index, kind, has_letters)
        if ranges := meta.missing_ranges.get(name):
            column, codes = without_declared_codes(column, [(ends["lo"], ends["hi"]) for ends in ranges])
        named = meta.variable_value_labels.get(name, {})
        labels[name] = {_code(code, is_text): str(label) for code, label in named.items()}
        if is_text and name not in kept:
            # Only now, since the file declares its missing codes with their padding.
            column, codes = column.str.strip(), None if codes is None else codes.str.strip()
            labels[name] = {str(code).strip(): label for code, label in labels[name].items()}
        if is_text:
            column = column.mask(column == "")
        elif clock := clock_of(meta.original_variable_types[name], program):
            clocks[name] = clock
        columns[name] = column
        if codes is not None:
            blanked[name] = codes
    return Contents(columns, labels, blanked, meta.column_names_to_labels, clocks)


def _parsed(file: Path, encoding: str | None) -> tuple[Any, Any]:
    # pyreadstat's own conversion wraps durations at 24 hours, and fails on a date that is a missing code.
    options: dict[str, Any] = {"encoding": encoding, "disable_datetime_conversion": True}
    if file.suffix.lower() == ".xpt":
        return pyreadstat.read_xport(str(file), **options)
    if file.suffix.lower() in (".sav", ".zsav"):
        return pyreadstat.read_sav(str(file), user_missing=True, **options)
    # With letters among the numbers, it makes lists sooner than a frame.
    read: Any = pyreadstat.read_dta if file.suffix.lower() == ".dta" else pyreadstat.read_sas7bdat
    return read(str(file), user_missing=True, output_format="dict", **options)


def _code(code: Any, is_text: bool) -> Code:
    """SAS and Stata write their lettered missing values with a point: .i"""
    return f".{code}" if isinstance(code, str) and not is_text else plain_code(code)


def _numbers(
    values: list | pd.Series, index: pd.Index, kind: str, has_letters: bool
) -> tuple[pd.Series, pd.Series | None]:
    """A numeric column, and the lettered missing values that were made blank in it."""
    if has_letters:
        positions, distinct = pd.factorize(np.fromiter(values, object, len(values)))
        distinct = [*distinct, None]  # for the position -1
        numbers = np.array([None if isinstance(value, str) else value for value in distinct], float)[positions]
        letters = np.array([_LETTERS.index(value) if isinstance(value, str) else -1 for value in distinct], np.int8)
        rows = np.flatnonzero((letters >= 0)[positions])
        codes = pd.Categorical.from_codes(letters[positions[rows]], dtype=_LETTER_CODES, validate=False)
        return pd.Series(numbers, index, copy=False), pd.Series(codes, pd.Index(rows, copy=False), copy=False)
    numbers = np.array(values, float)
    is_whole = kind.startswith("int") and not np.isnan(numbers).any()
    return pd.Series(numbers.astype(np.int64) if is_whole else numbers, index, copy=False), None
