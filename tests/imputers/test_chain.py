"""The rules that the chained equations keep for every imputer."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from samples import clustered, design_of, figure, numbers

import surveyimpute as si

FULL = clustered(rows=25)
DATA = FULL.mask(
    pd.DataFrame(np.random.default_rng(1).random((300, 4)) < 0.2, columns=["x", "y", "group", "flag"]).reindex(
        columns=FULL.columns, fill_value=False
    )
)


def impute(columns, imputer=None, data=DATA, **options):
    return design_of(data).impute(imputer or si.PMM(), columns, **{"m": 2, "seed": 1, "n_jobs": 1} | options)


def test_each_column_has_its_own_imputer():
    filled = impute(["x", "y"], {"x": si.Mean(), "y": si.PMM()}).completed(0)
    np.testing.assert_allclose(filled.x[DATA.x.isna()], np.average(DATA.x.dropna(), weights=DATA.w[DATA.x.notna()]))
    assert filled.y.isin(DATA.y.dropna()).all()


def test_columns_that_are_blank_together_keep_their_correlation():
    full = clustered(rows=200)
    blank = np.arange(2400) % 2 == 0
    filled = si.PMM().fill(full[["x", "y"]].mask(np.column_stack([blank, blank])), seed=1)[blank]
    assert filled.x.corr(filled.y) == pytest.approx(full.x.corr(full.y), abs=0.04)


@pytest.mark.filterwarnings("ignore:.*is blank in")
@pytest.mark.parametrize("imputer", [si.PMM(), si.CART(), si.HotDeck()], ids=repr)
def test_columns_that_are_seldom_observed_together_keep_their_correlation(imputer):
    rng = np.random.default_rng(0)
    full = pd.DataFrame(rng.normal(size=(4000, 1)) + 0.3 * rng.normal(size=(4000, 2)), columns=["x", "y"])
    split = full.assign(x=full.x.mask(full.index < 1800), y=full.y.mask(full.index >= 2200))
    assert imputer.fill(split, seed=1).corr().iloc[0, 1] == pytest.approx(full.corr().iloc[0, 1], abs=0.04)


@dataclass(frozen=True)
class Creeping(si.Imputer):
    """Each round closes a fifth of the gap between the fills and 14."""

    def impute_column(self, task, rng):
        return 0.8 * task.y[task.recipients] + 0.2 * 14


def test_chains_run_on_until_they_are_at_rest():
    data = pd.DataFrame(np.random.default_rng(0).normal(10, size=(3000, 2)), columns=["x", "y"])
    data = data.mask(np.column_stack([data.index % 3 == 0, data.index % 4 == 0]))
    imputed = si.Design(data).impute(Creeping(), ["x", "y"], m=5, seed=1, n_jobs=1)
    assert imputed.completed().x[data.x.isna()].mean() == pytest.approx(14, abs=0.1) and not imputed.notes
    with pytest.warns(si.SurveyWarning, match="still moving after 4 rounds"):
        Creeping().fill(data, rounds=4)


def test_an_assigned_column_is_blank_until_its_source_is_imputed():
    design = design_of(DATA).assign(high="y >= 12")
    assert design.data.high.isna().equals(DATA.y.isna())
    before, after = design.impute(si.PMM(), "y", m=2, seed=1), impute("y").assign(high="y >= 12")
    assert before.completed(1).high.tolist() == (before.completed(1).y >= 12).tolist()
    np.testing.assert_array_equal(numbers(before.proportion("high")), numbers(after.proportion("high")))


def test_a_gate_behind_a_gate():
    data = DATA.assign(group=DATA.group.where(DATA.flag == 1)).assign(y=lambda d: d.y.where(d.group == "a"))
    imputed = impute(["y", "group", "flag"], data=data, applies={"y": "group == 'a'", "group": "flag == 1"})
    filled = imputed.completed(0)
    assert filled.group.notna().equals(filled.flag == 1)
    assert filled.y.notna().equals(filled.group == "a")
    assert figure(imputed.mean("y", where="flag == 1 and group == 'a'")).imputation_share >= 0


def test_an_observed_answer_opens_its_imputed_gate():
    """Whoever told how much they smoke is a smoker."""
    data = DATA.assign(y=DATA.y.where(FULL.flag == 1))
    filled = impute(["y", "flag"], data=data, applies={"y": "flag == 1"}).completed(0)
    assert (filled.flag[data.y.notna()] == 1).all()


def test_a_derived_column_keeps_its_observed_cells_and_may_rest_on_another():
    data = DATA.assign(sum=(DATA.x + DATA.y).round(1))
    filled = impute(["x", "y"], data=data, derived={"half": "sum / 2", "sum": "x + y"}).completed(0)
    np.testing.assert_allclose(filled["sum"], data["sum"].fillna(filled.x + filled.y))
    np.testing.assert_allclose(filled.half, filled["sum"] / 2)


def test_a_derived_flag_is_an_assigned_one():
    imputed = impute("y", derived={"high": "y > 10"}).assign(same="y > 10")
    np.testing.assert_allclose(numbers(imputed.mean("high")), numbers(imputed.mean("same")))


def test_declared_codes_are_not_averaged():
    data = DATA.assign(group=DATA.group.map({"a": 1, "b": 5, "c": 9}))
    filled = impute("group", si.Mean(), data, categorical="group", variance="naive").completed(0)
    assert set(filled.group[data.group.isna()]) == {data.groupby("group").w.sum().idxmax()}


def test_ordered_categories_may_be_imputed_as_ranks():
    grades = pd.cut(FULL.y, [-99, 9, 11, 99], labels=["low", "middle", "high"])
    blank = DATA.y.isna()
    filled = si.PMM().fill(FULL.assign(grade=grades.mask(blank)), ordinal="grade", seed=1).grade
    assert filled.dtype == grades.dtype
    assert (filled == grades)[blank].mean() > 0.8


def test_a_seed_is_reported_and_gives_the_same_imputations():
    first = impute("y", seed=None, variance="naive")
    assert impute("y", seed=first.seed, variance="naive").completed(1).equals(first.completed(1))
    assert not first.completed(0).equals(first.completed(1))


def test_a_mostly_blank_column_is_warned_of():
    with pytest.warns(si.SurveyWarning, match="skipped.*subsample"):
        impute("y", data=clustered(blank=0.7), variance="naive")


def test_fill_takes_weights_by_name_or_by_value():
    by_name, by_value = (si.Mean().fill(DATA, weights, columns="y").y for weights in ("w", DATA.w.to_numpy()))
    assert by_name.equals(by_value)


def test_filling_a_complete_table_gives_a_copy():
    filled = si.PMM().fill(FULL)
    assert filled.equals(FULL)
    assert filled is not FULL


@dataclass(frozen=True)
class Constant(si.Imputer):
    value: float = np.nan

    def impute_column(self, task, rng):
        return np.full(len(task.recipients), self.value)


@pytest.mark.parametrize(
    ("columns", "options", "cause"),
    [
        ("y", {"imputer": Constant()}, "finite"),
        ("group", {"imputer": Constant(7)}, "not categories"),
        ("y", {"bounds": {"y": (0, 10)}}, "outside its bounds"),
        ("y", {"where": "z > 99"}, "No row"),
        (["x", "y"], {"applies": {"x": "y > 0", "y": "x > 0"}}, "depend on themselves"),
        (["x", "y"], {"imputer": {"x": si.PMM()}}, "No imputer is given for 'y'"),
    ],
)
def test_refusals(columns, options, cause):
    with pytest.raises(si.SurveyError, match=cause):
        impute(columns, **options)


@pytest.mark.parametrize("dtype", ["UInt8", "Int8"])
def test_fills_fit_a_narrow_integer_type(dtype):
    data = DATA.assign(y=(DATA.y * 30 - 250).round().clip(0, 127).astype(dtype))
    filled = si.EM().fill(data, columns="y", seed=1).y
    assert filled.dtype == dtype
    assert filled.notna().all()


def test_a_row_with_a_negative_calibrated_weight_is_filled_but_never_donates():
    design = design_of(DATA).calibrate({"z": 0.7 * DATA.w @ DATA.z, "psu": DATA.groupby("psu").w.sum()})
    negative = design.weights < 0
    filled = design.impute(si.PMM(), "y", m=2, variance="rubin", seed=1).completed(0).y
    assert (negative & DATA.y.isna()).any()
    assert filled[DATA.y.isna()].isin(DATA.y[~negative].dropna()).all()


def test_a_gate_that_cannot_be_known_leaves_the_cell_blank():
    filled = impute("y", applies={"y": "flag == 1"}, variance="naive").completed(0)
    assert filled.y.notna().equals(DATA.y.notna() | (DATA.flag == 1))


def test_a_derived_predictor_is_used():
    """Before the chain runs, a new derived column is blank everywhere, which must not pass for a monotone pattern."""
    rng = np.random.default_rng(0)
    a, b = rng.uniform(1, 3, (2, 600))
    y = a / b + rng.normal(0, 0.05, 600)
    data = pd.DataFrame({"a": a, "b": b, "y": np.where(np.arange(600) % 3, y, np.nan)})
    filled = si.PMM().fill(data, seed=1, columns=["y"], predictors=["ratio"], derived={"ratio": "a / b"})
    assert np.corrcoef(filled.y[::3], y[::3])[0, 1] > 0.9


@pytest.mark.parametrize(
    ("rounds", "whole", "half"), [(None, {"x": 2, "y": 4}, {"x": 2, "y": 3}), (6, *[{"x": 6, "y": 6}] * 2)]
)
def test_each_column_takes_the_rounds_that_its_blanks_call_for(rounds, whole, half):
    data = FULL.assign(x=FULL.x.mask(FULL.index % 75 == 1), y=FULL.y.mask(FULL.index % 4 == 0))
    taken = {}

    class Counting(si.PMM):
        def impute_column(self, task, rng):
            task.memory["rounds"] = task.memory.get("rounds", 0) + 1
            taken[len(task.y), task.target.name] = task.memory["rounds"]
            return super().impute_column(task, rng)

    impute(["x", "y"], Counting(), data, rounds=rounds)
    # The first round's step has a memory of its own for x, which lacks y there.
    assert {name: taken[300, name] + (name == "x") for name in "xy"} == whole
    assert {name: taken[150, name] + (name == "x") for name in "xy"} == half


@dataclass(frozen=True)
class DrawnOnce(si.Imputer):
    """Fills every blank with one random number, which stands for a fitted model."""

    def impute_column(self, task, rng):
        return np.full(len(task.recipients), task.fitted_once("model", rng.random))


@pytest.mark.parametrize(("every", "shared"), [(10, True), (3, False)])
def test_only_the_repeats_of_one_replicate_share_a_fit_and_only_for_few_blanks(every, shared):
    data = FULL.assign(y=FULL.y.mask(FULL.index % every == 0))
    record = impute("y", DrawnOnce(), data)._survey.imputation
    fits = np.array([[np.nanmean(fills["y"]) for fills in repeats] for repeats in record.method.redone])
    assert list(fits[:, 0] == fits[:, 1]) == [shared] * len(fits)
    assert len(set(fits[:, 0])) == len(fits)
    assert len({fills["y"][0] for fills in record.completions}) == record.m


def test_repeats_that_share_a_fit_share_the_drawn_effects_that_it_was_fitted_to():
    """With other draws, the strata's effects would offset the wrong noise, and the variance would come out too low."""
    data = FULL.assign(y=(FULL.y + 5 * np.sin(FULL.psu)).mask(FULL.index % 10 == 0))
    whole, halves = [], []

    class Watching(si.PMM):
        def impute_column(self, task, rng):
            assert task.predictors[-1].name == "effect"
            (whole if len(task.y) == len(data) else halves).append(task.x[-1].tobytes())
            return super().impute_column(task, rng)

    impute("y", Watching(), data)
    assert halves[::2] == halves[1::2]
    assert len(set(halves)) == len(halves) // 2
    assert len(set(whole)) == len(whole)
