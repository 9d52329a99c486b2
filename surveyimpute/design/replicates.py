"""Replicates: sets of weights, each with a coefficient, for V = sum_r c_r (estimate_r - estimate)^2."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Floats, Ints, frozen, kernel
from ..cells import Deletions, Statistic, Units, cross_products
from ..codes import as_codes
from ..errors import SurveyError
from ..parallel import run_all
from .stages import Centred, Stage

MOST_REFITTED = 5_000_000_000  # rows times replicates, where a statistic must be computed anew in each
MOST_DENSE_WEIGHTS = 500_000_000
THREADED_ROWS = 50_000
_MOST_KEPT_WEIGHTS = 500_000
_MOST_DELETED_FIGURES = 20_000_000  # replicates times figures, where a jackknife is worked out from sums


class Covariance(NamedTuple):
    """The variances of the parameters or their whole matrix, and how many replicates left each parameter undefined."""

    values: Floats
    undefined: Any = 0


def replicate_headings(count: int) -> list[str]:
    return [f"replicate_{r + 1}" for r in range(count)]


class Replicates:
    """`name` is for printing. `weights(r)` builds one replicate's weights; no large matrix of them is ever held."""

    name: str
    base: Floats
    coefficients: Floats
    centred_on_mean = False
    are_halves = False  # half-samples made for re-imputation
    are_random_halves = False  # those that were drawn, not balanced, and so cost degrees of freedom
    follow_joint_probabilities = False

    def __len__(self) -> int:
        return len(self.coefficients)

    def weights(self, r: int) -> Floats:
        raise NotImplementedError

    def notes(self) -> list[str]:
        """What the user should know about the replicates that have been used so far."""
        return []

    @property
    def plural(self) -> str:
        return self.name if self.are_halves else f"replicates of the {self.name}"

    @property
    def are_few(self) -> bool:
        """Whether all their weights may be kept."""
        return len(self) * len(self.base) <= _MOST_KEPT_WEIGHTS

    @property
    def headings(self) -> list[str]:
        return replicate_headings(len(self))

    def table(self) -> Floats:
        """All the weights, replicates by rows."""
        if (size := len(self) * len(self.base)) > MOST_DENSE_WEIGHTS:
            raise SurveyError(
                f"{len(self):,} replicate weights for {len(self.base):,} rows need {size * 8 / 1e9:,.0f} GB, past the "
                f"limit of {MOST_DENSE_WEIGHTS * 8e-9:.0f} GB. Estimates do not need this table; to export one, use a "
                "bootstrap with fewer replicates."
            )
        table = np.empty((len(self), len(self.base)))
        for r, row in enumerate(table):
            row[:] = self.weights(r)
        return table

    def changes(self, statistic: Statistic, weights: Floats) -> Floats:
        """Replicates by parameters: each replicate's estimate less the one under the full-sample `weights`."""
        return self.values(statistic, range(len(self))) - statistic.value(weights).ravel()

    def values(self, statistic: Statistic, chosen: Sequence[int]) -> Floats:
        """The `chosen` replicates by parameters."""
        count, size = ceil(len(chosen) / statistic.at_once), len(chosen)
        batches = [chosen[size * k // count : size * (k + 1) // count] for k in range(count)]
        values = self.each(lambda batch: statistic.values([self.weights(r) for r in batch]), batches, size)
        return np.reshape([one for batch in values for one in batch], (size, statistic.groups.count * statistic.width))

    def each(self, compute: Callable[[Any], Any], items: Sequence[Any], passes: int) -> list[Any]:
        """Work on replicates, or on batches of them, that makes so many `passes` over the rows in all."""
        if passes * len(self.base) > MOST_REFITTED:
            raise SurveyError(
                f"This estimate would be computed anew in {passes:,} replicates of {len(self.base):,} rows, past "
                f"the limit of {MOST_REFITTED:,} rows in all. Use the design without replicates, or a bootstrap of "
                "a few hundred."
            )
        return run_all(compute, items, -1 if len(self.base) > THREADED_ROWS else 1, "Replicates")

    def covariance(self, statistic: Statistic, weights: Floats, full: bool) -> Covariance:
        """A replicate that leaves a parameter undefined is counted, and left out of its sum, as R does."""
        changes = self.changes(statistic, weights)
        defined = np.isfinite(changes)
        changes = np.where(defined, changes, 0)
        if self.centred_on_mean:
            changes = defined * (changes - changes.sum(axis=0) / defined.sum(axis=0))
        return Covariance(cross_products(changes, self.coefficients, full), (~defined).sum(axis=0))


@dataclass(frozen=True, eq=False)
class Factors(Replicates):
    """Unit u of stratum h has its weights multiplied by offsets[h, r] + steps[h, r] * counts[u, r]: a byte a unit."""

    name: str
    base: Floats
    coefficients: Floats
    units: Units
    stratum: Ints
    counts: Any
    offsets: Floats
    steps: Floats
    are_halves: bool = False
    are_random_halves: bool = False
    follow_joint_probabilities: bool = False

    def weights(self, r: int) -> Floats:
        if r in self._kept:
            return self._kept[r]
        out = np.empty(len(self.base))
        _multiply(out, np.empty(self.units.count), frozen(self.base), as_codes(self.units.codes), self._table, r)
        if self.are_halves and self.are_few:
            self._kept[r] = out
        return out

    @cached_property
    def _kept(self) -> dict[int, Floats]:
        """Every completion asks for the half-samples' weights."""
        return {}

    @cached_property
    def _table(self) -> tuple[Any, ...]:
        return as_codes(self.stratum), frozen(self.counts), frozen(self.offsets), frozen(self.steps)

    def changes(self, statistic: Statistic, weights: Floats) -> Floats:
        if not statistic.ratio_form:
            return super().changes(statistic, weights)
        evaluation = statistic.at(weights, self.units)
        cells, width, denominators = evaluation.cells, statistic.width, evaluation.denominators
        values = evaluation.scores if denominators is None else np.vstack([evaluation.scores, denominators])
        sums = np.zeros((cells.n_groups, len(values), len(self)))
        _perturb(sums, frozen(values), as_codes(cells.unit), as_codes(cells.group), self._table)
        if denominators is not None:
            left = 1 + sums[:, width:]
            sums = sums[:, :width] / np.where(np.abs(left) < 1e-11, np.nan, left)
        return sums.reshape(-1, len(self)).T


@dataclass(frozen=True, eq=False)
class Jackknife(Replicates):
    """Delete each unit in turn, and give its weight to the rest of its stratum. Each varying stage takes part."""

    base: Floats
    stages: Sequence[Stage]

    @property
    def name(self) -> str:  # type: ignore[override]
        return "jackknife (JKn)" if self.stages[0].n_strata > 1 else "jackknife (JK1)"

    @cached_property
    def _deleted(self) -> list[Ints]:
        return [np.flatnonzero(stage.scales[stage.stratum] > 0) for stage in self.stages]

    @cached_property
    def coefficients(self) -> Floats:  # type: ignore[override]
        parts = []
        for stage, units in zip(self.stages, self._deleted):
            kept = np.where(stage.adjusted, (1 - 1 / stage.units.count) ** 2, 1 / stage.inflation)
            own = 1 if stage.unit_scales is None else stage.unit_scales[units]
            parts.append((stage.scales * stage.averaging * kept)[stage.stratum[units]] * own)
        return np.concatenate(parts)

    def weights(self, r: int) -> Floats:
        for stage, units in zip(self.stages, self._deleted):
            if r < len(units):
                h = stage.stratum[units[r]]
                receiving = (stage.stratum == h) | stage.adjusted[h]
                factors = 1 + receiving / (receiving.sum() - 1)
                factors[units[r]] = 0
                return self.base * factors.take(stage.units.codes)
            r -= len(units)
        raise IndexError(r)

    def changes(self, statistic: Statistic, weights: Floats) -> Floats:
        figures = statistic.groups.count * statistic.width
        if not 0 < len(self) * figures <= _MOST_DELETED_FIGURES or any(stage.adjusted.any() for stage in self.stages):
            return super().changes(statistic, weights)
        parts = [own for one in self._deletions if (own := statistic.after_deletions(self.base, one)) is not None]
        if not parts:
            return super().changes(statistic, weights)
        whole, values = statistic.value(weights).ravel(), np.concatenate(parts).reshape(len(self), figures)
        doubtful = np.flatnonzero((np.isnan(values) & ~np.isnan(whole)).any(axis=1)).tolist()
        values[doubtful] = self.values(statistic, doubtful)
        changes = values - whole
        return np.where(np.abs(changes) < 1e-13 * np.abs(whole), 0, changes)  # the rounding of the sums is no change

    @cached_property
    def _deletions(self) -> list[Deletions]:
        found = []
        for stage, units in zip(self.stages, self._deleted):
            strata, stratum = Units(stage.stratum.take(stage.units.codes), stage.n_strata), stage.stratum[units]
            found.append(Deletions(stage.units, strata, units, stratum, 1 / (stage.sizes[stratum] - 1)))
        return found

    def covariance(self, statistic: Statistic, weights: Floats, full: bool) -> Covariance:
        if not statistic.ratio_form:
            return super().covariance(statistic, weights, full)
        parts = [Centred(stage, statistic.at(weights, stage.units), jackknife=True) for stage in self.stages]
        return Covariance(sum(part.covariance(full) for part in parts), sum(part.undefined for part in parts).T.ravel())  # type: ignore


@dataclass(frozen=True, eq=False)
class Supplied(Replicates):
    """An agency's columns of weights, read where they lie."""

    name: str
    base: Floats
    coefficients: Floats
    columns: Sequence[Any]
    centred_on_mean: bool = False
    are_multipliers: bool = False
    is_jackknife: bool = False

    def weights(self, r: int) -> Floats:
        column = np.asarray(self.columns[r], float)
        return column * self.base if self.are_multipliers else column

    def factors(self, r: int, rows: Ints | slice) -> Floats:
        return self.columns[r][rows] / (1 if self.are_multipliers else self.base[rows])

    @cached_property
    def probe_rows(self) -> Ints:
        """A few thousand rows of positive weight, evenly spread, from which to judge the replicates."""
        # A file with fractions gives a mere trace of weight to values that only its replicates impute.
        rows = np.flatnonzero(self.base > 1e-9 * self.base.mean())
        return rows[:: len(rows) // 5000 + 1]

    @cached_property
    def probe(self) -> Floats:
        """The factors of those rows, replicates by rows."""
        return np.array([self.factors(r, self.probe_rows) for r in range(len(self))], float)

    def deleted_groups(self) -> Ints:
        """For a jackknife: rows grouped by the replicate that deletes them or, if none does, that raises them."""
        rows = np.flatnonzero(self.base)
        low, high, where = np.ones(len(rows)), np.ones(len(rows)), np.zeros((2, len(rows)), np.intp)
        for r in range(len(self)):
            factors = self.factors(r, rows)
            where[0, factors < low], where[1, factors > high] = r, len(self) + r
            low, high = np.minimum(low, factors), np.maximum(high, factors)
        groups = np.zeros(len(self.base), np.intp)
        groups[rows] = np.where(low < 0.75, *where)
        return groups


@dataclass(frozen=True, eq=False)
class Blended(Replicates):
    """Replicate r adds up the changes that other replicates make to the weights, each times `steps[r]`."""

    name: str
    coefficients: Floats
    inner: Replicates
    steps: Floats
    are_halves = are_random_halves = True

    @property
    def base(self) -> Floats:  # type: ignore[override]
        return self.inner.base

    def weights(self, r: int) -> Floats:
        weights = self.base * (1 - self.steps[r].sum())
        for k in np.flatnonzero(self.steps[r]).tolist():
            weights += self.steps[r, k] * self.inner.weights(k)
        return weights


class Adjusted(Replicates):
    """Other replicates, whose weights a subclass changes."""

    def __init__(self, inner: Replicates) -> None:
        self.inner, self.name, self.base, self.coefficients = inner, inner.name, inner.base, inner.coefficients
        self.centred_on_mean, self.follow_joint_probabilities = inner.centred_on_mean, inner.follow_joint_probabilities
        self.are_halves, self.are_random_halves = inner.are_halves, inner.are_random_halves


@kernel
def _multiply(out: Floats, factors: Floats, base: Floats, units: Ints, table: tuple, r: int) -> None:
    stratum, counts, offsets, steps = table
    for u in range(len(factors)):
        factors[u] = offsets[stratum[u], r] + steps[stratum[u], r] * counts[u, r]
    for i in range(len(out)):
        out[i] = base[i] * factors[np.uintp(units[i])]


@kernel
def _perturb(sums: Floats, values: Floats, unit: Ints, group: Ints, table: tuple) -> None:
    """sums[g, j, r] += (factor - 1) * values[j, c], over the cells c of group g."""
    stratum, counts, offsets, steps = table
    change = np.empty(sums.shape[2])
    for c in range(len(unit)):
        u = unit[c]
        if c == 0 or u != unit[c - 1]:
            count, offset, step = counts[u], offsets[stratum[u]], steps[stratum[u]]
            for r in range(len(change)):
                change[r] = offset[r] - 1 + step[r] * count[r]
        for j in range(len(values)):
            value, total = values[j, c], sums[group[c], j]
            if value != 0:
                for r in range(len(total)):
                    total[r] += change[r] * value
