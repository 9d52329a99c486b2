"""Codes that look like numbers but lose their meaning as numbers: 01 beside 1, and 1,2 as a multiple choice."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import Argument, warn
from .cells import is_blank_word

_TRIAL_ROWS = 200
_LIST = r"(?:\d{1,2}(?:, ?\d{1,2})*|-\d+|99+[78]?)"  # or a missing code, such as -9 or 998
_MOST_OPTIONS = 20


def holds_lists_of_codes(text: pd.Series, decimal: str | None, missing_codes: list, file: Path) -> bool:
    """Whether a column with commas lists the options chosen, like 1,3. It then says nothing of the decimal mark."""
    if decimal == ",":
        return False
    distinct = text.drop_duplicates().str.strip()
    distinct = distinct[~is_blank_word(distinct) & ~distinct.isin([str(code) for code in missing_codes])]
    if not distinct.str.fullmatch(_LIST).all() or not (has_comma := distinct.str.contains(",")).any():
        return False
    lists = [cell.split(",") for cell in distinct]
    if decimal == "." or max(map(len, lists)) > 2 or distinct.str.contains(r", \d").any():
        return True
    if not _read_as_choices(lists):
        return False
    line = has_comma.idxmax()
    warn(
        f"{file.name}, line {line}: {text[line]!r} in column {text.name!r} was kept as a list of codes. Give ",
        Argument("decimal", ","),
        " if it is a number, or ",
        Argument("text", [text.name]),
        " if it is not.",
    )
    return True


def told_apart_as_text(text: pd.Series, column: pd.Series, decimal: str, file: Path) -> bool:
    """Whether a column read as numbers must stay text, because leading zeros tell its codes apart.

    Trailing zeros, as in items 1.1 and 1.10, get only a warning: amounts are typed like that too.
    """
    spellings = text[column.notna()].drop_duplicates().str.strip().drop_duplicates()
    if clash := _same_number(spellings[spellings.str.isdigit()], column):
        warn(
            f"{file.name}: column {text.name!r} has both {clash}, so it was read as text. If they mean the same, "
            "spell them alike."
        )
        return True
    if clash := _same_number(spellings[spellings.str.contains(rf"[{decimal}][1-9]")], column):
        warn(
            f"{file.name}: {clash} in column {text.name!r} were read as one number. If they are different codes, give ",
            Argument("text", [text.name]),
            ".",
        )
    return False


def _read_as_choices(lists: list[list[str]]) -> bool:
    """Whether single codes and pairs fit a question's options. Decimals soon show a 2,0, a 2,2 or only halves."""
    pairs = [codes for codes in lists if len(codes) == 2]
    firsts, seconds = {codes[0] for codes in lists}, {second for _, second in pairs}
    if seconds == {"5"} or any(first == second for first, second in pairs):
        return False
    if any(code.startswith("0") or int(code) > _MOST_OPTIONS for pair in pairs for code in pair):
        return False
    return seconds <= firsts or all(int(first) < int(second) for first, second in pairs)


def may_have_spare_zeros(cells: pa.ChunkedArray, column: pd.Series, decimal: str) -> bool:
    """A quick look, which spares most columns the search of `told_apart_as_text`."""
    if column.dtype.kind not in "if":
        return False
    numbers = column.to_numpy()
    # No list of items has a 1.05 or a 1.00, as amounts do.
    code = re.compile(rf"\s*(-?\d+|\d+[{decimal}](0|[1-9]\d*))\s*")
    first = cells[:_TRIAL_ROWS].filter(~np.isnan(numbers[:_TRIAL_ROWS])).unique()
    if not all(map(code.fullmatch, first.to_pylist())):
        return False
    if (numbers[_rows(pc.or_(pc.starts_with(cells, "0"), pc.starts_with(cells, " 0")))] >= 1).any():
        return True
    if numbers.dtype.kind == "i":
        return False
    has_fraction = np.floor(numbers) < numbers
    return bool(has_fraction.any() and has_fraction[_rows(pc.ends_with(cells, "0"))].any())


def _rows(is_chosen: pa.ChunkedArray) -> np.ndarray:
    return np.asarray(is_chosen.fill_null(False))


def _same_number(spellings: pd.Series, numbers: pd.Series) -> str | None:
    """Two of these distinct spellings that give one number, with their lines."""
    values = numbers[spellings.index]
    repeated = values[values.duplicated()]
    if repeated.empty:
        return None
    lines = values.index[values == repeated.iloc[0]][:2]
    return " and ".join(f"{spellings[line]!r} (line {line})" for line in lines)
