"""The arrays that an imputer is given."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from ..arrays import Floats, Ints
from ..errors import SurveyError

LOG_WEIGHT = "log(weight)"  # the name of the predictor that every weighted model has

Fit = TypeVar("Fit")


@dataclass(frozen=True, eq=False)
class Column:
    """What an imputer may know about a column. A categorical one holds the codes 0 to `levels` - 1."""

    name: Any
    labels: tuple[Any, ...] = ()
    support: Floats | None = None  # the sorted values of a numeric column that takes only a few, or is ordinal
    whole: bool = False  # every observed value is a whole number
    strictly_whole: bool = False  # even a prediction must be one: the dtype is an integer, or the column is ordinal
    bounds: tuple[float, float] = (-np.inf, np.inf)
    recoded: bool = False  # a predictor made from others, such as normal scores or the PSUs' effects
    curve_of: Any = None  # the name of the column of which it is a smooth function, if it is one

    @property
    def levels(self) -> int:
        """The number of categories; 0 for a numeric column."""
        return len(self.labels)

    @property
    def is_flag(self) -> bool:
        """Whether it is numeric with just two values, such as 0 and 1."""
        return self.support is not None and len(self.support) == 2


@dataclass
class Log:
    """What a run tells the user: that a method did not converge, say, or its out-of-bag error."""

    warnings: list[str] = field(default_factory=list)
    measures: dict[str, float] = field(default_factory=dict)

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)


@dataclass(frozen=True, eq=False, kw_only=True)
class Task:
    """What every imputation is told about its rows: the full sample, or one half-sample of it.

    `weights` average 1 over the full sample, so about 2 in a half-sample. A row of weight 0 must not be learned from.
    `strata` are codes below `n_strata`; some may have no row here. `draw_parameters` is false when the variance method
    supplies the uncertainty of the model, so that drawing parameters would only add noise. `settings` is what the
    imputer's tuning returned on the full sample, and `memory` lasts from one round of a run to the next.
    """

    weights: Floats
    strata: Ints
    n_strata: int
    draw_parameters: bool
    log: Log
    settings: Any = None
    memory: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False, kw_only=True)
class Regression(Task):
    """One column, `y`, to predict at the rows `recipients` from the rows `donors`, of which there is at least one.

    `x` has a row for each of the `predictors` (there may be none), a column for each row of data, and no blanks.
    """

    x: Floats
    predictors: tuple[Column, ...]
    y: Floats
    target: Column
    donors: Ints
    recipients: Ints
    shared_fits: dict[Any, Any] | None = None

    def fitted_once(self, model: Any, fit: Callable[[], Fit]) -> Fit:
        """The result of `fit`, or the fit of this model in an earlier imputation of the same replicate."""
        if self.shared_fits is None:
            return fit()
        if model not in self.shared_fits:
            self.shared_fits[model] = fit()
        return self.shared_fits[model]

    def require_finite(self, values: Floats) -> Floats:
        """Pass predictors or predictions through. Matching and drawing would take a NaN among them without a sign."""
        if not np.isfinite(values).all():
            raise SurveyError(
                f"The model for {self.target.name!r} met numbers that are not finite. Check the column and its "
                "predictors for extreme values."
            )
        return values


@dataclass(frozen=True, eq=False, kw_only=True)
class Table(Task):
    """Several columns to fill at once: what `Imputer.impute_table` is given.

    Attributes
    ----------
    values : ndarray
        A row for each of the `columns`, a column for each row of data, and NaN for each blank.
    columns : tuple of Column
        Each column's `name`, and its number of categories, `levels`, which is 0 for a number.
    targets : tuple of int
        The positions of the columns to fill. Each has an observed value in a row of positive weight.
    applies : dict
        For a target with a skip rule: 1 where the question applies, 0 where it does not, and NaN while unknown.
    weights, strata, n_strata, draw_parameters, log, settings, memory
        As in `ColumnTask`.
    """

    values: Floats
    columns: tuple[Column, ...]
    targets: tuple[int, ...]
    applies: dict[int, Floats] = field(default_factory=dict)
