"""Dates, times and durations, which statistical files store as counts from an origin."""

import re
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

DAY = 86400


class Clock(NamedTuple):
    """What a column counts: units of so many seconds, since a date. A duration has no origin."""

    seconds: float
    origin: str | None = None
    zone: str | None = None


# By the column's display format. Formats that show only a year, a month or a weekday leave the column as numbers.
_CLOCKS = {
    "SAS": {
        r"DATE|WEEKDAT[EX]|WORDDAT[EX]|(DDMMYY|MMDDYY|YYMMDD)[BCDNPS]?|(B|E|IS)8601DA": Clock(DAY, "1960-01-01"),
        r"DATETIME|DTDATE|(DATE|MDY)AMPM|(B|E|IS)8601D[NT]": Clock(1, "1960-01-01"),
        r"TIME|TIMEAMPM|HHMM|MMSS|TOD|(B|E|IS)8601TM": Clock(1),
    },
    "SPSS": {r"[AEJS]?DATE|DATETIME|YMDHMS": Clock(1, "1582-10-14"), r"[DM]?TIME": Clock(1)},
    "Stata": {
        r"%-?t?d.*": Clock(DAY, "1960-01-01"),
        r"%-?t[cC][HhMmSsAaPp:._]+": Clock(0.001),
        r"%-?t[cC].*": Clock(0.001, "1960-01-01"),
    },
}
_LONGEST_SECONDS = 10_000 * 366 * DAY
_FIRST_DAY, _END_OF_LAST_DAY = np.datetime64("0001-01-01"), np.datetime64("10000-01-01")


@lru_cache(maxsize=256)
def clock_of(display_format: str | None, program: str) -> Clock | None:
    """The clock behind a display format of SAS, SPSS or Stata, such as DATE9. or %td."""
    for name, clock in _CLOCKS[program].items():
        if re.fullmatch(rf"(?:{name})[\d.]*", display_format or ""):
            return clock
    return None


def as_times(counts: pd.Series, clock: Clock) -> pd.Series:
    """Dates or durations. A count outside the years 1 to 9999 becomes blank."""
    seconds = counts.astype(float) * clock.seconds
    whole, fraction = np.divmod(seconds.where(seconds.abs() < _LONGEST_SECONDS).to_numpy(), 1)
    elapsed = whole.astype("timedelta64[s]") + np.round(fraction * 1e6).astype("timedelta64[us]")
    if clock.origin is None:
        return pd.Series(elapsed, counts.index)
    moments = np.datetime64(clock.origin) + elapsed
    dates = pd.Series(moments, counts.index).where((moments >= _FIRST_DAY) & (moments < _END_OF_LAST_DAY))
    return dates.dt.tz_localize(clock.zone)
