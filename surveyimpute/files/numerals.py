"""Numbers as people write them: with a decimal point or comma, and with or without grouped thousands."""

from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..arrays import WHOLE_FLOATS
from ..errors import Argument, Message, SurveyError, warn
from .grid import CELLS, Grid, as_series, holds

BLANKS = ["", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", ".", "#N/A"]
_BLANK_CELLS, _NO_CELL = pa.array(BLANKS, CELLS), pa.scalar(None, CELLS)
_SAMPLE_ROWS, _TRIAL_ROWS = 2000, 200
_CURRENCY = "[$€£¥₹₩]"
_UNIT = f"(?:{_CURRENCY}|%)"


def _pattern(decimal: str) -> str:
    group = "[, ']" if decimal == "." else "[. ']"
    whole = rf"(?:[1-9]\d{{0,2}}(?:{group}\d{{3}})+|\d+)"
    return rf"[+-]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][+-]?\d+)?"


ANY_NUMBER = f"(?:{_pattern('.')}|{_pattern(',')})"


def plain_numbers(cells: pa.ChunkedArray, decimal: str) -> np.ndarray | None:
    """The column as numbers, if every cell is a plainly written number or a common blank."""
    if (numbers := _cast(cells, decimal)) is None:
        return None
    values = np.require(numbers, requirements="W")  # Arrow's own memory is read-only.
    if values.dtype.kind == "f" and (np.abs(values) >= WHOLE_FLOATS).any() and is_long_identifier(as_series(cells)):
        return None
    return values


def _cast(cells: pa.ChunkedArray, decimal: str) -> pa.ChunkedArray | None:
    def converted(part: pa.ChunkedArray, tidy: bool, number_type: pa.DataType) -> pa.ChunkedArray:
        if tidy:
            part = pc.ascii_trim_whitespace(part)
            part = pc.if_else(pc.is_in(part, _BLANK_CELLS), _NO_CELL, part)
        if decimal == ",":
            part = pc.replace_substring(pc.replace_substring(part, ".", "?"), ",", ".")
        return part.cast(number_type)

    trial = cells[:_TRIAL_ROWS].unique()  # A cast that fails on many cells is slow.
    for tidy, number_type in product((False, True), (pa.int64(), pa.float64())):
        with suppress(pa.ArrowInvalid):
            converted(trial, tidy, number_type)
            return converted(cells, tidy, number_type)
    return None


def is_long_identifier(text: pd.Series) -> bool:
    """Whether these are all digits, and too many for a float to keep apart."""
    written = text[text.notna() & ~text.isin(BLANKS)]
    return bool(written.str.len().max() > 15 and written.str.isdigit().all())


def in_normal_form(text: pd.Series, form: Literal["NFC", "NFKC"]) -> pd.Series:
    """Python does this for one cell at a time, so it is spared those in ASCII, which have only one form."""
    is_other = ~np.asarray(pc.string_is_ascii(pa.array(text, CELLS)).fill_null(True))
    return text.mask(is_other, text[is_other].str.normalize(form)) if is_other.any() else text


def _normalised(text: pd.Series) -> pd.Series:
    text = in_normal_form(text, "NFKC").str.replace("\N{MINUS SIGN}", "-")
    return text.str.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'").str.strip()


def without_unit(text: pd.Series) -> pd.Series:
    """The cells without a currency sign before or behind their digits, or a percent sign behind."""
    text = _normalised(text).str.replace(rf"^([(+-]?) ?{_CURRENCY} ?([(+-]?[\d.,])", r"\1\2", regex=True)
    return text.str.replace(rf"(\d) ?{_UNIT}(\)?)$", r"\1\2", regex=True)


def units_in(text: pd.Series) -> set[str]:
    """The currency and percent signs in these cells."""
    return set(text.str.extract(f"({_UNIT})", expand=False).dropna())


def parse_numbers(text: pd.Series, decimal: str) -> pd.Series:
    """Each cell's number, correctly rounded and without its unit, or NaN where it holds none."""
    has_unit = text.str.contains(_UNIT, na=False)
    text = _normalised(text).mask(has_unit, without_unit(text[has_unit]))
    numerals = text.where(text.str.fullmatch(_pattern(decimal), na=False))
    plain = numerals.str.replace(rf"[^\d{decimal}eE+-]", "", regex=True).str.replace(decimal, ".")
    return pd.Series(pa.array(plain).cast(pa.float64()).to_numpy(zero_copy_only=False), text.index)


def find_decimal(grid: Grid, names: list[str], plain: dict[str, np.ndarray], sep: str | None, file: Path) -> str:
    """The file's decimal mark, from numbers in these columns that can be read in only one way.

    `plain` has the columns that are plain numbers with a decimal point.
    """
    marked = {name for name in names if name not in plain and any(holds(grid.columns[name], mark) for mark in ",.")}
    if not marked and sep != ";":
        return "."
    examples: dict[str, str] = {}
    is_sampled = np.zeros(len(grid.lines), bool)  # Arrow picks by a mask sooner than by positions.
    is_sampled[:: max(1, len(grid.lines) // _SAMPLE_ROWS)] = True
    for name in names:
        may_show_point = name in plain and "." not in examples and plain[name].dtype.kind == "f"
        if name not in marked and not (may_show_point and holds(grid.columns[name], ".")):
            continue
        whole_column = grid.text(name)
        column = whole_column[is_sampled]
        if not column.str.contains("[.,]").any():
            if not holds(grid.columns[name], ","):
                continue
            # The sample can miss the few commas of a sparse column.
            column = whole_column[whole_column.str.contains(",", regex=False)].iloc[:_SAMPLE_ROWS]
        written = column[~column.isin(BLANKS)]
        has_unit = written.str.contains(_UNIT).any()
        text = without_unit(written) if has_unit else _normalised(written)
        as_point, as_comma = (text.str.fullmatch(_pattern(mark)) for mark in ".,")
        if 2 * (as_point | as_comma).sum() < len(text):
            continue
        if has_unit and written.str.contains("[$£]").any():
            as_comma &= ~(as_point & text.str.contains(","))  # $1,250 is never a dollar and a quarter.
        # 1.250 is in doubt only among semicolons or euros, which go with decimal commas.
        is_continental = sep == ";" or (has_unit and written.str.contains("€").any())
        either = as_point & as_comma & text.str.contains("[.,]" if is_continental else ",")
        for reading, fits in {".": as_point & ~as_comma, ",": as_comma & ~as_point, "either": either}.items():
            if fits.any():
                examples.setdefault(reading, f"{written[fits].iloc[0].strip()!r} on line {fits.idxmax()}")

    remedy = Message(
        "Say which mark is the decimal one: ", Argument("decimal", "."), " or ", Argument("decimal", ","), "."
    )
    if "." in examples and "," in examples and sep != ",":
        raise SurveyError(f"{file} has both {examples['.']} and {examples[',']}. ", remedy)
    if list(examples) == ["either"]:
        raise SurveyError(f"{file}: the mark in {examples['either']} may set off decimals or thousands. ", remedy)
    if "." in examples or "," not in examples:
        return "."
    if sep == ",":
        warn(
            f"{file.name}: took {examples[',']} to have a decimal comma. If it is a list of codes, give ",
            Argument("text"),
            ".",
        )
    return ","
