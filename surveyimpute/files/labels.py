"""Value labels and missing codes, applied in the same way whatever the file's format."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from numbers import Real
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from ..arrays import WHOLE_FLOATS
from ..data.blanks import remember_blanks
from ..data.labels import says_no_answer, says_not_asked
from ..errors import Argument, Phrase, SurveyError, listing, warn
from .request import LABELLED, Request
from .times import Clock, as_times

Code = int | float | str
# Text is worked on in Arrow, with NaN for a blank, and handed over as pandas would hold it: before 3.0, as objects.
TEXT = pd.StringDtype("pyarrow_numpy") if pd.__version__.startswith("2.2.") else pd.StringDtype("pyarrow", np.nan)
USUAL_TEXT = pd.Series([""]).dtype


@dataclass
class Contents:
    """What a reader found.

    `blanked` has, by column, the code of each cell made blank, indexed like the columns. The columns in `clocks` are
    dates or durations, still as numbers, so that their missing codes can be found. `earlier_blanks` has the counts of
    the codes that were made blank before the file was written.
    """

    columns: dict[str, pd.Series]
    labels: dict[str, dict[Code, str]] = field(default_factory=dict)
    blanked: dict[str, pd.Series] = field(default_factory=dict)
    variable_labels: Mapping[str, str | None] = field(default_factory=dict)
    clocks: dict[str, Clock] = field(default_factory=dict)
    earlier_blanks: dict[str, dict] = field(default_factory=dict)

    @property
    def index(self) -> pd.Index:
        return next((column.index for column in self.columns.values()), pd.RangeIndex(0))


class ReadOnlyDict(dict):
    """pandas deep-copies `attrs` at every step. A dictionary that cannot change is its own copy, at no cost."""

    def __init__(self, items: Mapping) -> None:
        super().__init__({key: ReadOnlyDict(item) if type(item) is dict else item for key, item in items.items()})

    def __deepcopy__(self, memo: dict) -> "ReadOnlyDict":
        return self

    def __reduce__(self) -> tuple:
        return ReadOnlyDict, (dict(self),)

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("Labels are shared between frames. Assign a new dictionary to frame.attrs[...] instead.")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse


def plain_code(code: Any) -> Code:
    """A code as a plain Python value, with 9.0 written as 9."""
    if isinstance(code, (int, float, Real)):  # the test for Real alone is slow
        return int(code) if float(code).is_integer() else float(code)  # type: ignore[call-overload, arg-type]
    return str(code)


def number_or_text(code: Any) -> Code:
    """A code that may have been typed as text, such as "-9", as a number if it is one."""
    try:
        return plain_code(float(code)) if np.isfinite(float(code)) else str(code)
    except (TypeError, ValueError):
        return str(code)


def text_series(strings: list | pd.Series) -> pd.Series:
    return pd.Series(strings, dtype=TEXT)


def without_declared_codes(column: pd.Series, ranges: list[tuple]) -> tuple[pd.Series, pd.Series]:
    """The column with blanks for the values in these ranges, ends included, and those values."""
    is_code = np.logical_or.reduce([column.between(*ends).to_numpy(bool, na_value=False) for ends in ranges])
    return column.mask(is_code), column[is_code]


def holds_numbers(column: pd.Series) -> bool:
    dtype = column.dtype
    return (dtype.categories.dtype if isinstance(dtype, pd.CategoricalDtype) else dtype).kind in "iuf"


def labelled_frame(contents: Contents, request: Request) -> pd.DataFrame:
    """The finished frame: named codes blanked, labelled columns as categories, reasons added, and the attrs."""
    columns, blanked, names = dict(contents.columns), dict(contents.blanked), list(contents.columns)
    reasons = request.reason_columns(names)
    for name in request.text_columns(names):
        if holds_numbers(columns[name]):
            raise SurveyError(
                f"The file stores {name!r} as numbers, not as they were typed. Leave it out of ", Argument("text"), "."
            )

    def record(name: str, codes: pd.Series) -> None:
        blanked[name] = pd.concat([blanked[name].astype(object), codes]) if name in blanked else codes

    for name, codes in _with_labelled_codes(request.codes_by_column(names), contents).items():
        columns[name], found = _blank_codes(columns[name], codes)
        record(name, found)
    for name, clock in contents.clocks.items():
        columns[name], found = _as_dates_or_durations(columns[name].rename(name), clock)
        record(name, found)

    finished = {}
    for name, column in columns.items():
        finished[name] = _with_usual_text(_with_final_type(column, contents.labels.get(name, {})))
        if name in reasons:
            if f"{name}_reason" in columns:
                raise SurveyError(
                    f"The file already has a column '{name}_reason'. Leave {name!r} out of ", Argument("reasons"), "."
                )
            finished[f"{name}_reason"] = _reason_column(column.rename(name), blanked.get(name))
    # Copying joins the blocks; pandas warns at each new column of a fragmented frame.
    frame = pd.DataFrame(finished, contents.index, copy=len(finished) > 100)
    frame.index = pd.RangeIndex(len(frame))

    labels = {name: contents.labels[name] for name in columns if contents.labels.get(name)}
    counts = {name: _count_codes(codes, labels.get(name, {})) for name, codes in blanked.items() if len(codes)}
    counts |= {name: it | counts.get(name, {}) for name, it in contents.earlier_blanks.items() if name in columns}
    labels |= {f"{name}_reason": _reason_labels(frame[f"{name}_reason"], counts.get(name, {})) for name in reasons}
    variable_labels = {name: label for name in columns if (label := contents.variable_labels.get(name))}
    frame.attrs = {
        "value_labels": ReadOnlyDict(labels),
        "blank_codes": ReadOnlyDict(counts),
        "variable_labels": ReadOnlyDict(variable_labels),
    }
    traceable = {name: blanked[name] for name in counts if name not in contents.earlier_blanks}
    remember_blanks(frame, traceable, contents.index, declared=contents.blanked)
    return frame


def _with_labelled_codes(missing_codes: dict[str, list], contents: Contents) -> dict[str, list]:
    """The codes, with the word "labelled" replaced by those of the column's values that are labelled as no answer."""
    asked = [name for name, codes in missing_codes.items() if LABELLED in map(str, codes)]
    found = {name: _non_answers(contents.columns[name], contents.labels.get(name, {})) for name in asked}
    columns_by_label = Counter(label for labels in found.values() for label in labels.values())
    if columns_by_label:
        listed = listing((f"{label!r} ({count})" for label, count in columns_by_label.most_common()), 30)
        warn(
            f"Made blank the codes with these labels (in so many columns): {listed}.",
            Phrase(" See data.attrs['blank_codes'].", ""),
        )
    elif asked and not any(contents.labels.values()):
        warn(
            f"The file has no value labels, so {LABELLED!r} made nothing blank. Name the codes in ",
            Argument("missing_codes"),
            ".",
        )
    named = {name: [code for code in codes if str(code) != LABELLED] for name, codes in missing_codes.items()}
    return {name: [*codes, *found.get(name, ())] for name, codes in named.items() if codes or found.get(name)}


