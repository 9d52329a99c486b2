"""The standard deviation and Pearson's correlation."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Floats, Ints, frozen, kernel
from ..cells import Deletions, Groups, Statistic
from ..codes import as_codes, sum_by
from ..data.variables import Variables, as_names
from .base import Estimand, Labels, Univariate, named_columns
from .scored import RowScored, of_each_row, unless_lost


class StandardDeviation(Univariate):
    noun = "standard deviation"
    formula = "the root of n / (n - 1) times V, where V = sum(w (y - mean)^2) / sum(w)"
    score = "w estimate ((y - mean)^2 / V - 1) / (2 sum(w))"
    offers_skew = True

    def statistic(self, variables: Variables, groups: Groups) -> Statistic:
        return Deviations([variables[name].numbers for name in self.columns], groups, variables.rows)


class Correlation(Estimand):
    noun = "correlation"
    formula = "sum(w a b) / sum(w), where a and b are the two columns in standard deviations from their means"
    score = "w (a b - estimate (a^2 + b^2) / 2) / sum(w)"
    tested_against_zero = True

    def __init__(self, xs: Any, ys: Any) -> None:
        self.pairs = [(x, y) for x in named_columns(xs) for y in named_columns(ys)]
        self.columns = as_names([name for pair in self.pairs for name in pair])

    @property
    def labels(self) -> Labels:
        return {"variable": [f"{x}, {y}" for x, y in self.pairs]}

    def columns_of_parameters(self) -> list[tuple[Any, ...]]:
        return list(self.pairs)

    def statistic(self, variables: Variables, groups: Groups) -> Statistic:
        return Correlations([(variables[x].numbers, variables[y].numbers) for x, y in self.pairs], groups)


class Moments(NamedTuple):
    """In each group, over the rows that have both values: sum(w), the means, the variances and the covariance."""

    size: Floats
    mean_x: Floats
    mean_y: Floats
    xx: Floats
    yy: Floats
    xy: Floats

    @classmethod
    def of(cls, x: Floats, y: Floats, weights: Floats, groups: Groups) -> "Moments":
        return cls(*_moments(frozen(x), frozen(y), frozen(weights), as_codes(groups.of_row), groups.count).T)

    @classmethod
    def after_deletions(cls, x: Floats, y: Floats, weights: Floats, groups: Groups, deletions: Deletions) -> "Moments":
        """Each is replicates by groups, from sums about the whole sample's means."""
        whole, blank = cls.of(x, y, weights, groups), np.isnan(x) | np.isnan(y)
        a, b = x - of_each_row(whole.mean_x, groups), y - of_each_row(whole.mean_y, groups)
        size = unless_lost(deletions.totals(np.where(blank, 0, weights), groups), whole.size)
        mean_a, mean_b, aa, bb, ab = (
            deletions.totals(np.where(blank, 0, weights * values), groups) / size
            for values in (a, b, a * a, b * b, a * b)
        )
        xx, yy = unless_lost(aa - mean_a**2, whole.xx), unless_lost(bb - mean_b**2, whole.yy)
        return cls(size, whole.mean_x + mean_a, whole.mean_y + mean_b, xx, yy, ab - mean_a * mean_b)

    @property
    def correlation(self) -> Floats:
        return np.clip(self.xy / np.sqrt(self.xx * self.yy), -1, 1)


class Deviations(RowScored):
    """n is the full sample's in every replicate, as in R. Rows that repeat one of the `respondents` count as one."""

    def __init__(self, ys: Sequence[Floats], groups: Groups, respondents: Ints | None) -> None:
        super().__init__([[y] for y in ys], groups)
        self.ys, self.respondents = ys, respondents

    @cached_property
    def _corrections(self) -> Floats:
        rows = self.used if self.respondents is None else self.used / np.bincount(self.respondents)[self.respondents]
        n = sum_by(self.groups.of_row, rows, self.groups.count)
        return np.where(n > 1 + 1e-9, n / (n - 1), np.nan)

    def value(self, weights: Floats) -> Floats:
        return np.sqrt(self._corrections * [Moments.of(y, y, weights, self.groups).xx for y in self.ys]).T

    def after_deletions(self, weights: Floats, deletions: Deletions) -> Floats:
        variances = [Moments.after_deletions(y, y, weights, self.groups, deletions).xx for y in self.ys]
        return np.sqrt(self._corrections.T * np.stack(variances, axis=-1))

    def derivatives(self, weights: Floats) -> Floats:
        out = np.empty((self.width, len(weights)))
        for own, y, correction in zip(out, self.ys, self._corrections):
            moments = Moments.of(y, y, weights, self.groups)
            slope = np.sqrt(correction / moments.xx) / (2 * moments.size)
            mean, variance, slope = (of_each_row(part, self.groups) for part in (moments.mean_x, moments.xx, slope))
            own[:] = ((y - mean) ** 2 - variance) * slope
        return out


class Correlations(RowScored):
    def value(self, weights: Floats) -> Floats:
        return np.transpose([Moments.of(x, y, weights, self.groups).correlation for x, y in self.inputs])

    def after_deletions(self, weights: Floats, deletions: Deletions) -> Floats:
        moments = (Moments.after_deletions(x, y, weights, self.groups, deletions) for x, y in self.inputs)
        return np.stack([own.correlation for own in moments], axis=-1)

    def derivatives(self, weights: Floats) -> Floats:
        out = np.empty((self.width, len(weights)))
        for own, (x, y) in zip(out, self.inputs):
            rows = Moments(*(of_each_row(part, self.groups) for part in Moments.of(x, y, weights, self.groups)))
            a, b = (x - rows.mean_x) / np.sqrt(rows.xx), (y - rows.mean_y) / np.sqrt(rows.yy)
            own[:] = (a * b - rows.correlation * (a**2 + b**2) / 2) / rows.size
        return out


@kernel
def _moments(x: Floats, y: Floats, weights: Floats, group: Ints, count: int) -> Floats:
    """Sums are taken about each group's first row, so that a constant has a variance of exactly 0."""
    sums, origins = np.zeros((count, 6)), np.full((count, 2), np.nan)
    for i in range(len(x)):
        g, weight = group[i], weights[i]
        if g >= 0 and x[i] == x[i] and y[i] == y[i]:
            # Only the origin needs a test of the weight, which is slow where a half-sample leaves rows out at random.
            if origins[g, 0] != origins[g, 0]:
                if weight == 0:
                    continue
                origins[g, 0], origins[g, 1] = x[i], y[i]
            a, b = x[i] - origins[g, 0], y[i] - origins[g, 1]
            sums[g, 0] += weight
            sums[g, 1] += weight * a
            sums[g, 2] += weight * b
            sums[g, 3] += weight * a * a
            sums[g, 4] += weight * b * b
            sums[g, 5] += weight * a * b
    for g in range(count):
        size = sums[g, 0]
        a, b = sums[g, 1] / size, sums[g, 2] / size
        sums[g, 1], sums[g, 2] = origins[g, 0] + a, origins[g, 1] + b
        sums[g, 3], sums[g, 4], sums[g, 5] = (
            sums[g, 3] / size - a * a,
            sums[g, 4] / size - b * b,
            sums[g, 5] / size - a * b,
        )
    return sums
