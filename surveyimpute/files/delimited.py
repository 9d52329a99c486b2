"""Reading CSV and TSV files: their packing, their separator and the widths of their lines."""

import re
import zipfile
from collections import Counter
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from statistics import mode

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import Argument, SurveyError, listing
from .grid import CELLS, Grid, Rows, are_empty
from .labels import Contents
from .layout import HEAD_LINES, find_header, tidy_table
from .output import unguarded
from .request import Request
from .splitting import first_lines, line_of_open_quote, split

# In order of preference when several fit: commas also turn up inside the cells of the others.
_SEPARATORS = "\t;|,"
_DECOMPRESSORS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}


def read_delimited(
    file: Path,
    request: Request,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8",
    header: int | None = None,
    skip: Sequence[int] = (),
) -> Contents:
    content = _as_utf8(_unpacked(file), encoding, file)
    if not content.endswith((b"\n", b"\r")):
        content += b"\n"  # pyarrow cannot skip a header that has no line end.
    if declared := re.match(rb'"?sep=(.)"?(?=[\r\n])', content):
        sep, skip = sep or declared[1].decode(), [*skip, 1]
    candidates = _SEPARATORS if sep is None else _checked_separator(sep)
    heads = {candidate: first_lines(content, candidate, HEAD_LINES + (header or 0)) for candidate in candidates}
    sep = _best_separator(heads)
    if line := line_of_open_quote(content, sep):
        raise SurveyError(
            f'{file}, line {line}: a quotation mark (") opens a cell and does not close it. Correct it, and check '
            "that the file is not cut short."
        )
    head = heads[sep]
    header = find_header(head, header, skip, file)
    names = head[header - 1]
    # Empty cells past the header are harmless on every line; on one alone, its cells have shifted.
    width = max(len(names), mode([len(names), *(len(row) for row in head[header:] if row != [""])]))
    grid, uneven = split(content, sep, header, width)
    for line, row in uneven.items():
        if line not in skip and "".join(row).strip() and not _named_width(names) <= len(row) <= len(names):
            raise _wrong_width(row, line, names, header, sep, file)
    grid = grid.without_lines(skip)
    for cells in grid.table.columns[len(names) :]:
        if filled := grid.lines[~are_empty(cells)].tolist():
            raise _wrong_width(grid.row(filled[0]), filled[0], names, header, sep, file)
    if uneven := {line: (row + [""] * width)[:width] for line, row in uneven.items() if line not in skip}:
        grid = grid.with_rows(Grid.of_columns(zip(*uneven.values()), pd.Index(uneven)))
    if b"'" in content:
        names, grid = [unguarded(name) for name in names], _unguarded_grid(grid)
    return tidy_table(grid, names, decimal, request, file, sep)


def _unguarded_grid(grid: Grid) -> Grid:
    changed = {}
    for name, cells in grid.columns.items():
        if pc.any(pc.starts_with(cells, "'")).as_py():
            changed[name] = pa.array([cell and unguarded(cell) for cell in cells.to_pylist()], CELLS)
    return grid.with_columns(changed)


def _unpacked(file: Path) -> bytes:
    ending = file.suffix.lower()
    if ending in _DECOMPRESSORS:
        return import_module(_DECOMPRESSORS[ending]).decompress(file.read_bytes())
    if ending != ".zip":
        return file.read_bytes()
    with zipfile.ZipFile(file) as archive:
        members = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]
        if len(members) != 1 or not members[0].lower().endswith((".csv", ".tsv", ".tab", ".txt")):
            raise SurveyError(f"{file} holds {listing(members) or 'nothing'}, not just one CSV file. Unpack it first.")
        return archive.read(members[0])


def _as_utf8(content: bytes, encoding: str, file: Path) -> bytes:
    if encoding == "utf-8" and content.isascii():
        return content
    try:
        return content.decode(encoding).removeprefix("\ufeff").encode()
    except LookupError as error:
        raise SurveyError(
            Argument("encoding", encoding), " is not known. Try 'utf-8', 'cp1252' or 'utf-16'."
        ) from error
    except UnicodeDecodeError as error:
        line = len(content[: error.end].splitlines())
        raise SurveyError(
            f"{file} is not {encoding} text: line {line} has bytes {content[error.start : error.end]!r}. Save it as "
            "'CSV UTF-8', or name its encoding: ",
            Argument("encoding", "cp1252"),
            " for Western Windows, 'utf-16' for 'Unicode text'.",
        ) from error


def _checked_separator(sep: str) -> str:
    sep = "\t" if sep in ("tab", r"\t") else sep
    if not isinstance(sep, str) or len(sep) != 1 or not sep.isascii() or sep in '"\r\n':
        raise SurveyError(Argument("sep", sep), " cannot be used. Give one character, such as ',' or ';', or 'tab'.")
    return sep


def _best_separator(heads: dict[str, Rows]) -> str:
    """The separator that gives the most lines the same number of cells, if that is most of them; else the last."""

    def agreeing_lines(sep: str) -> int:
        widths = [len(row) for row in heads[sep] if row != [""]]
        agreeing = max(Counter(width for width in widths if width > 1).values(), default=0)
        return agreeing if widths and (widths[0] > 1 or 2 * agreeing >= len(widths)) else 0

    best = max(heads, key=agreeing_lines)
    return best if agreeing_lines(best) else list(heads)[-1]


def _named_width(names: list[str]) -> int:
    return max(position for position, name in enumerate(names, 1) if name.strip())


def _wrong_width(row: list[str], line: int, names: list[str], header: int, sep: str, file: Path) -> SurveyError:
    return SurveyError(
        f"{file}, line {line}: {sep.join(row)[:60]!r} has {len(row)} cells, but the header (line {header}) has "
        f"{_named_width(names)}. Correct the line (a cell that holds {sep!r} needs quotes), leave it out with ",
        Argument("skip", [line]),
        ", or give the right ",
        Argument("sep"),
        " or ",
        Argument("header"),
        ". If it is the last line, the file may be cut short.",
    )
