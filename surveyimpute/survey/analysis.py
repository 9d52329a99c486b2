"""The one path from an estimand to its inference, whatever the design, the imputer and the variance method."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ..arrays import Bools, Floats
from ..data.domains import Domain, Grouping
from ..data.nonanswers import check_answers, check_recodes
from ..errors import Argument, Phrase, SurveyError, is_number, listing
from ..estimands.base import CompletedData, Estimand
from ..progress import working
from ..variance.base import Estimation, VarianceMethod
from ..variance.complete import CompleteData
from ..variance.inference import Inference
from .omissions import reflecting
from .stacked import require_one_sample
from .state import Survey

MOST_MATRIX_FIGURES = 10_000


class Analysis:
    """An estimand in a domain of a survey, checked and prepared."""

    @working("Estimating")
    def __init__(self, survey: Survey, estimand: Estimand, domain: Domain, confidence: float) -> None:
        require_one_sample(survey.variables.frame)
        if not is_number(confidence) or not 0 < confidence < 1:
            raise SurveyError(Argument("confidence", confidence), " cannot be used. Give a share, such as 0.95.")
        columns = [*estimand.columns, *domain.columns]
        for name in columns:
            survey.variables[name]  # an unknown name is refused before any work is done
        self.survey, self.remarks, self.warnings = reflecting(survey, estimand, domain)
        self.domain, record, data = domain, self.survey.imputation, self.survey.completions()
        first, sample = data[0]
        filled = first.filled_inputs([*columns, *first.fills] if estimand.may_read_any else columns)
        reweighted = bool(survey.imputed_in_weights)
        self.is_affected = bool(filled) or reweighted or len(survey.samples) > 1
        self.method: VarianceMethod = record.method if record is not None and self.is_affected else CompleteData()
        self._refuse_deterministic(estimand, filled)
        data = data if self.is_affected else data[:1]
        everything = [*data, *((extra, sample) for extra in self.method.extra_data(first, sample))]
        grouping = Grouping(domain, everything)
        completed = [CompletedData(*one, groups) for one, groups in zip(everything, grouping.members)]
        for variables, _, groups in completed[: len(data)]:
            if not all(variables[name].clean for name in estimand.columns):
                domain.check_values(variables, estimand.columns, groups.inside)
        numeric, inside = estimand.numeric(first), completed[0].groups.inside
        check_answers(first, numeric, inside)
        check_recodes(
            first, [name for name in [*estimand.columns, *domain.by] if name not in numeric], domain.where, inside
        )
        self.estimand, self.grouping, self.completions = estimand.prepared(completed), grouping, completed[: len(data)]
        self.width = len(self.estimand.labels["variable"])
        self.estimation = Estimation(
            self.estimand,
            grouping,
            self.completions,
            completed[len(data) :],
            confidence,
            self.survey.variables,
            {} if record is None else record.cells,
            () if record is None else record.completions,
            filled,
            record.steps_before if record is not None and reweighted else None,
        )

    @working("Estimating")
    def infer(self, full: bool, estimand: Estimand | None = None) -> Inference:
        """The estimates with their variances or, if `full`, their covariance. An `estimand` may wrap this one's."""
        if full and self.grouping.count * self.width > MOST_MATRIX_FIGURES:
            raise SurveyError(
                f"A covariance matrix of {self.grouping.count * self.width:,} figures is past the limit of "
                f"{MOST_MATRIX_FIGURES:,}. Estimate only the groups that you compare, with ",
                Argument("where"),
                ".",
            )
        # A fresh copy, so that the statistics, which can be as large as the data, do not outlive the call.
        estimation = replace(self.estimation, estimand=estimand or self.estimand, kept={} if estimand else self._kept)
        with np.errstate(all="ignore"):
            inference = self.method.infer(estimation, full)
            return inference if estimand else replace(inference, no_respondent=self._no_respondent)

    @cached_property
    def _kept(self) -> dict[str, Any]:
        return {}

    def imputed_counts(self) -> Floats:
        """For each parameter, its rows that rest on an imputed cell, averaged over the completions."""
        counts, own = np.zeros((self.grouping.count, self.width)), self.estimand.columns_of_parameters()
        for variables, _, groups in self.completions if self.is_affected else []:
            for names in set(own):
                rows = np.flatnonzero(variables.filled_rows([*names, *self.domain.columns]))
                for name in names:
                    rows = rows if variables[name].clean else rows[~variables[name].blank[rows]]
                counts[:, [names == one for one in own]] += groups.sizes(rows)[:, None]
        return counts.ravel() / len(self.completions)

    @cached_property
    def _no_respondent(self) -> Bools | None:
        """The parameters for which a column that they read is imputed in all of their rows, in every completion."""
        asked = [name for name in self.estimation.filled if self._was_asked(name)]
        if not asked:
            return None
        first, own = self.completions[0], self.estimand.columns_of_parameters()
        lacking = np.zeros((self.grouping.count, self.width), bool)
        for names in set(own):
            for column in set(asked).intersection(first.variables.inputs([*names, *self.domain.columns])):
                lacking[:, [names == one for one in own]] |= self._wholly_imputed(column, names)[:, None]
        return (lacking | self.estimand.unanswered(first.variables, asked)).ravel()

    def _was_asked(self, name: Any) -> bool:
        """Not so a derived column, nor plausible values, whose copies agree only in a few rows and by chance."""
        record = self.survey.imputation
        assert record is not None
        if name not in record.supplied:
            return name not in record.derived
        return (~self.survey.variables[name].blank).sum() >= 0.1 * len(record.cells[name])

    def _wholly_imputed(self, column: Any, names: Sequence[Any]) -> Bools:
        """The groups in which the rows that have all of `names` hold no observed value of the column."""
        lacking = np.ones(self.grouping.count, bool)
        for variables, _, groups in self.completions:
            observed = ~variables.filled_rows([column])
            for name in names:
                if not variables[name].clean:
                    observed &= ~variables[name].blank
            lacking &= groups.sizes(observed) == 0
            if not lacking.any():
                break
        return lacking

    def _refuse_deterministic(self, estimand: Estimand, filled: list[Any]) -> None:
        record, variables = self.survey.imputation, self.survey.variables
        if record is None or record.method.allows_bias:
            return
        sound = [] if estimand.needs_spread else record.deterministic_numbers
        others = [name for name in estimand.columns if name not in sound] + self.domain.columns
        if guessed := [name for name in variables.inputs(others) if name in record.deterministic and name in filled]:
            raise SurveyError(
                f"{listing(map(repr, guessed))} was filled with best guesses, which shrink its spread. That would "
                f"bias this {estimand.noun}, and no standard error repairs a bias: best guesses serve only for means, "
                "totals and ratios of continuous columns, in domains that do not depend on them. Use a drawing "
                "imputer ",
                Phrase("(draw=True, or PMM)", "such as pmm"),
                ", or ",
                Argument("variance", "naive"),
                " to see the biased figure.",
            )
