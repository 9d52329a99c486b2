"""Steps in which some rows take over the weight of others: each kept row's is divided by its chance of being kept."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import special

from ..arrays import Bools, Floats
from ..cells import Evaluation, Units, cross_products
from ..data.variables import Variables
from ..design.linearising import unit_scores
from ..design.replicates import Replicates
from ..design.steps import SelectingStep
from ..estimands.models.families import FAMILIES, LINKS, GeneralisedLinear
from ..estimands.models.newton import solve
from ..estimands.models.observations import Observations
from .adjustment import Adjustment, in_some
from .classes import Classes
from .scores import Patterns, by_unit, least_squares, ratio

_LOGIT = GeneralisedLinear(FAMILIES["binomial"], LINKS["logit"])
_NO_CHANCE = 1e-8  # a logit goes this low only where no row like it was kept


class Purpose(NamedTuple):
    """The words for one use of a selection."""

    description: str
    kept: str  # one kept row
    group: str
    argument: str  # that names the groups


class Chances(NamedTuple):
    """What gives each pattern's chance. The weight of patterns with none is spread over all kept rows by `scale`."""

    parameters: Floats
    scale: float


@dataclass(frozen=True, eq=False)
class Selection(Adjustment, SelectingStep):
    """Of the rows in the `pool`, those `kept` get the weight d / p. All other rows get 0.

    `deciding` are the columns that say which rows those are.
    """

    pool: Bools
    kept: Bools
    x: Patterns
    purpose: Purpose
    auxiliary: Sequence[Any] = ()
    deciding: Sequence[Any] = ()

    @property
    def description(self) -> str:  # type: ignore[override]
        return self.purpose.description

    @property
    def effect_on_scores(self) -> str:  # type: ignore[override]
        return f"plus its effect on each {self.purpose.kept}'s adjustment"

    @property
    def columns(self) -> Sequence[Any]:
        return [*self.auxiliary, *self.deciding]

    def _parameters(self, kept: Floats, everyone: Floats) -> Floats:
        """From each pattern's weight in the kept rows and in the whole pool."""
        raise NotImplementedError

    def _chances(self, parameters: Floats) -> Floats:
        """Of each pattern."""
        raise NotImplementedError

    def _slopes(self, rows: Evaluation) -> Floats:
        """B, such that a row's score gains -d (r - p) x'B, where r marks the kept rows."""
        raise NotImplementedError

    @cached_property
    def _outcomes(self) -> Patterns:
        """Three classes for each pattern: its rows outside the pool, those not kept, and those kept."""
        return Patterns.classes(3 * self.x.of_row + self.pool + self.kept, 3 * len(self.x.values))

    def _sums(self, weights: Floats) -> tuple[Floats, Floats]:
        sums = self._outcomes.sums(weights)
        return sums[2::3], sums[1::3] + sums[2::3]

    def fit(self, weights: Floats) -> Chances:
        kept, everyone = self._sums(weights)
        parameters = self._parameters(kept, everyone)
        lost, total = everyone[self._chances(parameters) == 0].sum(), everyone.sum()
        return Chances(parameters, total / (total - lost) if lost and lost != total else float(not lost))

    def apply(self, weights: Floats, fit: Chances) -> Floats:
        factors = np.zeros(self._outcomes.width)
        factors[2::3] = ratio(np.array(fit.scale), self._chances(fit.parameters))
        return self._outcomes.scaled(weights, factors)

    def dropped(self, before: Floats, after: Floats) -> Bools:
        return ~self.kept

    @cached_property
    def chances(self) -> Floats:
        return self._chances(self.full_fit.parameters).take(self.x.of_row)

    @property
    def stranded(self) -> Bools:
        """The rows whose weight no kept row takes over."""
        return self.pool & (self.chances == 0) & (self.base != 0)

    def notes(self, fits: Sequence[Chances], replicates: Replicates) -> list[str]:
        _, kept, group, _ = self.purpose
        return in_some(
            sum(fit.scale != 1 for fit in fits),
            replicates,
            f"a {group} had no {kept}, so its weight was spread over every other {kept}. Merging the smallest "
            "with their neighbours avoids this.",
        )

    def scores(self, rows: Evaluation, units: Units) -> Evaluation:
        totals = by_unit(rows, units, self.kept)
        self.x.add_fits(totals, units, self.base * self.pool * (self.chances - self.kept), self._slopes(rows))
        return unit_scores(rows, units, totals)

    def missed_variance(self, rows: Evaluation, direct: Floats | None, fractions: Floats | float, full: bool) -> Floats:
        """sum f (1 - p) e^2 over the kept rows, where e is the change in a row's score from being kept."""
        each = Units.rows(len(self.base))
        residuals = by_unit(rows, each, self.kept)
        self.x.add_fits(residuals, each, -self.base, self._slopes(rows))
        if direct is not None:
            residuals += direct
        return cross_products(residuals, self.kept * (1 - self.chances) * self._missed_shares(fractions), full)

    def _missed_shares(self, fractions: Floats | float) -> Floats | float:
        return fractions


