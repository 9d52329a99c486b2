"""Result frames as readable text and HTML."""

import re
import textwrap
from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

import numpy as np
import pandas as pd

_MOST_ROWS = 200
_FIGURE = re.compile(r"-|<?[-+]?[\d,]*\.?\d+(e[-+]?\d+)?%?( \(.*\))?")
_IN_UNITS = ("estimate", "se", "ci_low", "ci_high", "se_naive")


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


def text_table(frame: pd.DataFrame, title: str = "", notes: Sequence[str] = ()) -> str:
    shown = formatted(frame.head(_MOST_ROWS))
    lines = [""] * (len(shown) + 1)
    for name, column in shown.items():
        texts = [" ".join(str(text).split()) for text in [name, *column]]
        pad = str.rjust if holds_figures(frame[name].head(_MOST_ROWS)) else str.ljust
        width = max(map(len, texts))
        lines = [f"{line}{pad(text, width)}  " for line, text in zip(lines, texts)]
    wrapped = [textwrap.fill(note, 100, subsequent_indent="  ") for note in _with_remainder(frame, notes)]
    return "\n".join([title] * bool(title) + [line.rstrip() for line in lines] + wrapped)


def html_table(frame: pd.DataFrame, title: str = "", notes: Sequence[str] = ()) -> str:
    shown = frame.head(_MOST_ROWS)
    sides = ["right" if holds_figures(column) else "left" for _, column in shown.items()]

    def row(tag: str, texts: Iterable[Any]) -> str:
        cells = (f'<{tag} style="text-align: {side}">{escape(str(text))}</{tag}>' for text, side in zip(texts, sides))
        return f"<tr>{''.join(cells)}</tr>"

    body = "".join(row("td", texts) for texts in formatted(shown).itertuples(index=False))
    table = f"<table><thead>{row('th', shown.columns)}</thead><tbody>{body}</tbody></table>"
    remarks = "".join(f"<p><small>{escape(note)}</small></p>" for note in _with_remainder(frame, notes))
    return f"<div>{f'<p><strong>{escape(title)}</strong></p>' * bool(title)}{table}{remarks}</div>"


def _with_remainder(frame: pd.DataFrame, notes: Sequence[str]) -> list[str]:
    more = len(frame) - _MOST_ROWS
    return [f"... and {more:,} more rows; to_frame() or --format csv gives them all."] * (more > 0) + list(notes)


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
        return f"{value:.1%}"
    if name == "p_value":
        return "<0.0001" if value < 1e-4 else f"{value:.4f}"
    if name == "df":
        return f"{value:.1f}".removesuffix(".0")
    return f"{value:.2f}" if name == "deff" else f"{value:,.0f}" if abs(value) >= 1e5 else f"{value:.5g}"


class Tabular:
    """A result that prints as a table, in a terminal and in a notebook."""

    title: str = ""
    notes: Sequence[str] = ()

    def to_frame(self) -> pd.DataFrame:
        raise NotImplementedError

    def display_frame(self) -> pd.DataFrame:
        """The frame as it is shown."""
        return self.to_frame()

    def __repr__(self) -> str:
        return text_table(self.display_frame(), self.title, self.notes)

    def _repr_html_(self) -> str:
        return html_table(self.display_frame(), self.title, self.notes)
