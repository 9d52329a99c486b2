"""One test in each group of an estimate."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..errors import Argument, Message, SurveyError
from ..reporting.tables import Tabular
from .combining import combined
from .estimate import Estimate
from .parameters import Parameters
from .remarks import general_notes
from .test import Test

MOST_TESTED_GROUPS = 200


@dataclass(eq=False, repr=False)
class GroupedTests(Tabular):
    """An F test in each group. Where one cannot be made its figures are NaN, and a note says why."""

    _groups: Parameters
    _tests: Sequence[Test]
    refusals: list[str]  # the notes on the groups without a test
    title: str = ""
    notes: Sequence[str] = ()

    def to_frame(self) -> pd.DataFrame:
        """One row a group, at full precision."""
        columns = {
            name: [getattr(test, name) for test in self._tests] for name in ("statistic", "df1", "df2", "p_value")
        }
        return pd.DataFrame(self._groups.labels | columns)

    def display_frame(self) -> pd.DataFrame:
        """As `to_frame()`, with the labels that came with the file in place of codes."""
        frame = self.to_frame()
        for name, shown in self._groups.shown.items():
            frame[name] = shown
        return frame


def tests_by_group(estimate: Estimate, test: Callable[[Estimate], Test], title: str) -> GroupedTests:
    analysis, parameters = estimate._live, estimate._parameters
    count, width = analysis.grouping.count, analysis.width
    if count > MOST_TESTED_GROUPS:
        raise SurveyError(
            f"Tests in {count:,} groups are past the limit of {MOST_TESTED_GROUPS}. Choose fewer with ",
            Argument("where"),
            ".",
        )
    groups = parameters.taken(np.arange(count) * width, without="level").taken(np.arange(count), without="variable")
    tests, refusals = [], list[str]()
    for g in range(count):
        own = parameters.taken(g * width + np.arange(width), without=None)
        try:
            tests.append(test(combined(estimate, np.eye(width, count * width, g * width), own, title)))
        except SurveyError as error:
            tests.append(Test(np.nan, np.nan, np.nan, np.nan))
            refusals.append(Message(f"No test in the group {groups.names(np.arange(count) == g)}. ", error))
    notes = [f"Variance: {estimate.method}.", *general_notes(estimate), *refusals]
    return GroupedTests(groups, tests, refusals, title, notes)
