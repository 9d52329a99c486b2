"""The one type that every estimate method returns."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pandas as pd

from ..errors import SurveyError
from .combining import combined, transformed
from .contrasts import contrast_matrix, hypothesis_matrix, ratio_positions
from .explanation import Explanation, explain
from .figures import Figures
from .joint_test import joint_test
from .parameters import Parameters
from .predictions import margins_of, predictions_of
from .test import Test
from .transforms import labelled_function

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Estimate(Figures):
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
        return combined(self, coefficients, parameters, f"Contrast: {self.title}")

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
        result = transformed(self, lambda at: at[above] / at[below], parameters, f"Ratio: {self.title}")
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
        return transformed(self, on_array, Parameters.derived("variable", names), f"Function of: {self.title}")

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
        test = joint_test(self, coefficients, null, adjust)
        return self._test(f"Wald test: {name}", *test, test.p_value)

    def _test(self, title: str, statistic: float, df1: float, df2: float, p_value: float) -> Test:
        notes = [f"Variance: {self.method}.", *self.notes[1:]]
        return Test(statistic, df1, df2, p_value, title, notes, self._wording)

    def explain(self, figure: int = 0) -> Explanation:
        """How the standard error in row `figure` came about, with this sample's own numbers."""
        if self._logs is not None:
            return cast(Estimate, self._logs).explain(figure)
        return explain(self._live, self._inference, self.display_frame(), figure, self._combination, self._interval)

    def plot(self) -> "Figure":
        """Each estimate with its interval, and after imputation the naive one too; or the survival curves.

        A model's ratios come without its intercepts and thresholds.
        """
        from ..reporting.plots import interval_plot
        from ..reporting.ratio_axis import mark_ratios
        from ..reporting.survival_plot import survival_plot

        frame, labels = self.display_frame(), list(self._parameters.labels)
        if self._parameters.curve is not None:
            return survival_plot(frame, labels[:-2], self.title, self._parameters.curve == "whole")
        naive = self._as_observed()._columns
        frame = frame.assign(naive_low=naive["ci_low"], naive_high=naive["ci_high"])
        if self._parameters.null_value and self._parameters.terms:
            frame = frame.loc[self._parameters.null]  # an intercept or a threshold is no ratio between groups
        figure = interval_plot(frame, labels, self.title, self.notes)
        if self._parameters.null_value:
            mark_ratios(figure.axes[0])
        return figure
