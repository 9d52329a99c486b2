"""A design with its blanks filled."""

import textwrap
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
import pandas as pd

from ..data.variables import Variables, as_names
from ..errors import Argument, Phrase, SurveyError, listing
from ..imputation.base import Imputer
from ..imputation.engine.request import Request
from ..results.check import Check
from ..results.estimate import Estimate
from ..results.sensitivity import Sensitivity
from ..survey import pooling
from ..survey.checking import checked
from ..survey.pairing import DEFAULT_COMPLETIONS, impute_or_pair
from ..survey.record import Imputation
from ..survey.shifting import shifted
from .base import BaseDesign
from .types import Column, Columns, Condition

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ONE_CALL = (
    "This design is already imputed. Impute all columns in one call on the original design; a mapping "
    "gives each column its own imputer."
)


class _AlreadyImputed(SurveyError, AttributeError):
    """A method of `Design` was asked of an imputed one."""


class Imputable(BaseDesign):
    """The calls that give an `ImputedDesign`, and that one may follow with the other."""

    def impute(
        self,
        imputer: Imputer | Mapping[Any, Imputer],
        columns: Columns,
        predictors: Columns | None = None,
        m: int = DEFAULT_COMPLETIONS,
        variance: Literal["reimpute", "rubin", "naive"] = "reimpute",
        seed: int | None = None,
        n_jobs: int = -1,
        *,
        where: Condition | None = None,
        categorical: Columns | None = None,
        ordinal: Columns | None = None,
        bounds: Mapping[Any, Sequence[float | str | None]] | None = None,
        applies: Mapping[Any, str] | None = None,
        derived: Mapping[Any, str] | None = None,
        rounds: int | None = None,
        include: Columns | None = None,
        fill_codes: Mapping[Any, Any] | Literal["all"] | None = None,
        extrapolate: bool = False,
        sums: Mapping[Any, Columns] | None = None,
        units: Mapping[Any, Columns] | None = None,
    ) -> "ImputedDesign":
        """Fill the blanks of `columns`, so that every later estimate includes the imputation in its standard error.

        Parameters
        ----------
        imputer : Imputer, or mapping from column to Imputer
        columns : column or list of columns
            Those whose blanks are nonresponse.
        predictors : list of columns, optional
            By default a screened set of the other columns. The design enters by itself.
        m : int, default 10
            The number of completions. With plausible values there is one for each, and Rubin's rules pool them.
        variance : {"reimpute", "rubin", "naive"}, default "reimpute"
            Re-imputation in half-samples (Shao and Sitter, 1996), Rubin's (1987) rules, or no allowance at all.
        seed : int, optional
            The same seed gives the same numbers, on any number of cores.
        n_jobs : int, default -1
            The cores to use; -1 is all.
        where : str or boolean Series, optional
            The rows to fill and to learn from.
        categorical, ordinal : list of columns, optional
            Settle that numeric columns are codes without an order, or ordered scores.
        bounds : mapping, optional
            `{"score": (0, 30)}`, with None for no limit. A limit may be a column or an expression, `"age - 16"`.
        applies : mapping, optional
            Skip rules, `{"cigarettes": "smoker == 1"}`. Elsewhere the cell stays blank.
        derived : mapping, optional
            `{"bmi": "703 * weight / height ** 2"}`, computed wherever it is blank.
        rounds : int, optional
            Of the chained equations; by default 3 to 5, more while they still move, or 1 where that is exact.
        include : list of columns, optional
            Predictors to keep whatever the screening finds. Name those that you will compare on.
        fill_codes : mapping or "all", optional
            The missing codes that are nonresponse, `{"hrs1": [".d", ".n"]}`. Blanks with other codes stay blank.
        extrapolate : bool, default False
            Whether to fill groups of rows in which nobody answered, as a split questionnaire needs.
        sums : mapping, optional
            `{"bill": ["gas", "power"]}`: the parts add up to their total in every completion.
        units : mapping, optional
            `{"tenure": "household"}`: the column has one value for each household.

        Returns
        -------
        ImputedDesign

        Examples
        --------
        >>> import surveyimpute as si
        >>> design = si.Design(si.datasets.load("nhanes2"), weights="finalwgt", strata="stratid", psu="psuid")
        >>> design.impute(si.PMM(), ["zinc"], seed=1).mean("zinc").estimate.round().to_dict()
        {'zinc': 87.0}
        """
        if self._survey.imputation is not None and self._survey.imputation.imputers:
            raise _AlreadyImputed(_ONE_CALL)
        options = predictors, categorical, ordinal, bounds, applies, derived, rounds, include, fill_codes, extrapolate
        request = Request.checked(self._survey.variables, imputer, columns, *options, sums, units)
        return ImputedDesign._of(impute_or_pair(self._survey, request, where, m, variance, seed, n_jobs))

    def plausible_values(self, columns: Mapping[str, Sequence[Column]]) -> "ImputedDesign":
        """Data that came imputed side by side. Estimates use Rubin's rules.

        Other columns may be imputed before or after. Either way each completion is imputed from its own plausible
        values.

        Parameters
        ----------
        columns : mapping
            A new name for each set of columns: `{"math": ["PV1MATH", "PV2MATH", ...]}`.
        """
        return ImputedDesign._of(pooling.plausible_values(self._survey, columns))


