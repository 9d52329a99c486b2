"""A data frame as a set of variables, encoded on demand; as observed or as completed by one imputation."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Bools, Floats, Ints
from ..errors import Phrase, SurveyError, counted, listing, no_such_column
from .expressions import Expression
from .snapshots import snapshot
from .variable import Variable, factorize, past_whole_floats


def as_frame(data: Any) -> pd.DataFrame:
    """A snapshot of the user's table, so that later edits on either side stay apart."""
    if not isinstance(data, pd.DataFrame):
        if not hasattr(data, "columns") or not hasattr(data, "__arrow_c_stream__"):
            raise SurveyError(
                f"The data are a {type(data).__name__}. Give a pandas, polars or Arrow table.",
                Phrase(" si.read opens a file.", ""),
            )
        data = _from_arrow(data)
    if not data.columns.is_unique:
        repeated = data.columns[data.columns.duplicated()].unique()
        raise SurveyError(f"Several columns are named {listing(map(repr, repeated))}. Rename or drop the repeats.")
    if len(data) == 0:
        raise SurveyError("The data have no rows. Check the file, or the filter that made this table.")
    sparse = [data.columns[i] for i, dtype in enumerate(data.dtypes.values) if isinstance(dtype, pd.SparseDtype)]
    data = snapshot(data)
    for name in sparse:
        data[name] = data[name].sparse.to_dense()
    return data


def _from_arrow(data: Any) -> pd.DataFrame:
    import pyarrow

    table = pyarrow.table(data)
    for position, column in enumerate(table.schema):
        if pyarrow.types.is_dictionary(kind := column.type) and pyarrow.types.is_unsigned_integer(kind.index_type):
            # polars numbers its categories without a sign, which older versions of pyarrow cannot hand to pandas.
            signed = pyarrow.dictionary(pyarrow.int64(), kind.value_type, kind.ordered)
            table = table.set_column(position, column.name, table[position].cast(signed))
    frame = table.to_pandas()
    for position, name in enumerate(frame.columns):
        if table.column_names.count(name) != 1:
            continue
        # Integers with blanks have become floats, which would merge long identifiers.
        column = table[name]
        if (
            pyarrow.types.is_integer(column.type)
            and column.null_count
            and past_whole_floats(frame[name].to_numpy(float))
        ):
            frame.isetitem(position, pd.arrays.ArrowExtensionArray(column))
    return frame


def as_names(columns: Any) -> list[Any]:
    """One column, several or none, as a list."""
    if columns is None:
        return []
    several = isinstance(columns, Iterable) and not isinstance(columns, str)
    try:
        return list(dict.fromkeys(columns if several else [columns]))
    except TypeError as error:
        raise SurveyError(f"{columns!r} does not name columns. Give a column's name, or a list of names.") from error


