"""Intervals that allow for skewness."""

import numpy as np
import pandas as pd
import pytest
from samples import clustered, design_of, figure, numbers, supplied
from scipy import stats

import surveyimpute as si

SKEWED = clustered(strata=10, psus=3).assign(y=lambda d: np.exp(d.y / 2), minus=lambda d: -d.y)
LIMITS = ["ci_low", "ci_high"]


def test_a_simple_mean_has_the_textbook_terms():
    y = np.random.default_rng(0).lognormal(size=200)
    row = figure(si.Design(pd.DataFrame({"y": y})).mean("y", interval="skew"))
    t, se = stats.t.ppf(0.975, 199), stats.sem(y)
    skewness = stats.skew(y, bias=False) / np.sqrt(200) - np.sqrt(6) / 200
    assert row.se == pytest.approx(se)
    assert [row.ci_low, row.ci_high] == pytest.approx(y.mean() + se * np.array([-t, t + skewness * (2 * t**2 + 1) / 3]))


def test_leverage_is_that_of_the_jackknife():
    design = design_of(clustered(rows=4).assign(w=lambda d: d.w * np.where(d.index < 4, 10, 1)))
    row, jackknife = figure(design.mean("y", interval="skew")), figure(design.replicate("jackknife").mean("y"))
    short_side = min(row.estimate - row.ci_low, row.ci_high - row.estimate)
    assert short_side == pytest.approx(jackknife.estimate - jackknife.ci_low)


def test_a_slope_with_leverage_is_widened_as_by_hc3():
    from statsmodels.api import OLS, add_constant

    rng = np.random.default_rng(0)
    x = np.append(rng.normal(size=99), 12)
    data = pd.DataFrame({"x": x, "y": np.append(x[:-1] + rng.normal(size=99), 30)})
    row = si.Design(data).glm("y ~ x", interval="skew").to_frame().iloc[1]
    fit, t = OLS(data.y, add_constant(x)).fit(cov_type="HC3"), stats.t.ppf(0.975, row.df)
    skewness = stats.skew(fit.get_influence().dfbeta[:, 1], bias=False) / np.sqrt(100) - np.sqrt(6) / 100
    sides = fit.bse.iloc[1] * (t + np.array([min(skewness**2, 0.25), skewness]) * (2 * t**2 + 1) / 3)
    assert [row.estimate - row.ci_low, row.ci_high - row.estimate] == pytest.approx(sides, rel=0.03)
    assert fit.bse.iloc[1] > 1.5 * row.se


@pytest.mark.filterwarnings("ignore:.*is blank in 75%")
def test_filled_rows_do_not_hide_the_skewness():
    """With nothing to predict it, a mean after imputation is as skewed as that of the respondents alone."""
    y = np.random.default_rng(0).gamma(0.1, size=3000)
    design = si.Design(pd.DataFrame({"y": np.where(np.arange(3000) % 4, np.nan, y)}))
    means = (
        si.Design(pd.DataFrame({"y": y[::4]})).mean("y", interval="skew"),
        design.impute(si.PMM(), "y", seed=1).mean("y"),
    )
    alone, imputed = ((row.ci_high - row.estimate) / (row.estimate - row.ci_low) - 1 for row in map(figure, means))
    assert imputed == pytest.approx(alone, rel=0.25)


