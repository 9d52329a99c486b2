"""One completed frame, without a design."""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from ...arrays import Ints
from ...data.conditions import aligned, checked_weights, condition
from ...data.variable import Variable
from ...data.variables import Variables
from ...errors import Argument, SurveyError, warn
from ...parallel import one_blas_thread
from ...progress import working
from ..method import Method
from .convergence import settled
from .plan import make_plan
from .predictors import Setting
from .request import WHERE, Request
from .skips import asked_only


@working("Imputing")
def fill(
    imputer: Method, data: Any, weights: Any, seed: int | None, columns: Any, where: Any, **options: Any
) -> pd.DataFrame:
    variables = Variables.of(data)
    named = (weights,) if isinstance(weights, str) else ()
    if weights is None:
        values = np.ones(len(variables))
    else:
        column = variables[weights] if named else Variable.from_series(aligned(weights, variables, "weights"))
        values = checked_weights(column, variables)
    if columns is None:
        columns = [name for name, column in variables.frame.items() if column.dtype.kind not in "mM" and column.hasnans]
    request = Request.checked(variables, imputer, columns, **options)
    if not request.imputers:
        return variables.frame
    rows = rows_in_scope(variables, where, np.ones(len(variables), bool))
    setting = Setting(rows, values, design_columns=named, draw_parameters=True)
    plan = make_plan(asked_only(request, setting), setting)
    rng = np.random.default_rng(checked_seed(seed))
    with one_blas_thread():
        plan, (outcome,), unsettled = settled(plan, lambda own: [own.chain.run(rng)])
    for message in outcome.log.warnings + unsettled:
        warn(message)
    cells, fills = plan.cells(), plan.fills(outcome)
    frame = request.variables.completed({name: (cells[name], fills[name]) for name in cells}).to_frame()
    if outcome.log.measures:
        frame.attrs["imputation"] = outcome.log.measures
    return frame


def rows_in_scope(variables: Variables, where: Any, eligible: Any) -> Ints:
    """The rows to fill and to learn from. A row for which `where` is unknown is not among them."""
    scope = condition(where, variables)
    rows = np.flatnonzero(eligible if scope is None else eligible & (scope.truth(variables.__getitem__) == 1))
    if not len(rows):
        raise SurveyError(
            "No row of positive weight meets ", WHERE, ", so there is nothing to impute. Check the condition."
        )
    return rows


def checked_seed(seed: Any) -> int:
    """The user's seed, or a fresh one that can be reported and used again."""
    if seed is None:
        return int(np.random.default_rng().integers(2**31))
    if not isinstance(seed, Integral) or int(seed) < 0:
        raise SurveyError(Argument("seed", seed), " cannot be used. Give a whole number that is not negative.")
    return int(seed)
