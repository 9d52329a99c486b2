"""Work that replicates, groups, scenarios or calls share gives the answers that each would get alone."""

import warnings

import numpy as np
import pandas as pd
import pytest
from model_samples import MODELS, design_of, people

import surveyimpute as si
from surveyimpute.estimands.models.observations import Observations, Stack

DATA = people()
LINKED = {
    "linear": lambda design, **given: design.glm("cost ~ x + g", **given),
    "probit": lambda design, **given: design.glm("ill ~ 0 + g + x", "binomial", "probit", **given),
    "inverse": lambda design, **given: design.glm("cost ~ x", "gamma", **given),
}


def by_hand(design, figures):
    """The standard errors from a design of its own for each replicate."""
    replicates = design.replicate_weights()
    estimates = [figures(design_of(design.data.assign(w=weights))).estimate for _, weights in replicates.items()]
    return np.sqrt(replicates.attrs["scale"] @ (np.array(estimates) - figures(design).estimate.to_numpy()) ** 2)


@pytest.mark.parametrize("by", [None, "half"])
@pytest.mark.parametrize("model", (MODELS | LINKED).values(), ids=list(MODELS | LINKED))
def test_replicates_that_are_fitted_together_are_those_fitted_alone(model, by):
    untied = DATA.assign(time=DATA.time + np.linspace(0, 0.01, len(DATA)))  # a weightless row still counts in a tie
    design = design_of(untied).replicate("bootstrap", 10, seed=1)
    np.testing.assert_allclose(model(design, by=by).se, by_hand(design, lambda own: model(own, by=by)), rtol=1e-6)


@pytest.mark.parametrize("model", [MODELS["gamma"], *LINKED.values()], ids=["log", *LINKED])
def test_small_groups_are_fitted_together_under_any_link(model):
    design = design_of(people(1200).assign(group=np.arange(1200) // 120))
    grouped = model(design, by="group").to_frame().query("group == 7")[["estimate", "se"]]
    np.testing.assert_allclose(grouped, model(design, where="group == 7").to_frame()[["estimate", "se"]], rtol=1e-6)


@pytest.mark.parametrize("terms", [1, 2, 3, 4, 5, 13, 64, 65])
@pytest.mark.parametrize("rows", [0, 7, 256, 600])
def test_products_are_summed_for_each_set_of_values_and_each_group(terms, rows):
    rng = np.random.default_rng(0)
    x, values = rng.normal(size=(terms, rows)), rng.normal(size=(3, rows))
    data, expected = Observations(x, np.zeros(rows)), np.einsum("ri,ji,ki->rjk", values, x, x)
    np.testing.assert_allclose(data.products(values), expected, atol=1e-10)
    np.testing.assert_allclose(data.products(values[1]), expected[1], atol=1e-10)
    sizes = np.array([rows // 3, 0, rows - rows // 3])
    by_group = np.einsum("ig,i,ji,ki->gjk", np.eye(3).repeat(sizes, axis=0), values[0], x, x)
    np.testing.assert_allclose(Stack.of(data, sizes).products(values[0]), by_group, atol=1e-10)


def test_a_row_that_a_replicate_leaves_out_may_have_a_mean_out_of_range():
    data = DATA.assign(x=DATA.x.where(DATA.index > 0, 40))
    design = design_of(data).replicate("jackknife")
    expected = by_hand(design, LINKED["inverse"])
    np.testing.assert_allclose(LINKED["inverse"](design).se, expected, rtol=1e-6)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(("level", "outcome"), [(1, 0), (3, 0), (3, 1)])
def test_a_level_that_separates_leaves_the_other_slopes_sound(level, outcome, seed):
    data = people(seed=seed)
    design = si.Design(data.assign(ill=data.ill.where(data.g != level, outcome)), weights="w")
    with pytest.warns(si.SurveyWarning, match="separate"):
        model = design.glm("ill ~ x + g", "binomial")
    assert model.se["x"] == pytest.approx(design.glm("ill ~ x + g", "binomial", where=f"g != {level}").se["x"])


@pytest.mark.parametrize("terms", ["x + g", "x * g + z", "high + mixed + g", "I(x ** 2) + x:z"])
def test_a_margin_is_the_mean_of_the_predictions(terms):
    model = design_of(DATA).assign(high="x > 0.5", mixed="x + z").glm(f"cost ~ {terms}", "gamma", "log", "rating")
    expected = [np.average(model.predict(DATA.assign(x=x)).estimate, weights=DATA.w) for x in (0, 1)]
    np.testing.assert_allclose(model.margins({"x": [0, 1]}).estimate, expected)


def test_one_formula_follows_each_samples_own_levels_and_labels():
    def terms(data):
        return design_of(data).glm("cost ~ C(g, Treatment('bachelor')) + z").display_frame()["variable"].tolist()[1:]

    relabelled = DATA.copy()
    relabelled.attrs["value_labels"] = {"g": {1: "bachelor", 2: "school", 3: "none"}}
    assert terms(DATA) == ["g: school", "g: graduate", "z"]
    assert terms(relabelled) == ["g: school", "g: none", "z"]
    assert terms(DATA[DATA.g != 3]) == ["g: school", "z"]
    assert terms(DATA.assign(z=DATA.half)) == ["g: school", "g: graduate", "z: b"]


@pytest.mark.parametrize("psu", [None, "psu"])
@pytest.mark.parametrize("by", [None, "half"])
def test_a_jackknife_from_sums_is_that_of_its_weights(by, psu):
    blank = DATA.index % 7 == 3
    data = DATA.assign(x=DATA.x.where(DATA.index > 0, 1e9), cost=DATA.cost.mask(blank), z=DATA.z + 1e6)
    design = si.Design(data, weights="w", strata="stratum", psu=psu).replicate("jackknife")
    weights = design.replicate_weights()
    supplied = si.Design.from_replicates(
        pd.concat([data, weights], axis=1), "w", list(weights), "jackknife", scale=weights.attrs["scale"]
    )
    for figures in (
        lambda own: own.sd(["x", "cost", "z"], by=by, missing="drop"),
        lambda own: own.correlation("cost", ["x", "z"], by=by, missing="drop"),
        lambda own: own.gini(["x", "cost", "rating"], by=by, missing="drop"),
    ):
        with warnings.catch_warnings(action="ignore"):
            np.testing.assert_allclose(figures(design).se, figures(supplied).se, rtol=1e-7)


def test_a_jackknife_over_many_rows_needs_no_pass_for_each():
    linearised = si.Design(people(100_000), weights="w", strata="stratum")
    design = linearised.replicate("jackknife")
    for figures in (lambda own: own.sd("x"), lambda own: own.correlation("x", "z"), lambda own: own.gini("cost")):
        assert figures(design).se.item() == pytest.approx(figures(linearised).se.item(), rel=1e-3)


def test_the_covariance_after_imputation_has_the_same_variances():
    imputed = design_of(DATA.assign(x=DATA.x.mask(DATA.index % 5 == 0))).impute(si.PMM(), ["x"], seed=1)
    model = MODELS["logistic"](imputed)
    for figures in (model, model.margins("g")):
        np.testing.assert_allclose(np.sqrt(np.diag(figures.covariance)), figures.se)


def test_a_reference_that_the_data_choose_is_chosen_anew():
    for first, other in ("ab", "ba"):
        model = design_of(DATA.assign(half=[first, *DATA.half[1:]])).glm("cost ~ C(half, Treatment(half.iloc[0]))")
        assert model.estimate.index[1].endswith(f"[T.{other}]")
