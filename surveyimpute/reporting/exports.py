"""A table as CSV, Markdown or LaTeX. The user's text stays text: never a formula, a link or a command."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

import pandas as pd

from ..errors import check_choice
from ..files.output import csv_text
from .tables import formatted, holds_figures

ENDINGS = {"csv": ".csv", "markdown": ".md", "latex": ".tex"}
_LINES_ON_A_PAGE = 40

# An underscore within a word is no emphasis, and a column's name stays readable without the backslash.
_MARKDOWN_MARKS = re.compile(r"[\\`*\[\]<>|~&$@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_LATEX_MARKS = str.maketrans(
    {mark: f"\\{mark}" for mark in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}", "`": r"\textasciigrave{}"}
)


@dataclass(frozen=True)
class Cells:
    """A table as text, which of its columns hold numbers, and how many at the left label the rows."""

    header: list[str]
    rows: list[list[str]]
    numeric: list[bool]
    labels: int

    @staticmethod
    def of(frame: pd.DataFrame) -> "Cells":
        rows = [[_one_line(cell) for cell in row] for row in formatted(frame).itertuples(index=False)]
        numeric = [holds_figures(column) for _, column in frame.items()]
        leading = len(list(takewhile(lambda dtype: not pd.api.types.is_numeric_dtype(dtype), frame.dtypes)))
        labels = max((i + 1 for i in range(leading) if not numeric[i]), default=0) if any(numeric) else 0
        return Cells([_one_line(name) for name in frame.columns], rows, numeric, labels)

    def grouped_rows(self) -> Iterator[tuple[list[str], bool]]:
        """Each row without the leading labels that repeat the row above, and whether it starts a new group."""
        last = max(self.labels - 1, 0)
        repeats = [0] * bool(self.rows) + [
            next((i for i in range(last) if row[i] != above[i]), last) for above, row in zip(self.rows, self.rows[1:])
        ]
        deepest = max(repeats, default=0)
        for number, (row, repeated) in enumerate(zip(self.rows, repeats)):
            yield [""] * repeated + row[repeated:], number > 0 and repeated < deepest


def markdown_text(frame: pd.DataFrame, title: str = "") -> str:
    """A pipe table, as GitHub and pandoc read it."""
    cells = Cells.of(frame)
    header, *rows = (list(map(_markdown, row)) for row in [cells.header, *cells.rows])
    rule = ["---:" if numeric else "---" for numeric in cells.numeric]
    caption = f"**{_markdown(_one_line(title))}**\n\n" * bool(title)
    return caption + "".join(f"| {' | '.join(row)} |\n" for row in [header, rule, *rows])


def latex_text(frame: pd.DataFrame, title: str = "") -> str:
    """A `tabular` with the rules of booktabs, in a captioned `table` if it has a title; past a page, a `longtable`."""
    cells, body = Cells.of(frame), []
    sides = "".join("r" if numeric else "l" for numeric in cells.numeric)
    head = [r"\toprule", _latex_row(cells.header, [False] * len(cells.header)), r"\midrule"]
    for row, starts_group in cells.grouped_rows():
        body += [r"\addlinespace"] * starts_group + [_latex_row(row, cells.numeric)]
    caption = rf"\caption{{{_one_line(title).translate(_LATEX_MARKS)}}}"
    if len(body) > _LINES_ON_A_PAGE:
        first = [rf"{caption} \\", *head, r"\endfirsthead"] * bool(title)
        lines = [rf"\begin{{longtable}}{{{sides}}}", *first, *head, r"\endhead", *body, r"\bottomrule"]
        return "\n".join([*lines, r"\end{longtable}", ""])
    lines = [rf"\begin{{tabular}}{{{sides}}}", *head, *body, r"\bottomrule", r"\end{tabular}"]
    if title:
        lines = [r"\begin{table}", r"\centering", caption, *lines, r"\end{table}"]
    return "\n".join([*lines, ""])


def table_text(frame: pd.DataFrame, format: str, title: str = "") -> str:
    """The table as "csv", with every digit, or as "markdown" or "latex", rounded and with the title."""
    check_choice("format", format, ENDINGS)
    return csv_text(frame) if format == "csv" else (markdown_text if format == "markdown" else latex_text)(frame, title)


def _one_line(text: object) -> str:
    return " ".join(str(text).split())


def _markdown(text: str) -> str:
    return _MARKDOWN_MARKS.sub(r"\\\g<0>", text)


def _latex_row(row: list[str], numeric: list[bool]) -> str:
    escaped = [cell.translate(_LATEX_MARKS) for cell in row]
    signed = [re.sub(r"^-(?=\d)", "$-$", cell) if number else cell for cell, number in zip(escaped, numeric)]
    return " & ".join(signed) + r" \\"
