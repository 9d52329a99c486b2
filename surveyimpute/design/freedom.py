"""A design's degrees of freedom: the PSUs less the strata, counting only those that hold a row in use."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Floats, Ints, frozen, simple_kernel
from ..cells import Cells
from ..codes import as_codes, cross, sum_by

UNCLUSTERED = 0  # under supplied replicates, the one code shared by all rows that are PSUs of their own


class Support(NamedTuple):
    """For each parameter: its rows, its degrees of freedom, and whether all its rows lie in one sampled PSU."""

    n: Floats
    df: Floats
    one_psu: Bools


@dataclass(frozen=True, eq=False)
class Strata:
    """The stratum of each sampling unit, and the strata that were taken with certainty."""

    of_unit: Ints
    certain: Bools

    def pairs(self, cells: Cells, every: bool = False) -> tuple[Ints, Ints, Ints]:
        """Each cell's pair of stratum and group, then the two parts of each pair, or of `every` possible one."""
        count = len(self.certain)
        if every:
            keys = self.of_unit.take(cells.unit) * cells.n_groups + cells.group
            return keys, *np.divmod(np.arange(count * cells.n_groups), max(cells.n_groups, 1))
        if self not in cells.cache:
            if cells.n_groups == 1 and len(cells) == len(self.of_unit):
                cells.cache[self] = self.of_unit, np.arange(count), np.zeros(count, np.intp)
            else:
                cells.cache[self] = cross(self.of_unit.take(cells.unit), count, cells.group, cells.n_groups)
        return cells.cache[self]


@dataclass(frozen=True, eq=False)
class Usage:
    """The rows that each parameter uses in each PSU. `counts` has a row for each of a group's parameters.

    An agency's replicates have no `strata`, and their degrees of freedom are the `fixed_df`.
    """

    cells: Cells
    counts: Floats
    strata: Strata | None
    fixed_df: float | None

    def support(self) -> Support:
        cells, counts = self.cells, self.counts
        if self.strata is None:
            psus = np.where(cells.unit == UNCLUSTERED, counts, counts > 0)
            n, psus = (sum_by(cells.group, part, cells.n_groups).T.ravel() for part in (counts, psus))
            return Support(n, np.full(len(n), self.fixed_df, float), psus == 1)
        pair, stratum, group = self.strata.pairs(cells)
        rows, psus = np.zeros((2, len(counts), len(stratum)))
        _tally(rows, psus, as_codes(pair), frozen(counts))
        parts = np.concatenate([rows, psus, psus > 0, psus * self.strata.certain[stratum]])
        sums = sum_by(group, parts, cells.n_groups).reshape(4, len(counts), cells.n_groups)
        n, psus, strata, certain = sums.transpose(0, 2, 1).reshape(4, -1)
        return Support(n, psus - strata, (psus == 1) & (certain == 0))

    def combined(self, used: Bools, support: Support) -> tuple["Usage", Support]:
        """For functions of the parameters, each of which draws on those that its row of `used` marks."""
        from scipy import sparse

        cells, width = self.cells, len(self.counts)
        by_group = used.reshape(len(used), cells.n_groups, width)
        # The parameters of one group share their rows, so the group counts once: by its fullest parameter.
        sizes = np.where(by_group, support.n.reshape(-1, width), -1)
        fullest = by_group & (np.arange(width) == sizes.argmax(axis=2)[..., None])
        # Each matrix is given by its rows, which scipy takes without sorting or copying them.
        order, lengths = np.argsort(cells.group, kind="stable"), np.bincount(cells.group, minlength=cells.n_groups)
        parts = self.counts[:, order].ravel(), np.tile(cells.unit[order], width), _starts(np.tile(lengths, width))
        by_parameter = sparse.csr_array(parts, (used.shape[1], cells.unit.max(initial=0) + 1))
        _, group, parameter = np.nonzero(fullest)
        parts = np.ones(len(group)), parameter * cells.n_groups + group, _starts(fullest.sum(axis=(1, 2)))
        rows = sparse.csr_array(parts, used.shape) @ by_parameter
        function = np.repeat(np.arange(len(used)), np.diff(rows.indptr))
        together = Cells(np.empty(0, np.intp), rows.indices, function, len(used))
        usage = Usage(together, rows.data[None], self.strata, self.fixed_df)
        _, df, one_psu = usage.support()
        return usage, Support((sizes * fullest).sum(axis=(1, 2)), df, one_psu & (used @ support.one_psu))

    def without_rows(self) -> "Usage":
        cells = Cells(np.empty(0, np.intp), self.cells.unit, self.cells.group, self.cells.n_groups)
        return Usage(cells, self.counts, self.strata, self.fixed_df)


def _starts(lengths: Ints) -> Ints:
    return np.append(0, np.cumsum(lengths))


@simple_kernel
def _tally(rows: Floats, psus: Floats, pair: Ints, counts: Floats) -> None:
    for j in range(len(counts)):
        for c in range(len(pair)):
            rows[j, np.uintp(pair[c])] += counts[j, c]
            psus[j, np.uintp(pair[c])] += counts[j, c] > 0
