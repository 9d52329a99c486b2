"""A model's coefficients in each group, as a function of the weights."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...arrays import Bools, Floats, Ints, frozen, kernel
from ...cells import Cells, Evaluation, Groups, Statistic, Units
from ...codes import as_codes
from ...errors import listing
from .equations import Equations
from .families import LEAST_SQUARES
from .grouped import Batch, Grouped, Part
from .newton import Fit, Fits, independent, solve
from .observations import BLOCK, Observations

# Of the last step. The coefficients are then off by about its square, and the information by about as much as it.
_TOLERANCE, _VALUE_TOLERANCE = 1e-8, 1e-5
_MOST_AT_ONCE = 64  # sets of weights that are fitted together
_MOST_NUMBERS = 4_000_000  # in those sets, and in their fits' matrices


class _FullSample(NamedTuple):
    weights: Floats
    fits: Fits


@dataclass(eq=False)
class Coefficients(Statistic):
    """Solves the `equations` sum w u = 0 in each group. The scores are w J^-1 u, with J the information (Binder, 1983).

    `data` are for the `rows` in use. A term that is a combination of earlier ones in all the rows is dropped, as R
    drops it. A term that only a group or a replicate loses, or one of those `by_cell`, is lost because a level is
    absent. That would give the coefficients tied to it another meaning, so they have no estimate either.
    """

    data: Observations
    rows: Ints
    terms: Sequence[str]
    names: Sequence[str]  # of the parameters, for notes
    equations: Equations
    groups: Groups
    by_cell: Sequence[int] = ()  # the terms for levels, or for combinations of levels, that may hold no row
    first: "Coefficients | None" = None  # the same model on the first completion
    has_scores = True

    def __post_init__(self) -> None:
        self.term_of = self.equations.term_of(len(self.terms))
        self.width = len(self.term_of)
        self._full: _FullSample | None = None

    @cached_property
    def _grouped(self) -> Grouped:
        return Grouped.of(self.data, self.rows, self.groups, self.equations)

    @property
    def parts(self) -> list[Part]:
        return self._grouped.parts

    def on(self, data: Observations, rows: Ints, groups: Groups) -> "Coefficients":
        """The same model on another completion."""
        return replace(self, data=data, rows=rows, groups=groups, first=self)

    @cached_property
    def _from_first(self) -> Floats:
        """Groups by parameters: the first completion's solution, for these centres; NaN where there is none."""
        if self.first is None or self.first._full is None:
            return np.full((self.groups.count, self.width), np.nan)
        solution = self.first._coefficients(self.first._full.fits, settled_only=True)
        # Centring is undone by a matrix that is the identity plus a part whose square is 0.
        return 2 * solution - np.einsum("gjk,gk->gj", self._grouped.backs, solution)

    @cached_property
    def _needed(self) -> Bools:
        """The parameters without which others change their meaning."""
        if self.first is not None:
            return self.first._needed
        x = Grouped.of(self.data, self.rows, Groups(None, 1, self.groups.size), LEAST_SQUARES).data.x
        is_needed = independent((x @ x.T)[None], np.arange(len(x)))[0]
        is_needed[list(self.by_cell)] = True
        return is_needed[self.term_of]

    @cached_property
    def _scales(self) -> Floats:
        largest = np.abs(self.data.x).max(axis=1, initial=0)[self.term_of]
        return np.where(largest > 0, largest, 1)

    def fits(self, weights: Floats) -> Fits:
        """Each group's fit, of its centred terms."""
        if self._full is not None and self.are_full(weights):
            return self._full.fits
        return self._solved(weights, _VALUE_TOLERANCE)

    def are_full(self, weights: Floats) -> bool:
        """Whether these are the full sample's weights, under which even a fit that did not converge is reported."""
        return self._full is not None and self._full.weights is weights

    @cached_property
    def at_once(self) -> int:  # type: ignore[override]
        """Fitted together, replicates share the cost of the calls, but cannot leave out their weightless rows."""
        most = min(_MOST_AT_ONCE, _MOST_NUMBERS // (self.groups.size + self.groups.count * self.width**2))
        can_share = self.equations.takes_many_weights and self.groups.count and not self._grouped.are_stacked
        return most if can_share and most >= max(self.width, 8) else 1

    def fits_under(self, weights: Sequence[Floats]) -> list[Fits]:
        """For each of several sets of weights, at most `at_once`."""
        if len(weights) == 1:
            return [self.fits(weights[0])]
        table, parts = np.array(weights), zip(self.parts, self._near)
        by_group = [solve(self.equations, part.data, part.weights_in(table), _VALUE_TOLERANCE, b) for part, b in parts]
        joined = Fits.joined(by_group)
        return [joined.take(slice(r, None, len(weights))) for r in range(len(weights))]

    @property
    def _near(self) -> Floats:
        return self._from_first if self._full is None else self._full.fits.starts

    def _solved(self, weights: Floats, tolerance: float) -> Fits:
        near, batches = self._near, self._grouped.batches
        if not batches:
            return Fits.none(self.width)
        return Fits.joined([self._solved_in(batch, weights, tolerance, near[batch.groups]) for batch in batches])

    def _solved_in(self, batch: Batch, weights: Floats, tolerance: float, near: Floats) -> Fits:
        data, w = batch.data, weights[batch.rows]
        if self._grouped.are_stacked:
            return solve(self.equations, data, w, tolerance, near)
        if not self.equations.counts_weightless_rows and 0 < np.count_nonzero(weighted := w != 0) < 0.75 * len(w):
            rows = np.flatnonzero(weighted)
            data, w = data.take(rows), w.take(rows)
        if len(w) > 8 * BLOCK and np.isnan(near).any() and not self.equations.is_linear:
            some = np.arange(0, len(w), len(w) // BLOCK)
            near = solve(self.equations, data.take(some), w[some], _VALUE_TOLERANCE).starts
        return solve(self.equations, data, w, tolerance, near[0])

    def _coefficients(self, fits: Fits, settled_only: bool) -> Floats:
        out = np.einsum("gjk,gk->gj", self._grouped.backs, fits.coefficients)
        if fits.are_sound.all():
            return out
        is_shown = fits.converged | (not settled_only)
        out[~fits.estimable | ~is_shown[:, None]] = np.nan
        for g in np.flatnonzero(is_shown & ~fits.estimable.all(axis=1)).tolist():
            out[g, self._tied(fits[g], self._grouped.backs[g])] = np.nan
        return out

    def _free_directions(self, fit: Fit, back: Floats, among: Any = True) -> Floats:
        """For each parameter that was dropped, how all could change with it and give the same fit, in common units."""
        lost = np.flatnonzero(~fit.estimable & among)
        directions = back @ (np.eye(self.width) - fit.inverse @ fit.information)[:, lost]
        return directions * self._scales[:, None] / self._scales[lost]

    def _tied(self, fit: Fit, back: Floats) -> Bools:
        """The coefficients that could change, together with a needed one that the fit lost, and give the same fit."""
        return np.abs(self._free_directions(fit, back, self._needed)).max(axis=1, initial=0) > 1e-6

    def left_open(self, fit: Fit, part: Part, slopes: Floats) -> Bools:
        """Which functions of the parameters the fit does not determine. Their `slopes` are functions by parameters."""
        slopes = slopes / self._scales
        moved = np.abs(slopes @ self._free_directions(fit, part.back)).max(axis=1, initial=0)
        return moved > 1e-7 * np.abs(slopes).max(axis=1, initial=0)

    def spanned_by(self, rows: Bools) -> tuple["Coefficients", Fits]:
        """A linear model of the same terms in these rows, whose fits show what those rows determine."""
        data = Observations(self.data.x, np.zeros(len(self.rows)))
        plain = replace(self, data=data, equations=LEAST_SQUARES, first=None)
        return plain, plain.fits(rows.astype(float))

    def undetermined(self, rows: Bools) -> Bools:
        """Groups by width: the parameters that need rows of some kind, such as one level's, which `rows` leave out."""
        plain, fits = self.spanned_by(rows)
        tied = np.zeros_like(fits.estimable)
        for g in np.flatnonzero(~fits.estimable.all(axis=1)).tolist():
            tied[g] = plain._tied(fits[g], plain._grouped.backs[g])
        return tied[:, self.term_of]

    def value(self, weights: Floats) -> Floats:
        return self.values([weights])[0]

    def values(self, weights: Sequence[Floats]) -> list[Floats]:
        fits = self.fits_under(weights)
        return [self._coefficients(own, settled_only=not self.are_full(w)) for own, w in zip(fits, weights)]

    def evaluate(self, weights: Floats, units: Units) -> Evaluation:
        if not self.are_full(weights):
            self._full = _FullSample(weights, self._solved(weights, _TOLERANCE))
            self._report(self._full.fits)
        cells, fits = self.groups.cells(units), self.fits(weights)
        scores, counts = np.zeros((self.width, len(cells))), np.zeros(len(cells))
        for groups, rows, data in self._grouped.batches:
            equations, of_row, weighted = fits.equations[groups][0], as_codes(cells.of_row[rows]), weights[rows]
            b = fits.coefficients[groups].reshape(*data.fits_shape(weighted), -1)
            for block, own, w in equations.blocks(data, weighted):
                _add_scores(scores, counts, of_row[block], frozen(equations.contributions(b, own, w)))
        influences = self._grouped.backs @ fits.inverse
        if self._grouped.are_stacked:
            _multiply_by_group(scores, influences, as_codes(cells.group))
        else:
            for influence, own_cells in zip(influences, cells_by_group(cells)):
                scores[:, own_cells] = influence @ scores[:, own_cells]
        return Evaluation(self.value(weights), cells, scores, np.tile(counts, (self.width, 1)))

    def _report(self, fits: Fits) -> None:
        lost, tied, reasons = set[int](), set[int](), []
        for g in np.flatnonzero(~fits.are_sound).tolist():
            fit, part = fits[g], self._grouped.part(g)
            if obstacle := fit.equations.obstacle(part.data):
                where = "in the domain" if self.groups.count == 1 else "in some groups"
                reasons.append(f"The model did not converge {where}: {obstacle}")
                continue
            if not fit.converged:
                reasons.append(f"The model did not converge: {fit.equations.why_unsettled}")
            if not fit.estimable.all():
                lost.update(np.flatnonzero(~fit.estimable))
                tied.update(np.flatnonzero(fit.estimable & self._tied(fit, part.back)))
        self.notes.extend(dict.fromkeys(reasons))
        if lost:
            self.notes.append(
                f"No estimate for {', '.join(self.names[j] for j in sorted(lost))}: constant in the domain, or a "
                "combination of earlier terms, or for a level that has no rows."
            )
        if tied:
            self.notes.append(
                f"No estimate for {listing((self.names[j] for j in sorted(tied)), 10)} where the reference level, or "
                "another value that defines them, is absent. Choose a reference level that is always present, as in "
                "C(g, Treatment('b')), or merge levels."
            )


def cells_by_group(cells: Cells) -> list[Any]:
    """An index to each group's cells."""
    if cells.n_groups == 1:
        return [slice(None)]
    ends = np.cumsum(np.bincount(cells.group, minlength=cells.n_groups))
    return np.split(np.argsort(cells.group, kind="stable"), ends)[:-1]


@kernel
def _add_scores(scores: Floats, counts: Floats, cells: Ints, contributions: Floats) -> None:
    for j in range(len(scores)):
        total, own = scores[j], contributions[j]
        for i in range(len(cells)):
            total[np.uintp(cells[i])] += own[i]
    for cell in cells:
        counts[cell] += 1.0


@kernel
def _multiply_by_group(scores: Floats, matrices: Floats, group: Ints) -> None:
    """In place: each cell's scores by its group's matrix."""
    own = np.empty(len(scores))
    for c in range(len(group)):
        for j in range(len(own)):
            own[j], scores[j, c] = scores[j, c], 0.0
        for j in range(len(own)):
            for k in range(len(own)):
                scores[j, c] += matrices[group[c], j, k] * own[k]
