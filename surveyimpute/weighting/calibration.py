"""Calibration (Deville and Sarndal, 1992): weights d F(x'l), with l chosen so that the totals of x are met."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from ..arrays import Floats
from ..cells import Evaluation, Units
from ..data.variables import Variables, as_names
from ..design.linearising import unit_scores
from ..design.replicates import Replicates
from ..design.sample import Sample
from ..errors import Argument, Message, Phrase, SurveyError, check_choice, is_number, warn
from .adjustment import Adjustment, in_some, require_values
from .classes import Classes
from .distances import Distance, raked, solve
from .households import Averaging
from .margins import Margins, checked_margins
from .scores import Patterns, by_unit, least_squares, ratio

_MET = 1e-6
_LINEAR, _RAKING = Distance("linear"), Distance("raking")
_BOUNDS = Phrase("bounds=(low, high)", "--calibration-bounds LOW,HIGH")


class Solution(NamedTuple):
    multipliers: Floats
    distance: Distance
    is_as_asked: bool


@dataclass(frozen=True, eq=False)
class Calibration(Adjustment):
    """`multipliers` are the full sample's, from which each replicate starts.

    x is `own_x`, each row's values, or with `households` their means.
    """

    own_x: Patterns
    x: Patterns
    margins: Margins
    distance: Distance
    multipliers: Floats
    households: Averaging | None

    effect_on_scores = "less its regression on the calibration variables"

    @property
    def description(self) -> str:  # type: ignore[override]
        return f"calibrated ({self.distance.method})"

    @property
    def auxiliary(self) -> Sequence[Any]:  # type: ignore[override]
        return self.margins.columns

    @cached_property
    def full_fit(self) -> Solution:
        return Solution(self.multipliers, self.distance, True)

    @cached_property
    def _raking_start(self) -> Floats | None:
        """None unless plain raking gives these weights. With one margin of categories it gives the linear ones too."""
        if not self.margins.are_categories or self.households is not None:
            return None
        if self.distance == _LINEAR and len(self.margins.parts) == 1:
            return np.zeros(len(self.multipliers))
        return self.multipliers if self.distance == _RAKING else None

    def fit(self, weights: Floats) -> Solution:
        """A replicate that cannot meet the totals, having lost a category say, comes as close as linear weights can."""
        sums = self.x.sums(weights)
        totals = self.margins.totals(sums.sum())
        start = self._raking_start
        if start is not None and (found := raked(self.x, self.margins.edges, sums, totals, start)) is not None:
            return Solution(found, _RAKING, True)
        multipliers, gaps = solve(self.distance, self.x, sums, totals, self.multipliers)
        if gaps.max() <= _MET:
            return Solution(multipliers, self.distance, True)
        return Solution(solve(_LINEAR, self.x, sums, totals, np.zeros(len(totals)))[0], _LINEAR, False)

    def apply(self, weights: Floats, fit: Solution) -> Floats:
        return self.x.scaled(weights, fit.distance.ratios(self.x.times(fit.multipliers))[0])

    def reading(self, variables: Variables) -> Self:
        if not variables.filled_inputs(self.auxiliary):
            return self
        own_x = self.margins.patterns(Classes.by(variables, self.auxiliary))
        return replace(self, own_x=own_x, x=own_x if self.households is None else self.households.means(own_x))

    def notes(self, fits: Sequence[Solution], replicates: Replicates) -> list[str]:
        return in_some(
            sum(not fit.is_as_asked for fit in fits),
            replicates,
            "the calibration could not be met as asked, so the closest linear one was used. Merging sparse categories "
            "or widening bounds avoids this.",
        )

    def scores(self, rows: Evaluation, units: Units) -> Evaluation:
        """The units' totals of w (u - x'B), with B from the regression of u on x under d."""
        # A weight that a bound holds at 0 has lost its u, so that row takes no part.
        inverses = ratio(np.array(1.0), self.distance.ratios(self.x.times(self.multipliers))[0])
        totals, gram = by_unit(rows, units), self.x.gram(self.x.sums(self.base) * (inverses != 0))
        slopes = least_squares(gram, self.x.rescaled(inverses).moments(rows))
        self.x.add_fits(totals, units, self.weights, -slopes)
        if self.margins.are_shares:  # the totals then grow with the sum of d
            totals += np.outer(np.bincount(units.codes, self.base, units.count), self.margins.shares @ slopes)
        return unit_scores(rows, units, totals)


def calibration(
    variables: Variables,
    sample: Sample,
    totals: Any,
    method: str,
    bounds: Any,
    within: Any,
    shares: bool,
) -> list[Adjustment]:
    distance = _checked_distance(method, bounds)
    margins, classes = checked_margins(variables, sample.in_use, totals, shares)
    households = None if within is None else _households(variables, sample, as_names(within))
    own_x = margins.patterns(classes)
    base, x = (sample.weights, own_x) if households is None else (households.weights, households.means(own_x))
    sums = x.sums(base)
    # Unless it is asked for, a margin of shares alone cannot be told from the counts of a population of 1.
    shrinks = not shares and sums.sum() > 2 and any(margin.adds_up_to_one for margin in margins.parts)
    advice = Message(" If the totals are shares, give ", Argument("shares", True), " to keep the sum of the weights.")
    multipliers, gaps = solve(distance, x, sums, margins.totals(sums.sum()), np.zeros(x.width))
    if not gaps.max() <= _MET:
        raise SurveyError(_unmet(margins.labels[int(gaps.argmax())], method, bounds), advice if shrinks else "")
    if shrinks:
        warn("The calibrated weights add up to 1, so every total is a share.", advice)
    step = Calibration(base, own_x, x, margins, distance, multipliers, households)
    if (negative := step.weights < 0).any():
        warn(
            f"The calibrated weight is negative in {variables.some_rows(negative)}, so means, shares and quantiles "
            "can fall outside the data's range. Check the totals, or use ",
            Argument("method", "raking", option="--calibration"),
            " or positive bounds.",
        )
    return [step] if households is None else [households, step]


def _households(variables: Variables, sample: Sample, within: list[Any]) -> Averaging:
    if not within or variables.filled_inputs(within):
        raise SurveyError(Argument("within"), " must name a column that identifies households and was not imputed.")
    columns = map(variables.categories, within)
    require_values(variables, columns, sample.in_use, "household column", "Give every row its household.")
    classes = Classes.by(variables, within)
    households = Patterns.classes(classes.of_row, classes.count)
    return Averaging(sample.weights, households, sample.in_use.astype(float), within)


def _unmet(furthest: str, method: str, bounds: Any) -> str:
    if bounds is None:
        limit, remedy = " with positive weights" if method == "raking" else "", "merge sparse categories"
    else:
        limit, remedy = f" within the bounds {tuple(bounds)}", "widen the bounds"
    return (
        f"The totals cannot be met{limit}: {furthest} is furthest off. Check that they agree with one another and are "
        f"on the scale of the weights, or {remedy}."
    )


def _checked_distance(method: str, bounds: Any) -> Distance:
    check_choice("method", method, ("linear", "raking", "logit"))
    given = [None, None] if bounds is None else bounds
    low = high = np.nan
    if isinstance(given, list) and len(given) == 2 and all(one is None or is_number(one) for one in given):
        low, high = (none if one is None else float(one) for one, none in zip(given, (-np.inf, np.inf)))
    if method == "logit" and not -np.inf < low < 1 < high < np.inf:
        asker, rule = Message(Argument("method", "logit", option="--calibration")), "low < 1 < high"
    elif not max(low, 0) < high:
        asker, rule = Message("Calibration"), "low < high and 0 < high"
    else:
        return Distance(method, low, high)
    example = Phrase("(0.5, 2)", "0.5,2")
    raise SurveyError(
        asker, " needs ", _BOUNDS, f" on the ratio of new weight to old, with {rule}, such as ", example, "."
    )
