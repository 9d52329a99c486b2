"""Plots of estimates and imputations. Each returns a figure that no window or global state holds."""

from collections.abc import Mapping, Sequence
from io import BytesIO
from math import ceil
from typing import Any

import matplotlib.figure
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ..errors import Argument, SurveyError
from .tables import percentage

# Okabe and Ito's colours, which stay apart under colour blindness.
BLUE, ORANGE, GREEN, PINK, SKY, RED, YELLOW, GREY = COLOURS = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#CC79A7",
    "#56B4E9",
    "#D55E00",
    "#F0E442",
    "#777777",
)
MOST_ROWS = 150


class Figure(matplotlib.figure.Figure):
    """A notebook shows it even when pyplot has not been imported."""

    def _repr_png_(self) -> bytes:
        image = BytesIO()
        self.savefig(image, format="png", dpi=110)
        return image.getvalue()


def panels(
    count: int, columns: int = 3, size: tuple[float, float] = (3.6, 2.8), **shared: Any
) -> tuple[Figure, list[Axes]]:
    """`count` panels of `size` inches each."""
    columns = min(columns, count)
    rows = ceil(count / columns)
    figure = Figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **shared).ravel())
    for extra in axes[count:]:
        extra.remove()
    for axis in axes[:count]:
        axis.spines[["top", "right"]].set_visible(False)
    return figure, axes[:count]


def plain(text: Any) -> str:
    """The user's text, safe from being read as mathematics."""
    return str(text).replace("$", r"\$")


def interval_plot(frame: pd.DataFrame, labels: Sequence[Any], title: str, notes: Sequence[str]) -> Figure:
    if not 0 < len(frame) <= MOST_ROWS:
        raise SurveyError(
            f"A plot can show 1 to {MOST_ROWS} figures, and there are {len(frame):,}. Choose some with ",
            Argument("where"),
            ".",
        )
    figure, (axis,) = panels(1, size=(7, 1.7 + 0.32 * len(frame)))
    shown = [name for name in labels if frame[name].nunique() > 1] or labels
    y = np.arange(len(frame))
    axis.hlines(y, frame["ci_low"], frame["ci_high"], BLUE, linewidth=2, label="interval")
    if "se_naive" in frame and (frame["se_naive"] < frame["se"]).any():
        axis.hlines(y + 0.2, frame["naive_low"], frame["naive_high"], ORANGE, linewidth=2, label="naive interval")
        figure.legend(loc="outside lower center", ncols=2, frameon=False)
    axis.plot(frame["estimate"], y, "o", color=BLUE)
    axis.set_yticks(y, [plain(" / ".join(map(str, row))) for row in frame[shown].itertuples(index=False)])
    axis.set(ylim=(len(frame) - 0.4, -0.6), ylabel=plain(" / ".join(str(name) for name in shown if name != "variable")))
    common = [plain(frame[name].iloc[0]) for name in labels if name not in shown]
    axis.set_xlabel(", ".join(common))
    is_naive = any(note.startswith("NAIVE") for note in notes)
    axis.set_title(plain(f"{title} (naive standard errors)" if is_naive else title))
    axis.grid(axis="x", alpha=0.3)
    return figure


def sensitivity_plot(frame: pd.DataFrame, column: Any, title: str) -> Figure:
    labels = list(frame.columns[1 : frame.columns.get_loc("estimate")])
    groups = list(frame.groupby(labels, sort=False, observed=True))[:24]
    figure, axes = panels(len(groups), size=(5.5, 3.6) if len(groups) == 1 else (3.6, 2.8), sharex=True)
    for axis, (key, rows) in zip(axes, groups):
        rows = rows.sort_values("shift")
        axis.fill_between(rows["shift"], rows["ci_low"], rows["ci_high"], color=SKY, alpha=0.35, linewidth=0)
        axis.plot(rows["shift"], rows["estimate"], "o-", color=BLUE, markersize=4)
        axis.axvline(0, color=GREY, linestyle=":")
        axis.set_title(plain(" / ".join(map(str, key))), fontsize=10)
    figure.suptitle(plain(f"{title}, with its interval"))
    figure.supxlabel(plain(f"Shift of the imputed values of {column} (0 is missing at random)"), fontsize=10)
    return figure


