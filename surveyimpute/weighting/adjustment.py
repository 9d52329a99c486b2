"""What the package's own weighting steps share."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..arrays import Bools, Floats
from ..data.variable import Variable
from ..data.variables import Variables
from ..design.replicates import Replicates
from ..design.steps import WeightingStep
from ..errors import SurveyError


@dataclass(frozen=True, eq=False)
class Adjustment(WeightingStep):
    """A step that knows the full sample's weights before it, `base`, and so can be linearised."""

    base: Floats

    has_scores = True

    @cached_property
    def full_fit(self) -> Any:
        return self.fit(self.base)

    @cached_property
    def weights(self) -> Floats:
        return self.apply(self.base, self.full_fit)

    def full_sample(self, weights: Floats) -> Floats:
        return self.weights

    def dropped(self, before: Floats, after: Floats) -> Bools | None:
        """None. A row whose weight happens to become 0 may well have one in a replicate."""
        return None


def in_some(count: int, replicates: Replicates, what: str) -> list[str]:
    """The note on what happened in this many replicates, if in any."""
    return [f"In {count} of the {len(replicates)} replicates ({replicates.name}) {what}"] if count else []


def require_values(variables: Variables, columns: Iterable[Variable], rows: Bools, role: str, remedy: str) -> None:
    for variable in columns:
        if not variable.clean and (blank := variable.blank & rows).any():
            raise SurveyError(f"The {role} {variable.name!r} is blank in {variables.some_rows(blank)}. {remedy}")
