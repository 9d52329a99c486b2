"""A frame in an archive: its values in a Parquet member, and its names, types and labels in the manifest.

Parquet has only text names and text categories, and pandas' metadata cannot restore every type.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ..errors import SurveyError
from .archive import ArchiveReader, ArchiveWriter, require
from .bounded_parquet import read_table
from .labels import USUAL_TEXT, ReadOnlyDict
from .parquet_labels import labels_in
from .schema import FLAG, INTEGER, NAME, NAMES, PLAIN, TEXT, ByName, Field, Kind, ListOf, Nullable, Record

MEMBER = "data.parquet"
_ARROW_SUFFIX = "[pyarrow]"


@dataclass(frozen=True)
class Column:
    """A column or a level of the index. With `categories`, its values are positions among them, or -1 for a blank."""

    name: Any
    type: str
    categories: list[Any] | None = None
    category_type: str | None = None
    ordered: bool = False


_COLUMN = Record(
    Column,
    Field("name", NAME),
    Field("type", TEXT),
    Field("categories", Nullable(NAMES)),
    Field("category_type", Nullable(TEXT)),
    Field("ordered", FLAG),
)
_ROW_NUMBERS = Record(dict, Field("name", NAME), Field("start", INTEGER), Field("step", INTEGER))
_LABELS = Record(
    dict,
    Field("value_labels", Nullable(ByName(ByName(NAME)))),
    Field("blank_codes", Nullable(ByName(ByName(ByName(PLAIN))))),
    Field("variable_labels", Nullable(ByName(NAME))),
)
_DESCRIPTION = Record(
    dict,
    Field("columns", ListOf(_COLUMN)),
    Field("index", ListOf(_COLUMN)),
    Field("row_numbers", Nullable(_ROW_NUMBERS)),
    Field("labels", _LABELS),
)


class StoredFrame(Kind):
    """The Parquet member has the columns in order, and then the levels of the index, unless that is a range."""

    def write(self, value: pd.DataFrame, archive: ArchiveWriter) -> Any:
        index, width = value.index, value.shape[1]
        is_range = isinstance(index, pd.RangeIndex)
        levels = [] if is_range else [index.get_level_values(k).to_series() for k in range(index.nlevels)]
        columns, arrays = zip(*map(_stored_column, [*(series for _, series in value.items()), *levels]))
        sink = pa.BufferOutputStream()
        try:
            pq.write_table(pa.table(list(arrays), [str(column.name) for column in columns]), sink, store_schema=False)
        except pa.ArrowException as error:
            raise SurveyError(f"The data cannot be stored ({error}). Drop the column of that type.") from error
        archive.write(MEMBER, sink.getvalue().to_pybytes())
        description = {
            "columns": columns[:width],
            "index": columns[width:],
            "row_numbers": index if is_range else None,
            "labels": dict.fromkeys(_LABELS.fields) | labels_in(value.attrs),
        }
        return _DESCRIPTION.write(description, archive)

    def read(self, stored: Any, archive: ArchiveReader) -> pd.DataFrame:
        description = _DESCRIPTION.read(stored, archive)
        table = read_table(archive.read(MEMBER), archive.reserve)
        columns, levels = description["columns"], description["index"]
        values = [_restored(column, array) for column, array in zip([*columns, *levels], table.columns, strict=True)]
        frame = pd.DataFrame(dict(enumerate(values[: len(columns)])), copy=False)
        frame.columns = pd.Index([column.name for column in columns])
        if (numbers := description["row_numbers"]) is not None:
            start, step = numbers["start"], numbers["step"]
            frame.index = pd.RangeIndex(start, start + step * table.num_rows, step, name=numbers["name"])
        elif len(levels) == 1:
            frame.index = pd.Index(values[-1], name=levels[0].name)
        else:
            frame.index = pd.MultiIndex.from_arrays(values[len(columns) :], names=[level.name for level in levels])
        labels = description["labels"]
        frame.attrs = {kind: ReadOnlyDict(by_column) for kind, by_column in labels.items() if by_column is not None}
        return frame


def _stored_column(series: pd.Series) -> tuple[Column, Any]:
    if isinstance(series.dtype, pd.SparseDtype):
        series = series.sparse.to_dense()
    if isinstance(series.dtype, pd.CategoricalDtype):
        categories = series.cat.categories
        column = Column(series.name, "category", categories.tolist(), str(categories.dtype), series.cat.ordered)
        return column, pa.array(series.cat.codes)
    try:
        array = pa.array(series)
    except (ValueError, TypeError, NotImplementedError, OverflowError) as error:
        raise SurveyError(
            f"Column {series.name!r} cannot be stored ({error}). Give it one type, such as text, or drop it."
        ) from error
    if pa.types.is_dictionary(array.type):
        array = pa.chunked_array(array if isinstance(array, pa.ChunkedArray) else [array]).combine_chunks()
        categories, category_type = array.dictionary.to_pylist(), str(pd.ArrowDtype(array.type.value_type))
        column = Column(series.name, str(series.dtype), categories, category_type, array.type.ordered)
        return column, array.indices.cast(pa.int64()).fill_null(-1)
    # Parquet alone would turn objects such as durations and periods into bare integers.
    kind = array.type
    has_unit = pa.types.is_timestamp(kind) or pa.types.is_duration(kind) or isinstance(kind, pa.BaseExtensionType)
    dtype = series.infer_objects().dtype if has_unit else series.dtype
    return Column(series.name, str(dtype)), array


def _restored(column: Column, array: pa.ChunkedArray) -> pd.Series:
    if column.categories is not None:
        return _categorical(column, array.to_numpy())
    dtype = _dtype(column.type)
    if column.type.endswith(_ARROW_SUFFIX):
        typed = array if dtype is None else array.cast(dtype.pyarrow_dtype)
        return pd.Series(pd.arrays.ArrowExtensionArray(typed), copy=False)
    if hasattr(dtype, "__from_arrow__"):
        return pd.Series(dtype.__from_arrow__(array), copy=False)
    if dtype is not None and dtype == "object":
        return array.to_pandas(integer_object_nulls=True).astype(object)
    if isinstance(dtype, np.dtype):
        array = array.cast(pa.from_numpy_dtype(dtype))
    return array.to_pandas()


def _categorical(column: Column, codes: np.ndarray) -> pd.Series:
    categories = pd.Index(column.categories, dtype=_dtype(column.category_type), tupleize_cols=False)
    values = pd.Categorical.from_codes(codes, categories, column.ordered)
    if column.type.endswith(_ARROW_SUFFIX):
        return pd.Series(pd.arrays.ArrowExtensionArray(pa.array(values)))
    return pd.Series(values)


def _dtype(name: str | None) -> Any:
    """The dtype of this name. It is None where the values must tell, as for Arrow's lists and decimals."""
    if name is None:
        return None
    if name.endswith(_ARROW_SUFFIX):
        try:
            # pandas reads this one name as its own string type.
            return (
                pd.ArrowDtype(pa.string()) if name == "string[pyarrow]" else pd.ArrowDtype.construct_from_string(name)
            )
        except (TypeError, NotImplementedError):
            return None
    dtype = USUAL_TEXT if name == "str" else pd.api.types.pandas_dtype(name)
    require(dtype.kind in "biufmMO", f"{name!r} is not a column's type")
    return dtype