class ImputedDesign(Imputable):
    """A design with its blanks filled. It has every estimate method, and each standard error includes the imputation.

    It comes from `Design.impute`, `Design.plausible_values`, `Design.implicates`, `pool` or `load`.

    Examples
    --------
    >>> import surveyimpute as si
    >>> design = si.Design(si.datasets.load("nhanes2"), weights="finalwgt", strata="stratid", psu="psuid")
    >>> int(design.impute(si.PMM(), ["zinc"], seed=1).imputed_mask["zinc"].sum())
    1148
    """

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name in ("with_columns", "implicates"):
                raise _AlreadyImputed(_ONE_CALL)
            return object.__getattribute__(self, name)

    @property
    def _record(self) -> Imputation:
        assert self._survey.imputation is not None
        return self._survey.imputation

    @property
    def m(self) -> int:
        """The number of completions."""
        return self._record.m

    @property
    def seed(self) -> int | None:
        """The seed that gives these imputations again."""
        return self._record.seed

    @property
    def variance(self) -> str:
        """The variance method in use."""
        return self._record.method.name

    @property
    def predictors(self) -> dict[Any, list[Any]]:
        """What each column was imputed from, the design aside."""
        return {name: list(names) for name, names in self._record.predictors.items()}

    @property
    def left_out(self) -> dict[Any, dict[Any, str]]:
        """For each imputed column, the columns that screening left out, and why."""
        return {name: dict(reasons) for name, reasons in self._record.left_out.items()}

    @property
    def measures(self) -> dict[str, float]:
        """What the imputers measured, such as a forest's out-of-bag error, averaged over the completions."""
        return dict(self._record.measures)

    @property
    def notes(self) -> list[str]:
        """Reports of methods that did not converge."""
        return list(self._record.notes)

    def _completion(self, i: int) -> Variables:
        if not isinstance(i, Integral) or not 0 <= i < self.m:
            raise SurveyError(f"There is no completion {i!r}. They are numbered from 0 to {self.m - 1}.")
        record = self._record
        return record.completion(self._survey.variables, record.completions[i % len(record.completions)])

    def completed(self, i: int = 0) -> pd.DataFrame:
        """Completion `i`, counted from 0. Analysing one completion as if observed understates every standard error."""
        return self._completion(i).to_frame()

    @property
    def imputed_mask(self) -> pd.DataFrame:
        """True for each cell that is filled in some completion."""
        frame, record = self._survey.variables.frame, self._record
        mask = np.zeros(frame.shape, bool)
        for name, rows in record.cells.items():
            filled = ~np.isnan([fills[name] for fills in record.completions]).all(axis=0)
            mask[rows[filled], frame.columns.get_loc(name)] = True
        return pd.DataFrame(mask, frame.index, frame.columns)

    def check(self, runs: int = 20, seed: int | None = None) -> Check:
        """Hide some answers as the real blanks fall, impute them, and measure each column's bias.

        Parameters
        ----------
        runs : int, default 20
            How often answers are hidden and imputed.
        seed : int, optional
            By default the imputation's.

        Returns
        -------
        Check
            The bias in the mean, the tails and the zeros, or in a category's shares, in standard errors. It has
            `to_frame()` and `plot()`.

        Examples
        --------
        >>> import surveyimpute as si
        >>> design = si.Design(si.datasets.load("nhanes2"), weights="finalwgt", strata="stratid", psu="psuid")
        >>> design.impute(si.PMM(), ["zinc"], seed=1).check(runs=5).to_frame()["verdict"].tolist()
        ['ok', 'ok', 'ok']
        """
        return Check(checked(self._survey, runs, seed), runs)

    def shift(self, amounts: Mapping[Any, float]) -> Self:
        """Add an amount to a column's imputed values, within its bounds: what if nonrespondents differ by that much?

        Parameters
        ----------
        amounts : mapping from column to float
        """
        return self._of(self._survey.with_imputation(shifted(self._survey.variables, self._record, amounts)))

    def sensitivity(
        self, column: Column, shifts: Sequence[float] | None = None, estimate: Callable[[Self], Estimate] | None = None
    ) -> Sensitivity:
        """How an estimate moves as the imputed values of `column` are shifted.

        Parameters
        ----------
        column : column
        shifts : list of float, optional
            By default nine, from minus to plus half a standard deviation.
        estimate : callable, optional
            A function of the shifted design; by default the column's mean.

        Returns
        -------
        Sensitivity
            It has `to_frame()` and `plot()`.
        """
        self._survey.variables.series(column)
        if not (estimate is None or callable(estimate)):
            raise SurveyError(
                Argument("estimate"),
                " must be a function of the design, such as ",
                Phrase("lambda design: design.mean('y')"),
                ".",
            )
        if shifts is None:
            shifts = (np.linspace(-0.5, 0.5, 9) * np.nanstd(self._survey.variables[column].numbers)).tolist()
        ask = estimate or (lambda design: design.mean(column, missing="drop"))
        return Sensitivity(column, [(shift, ask(self.shift({column: shift}))) for shift in np.ravel(shifts).tolist()])

    def plot_patterns(self) -> "Figure":
        """The patterns of blanks among the imputed columns and their incomplete predictors."""
        from ..reporting.plots import pattern_plot

        record, variables = self._record, self._survey.variables
        used = [name for names in record.predictors.values() for name in names if variables[name].blank.any()]
        return pattern_plot(pd.DataFrame({name: variables[name].blank for name in as_names([*record.cells, *used])}))

    def plot_imputed(self, columns: Columns | None = None) -> "Figure":
        """The weighted distributions of observed and imputed values."""
        from ..reporting.plots import imputed_plot

        record, weights, parts = self._record, self._survey.samples[0].weights, {}
        for name in as_names(columns) or record.cells:
            if name not in record.cells:
                raise SurveyError(f"{name!r} was not imputed. Choose from {listing(map(repr, record.cells))}.")
            variable = self._survey.variables[name]
            fills = [(values[name], weights[record.cells[name]]) for values in record.completions]
            parts[name] = (variable.labels, (variable.floats, weights), fills)
        return imputed_plot(parts)

    def plot_convergence(self) -> "Figure":
        """The mean and standard deviation of each completion's imputed values, round by round."""
        from ..reporting.plots import convergence_plot

        if not self._record.trace.size:
            raise SurveyError("These data came already imputed, so there are no rounds to plot.")
        return convergence_plot(list(self._record.cells), self._record.trace)

    def __repr__(self) -> str:
        record, counts = self._record, self.imputed_mask.sum()
        completions = "1 completion" if len(record.completions) == 1 else f"{len(record.completions)} completions"
        seed = "" if record.seed is None else f", seed {record.seed}"
        lines = [super().__repr__(), f"{completions}{seed}. Variance: {record.method.description}."]
        for name in record.cells:
            lines += _described(record, name, counts[name])
        lines += [f"{name}: {value:.4g}" for name, value in record.measures.items()] + self.notes
        return "\n".join(textwrap.fill(line, 100, subsequent_indent="    ") for line in lines)


def _described(record: Imputation, name: Any, count: int) -> list[str]:
    """How a column was imputed, and from what."""
    how = f"derived as {record.derived[name]}" if name in record.derived else record.imputers.get(name, "supplied")
    lines, sources = [f"{name}: {count:,} cells, {how}"], [str(one) for one in record.predictors.get(name, [])]
    if record.shifts.get(name):
        lines.append(f"  SHIFTED by {record.shifts[name]:+g}")
    if name in record.with_design:
        sources.append("the design")
    if sources:
        lines.append(f"  from: {', '.join(sources)}")
    reasons = record.left_out.get(name, {})
    for reason in dict.fromkeys(reasons.values()):
        names = [column for column in reasons if reasons[column] == reason]
        in_all = f" ({len(names)} in all)" if len(names) > 8 else ""
        lines.append(f"  left out ({reason}): {listing(names, 8)}{in_all}")
    return lines
