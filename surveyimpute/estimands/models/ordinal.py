"""The cumulative-link model P(y <= k) = F(threshold_k - x'b), for proportional odds (McCullagh, 1980)."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from ...arrays import Floats, Ints
from ...data.nonanswers import check_answers
from ...errors import Argument, SurveyError, check_choice, listing
from ..base import CompletedData, Labels
from .categorical import LevelEquations, LevelModel
from .equations import Equations, Summed
from .families import LINKS
from .observations import Observations, Predictors, after_constant, linear_predictor

# For each link, the slope of the log of its density, from the predictor and its cumulative probability.
_DENSITY_SLOPES = {"logit": lambda eta, share: 1 - 2 * share, "probit": lambda eta, share: -eta}
_FAR = 1e6  # a threshold that no predictor reaches


@dataclass(frozen=True, eq=False)
class CumulativeLink(LevelEquations):
    """The parameters are the slopes, then the thresholds. The information is the observed one, as in R's `svyolr`."""

    link_name: str

    @cached_property
    def _edges(self) -> Ints:
        """Level k lies from edge k to edge k + 1. These are positions in (-infinity, thresholds, infinity)."""
        count = len(self.present)
        edges = np.append(0, np.maximum.accumulate(np.arange(1, count + 1) * self.present))
        return np.where(edges == edges[-1], count, edges)

    def term_of(self, terms: int) -> Ints:
        return np.append(np.arange(1, terms), np.zeros(len(self.present) - 1, np.intp))

    def uncentring(self, centres: Floats) -> Floats:
        slopes, backs = centres.shape[1] - 1, self.identities(centres)
        backs[:, slopes:, :slopes] = centres[:, None, 1:]
        return backs

    def start(self, data: Observations, w: Floats) -> Floats:
        sizes = np.bincount(data.y, np.abs(w), len(self.present))
        thresholds = LINKS[self.link_name].function(np.cumsum(sizes)[:-1] / sizes.sum())
        thresholds += 0 if data.offset is None else np.abs(w) @ data.offset / sizes.sum()
        return np.append(np.zeros(len(data.x) - 1), np.nan_to_num(thresholds, posinf=0, neginf=0))

    def changes(self, step: Floats, data: Observations) -> Floats:
        slopes = len(data.x) - 1
        return np.abs(step[:slopes] @ data.x[1:]) + np.abs(step[slopes:]).max()

    def _at_edges(self, b: Floats, data: Predictors, edges: Ints) -> tuple[Floats, Floats, Floats]:
        """The cumulative probability, the density and the density's slope, at edges that broadcast against the rows."""
        slopes, link = len(b) - len(self.present) + 1, LINKS[self.link_name]
        eta = np.concatenate([[-_FAR], b[slopes:], [_FAR]])[edges] - linear_predictor(data, after_constant(b[:slopes]))
        share = link.mean(eta)
        density = link.slope(eta, share) * ((edges > 0) & (edges < len(self.present)))
        return share, density, density * _DENSITY_SLOPES[self.link_name](eta, share)

    def _thresholds_at(self, edges: Ints) -> Floats:
        """Thresholds by edges: 1 where the edge is that threshold."""
        return np.eye(len(self.present) + 1)[1:-1].take(edges, axis=1)

    def _at_own_edges(self, b: Floats, data: Observations, w: Floats) -> tuple[Ints, Floats, Floats]:
        """Each row's lower and upper edge, and there its density and the density's slope over its probability."""
        edges = np.array([self._edges[:-1].take(data.y), self._edges[1:].take(data.y)])
        shares, densities, bends = self._at_edges(b, data, edges)
        probability = shares[1] - shares[0]
        scale = np.where(w == 0, 0, 1 / np.where(probability > 0, probability, np.nan))
        return edges, densities * scale, bends * scale

    def derivatives(self, b: Floats, data: Observations, w: Floats) -> tuple[Floats, Floats]:
        (below, above), (low, high), (low_bend, high_bend) = self._at_own_edges(b, data, w)
        x, size = data.x[1:], len(self.present) + 1
        # Minus the second derivatives of the log probability, in the predictor at each of a row's two edges.
        at_low, at_high, across = w * (low**2 + low_bend), w * (high**2 - high_bend), -w * low * high
        is_below, is_above = self._thresholds_at(below), self._thresholds_at(above)
        score = np.append(x @ (w * (low - high)), is_above @ (w * high) - is_below @ (w * low))
        mixed = -(is_below * (at_low + across) + is_above * (at_high + across)) @ x.T
        pairs = np.bincount(below * size + above, across, size**2).reshape(size, size)[1:-1, 1:-1]
        thresholds = np.diag(is_below @ at_low + is_above @ at_high) + pairs + pairs.T
        slopes = data.products(at_low + at_high + 2 * across)[1:, 1:]
        return score, np.block([[slopes, mixed.T], [mixed, thresholds]])

    def contributions(self, b: Floats, data: Observations, w: Floats) -> Floats:
        (below, above), (low, high), _ = self._at_own_edges(b, data, w)
        thresholds = self._thresholds_at(above) * high - self._thresholds_at(below) * low
        return np.vstack([data.x[1:] * (low - high), thresholds]) * w

    def predicted(self, b: Floats, data: Predictors) -> Floats:
        return np.diff(self._at_edges(b, data, self._edges[:, None])[0], axis=0)

    def prediction_slopes(self, b: Floats, data: Predictors, summed: Summed) -> Floats:
        densities = self._at_edges(b, data, self._edges[:, None])[1]
        sums = np.array([summed(data, density) for density in densities])  # the first term is the constant 1
        marks = self._thresholds_at(self._edges).T[:, :, None]
        return np.diff(np.concatenate([-sums[:, 1:], marks * sums[:, :1]], axis=1), axis=0)


