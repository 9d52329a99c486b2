"""Finding the table in a grid of text cells: its header, and the rows and columns that are not data.

A grid is a DataFrame of text, indexed by line number as a spreadsheet shows it.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from ..errors import Argument, SurveyError, listing, warn
from .cells import is_blank_word, typed_column
from .codes_as_text import holds_lists_of_codes, told_apart_as_text
from .labels import TEXT, Contents
from .numerals import ANY_NUMBER, find_decimal, parse_numbers, plain_numbers
from .request import Request

Rows = list[list[str]]
Columns = dict[str, pd.Series]
HEAD_LINES = 50
_THREADED_ROWS = 20_000
_YEAR = re.compile(r"(19|20)\d\d")
_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt|totaal|totale)\s*:?", re.IGNORECASE)


def grid_of(rows: Rows, width: int, first_line: int) -> pd.DataFrame:
    even = [row if len(row) == width else (row + [""] * width)[:width] for row in rows]
    return pd.DataFrame(even, pd.RangeIndex(len(rows)) + first_line, range(width), dtype=TEXT)


def find_header(head: Rows, header: int | None, skip: Sequence[int], file: Path) -> int:
    """The line of the column names. Titles and export details above it fill fewer cells."""
    filled = {line: [cell.strip() for cell in row if cell.strip()] for line, row in enumerate(head, 1)}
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
    grid: pd.DataFrame,
    header: list[str],
    skip: Sequence[int],
    decimal: str | None,
    request: Request,
    file: Path,
    sep: str | None = None,
    is_number: pd.DataFrame | None = None,
) -> Contents:
    """Name the columns, drop what is not data, and give each column its type.

    `is_number` marks the cells that a workbook stores as numbers. The grid has them with a decimal point.
    """
    grid = grid.drop(index=list(skip), errors="ignore") if skip else grid
    names = _column_names(grid, header, file)
    grid = _without_empty_rows(grid[list(names)].rename(columns=names))
    missing_codes, kept = request.codes_by_column(list(grid)), request.text_columns(list(grid))
    if is_number is not None:
        is_number = is_number.loc[grid.index, list(names)].rename(columns=names)
    # Most columns are plain numbers with a decimal point. They need no search for commas, and no second reading.
    texts = _columns_except(grid, kept)
    plain = _plain_columns(texts, ".")
    typed = texts if is_number is None else _columns_except(grid.mask(is_number, ""), kept)
    with_commas = [
        name for name, text in typed.items() if name not in plain and text.str.contains(",", regex=False).any()
    ]
    lists = [
        name for name in with_commas if holds_lists_of_codes(texts[name], decimal, missing_codes.get(name, []), file)
    ]
    decimal = decimal or find_decimal(_columns_except(typed, lists), plain, with_commas, sep, file)
    if is_number is not None and decimal == ",":
        grid = grid.mask(is_number, grid.apply(lambda text: text.str.replace(".", ",")))
    body = _without_total(grid, decimal, file)
    if decimal != "." or body is not grid:
        texts = _columns_except(body, [*kept, *lists])
        plain = _plain_columns(texts, decimal)

    columns, blanked = _typed_columns(_columns_except(texts, lists), plain, decimal, missing_codes, file)
    columns |= {name: body[name].str.strip().mask(is_blank_word) for name in lists}
    columns |= {name: body[name].mask(_is_empty) for name in kept}
    return Contents(pd.DataFrame({name: columns[name] for name in body}, copy=False), blanked=blanked)


def _columns_except(columns: pd.DataFrame | Columns, names: list[str]) -> Columns:
    return {name: column for name, column in columns.items() if name not in names}


def _plain_columns(texts: Columns, decimal: str) -> Columns:
    """As numbers, those of the columns that are plainly numbers."""
    # On short columns, threads would only take turns.
    is_long = any(len(text) > _THREADED_ROWS for text in texts.values())
    with ThreadPoolExecutor(None if is_long else 1) as pool:
        columns = list(pool.map(lambda text: plain_numbers(text, decimal), texts.values()))
    return {name: column for name, column in zip(texts, columns) if column is not None}


def _typed_columns(
    texts: Columns, plain: Columns, decimal: str, missing_codes: dict[str, list], file: Path
) -> tuple[Columns, Columns]:
    """Each column with its type, and the words of `missing_codes` that were made blank in it."""
    others = {name: text for name, text in texts.items() if name not in plain}
    _refuse_second_header(others, decimal, missing_codes, file)
    columns, blanked = dict(plain), {}
    for name, text in others.items():
        columns[name], blanked[name] = typed_column(text, decimal, missing_codes.get(name, []), file)
    for name, text in texts.items():
        if told_apart_as_text(text, columns[name], decimal, file):
            columns[name] = text.str.strip().mask(columns[name].isna())
    return columns, blanked


def _is_empty(cells: pd.Series) -> pd.Series:
    return cells.str.strip().eq("")


def _column_names(grid: pd.DataFrame, header: list[str], file: Path) -> dict[int, str]:
    """By position, the name of each column that has a name or any data."""
    names = {}
    for position, cell in enumerate(header):
        name = " ".join(unicodedata.normalize("NFC", cell).split())
        if name or not _is_empty(grid.iloc[:, position]).all():
            names[position] = name or f"column_{position + 1}"
    if repeated := [name for name, count in Counter(names.values()).items() if count > 1]:
        raise SurveyError(
            f"{file} has more than one column named {listing(map(repr, repeated))}. Rename them, or give ",
            Argument("header"),
            " if the names are on another line.",
        )
    return names


def _without_empty_rows(grid: pd.DataFrame) -> pd.DataFrame:
    empty = grid.index
    for _, text in grid.items():
        candidates = text if len(empty) == len(grid) else text.loc[empty]
        empty = empty[_is_empty(candidates).to_numpy()]
        if empty.empty:
            return grid
    if grid.shape[1] == 1:
        # With one column, an empty line between values is a blank answer.
        empty = empty[empty > grid.index.difference(empty).max()] if len(empty) < len(grid) else empty
    return grid.drop(index=empty)


def _without_total(grid: pd.DataFrame, decimal: str, file: Path) -> pd.DataFrame:
    if len(grid) < 3:
        return grid
    last, body, line = grid.iloc[-1].str.strip(), grid.iloc[:-1], grid.index[-1]
    label = next(
        (cell for name, cell in last.items() if _TOTAL.fullmatch(cell) and not body[name].eq(cell).any()), None
    )
    if label is None:
        return grid
    for name, total in parse_numbers(last, decimal).dropna().items():
        if total and np.isclose(parse_numbers(body[name], decimal).sum(), total, rtol=1e-4):
            warn(f"{file.name}: left out line {line} ({label!r}), which adds up the lines above it.")
            return body
    if any(not cell and not _is_empty(body[name]).any() for name, cell in last.items()):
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


def _refuse_second_header(texts: Columns, decimal: str, missing_codes: dict[str, list], file: Path) -> None:
    """A line of units or question texts shows as words on top of several columns of numbers."""
    words = []
    for name, column in texts.items():
        text = column.iloc[:HEAD_LINES]
        if len(text) > 2 and name not in missing_codes and plain_numbers(text, decimal) is None:
            below = plain_numbers(text.iloc[1:], decimal)
            if below is not None and below.notna().any() and not re.search(r"^\W*\d", text.iloc[0]):
                words.append(text.iloc[0])
    if len(words) > 1:
        line = text.index[0]
        raise SurveyError(
            f"{file}, line {line}: {listing(map(repr, words))} stand above numbers. Leave out a line of units with ",
            Argument("skip", [line]),
            ", take the names from it with ",
            Argument("header", line),
            ", or name them in ",
            Argument("missing_codes"),
            ".",
        )
