"""The state behind an estimate: its inference and its labels, and the columns that follow from them."""

from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import special

from ..arrays import Floats
from ..errors import SurveyError
from ..reporting.tables import Tabular
from ..survey.analysis import Analysis
from ..variance.complete import mean_skewness
from ..variance.inference import Inference
from ..variance.intervals import effective_size, nchs_verdict, share_interval, t_value
from ..variance.skewness import Skewness
from .notes import Context
from .parameters import Parameters
from .ratios import exponentiated, log_distance, log_interval
from .wording import Wording


class Figures(Tabular):
    """What contrasts and tests work on. `Estimate` adds the methods that users call."""

    _analysis: Analysis | None  # for what is worked out on request; None once unpickled
    _combination: Floats | None = None  # how the figures rest on the analysis's parameters, if they are not those
    _binomial: Floats | None = None  # the variance under simple random sampling, of standardised shares
    _skewness: Skewness | None = None
    _logs: "Figures | None" = None  # of exponentiated figures, whose inference stays on that scale

    def __init__(self, analysis: Analysis, interval: str | None = None) -> None:
        if interval is None:
            after_imputation = analysis.is_affected and analysis.method.prefers_skew
            interval = "skew" if after_imputation and analysis.estimand.offers_skew else "wald"
        where = analysis.domain.where
        self.title = f"{analysis.estimand.title} where {where.text}" if where else analysis.estimand.title
        self._analysis, self._interval, self._confidence = analysis, interval, analysis.estimation.confidence
        self._inference = analysis.infer(full=False)
        self._parameters, self._context = Parameters.of(analysis), Context.of(analysis)
        self._imputed_counts = None if analysis.survey.imputation is None else analysis.imputed_counts()
        if interval == "skew":
            self._skewness = mean_skewness(analysis.estimation)

    def __getstate__(self) -> dict[str, Any]:
        state = vars(self) | {"_analysis": None, "_inference": self._inference.without_rows()}
        state["_wording"] = self._wording
        with suppress(SurveyError):  # too many figures for a covariance matrix
            state["_whole"] = self._whole.without_rows()
        return state

    def __copy__(self) -> Self:
        """The same figures, which can be changed before anything is worked out from them."""
        twin = object.__new__(type(self))
        vars(twin).update({name: value for name, value in vars(self).items() if name not in ("_columns", "notes")})
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return copy(self)

    @property
    def _live(self) -> Analysis:
        if self._analysis is None:
            raise SurveyError("A pickled estimate holds none of the data that this needs. Estimate it from the design.")
        return self._analysis

    def _as_plain(self) -> Self:
        """The figures on which combinations rest, where these show some columns otherwise."""
        return self

    def _as_observed(self) -> Self:
        """The figures that a survey package would report, if the filled values had been observed."""
        naive = copy(self)
        naive._inference, naive._skewness = replace(self._inference, added=None, limits=None), None
        naive._interval = "wald" if self._interval == "skew" else self._interval
        naive._logs = None if self._logs is None else self._logs._as_observed()
        return naive

    @cached_property
    def _whole(self) -> Inference:
        """The inference with its whole covariance matrix."""
        return self._live.infer(full=True)

    @cached_property
    def _wording(self) -> Wording:
        return Wording.of(self._live, self._inference.method)

    @cached_property
    def _columns(self) -> dict[str, Any]:
        with np.errstate(all="ignore"):
            if self._logs is not None:
                return exponentiated(self._logs._columns)
            inference = self._inference
            estimate, se, df, n = (
                inference.estimate,
                np.sqrt(inference.variance),
                inference.df,
                np.rint(inference.support.n),
            )
            margin, size = t_value(df, self._confidence) * se, effective_size(estimate, se, n, self._binomial)
            low, high = estimate - margin, estimate + margin
            if inference.limits is not None:
                low, high = np.where(inference.unknown, np.nan, inference.limits)
            elif self._skewness is not None:
                skewness = self._skewness.after_imputation(inference.imputation_share)
                low, high = skewness.limits(estimate, se, t_value(df, self._confidence), self._parameters.have_p_values)
            elif self._interval == "log":
                low, high = log_interval(estimate, margin)
            elif self._interval != "wald":
                low, high = share_interval(self._interval, estimate, se, df, n, size, self._confidence)
            columns = {"estimate": estimate, "se": se, "ci_low": low, "ci_high": high, "df": df, "n": n.astype(int)}
            if inference.srs is not None and self._parameters.have_design_effects:
                columns["deff"] = np.where(inference.srs > 0, se**2 / inference.srs, np.nan)
            if self._imputed_counts is not None:
                columns["se_naive"] = np.sqrt(inference.naive_variance)
                columns["imputation_share"] = inference.imputation_share
                columns["n_imputed"] = np.rint(self._imputed_counts).astype(int)
            if self._parameters.have_p_values:
                null = self._parameters.null_value
                distance = log_distance(estimate, null) if self._interval == "log" else estimate - null
                columns["p_value"] = 2 * special.stdtr(np.where(df > 0, df, np.nan), -np.abs(distance / se))
            if self._interval == "nchs":
                columns["nchs"] = nchs_verdict(estimate, se, df, n, size)
            return columns
