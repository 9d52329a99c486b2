"""Cells of text as a CSV file or a worksheet holds them, before they are given types."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .labels import TEXT

Rows = list[list[str]]
CELLS = pa.large_string()
_EMPTY = pa.scalar("", CELLS)


@dataclass(frozen=True, eq=False)
class Grid:
    """Columns of cells, and the line of each row as a spreadsheet shows it. An empty cell may be null.

    The cells stay in Arrow, since most columns are plain numbers, and pandas takes long over each column it handles.
    """

    table: pa.Table
    lines: pd.Index

    @classmethod
    def of_columns(cls, columns: Iterable[Sequence[str | None]], lines: pd.Index) -> Grid:
        return cls(pa.table({str(position): pa.array(cells, CELLS) for position, cells in enumerate(columns)}), lines)

    @cached_property
    def columns(self) -> dict[str, pa.ChunkedArray]:
        return dict(zip(self.table.column_names, self.table.columns))

    def text(self, name: str) -> pd.Series:
        """A column, indexed by line."""
        return as_series(self.columns[name].fill_null(_EMPTY), self.lines, name)

    def row(self, line: int) -> list[str]:
        position = self.lines.get_loc(line)
        return [cells[position].as_py() or "" for cells in self.columns.values()]

    def named(self, names: Mapping[int, str]) -> Grid:
        """The columns in these positions, under these names."""
        return Grid(self.table.select(list(names)).rename_columns(list(names.values())), self.lines)

    def with_columns(self, columns: Mapping[str, pa.ChunkedArray]) -> Grid:
        return Grid(pa.table(self.columns | dict(columns)), self.lines) if columns else self

    def with_rows(self, other: Grid) -> Grid:
        lines = self.lines.append(other.lines)
        order = lines.argsort()
        return Grid(pa.concat_tables([self.table, other.table]).take(order), lines[order])

    def without_lines(self, lines: Sequence[int] | pd.Index) -> Grid:
        if not len(lines):
            return self
        is_kept = ~self.lines.isin(lines)
        return Grid(self.table.filter(is_kept), self.lines[is_kept])


def as_series(cells: pa.Array | pa.ChunkedArray, index: pd.Index | None = None, name: str | None = None) -> pd.Series:
    return pd.Series(TEXT.__from_arrow__(cells), index, name=name, copy=False)  # type: ignore[attr-defined]


def are_empty(cells: pa.ChunkedArray) -> np.ndarray:
    return np.asarray(pc.equal(pc.utf8_trim_whitespace(cells), _EMPTY).fill_null(True))


def holds(cells: pa.ChunkedArray, mark: str) -> bool:
    """Whether any cell has this character."""
    return bool(pc.any(pc.match_substring(cells, mark)).as_py())
