"""Every kind of model: its scores, its groups, its imputation, and what it cannot fit."""

import warnings

import numpy as np
import pandas as pd
import pytest
from formulaic import model_matrix
from model_samples import MODELS, design_of, people

import surveyimpute as si

DATA = people()
DESIGN = design_of(DATA)
BLANKED = design_of(DATA.assign(x=DATA.x.mask(np.arange(len(DATA)) % 5 == 0)))
FIGURES = {
    **{name: MODELS[name] for name in ("logistic", "ordinal", "multinomial", "cox")},
    **{f"{name} margins": lambda d, name=name: MODELS[name](d).margins("g") for name in MODELS if name != "gamma"},
    "ordinal predictions": lambda d: MODELS["ordinal"](d).predict({"x": [0, 1], "g": [1, 3]}),
    "survival": lambda d: d.survival("time", "died", at=[1, 0, 0.35, 2], by="half"),
}


def assert_same(first, second, columns=("estimate", "se"), rtol=1e-6):
    for name in columns:
        np.testing.assert_allclose(first[name], second[name], rtol=rtol, atol=1e-9, err_msg=name)


@pytest.mark.parametrize("figures", FIGURES.values(), ids=FIGURES)
def test_the_standard_error_is_that_of_slightly_moved_weights(figures):
    """Replicates that move one PSU's weights by a hair give the derivatives that linearisation claims."""
    hair, psus = 1e-4, DATA.groupby(["stratum", "psu"]).groups
    moved = {f"r{h}{p}": DATA.w * (1 + hair * (DATA.stratum == h) * ((DATA.psu == p) - 1 / 3)) for h, p in psus}
    replicated = si.Design.from_replicates(
        DATA.assign(**moved), "w", list(moved), method="bootstrap", scale=1.5 / hair**2
    )
    assert_same(figures(DESIGN).to_frame(), figures(replicated).to_frame(), rtol=2e-4)


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_a_group_is_a_domain(model):
    grouped, alone = model(DESIGN, by="half"), model(DESIGN, where="half == 'b'")
    for follow in (lambda m: m, lambda m: m.margins({"x": [0, 1]}), lambda m: m.predict({"x": 1, "g": 2, "z": 0})):
        assert_same(follow(grouped).to_frame().query("half == 'b'"), follow(alone).to_frame())


