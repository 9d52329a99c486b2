"""The default predictors."""

import numpy as np
import pandas as pd
import pytest
from samples import clustered, design_of

import surveyimpute as si
from surveyimpute.imputation.kernels.association import share_along_curve, share_between_values

DATA = clustered(rows=50, blank=0.3)
NOISE = np.random.default_rng(1).normal(size=600)


def imputed(data, columns="y", seed=1):
    return design_of(data).impute(si.PMM(), columns, m=1, variance="naive", seed=seed)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("SEQN", np.arange(600) + 9000),
        ("household_id", np.arange(600) // 3),
        ("number", np.random.default_rng(0).permutation(600)),
        ("name", [f"person {i}" for i in range(600)]),
        ("year", 2018),
        ("empty", np.nan),
        ("visited", pd.date_range("2020", periods=600)),
        ("lists", [[i] for i in range(600)]),
        ("interview_weight", DATA.w * (1 + NOISE / 20)),
        ("y_in_other_units", (DATA.y * 0.02586).round(2)),
        ("y_band", pd.cut(DATA.y, 4)),
        ("y_refused", DATA.y.isna()),
    ],
)
def test_a_useless_column_is_left_out_and_named(name, values):
    result = imputed(DATA.assign(**{name: values}))
    assert set(result.predictors["y"]) == {"x", "z", "group", "flag"}
    assert name in repr(result)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("weight", 70 + 9 * DATA.x + NOISE),
        ("income", (DATA.x * 1e6 + 9e6).round()),
        ("bmi_index", (25 + 4 * DATA.x).round()),
        ("paid", (DATA.x * 9).round()),
        ("last_year", (DATA.y.fillna(10 + 2 * DATA.x) + NOISE / 9).mask(NOISE > 1)),
    ],
)
def test_a_real_predictor_is_kept_whatever_its_name(name, values):
    assert name in imputed(DATA.assign(**{name: values}).drop(columns="x")).predictors["y"]


def test_a_wide_file_keeps_what_predicts_the_target_or_its_absence():
    noise = pd.DataFrame(np.random.default_rng(2).normal(size=(600, 300))).add_prefix("noise")
    chosen = imputed(noise.join(DATA).assign(reluctance=DATA.y.isna() + NOISE)).predictors["y"]
    assert {"x", "reluctance"} <= set(chosen)
    assert len(chosen) <= 36


def test_a_predictor_that_matters_only_through_its_square_survives():
    noise = pd.DataFrame(np.random.default_rng(2).normal(size=(600, 100))).add_prefix("noise")
    assert "u" in imputed(noise.join(DATA).assign(u=NOISE, y=DATA.y + 2 * NOISE**2)).predictors["y"]


def test_calibration_columns_always_enter():
    design = design_of(DATA).calibrate({"z": 15_000})
    assert design.impute(si.PMM(), "y", "x", m=1, variance="naive").predictors == {"y": ["x", "z"]}


def test_two_targets_that_restate_each_other_do_not_lock_the_chain():
    errors = pd.Series(dtype=float)
    for seed in range(12):
        full = clustered(rows=100, seed=seed)
        blank = np.random.default_rng(100 + seed).random(1200) < np.where(full.x > 0, 0.6, 0.1)
        data = full.assign(y=full.y.mask(blank), other_units=(full.y * 0.02586).round(3).mask(blank))
        errors[seed] = (imputed(data, ["y", "other_units"], seed).completed(0).y - full.y)[blank].mean()
    assert errors.mean() == pytest.approx(0, abs=4 * errors.sem())


@pytest.mark.parametrize("seed", range(5))
def test_a_candidates_share_is_that_of_least_squares_on_its_observed_rows(seed):
    rng = np.random.default_rng(seed)
    codes, rows = rng.integers(6, size=200), np.flatnonzero(rng.random(200) < 0.8)
    values = np.where(rng.random(200) < 0.2, np.nan, 1e6 + codes**2.0)
    response = rng.normal(size=(len(rows), 3)) + np.sin(codes[rows, None])
    known = ~np.isnan(values[rows])

    def explained(terms):
        own = response[known] - response[known].mean(axis=0)
        return ((terms @ np.linalg.lstsq(terms, own)[0]) ** 2).sum()

    seen = codes[rows][known]
    assert share_between_values(values, codes, 7, rows, response) == (pytest.approx(explained(np.eye(6)[seen])), 6)
    for bends in (False, True):
        share = share_along_curve(values, bends, rows, response)
        assert share == pytest.approx(explained(np.vander(seen**2.0, 2 + bends)))
