"""What ordinal and multinomial models share: a response whose values are levels."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ...arrays import Bools, Floats, Ints
from ...data.factors import Use
from ...data.variables import Variables
from ...errors import SurveyError
from ..base import CompletedData, Labels
from .equations import Equations
from .families import ONE_VALUE
from .model import Model
from .observations import Observations

MOST_OUTCOMES = 100


@dataclass(frozen=True, eq=False)
class LevelEquations(Equations):
    """`y` holds codes from 0. A level that is not `present` in a group or a replicate has the probability 0 there."""

    present: Bools

    def given(self, data: Observations, w: Floats) -> Self:
        return replace(self, present=np.bincount(data.y, w != 0, len(self.present)) > 0)

    def obstacle(self, data: Observations) -> str | None:
        return ONE_VALUE if self.present.sum() < 2 else None


class LevelModel(Model):
    response_use: Use = "category"
    prediction = "probability"

    def outcomes(self, shown: bool) -> list[Any]:
        """The response's levels, in the file's words if they are `shown`."""
        levels, text = self.matrices.left.levels or [], self.parsed.outcome[0]
        return [self.matrices.shown_level(text, level) for level in levels] if shown else levels

    @property
    def all_present(self) -> Bools:
        return np.ones(len(self.outcomes(shown=False)), bool)

    def check_response(self, first: CompletedData) -> None:
        levels, formula = self.matrices.left.levels, self.parsed.text
        if levels is None:
            raise SurveyError(f"The response of {formula!r} is not one column. Put one on the left of the formula.")
        if len(levels) == 1:
            raise SurveyError(
                f"The response of {formula!r} has only one level in the domain, {self.outcomes(shown=True)[0]!r}, so "
                "nothing can explain it. Widen the domain, or check the column."
            )
        if len(levels) > MOST_OUTCOMES:
            raise SurveyError(
                f"The response of {formula!r} has {len(levels):,} levels, and the limit is {MOST_OUTCOMES}. Group its "
                "values, or choose a family for amounts."
            )

    def response(self, matrix: Floats, variables: Variables, rows: Ints) -> Floats:
        return (np.arange(len(matrix)) @ matrix).astype(np.intp)

    def outcome_labels(self, shown: bool) -> Labels:
        levels, factor = self.outcomes(shown), self.parsed.factors[self.parsed.outcome[0]]
        return {"variable": [factor.column or factor.text] * len(levels), "level": levels}