def test_a_level_that_one_psu_carries_is_covered_better_than_by_the_t_interval():
    """As for race 3 in NHANES II, one PSU holds nearly half of the level."""
    rng, rows = np.random.default_rng(0), np.arange(1200)
    data = pd.DataFrame({"stratum": rows // 120, "psu": rows // 60, "level": (rows % 60 < 3) | (rows < 50)})
    covered = []
    for _ in range(300):
        events = rng.logistic(size=1200) < 0.4 * rng.normal(size=20)[data.psu]
        design = si.Design(data.assign(y=events), strata="stratum", psu="psu")
        slopes = [design.glm("y ~ level", "binomial", interval=kind).confint().iloc[1] for kind in ("wald", "skew")]
        covered.append([slope.ci_low < 0 < slope.ci_high for slope in slopes])
    plain, skew = np.mean(covered, axis=0)
    chance = 3 * np.sqrt(0.95 * 0.05 / len(covered))
    assert plain < 0.95 - chance < skew < 0.95 + chance


@pytest.mark.parametrize(
    "design",
    [
        design_of(SKEWED),
        design_of(SKEWED.assign(psu=SKEWED.index // 15 % 2)),
        design_of(SKEWED).replicate("bootstrap", 30, seed=1),
        design_of(SKEWED).calibrate({"z": 7500}),
        supplied(design_of(SKEWED).replicate("jackknife")),
    ],
    ids=["three PSUs", "pairs", "bootstrap", "calibrated", "supplied"],
)
def test_the_long_side_follows_the_tail_and_nothing_else_moves(design):
    standard = {"flag": {0: 1, 1: 1}}
    asks = [design.mean, design.total, lambda y, **how: design.mean(y, standardize=standard, **how)]
    for ask in [*asks, lambda y, **how: design.ratio(y, "z", **how)]:
        plain, right, left = ask("y"), ask("y", interval="skew"), ask("minus", interval="skew")
        assert numbers(right).tolist() == numbers(plain).tolist()
        ((lower, higher),) = numbers(right, LIMITS) - numbers(plain, LIMITS)
        assert higher > -lower >= -1e-9
        np.testing.assert_allclose(numbers(left, LIMITS)[0], -numbers(right, LIMITS)[0, ::-1])


def test_it_covers_a_lognormal_mean_where_the_t_interval_does_not():
    """400 samples of 100, as the groups of one design."""
    data = pd.DataFrame({"y": np.random.default_rng(0).lognormal(0, 1.5, 40_000), "sample": np.arange(40_000) // 100})
    design, truth = si.Design(data, strata="sample"), np.exp(1.5**2 / 2)
    plain, skew = (design.mean("y", by="sample", interval=kind).confint() for kind in ("wald", "skew"))
    covered = [((one.ci_low < truth) & (truth < one.ci_high)).mean() for one in (plain, skew)]
    assert covered[0] < 0.9 < covered[1] < 0.98


def test_it_is_the_default_only_after_reimputation():
    design = design_of(SKEWED.assign(y=SKEWED.y.mask(SKEWED.index % 5 == 0)).drop(columns="minus"))
    imputed, pooled = (design.impute(si.PMM(), "y", m=2, variance=how, seed=1) for how in ("reimpute", "rubin"))
    assert imputed.mean("y").confint().equals(imputed.mean("y", interval="skew").confint())
    assert "skew" in imputed.mean("y").notes[0]
    assert not any(
        "skew" in one.notes[0] for one in (imputed.mean("x"), pooled.mean("y"), imputed.mean("y", interval="wald"))
    )


@pytest.mark.parametrize(
    "ask",
    [
        lambda design, **options: design.total("y", **options),
        lambda design, **options: design.ratio("y", "w", **options),
        lambda design, **options: design.sd("y", **options),
        lambda design, **options: design.gini("y", **options),
        lambda design, **options: design.glm("y ~ x", **options),
        lambda design, **options: design.glm("y ~ x", "gamma", link="log", **options),
        lambda design, **options: design.glm("group ~ y", "multinomial", **options),
        lambda design, **options: design.cox("y", "w", "flag", **options),
    ],
    ids=["total", "ratio", "sd", "gini", "linear", "gamma", "multinomial", "cox"],
)
def test_every_estimator_that_offers_it_takes_it_after_reimputation(ask):
    design = design_of(SKEWED.assign(y=SKEWED.y.mask(SKEWED.index % 5 == 0)).drop(columns="minus"))
    imputed = design.impute(si.PMM(), "y", m=2, seed=1)
    assert ask(imputed).confint().equals(ask(imputed, interval="skew").confint())
    assert not ask(imputed).confint().equals(ask(imputed, interval="wald").confint())


def test_a_variance_that_a_few_psus_carry_is_noted():
    y = np.random.default_rng(0).normal(size=(400, 200))
    y[0, :1] = 60
    result = si.Design(pd.DataFrame(y).add_prefix("y")).mean([f"y{j}" for j in range(200)])
    assert result.notes[1].startswith("A few PSUs carry") and result.notes[1].endswith(": y0.")
