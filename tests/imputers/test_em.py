"""Bootstrap EM against Amelia and known answers, and what all the joint imputers share."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import surveyimpute as si
from surveyimpute.imputation.base import Log
from surveyimpute.imputation.kernels.moments import Moments, Patterns, mean_and_covariance
from surveyimpute.imputation.kernels.normal import Prior, fit_normal

FIXTURES = Path(__file__).parent / "fixtures"
DRAWING = [si.EM(), si.PCA(), si.SVD(), si.Copula()]


def test_draws_are_distributed_as_amelias():
    data, peer, runs = pd.read_csv(FIXTURES / "draws_input.csv"), pd.read_csv(FIXTURES / "em.csv"), 150
    blank = data.isna().to_numpy().T
    fills = np.array([si.EM().fill(data, predictors=list(data), seed=s).to_numpy().T[blank] for s in range(runs)])
    gaps = (fills.mean(axis=0) - peer["mean"]) / (peer["sd"] * np.sqrt(1 / runs + 1 / 1000))
    # Each of these statistics is within four of its standard errors.
    assert (gaps**2).mean() == pytest.approx(1, abs=4 * np.sqrt(2 / len(peer)))
    assert (fills.var(axis=0, ddof=1) / peer["sd"] ** 2).mean() == pytest.approx(1, abs=4 * np.sqrt(2 / fills.size))


def test_the_fit_is_the_maximum_likelihood_estimate():
    """With one incomplete column it is the complete column's moments, carried through a regression (Anderson, 1957)."""
    rng = np.random.default_rng(0)
    x, weights = rng.normal(size=2000), rng.uniform(1, 5, 2000)
    y, blank = x + rng.normal(size=2000), x > 0.3
    moments = Moments.of(np.array([np.where(blank, 0, y), x, np.ones(2000)]), weights, Patterns.of(blank[None]))
    mean, covariance = mean_and_covariance(fit_normal(moments, Prior(np.eye(2), np.zeros(2)), Log(), tolerance=1e-12))
    slope, intercept = np.polyfit(x[~blank], y[~blank], 1, w=np.sqrt(weights[~blank]))
    residual = np.average((y - intercept - slope * x)[~blank] ** 2, weights=weights[~blank])
    spread = np.cov(x, aweights=weights, ddof=0)
    assert mean[0] == pytest.approx(intercept + slope * np.average(x, weights=weights))
    np.testing.assert_allclose(covariance[0], [residual + slope**2 * spread, slope * spread])


def test_patterns_sum_up_as_their_rows_do():
    rng = np.random.default_rng(0)
    z, weights = np.vstack([rng.normal(size=(20, 3000)), np.ones(3000)]), rng.uniform(0, 2, 3000)
    blank = rng.random((18, 3000)) < np.geomspace(0.5, 0.001, 18)[:, None]
    z[:18][blank] = 0
    root = rng.normal(size=(21, 40))
    precision, patterns = root @ root.T, Patterns.of(blank)
    expected = np.zeros((21, 21))
    for row, cells, weight in zip(z.T.copy(), blank.T, weights / weights.sum()):
        own = np.flatnonzero(cells)
        covariance = np.linalg.inv(precision[np.ix_(own, own)])
        row[own] = -covariance @ precision[own] @ row
        expected += weight * np.outer(row, row)
        expected[np.ix_(own, own)] += weight * covariance
    untouched = np.ones((20, 20)), np.zeros((20, 20))
    one_step, _ = Moments.of(z, weights, patterns).maximised(np.linalg.inv(precision), *untouched, 0.0, 1)
    np.testing.assert_allclose(one_step, expected, atol=1e-12)


@pytest.mark.parametrize("imputer", DRAWING, ids=repr)
def test_discrete_columns_are_drawn_without_bias(imputer):
    rng, rows = np.random.default_rng(0), 20_000
    x = rng.normal(size=rows)
    y = x + rng.normal(size=rows)
    truth = pd.DataFrame(rng.normal(size=(rows, 4))).add_prefix("irrelevant").assign(x=x, y=y)
    truth["flag"] = (rng.random(rows) < expit(-4.5 + x)).astype(float)
    truth["score"] = np.digitize(y + rng.normal(size=rows), [1, 2, 3]).astype(float)
    truth["kind"] = pd.Categorical(rng.gumbel(np.array([0 * y, y - 1, -y - 4])).argmax(axis=0))
    blank = {name: rng.random(rows) < expit(x - 1) for name in ("y", "flag", "score", "kind")}
    data = truth.assign(**{name: truth[name].mask(cells) for name, cells in blank.items()})
    filled = imputer.fill(data, predictors=list(data), ordinal=["score"], seed=1)
    for name, level in [("flag", 1), ("score", 0), ("score", 3), ("kind", 1), ("kind", 2)]:
        for factor in (lambda frame: 1, lambda frame: frame["y"]):
            errors = ((filled[name] == level) * factor(filled) - (truth[name] == level) * factor(truth))[blank[name]]
            # The fit's own error is at most about that of the draws.
            allowed = 4 * np.sqrt(2) * errors.sem()
            if name == "score" and np.ndim(factor(truth)):
                # A normal model gives y the same slope on x at every score, a known bias of 0.05 of the spread.
                allowed += 0.05 * errors.std()
            assert abs(errors.mean()) < allowed, (name, level)


@pytest.mark.parametrize("imputer", [*DRAWING, si.PCA(draw=False), si.SVD(draw=False)], ids=repr)
def test_strata_that_respond_unequally_keep_their_means(imputer):
    rng, stratum = np.random.default_rng(0), np.repeat([0, 1], 2000)
    y = stratum + rng.normal(size=4000) / 2
    data = pd.DataFrame({"stratum": stratum, "y": np.where(rng.random(4000) < np.where(stratum, 0.5, 0.9), y, np.nan)})
    result = si.Design(data, strata="stratum").impute(imputer, ["y"], m=2, variance="naive", seed=1).mean("y")
    assert result.to_frame()["estimate"][0] == pytest.approx(y.mean(), abs=0.03)  # respondents give 0.357


def test_the_bootstrap_carries_the_uncertainty_of_the_fit():
    """The mean of k fills varies by s^2 (1 / k + 1 / respondents), and by s^2 / k without the bootstrap."""
    y = np.random.default_rng(0).normal(size=200)
    data = pd.DataFrame({"y": np.append(y, np.full(200, np.nan))})
    means = [si.EM().fill(data, seed=seed)["y"][200:].mean() for seed in range(300)]
    assert np.var(means) == pytest.approx(y.var() / 100, rel=4 * np.sqrt(2 / 300))


def test_a_run_that_stops_early_says_so():
    with pytest.warns(si.SurveyWarning, match="EM did not converge"):
        si.EM(iterations=2).fill(pd.read_csv(FIXTURES / "draws_input.csv"), seed=1)


@pytest.mark.parametrize("arguments", [{"tolerance": "small"}, {"tolerance": np.nan}, {"iterations": 0}])
def test_bad_arguments_are_named(arguments):
    with pytest.raises(si.SurveyError, match=next(iter(arguments))):
        si.EM(**arguments)
