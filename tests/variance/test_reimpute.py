"""V = U + max(0, B - N - F + S - C), worked out again from what an imputer saw and returned."""

import numpy as np
import pandas as pd
import pytest
from imputer_examples import Recording
from samples import clustered, design_of, figure, mean_and_variance, numbers, supplied, total_variance

import surveyimpute as si

M = 4


def record(design):
    """The imputed design; the completions of y; each replicate's weights; and its two imputations of y."""
    imputer = Recording(len(design.data))
    imputed = design.impute(imputer, "y", "row", m=M, seed=1, n_jobs=1)
    runs = [
        (weights * design.weights.mean(), y)
        for weights, y in imputer.runs
        if not np.allclose(weights * design.weights.mean(), design.weights)
    ]
    weights, values = map(np.array, zip(*runs))
    np.testing.assert_array_equal(weights[::2], weights[1::2])
    return (
        imputed,
        [imputed.completed(i).y.to_numpy() for i in range(M)],
        weights[::2],
        values.reshape(-1, 2, values.shape[1]),
    )


def sample(**shape):
    return clustered(blank=0.4, **shape).assign(row=lambda d: d.index)


def added_variance(statistic, weights, completions, halves, redone, scale=1, fractions=0):
    results = np.array([[statistic(y, w) for y in pair] for w, pair in zip(halves, redone)])
    b = results.mean(axis=1).var()
    n = results.var(axis=1, ddof=1).mean() / 2 * (len(halves) - 1) / len(halves)
    f = np.mean([np.var([statistic(y, w) for w in halves]) for y in completions])
    c = 0
    for y in completions:
        held = np.array([statistic(y, w) for w in halves])
        damped = [statistic(y, weights + fractions * (w - weights)) for w in halves]
        c += 2 * np.cov(damped, results.mean(axis=1) - held, ddof=0)[0, 1] / M
    return scale * (b - n - f) - c + np.var([statistic(y, weights) for y in completions], ddof=1) / M


def mean(y, weights):
    return y @ weights / weights.sum()


@pytest.mark.parametrize(("psus", "fraction"), [(2, None), (3, None), (4, 0.5)])
def test_the_formula(psus, fraction):
    data = sample(psus=psus).assign(f=fraction)
    imputed, *runs = record(design_of(data, fpc=fraction and "f"))
    u = (1 - (fraction or 0)) * np.mean([mean_and_variance(data, y)[1] for y in runs[0]])
    v, df = u + max(0, added_variance(mean, data.w, *runs, fractions=fraction or 0)), 6 * (psus - 1)
    df = df if psus == 2 else 1 / (1 / df + (1 - (u / v) ** 2) / 49)
    row = figure(imputed.mean("y"))
    assert v > u
    assert [row.se**2, row.se_naive**2, row.imputation_share, row.df] == pytest.approx([v, u, 1 - u / v, df])


@pytest.mark.parametrize("kind", ["two stages", "probabilities"])
def test_the_sampling_fraction_is_each_rows_own(kind):
    data = sample(psus=4).assign(first=lambda d: 0.4 + d.stratum / 10, second=lambda d: 0.5 + d.psu / 10)
    data = data.assign(p=(data["first"] * data["second"]).round(2), w=lambda d: 1 / d.p)
    if kind == "probabilities":
        design, fractions = si.Design.from_probabilities(data, "p"), data.p
    else:
        design = design_of(data, psu=["psu", "row"], fpc=["first", "second"])
        fractions = data["first"] * data["second"]
    imputed, *runs = record(design)
    for result, statistic in [(imputed.mean("y"), mean), (imputed.glm("y ~ 1"), mean), (imputed.total("y"), np.dot)]:
        terms = result.explain().terms.set_index("term").value
        added = terms.B - terms.N - terms.F + terms.S - terms.C
        assert added == pytest.approx(added_variance(statistic, data.w, *runs, fractions=fractions))


@pytest.mark.filterwarnings("ignore::surveyimpute.SurveyWarning")
def test_the_floor_applies_to_each_figure_and_contrast_alone():
    data = sample(psus=3)
    imputed, *runs = record(design_of(data))
    rows = {level: (data.group == level).to_numpy() for level in "abc"}
    statistics = [lambda y, w, level=level: mean(y, w * rows[level]) for level in "abc"]
    statistics.append(lambda y, w: statistics[0](y, w) - statistics[1](y, w))
    statistics.append(lambda y, w: np.polyfit(data.x, y, 1, w=np.sqrt(w))[0])
    statistics.append(lambda y, w: np.quantile(y, 0.4, weights=w, method="inverted_cdf"))
    means = imputed.mean("y", by="group")
    frames = [means.to_frame(), means.contrast("a", "b").to_frame(), imputed.glm("y ~ x").to_frame()[1:]]
    frame = pd.concat([*frames, imputed.quantile("y", 0.4).to_frame()])
    expected = [max(0, added_variance(one, data.w.to_numpy(), *runs)) for one in statistics]
    np.testing.assert_allclose(frame.se**2 - frame.se_naive**2, expected, atol=1e-12)
    np.testing.assert_allclose(np.diag(means.covariance), means.to_frame().se ** 2)


