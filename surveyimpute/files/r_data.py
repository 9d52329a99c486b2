"""Reading a data frame from an R file, with the labels and missing codes that haven stores."""

from pathlib import Path

import numpy as np
import pandas as pd
from rdata.parser import RObjectType

from ..errors import Argument, SurveyError, listing, warn
from .labels import Code, Contents, plain_code, text_series, without_declared_codes
from .r_objects import RValue
from .r_parser import parse_r_file
from .times import DAY, Clock

_CLOCKS = {"Date": Clock(DAY, "1970-01-01"), "POSIXct": Clock(1, "1970-01-01", "UTC")}
_COLUMN_TYPES = (RObjectType.LGL, RObjectType.INT, RObjectType.REAL, RObjectType.STR)


def read_r(file: Path, table: str | None = None, encoding: str = "utf-8") -> Contents:
    frame = _choose(RValue(parse_r_file(file), encoding), table, file)
    vectors = _named_vectors(frame, file)
    # The foreign package keeps the columns' labels on the data frame, and haven on each column.
    listed = frame.strings_of("variable.labels", "replace") or frame.strings_of("var.labels", "replace")
    variable_labels = dict(zip(vectors, listed)) if len(listed) == len(vectors) else {}
    columns, labels, blanked, clocks = {}, {}, {}, {}
    for name, vector in vectors.items():
        if not _is_one_column(vector):
            warn(f"Column {name!r} of {file.name} holds a list or a matrix, and was left out. Flatten it in R.")
            continue
        columns[name], blanked[name] = _without_missing_codes(vector)
        if "labels" in vector.attributes and not vector.inherits("factor"):
            labels[name] = _value_labels(vector.attributes["labels"])
        if label := vector.strings_of("label", "replace"):
            variable_labels[name] = label[0]
        if kind := next(filter(vector.inherits, _CLOCKS), None):
            clocks[name] = _CLOCKS[kind]
    return Contents(columns, labels, blanked, variable_labels, clocks)


def _choose(found: RValue, table: str | None, file: Path) -> RValue:
    objects = [(file.stem, found)] if found.inherits("data.frame") else found.members()
    frames = {name: item for name, item in objects if name and item.inherits("data.frame")}
    if not frames:
        raise SurveyError(f"{file} holds no data frame. In R, convert the data with as.data.frame() and save again.")
    if table is None and len(frames) == 1:
        return next(iter(frames.values()))
    if table not in frames:
        cause = "holds several data frames" if table is None else f"has no data frame {table!r}"
        raise SurveyError(
            f"{file} {cause}. Choose with ", Argument("table"), f" from {listing(map(repr, frames), 20)}."
        )
    return frames[table]


def _named_vectors(frame: RValue, file: Path) -> dict[str, RValue]:
    """The columns by name. A repeated name gets a number, as from R's make.unique."""
    members = [(name or f"column_{place}", vector) for place, (name, vector) in enumerate(frame.members(), 1)]
    vectors, written = dict[str, RValue](), dict(members)
    for name, vector in members:
        unique, number = name, 0
        while unique in vectors or (number and unique in written):
            number += 1
            unique = f"{name}.{number}"
        if number:
            warn(f"{file.name} has more than one column named {name!r}. A later one was named {unique!r}.")
        vectors[unique] = vector
    return vectors


def _is_one_column(vector: RValue) -> bool:
    """Whether this is a plain vector, or a matrix of one column such as scale() returns."""
    shape = vector.attributes["dim"].parsed.value if "dim" in vector.attributes else []
    return vector.type in _COLUMN_TYPES and np.prod(shape[1:]) == 1


def _without_missing_codes(vector: RValue) -> tuple[pd.Series, pd.Series]:
    """The column, and the codes that haven marks as missing: SPSS's values and range, or Stata's and SAS's letters."""
    column, attributes = _column(vector), vector.attributes
    ranges = [(code, code) for code in _column(attributes["na_values"])] if "na_values" in attributes else []
    if "na_range" in attributes:
        ranges.append(tuple(_column(attributes["na_range"])))
    return without_declared_codes(column, ranges) if ranges else (column, _letter_codes(vector))


def _value_labels(named: RValue) -> dict[Code, str]:
    if named.type not in _COLUMN_TYPES:
        return {}
    codes = _column(named).astype(object)
    codes.update(_letter_codes(named))
    return {plain_code(code): str(label) for code, label in zip(codes, named.strings_of("names")) if pd.notna(code)}


def _letter_codes(vector: RValue) -> pd.Series:
    """By row, the codes such as .a that haven's tagged_na keeps in the fifth lowest byte of an NA."""
    if vector.type != RObjectType.REAL or vector.inherits("integer64"):
        return pd.Series(dtype=object)
    blanks = np.flatnonzero(np.isnan(vector.parsed.value))
    tags = (vector.parsed.value[blanks].view(np.uint64) >> 32) & 0xFF
    return pd.Series([f".{chr(tag)}" for tag in tags[tags > 0]], blanks[tags > 0], dtype=object)


def _column(vector: RValue) -> pd.Series:
    if vector.type == RObjectType.STR:
        return text_series(vector.strings())
    cells, is_blank = np.asarray(vector.parsed.value), np.ma.getmaskarray(vector.parsed.value)
    if vector.inherits("factor"):
        # addNA() makes NA a level. It stays a blank.
        positions, levels = pd.factorize(text_series(vector.strings_of("levels")))
        codes = np.append(-1, positions)[np.where(is_blank, 0, cells)]
        return pd.Series(pd.Categorical.from_codes(codes, levels, ordered=vector.inherits("ordered")))
    if vector.inherits("integer64"):
        # bit64 keeps each integer in the bits of a double, and takes the lowest for NA.
        cells = cells.view(np.int64)
        is_blank = cells == np.iinfo(np.int64).min
    if cells.dtype.kind == "f":
        # R's NA is a signalling NaN, which makes numpy warn in later arithmetic.
        return pd.Series(np.where(np.isnan(cells), np.nan, cells))
    masked = pd.arrays.BooleanArray if cells.dtype.kind == "b" else pd.arrays.IntegerArray
    return pd.Series(masked(cells, is_blank))