@dataclass(frozen=True, eq=False, kw_only=True)
class ByClasses(Selection):
    """A class's chance is its kept rows' share of its weight."""

    classes: Classes

    def _parameters(self, kept: Floats, everyone: Floats) -> Floats:
        return ratio(kept, everyone)

    def _chances(self, parameters: Floats) -> Floats:
        return parameters

    def _slopes(self, rows: Evaluation) -> Floats:
        return ratio(self.x.moments(rows, self.kept), self._sums(self.base)[0][:, None])

    def reading(self, variables: Variables) -> Self:
        if not variables.filled_inputs(self.auxiliary):
            return self
        classes = Classes.by(variables, self.auxiliary)
        return replace(self, classes=classes, x=Patterns.classes(classes.of_row, classes.count))


class SecondPhase(ByClasses):
    """Two-phase sampling (Sarndal, Swensson and Wretman, 1992), with m rows drawn at random in each stratum."""

    @property
    def has_own_variance(self) -> bool:
        return True

    def _missed_shares(self, fractions: Floats | float) -> Floats:
        """Residuals about the mean of m rows also fall short, by 1 / (m - 1)."""
        drawn = self.x.sums(self.kept.astype(float))
        return fractions + ratio(np.array(1.0), np.maximum(drawn - 1, 0)).take(self.x.of_row)


@dataclass(frozen=True, eq=False)
class ByModel(Selection):
    """Chances from a weighted logit, sum d (r - p) x = 0. Every pattern has all the columns of x."""

    @cached_property
    def _terms(self) -> Floats:
        return np.ascontiguousarray(self.x.values.T)

    def _fitted(self, kept: Floats, everyone: Floats, start: Floats) -> Floats:
        # Where all rows of some kind were kept, the coefficients grow without end, but the chances settle.
        with np.errstate(all="ignore"):
            fits = solve(_LOGIT, Observations(self._terms, ratio(kept, everyone)), everyone, 1e-6, start)
        return fits.coefficients[0]

    @cached_property
    def _start(self) -> Floats:
        return self._fitted(*self._sums(self.base), np.zeros(self.x.width))

    def _parameters(self, kept: Floats, everyone: Floats) -> Floats:
        return self._fitted(kept, everyone, self._start)

    def _chances(self, parameters: Floats) -> Floats:
        chances = special.expit(parameters @ self._terms)
        return np.where(chances < _NO_CHANCE, 0, chances)

    def _slopes(self, rows: Evaluation) -> Floats:
        chances = self._chances(self.full_fit.parameters)
        information = (self._terms * (self._sums(self.base)[1] * chances * (1 - chances))) @ self._terms.T
        return least_squares(information, self.x.moments(rows, self.kept * (1 - self.chances)))
