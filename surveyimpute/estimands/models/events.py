"""Times to an event: their checks, their risk sets, and what an imputation needs to know of them."""

from functools import cached_property
from typing import Any

import numpy as np

from ...arrays import Floats, Ints
from ...data.variables import Variables
from ...errors import Argument, SurveyError, listing
from .families import MAKE_AN_EVENT


def times_and_events(variables: Variables, time: Any, event: Any, rows: Ints) -> Floats:
    """Two rows: how long each was followed, and 1 if that ended in the event."""
    times, events = variables[time].numbers[rows], variables[event].numbers[rows]
    if (times < 0).any():
        negative = np.bincount(rows[times < 0], minlength=len(variables)) > 0
        raise SurveyError(
            f"The time {time!r} is negative in {variables.some_rows(negative)}. Correct it, or leave them out with ",
            Argument("where"),
            ".",
        )
    if (other := (events != 0) & (events != 1)).any():
        raise SurveyError(
            f"The event {event!r} holds {listing(f'{value:g}' for value in np.unique(events[other]))}, and must be 1 "
            "for the event and 0 for censoring. ",
            MAKE_AN_EVENT,
            ".",
        )
    return np.array([times, events])


class RiskSets:
    """Of rows in order of time. A row is at risk at every event time up to its own time, and at that time too."""

    def __init__(self, times: Floats, events: Floats) -> None:
        self.events = np.flatnonzero(events)  # the rows that end in one
        is_new = np.diff(times[self.events], prepend=-1) > 0
        self._first_events = np.flatnonzero(is_new)
        self.times = times[self.events[self._first_events]]  # the distinct event times
        self.time_of_event = np.cumsum(is_new) - 1
        self._first_rows = np.searchsorted(times, self.times)
        self.bounds = np.append(self._first_rows, len(times))  # of the rows that are last at risk at each

    @cached_property
    def passed(self) -> Ints:
        """The number of event times up to each row's time."""
        return np.cumsum(np.bincount(self._first_rows, minlength=self.bounds[-1]))

    def at_risk(self, values: Floats) -> Floats:
        """From values for the rows, their sum over those at risk at each event time."""
        return np.cumsum(np.add.reduceat(values, self._first_rows, axis=-1)[..., ::-1], axis=-1)[..., ::-1]

    def at_time(self, values: Floats) -> Floats:
        """From values for the events, their sum at each event time."""
        return np.add.reduceat(values, self._first_events, axis=-1)

    def accumulated(self, values: Floats, passed: Ints | None = None) -> Floats:
        """From values for the event times, their sum up to each row's time, or over the first `passed` of them."""
        sums = np.zeros((*values.shape[:-1], len(self.times) + 1))
        np.cumsum(values, axis=-1, out=sums[..., 1:])
        return sums.take(self.passed if passed is None else passed, axis=-1)


def share_of(part: Floats, whole: Floats) -> Floats:
    """0 where the whole is 0, as when a replicate gives no weight to anyone at risk."""
    return part / np.where(whole == 0, np.inf, whole)


def hazard_predictors(variables: Variables, time: Any, event: Any, weights: Floats) -> dict[str, Floats]:
    """The event, and Nelson and Aalen's cumulative hazard at each row's time.

    Under proportional hazards a covariate is about linear in these two, and not in the time (White and Royston, 2009).
    Where the time or the event is itself imputed there are none, since they would change with every draw.
    """
    if variables.filled_inputs([time, event]):
        return {}
    times, events = variables[time].numbers, variables[event].numbers
    rows = np.flatnonzero(np.isfinite(times) & (times >= 0) & np.isin(events, [0, 1]))
    if not events[rows].any():
        return {}
    rows = rows[np.argsort(times[rows], kind="stable")]
    sets, w = RiskSets(times[rows], events[rows]), np.abs(weights[rows])
    known = {
        "the event": events[rows],
        "the cumulative hazard": sets.accumulated(share_of(sets.at_time(w[sets.events]), sets.at_risk(w))),
    }
    predictors = {name: np.full(len(times), values.mean()) for name, values in known.items()}
    for name, values in known.items():
        predictors[name][rows] = values
    return predictors
