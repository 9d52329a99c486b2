"""A stage of sampling, and the one routine that turns scores into a covariance."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Bools, Floats, Ints, frozen, kernel, simple_kernel
from ..cells import Evaluation, Units, cross_products
from ..codes import as_codes, sum_by
from .freedom import Strata

_BLOCK = 4_000_000  # numbers held at once while a whole matrix is summed


@dataclass(frozen=True, eq=False)
class Stage:
    """Units drawn within strata. A later stage's strata are the units of the stage before it, or parts of them.

    `fractions` are the strata's sampling fractions f, and `reach` the product of the fractions above them.
    `unit_scales` are 1 - p for units drawn with unequal probabilities p.
    `joint` is the matrix A of V = z'Az over the units' scores, from joint inclusion probabilities.
    """

    units: Units
    stratum: Ints
    fractions: Floats
    reach: Floats
    lonely_policy: str = "fail"
    unit_scales: Floats | None = None
    joint: Floats | None = None

    @property
    def n_strata(self) -> int:
        return len(self.fractions)

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.stratum, minlength=self.n_strata)

    @cached_property
    def certain(self) -> Bools:
        return self.fractions > 1 - 1e-7

    @cached_property
    def lonely(self) -> Bools:
        return (self.sizes == 1) & ~self.certain & (self.reach > 0)

    @cached_property
    def adjusted(self) -> Bools:
        """The lonely strata whose unit is compared with the mean of all units."""
        return self.lonely & (self.lonely_policy == "adjust")

    @cached_property
    def scales(self) -> Floats:
        """The multiplier of each stratum's with-replacement variance."""
        return np.where(self.certain | (self.lonely & ~self.adjusted), 0, self.reach * (1 - self.fractions))

    @cached_property
    def inflation(self) -> Floats:
        """n / (n - 1), or 1 for a single unit."""
        return self.sizes / np.maximum(self.sizes - 1, 1)

    @cached_property
    def averaging(self) -> float:
        """The factor that gives each lonely stratum the mean variance of the others."""
        others = max(((self.reach > 0) & ~self.lonely).sum(), 1)
        return 1 + self.lonely.sum() / others if self.lonely_policy == "average" else 1.0

    @cached_property
    def scale_sums(self) -> Floats:
        return np.bincount(self.stratum, self.unit_scales, self.n_strata).astype(float)

    @cached_property
    def strata(self) -> Strata:
        return Strata(self.stratum, self.certain)