def _non_answers(column: pd.Series, labels: dict[Code, str]) -> dict[Code, str]:
    if not labels and isinstance(column.dtype, pd.CategoricalDtype):
        labels = {level: level for level in column.cat.categories}  # The levels of an R factor are its labels.
    codes = [code for code, label in labels.items() if says_no_answer(label) or says_not_asked(label)]
    present = set(column.unique()) if codes else set()
    return {code: labels[code] for code in codes if code in present}


def _blank_codes(column: pd.Series, codes: list) -> tuple[pd.Series, pd.Series]:
    if holds_numbers(column):
        is_code = column.isin([number_or_text(code) for code in codes])
    else:
        is_code = column.isin([str(plain_code(code)) for code in codes])
    if is_code.any() and column.dtype.kind == "i" and column.abs().max() > WHOLE_FLOATS:
        column = column.astype("Int64")
    kept = column.mask(is_code)
    if isinstance(column.dtype, pd.CategoricalDtype):
        kept = kept.cat.remove_categories(column[is_code].unique())
    return kept, column[is_code].astype(object)


def _as_dates_or_durations(counts: pd.Series, clock: Clock) -> tuple[pd.Series, pd.Series]:
    times = as_times(counts, clock)
    impossible = counts[counts.notna() & times.isna()]
    if len(impossible):
        values = listing(map(plain_code, impossible.unique()))
        warn(f"Column {counts.name!r} holds dates or times. Made blank what is outside the years 1 to 9999: {values}.")
    return times, impossible.astype(object)


def _with_final_type(column: pd.Series, labels: dict[Code, str]) -> pd.Series:
    if isinstance(column.dtype, pd.api.extensions.ExtensionDtype):
        if column.dtype.kind in "iu" and column.hasnans and (column.abs() > WHOLE_FLOATS).any():
            column = column.astype(TEXT)
        elif column.dtype.kind in "iuf":
            column = column.astype("float64" if column.hasnans or column.dtype.kind == "f" else "int64")
        elif column.dtype.kind == "b" and not column.hasnans:
            column = column.astype(bool)
    if not labels or isinstance(column.dtype, pd.CategoricalDtype) or column.dtype.kind in "Mm":
        return column
    positions, values = pd.factorize(column.values, sort=True)
    if not len(values) or not all(value in labels for value in values):
        return column
    kind = _categories(tuple(map(plain_code, values.tolist())))
    return pd.Series(pd.Categorical.from_codes(positions, dtype=kind, validate=False), column.index, copy=False)


def _with_usual_text(column: pd.Series) -> pd.Series:
    if isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.categories.dtype == TEXT:
        return column.cat.rename_categories(column.dtype.categories.astype(USUAL_TEXT))
    return column.astype(USUAL_TEXT) if column.dtype == TEXT else column


@lru_cache(maxsize=1024)
def _categories(codes: tuple[Code, ...]) -> pd.CategoricalDtype:
    """Most columns of a questionnaire share a few sets of codes."""
    return pd.CategoricalDtype(list(codes))


def _count_codes(codes: pd.Series, labels: dict[Code, str]) -> dict[Code, dict[str, Any]]:
    positions, distinct = pd.factorize(codes.values)
    counts = dict(zip(map(plain_code, np.asarray(distinct).tolist()), np.bincount(positions).tolist()))
    in_order = sorted(counts, key=lambda code: (isinstance(code, str), code))
    return {code: {"label": labels.get(code), "count": counts[code]} for code in in_order}


def _reason_column(column: pd.Series, codes: pd.Series | None) -> pd.Series:
    if codes is None or codes.empty:
        warn(
            f"No blank in {column.name!r} has a code, so '{column.name}_reason' is empty. Name its ",
            Argument("missing_codes"),
            ".",
        )
        return pd.Series(np.nan, column.index).astype("category")
    plain = [plain_code(code) for code in codes]
    if any(isinstance(code, str) for code in plain):
        plain = [str(code) for code in plain]
    return pd.Series(pd.Categorical(plain), codes.index).reindex(column.index)


def _reason_labels(reason: pd.Series, counts: dict[Code, dict[str, Any]]) -> dict[Code, str]:
    return {code if holds_numbers(reason) else str(code): it["label"] for code, it in counts.items() if it["label"]}
