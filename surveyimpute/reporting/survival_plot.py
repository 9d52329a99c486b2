"""Survival curves, one for each group."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import PercentFormatter

from ..errors import Argument, SurveyError
from .plots import COLOURS, Figure, panels, plain

MOST_CURVES = 24


def survival_plot(frame: pd.DataFrame, groups: Sequence[Any], title: str, is_whole: bool) -> Figure:
    """Steps within bands if the frame has the `whole` curve; otherwise its points, each with its interval."""
    curves = list(frame.groupby(list(groups), sort=False, observed=True)) if groups else [((), frame)]
    if not 0 < len(curves) <= MOST_CURVES:
        raise SurveyError(
            f"A plot can show 1 to {MOST_CURVES} curves, and there are {len(curves):,}. Choose some with ",
            Argument("where"),
            ".",
        )
    figure, (axis,) = panels(1, size=(7, 4.2))
    styles = ((colour, line) for line in cycle(["-", "--", ":"]) for colour in COLOURS)
    lines = []
    for (_, rows), (colour, line) in zip(curves, styles):
        rows = rows.dropna(subset="estimate").sort_values("level")
        times = np.append(0, rows["level"])
        share, low, high = (np.append(1, rows[name]) for name in ("estimate", "ci_low", "ci_high"))
        if is_whole:
            alive = slice(np.count_nonzero(share > 0) + 1)  # the band ends where the curve reaches 0
            axis.fill_between(times[alive], low[alive], high[alive], step="post", color=colour, alpha=0.18, linewidth=0)
            lines += axis.step(times, share, where="post", color=colour, linestyle=line)
        else:
            axis.vlines(times, low, high, colour, linewidth=2, alpha=0.6)
            lines += axis.plot(times, share, marker="o", markersize=4, color=colour, linestyle=line, linewidth=1)
    if groups:
        names = [plain(" / ".join(map(str, key))) for key, _ in curves]
        heading = plain(" / ".join(map(str, groups)))
        figure.legend(lines, names, title=heading, loc="outside right center", frameon=False)
    axis.set(xlabel=plain(frame["variable"].iloc[0]), ylabel="Share without the event", title=plain(title))
    axis.set_xlim(left=0)
    axis.set_ylim(max(axis.get_ylim()[0], 0), 1.005)
    axis.yaxis.set_major_formatter(PercentFormatter(1))
    axis.grid(axis="y", alpha=0.3)
    return figure
