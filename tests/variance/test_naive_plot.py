"""A plot's naive interval is what a survey package would report if the filled values had been observed."""

import numpy as np
import pytest
from model_samples import design_of, people
from scipy import stats

import surveyimpute as si

DATA = people().assign(cost=lambda d: d.cost.mask(d.index % 3 == 0))
DESIGN = design_of(DATA)


def drawn(estimate):
    (lines,) = [one for one in estimate.plot().axes[0].collections if one.get_label() == "naive interval"]
    return np.array(lines.get_segments())[:, :, 0]


def t_limits(estimate, confidence):
    frame = estimate.to_frame()
    margin = stats.t.ppf((1 + confidence) / 2, DESIGN.df) * frame.se_naive
    return np.column_stack([frame.estimate - margin, frame.estimate + margin])


@pytest.mark.parametrize("variance", ["reimpute", "rubin"])
def test_it_is_the_t_interval_on_the_designs_degrees_of_freedom(variance):
    mean = DESIGN.impute(si.PMM(), "cost", variance=variance, seed=1).mean("cost", confidence=0.9)
    np.testing.assert_allclose(drawn(mean), t_limits(mean, 0.9))


def test_that_of_a_ratio_is_on_the_log_scale():
    model = DESIGN.impute(si.PMM(), "cost", seed=1).glm("cost ~ x + g", "gamma", "log")
    np.testing.assert_allclose(drawn(model.exp()), np.exp(t_limits(model, 0.95))[1:])
