"""The test that the rows and columns of a two-way table are independent."""

from typing import Any

import numpy as np

from ..errors import Argument, SurveyError
from ..variance.independence import rao_scott
from ..variance.wald import joint_covariance
from .estimate import Estimate
from .test import Test


def independence_test(cells: Estimate, first: Any, second: Any) -> Test:
    """`cells` has the share of each cell of the table of `first` by `second`, row by row."""
    inference = cells._inference
    table = np.nan_to_num(inference.estimate).reshape(cells._parameters.labels["variable"].nunique(), -1)
    rows, columns = table.any(axis=1), table.any(axis=0)
    if rows.sum() < 2 or columns.sum() < 2:
        raise SurveyError(
            f"{first!r} and {second!r} each need two levels in the domain to be tested. Check ", Argument("where"), "."
        )
    with np.errstate(all="ignore"):
        covariance, df = joint_covariance(cells._whole, cells._whole.support.df.max())
    kept, n = np.outer(rows, columns).ravel(), round(inference.support.n.max())
    result = rao_scott(table[np.ix_(rows, columns)], covariance[np.ix_(kept, kept)], n, df)
    return cells._test(f"Rao-Scott test of independence: {first} by {second}", *result)
