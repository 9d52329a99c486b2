"""Turning a worksheet into a grid of text cells, so that it is read by the same rules as a CSV file."""

import zipfile
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import pandas as pd
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from ..errors import Argument, SurveyError, listing, warn
from .grid import Grid
from .labels import Contents
from .layout import HEAD_LINES, find_header, tidy_table
from .request import Request

Area = tuple[tuple[int, int], tuple[int, int]]  # the row and column of the first and of the last cell, from 0


def read_excel(
    file: Path,
    request: Request,
    sheet: str | int | None = None,
    decimal: str | None = None,
    header: int | None = None,
    skip: Sequence[int] = (),
) -> Contents:
    is_ods = file.suffix.lower() == ".ods"
    with file.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as workbook:
        load = cache(partial(workbook.get_sheet_by_name, load_merged_cells=not is_ods))
        name = _only_table(workbook, load, file) if sheet is None else _named_sheet(workbook.sheet_names, sheet, file)
        rows = load(name).to_python(skip_empty_area=False)
        merged = [] if is_ods else load(name).merged_cell_ranges
    if is_ods:
        _warn_of_merged_ods_cells(file)
    header = find_header([_as_text(row) for row in rows[: HEAD_LINES + (header or 0)]], header, skip, file)
    _unmerge(rows, merged, header, skip, file)
    names, body = _as_text(rows[header - 1]), rows[header:]
    lines = pd.RangeIndex(len(body)) + header + 1
    columns = [[row[position] for row in body] for position in range(len(names))]
    grid = Grid.of_columns(map(_as_text, columns), lines).without_lines(skip)
    typed = Grid.of_columns(map(_without_numbers, columns), lines).without_lines(skip)
    return tidy_table(grid, names, decimal, request, file, typed=typed)


def _as_text(cells: list[Any]) -> list[str]:
    return [repr(cell).removesuffix(".0") if type(cell) is float else str(cell) for cell in cells]


def _without_numbers(cells: list[Any]) -> list[str | None]:
    return [None if type(cell) is float else str(cell) for cell in cells]


def _unmerge(rows: list[list[Any]], merged: list[Area], header: int, skip: Sequence[int], file: Path) -> None:
    """Give a merged cell's value to each of its rows. A workbook stores it in the first cell alone."""
    down, across, names = [], [], rows[header - 1]
    for (top, left), (bottom, right) in sorted(merged):
        if top >= len(rows) or left >= len(names) or (value := rows[top][left]) == "":
            continue
        if top < header:
            if bottom >= header - 1:
                names[left] = value
            continue
        for row in rows[top + 1 : bottom + 1]:
            row[left] = value
        place = f"{_as_text([value])[0][:40]!r} on line {top + 1}"
        if bottom > top:
            down.append(place)
        if top + 1 not in skip and any(name != "" for name in names[left + 1 : right + 1]):
            across.append(place)
    if down:
        warn(f"{file.name}: gave the value of each cell merged over several rows to all of them: {listing(down, 3)}.")
    if across:
        warn(
            f"{file.name}: gave the value of each cell merged over several columns to the first, and left the others "
            f"blank: {listing(across, 3)}. Unmerge and fill them, or leave the line out with ",
            Argument("skip"),
            ".",
        )


def _warn_of_merged_ods_cells(file: Path) -> None:
    """calamine cannot tell where an OpenDocument sheet's merged cells are."""
    with zipfile.ZipFile(file) as archive:
        if b"<table:covered-table-cell" in archive.read("content.xml"):
            warn(f"{file.name} has merged cells, whose value only the first gets. Save it as .xlsx to fill the others.")


def _named_sheet(names: list[str], sheet: str | int, file: Path) -> str:
    spellings = {str(number): name for number, name in enumerate(names, 1)} | {name.lower(): name for name in names}
    if str(sheet).lower() not in spellings:
        raise SurveyError(
            f"{file} has no sheet {sheet!r}. Choose from {listing(map(repr, names), 20)}, or count sheets from 1."
        )
    return spellings[str(sheet).lower()]


def _only_table(workbook: CalamineWorkbook, load: Callable[[str], Any], file: Path) -> str:
    """The sheet with the data. Others may hold notes or a codebook, but not a table of similar size."""
    sizes = {}
    for about in workbook.sheets_metadata:
        if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible:
            sheet = load(about.name)
            sizes[about.name] = (sheet.height * sheet.width, sheet.width > 1 and sheet.height > 1)
    tables = {name: cells for name, (cells, is_table) in sizes.items() if is_table}
    tables = tables or {name: cells for name, (cells, _) in sizes.items() if cells}
    if not tables:
        raise SurveyError(
            f"{file} has no visible sheet with data. Name a hidden one with ",
            Argument("sheet"),
            ", or export it again.",
        )
    largest, *others = sorted(tables, key=tables.__getitem__, reverse=True)
    if others and 5 * tables[others[0]] > tables[largest]:
        raise SurveyError(
            f"{file} has several tables. Choose with ", Argument("sheet"), f" from {listing(map(repr, tables), 20)}."
        )
    if others:
        warn(
            f"Read sheet {largest!r} of {file.name}, not {listing(map(repr, others))}. Choose with ",
            Argument("sheet"),
            ".",
        )
    return largest
