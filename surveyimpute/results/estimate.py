"""The one type that every estimate method returns."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import special

from ..arrays import Floats
from ..errors import Argument, SurveyError
from ..estimands.transformed import Transformed
from ..reporting.tables import Tabular
from ..survey.analysis import Analysis
from ..variance.complete import mean_skewness
from ..variance.inference import Inference
from ..variance.intervals import effective_size, nchs_verdict, share_interval, t_value
from ..variance.skewness import Skewness
from ..variance.wald import wald_test
from .contrasts import contrast_matrix, hypothesis_matrix, ratio_positions
from .explanation import Explanation, explain
from .notes import Context
from .parameters import Parameters
from .predictions import margins_of, predictions_of
from .ratios import exponentiated, inference_of_logs, log_distance, log_interval
from .test import Test
from .transforms import labelled_function
from .wording import Wording

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Estimate(Tabular):
    """Figures with their standard errors and intervals.

    It prints as a table, and `to_frame()` gives the same at full precision. A pickled estimate holds none of the
    survey's data: it can still be contrasted and tested, but not explained.

    Examples
    --------
    >>> import surveyimpute as si
    >>> design = si.Design(si.datasets.load("api_stratified"), weights="pw", strata="stype", fpc="fpc")
    >>> means = design.mean("api00", by="stype")
    >>> round(float(means.se["E"]), 2)
    12.38
    """

    _analysis: Analysis | None  # for what is worked out on request; None once unpickled
    _combination: Floats | None = None  # how the figures rest on the analysis's parameters, if they are not those
    _binomial: Floats | None = None  # the variance under simple random sampling, of standardised shares
    _skewness: Skewness | None = None
    _logs: "Estimate | None" = None  # of exponentiated figures, whose inference stays on that scale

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

    def __copy__(self) -> "Estimate":
        """The same figures, which can be changed before anything is worked out from them."""
        twin = object.__new__(type(self))
        vars(twin).update({name: value for name, value in vars(self).items() if name not in ("_columns", "notes")})
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> "Estimate":
        return copy(self)

    @property
    def _live(self) -> Analysis:
        if self._analysis is None:
            raise SurveyError("A pickled estimate holds none of the data that this needs. Estimate it from the design.")
        return self._analysis

    @cached_property
    def _whole(self) -> Inference:
        """The inference with its whole covariance matrix."""
        return self._live.infer(full=True)

    @cached_property
    def _wording(self) -> Wording:
        return Wording.of(self._live, self.method)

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
                low, high = self._skewness.limits(estimate, se, t_value(df, self._confidence))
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

    @property
    def estimate(self) -> pd.Series:
        """The estimates, by their labels."""
        return pd.Series(self._columns["estimate"], self._parameters.index(), name="estimate", copy=True)

    @property
    def se(self) -> pd.Series:
        """The standard errors, by their labels."""
        return pd.Series(self._columns["se"], self._parameters.index(), name="se", copy=True)

    def confint(self) -> pd.DataFrame:
        """The intervals, by their labels, in the columns `ci_low` and `ci_high`."""
        return pd.DataFrame({name: self._columns[name] for name in ("ci_low", "ci_high")}, self._parameters.index())

    @property
    def covariance(self) -> pd.DataFrame:
        """The covariance matrix of the figures, in the order of `to_frame()`. It is computed on first use."""
        with np.errstate(all="ignore"):
            matrix, index = self._whole.covariance(), self._parameters.index()
            if self._logs is not None:
                matrix *= np.outer(self._columns["estimate"], self._columns["estimate"])
            return pd.DataFrame(matrix, index, index, copy=True)

    def to_frame(self) -> pd.DataFrame:
        """One row a figure. `attrs` has the variance method and the notes."""
        frame = pd.DataFrame(self._parameters.labels | self._columns)
        frame.attrs = {"method": self.method, "notes": self.notes[1:]}
        return frame

    def display_frame(self) -> pd.DataFrame:
        """As `to_frame()`, with the labels that came with the file in place of codes."""
        frame = self.to_frame()
        for name, shown in self._parameters.shown.items():
            frame[name] = shown
        return frame

    @property
    def method(self) -> str:
        """How the variance was estimated."""
        return self._inference.method

    @property
    def warnings(self) -> list[str]:
        """The notes that a script, which prints none, must still see."""
        return list(self._inference.notes)

    @cached_property
    def notes(self) -> list[str]:  # type: ignore[override]
        """The method, then everything that qualifies the figures."""
        kind = "" if self._interval in ("wald", "log") else f" {self._interval}"
        if self._logs is not None or self._interval == "log":
            kind += ", on the log scale"
        method = f"Variance: {self.method}. Intervals: {100 * self._confidence:.12g}%{kind}."
        if self._parameters.have_p_values and self._parameters.null_value:
            method += " Tests are of a ratio of 1."
        return [method, *self._context.notes(self._inference, self._parameters, self._interval)]

    def _combined(self, coefficients: Floats, parameters: Parameters, title: str, interval: str = "wald") -> "Estimate":
        """Linear combinations of the figures, as a new estimate. For exponentiated ones, by the delta method."""
        if self._logs is not None:
            ratios = self._columns["estimate"]
            slopes = np.nan_to_num(ratios, nan=1, posinf=1)
            delta = self._logs._combined(coefficients * slopes, parameters, title)
            estimate = np.where(coefficients != 0, coefficients * ratios, 0).sum(axis=1)
            delta._inference = delta._whole = delta._whole.with_estimate(estimate)
            return delta
        combined = copy(self)
        with np.errstate(all="ignore"):
            combined._inference = combined._whole = self._whole.combined(coefficients)
        combined.title, combined._parameters, combined._interval = title, parameters, interval
        combined._combination = coefficients if self._combination is None else coefficients @ self._combination
        if self._imputed_counts is not None:
            # The figures of one group share their rows, so each group counts once.
            counts = np.where(coefficients != 0, self._imputed_counts, 0)
            by_group = counts.reshape(len(counts), self._whole.usage.cells.n_groups, -1)
            combined._imputed_counts = by_group.max(axis=2).sum(axis=1)
        share, n = self._inference.estimate, self._inference.support.n
        binomial = coefficients**2 @ np.nan_to_num(share * (1 - share) / np.maximum(n, 1))
        combined._binomial = binomial if interval == "nchs" else None
        combined._skewness = None
        if interval == "skew":
            linear = Transformed(coefficients.__matmul__, len(coefficients), np.ones(coefficients.shape[1]))
            analysis = self._live
            combined._skewness = mean_skewness(replace(analysis.estimation, estimand=linear.around(analysis.estimand)))
        return combined

    def contrast(self, first: Any, second: Any = None) -> "Estimate":
        """Differences and other linear combinations of the figures, with their tests.

        Parameters
        ----------
        first, second : labels, mapping or array
            `contrast("female", "male")` is one group minus another. `contrast({1: 1, 2: -0.5, 3: -0.5})` weights
            figures by their labels, a tuple where several are needed. A list or matrix weights them by position.

        Returns
        -------
        Estimate

        Examples
        --------
        >>> import surveyimpute as si
        >>> design = si.Design(si.datasets.load("api_stratified"), weights="pw", strata="stype", fpc="fpc")
        >>> design.mean("api00", by="stype").contrast("E", "H").estimate.round(2).to_dict()
        {'E - H': 48.61}
        """
        names, coefficients = contrast_matrix(self._parameters.spellings(), first, second)
        parameters = Parameters.derived("contrast", names)
        return self._combined(coefficients, parameters, f"Contrast: {self.title}")

    def ratio(self, first: Any, second: Any) -> "Estimate":
        """One figure over another, worked out anew in each completion and replicate, with the test that it is 1.

        For positive figures such as means, shares and margins, the interval and the test are on the log scale.

        Parameters
        ----------
        first, second : labels
            The numerator and the denominator, named as for `contrast`.

        Returns
        -------
        Estimate

        Examples
        --------
        >>> import surveyimpute as si
        >>> design = si.Design(si.datasets.load("api_stratified"), weights="pw", strata="stype", fpc="fpc")
        >>> design.mean("api00", by="stype").ratio("E", "H").estimate.round(3).to_dict()
        {'E / H': 1.078}
        """
        names, above, below = ratio_positions(self._parameters.spellings(), first, second)
        parameters = replace(Parameters.derived("contrast", names), null_value=1.0)
        result = self._transformed(lambda at: at[above] / at[below], parameters, f"Ratio: {self.title}")
        # Coefficients and differences may have either sign, whatever the sample shows.
        are_signed = self._parameters.have_p_values and not self._parameters.null_value
        if not are_signed and not (self._columns["estimate"][[above, below]] < 0).any():
            result._interval = "log"
        return result

    def exp(self) -> "Estimate":
        """The exponentials of the figures and of their intervals' ends: odds, risk or hazard ratios from a model.

        The p-values stay, as tests of a ratio of 1. After imputation the figures are pooled as logs.

        Returns
        -------
        Estimate

        Examples
        --------
        >>> import surveyimpute as si
        >>> design = si.Design(si.datasets.load("api_stratified"), weights="pw", strata="stype", fpc="fpc")
        >>> design.glm("awards ~ stype", "binomial").exp().estimate.round(3).to_dict()
        {'Intercept': 2.704, 'stype[T.H]': 0.174, 'stype[T.M]': 0.341}
        """
        if self._parameters.null_value:
            raise SurveyError(
                "These figures are ratios already. Exponentiate a model's coefficients or their contrast."
            )
        ratios = copy(self)
        ratios._logs, ratios.title = self, f"{self._parameters.ratio_name}: {self.title}"
        ratios._parameters = replace(self._parameters, null_value=1.0, curve=None)
        return ratios

    def margins(self, columns: Hashable | Sequence[Hashable] | Mapping[Any, Any]) -> "Estimate":
        """Of a model: the weighted mean prediction over its domain, if every row had a given value of a column.

        These are Graubard and Korn's (1999) predictive margins, such as adjusted prevalences. Their variance allows
        for the sampling of the other predictors too, as Stata's `margins, vce(unconditional)` does.

        Parameters
        ----------
        columns : column, list of columns, or mapping
            A column takes each of its values in the domain. `{"age": [30, 60]}` gives the values, as codes or labels.
            Several columns are crossed. Columns that were assigned from one that is set follow it.

        Returns
        -------
        Estimate

        Examples
        --------
        >>> import surveyimpute as si
        >>> design = si.Design(si.datasets.load("api_stratified"), weights="pw", strata="stype", fpc="fpc")
        >>> design.glm("awards ~ stype + meals", "binomial").margins("stype").estimate.round(3).to_dict()
        {'E': 0.734, 'H': 0.299, 'M': 0.477}
        """
        return Estimate(margins_of(self._live, columns, self._combination is None))

    def predict(self, frame: pd.DataFrame | Mapping[Any, Any]) -> "Estimate":
        """Of a model: the predicted mean, probability or relative hazard for each row, with its standard error.

        Parameters
        ----------
        frame : DataFrame or mapping
            It has the model's predictors and offset, as codes or labels. Its index labels the figures.

        Returns
        -------
        Estimate

        Examples
        --------
        >>> import surveyimpute as si
        >>> design = si.Design(si.datasets.load("api_stratified"), weights="pw", strata="stype", fpc="fpc")
        >>> design.glm("api00 ~ ell").predict({"ell": [0, 50]}).estimate.round(1).to_dict()
        {0: 747.5, 1: 561.1}
        """
        return Estimate(predictions_of(self._live, frame, self._combination is None))

    def transform(self, function: Callable[[pd.Series], float | Sequence[float] | Mapping[Any, float]]) -> "Estimate":
        """Any smooth function of the figures, worked out anew in each completion and replicate.

        Its scores follow by the chain rule. For quantiles, contrasts and a pickled estimate, the variance is that of
        the delta method, J V J', with J the function's derivatives at the estimates.

        Parameters
        ----------
        function : callable
            It takes the estimates as a labelled Series, and returns a number, or an array, Series or dict of numbers.

        Returns
        -------
        Estimate

        Examples
        --------
        >>> import surveyimpute as si
        >>> design = si.Design(si.datasets.load("api_stratified"), weights="pw", strata="stype", fpc="fpc")
        >>> design.mean(["api00", "api99"]).transform(lambda m: {"growth": m["api00"] / m["api99"]}).estimate.round(4)
        growth    1.0523
        Name: estimate, dtype: float64
        """
        names, on_array = labelled_function(function, self._parameters.index(), self._columns["estimate"])
        return self._transformed(on_array, Parameters.derived("variable", names), f"Function of: {self.title}")

    def _transformed(self, function: Callable[[Floats], Floats], parameters: Parameters, title: str) -> "Estimate":
        at, se = self._columns["estimate"], self._columns["se"]
        steps = np.where(se > 1e-9 * np.abs(at), 0.01 * se, np.where(np.abs(at) > 0, 1e-5 * np.abs(at), 1e-5))
        wrapped = Transformed(function, len(parameters), steps)
        with np.errstate(all="ignore"):
            result = self._combined(wrapped.jacobian(at), parameters, title)
            linear = result._whole.with_estimate(function(at))
            analysis = self._analysis
            are_parameters = self._combination is None and self._logs is None
            if analysis is not None and are_parameters and analysis.estimand.is_smooth:
                linear = analysis.infer(True, wrapped.around(analysis.estimand)).counted_as(linear)
        result._inference = result._whole = linear
        return result

    def wald(self, *terms: Any, null: float | Sequence[float] | None = None, adjust: bool = True) -> Test:
        """The joint test that q figures equal `null`, from F = (e - null)' V^-1 (e - null) / q.

        With d degrees of freedom, the statistic is F (d - q + 1) / d on (q, d - q + 1) (Korn and Graubard, 1990). After
        imputation it is pooled as by Li, Raghunathan and Rubin (1991).

        Parameters
        ----------
        *terms : labels or array
            Figures or model terms (`"C(race)"` takes all its levels), or a matrix of contrasts. With neither, it tests
            all of a model's slopes, all contrasts, or that all figures are equal.
        null : float or sequence of float, optional
            By default 0, or 1 for ratios, which are tested on the same scale as their intervals.
        adjust : bool, default True
            False gives the plain F on (q, d), which rejects too often.

        Returns
        -------
        Test

        Examples
        --------
        >>> import surveyimpute as si
        >>> design = si.Design(si.datasets.load("api_stratified"), weights="pw", strata="stype", fpc="fpc")
        >>> design.glm("api00 ~ ell + stype").wald("stype").df1
        2.0
        """
        name, coefficients = hypothesis_matrix(self._parameters, terms)
        on_logs = self._logs is not None or self._interval == "log"
        if null is None:
            null = 1.0 if on_logs else self._parameters.null_value * coefficients.sum(axis=1)
        if np.shape(null) not in {(), (len(coefficients),)} or np.asarray(null).dtype.kind not in "fiu":
            raise SurveyError(
                Argument("null"), f" must be one number, or one for each of the {len(coefficients)} figures tested."
            )
        if not np.isfinite(null).all() or not isinstance(adjust, bool | np.bool_):
            raise SurveyError(Argument("null"), " must be finite, and ", Argument("adjust"), " must be True or False.")
        if on_logs and np.min(null) <= 0:
            raise SurveyError(Argument("null"), " must be above 0, since these figures are ratios.")
        with np.errstate(all="ignore"):
            whole = inference_of_logs(self._whole) if self._interval == "log" else self._whole
            test = wald_test(whole, coefficients, np.log(null) if on_logs else np.asarray(null, float), adjust)
        return self._test(f"Wald test: {name}", *test, test.p_value)

    def _test(self, title: str, statistic: float, df1: float, df2: float, p_value: float) -> Test:
        notes = [f"Variance: {self.method}.", *self.notes[1:]]
        return Test(statistic, df1, df2, p_value, title, notes, self._wording)

    def explain(self, figure: int = 0) -> Explanation:
        """How the standard error in row `figure` came about, with this sample's own numbers."""
        if self._logs is not None:
            return self._logs.explain(figure)
        return explain(self._live, self._inference, self.display_frame(), figure, self._combination, self._interval)

    def plot(self) -> "Figure":
        """Each estimate with its interval, and after imputation the naive one too; or the survival curves."""
        from ..reporting.plots import interval_plot
        from ..reporting.ratio_axis import mark_ratios
        from ..reporting.survival_plot import survival_plot

        frame, labels = self.display_frame(), list(self._parameters.labels)
        if self._parameters.curve is not None:
            return survival_plot(frame, labels[:-2], self.title, self._parameters.curve == "whole")
        figure = interval_plot(frame, labels, self.title, self.notes)
        if self._parameters.null_value:
            mark_ratios(figure.axes[0])
        return figure
