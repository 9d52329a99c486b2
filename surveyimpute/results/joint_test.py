"""The Wald test of an estimate's figures, on the scale of their intervals."""

from typing import Any

import numpy as np

from ..arrays import Floats
from ..errors import Argument, SurveyError
from ..variance.joint import FTest
from ..variance.wald import wald_test
from .figures import Figures
from .ratios import inference_of_logs


def joint_test(figures: Figures, coefficients: Floats, null: Any, adjust: bool) -> FTest:
    """That these combinations of the figures equal `null`, which is the user's and is checked here."""
    on_logs = figures._logs is not None or figures._interval == "log"
    if null is None:
        null = 1.0 if on_logs else figures._parameters.null_value * coefficients.sum(axis=1)
    if np.shape(null) not in {(), (len(coefficients),)} or np.asarray(null).dtype.kind not in "fiu":
        raise SurveyError(
            Argument("null"), f" must be one number, or one for each of the {len(coefficients)} figures tested."
        )
    if not np.isfinite(null).all() or not isinstance(adjust, bool | np.bool_):
        raise SurveyError(Argument("null"), " must be finite, and ", Argument("adjust"), " must be True or False.")
    if on_logs and np.min(null) <= 0:
        raise SurveyError(Argument("null"), " must be above 0, since these figures are ratios.")
    with np.errstate(all="ignore"):
        whole = inference_of_logs(figures._whole) if figures._interval == "log" else figures._whole
        return wald_test(whole, coefficients, np.log(null) if on_logs else np.asarray(null, float), adjust)
