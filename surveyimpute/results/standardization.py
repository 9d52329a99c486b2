"""Direct standardisation, by age for example."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..data.domains import Domain
from ..errors import Argument, SurveyError, is_number, listing
from ..survey.analysis import Analysis
from .combining import combined
from .estimate import Estimate


@dataclass(frozen=True)
class Standard:
    """The estimate sum_a s_a e_a over the levels a of a column, with the `shares` s scaled to sum to 1."""

    column: Any
    shares: dict[Any, float]

    @classmethod
    def checked(cls, standardize: Any, domain: Domain) -> "Standard":
        if isinstance(standardize, Mapping) and len(standardize) == 1:
            ((name, standard),) = standardize.items()
            shares = dict(standard) if hasattr(standard, "items") else {}
            valid = all(is_number(share) and 0 <= share < np.inf for share in shares.values())
            if valid and any(shares.values()) and name not in domain.by:
                return cls(name, shares)
        raise SurveyError(
            Argument("standardize"),
            " takes one column, not among ",
            Argument("by"),
            ', with a share or count for each of its levels, as in {"age_group": {"20-39": 0.40, "40-59": 0.37, '
            '"60+": 0.23}}.',
        )

    def crossed(self, domain: Domain) -> Domain:
        return replace(domain, by=[*domain.by, self.column])

    def applied(self, estimate: Estimate, analysis: Analysis) -> Estimate:
        """From the estimate in the `crossed` domain."""
        name, standard, groups = self.column, self.shares, analysis.grouping.labels()
        levels = groups.pop(name)
        if unknown := [level for level in levels.unique().tolist() if level not in standard]:
            raise SurveyError(
                f"The standard gives no share for {name!r} = {listing(map(repr, unknown))}. Add them, or leave those "
                "rows out with ",
                Argument("where"),
                ".",
            )
        if unknown := [level for level, share in standard.items() if share and level not in levels]:
            raise SurveyError(
                f"No row has {name!r} = {listing(map(repr, unknown))}. Merge it with a neighbour in the standard."
            )
        outer = pd.MultiIndex.from_arrays(list(groups.values()) or [np.zeros(len(levels))]).factorize()[0]
        shares = np.zeros((outer.max(initial=-1) + 1, len(levels)))
        shares[outer, np.arange(len(levels))] = np.array([standard[level] for level in levels]) / sum(standard.values())
        first = np.unique(outer, return_index=True)[1]
        if (lacking := np.abs(shares.sum(axis=1) - 1) > 1e-9).any():
            names = ("/".join(str(values[i]) for values in groups.values()) for i in first[lacking])
            raise SurveyError(
                f"Some levels of {name!r} have no rows in the group {listing(names)}, which therefore cannot be "
                "standardised. Use broader levels, or leave that group out with ",
                Argument("where"),
                ".",
            )
        rows = (first[:, None] * analysis.width + np.arange(analysis.width)).ravel()
        parameters = estimate._parameters.taken(rows, without=list(estimate._parameters.labels)[len(groups)])
        coefficients = np.kron(shares, np.eye(analysis.width))
        return combined(
            estimate, coefficients, parameters, f"{estimate.title}, standardised by {name}", estimate._interval
        )
