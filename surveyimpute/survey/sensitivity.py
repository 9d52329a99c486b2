"""Delta adjustment (after Rubin, 1977): shift the imputed values, for blanks that may not be missing at random."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..errors import SurveyError, is_number, listing
from ..frames.expressions import Expression
from ..frames.variables import Variables
from ..reporting.tables import Tabular
from .estimate import Estimate
from .record import Fills, Imputation

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Sensitivity(Tabular):
    """An estimate at each shift."""

    def __init__(self, column: Any, estimates: Sequence[tuple[float, Estimate]]) -> None:
        if not estimates or not isinstance(estimates[0][1], Estimate):
            raise SurveyError("Give at least one shift, and a function such as lambda design: design.mean('y').")
        self._column, self._estimates = column, estimates
        self.title = f"{estimates[0][1].title}, with the imputed values of {column} shifted"
        self.notes = estimates[0][1].notes

    def to_frame(self) -> pd.DataFrame:
        frames = {shift: estimate.to_frame() for shift, estimate in self._estimates}
        return pd.concat(frames, names=["shift"]).reset_index("shift").reset_index(drop=True)

    def plot(self) -> "Figure":
        """Each figure and its interval against the shift."""
        from ..reporting.plots import sensitivity_plot

        return sensitivity_plot(self.to_frame(), self._column, self._estimates[0][1].title)


def shifted(variables: Variables, record: Imputation, amounts: Mapping[Any, float]) -> Imputation:
    if not isinstance(amounts, Mapping) or not all(is_number(a) and np.isfinite(a) for a in amounts.values()):
        raise SurveyError('A shift maps each column to a number, as in {"income": -500}.')
    for name in amounts:
        if name not in record.cells or name in record.derived or variables[name].labels is not None:
            choices = [repr(c) for c in record.cells if c not in record.derived and variables[c].labels is None]
            raise SurveyError(f"{name!r} is not an imputed numeric column. Shift one of these: {listing(choices)}.")
        if name in record.gate_inputs:
            raise SurveyError(
                f"{name!r} decides which questions apply, so a shift would leave new blanks. Shift another."
            )

    def move(name: Any, values: Any) -> Any:
        return np.clip(values + amounts[name], *record.bounds.get(name, (None, np.inf)))

    def moved(fills: Fills, source: Variables = variables, cells: Mapping[Any, Any] = record.cells) -> Fills:
        fills = {name: move(name, values) if name in amounts else values for name, values in fills.items()}
        for name, text in record.derived.items():
            completion = source.completed({column: (cells[column], values) for column, values in fills.items()})
            result, labels = Expression(text).evaluate(completion.__getitem__), variables[name].labels
            fills[name] = (result.numbers if labels is None else result.floats_in(labels))[cells[name]]
        return fills

    links = record.links
    if links is not None:
        blank = {name: np.flatnonzero(variables[name].blank[links.recipients]) for name in links.values}
        lent = moved(
            {n: v[blank[n]] for n, v in links.values.items()}, replace(variables, rows=links.recipients), blank
        )
        links = replace(links, values={name: values.copy() for name, values in links.values.items()})
        for name, values in links.values.items():
            values[blank[name]] = lent[name]
    return replace(
        record,
        completions=[moved(fills) for fills in record.completions],
        redone=[[moved(fills) for fills in runs] for runs in record.redone],
        links=links,
    )
