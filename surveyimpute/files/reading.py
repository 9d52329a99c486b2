"""`read`: choose the reader by the file's name, then apply labels and missing codes."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from ..errors import Argument, Message, SurveyError, check_choice, check_count
from ..progress import working
from .request import ColumnNames, MissingCodes, Request, as_list

if TYPE_CHECKING:
    import pandas as pd

    from .labels import Contents

_COMPRESSED = (".gz", ".bz2", ".xz", ".zip")
_FORMATS = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt", *_COMPRESSED), "CSV"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "Excel"),
    **dict.fromkeys((".parquet", ".pq"), "Parquet"),
    **dict.fromkeys((".xpt", ".sas7bdat"), "SAS"),
    **dict.fromkeys((".sav", ".zsav"), "SPSS"),
    ".dta": "Stata",
    **dict.fromkeys((".rda", ".rdata", ".rds"), "R"),
}
_FORMATS_OF_OPTION = {
    "sep": ("CSV",),
    "decimal": ("CSV", "Excel"),
    "header": ("CSV", "Excel"),
    "skip": ("CSV", "Excel"),
    "encoding": ("CSV", "SAS", "SPSS", "Stata", "R"),
    "sheet": ("Excel",),
    "table": ("R",),
}


def read(
    path: str | os.PathLike[str],
    missing_codes: MissingCodes = None,
    reasons: ColumnNames = None,
    *,
    text: ColumnNames = None,
    sep: str | None = None,
    decimal: Literal[".", ","] | None = None,
    encoding: str | None = None,
    header: int | None = None,
    skip: int | Iterable[int] | None = None,
    sheet: str | int | None = None,
    table: str | None = None,
) -> pd.DataFrame:
    """Read a CSV, Excel, Parquet, SAS, SPSS, Stata or R file.

    Codes that the file declares missing become blanks. Labels are kept in the frame's `attrs`.

    Parameters
    ----------
    path : str or path
        The file. Its ending gives the format.
    missing_codes : mapping or "labelled", optional
        Further codes to make blank, as `{"educ": [7, 9]}`. "labelled", for the whole argument or for a column's codes,
        means those whose labels say refused, don't know, not applicable and the like.
    reasons : str or list of str, optional
        Columns that gain a `<column>_reason`, with the code behind each blank.
    text : str or list of str, optional
        Columns to keep exactly as typed. These three arguments take patterns of columns, such as "V16*", and each may
        be a function of the file's column names.
    sep : str, optional
        The character between a CSV file's cells; by default it is found from the file.
    decimal : {".", ","}, optional
        The decimal mark; by default it is found from the numbers.
    encoding : str, optional
        The text encoding, such as "cp1252", of a file that is not UTF-8 and does not state its own.
    header : int, optional
        The line with the column names, counting from 1.
    skip : int or list of int, optional
        Lines to leave out.
    sheet : str or int, optional
        A workbook's sheet, by name or counting from 1.
    table : str, optional
        The name of a data frame in an R file.

    Returns
    -------
    pandas.DataFrame

    Examples
    --------
    >>> si.write(pd.DataFrame({"educ": [1, 9, 3]}), "survey.csv")
    >>> si.read("survey.csv", missing_codes={"educ": [7, 9]})["educ"].tolist()
    [1.0, nan, 3.0]
    """
    from .labels import labelled_frame

    if not isinstance(path, str | os.PathLike):
        raise SurveyError(f"A {type(path).__name__} cannot be read. Give the path of a file.")
    file, request = Path(path).expanduser(), Request(missing_codes, reasons, text)
    given = (sep, decimal, header, as_list(skip) or None, encoding, sheet, table)
    options = {name: value for name, value in zip(_FORMATS_OF_OPTION, given) if value is not None}
    _check_readable(file)
    kind = _format_of(file)
    _check_options(options, kind, file)
    try:
        contents = _contents(file, kind, request, options)
    except (SurveyError, Warning, MemoryError, ImportError):
        raise
    except Exception as error:  # Each library has its own exceptions for a damaged file.
        remedy = "Check that it is complete and of that format"
        if kind in _FORMATS_OF_OPTION["encoding"]:
            remedy += Message(", or name its text encoding, such as ", Argument("encoding", "cp1252"))
        raise SurveyError(f"Cannot read {file} as {kind} data: {str(error).rstrip('.')}. ", remedy, ".") from error
    if not len(contents.index):
        raise SurveyError(f"{file} has no rows of data. Export it again.")
    return labelled_frame(contents, request)


def takes_option(file: Path, name: str) -> bool:
    """Whether this keyword of `read` means anything for the file's format."""
    return _FORMATS.get(file.suffix.lower()) in _FORMATS_OF_OPTION[name]


def _check_readable(file: Path) -> None:
    try:
        with file.open("rb") as stream:
            is_empty = not stream.read(1)
    except OSError as error:
        raise SurveyError(
            f"Cannot read {file}: {error.strerror}. Give the path of a file that you may read."
        ) from error
    if is_empty:
        raise SurveyError(f"{file} is empty. Export or download it again.")


def _format_of(file: Path) -> str:
    ending, inner = file.suffix.lower(), Path(file.stem).suffix.lower()
    if ending not in _FORMATS:
        raise SurveyError(f"Cannot tell the format of {file} from its name. It must end in {', '.join(_FORMATS)}.")
    if ending in _COMPRESSED and _FORMATS.get(inner, "CSV") != "CSV":
        raise SurveyError(f"{file} is a compressed {_FORMATS[inner]} file. Unpack it first.")
    return _FORMATS[ending]


def _check_options(options: dict[str, Any], kind: str, file: Path) -> None:
    for name in options:
        if kind not in _FORMATS_OF_OPTION[name]:
            raise SurveyError(Argument(name), f" does not apply to {file.name}, which holds {kind} data. Leave it out.")
    check_choice("decimal", options.get("decimal", "."), (".", ","))
    check_count("header", options.get("header", 1))
    for line in options.get("skip", ()):
        check_count("skip", line)


@working("Reading")
def _contents(file: Path, kind: str, request: Request, options: dict[str, Any]) -> Contents:
    if kind == "CSV":
        from .delimited import read_delimited

        return read_delimited(file, request, **options)
    if kind == "Excel":
        from .excel import read_excel

        return read_excel(file, request, **options)
    if kind == "R":
        from .r_data import read_r

        return read_r(file, **options)
    if kind == "Parquet":
        from .parquet import read_parquet

        return read_parquet(file)
    from .statistical import read_statistical

    return read_statistical(file, kind, request, **options)
