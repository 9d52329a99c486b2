"""Parquet files with their labels: reading one, and writing one that pandas and R open too."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from .labels import TEXT, Contents, holds_numbers, number_or_text
from .parquet_labels import attrs_from_parquet, attrs_to_parquet

_TYPES_OF_OBJECTS = {"decimal": "float64", "boolean": "boolean", "string": TEXT}


def read_parquet(file: Path) -> Contents:
    frame = pd.read_parquet(file)
    pandas_attrs, frame.attrs = frame.attrs, {}
    named_levels = [name for name in frame.index.names if name is not None and name not in frame]
    frame = (frame.reset_index(named_levels) if named_levels else frame).reset_index(drop=True)
    for name in frame.columns[frame.dtypes == "object"]:
        if dtype := _TYPES_OF_OBJECTS.get(pd.api.types.infer_dtype(frame[name])):
            frame[name] = frame[name].astype(dtype)
    stored = attrs_from_parquet(pq.read_schema(file).metadata) or _with_typed_codes(pandas_attrs, frame)
    return Contents(
        dict(frame.items()),
        stored.get("value_labels", {}),
        variable_labels=stored.get("variable_labels", {}),
        earlier_blanks=stored.get("blank_codes", {}),
    )


def _with_typed_codes(attrs: dict, frame: pd.DataFrame) -> dict:
    """The labels that pandas' own `to_parquet` stored. They come back from JSON with every code as text."""
    labels = {
        name: {number_or_text(code) if holds_numbers(frame[name]) else code: label for code, label in by_code.items()}
        for name, by_code in attrs.get("value_labels", {}).items()
        if name in frame
    }
    return {"value_labels": labels, "variable_labels": attrs.get("variable_labels", {})}


def write_parquet(frame: pd.DataFrame, path: Path) -> None:
    plain = frame.copy(deep=False)
    for position, dtype in enumerate(frame.dtypes):
        if isinstance(dtype, pd.SparseDtype | pd.ArrowDtype | pd.CategoricalDtype):
            plain.isetitem(position, _portable(frame.iloc[:, position]))
    table = pa.Table.from_pandas(plain, preserve_index=False)
    pq.write_table(table.replace_schema_metadata(table.schema.metadata | attrs_to_parquet(frame.attrs)), path)


def _portable(column: pd.Series) -> pd.Series:
    """Parquet has no sparse columns and no categories of intervals, and pandas cannot read back every Arrow type."""
    if isinstance(column.dtype, pd.SparseDtype):
        return column.sparse.to_dense()
    if isinstance(column.dtype, pd.ArrowDtype):
        return pa.array(column).to_pandas(integer_object_nulls=True).set_axis(column.index)
    if isinstance(column.cat.categories, pd.IntervalIndex | pd.PeriodIndex):
        return column.cat.rename_categories(str)
    return column
