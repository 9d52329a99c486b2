"""Carrying scores back through a step. Each step adds to a row's score a multiple of x'B, for some x and B.

Scores go back as the derivative of the estimate in the log of each row's weight (Demnati and Rao, 2004).
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, frozen, kernel
from ..cells import Evaluation, Units
from ..codes import as_codes
from ..errors import SurveyError

MOST_RESIDUALS = 300_000_000  # units times figures
_NO_FACTORS = np.empty(0)


class Patterns(NamedTuple):
    """A sparse matrix x, stored once for each pattern of values that rows share.

    Pattern p has `values[p]` in the columns `positions[p]`, of `width` in all. A category has a 1 in its level's.
    """

    of_row: Ints
    positions: Ints
    values: Floats
    width: int

    @classmethod
    def of(cls, of_row: Ints, positions: Ints, values: Floats, width: int) -> "Patterns":
        return cls(as_codes(of_row), as_codes(positions), frozen(values), int(width))

    @classmethod
    def classes(cls, of_row: Ints, count: int) -> "Patterns":
        return cls.of(of_row, np.arange(count)[:, None], np.ones((count, 1)), count)

    def times(self, multipliers: Floats) -> Floats:
        """x'l, for each pattern."""
        products = np.empty(len(self.values))
        _multiply(products, frozen(multipliers), self)
        return products

    def sums(self, weights: Floats) -> Floats:
        """The weight of each pattern."""
        sums = np.zeros(len(self.values))
        _add_weights(sums, frozen(weights), self.of_row)
        return sums

    def rescaled(self, factors: Floats) -> "Patterns":
        """With each pattern's values multiplied by its factor."""
        return self._replace(values=frozen(self.values * factors[:, None]))

    def totals(self, sums: Floats) -> Floats:
        """sum(w x), from the weight of each pattern."""
        totals = np.zeros(self.width)
        _add_totals(totals, frozen(sums), self)
        return totals

    def magnitudes(self, sums: Floats) -> Floats:
        """sum(|w x|): the scale on which a total is near its target."""
        return self._replace(values=frozen(np.abs(self.values))).totals(np.abs(sums))

    def gram(self, sums: Floats) -> Floats:
        """sum(w x x'), from the weight of each pattern."""
        gram = np.zeros((self.width, self.width))
        _add_products(gram, frozen(sums), self)
        return gram

    def scaled(self, weights: Floats, factors: Floats) -> Floats:
        """Each weight times its pattern's factor."""
        scaled = np.empty(len(weights))
        _scale(scaled, frozen(weights), frozen(factors), self.of_row)
        return scaled

    def moments(self, rows: Evaluation, factors: Floats = _NO_FACTORS) -> Floats:
        """Columns of x by parameters: the sum over rows of score times x, times any factor."""
        cells, factors = rows.cells, factors.astype(float, copy=False)
        moments = np.zeros((self.width, cells.n_groups, len(rows.scores)))
        _add_moments(moments, frozen(rows.scores), as_codes(cells.unit), as_codes(cells.group), frozen(factors), self)
        return moments.reshape(self.width, -1)

    def add_fits(self, totals: Floats, units: Units, sizes: Floats, slopes: Floats) -> None:
        """Add to each unit's totals the sum over its rows of size times x'B."""
        _add_fits(totals, frozen(slopes), frozen(sizes), as_codes(units.codes), self)


def by_unit(rows: Evaluation, units: Units, factors: Floats = _NO_FACTORS) -> Floats:
    """Units by parameters: the sum of the rows' scores, each times any factor."""
    if units.count * (figures := rows.value.size) > MOST_RESIDUALS:
        raise SurveyError(
            f"{figures:,} reweighted figures over {units.count:,} units are past the limit of {MOST_RESIDUALS:,} in "
            "all. Ask for fewer groups at a time."
        )
    return Patterns.classes(units.codes, units.count).moments(rows, factors)


def ratio(numerator: Floats, denominator: Floats) -> Floats:
    """0 where the denominator is 0."""
    shape = np.broadcast_shapes(np.shape(numerator), np.shape(denominator))
    return np.divide(numerator, denominator, out=np.zeros(shape), where=denominator != 0)


def least_squares(gram: Floats, right: Floats) -> Floats:
    """Margins overlap, so the equations are singular by design. Scaling keeps units of measurement out of the rank."""
    from scipy import linalg

    scale = np.sqrt(np.abs(np.diag(gram)))[:, None]
    scale[scale == 0] = np.inf
    if not right.size:
        return right
    solution = linalg.lstsq(gram / scale / scale.T, right / scale, 1e-12, check_finite=False, lapack_driver="gelsy")
    return solution[0] / scale


@kernel
def _multiply(products: Floats, multipliers: Floats, x: Patterns) -> None:
    positions, values = x.positions, x.values
    for p in range(len(products)):
        product = 0.0
        for a in range(positions.shape[1]):
            product += values[p, a] * multipliers[np.uintp(positions[p, a])]
        products[p] = product


@kernel
def _add_weights(sums: Floats, weights: Floats, pattern: Ints) -> None:
    for i in range(len(weights)):
        sums[np.uintp(pattern[i])] += weights[i]


@kernel
def _add_totals(totals: Floats, sums: Floats, x: Patterns) -> None:
    positions, values = x.positions, x.values
    for p in range(len(sums)):
        for a in range(positions.shape[1]):
            totals[np.uintp(positions[p, a])] += sums[p] * values[p, a]


@kernel
def _add_products(gram: Floats, sums: Floats, x: Patterns) -> None:
    positions, values = x.positions, x.values
    for p in range(len(sums)):
        for a in range(positions.shape[1]):
            size, row = sums[p] * values[p, a], np.uintp(positions[p, a])
            for b in range(positions.shape[1]):
                gram[row, np.uintp(positions[p, b])] += size * values[p, b]


@kernel
def _scale(scaled: Floats, weights: Floats, factors: Floats, pattern: Ints) -> None:
    for i in range(len(weights)):
        scaled[i] = weights[i] * factors[np.uintp(pattern[i])]


@kernel
def _add_moments(moments: Floats, scores: Floats, row: Ints, group: Ints, factors: Floats, x: Patterns) -> None:
    pattern, positions, values = x.of_row, x.positions, x.values
    for j in range(len(scores)):
        for c in range(len(row)):
            i = np.uintp(row[c])
            score = scores[j, c] * factors[i] if len(factors) else scores[j, c]
            p, g = np.uintp(pattern[i]), np.uintp(group[c])
            if score == score:
                for a in range(positions.shape[1]):
                    moments[np.uintp(positions[p, a]), g, j] += score * values[p, a]


@kernel
def _add_fits(totals: Floats, slopes: Floats, sizes: Floats, unit: Ints, x: Patterns) -> None:
    pattern, positions, values = x.of_row, x.positions, x.values
    for i in range(len(unit)):
        u, p = np.uintp(unit[i]), np.uintp(pattern[i])
        for a in range(positions.shape[1]):
            size, position = sizes[i] * values[p, a], np.uintp(positions[p, a])
            for k in range(totals.shape[1]):
                totals[u, k] += size * slopes[position, k]
