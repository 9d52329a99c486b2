"""The terms of a linear imputation model: standardised numbers, indicators of levels, and their products."""

from dataclasses import dataclass, field, replace

import numpy as np

from ...arrays import Floats, Ints, kernel
from ..tasks import Column


@dataclass(frozen=True, eq=False)
class Terms:
    """Main term i is (v - centre) * scale, where v is predictor `source[i]` or, unless `level[i]` is NaN, whether it
    equals that level. Each row of `products` names two main terms to multiply."""

    source: Ints
    level: Floats
    centre: Floats
    scale: Floats
    products: Ints = field(default_factory=lambda: np.empty((0, 2), np.intp))

    def __len__(self) -> int:
        return len(self.source) + len(self.products)

    @property
    def arrays(self) -> tuple[Ints, Floats, Floats, Floats, Ints]:
        return self.source, self.level, self.centre, self.scale, self.products

    def with_products(self, products: Ints) -> "Terms":
        return replace(self, products=np.ascontiguousarray(products, np.intp).reshape(-1, 2))

    def expand(self, x: Floats, rows: Ints, intercept: bool = False) -> Floats:
        """Terms by rows; with `intercept`, a last term of ones."""
        out = np.empty((len(self) + intercept, len(rows)))
        out[len(self) :] = 1.0
        expand_into(out, x, rows, self.arrays)
        return out


def main_terms(x: Floats, predictors: tuple[Column, ...], rows: Ints) -> Terms:
    """The main effects that vary over `rows`."""
    found: list[tuple[int, float, float, float]] = []
    for j, column in enumerate(predictors):
        values = x[j].take(rows)
        if column.levels:
            shares = np.bincount(values.astype(np.intp), minlength=column.levels) / len(rows)
            present = np.flatnonzero((shares > 0) & (shares < 1))
            found += [(j, level, shares[level], 1.0) for level in (present[1:] if len(present) == 2 else present)]
        elif values.max() > values.min():
            found.append((j, np.nan, values.mean(), 1 / values.std()))
    source, level, centre, scale = np.array(found, float).reshape(-1, 4).T.copy()
    return Terms(source.astype(np.intp), level, centre, scale)


@kernel
def expand_into(out: Floats, x: Floats, rows: Ints, terms: tuple[Ints, Floats, Floats, Floats, Ints]) -> None:
    source, level, centre, scale, products = terms
    values = np.empty(len(rows))
    for t in range(len(source)):
        column, term, wanted, shift, factor = x[source[t]], out[t], level[t], centre[t], scale[t]
        if wanted != wanted:
            for i in range(len(rows)):
                term[i] = (column[np.uintp(rows[i])] - shift) * factor
            continue
        if t == 0 or source[t] != source[t - 1]:
            for i in range(len(rows)):
                values[i] = column[np.uintp(rows[i])]
        for i in range(len(rows)):
            term[i] = (values[i] == wanted) - shift
    for t in range(len(products)):
        first, second, term = out[products[t, 0]], out[products[t, 1]], out[len(source) + t]
        for i in range(len(rows)):
            term[i] = first[i] * second[i]
