"""Counts and shares of levels, each with its own unweighted rows."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol, cast

import numpy as np

from ..arrays import Floats
from ..cells import Groups, Statistic
from ..data.variables import Variables
from ..survey.analysis import Analysis
from ..variance.inference import Inference
from ..variance.intervals import log_interval, nchs_count_verdict
from .estimate import Estimate
from .explanation import Explanation
from .test import Test

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class _Counting(Protocol):
    def counts(self, variables: Variables, groups: Groups) -> Statistic:
        """The weighted count behind each parameter."""


class Counts(Estimate):
    """An estimate in which `n` and `n_imputed` count each level's own rows, and not those of its whole group.

    With `flag_counts`, the figures are counts, and get NCHS's interval and verdict.
    """

    def __init__(self, plain: Estimate, flag_counts: bool = False) -> None:
        vars(self).update({name: value for name, value in vars(plain).items() if name not in ("_columns", "notes")})
        self._plain, self._flag_counts = plain, flag_counts
        analysis = plain._live
        read = [*analysis.estimand.columns, *analysis.domain.columns]
        self._own_rows = _rows_of_levels(analysis, lambda variables: np.ones(len(variables)))
        if self._imputed_counts is not None:
            self._imputed_counts = _rows_of_levels(analysis, lambda variables: variables.filled_rows(read) * 1.0)

    @cached_property
    def _whole(self) -> Inference:
        return self._plain._whole

    @cached_property
    def _columns(self) -> dict[str, Any]:
        columns = super()._columns | {"n": np.rint(self._own_rows).astype(int)}
        if self._flag_counts:
            count, se, df = columns["estimate"], columns["se"], columns["df"]
            with np.errstate(all="ignore"):
                columns["ci_low"], columns["ci_high"] = log_interval(count, se, df, self._confidence)
                size = columns["n"] / np.fmax(columns["deff"], 1)
                columns["nchs"] = nchs_count_verdict(count, se, df, size)
        return columns

    @cached_property
    def notes(self) -> list[str]:  # type: ignore[override]
        """The method, then everything that qualifies the figures."""
        notes = list(self._plain.notes)
        if self._flag_counts:
            notes.append("Intervals are on the log scale, and flags follow the NCHS standards for counts.")
        if (empty := (self._own_rows == 0) & (self._inference.support.n > 0)).any():
            worded = replace(self._parameters, labels=self._parameters.labels | self._parameters.shown)
            notes.append(
                "Empty in the sample, so the estimate and its standard error are 0, though the population may have "
                f"such members: {worded.names(empty)}."
            )
        return notes

    def _as_plain(self) -> Estimate:  # type: ignore[override]
        return self._plain._as_plain()

    def _test(self, *arguments: Any) -> Test:
        return self._plain._test(*arguments)

    def explain(self, figure: int = 0) -> Explanation:
        """How the standard error in row `figure` of `to_frame()` came about, with this sample's own numbers."""
        return self._plain.explain(figure)

    def plot(self) -> "Figure":
        """Each estimate with its interval; after imputation, the naive interval too."""
        return self._plain.plot()


def _rows_of_levels(analysis: Analysis, marks: Callable[[Variables], Floats]) -> Floats:
    """How many of each level's rows are marked, on average over the completions."""
    estimand = cast(_Counting, analysis.estimand)
    counts = [estimand.counts(data, groups).value(marks(data)).ravel() for data, _, groups in analysis.completions]
    return np.mean(counts, axis=0)
