"""The code behind each blank, traced back to the file after the frame was filtered, sorted or joined."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Bools, Floats, Ints
from .snapshots import snapshot

_WITNESSES = 12
_SAMPLED_ROWS = 500


@dataclass(frozen=True, eq=False)
class Origin:
    """A column's blanks in the file. `cells` has the code of each, and is indexed by labels of `index`."""

    frame: pd.DataFrame
    index: pd.Index
    cells: pd.Series
    declared: pd.Series | None  # those of the cells that the file itself declares missing

    def coded(self, codes: Collection[Any]) -> Bools:
        return self.index.isin(self.cells.index[self.cells.isin(codes)])


def remember_blanks(
    frame: pd.DataFrame, blanked: Mapping[Any, pd.Series], index: pd.Index, declared: Mapping[Any, pd.Series]
) -> None:
    """Let a frame that was just read carry the code of each blank.

    The record is an attribute of each column's `blank_codes`, not an item, because pandas writes `attrs` as JSON.
    """
    as_read = snapshot(frame)
    as_read.attrs = {}
    for name, cells in blanked.items():
        frame.attrs["blank_codes"][name].origin = Origin(as_read, index, cells, declared.get(name))


def blank_codes(frame: pd.DataFrame, name: Any) -> Mapping[Any, Mapping[str, Any]]:
    """The label and the count, in the file, of each code of this column that was made blank."""
    return frame.attrs.get("blank_codes", {}).get(name, {})


def declared_codes(frame: pd.DataFrame, name: Any) -> list[Any]:
    """The blank codes that the file declares missing, as against those that the user named."""
    codes = blank_codes(frame, name)
    origin = getattr(codes, "origin", None)
    if origin is None or origin.declared is None:
        return []
    declared = set(origin.declared)
    return [code for code in codes if code in declared]


def has_code(frame: pd.DataFrame, name: Any, codes: Collection[Any]) -> Floats:
    """1 for each blank of the column with one of these codes, NaN where that cannot be told, and otherwise 0."""
    blank = frame[name].isna().to_numpy()
    reasons = frame.get(f"{name}_reason")
    # A question of the survey may have that name too.
    if reasons is not None and reasons.notna().any() and _among(reasons.dropna(), blank_codes(frame, name)).all():
        return (blank & _among(reasons, codes)).astype(float)
    origin = getattr(blank_codes(frame, name), "origin", None)
    groups = None if origin is None else _alike_rows(frame, origin.frame, name)
    if origin is None or groups is None:
        return np.where(blank, np.nan, 0.0)
    own, in_file = groups
    coded = np.bincount(in_file, origin.coded(codes))[own]
    blanks = np.bincount(in_file, origin.frame[name].isna())[own]
    return np.select([~blank | (coded == 0), coded == blanks], [0.0, 1.0], np.nan)


def _among(reasons: pd.Series, codes: Collection[Any]) -> Bools:
    """A column of reasons is all text if any code is."""
    return reasons.isin([*codes, *map(str, codes)]).to_numpy()


def _alike_rows(frame: pd.DataFrame, file: pd.DataFrame, name: Any) -> tuple[Ints, Ints] | None:
    """Group numbers for the rows of a frame and of its file, such that each row came from one of its own group.

    Rows are matched by their values, since an index may have been reset. A column that leaves some row without a
    match has been edited, and is passed over. If half of the columns have been, nothing is trusted.
    """
    shared = file.columns.intersection(frame.columns).drop(name)
    variety = file.iloc[:: max(len(file) // _SAMPLED_ROWS, 1)][shared].nunique()
    witnesses = [*variety.nlargest(_WITNESSES).index, name]
    groups, edited = np.zeros(len(file) + len(frame), np.intp), 0
    for column in witnesses:
        both = pd.concat([file[column], frame[column]], ignore_index=True)
        values, distinct = pd.factorize(both, use_na_sentinel=False)
        finer = pd.factorize(groups * len(distinct) + values)[0]
        # Groups are numbered as they appear, so one that the file lacks has a higher number than all of its own.
        if finer[len(file) :].max() > finer[: len(file)].max():
            edited += 1
        else:
            groups = finer
    if 2 * edited >= len(witnesses):
        return None
    own, in_file = groups[len(file) :], groups[: len(file)]
    rows = _claimed_rows(frame.index, len(file))
    if rows is not None and np.array_equal(in_file[rows], own):
        return rows, np.arange(len(file))
    return own, in_file


def _claimed_rows(index: pd.Index, count: int) -> Ints | None:
    """The rows of the file that an index points to, unless it may have been numbered afresh after a filter."""
    if len(index) == count and index.is_monotonic_increasing:
        return np.arange(count)
    if index.dtype.kind != "i" or index.equals(pd.RangeIndex(len(index))) or index.min() < 0 or index.max() >= count:
        return None
    return index.to_numpy()