class Ordinal(LevelModel):
    formula = "the maximum of sum(w log P(y)), with P(y <= k) = F(threshold k - x'b)"
    score = "w J^-1 times the derivative of its log P(y), where J is the information"
    implies_intercept = True

    def __init__(
        self, formula: str, columns: list[Any], link: str | None, offset: Any, categorical: Collection[Any]
    ) -> None:
        self.link_name = "logit" if link is None else link
        check_choice("link", self.link_name, _DENSITY_SLOPES)
        self.ratio_name = "Odds ratios" if self.link_name == "logit" else self.ratio_name
        super().__init__(formula, columns, categorical, offset)

    @property
    def title(self) -> str:
        return f"Ordinal {self.link_name} model {self.parsed.text}"

    def equations(self) -> Equations:
        return CumulativeLink(self.all_present, self.link_name)

    def check_response(self, first: CompletedData) -> None:
        super().check_response(first)
        levels, factor = self.outcomes(shown=False), self.parsed.factors[self.parsed.outcome[0]]
        if factor.column is None or "levels" in factor.keywords:
            return
        variable = first.variables[factor.column]
        if not variable.is_text:
            check_answers(first.variables, [factor.column], first.groups.inside)
        elif len(levels) > 2 and not variable.ordered and _is_alphabetical(levels):
            raise SurveyError(
                f"The levels of {factor.column!r} have no order but the alphabet's: {listing(map(repr, levels))}. List "
                f"them from lowest to highest on the formula's left, as in C({factor.column}, ",
                Argument("levels", levels[:5]),
                ").",
            )

    def parameter_labels(self, terms: list[str], shown: bool) -> Labels:
        return {"variable": [*terms[1:], *(f"{low}|{high}" for low, high in pairwise(self.outcomes(shown)))]}


def _is_alphabetical(levels: list[Any]) -> bool:
    """Whether words are merely sorted. Those that begin with different digits, as "1 poor" does, are in order."""
    if not all(isinstance(level, str) for level in levels):
        return False
    is_numbered = all(level[:1].isdigit() and not level[1:2].isdigit() for level in levels)
    return levels == sorted(levels) and not is_numbered
