"""Splitting delimited text into cells. pyarrow does all of it.

Lines count from 1, as a spreadsheet numbers its rows: a quoted cell may hold line breaks.
"""

import re
from collections import defaultdict

import pandas as pd
import pyarrow as pa
from pyarrow import csv

from .grid import CELLS, Grid

Lines = dict[int, list[str]]
_BLOCK_BYTES, _LARGEST_BLOCK = 1 << 22, 2**31 - 1


def first_lines(content: bytes, sep: str, count: int) -> list[list[str]]:
    """The cells of the first lines, however many each has."""
    size = 1 << 14
    while True:
        start = content[:size].decode(errors="ignore").encode()  # Without half a character at its end.
        table, uneven = _read(_unpadded(start, sep), sep, 1)
        if len(table) + len(uneven) > count or size >= len(content):
            break
        size *= 4
    lines = dict(zip(_even_lines(table, uneven, 0), _cells(table)))
    lines |= _split_uneven([row for row in uneven if row.number <= count], sep)
    return [lines[line] for line in range(1, count + 1) if line in lines]


def split(content: bytes, sep: str, header: int, width: int) -> tuple[Grid, Lines]:
    """The grid of the lines below the header that have `width` cells, and the cells of each other line."""
    table, uneven = _read(_unpadded(content, sep), sep, width, header)
    return Grid(table, _even_lines(table, uneven, header)), _split_uneven(uneven, sep)


def line_of_open_quote(content: bytes, sep: str) -> int | None:
    """The line of a quotation mark that opens a cell and does not close it, if there is one.

    pyarrow lets such a cell run on, to the end of the next quoted cell or of the file.
    """
    if b'"' not in content or content.count(b'"') % 2 == 0:
        return None
    # With this last line, a cell that runs on ends in a quotation mark in both cases.
    table, others = _read(_unpadded(content, sep) + b'\n""', sep, 1)
    lines = dict(zip(_even_lines(table, others, 0), _cells(table)))
    lines |= _split_uneven([row for row in others if re.search("[\r\n]", row.text)], sep)
    for line, cells in sorted(lines.items()):
        for cell in cells:
            as_written = '"' + cell.replace('"', '""') + '"'
            if '"' in cell and re.search("[\r\n]", cell) and as_written.encode() not in content:
                return line
    return None


def _read(content: bytes, sep: str, width: int, skipped: int = 0) -> tuple[pa.Table, list[csv.InvalidRow]]:
    """The lines that have `width` cells, and the others unsplit."""
    names, uneven = [str(position) for position in range(width)], list[csv.InvalidRow]()

    def set_aside(row: csv.InvalidRow) -> str:
        uneven.append(row)
        return "skip"

    def read(is_even: bool) -> pa.Table:
        return csv.read_csv(
            pa.BufferReader(content),
            csv.ReadOptions(
                use_threads=is_even,  # Only a single thread can tell on which line it is.
                block_size=_BLOCK_BYTES if is_even else min(len(content) + 1, _LARGEST_BLOCK),
                skip_rows_after_names=skipped,
                column_names=names,
            ),
            csv.ParseOptions(
                delimiter=sep,
                newlines_in_values=b'"' in content,
                ignore_empty_lines=False,
                invalid_row_handler=None if is_even else set_aside,
            ),
            csv.ConvertOptions(
                column_types=dict.fromkeys(names, CELLS), check_utf8=False, null_values=[""], strings_can_be_null=True
            ),
        )

    try:
        return read(is_even=True), uneven
    except pa.ArrowInvalid:
        return read(is_even=False), uneven


def _even_lines(table: pa.Table, uneven: list[csv.InvalidRow], skipped: int) -> pd.Index:
    lines = pd.RangeIndex(len(table) + len(uneven)) + skipped + 1
    return lines.drop([row.number for row in uneven]) if uneven else lines


def _cells(table: pa.Table) -> list[list[str]]:
    return [[cell or "" for cell in row] for row in zip(*table.to_pydict().values())]


def _split_uneven(rows: list[csv.InvalidRow], sep: str) -> Lines:
    by_width = defaultdict(list)
    for row in rows:
        by_width[row.actual_columns].append(row)
    lines: Lines = {}
    for width, alike in by_width.items():
        table, _ = _read("\n".join(row.text for row in alike).encode(), sep, width)
        lines.update(zip((row.number for row in alike), _cells(table)))
    return dict(sorted(lines.items()))


def _unpadded(content: bytes, sep: str) -> bytes:
    """Without spaces at the start of cells, where they would hide a quotation mark or count as separators."""
    opening = b"([%s\r\n])" % re.escape(sep).encode()
    if sep != " " and not (b'"' in content and b' "' in content and re.search(opening + b' +"', content)):
        return content
    return re.sub(opening + b' *("[^"]*(?:""[^"]*)*")?', rb"\1\2", content.lstrip(b" "))
