"""The record of an imputation, from which every later estimate is made."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..arrays import Floats, Ints
from ..data.variables import Variables
from ..imputation.base import Imputer
from ..variance.base import VarianceMethod
from ..variance.imputing import Fills


@dataclass(frozen=True, eq=False)
class Imputation:
    """Only the imputed cells are kept: `cells` has each column's blank rows, and each completion a value for each.

    An imputer that is not random has one completion for all `m`.
    """

    cells: dict[Any, Ints]
    completions: list[Fills]
    method: VarianceMethod
    m: int
    seed: int | None = None
    imputers: dict[Any, str] = field(default_factory=dict)
    deterministic: list[Any] = field(default_factory=list)  # imputed deterministically, or dependent on such a column
    deterministic_numbers: list[Any] = field(default_factory=list)  # those of them whose means are still sound
    predictors: dict[Any, list[Any]] = field(default_factory=dict)
    left_out: dict[Any, dict[Any, str]] = field(default_factory=dict)
    with_design: list[Any] = field(default_factory=list)  # the columns whose model also had the strata and log weight
    covered: dict[Any, list[Any]] = field(default_factory=dict)  # the data's columns that each one's fills reflect
    bounds: dict[Any, tuple[float, float]] = field(default_factory=dict)
    derived: dict[Any, str] = field(default_factory=dict)
    skip_rule_columns: list[Any] = field(default_factory=list)
    notes: Sequence[str] = ()  # reading them runs any re-imputations that are still to be made
    measures: dict[str, float] = field(default_factory=dict)
    trace: Floats = field(default_factory=lambda: np.empty((0, 0, 0, 2)))  # completions, rounds, columns, (mean, sd)
    shifts: dict[Any, float] = field(default_factory=dict)  # the amount added to each shifted column's fills
    # The call that made it, as plain data, so that it can be repeated with more predictors. None if it cannot be.
    call: dict[str, Any] | None = None
    live_imputers: dict[Any, Imputer] | None = None  # never stored: an imputer may hold code
    n_jobs: int = -1
    # Where weighting followed: how many of the recipe's calls, and of the sample's steps, came before it.
    calls_before: int | None = None
    steps_before: int | None = None  # never stored: it follows from the calls
    plausible_columns: list[Any] = field(default_factory=list)  # the data's columns that held the plausible values

    @property
    def supplied(self) -> list[Any]:
        """The columns whose completions came with the data."""
        return [name for name in self.cells if name not in self.imputers and name not in self.derived]

    def completion(self, variables: Variables, fills: Fills) -> Variables:
        return variables.completed({name: (self.cells[name], values) for name, values in fills.items()})
