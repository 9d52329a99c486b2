"""Intervals that allow for skewness, from the third moment of the PSUs' scores.

A sample that misses a population's long tail has both a low estimate and a low standard error, so the t interval
falls short on that side. With g the skewness of the estimate, Edgeworth's expansion moves both limits by
g (2 t^2 + 1) / 6 standard errors (Hall, 1992). A sample shows less skewness than its population has, so here the long
side moves twice as far. The short side stays, except for a slope. The standard error is also raised to what deleting
each PSU shows, because a fit is drawn towards the PSUs that have leverage (Bell and McCaffrey, 2002).
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..cells import Evaluation, Statistic, Units
from ..codes import sum_by
from ..design.replicates import Replicates
from ..design.sample import Sample
from ..design.stages import Centred, Stage

_MOST_DELETED = 8  # PSUs that are deleted in turn, where the estimate must be computed anew for each
_WORTH_DELETING = 0.02  # of some parameter's squared scores
_FEW_PSUS, _DF_PER_PSU = 6, 8  # a variance rests on few PSUs if it is worth fewer than these, and than df / 8
_MOST_FOR_SHORT_SIDE = 0.25  # more adds width, and hardly any coverage


class Skewness(NamedTuple):
    """For each parameter: its skewness, and the factor by which leverage raises its standard error."""

    coefficient: Floats
    leverage: Floats

    def after_imputation(self, imputation_share: Floats) -> "Skewness":
        """A completion counts its fills as rows. The estimate rests on 1 - share as many, and so is more skewed."""
        coefficient = self.coefficient / np.sqrt(1 - np.nan_to_num(imputation_share))
        return Skewness(np.nan_to_num(coefficient).clip(-1, 1), self.leverage)

    def limits(self, estimate: Floats, se: Floats, t: Floats, are_slopes: bool) -> tuple[Floats, Floats]:
        """A slope's skewness takes its sign from where the largest residual happens to lie, so that sign is in doubt.

        Its short side is therefore widened too, by the square of the skewness.
        """
        long = np.abs(self.coefficient)
        short = np.minimum(long**2, _MOST_FOR_SHORT_SIDE) if are_slopes else 0
        below, above = np.where(self.coefficient < 0, long, short), np.where(self.coefficient < 0, short, long)
        se, factor = se * self.leverage, (2 * t**2 + 1) / 3
        return estimate - se * (t + below * factor), estimate + se * (t + above * factor)


def skewness_of(sample: Sample, statistic: Statistic) -> Skewness:
    """Supplied replicates do not name their PSUs, so there the rows stand in for them."""
    rows = Stage(sample.rows, np.zeros(len(sample.base), np.intp), np.zeros(1), np.ones(1))
    stage = sample.stages[0] if sample.stages else rows
    plain = Centred(stage, _scores(sample, statistic, stage))
    corrected = plain
    if statistic.ratio_form and not sample.steps:
        corrected = Centred(stage, statistic.at(sample.weights, stage.units), jackknife=True)
    elif not sample.steps:
        corrected = Centred(stage, _after_deletions(sample, statistic, stage))
    variance, n = _moment(corrected, 2, stage.scales * stage.inflation), stage.sizes
    third = _moment(corrected, 3, np.where(n > 2, stage.scales**1.5 * n**2 / np.maximum((n - 1) * (n - 2), 1), 0))
    if (paired := (n == 2) * stage.scales**1.5).any():
        # Two PSUs lie equally far from their mean, so their rows must show the skewness.
        by_row = Stage(sample.rows, stage.stratum[stage.units.codes], stage.fractions, stage.reach, "remove")
        third = third + _moment(Centred(by_row, _scores(sample, statistic, by_row)), 3, paired)
    coefficient = np.nan_to_num(third / variance**1.5, posinf=0, neginf=0).clip(-1, 1)
    # Symmetric scores show about this much by chance, and widening for that would only waste width.
    chance = np.sqrt(6) / stage.units.count if (n > 2).any() else 0
    leverage = np.sqrt(variance / _moment(plain, 2, stage.scales * stage.inflation))
    return Skewness(
        np.sign(coefficient) * np.maximum(np.abs(coefficient) - chance, 0),
        np.maximum(np.nan_to_num(leverage, posinf=1), 1),
    )


def rests_on_few_psus(sample: Sample, by_psu: Evaluation, variance: Floats, df: Floats) -> Bools | None:
    """The parameters whose variance a few of their many PSUs carry: (sum d^2)^2 / sum d^4 of them, in effect."""
    most = np.minimum(_FEW_PSUS, df / _DF_PER_PSU)
    if not sample.stages or sample.steps or not (most > 1).any():
        return None
    smallest = np.fmin.reduce(variance.reshape(-1, len(by_psu.scores)), axis=0)
    if not (np.maximum(by_psu.scores.max(axis=1), -by_psu.scores.min(axis=1)) ** 2 * 4 * _FEW_PSUS > smallest).any():
        return None
    stage = sample.stages[0]
    centred, scales = Centred(stage, by_psu), stage.scales * stage.inflation
    # The two PSUs of a pair make one difference.
    fourth = _moment(centred, 4, scales**2 * np.where(stage.sizes == 2, 2, 1))
    return _moment(centred, 2, scales) ** 2 < most * fourth


def _scores(sample: Sample, statistic: Statistic, stage: Stage) -> Evaluation:
    if all(step.has_scores for step in sample.steps):
        return sample.scores(statistic, stage.units)
    return statistic.at(sample.weights, stage.units)


def _moment(centred: Centred, power: int, per_stratum: Floats) -> Floats:
    """For each parameter, the sum over units of this power of the centred score, times its stratum's factor."""
    count, deviations = len(centred.stratum), centred.scores - centred.means[:, centred.pair]
    powers = deviations * deviations
    powers = powers if power == 2 else powers * (deviations if power == 3 else powers)
    absent = centred.stage.sizes[centred.stratum] - np.bincount(centred.pair, minlength=count)
    sums = sum_by(centred.pair, powers, count) + absent * centred.background**power
    return sum_by(centred.group, sums * per_stratum[centred.stratum], centred.cells.n_groups).T.ravel()


def _after_deletions(sample: Sample, statistic: Statistic, stage: Stage) -> Evaluation:
    """The scores, with those of the most influential PSUs replaced by the change that deleting each one makes."""
    evaluation = statistic.at(sample.weights, stage.units)
    cells, scores = evaluation.cells, np.nan_to_num(evaluation.scores)
    shares = scores**2 / (sum_by(cells.group, scores**2, cells.n_groups)[:, cells.group] + 1e-300)
    influence = np.zeros(stage.units.count)
    np.maximum.at(influence, cells.unit, shares.max(axis=0))
    units = np.argsort(-influence, kind="stable")[:_MOST_DELETED]
    units = units[influence[units] > _WORTH_DELETING]
    values = _Without(sample.weights, stage.units, units).values(statistic, range(len(units)))
    for unit, value in zip(units, values):
        own = np.flatnonzero(cells.unit == unit)
        exact = (evaluation.value - value.reshape(evaluation.value.shape))[cells.group[own]].T
        scores[:, own] = np.where(np.isfinite(exact), exact, scores[:, own])
    return replace(evaluation, scores=scores)


@dataclass(frozen=True, eq=False)
class _Without(Replicates):
    """Each leaves out one of the `deleted` units, and keeps the other weights as they are."""

    base: Floats
    units: Units
    deleted: Ints

    def weights(self, r: int) -> Floats:
        return self.base * (self.units.codes != self.deleted[r])
