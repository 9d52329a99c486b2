"""The cells of a two-way table, row by row: their counts, or their shares of the row, the column or the whole."""

from collections.abc import Sequence
from copy import copy
from typing import Any, Literal, Self

from ..cells import Groups, Statistic
from ..codes import pair_keys
from ..data.variables import Variables
from ..errors import SurveyError, listing
from .base import MOST_LEVELS, CompletedData, Estimand, Labels
from .classes import Classes
from .sums import GridTotals

Share = Literal["row", "column", "cell"] | None
MARGIN = "Total"
_WHOLES = {"row": "its row", "column": "its column", "cell": "the table"}


class TwoWay(Estimand):
    """`rows` and `columns` each list the columns whose levels they cross. With `margins`, a total ends each."""

    sides: list[Classes]

    def __init__(self, rows: list[Any], columns: list[Any], share: Share = "cell", margins: bool = False) -> None:
        self.columns, self._sides, self.share, self.margins = [*rows, *columns], (rows, columns), share, margins
        if share is None:
            self.noun, self.formula, self.score = "count", "sum(w I), where I is 1 in this cell", "w I"
        else:
            self.noun, self.score = f"{share} share", "w (I - estimate * J) / sum(w J)"
            self.formula = f"sum(w I) / sum(w J), where I is 1 in this cell and J is 1 in {_WHOLES[share]}"

    def numeric(self, variables: Variables) -> list[Any]:
        return []

    def prepared(self, completions: Sequence[CompletedData]) -> Self:
        prepared = copy(self)
        rows, columns = prepared.sides = [Classes.occurring(completions, names) for names in self._sides]
        if not 0 < len(rows) * len(columns) <= MOST_LEVELS:
            names = " by ".join(listing(map(repr, side)) for side in self._sides)
            if len(rows) and len(columns):
                raise SurveyError(f"The table of {names} has over {MOST_LEVELS:,} cells. Merge categories.")
            raise SurveyError(f"The table of {names} has no row of data. Check the domain, and the columns' blanks.")
        return prepared

    @property
    def labels(self) -> Labels:
        rows, columns = ([*side.labels(), MARGIN] if self.margins else side.labels() for side in self.sides)
        return {"variable": [row for row in rows for _ in columns], "level": columns * len(rows)}

    def statistic(self, variables: Variables, groups: Groups) -> Statistic:
        return self._cells(variables, groups, self.share)

    def counts(self, variables: Variables, groups: Groups) -> Statistic:
        return self._cells(variables, groups, None)

    def _cells(self, variables: Variables, groups: Groups, share: Share) -> Statistic:
        row, column = (side.codes(variables) for side in self.sides)
        height, width = map(len, self.sides)
        codes = pair_keys(row, column, width)
        return GridTotals(codes, (height, width), groups, share, self.margins)
