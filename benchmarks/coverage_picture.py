"""Draw docs/images/coverage.png from the table of four designs in docs/coverage.md."""

import re
from pathlib import Path

import numpy as np

from surveyimpute.reporting.plots import BLUE, GREY, ORANGE, panels

DOCS = Path(__file__).parents[1] / "docs"


def main():
    table = re.search(r"(?m)(^\|.*\n)+", (DOCS / "coverage.md").read_text("utf-8").split("## Four designs")[1])[0]
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()[2:]]
    means = [row for row in rows if row[1] == "mean"]
    figure, (axis,) = panels(1, size=(7.2, 2.7))
    y = np.arange(len(means))
    naive, reimputed = (np.array([float(row[column]) for row in means]) for column in (3, 4))
    axis.axvline(95, color=GREY, linestyle=":")
    axis.hlines(y, naive, reimputed, "0.85", linewidth=3, zorder=1)
    axis.plot(naive, y, "s", color=ORANGE, markersize=8, label="filled values taken as observed")
    axis.plot(reimputed, y, "o", color=BLUE, markersize=9, label="re-imputed (the default)")
    axis.set_yticks(y, [row[0] for row in means])
    axis.set(ylim=(len(y) - 0.5, -0.5), xlabel="95% intervals that hold the true mean, % of 1,000 samples")
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    figure.savefig(DOCS / "images" / "coverage.png", dpi=100)


if __name__ == "__main__":
    main()
