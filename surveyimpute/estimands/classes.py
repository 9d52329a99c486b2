"""The classes that one or several columns make: the rows or columns of a table, or the groups that a test compares."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Ints
from ..codes import compact, pair_keys
from ..data.variables import Variables
from .base import CompletedData, counted_levels


@dataclass(frozen=True, eq=False)
class Classes:
    """The combinations of the columns' `levels` that occur in the domain. `keys` are their places among all."""

    levels: dict[Any, pd.Index]
    keys: Ints

    @classmethod
    def occurring(cls, completions: Sequence[CompletedData], columns: Sequence[Any]) -> "Classes":
        levels = {name: counted_levels(completions, name) for name in columns}
        found = []
        for variables, _, groups in completions:
            keys = _row_keys(variables, levels)
            keys = keys if groups.inside is None else keys[groups.inside]
            found.append(compact(keys, prod(map(len, levels.values())))[1])
        return cls(levels, np.unique(np.concatenate(found)))

    def __len__(self) -> int:
        return len(self.keys)

    def codes(self, variables: Variables) -> Ints:
        """Each row's class, or -1."""
        keys = _row_keys(variables, self.levels)
        has_all = len(self) == prod(map(len, self.levels.values()))
        return keys if has_all else pd.Index(self.keys).get_indexer(keys)

    def labels(self) -> list[Any]:
        """Each class's level or, of several columns, its tuple of levels."""
        places = np.unravel_index(self.keys, [len(own) for own in self.levels.values()])
        parts = [own.take(at).tolist() for own, at in zip(self.levels.values(), places)]
        return parts[0] if len(parts) == 1 else list(zip(*parts))


def _row_keys(variables: Variables, levels: dict[Any, pd.Index]) -> Ints:
    keys, *others = (
        variables.categories(name).codes_in(own).astype(np.intp, copy=False) for name, own in levels.items()
    )
    for codes, own in zip(others, list(levels.values())[1:]):
        keys = pair_keys(keys, codes, len(own))
    return keys
