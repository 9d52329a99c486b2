"""How the parameters of an estimate are labelled, and which of them belong together."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from ..arrays import Bools, Ints
from ..errors import listing
from ..estimands.models.model import Model
from ..estimands.models.survival import Survival
from ..survey.analysis import Analysis

Key = tuple[Any, ...]
_RESULT_COLUMNS = (
    *("estimate", "se", "ci_low", "ci_high", "df", "n", "deff"),
    *("se_naive", "imputation_share", "n_imputed", "p_value", "nchs"),
)


@dataclass(frozen=True, eq=False)
class Parameters:
    """`labels` has the columns that name them, and `shown` those of the columns that print with a file's words.

    `terms` marks each model term's parameters, and `null` those that a joint test sets to `null_value` by default.
    """

    labels: dict[Any, pd.Index]
    shown: dict[Any, pd.Index] = field(default_factory=dict)
    terms: dict[frozenset[str], Bools] = field(default_factory=dict)
    null: Bools | bool = False
    have_p_values: bool = False
    have_design_effects: bool = True
    null_value: float = 0.0  # against which each is tested; 1 for ratios
    ratio_name: str = "Exponentiated"  # what they are called once exponentiated
    curve: Literal["whole", "points"] | None = None  # if they lie on survival curves

    @classmethod
    def of(cls, analysis: Analysis) -> "Parameters":
        """The estimand's parameters, group after group."""
        estimand, variables, headings = analysis.estimand, analysis.survey.variables, _group_headings(analysis)
        labels, shown, of_parameter = {}, {}, np.arange(analysis.grouping.count).repeat(analysis.width)
        for name, levels in analysis.grouping.labels().items():
            labels[headings[name]] = levels.take(of_parameter)
            if name in variables.frame.attrs.get("value_labels", {}):
                shown[headings[name]] = _index([variables.label(name, code) for code in levels]).take(of_parameter)
        own, count = estimand.labels, analysis.grouping.count
        labels |= {name: _tiled(values, count) for name, values in own.items()}
        shown |= {name: _tiled(values, count) for name, values in estimand.shown_labels(variables).items()}
        terms = {
            term: np.tile([name in names for name in own["variable"]], count)
            for term, names in estimand.terms().items()
        }
        parameters = cls(labels, shown, terms, np.any(list(terms.values()), axis=0), estimand.tested_against_zero)
        if isinstance(estimand, Model):
            return replace(parameters, ratio_name=estimand.ratio_name)
        if isinstance(estimand, Survival):
            return replace(parameters, curve="whole" if estimand.is_whole else "points")
        return parameters

    @classmethod
    def derived(cls, heading: str, names: Any) -> "Parameters":
        """Contrasts and other functions of the parameters of another estimate."""
        return cls({heading: _index(list(names))}, null=True, have_p_values=True, have_design_effects=False)

    def __len__(self) -> int:
        return len(next(iter(self.labels.values())))

    def taken(self, rows: Ints, without: Any) -> "Parameters":
        """Some of them, without one column of labels."""
        labels, shown = (
            {name: values.take(rows) for name, values in columns.items() if name != without}
            for columns in (self.labels, self.shown)
        )
        return replace(self, labels=labels, shown=shown)

    def keys(self, shown: bool = False) -> list[Key]:
        """Each parameter's labels, without those that all of them share."""
        columns = self.labels | self.shown if shown else self.labels
        return list(zip(*(columns[name].tolist() for name in self._varying)))

    @cached_property
    def _varying(self) -> list[Any]:
        varying = [name for name, values in self.labels.items() if len(values.unique()) > 1]
        return varying or ["variable" if "variable" in self.labels else next(iter(self.labels))]

    def spellings(self) -> dict[Key, Key]:
        """Each parameter's key, and the same as it prints. Either may name it."""
        return dict(zip(self.keys(), self.keys(shown=True)))

    def index(self) -> pd.Index:
        return pd.Index([key[0] if len(key) == 1 else key for key in self.keys()])

    def names(self, marked: Bools) -> str:
        """Words for the marked parameters, in a note."""
        columns = self.labels | self.shown
        return listing(
            "/".join(_named(heading, values[i]) for heading, values in columns.items()) for i in np.flatnonzero(marked)
        )


def _named(heading: Any, label: Any) -> str:
    """A bare code says little, so it follows its column's name."""
    return str(label) if isinstance(label, str) else f"{heading} {label}"


def _index(values: list[Any]) -> pd.Index:
    return pd.Index(values, tupleize_cols=False)


def _tiled(values: list[Any], times: int) -> pd.Index:
    if times == 1:
        return _index(values)
    return _index(values).take(np.tile(np.arange(len(values)), times))


def _group_headings(analysis: Analysis) -> dict[Any, Any]:
    """The heading of each `by` column: its name, with "_group" added if a column of the result has that name."""
    reserved, headings = {*_RESULT_COLUMNS, *analysis.estimand.labels}, dict[Any, Any]()
    for name in analysis.domain.by:
        heading = name
        while name in reserved and heading in {*reserved, *analysis.domain.by, *headings.values()}:
            heading = f"{heading}_group"
        headings[name] = heading
    return headings
