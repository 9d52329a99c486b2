"""What a numeric column looks like: wild values, skewness, point masses, or codes. None of it depends on a target."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from ...arrays import Floats, Ints, frozen
from ..kernels.lookup import interpolated, positions

_SHAPE_ROWS = 20_000
_WILD_GAP = 3.0  # times the range of all the values on the near side of the gap
_FEWEST_TO_TAME = 5  # distinct values on the near side
_SKEWED = 0.97  # the correlation with its own normal scores, below which a column is skewed or heavy-tailed
_KNOTS = 64
_MASS_SHARE, _MASS_ROWS, _MOST_MASSES = 0.02, 10, 4
FEW_VALUES = 15
MOST_CODES = 1000
_MOST_FRACTIONAL_CODES = 60
_ROWS_PER_CODE = 5


@dataclass(frozen=True, eq=False)
class Shape:
    """`values` are a column's distinct observed values in order, and `counts` their rows."""

    values: Floats
    counts: Ints

    @classmethod
    def of(cls, column: Floats) -> "Shape":
        return cls(*np.unique(column[np.isfinite(column)], return_counts=True))

    @cached_property
    def limits(self) -> tuple[float, float]:
        """The lowest and highest values that are not cut off from the rest by a wide gap, as 99999 or -9 may be."""
        if not len(self.values):
            return -np.inf, np.inf
        return -_last_before_gap(-self.values[::-1]), _last_before_gap(self.values)

    @property
    def has_wild_values(self) -> bool:
        return len(self.values) > 0 and self.limits != (self.values[0], self.values[-1])

    @property
    def has_wild_codes(self) -> bool:
        """Whether a wild value is so common that it must be a code."""
        return bool((self.counts[self.tamed(self.values) != self.values] >= _MASS_ROWS).any())

    def tamed(self, values: Floats) -> Floats:
        return np.clip(values, *self.limits) if self.has_wild_values else values

    @cached_property
    def _knots(self) -> tuple[Floats, Floats, Floats]:
        """Values at about evenly spaced normal scores, those scores, and the share of the rows nearest to each."""
        shares = (np.cumsum(self.counts) - self.counts / 2) / self.counts.sum()
        wanted = np.linspace(ndtri(shares[0]), ndtri(shares[-1]), _KNOTS)
        thinned = slice(None, None, len(shares) // _SHAPE_ROWS + 1)
        places = np.searchsorted(ndtri(shares[thinned]), wanted) * thinned.step
        places = np.unique(np.r_[0, places.clip(max=len(shares) - 1), len(shares) - 1])
        edges = np.r_[0, (places[1:] + places[:-1] + 1) // 2]
        return self.values[places], ndtri(shares[places]), np.add.reduceat(self.counts, edges) / self.counts.sum()

    def scores(self, values: Floats) -> Floats:
        """Normal scores: the standard normal quantile at each value's mid-rank."""
        knots, scores, _ = self._knots
        return interpolated(frozen(values).ravel(), knots, scores).reshape(np.shape(values))

    @cached_property
    def is_skewed(self) -> bool:
        if len(self.values) < 3:
            return False
        values, scores, shares = self._knots
        values = self.tamed(values)
        covariance = np.cov((values - values[0]) / (values[-1] - values[0]), scores, aweights=shares)
        return bool(covariance[0, 1] ** 2 < _SKEWED**2 * covariance[0, 0] * covariance[1, 1])

    @cached_property
    def masses(self) -> Floats:
        """Values that hold far more rows than their neighbours, such as zeros and top codes, or that are wild."""
        if len(self.values) <= FEW_VALUES:
            return self.values[:0]
        large = np.flatnonzero(self.counts >= max(_MASS_ROWS, _MASS_SHARE * self.counts.sum()))
        padded = np.r_[0, self.counts, 0]
        peaks = self.counts[large] > 2 * np.maximum(padded[large], padded[large + 2])
        large = large[peaks | (self.tamed(self.values[large]) != self.values[large])]
        return self.values[large[np.argsort(-self.counts[large], kind="stable")[:_MOST_MASSES]]]

    @cached_property
    def may_be_codes(self) -> bool:
        """Whether the values repeat as the codes of categories would."""
        count = len(self.values)
        if not 3 <= count <= min(MOST_CODES, self.counts.sum() / _ROWS_PER_CODE):
            return False
        return count <= _MOST_FRACTIONAL_CODES or not (self.values % 1).any()

    def codes(self, values: Floats) -> Ints:
        """The position of each value, or of the next one up, among the distinct ones."""
        return positions(frozen(values), self.values)

    @property
    def is_plain(self) -> bool:
        """Whether a straight line in the values can stand for the column."""
        return not (self.has_wild_values or self.is_skewed or self.may_be_codes or len(self.masses))


def _last_before_gap(values: Floats) -> float:
    """Of sorted distinct values, the last before the first wide gap above their middle."""
    first = max(len(values) // 2, _FEWEST_TO_TAME - 1)
    spans = values[first:-1] - values[len(values) // 10]
    wide = np.flatnonzero(np.diff(values[first:]) > _WILD_GAP * spans)
    return float(values[first + wide[0]] if len(wide) else values[-1])
