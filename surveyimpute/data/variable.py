"""One column as an array: numbers, or codes with their labels."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import WHOLE_FLOATS, Bools, Floats, Ints
from ..codes import as_codes, compact
from ..errors import Phrase, SurveyError, listing

TRUTH = pd.Index([False, True])
_NUMBERS = {"floating", "integer", "mixed-integer-float", "decimal", "empty"}


@dataclass(frozen=True, eq=False)
class Variable:
    """`data` holds numbers with NaN for a blank or, where there are `labels`, codes with -1 for a blank.

    Past 2^53, floats merge neighbouring whole numbers. A column with such numbers, which are identifiers, also keeps
    its `exact` values, for grouping and comparing.
    """

    name: Any
    data: Any
    labels: pd.Index | None = None
    ordered: bool = False
    exact: Any = None

    @classmethod
    def from_series(cls, series: pd.Series) -> "Variable":
        dtype = series.dtype
        if isinstance(dtype, pd.CategoricalDtype):
            return cls(series.name, series.array.codes, dtype.categories, bool(dtype.ordered))
        kind = pd.api.types.infer_dtype(series.dropna()) if pd.api.types.is_object_dtype(dtype) else None
        if pd.api.types.is_bool_dtype(dtype) or kind == "boolean":
            return cls(series.name, series.astype("boolean").to_numpy(np.int8, na_value=-1), TRUTH)
        if pd.api.types.is_numeric_dtype(dtype) or kind in _NUMBERS:
            is_plain = isinstance(dtype, np.dtype) and kind is None
            numbers = series.values.astype(float, copy=False) if is_plain else series.to_numpy(float, na_value=np.nan)
            rounded = dtype.kind != "f" and kind != "floating" and past_whole_floats(numbers)
            return cls(series.name, numbers, exact=series.values if rounded else None)
        return cls(series.name, *factorize(series))

    @cached_property
    def blank(self) -> Bools:
        return np.isnan(self.data) if self.labels is None else self.data < 0

    @cached_property
    def clean(self) -> bool:
        """Whether no value is blank or infinite."""
        return bool(np.isfinite(self.data).all() if self.labels is None else (self.data >= 0).all())

    @cached_property
    def floats(self) -> Floats:
        """The numbers, or the codes as numbers, with NaN for a blank: the form that imputers work on."""
        return self.data if self.labels is None else np.where(self.blank, np.nan, self.data)

    @property
    def is_text(self) -> bool:
        return self.labels is not None and self.labels.inferred_type not in {*_NUMBERS, "boolean"}

    @cached_property
    def numbers(self) -> Floats:
        """The values for arithmetic. True counts as 1, and a category of numeric codes as its code."""
        if self.labels is None:
            return self.data
        if self.labels.inferred_type in ("timedelta", "timedelta64"):
            raise SurveyError(
                f"Column {self.name!r} holds durations, and numbers are needed. Choose their unit",
                Phrase(
                    f", as in data[{self.name!r}] / pd.Timedelta(minutes=1).",
                    ", and store them in the file as numbers of minutes, say.",
                ),
            )
        if self.is_text:
            words = self.labels[pd.isna(pd.to_numeric(self.labels.astype(str), errors="coerce"))]
            raise SurveyError(
                f"Column {self.name!r} holds text ({listing(map(repr, words if len(words) else self.labels), 3)}), "
                "and numbers are needed. Ask for a proportion, or make the column numeric; if the text marks blanks, "
                "name it in ",
                Phrase("missing_codes when you read the file", "--missing-codes"),
                ".",
            )
        return self.per_row(self.labels.to_numpy(float))

    @property
    def needs_exact(self) -> bool:
        """Whether `numbers` may merge values that differ."""
        if self.labels is None:
            return self.exact is not None
        return not self.is_text and past_whole_floats(self.labels.to_numpy(float))

    def exact_numbers(self) -> Any:
        """The values as Python's own numbers, which compare without rounding. A blank is 0."""
        own = self.as_categories
        assert own.labels is not None
        return np.array([*own.labels.tolist(), 0], object)[own.data]

    def per_row(self, per_label: Any) -> Floats:
        return np.append(np.asarray(per_label, float), np.nan)[self.data]

    @cached_property
    def as_categories(self) -> "Variable":
        """The same column with each distinct value as a level."""
        if self.labels is not None:
            return self
        if self.exact is not None:
            return Variable(self.name, *factorize(self.exact))
        if (whole := _as_integers(self.data)) is not None:
            return Variable(self.name, *factorize(whole))
        codes, labels = factorize(self.data)
        if len(labels) and np.abs(labels).max() < WHOLE_FLOATS and (labels == np.round(labels)).all():
            labels = labels.astype(np.int64)
        return Variable(self.name, codes, labels)

    def codes_in(self, labels: pd.Index) -> Ints:
        """Each row's position in `labels`, or -1."""
        own = self.as_categories
        assert own.labels is not None
        if own.labels is labels or own.labels.equals(labels):
            return own.data
        return np.append(labels.get_indexer(own.labels), -1)[own.data]

    def floats_in(self, labels: pd.Index) -> Floats:
        """The values as codes of another column's categories."""
        codes = self.codes_in(labels) if self.is_text else labels.astype(float).get_indexer(self.numbers)
        if ((codes < 0) & ~self.blank).any():
            raise SurveyError(f"{self.name!r} gives values that are not categories of its column. Derive a new column.")
        return np.where(codes < 0, np.nan, codes)

    def take(self, rows: Any) -> "Variable":
        exact = None if self.exact is None else self.exact[rows]
        return Variable(self.name, self.data[rows], self.labels, self.ordered, exact)

    def with_floats(self, floats: Floats) -> "Variable":
        return replace(self, data=self._from_floats(floats), exact=None)

    def patched(self, rows: Ints, floats: Floats) -> "Variable":
        data = self.data.copy()
        data[rows] = self._from_floats(floats)
        return Variable(self.name, data, self.labels, self.ordered)

    def _from_floats(self, floats: Floats) -> Any:
        return floats if self.labels is None else np.where(np.isnan(floats), -1, floats).astype(self.data.dtype)

    def to_array(self) -> Any:
        """The values as pandas holds them."""
        if self.labels is None:
            return self.data if self.exact is None else self.exact
        if self.labels is TRUTH:
            return pd.arrays.BooleanArray(self.data > 0, self.data < 0)
        return pd.Categorical.from_codes(self.data, self.labels, ordered=self.ordered)


