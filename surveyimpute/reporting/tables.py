"""Result frames as readable text and HTML."""

import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..errors import Message, Phrase

_MOST_ROWS = 200
_MOST_PERCENT_DECIMALS = 3
_FIGURE = re.compile(r"-|[<>]?[-+]?[\d,]*\.?\d+(e[-+]?\d+)?%?( \(.*\))?")
_IN_UNITS = ("estimate", "se", "ci_low", "ci_high", "se_naive")
_NOTEBOOK_TABLE = """<div>
{% if title %}<p><strong>{{ title }}</strong></p>{% endif %}
<table><thead><tr>
{% for name in cells.header %}<th style="text-align: {{ cells.sides[loop.index0] }}">{{ name }}</th>{% endfor %}
</tr></thead><tbody>
{% for row in cells.rows %}<tr>
{% for cell in row %}<td style="text-align: {{ cells.sides[loop.index0] }}">{{ cell }}</td>{% endfor %}
</tr>{% endfor %}
</tbody></table>
{% for note in notes %}<p><small>{{ note }}</small></p>{% endfor %}
</div>"""


@dataclass(frozen=True)
class Cells:
    """A table as text, which of its columns hold numbers, and how many at the left label the rows."""

    header: list[str]
    rows: list[list[str]]
    numeric: list[bool]
    labels: int

    @staticmethod
    def of(frame: pd.DataFrame) -> "Cells":
        rows = [[one_line(cell) for cell in row] for row in formatted(frame).itertuples(index=False)]
        numeric = [holds_figures(column) for _, column in frame.items()]
        leading = len(list(takewhile(lambda dtype: not pd.api.types.is_numeric_dtype(dtype), frame.dtypes)))
        labels = max((i + 1 for i in range(leading) if not numeric[i]), default=0) if any(numeric) else 0
        return Cells([one_line(name) for name in frame.columns], rows, numeric, labels)

    @property
    def sides(self) -> list[str]:
        return ["right" if numeric else "left" for numeric in self.numeric]

    def grouped_rows(self) -> Iterator[tuple[list[str], bool]]:
        """Each row without the leading labels that repeat the row above, and whether it starts a new group."""
        last = max(self.labels - 1, 0)
        repeats = [0]
        for above, row in pairwise(self.rows):
            repeats.append(next((i for i in range(last) if row[i] != above[i]), last))
        deepest = max(repeats)
        for number, (row, repeated) in enumerate(zip(self.rows, repeats)):
            yield [""] * repeated + row[repeated:], number > 0 and repeated < deepest


def formatted(frame: pd.DataFrame) -> pd.DataFrame:
    """Every cell as text. An estimate gets as many decimals as show four digits of its standard error."""
    cells = {}
    for name, column in frame.items():
        if name in _IN_UNITS and "se" in frame:
            scales = frame["se"].where(frame["se"] > 1e-9 * frame["estimate"].abs(), frame["estimate"].abs() / 100)
            cells[name] = [_to_scale(value, scale) for value, scale in zip(column, scales)]
        else:
            cells[name] = [_cell(name, value) for value in column]
    return pd.DataFrame(cells, columns=frame.columns)


def holds_figures(column: pd.Series) -> bool:
    """Whether a column is numbers, or text such as "97.1 (0.4)", and so is aligned to the right."""
    texts = (_cell(column.name, value) for value in column)
    return pd.api.types.is_numeric_dtype(column) or all(_FIGURE.fullmatch(text) for text in texts if text)


def text_table(
    frame: pd.DataFrame, title: str = "", notes: Sequence[str] = (), wording: Callable[[str], str] = str
) -> str:
    """The table under its title and above its notes, each of which is put in the reader's `wording`."""
    from tabulate import tabulate

    cells = Cells.of(frame.head(_MOST_ROWS))
    # The header goes in as a row, because tabulate would widen each column by two for it.
    table = tabulate([cells.header, *cells.rows], tablefmt="plain", colalign=cells.sides, disable_numparse=True)
    wrapped = [textwrap.fill(wording(note), 100, subsequent_indent="  ") for note in _with_remainder(frame, notes)]
    return "\n".join(filter(None, [title, table, *wrapped]))


def html_table(frame: pd.DataFrame, title: str = "", notes: Sequence[str] = ()) -> str:
    from jinja2 import Template

    template = Template(_NOTEBOOK_TABLE.replace("\n", ""), autoescape=True)
    return template.render(title=title, cells=Cells.of(frame.head(_MOST_ROWS)), notes=_with_remainder(frame, notes))


def one_line(text: object) -> str:
    return " ".join(str(text).split())


def percentage(share: float, decimals: int = 1) -> str:
    """A share as a percentage, with as many more decimals as keep one below 1 from printing as 100%."""
    while share < 1 and round(100 * share, decimals) >= 100:
        if decimals >= _MOST_PERCENT_DECIMALS:
            return f">{1 - 10 ** -(decimals + 2):.{decimals}%}"
        decimals += 1
    return f"{share:.{decimals}%}"


def _with_remainder(frame: pd.DataFrame, notes: Sequence[str]) -> Sequence[str]:
    more = len(frame) - _MOST_ROWS
    if more <= 0:
        return notes
    return [Message(f"... and {more:,} more rows; ", Phrase("to_frame()", "--format csv"), " gives them all."), *notes]


def _to_scale(value: float, scale: float) -> str:
    if np.isnan(value):
        return "-"
    if not 0 < scale < np.inf:
        return f"{value:.6g}"
    decimals = 3 - int(np.floor(np.log10(scale)))
    return f"{value:.4e}" if decimals > 10 else f"{value:,.{max(decimals, 0)}f}"


def _cell(name: Any, value: Any) -> str:
    if not isinstance(value, float):
        return "-" if value is None or value is pd.NA else str(value)
    if np.isnan(value):
        return "-"
    if name in ("imputation_share", "share"):
        return percentage(value)
    if name == "p_value":
        return "<0.0001" if value < 1e-4 else f"{value:.4f}"
    if name == "df":
        return f"{value:.1f}".removesuffix(".0")
    if name == "deff":
        return f"{value:.2f}"
    return f"{value:,.0f}" if abs(value) >= 1e5 else f"{value:.5g}"


class Displayed(NamedTuple):
    frame: pd.DataFrame
    title: str
    notes: Sequence[str]


class Tabular:
    """A result that prints as a table, in a terminal and in a notebook."""

    title: str = ""
    notes: Sequence[str] = ()

    def to_frame(self) -> pd.DataFrame:
        raise NotImplementedError

    def display_frame(self) -> pd.DataFrame:
        """The frame as it is shown."""
        return self.to_frame()

    def displayed(self) -> list[Displayed]:
        """The tables that are shown, of which most results have one."""
        return [Displayed(self.display_frame(), self.title, self.notes)]

    def __repr__(self) -> str:
        return "\n\n".join(text_table(*table) for table in self.displayed())

    def _repr_html_(self) -> str:
        return "".join(html_table(*table) for table in self.displayed())