def pattern_plot(blank: pd.DataFrame, most: int = 15) -> Figure:
    """The most common patterns of blanks, one a row."""
    counts = blank.value_counts()
    grid = counts.head(most).index.to_frame().to_numpy()
    figure, (axis,) = panels(1, size=(max(2.8 + 0.42 * grid.shape[1], 4.6), 1.9 + 0.3 * len(grid)))
    axis.pcolormesh(grid, cmap=ListedColormap([SKY, RED]), vmin=0, vmax=1, edgecolors="white", linewidth=2)
    names = [plain(f"{name} ({percentage(share, 0)})") for name, share in blank.mean().items()]
    axis.set_xticks(np.arange(grid.shape[1]) + 0.5, names, rotation=40, ha="right", rotation_mode="anchor")
    axis.set_yticks(
        np.arange(len(grid)) + 0.5, [f"{count:,} ({percentage(count / len(blank))})" for count in counts.head(most)]
    )
    axis.set(
        ylabel="rows",
        title="Observed (blue) and blank (red)" + (f"\n{most} of {len(counts)} patterns" if len(counts) > most else ""),
    )
    axis.invert_yaxis()
    axis.spines[:].set_visible(False)
    axis.tick_params(length=0)
    return figure


def imputed_plot(parts: Mapping[Any, tuple[Any, Any, Sequence[Any]]]) -> Figure:
    """For each column: its labels if any, its observed values with their weights, and the same for each imputation."""
    figure, axes = panels(len(parts), size=(4.4, 3.2))
    for axis, (name, (labels, observed, completions)) in zip(axes, parts.items()):
        imputed = tuple(np.concatenate(part) for part in zip(*completions))
        samples = [
            (values[kept], w[kept]) for values, w in (observed, imputed) for kept in [~np.isnan(values) & (w > 0)]
        ]
        everything = np.concatenate([values for values, _ in samples])
        distinct = np.unique(everything)
        discrete = labels is not None or len(distinct) <= 15
        edges = np.append(distinct, np.inf) if discrete else bin_edges(everything, 25, tail=0.001)
        for side, (values, weights), colour, label in zip(
            (-0.2, 0.2), samples, (BLUE, ORANGE), ("observed", "imputed")
        ):
            shares = np.histogram(values, edges, weights=weights)[0] / (weights.sum() or 1)
            if discrete:
                axis.bar(np.arange(len(distinct)) + side, shares, 0.4, color=colour, label=label)
            else:
                axis.stairs(shares, edges, color=colour, linewidth=2, label=label)
        if discrete:
            names = [f"{value:g}" if labels is None else plain(labels[int(value)]) for value in distinct]
            axis.set_xticks(range(len(names)), names, rotation=30 * (sum(map(len, names)) > 30))
        axis.yaxis.set_major_formatter(PercentFormatter(1))
        axis.set(xlabel=plain(name), ylabel="weighted share")
    axes[0].legend(frameon=False)
    return figure


def bin_edges(values: Any, count: int, tail: float = 0.0) -> Any:
    """Whole numbers get bins of a whole width; other widths would show a comb that is not in the data."""
    low, high = np.quantile(values, [tail, 1 - tail])
    if (values % 1).any():
        return np.linspace(low, high + 1e-12, count + 1)
    width = max(ceil((high - low) / count), 1)
    return np.arange(np.floor(low) - 0.5, high + width, width)


def convergence_plot(names: Sequence[Any], trace: Any) -> Figure:
    """The imputed values' mean and SD in each round. `trace` is imputations by rounds by columns by (mean, SD)."""
    figure, axes = panels(2 * len(names), columns=2, size=(4, 2.3), sharex=True)
    for i, axis in enumerate(axes):
        axis.plot(np.arange(1, trace.shape[1] + 1), trace[:, :, i // 2, i % 2].T, ".-", color=BLUE, alpha=0.5)
        axis.set_title(f"{plain(names[i // 2])}: {('mean', 'standard deviation')[i % 2]}", fontsize=10)
        axis.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    figure.supxlabel(
        "Round. Each line is one completion's imputed values; they should mingle, without a trend.", fontsize=10
    )
    return figure


def explanation_plot(title: str, strata: pd.DataFrame | None, replicates: pd.DataFrame | None) -> Figure:
    figure, (axis,) = panels(1, size=(7.5, 3.4))
    if strata is not None:
        largest = strata.nlargest(40, "variance")
        axis.bar(range(len(largest)), largest["share"], color=BLUE)
        axis.set_xticks(range(len(largest)), map(plain, largest["stratum"]), rotation=90 * (len(largest) > 12))
        axis.yaxis.set_major_formatter(PercentFormatter(1))
        axis.set(xlabel="stratum", ylabel="share of the sampling variance")
    elif replicates is not None:
        axis.hist(replicates["value"].dropna(), bins=25, color=SKY)
        axis.axvline((replicates["value"] - replicates["change"]).median(), color=BLUE, label="full sample")
        axis.set(xlabel="estimate in a replicate", ylabel="replicates")
        axis.legend(frameon=False)
    axis.set_title(plain(title))
    return figure
