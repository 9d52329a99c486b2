"""Imputation under a large sampling fraction."""

import numpy as np
import pandas as pd
import pytest
from samples import clustered, design_of, figure, numbers

import surveyimpute as si


def elements(fraction, rows=1000):
    return clustered(strata=1, psus=rows, rows=1, blank=0.4).assign(w=1 / fraction, f=fraction)


def respondents_variance(data):
    """Respondents are a simple random sample of the population: s^2 (1 / r - 1 / N)."""
    return data.y.var() * (1 / data.y.count() - 1 / data.w.sum())


@pytest.mark.parametrize("fraction", [1.0, 0.5])
def test_mean_imputation_has_the_variance_of_the_respondents_mean(fraction):
    data = elements(fraction)
    design = design_of(data, fpc="f")
    variances = pd.Series(
        [figure(design.impute(si.Mean(), "y", seed=s, n_jobs=1).mean("y")).se ** 2 for s in range(40)]
    )
    assert variances.mean() == pytest.approx(respondents_variance(data), abs=4 * variances.sem())


@pytest.mark.parametrize("fraction", [1.0, 0.5])
def test_so_has_fractional_imputation(fraction):
    """Its jackknife is exact. What is left is the noise in the spread of 4,000 draws, which is under 2% of V."""
    data = elements(fraction)
    imputed = design_of(data, fpc="f").impute(si.Fractional("stratum"), "y", seed=1)
    assert figure(imputed.mean("y")).se ** 2 == pytest.approx(respondents_variance(data), rel=0.08)


def test_a_census_with_few_blanks_has_a_steady_standard_error():
    """The error is that of predicting the blanks, whose residuals have the variance 1.25. The spread of x adds none."""
    data = clustered(strata=1, psus=600, rows=1, blank=0.05).assign(w=1.0, f=1.0)
    design, blanks = design_of(data, fpc="f"), data.y.isna().sum()
    errors = [figure(design.impute(si.PMM(), "y", "x", seed=seed, n_jobs=1).total("y")).se for seed in range(10)]
    np.testing.assert_allclose(errors, np.sqrt(1.25 * blanks * (1.1 + blanks / 600)), rtol=0.5)


def test_rubins_rules_give_a_census_an_interval():
    """All its variance lies between the ten completions, so it has nearly their nine degrees of freedom."""
    row = figure(design_of(elements(1.0), fpc="f").impute(si.PMM(), "y", variance="rubin", seed=1).mean("y"))
    assert 8.9 < row.df < 9
    assert row.ci_low < row.estimate < row.ci_high


def test_every_route_to_a_mean_agrees():
    imputed = design_of(elements(0.8, 200), fpc="f").impute(si.Fractional("stratum"), "y", seed=1)
    np.testing.assert_allclose(numbers(imputed.glm("y ~ 1")), numbers(imputed.mean("y")))
    np.testing.assert_allclose(numbers(imputed.estimate(lambda data, w: data.y @ w)), numbers(imputed.total("y")))
    medians = imputed.quantile("y", [0.5, 0.7])
    np.testing.assert_allclose(np.diag(medians.covariance), medians.to_frame().se ** 2)


def test_the_term_is_shown_and_leaves_other_figures_alone():
    data = clustered(psus=4, blank=0.4).assign(f=0.8)
    data.loc[::5, "z"] = np.nan
    imputed = design_of(data, fpc="f").impute({"y": si.Mean(), "z": si.PMM()}, ["y", "z"], seed=1)
    terms = imputed.mean("y").explain().terms.set_index("term").value
    added = terms.B - terms.N - terms.F + terms.S - terms.C
    assert figure(imputed.mean("y")).se ** 2 == pytest.approx(terms.U + max(0, added))
    alone = [numbers(imputed.mean(name))[0] for name in "xyz"]
    np.testing.assert_allclose(numbers(imputed.mean(list("xyz"))), alone)


def test_balanced_half_samples_give_one_answer_which_is_saved(tmp_path):
    design = design_of(clustered(blank=0.4).assign(f=0.5), fpc="f")
    first, second = (design.impute(si.Mean(), "y", seed=seed) for seed in (1, 2))
    second.save(tmp_path / "saved.zip")
    np.testing.assert_allclose(numbers(si.load(tmp_path / "saved.zip").mean("y")), numbers(first.mean("y")))