@dataclass(frozen=True, eq=False)
class Variables:
    """The user's columns and those assigned from them.

    Completed data also have `fills`, the rows and values of each column's imputed cells. They share everything that
    does not depend on them with their `source`.
    """

    frame: pd.DataFrame
    assigned: Mapping[str, Expression] = field(default_factory=dict)
    fills: Mapping[Any, tuple[Ints, Floats]] = field(default_factory=dict)
    source: "Variables | None" = None
    rows: Ints | None = None  # where fractional imputation repeats rows: the row of the frame behind each
    _encoded: dict[Any, Variable] = field(default_factory=dict, init=False)
    _categories: dict[Any, Variable] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, data: Any) -> "Variables":
        return cls(as_frame(data))

    def __len__(self) -> int:
        return len(self.frame) if self.rows is None else len(self.rows)

    def per_row(self, values: Any) -> Any:
        """From one value for each row of the frame, one for each row of these data, which may repeat rows."""
        return values if self.rows is None else values[self.rows]

    @property
    def names(self) -> list[Any]:
        return [*self.frame.columns, *self.assigned]

    def series(self, name: Any) -> pd.Series:
        """A column of the frame itself."""
        if not pd.api.types.is_hashable(name) or isinstance(name, pd.Series):
            raise SurveyError(f"A column's name was expected, not a {type(name).__name__}. Add it to the data first.")
        if name not in self.frame.columns:
            raise no_such_column(name, self.names)
        return self._bare[name]

    @cached_property
    def _bare(self) -> pd.DataFrame:
        """Without the labels of all the file's columns, which pandas would copy whenever one column is taken."""
        if self.source is not None:
            return self.source._bare
        return pd.DataFrame(self.frame, copy=False) if self.frame.attrs else self.frame

    def label(self, name: Any, code: Any) -> Any:
        """The label that came with the file for this code of a column, or else the code."""
        return self.frame.attrs.get("value_labels", {}).get(name, {}).get(code, code)

    def heading(self, name: Any) -> str:
        """The label that came with the file for a column, or else its name."""
        return str(self.frame.attrs.get("variable_labels", {}).get(name, name))

    def __getitem__(self, name: Any) -> Variable:
        if not pd.api.types.is_hashable(name) or name not in self._encoded:
            self._encoded[name] = self._encode(name)
        return self._encoded[name]

    def _encode(self, name: Any) -> Variable:
        if self.source is not None and not self.filled_inputs([name]):
            return self.source[name]
        if isinstance(name, str) and name in self.assigned:
            return replace(self.assigned[name].evaluate(self.__getitem__, len(self)), name=name)
        if self.source is not None:
            return self.source[name].patched(*self.fills[name])
        variable = Variable.from_series(self.series(name))
        return variable if self.rows is None else variable.take(self.rows)

    def categories(self, name: Any) -> Variable:
        """The variable with each distinct value as a level."""
        if not pd.api.types.is_hashable(name) or name not in self._categories:
            self._categories[name] = self._categorize(name)
        return self._categories[name]

    def _categorize(self, name: Any) -> Variable:
        if self.source is not None and not self.filled_inputs([name]):
            return self.source.categories(name)
        stored = not (name in self.assigned or name in self.fills or self.rows is not None)
        if stored and (series := self.series(name)).dtype.kind in "iu":
            # Integers are coded as they are, which is quicker.
            return Variable(name, *factorize(series.values))
        return self[name].as_categories

    def inputs(self, names: Iterable[Any]) -> list[Any]:
        """The frame's columns from which these variables are computed."""
        waiting, seen = list(names)[::-1], dict[Any, None]()
        while waiting:
            name = waiting.pop()
            if name in self.assigned and name not in seen:
                waiting += self.assigned[name].columns[::-1]
            seen[name] = None
        return [name for name in seen if name not in self.assigned]

    def filled_inputs(self, names: Iterable[Any]) -> list[Any]:
        return [name for name in self.inputs(names) if name in self.fills and len(self.fills[name][0])]

    def filled_rows(self, names: Iterable[Any]) -> Bools:
        """The rows in which one of these variables is imputed, or is computed from an imputed value."""
        filled = np.zeros(len(self), bool)
        for name in self.filled_inputs(names):
            rows, values = self.fills[name]
            filled[rows[~np.isnan(values)]] = True
        return filled

    def completed(self, fills: Mapping[Any, tuple[Ints, Floats]]) -> "Variables":
        return replace(self, fills=fills, source=self)

    def assign(self, name: str, text: str) -> "Variables":
        if name in self.names:
            raise SurveyError(f"There is already a column {name!r}. Assign to a new name.")
        expression = Expression(text)
        column = replace(expression.evaluate(self.__getitem__, len(self)), name=name)
        variables = replace(self, assigned={**self.assigned, name: expression})
        # Kept, so that a chain of assignments does not work out all the earlier ones again at each step.
        variables._encoded.update({**self._encoded, name: column})
        return variables

    def to_frame(self) -> pd.DataFrame:
        """The user's frame with its filled cells, in the same dtypes, and the assigned columns."""
        frame = snapshot(self.frame) if self.rows is None else self.frame.take(self.rows)
        for name, (rows, values) in self.fills.items():
            filled, series, labels = ~np.isnan(values), frame[name], self[name].labels
            new = values[filled] if labels is None else labels.take(values[filled].astype(int))
            # Only a sensitivity shift can give an integer column fractions.
            dtype = "Float64" if series.dtype.kind in "iu" and (values[filled] % 1).any() else series.dtype
            column = series.astype(dtype).array.copy()
            column[rows[filled]] = pd.array(new, dtype=dtype)
            frame[name] = pd.Series(column, index=frame.index, dtype=dtype, copy=False)
        for name in self.assigned:
            frame[name] = self[name].to_array()
        return frame

    def some_rows(self, mask: Bools) -> str:
        """Words for a message: how many rows, and the index labels of the first."""
        rows = np.flatnonzero(mask)
        labels = listing(self.per_row(self.frame.index)[rows[:6]])
        return f"{counted(len(rows), 'row')} ({self.frame.index.name or 'index'} {labels})"
