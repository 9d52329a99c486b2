"""Finding the table in a grid of text cells: its header, and the rows and columns that are not data."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import Argument, SurveyError, listing, warn
from ..parallel import run_all
from .cells import is_blank_word, spellings_of, typed_column
from .codes_as_text import holds_lists_of_codes, may_have_spare_zeros, told_apart_as_text
from .grid import Grid, Rows, are_empty, holds
from .labels import TEXT, Contents
from .numerals import ANY_NUMBER, find_decimal, parse_numbers, plain_numbers
from .request import Request

Columns = dict[str, pd.Series]
HEAD_LINES = 50
_THREADED_ROWS = 20_000
_YEAR = re.compile(r"(19|20)\d\d")
_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt|totaal|totale)\s*:?", re.IGNORECASE)


def find_header(head: Rows, header: int | None, skip: Sequence[int], file: Path) -> int:
    """The line of the column names. Titles and export details above it fill fewer cells."""
    filled = {line: list(filter(None, map(str.strip, row))) for line, row in enumerate(head, 1)}
    filled = {line: cells for line, cells in filled.items() if cells and line not in skip}
    if not filled:
        raise SurveyError(
            f"{file} has no data in its first {len(head)} lines. Export it again, or give ", Argument("header"), "."
        )
    if header is not None:
        if header not in filled:
            raise SurveyError(
                f"{file} has no names on line {header}. Give ", Argument("header"), " their line, counting from 1."
            )
        return header

    numerals = set(filter(re.compile(ANY_NUMBER).fullmatch, set().union(*filled.values())))
    numbers = {line: [cell for cell in cells if cell in numerals] for line, cells in filled.items()}
    fullest = max(map(len, filled.values()))
    header, *below = [line for line, cells in filled.items() if 2 * len(cells) > fullest]
    for line in below:
        if numbers[line] or not any(numbers[later] for later in below):
            break
        # An unnamed first column is an index, not a sign that the names come later.
        is_fuller = len(filled[line]) > len(filled[header]) + (not head[header - 1][0].strip())
        if is_fuller or (header + 1 not in filled and header + 1 not in skip):
            header = line

    above = [line for line in filled if line < header]
    usual_numbers = np.median([len(numbers[line]) for line in filled if line > header] or [0])
    if len(numbers[header]) >= usual_numbers and not all(_YEAR.fullmatch(number) for number in numbers[header]):
        raise SurveyError(
            f"{file}, line {header}: {listing(filled[header])} look like data, not column names. Add a line of names, "
            "or give its number: ",
            Argument("header", header),
            " if these are the names.",
        )
    if above:
        warn(
            f"{file.name}: took the column names from line {header}, and left out what is above it "
            f"({filled[above[0]][0][:40]!r}). Give ",
            Argument("header"),
            " to choose the line.",
        )
    return header


def tidy_table(
    grid: Grid,
    header: list[str],
    decimal: str | None,
    request: Request,
    file: Path,
    sep: str | None = None,
    typed: Grid | None = None,
) -> Contents:
    """Name the columns, drop what is not data, and give each column its type.

    `typed` is a workbook's grid with null for each cell stored as a number. `grid` has those with a decimal point.
    """
    named = _column_names(grid, header, file)
    grid, names = grid.named(named), list(named.values())
    empty = _empty_lines(grid)
    grid = grid.without_lines(empty)
    if grid.lines.empty:
        return Contents({})
    typed = grid if typed is None else typed.named(named).without_lines(empty)
    missing_codes, kept = request.codes_by_column(names), request.text_columns(names)
    # Most columns are plain numbers with a decimal point. They need no search for commas, and no second reading.
    unknown = [name for name in names if name not in kept]
    plain = _plain_columns(grid, unknown, ".")
    with_commas = [name for name in unknown if name not in plain and holds(typed.columns[name], ",")]
    lists = [
        name
        for name in with_commas
        if holds_lists_of_codes(grid.text(name), decimal, missing_codes.get(name, []), file)
    ]
    unknown = [name for name in unknown if name not in lists]
    decimal = decimal or find_decimal(typed, unknown, plain, sep, file)
    if typed is not grid and decimal == ",":
        with_comma = {name: pc.replace_substring(cells, ".", ",") for name, cells in grid.columns.items()}
        grid = grid.with_columns({name: pc.coalesce(typed.columns[name], with_comma[name]) for name in names})
    body = _without_total(grid, decimal, file)
    if decimal != "." or body is not grid:
        plain = _plain_columns(body, unknown, decimal)

    columns, blanked = _typed_columns(body, unknown, plain, decimal, missing_codes, file)
    columns |= {name: body.text(name).str.strip().mask(is_blank_word) for name in lists}
    columns |= {name: body.text(name).mask(are_empty(body.columns[name])) for name in kept}
    return Contents({name: columns[name] for name in names}, blanked=blanked)


def _plain_columns(grid: Grid, names: list[str], decimal: str) -> dict[str, np.ndarray]:
    """As numbers, those of these columns that are plainly numbers."""
    columns = _for_each(grid, names, lambda name: plain_numbers(grid.columns[name], decimal))
    return {name: column for name, column in zip(names, columns) if column is not None}


def _for_each(grid: Grid, names: list[str], job: Callable[[str], Any]) -> list:
    # On short columns, threads would only take turns.
    return run_all(job, names, pa.cpu_count() if len(grid.lines) > _THREADED_ROWS else 1, uses_blas=False)


def _typed_columns(
    grid: Grid, names: list[str], plain: dict[str, np.ndarray], decimal: str, missing_codes: dict[str, list], file: Path
) -> tuple[Columns, Columns]:
    """Each of these columns with its type, and the words of `missing_codes` that were made blank in it."""
    others = [name for name in names if name not in plain]
    _refuse_second_header(grid, [name for name in others if name not in missing_codes], decimal, file)
    columns, blanked = {name: pd.Series(numbers, grid.lines, copy=False) for name, numbers in plain.items()}, {}
    for name, found in zip(others, spellings_of(grid, others, decimal)):
        columns[name], codes = typed_column(found, decimal, missing_codes.get(name, []), file)
        if codes is not None:
            blanked[name] = codes
    doubts = _for_each(grid, names, lambda name: may_have_spare_zeros(grid.columns[name], columns[name], decimal))
    for name in compress(names, doubts):
        if told_apart_as_text(grid.text(name), columns[name], decimal, file):
            columns[name] = grid.text(name).str.strip().mask(columns[name].isna())
    return columns, blanked


def _column_names(grid: Grid, header: list[str], file: Path) -> dict[int, str]:
    """By position, the name of each column that has a name or any data."""
    names = {}
    for position, cell in enumerate(header):
        name = " ".join(unicodedata.normalize("NFC", cell).split())
        if name or not are_empty(grid.table[position]).all():
            names[position] = name or f"column_{position + 1}"
    if repeated := [name for name, count in Counter(names.values()).items() if count > 1]:
        raise SurveyError(
            f"{file} has more than one column named {listing(map(repr, repeated))}. Rename them, or give ",
            Argument("header"),
            " if the names are on another line.",
        )
    return names


def _empty_lines(grid: Grid) -> pd.Index:
    is_empty = np.ones(len(grid.lines), bool)
    for cells in grid.columns.values():
        is_empty[is_empty] = are_empty(cells if is_empty.all() else cells.filter(is_empty))
        if not is_empty.any():
            break
    empty = grid.lines[is_empty]
    if len(grid.columns) == 1 and len(empty) < len(grid.lines):
        # With one column, an empty line between values is a blank answer.
        return empty[empty > grid.lines.difference(empty).max()]
    return empty


def _without_total(grid: Grid, decimal: str, file: Path) -> Grid:
    if len(grid.lines) < 3:
        return grid
    line, body = int(grid.lines[-1]), Grid(grid.table[:-1], grid.lines[:-1])
    last = dict(zip(grid.columns, map(str.strip, grid.row(line))))
    label = next(
        (cell for name, cell in last.items() if _TOTAL.fullmatch(cell) and not body.text(name).eq(cell).any()), None
    )
    if label is None:
        return grid
    for name, total in parse_numbers(pd.Series(last, dtype=TEXT), decimal).dropna().items():
        if total and np.isclose(parse_numbers(body.text(name), decimal).sum(), total, rtol=1e-4):
            warn(f"{file.name}: left out line {line} ({label!r}), which adds up the lines above it.")
            return body
    if any(not cell and not are_empty(body.columns[name]).any() for name, cell in last.items()):
        raise SurveyError(
            f"{file}, line {line}: {label!r} looks like a summary, but does not add up the lines above it. Leave it "
            "out with ",
            Argument("skip", [line]),
            ", or fill its empty cells if it is data.",
        )
    warn(
        f"{file.name}, line {line}: {label!r} was read as data. If it is a summary, leave it out with ",
        Argument("skip", [line]),
        ".",
    )
    return grid


def _refuse_second_header(grid: Grid, names: list[str], decimal: str, file: Path) -> None:
    """A line of units or question texts shows as words on top of several columns of numbers."""
    words = []
    for name in names:
        cells = grid.columns[name][:HEAD_LINES]
        below = plain_numbers(cells[1:], decimal) if len(cells) > 2 else None
        if below is None or np.isnan(below).all() or plain_numbers(cells, decimal) is not None:
            continue
        if not re.search(r"^\W*\d", word := cells[0].as_py() or ""):
            words.append(word)
    if len(words) > 1:
        line = int(grid.lines[0])
        raise SurveyError(
            f"{file}, line {line}: {listing(map(repr, words))} stand above numbers. Leave out a line of units with ",
            Argument("skip", [line]),
            ", take the names from it with ",
            Argument("header", line),
            ", or name them in ",
            Argument("missing_codes"),
            ".",
        )