@pytest.mark.parametrize(("response", "family"), [("z", "gaussian"), ("ill", "binomial"), ("rating", "poisson")])
def test_many_small_groups_are_fitted_as_each_would_be_alone(response, family):
    data = people(1500).assign(group=lambda d: np.arange(len(d)) // 60, shift=lambda d: d.cost / 10)
    data.loc[data.group == 3, "x"] = 0.0
    design, formula = design_of(data).replicate("jackknife"), f"{response} ~ x + half"
    with pytest.warns(si.SurveyWarning, match="No estimate for x"):
        grouped = design.glm(formula, family, offset="shift", by="group").to_frame()
        for group in (0, 3, 24):
            alone = design.glm(formula, family, offset="shift", where=f"group == {group}").to_frame()
            assert_same(grouped[grouped.group == group], alone)


@pytest.mark.parametrize(
    "terms",
    [
        "C(g, contr.sum) * x + C(half, contr.helmert)",
        "0 + g:half + poly(x, 2):half",
        "bs(x, df=4, include_intercept=True) + C(g, levels=[3, 1, 2]):z",
        "2:x + cr(z, df=3):g - 1",
        "C(g, contr.poly) + hashed(half, levels=3):x",
    ],
)
def test_the_columns_are_those_of_formulaic(terms):
    expected = model_matrix(terms, DATA)
    with warnings.catch_warnings(action="ignore"):
        matrices = DESIGN.glm(f"cost ~ {terms}")._live.estimand.matrices
    assert matrices.right.names == list(expected.columns)
    np.testing.assert_allclose(matrices.first[1].T, expected, atol=1e-12)


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_rubins_rules_pool_each_completions_own_margins(model):
    copies = [design_of(DATA.assign(x=DATA.x.where(DATA.index % 5 > 0, DATA.x + shift))) for shift in (-0.5, 0, 0.7)]
    for follow in (lambda m: m, lambda m: m.margins("g").ratio(3, 1)):
        each = [follow(model(copy)) for copy in copies]
        estimates, variances = np.array([one.estimate for one in each]), np.array([one.se for one in each]) ** 2
        se = np.sqrt(variances.mean(axis=0) + 4 / 3 * estimates.var(axis=0, ddof=1))
        assert_same(follow(model(si.pool(copies))).to_frame(), {"estimate": estimates.mean(axis=0), "se": se})


@pytest.mark.parametrize(
    ("imputer", "variance"),
    [(si.PMM(), "reimpute"), (si.PMM(), "rubin"), (si.PMM(), "naive"), (si.Fractional(), "reimpute")],
)
def test_every_variance_method_gives_about_the_complete_datas_answers(imputer, variance):
    imputed = BLANKED.impute(imputer, ["x"], m=3, variance=variance, seed=1)
    for figures in (
        lambda d: MODELS["multinomial"](d).margins("g"),
        lambda d: MODELS["ordinal"](d).predict({"x": 1, "g": 2}),
        lambda d: MODELS["cox"](d).exp(),
        lambda d: d.survival("time", "died", at=1, where="x > 0"),
    ):
        found, complete = figures(imputed).to_frame(), figures(DESIGN).to_frame()
        assert (abs(found.estimate - complete.estimate) < 2 * complete.se).all()
        assert (found.se >= found.se_naive).all() and (found.n_imputed > 0).all()


def test_a_predictor_is_imputed_again_with_the_event_and_the_cumulative_hazard():
    data = people(2000).drop(columns=["z", "ill", "rating", "cost"])
    blanked = design_of(data.assign(x=data.x.mask(data.index % 2 == 0)))
    imputed = blanked.impute(si.PMM(), ["x"], m=3, variance="rubin", seed=1)
    found, complete = (design.cox("x", time="time", event="died") for design in (imputed, design_of(data)))
    assert "with the event, the cumulative hazard in its model" in found.notes[-1]
    assert found.estimate["x"] == pytest.approx(complete.estimate["x"], abs=2 * found.se["x"])
    assert "the event" not in imputed.completed(1).columns


def test_an_ordinal_model_of_two_levels_is_the_logistic_one():
    logistic = DESIGN.glm("ill ~ x", "binomial").to_frame()
    assert_same(DESIGN.glm("ill ~ x", "multinomial").to_frame(), logistic)
    assert_same(
        DESIGN.glm("ill ~ x", "ordinal").to_frame()[::-1].assign(estimate=lambda f: f.estimate * [-1, 1]), logistic
    )


@pytest.mark.parametrize("family", ["ordinal", "multinomial"])
@pytest.mark.parametrize("absent", [2, 4])
def test_a_level_that_a_group_lacks_harms_no_other_figure(family, absent):
    design = design_of(DATA[(DATA.half == "a") | (DATA.rating != absent)])
    with pytest.warns(si.SurveyWarning, match="a level that has no rows"):
        grouped = design.glm("rating ~ x", family, by="half")
    alone = design.glm("rating ~ x", family, where="half == 'b'")
    assert_same(grouped.to_frame().query("half == 'b'").dropna(), alone.to_frame())
    margins = grouped.margins({"x": 1}).to_frame().query("half == 'b'")
    assert margins.estimate[margins.level == absent].item() == 0
    assert_same(margins[margins.level != absent], alone.margins({"x": 1}).to_frame())


@pytest.mark.parametrize("name", ["ordinal", "cox"])
def test_a_constant_term_is_the_one_to_be_dropped(name):
    design = design_of(DATA.assign(x=np.where(DATA.half == "a", 0.1, DATA.x)))
    with pytest.warns(si.SurveyWarning, match="No estimate for x:"):
        found = MODELS[name](design, where="half == 'a'").estimate
    assert found.isna().tolist() == [True] + [False] * (len(found) - 1)


@pytest.mark.parametrize(
    "fit",
    [
        *(lambda d, link=link: d.glm("I(x > 0) ~ x", "binomial", link) for link in ("logit", "probit", "cloglog")),
        lambda d: d.glm("ill ~ I(ill * (x > 1))", "binomial", "probit"),
        lambda d: d.glm("rating ~ I(rating > 2)", "ordinal"),
        lambda d: d.glm("rating ~ I((rating == 4) & (x > 0))", "ordinal", "probit"),
        lambda d: d.glm("rating ~ I((rating == 4) & (x > 0))", "multinomial"),
        lambda d: d.cox("x + I((died == 0) & (z > 0))", time="time", event="died"),
    ],
)
def test_separation_is_warned_of(fit):
    with pytest.warns(si.SurveyWarning, match="separate"):
        fit(DESIGN)


def test_a_risk_that_reaches_1_is_warned_of():
    with pytest.warns(si.SurveyWarning, match="poisson family gives the same risk ratios"):
        DESIGN.glm("I(x + z > -1) ~ x", "binomial", "log")


@pytest.mark.parametrize("family", ["binomial", "ordinal", "multinomial"])
def test_a_group_whose_outcome_has_one_level_is_warned_of(family):
    with pytest.warns(si.SurveyWarning, match="in some groups: the outcome has only one value"):
        design_of(DATA.assign(ill=DATA.ill * (DATA.half == "a"))).glm("ill ~ x", family, by="half")


def test_a_group_without_events_has_no_hazard_ratio_and_a_flat_curve():
    design = design_of(DATA.assign(died=DATA.died & (DATA.half == "a")))
    with pytest.warns(si.SurveyWarning, match="no row there has the event"):
        assert design.cox("x", "time", "died", by="half").estimate.isna().tolist() == [False, True]
    assert design.survival("time", "died", at=1, by="half").estimate["b"] == 1


@pytest.mark.parametrize("link", ["inverse", "identity", "log"])
@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_a_gamma_model_does_not_depend_on_the_unit(link, unit):
    plain, scaled = (design_of(DATA.assign(cost=DATA.cost * k)).glm("cost ~ x", "gamma", link) for k in (1, unit))
    np.testing.assert_allclose(scaled.to_frame().p_value[1], plain.to_frame().p_value[1], rtol=1e-5)


def test_words_need_an_order_for_an_ordinal_model():
    design = design_of(DATA.assign(word=DATA.rating.map(DATA.attrs["value_labels"]["rating"])))
    with pytest.raises(si.SurveyError, match="no order but the alphabet's"):
        design.glm("word ~ x", "ordinal")
    ordered = design.glm("C(word, levels=['poor', 'fair', 'good', 'fine']) ~ x", "ordinal")
    assert_same(ordered.to_frame(), design.glm("rating ~ x", "ordinal").to_frame())
    assert ordered.estimate.index[1] == "poor|fair"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: d.glm("rating ~ x", "ordinal", where="rating == 2"), "only one level in the domain, 'fair'"),
        (lambda d: d.glm("x ~ z", "multinomial"), "240 levels"),
        (lambda d: d.glm("ill + rating ~ z", "ordinal"), "not one column"),
        (lambda d: d.glm("rating ~ x", "multinomial", offset="z"), "has no meaning"),
        (lambda d: d.glm("ill ~ x", "gamma"), "amounts above 0"),
        (lambda d: d.glm("ill ~ x", "binomial", "inverse"), "link='inverse' is not known"),
        (lambda d: d.glm("ill ~ x", "poisson", offset="exposure"), "no column 'exposure'"),
        (lambda d: d.cox("z", "x", "died"), "'x' is negative in"),
        (lambda d: d.survival("x", "died"), "'x' is negative in"),
        (lambda d: d.cox("x", "time", "rating"), "holds 2, 3, 4, and must be 1"),
        (lambda d: d.cox("x", "time", "died", where="not died"), "0 in every row"),
        (lambda d: d.cox("time ~ x", "time", "died"), "only the predictors"),
        (lambda d: d.cox("1", "time", "died"), "no term that varies"),
        (lambda d: d.survival("time", "died", at=[-1]), "none of them negative"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(si.SurveyError, match=message):
        call(DESIGN)


def test_a_curve_steps_at_its_events_and_ends_with_its_follow_up():
    data = pd.DataFrame({"t": [1, 2, 2, 4, 1, 3], "e": [1, 1, 0, 0, 0, 1], "g": list("aaaabb")})
    curves = si.Design(data).survival("t", "e", by="g")
    assert curves.to_frame().level.tolist() == [1, 2, 3, 4] * 2
    np.testing.assert_allclose(curves.estimate, [0.75, 0.5, 0.5, 0.5, 1, 1, 0, 0])
    late = si.Design(data).survival("t", "e", at=5)
    assert np.isnan(late.estimate.item()) and "followed this long" in late.notes[-1]
    figure = curves.plot()
    assert [text.get_text() for text in figure.legends[0].get_texts()] == ["a", "b"]
    np.testing.assert_allclose(figure.axes[0].lines[0].get_ydata(), [1, 0.75, 0.5, 0.5, 0.5])
    reaches_0 = curves.to_frame().query("estimate == 0").level.min()
    assert max(path.vertices[:, 0].max() for path in figure.axes[0].collections[1].get_paths()) == reaches_0