def past_whole_floats(numbers: Floats) -> bool:
    """Whether any number is so large that a float may not tell it from the next whole one. Blanks are passed over."""
    return bool(max(np.fmax.reduce(numbers, initial=0), -np.fmin.reduce(numbers, initial=0)) >= WHOLE_FLOATS)


def _as_integers(numbers: Floats) -> Ints | None:
    """None unless all are whole numbers, which are coded far more quickly than floats."""
    if not len(numbers) or not float(numbers[0]).is_integer():
        return None
    with np.errstate(invalid="ignore"):
        whole = numbers.astype(np.int32)
    return whole.astype(np.int64) if (whole == numbers).all() else None


def factorize(values: Any) -> tuple[Ints, pd.Index]:
    """Codes, with -1 for a blank, and their sorted labels."""
    if isinstance(values, np.ndarray) and values.dtype.kind == "i":
        # Integers are keys already, and need no hashing.
        low = int(values.min())
        low = 0 if 0 <= low <= len(values) else low  # small ones need no shift, and so no copy
        if (bound := int(values.max()) - low + 1) < 2**62:
            codes, present = compact(np.subtract(values, low, dtype=np.intp) if low else as_codes(values), bound)
            return codes, pd.Index(present + low, values.dtype, copy=False)
    try:
        codes, labels = pd.factorize(values, sort=True)
    except TypeError as error:
        raise SurveyError(
            f"Column {values.name!r} holds values that cannot be compared with one another. Keep one number or "
            "one piece of text in each cell."
        ) from error
    return codes, pd.Index(labels, copy=False)