def test_supplied_replicates_take_the_place_of_half_samples():
    design = supplied(design_of(sample()).replicate("brr", fay=0.5), method="brr", fay=0.5)
    imputed, *runs = record(design)
    np.testing.assert_allclose(runs[1], design.replicate_weights().T)
    row = figure(imputed.mean("y"))
    assert row.se**2 - row.se_naive**2 == pytest.approx(max(0, added_variance(mean, design.weights, *runs, scale=4)))


def test_each_half_sample_is_calibrated_anew():
    data = sample(psus=3)
    design = design_of(data).calibrate({"z": 4600})
    imputed, *runs = record(design)
    np.testing.assert_allclose(runs[1] @ data.z, 4600)
    row = figure(imputed.total("y"))
    assert row.se**2 - row.se_naive**2 == pytest.approx(max(0, added_variance(np.dot, design.weights, *runs)))


def test_balanced_half_samples_are_exact_for_a_total():
    data = sample(strata=13)
    assert (record(design_of(data))[2] @ data.x).var() == pytest.approx(total_variance(data, data.w * data.x))


def test_an_odd_stratum_keeps_the_smaller_half_less_often():
    data = sample(strata=100, psus=3, rows=1)
    factors = (record(design_of(data))[2] / data.w.to_numpy()).reshape(-1, 3)
    kept = (factors > 0).sum(axis=1)
    np.testing.assert_allclose(factors.max(axis=1), 3 / kept)
    assert set(kept) == {1, 2}
    assert (kept == 1).mean() == pytest.approx(1 / 3, abs=4 * np.sqrt(2 / 9 / len(kept)))


@pytest.mark.parametrize("arguments", [{"fpc": "f"}, {"lonely_psu": "adjust"}], ids=str)
def test_a_certain_or_lonely_psu_is_halved_over_its_rows(arguments):
    data = sample(psus=4).assign(psu=lambda d: d.psu * (d.stratum > 0), f=lambda d: np.where(d.stratum > 0, 0.1, 1))
    assert ((record(design_of(data, **arguments))[2][:, :40] > 0).sum(axis=1) == 20).all()


def test_a_census_keeps_its_nonresponse_variance():
    """Filling m of n cells ten times from the r others errs with the variance s^2 (m / n)^2 (1 / r + 1.1 / m)."""
    data = clustered(strata=1, psus=1000, rows=1, blank=0.4).assign(w=1.0, f=1.0)
    design, blanks = design_of(data, fpc="f"), data.y.isna().sum()
    rows = [figure(design.impute(si.HotDeck("stratum"), "y", seed=seed, n_jobs=1).mean("y")) for seed in range(8)]
    variances = pd.Series([row.se**2 for row in rows])
    expected = data.y.var() * (blanks / 1000) ** 2 * (1 / (1000 - blanks) + 1.1 / blanks)
    assert rows[0].se_naive == 0
    assert variances.mean() == pytest.approx(expected, abs=4 * variances.sem())


def test_certain_strata_of_one_row_each_are_halved_among_themselves():
    data = sample(strata=60, psus=1, rows=1).assign(f=1.0)
    assert ((record(design_of(data, fpc="f"))[2] > 0).sum(axis=1) == 30).all()


def test_mean_imputation_gives_the_respondents_brr_variance():
    data = sample()
    design = supplied(design_of(data).replicate("brr"), method="brr", center="mean")
    np.testing.assert_allclose(
        numbers(design.impute(si.Mean(), "y").mean("y")), numbers(design.mean("y", missing="drop"))
    )


def test_no_standard_error_depends_on_what_else_is_asked():
    imputed = design_of(sample(psus=3)).impute(si.PMM(), "y", seed=1)
    columns = ["estimate", "se", "df"]
    together = numbers(imputed.mean(["x", "y"], by="group"), columns)
    alone = [numbers(imputed.mean(name, where=f"group == '{g}'"), columns)[0] for g in "abc" for name in "xy"]
    np.testing.assert_allclose(together, alone)
    np.testing.assert_allclose(together[::2], numbers(design_of(imputed.data).mean("x", by="group"), columns))


def test_a_users_function_includes_the_imputation():
    imputed = design_of(sample()).impute(si.PMM(), "y", seed=1)
    np.testing.assert_allclose(numbers(imputed.estimate(lambda data, w: data.y @ w)), numbers(imputed.total("y")))


def test_tests_and_standardisation_include_the_imputation():
    data = sample(psus=3, rows=20)
    imputed = design_of(data).impute(si.PMM(), "y", seed=1).assign(high="y > 10")
    slope = imputed.glm("y ~ x").to_frame().iloc[1]
    test = imputed.glm("y ~ x").wald("x")
    assert [test.statistic, test.df2] == pytest.approx([(slope.estimate / slope.se) ** 2, slope.df])
    standard = {"a": 0.5, "b": 0.3, "c": 0.2}
    np.testing.assert_allclose(
        numbers(imputed.mean("high", standardize={"group": standard})),
        numbers(imputed.mean("high", by="group").contrast(standard)),
    )
    assert imputed.chisq("high", "group").df2 <= 2 * 12