class Centred:
    """The units' scores about their stratum's mean, for V = sum_h (1 - f_h) n_h / (n_h - 1) sum_i (z_hi - z_h)^2.

    A unit with no row in a group has the score 0 there. All such units of a stratum share one deviation, the
    `background`, so thousands of groups cost no more than the cells that hold rows.

    With `jackknife`, each deviation becomes the exact change from deleting its unit. That is the delete-one jackknife
    of a total or ratio, without any replicate weights (Wolter, 2007).
    """

    def __init__(self, stage: Stage, evaluation: Evaluation, jackknife: bool = False) -> None:
        self.stage, self.cells = stage, evaluation.cells
        self.pair, self.stratum, self.group = stage.strata.pairs(
            self.cells, every=jackknife and bool(stage.lonely.any())
        )
        self.scale = np.ones((len(evaluation.scores), self.cells.n_groups))
        self.undefined = np.zeros_like(self.scale)
        inflation = stage.inflation[self.stratum]
        if stage.lonely.any():
            # As in R's survey package, only the strata that the domain reaches take part in either remedy.
            # A jackknife's weights cannot know the domain, so there all strata do.
            self.present = jackknife | (sum_by(self.pair, evaluation.counts, len(self.stratum)) > 0)
            self.present &= stage.reach[self.stratum] > 0
            self.units_reached = self._by_group(self.present * stage.sizes[self.stratum])[:, self.group]
            if stage.lonely_policy == "average":
                self.scale = self._by_group(self.present) / self._by_group(self.present & ~stage.lonely[self.stratum])
            inflation = np.where(stage.adjusted[self.stratum], 1 + 1 / np.maximum(self.units_reached - 1, 1), inflation)
        self.coefficients = (stage.scales * stage.inflation)[self.stratum]
        self.scores, self.means = frozen(evaluation.scores), self._means(evaluation.scores)
        self.background = -self.means
        if jackknife and evaluation.denominators is not None:
            means = self._means(evaluation.denominators)
            changes, emptied = np.empty_like(self.scores), np.zeros_like(means)
            _deletions(
                changes, emptied, as_codes(self.pair), self.scores, self.means, frozen(evaluation.denominators), means,
                np.broadcast_to(inflation, means.shape).copy(),
            )  # fmt: skip
            self.undefined = self._by_group(emptied * (self.coefficients > 0))
            self.scores, self.means = frozen(changes), np.zeros_like(means)
            self.background /= 1 + inflation * means

    def _by_group(self, per_pair: Floats) -> Floats:
        return sum_by(self.group, per_pair, self.cells.n_groups)

    def _means(self, values: Floats) -> Floats:
        sums = sum_by(self.pair, values, len(self.stratum))
        means = sums / self.stage.sizes[self.stratum]
        if self.stage.adjusted.any():
            overall = self._by_group(sums)[:, self.group] / np.maximum(self.units_reached, 1)
            means = np.where(self.stage.adjusted[self.stratum] & self.present, overall, means)
        return means

    def by_pair(self) -> Floats:
        """Each stratum's part of each group's variance, width by pairs."""
        stage, squares, present = self.stage, np.zeros_like(self.means), np.zeros(len(self.stratum))
        unit_scales = np.empty(0) if stage.unit_scales is None else stage.unit_scales[self.cells.unit]
        _add_squares(squares, present, as_codes(self.pair), self.scores, self.means, unit_scales)
        squares += np.maximum(stage.scale_sums[self.stratum] - present, 0) * self.background**2
        return squares * self.coefficients * self.scale[:, self.group]

    def covariance(self, full: bool) -> Floats:
        if not full:
            return self._by_group(self.by_pair()).T.ravel()
        stage, cells, width = self.stage, self.cells, len(self.scores)
        size = cells.n_groups * width
        coefficients = (stage.scales * stage.inflation)[stage.stratum]
        coefficients *= 1 if stage.unit_scales is None else stage.unit_scales
        matrix, step = np.zeros((size, size)), max(_BLOCK // max(size, 1), 1)
        for start in range(0, stage.units.count, step):
            strata, position = np.unique(stage.stratum[start : start + step], return_inverse=True)
            shared, among = np.zeros((len(strata), cells.n_groups, width)), np.isin(self.stratum, strata)
            shared[np.searchsorted(strata, self.stratum[among]), self.group[among]] = self.background[:, among].T
            block, own = shared[position], slice(*np.searchsorted(cells.unit, [start, start + step]))
            block[cells.unit[own] - start, cells.group[own]] = (self.scores[:, own] - self.means[:, self.pair[own]]).T
            matrix += cross_products(block.reshape(len(block), size), coefficients[start : start + step], True)
        root = np.sqrt(self.scale.T.ravel())
        return matrix * np.outer(root, root)


@simple_kernel
def _add_squares(squares: Floats, present: Floats, pair: Ints, scores: Floats, means: Floats, scales: Floats) -> None:
    for j in range(len(scores)):
        total, score, mean = squares[j], scores[j], means[j]
        for c in range(len(pair)):
            p, scale = np.uintp(pair[c]), scales[c] if len(scales) else 1.0
            deviation = score[c] - mean[p]
            total[p] += scale * (deviation * deviation)
            if j == 0:
                present[p] += scale


@kernel
def _deletions(
    changes: Floats, emptied: Floats, pair: Ints, scores: Floats, means: Floats, shares: Floats, mean_shares: Floats,
    inflation: Floats,
) -> None:  # fmt: skip
    """Each centred score over what is left of the denominator once its unit is deleted."""
    for j in range(len(scores)):
        for c in range(len(pair)):
            p = pair[c]
            left = 1 - inflation[j, p] * (shares[j, c] - mean_shares[j, p])
            changes[j, c] = 0.0 if abs(left) < 1e-11 else (scores[j, c] - means[j, p]) / left
            emptied[j, p] += abs(left) < 1e-11
