"""The multinomial logit: log(P(y = k) / P(y = first level)) = x'b_k."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...arrays import Floats, Ints, frozen
from ...data.terms import check_count
from ...errors import Argument, SurveyError, check_choice
from ..base import CompletedData, Labels
from .categorical import LevelEquations, LevelModel
from .equations import Equations, Summed
from .observations import Observations, Predictors
from .softmax import probabilities, residuals


@dataclass(frozen=True, eq=False)
class MultinomialLogit(LevelEquations):
    """The parameters are those of each level after the first, in turn."""

    def term_of(self, terms: int) -> Ints:
        return np.tile(np.arange(terms), len(self.present) - 1)

    def uncentring(self, centres: Floats) -> Floats:
        return np.kron(np.eye(len(self.present) - 1), Equations().uncentring(centres))

    def start(self, data: Observations, w: Floats) -> Floats:
        start, sizes = np.zeros((len(self.present) - 1, len(data.x))), np.bincount(data.y, np.abs(w), len(self.present))
        if data.has_intercept:
            start[:, 0] = np.nan_to_num(np.log(sizes[1:] / sizes[0]), posinf=0, neginf=0)
        return start.ravel()

    def changes(self, step: Floats, data: Observations) -> Floats:
        return super().changes(step.reshape(-1, len(data.x)), data).max(axis=0)

    def _probabilities_and_residuals(self, b: Floats, data: Observations, w: Floats) -> tuple[Floats, Floats]:
        """The probabilities and the weighted residuals of the levels after the first."""
        p = self.predicted(b, data)
        return p[1:], residuals(p, frozen(data.y), frozen(w))[1:]

    def derivatives(self, b: Floats, data: Observations, w: Floats) -> tuple[Floats, Floats]:
        """The information's block for levels k and l is sum(w p_k (1[k = l] - p_l) x x')."""
        p, weighted_residuals = self._probabilities_and_residuals(b, data, w)
        information = np.empty((len(p), len(data.x), len(p), len(data.x)))
        for k, weighted in enumerate(w * p):
            covariances = -weighted * p[k:]
            covariances[0] += weighted
            blocks = data.products(covariances)
            information[k:, :, k], information[k, :, k:] = blocks, blocks.swapaxes(0, 1)
        return data.totals(weighted_residuals).ravel(), information.reshape(len(b), len(b))

    def contributions(self, b: Floats, data: Observations, w: Floats) -> Floats:
        return (self._probabilities_and_residuals(b, data, w)[1][:, None] * data.x).reshape(len(b), len(w))

    def predicted(self, b: Floats, data: Predictors) -> Floats:
        later = b.reshape(len(self.present) - 1, -1)
        logits = data.times(np.concatenate([np.zeros_like(later[:1]), later]))
        logits[~self.present] = -np.inf
        return probabilities(logits)

    def prediction_slopes(self, b: Floats, data: Predictors, summed: Summed) -> Floats:
        p, levels = self.predicted(b, data), range(len(self.present))
        return np.array([np.vstack([summed(data, p[k] * ((j == k) - p[j])) for j in levels[1:]]) for k in levels])


class Multinomial(LevelModel):
    formula = "the solution of sum(w x (y - fitted)) = 0, with y and fitted for each level"
    score = "w J^-1 x (y - fitted), where J is the information"
    ratio_name = "Relative risk ratios"

    def __init__(
        self, formula: str, columns: list[Any], link: str | None, offset: Any, categorical: Collection[Any]
    ) -> None:
        check_choice("link", "logit" if link is None else link, ["logit"])
        if offset is not None:
            raise SurveyError(
                "A multinomial model has a predictor for each level, so one ",
                Argument("offset"),
                " has no meaning. Make the column a term.",
            )
        super().__init__(formula, columns, categorical)

    @property
    def title(self) -> str:
        return f"Multinomial model {self.parsed.text} (against: {self.outcomes(shown=True)[0]})"

    def equations(self) -> Equations:
        return MultinomialLogit(self.all_present)

    def check_response(self, first: CompletedData) -> None:
        super().check_response(first)
        check_count(len(self.labels["variable"]), len(self.matrices.first[-1]))

    def parameter_labels(self, terms: list[str], shown: bool) -> Labels:
        levels = self.outcomes(shown)[1:]
        return {"level": [level for level in levels for _ in terms], "variable": terms * len(levels)}
