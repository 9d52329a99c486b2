"""The figures of the studies."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from scipy import special

from ..reporting.plots import BLUE, COLOURS, GREY, ORANGE, SKY, YELLOW, Figure, bin_edges, panels, plain
from .arguments import percent
from .methods import VARIANCE_ORDER
from .tables import in_order

MOST_PANELS = 30
_LOWEST_COVERAGE = 50
_MARKERS = "osD^vPX"


def dot_plot(
    frame: pd.DataFrame,
    value: str,
    series: str,
    facets: Sequence[str],
    label: str,
    reference: float | None = None,
    shared: Any = True,
) -> Figure:
    """Imputers down the side, a colour for each `series`, and a panel for each of the `facets`, the last across."""
    frame = frame.assign(rate=[percent(rate) + " blank" for rate in frame["rate"]]) if "rate" in frame else frame
    imputers, kinds = list(frame["imputer"].unique()), list(frame[series].unique())
    if frame[series].dtype == "category":
        kinds = [kind for kind in frame[series].cat.categories if kind in kinds]
    groups = list(in_order(frame, list(facets)).groupby(list(facets), sort=False)) if facets else [((), frame)]
    if len(groups) > MOST_PANELS:
        label += f" (the first {MOST_PANELS} of {len(groups)} panels)"
    groups = groups[:MOST_PANELS]
    across = min(frame[facets[-1]].nunique(), 4) if facets else 1
    across = across if across > 1 else min(len(groups), 3)
    if shared == "col" and frame[facets[-1]].nunique() != across:
        shared = False  # Wrapped panels put unlike things in one column.
    height = 1.0 + len(imputers) * (0.16 + 0.045 * len(kinds)) + 0.5 * (len(groups) <= across)
    figure, axes = panels(len(groups), across, (3.3 if across > 1 else 6, height), sharey=True, sharex=shared)
    offsets = (np.arange(len(kinds)) - (len(kinds) - 1) / 2) * 0.7 / len(kinds)
    for axis, (key, rows) in zip(axes, groups):
        colours = cycle(colour for colour in COLOURS if colour != YELLOW)
        for kind, offset, colour, marker in zip(kinds, offsets, colours, cycle(_MARKERS)):
            own = rows[rows[series] == kind]
            y = [imputers.index(name) + offset for name in own["imputer"]]
            margin = 1.96 * own[f"{value}_mcse"].fillna(0) if f"{value}_mcse" in own else None
            axis.errorbar(own[value], y, xerr=margin, fmt=marker, color=colour, ms=4, lw=1, label=plain(kind))
        _dress(axis, imputers, plain(", ".join(map(str, key))), reference)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=5, frameon=False, fontsize=9)
    figure.supxlabel(plain(label), fontsize=10)
    figure.set_layout_engine("constrained", hspace=0.06, wspace=0.05)
    return figure


def _dress(axis: Axes, imputers: list[str], title: str, reference: float | None) -> None:
    for row in range(0, len(imputers), 2):
        axis.axhspan(row - 0.5, row + 0.5, color="#f2f2f2", zorder=0, linewidth=0)
    if reference is not None:
        axis.axvline(reference, color=GREY, linestyle=":", linewidth=1)
    axis.set_yticks(range(len(imputers)), map(plain, imputers))
    axis.set_ylim(len(imputers) - 0.5, -0.5)
    axis.xaxis.set_major_locator(MaxNLocator(5))
    axis.tick_params(labelsize=9, labelbottom=True)
    axis.tick_params(axis="y", length=0)
    axis.set_title(title, fontsize=10)


def efficiency_plot(results: pd.DataFrame, design: str) -> Figure:
    rows = results[results["design"] == design]
    both = [rows.assign(measure=m, re=rows[m], re_mcse=rows[f"{m}_mcse"]) for m in ("re_true", "re_published")]
    return dot_plot(pd.concat(both), "re", "measure", ["rate", "variable"], "Relative efficiency (%)", 100, "col")


def standard_error_plot(results: pd.DataFrame) -> Figure:
    rows = results.assign(ratio=results["se_naive"] / results["se_complete"])
    return dot_plot(rows, "ratio", "design", ["rate", "variable"], "Naive SE / complete-data SE", 1)


def time_plot(times: pd.DataFrame) -> Figure:
    figure = dot_plot(times, "seconds", "rate", [], "Seconds for one imputation")
    figure.axes[0].set_xscale("log")
    return figure


def coverage_plot(results: pd.DataFrame, measure: str) -> Figure:
    label, reference = ("Coverage (%)", 95) if measure == "coverage" else ("Estimated SE / true SE", 1)
    facets = [name for name in ("rate", "statistic") if results[name].nunique() > 1]
    rows = results.assign(variance=pd.Categorical(results["variance"], VARIANCE_ORDER))
    if measure == "coverage" and (far := rows["coverage"] < _LOWEST_COVERAGE).any():
        # Methods that fail badly would squeeze the differences that matter into a corner.
        rows.loc[far, ["coverage", "coverage_mcse"]] = _LOWEST_COVERAGE, 0
        label += f"; values below {_LOWEST_COVERAGE} are drawn at {_LOWEST_COVERAGE}"
    figure = dot_plot(rows, measure, "variance", [*facets, "variable", "design"], label, reference)
    if measure == "coverage":
        figure.axes[0].set_xlim(max(figure.axes[0].get_xlim()[0], _LOWEST_COVERAGE - 2), 101)
    return figure


def comparison_plot(results: pd.DataFrame) -> Figure:
    rows = results.assign(size=[f"{size:,} rows" for size in results["size"]])
    rows["measure"] = rows["measure"].replace({"^nrmse ": "NRMSE ", "^misclassification ": "wrong "}, regex=True)
    if rows["rate"].hasnans:
        return dot_plot(rows.drop(columns="rate"), "value", "size", ["measure"], "Mean over the runs", shared=False)
    return dot_plot(rows, "value", "size", ["rate", "measure"], "Mean over the runs", shared="col")


def histograms(values: pd.DataFrame) -> Figure:
    figure, axes = _panel_for_each(values)
    for axis, (name, column) in zip(axes, values.items()):
        seen = column.dropna()
        axis.hist(seen, bin_edges(seen, 30), color=SKY, edgecolor="white", linewidth=0.4)
        axis.set(xlabel=plain(name), ylabel="rows")
    return figure


def normal_plots(values: pd.DataFrame) -> Figure:
    figure, axes = _panel_for_each(values)
    for axis, (name, column) in zip(axes, values.items()):
        ordered = np.sort(column.dropna())
        normal = special.ndtri((np.arange(len(ordered)) + 0.5) / len(ordered))
        axis.plot(normal, ordered, ".", color=BLUE, markersize=2.5)
        axis.plot(normal[[0, -1]], ordered.mean() + ordered.std() * normal[[0, -1]], color=ORANGE, linewidth=1.2)
        axis.set(xlabel="normal quantile", ylabel=plain(name))
    return figure


def _panel_for_each(values: pd.DataFrame) -> tuple[Figure, list[Axes]]:
    return panels(min(values.shape[1], MOST_PANELS), size=(3.3, 2.3))
