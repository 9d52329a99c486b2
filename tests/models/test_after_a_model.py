"""Labels, `exp`, `ratio`, `margins` and `predict`."""

import pickle

import numpy as np
import pandas as pd
import pytest
from model_samples import MODELS, design_of, people

import surveyimpute as si

DATA = people()
DESIGN = design_of(DATA)
LOGISTIC = MODELS["logistic"](DESIGN)


def test_terms_print_in_the_files_words_and_are_found_by_either_name():
    model = DESIGN.glm("cost ~ C(g) * x")
    assert model.display_frame().variable.tolist()[1:5] == ["g: bachelor", "g: graduate", "x", "g: bachelor * x"]
    assert model.to_frame().variable[1] == "C(g)[T.2]"
    assert model.wald("g: bachelor").statistic == model.wald("C(g)[T.2]").statistic
    assert model.wald("g").statistic == model.wald("C(g)").statistic
    by_label, by_code = model.contrast("g: graduate", "g: bachelor"), model.contrast("C(g)[T.3]", "C(g)[T.2]")
    pd.testing.assert_frame_equal(by_label.to_frame(), by_code.to_frame())


def test_outcomes_print_in_the_files_words():
    assert MODELS["ordinal"](DESIGN).display_frame().variable.tolist()[-3:] == ["poor|fair", "fair|good", "good|fine"]
    nominal = MODELS["multinomial"](DESIGN)
    assert nominal.display_frame().level.unique().tolist() == ["fair", "good", "fine"]
    assert nominal.wald("x").df1 == 3 and nominal.title.endswith("(against: poor)")


def test_a_formula_may_name_a_level_by_its_label():
    by_label, by_code = (DESIGN.glm(f"cost ~ C(g, Treatment({one!r}))") for one in ("bachelor", 2))
    assert by_label.display_frame().variable.tolist() == ["Intercept", "g: school", "g: graduate"]
    np.testing.assert_array_equal(by_label.estimate, by_code.estimate)
    np.testing.assert_array_equal(*(DESIGN.glm(f"cost ~ I(g == {one!r})").estimate for one in ("graduate", 3)))


def test_a_labelled_scale_may_be_a_linear_models_response():
    scale = design_of(DATA.astype({"rating": "category"})).glm("rating ~ x")
    np.testing.assert_allclose(scale.estimate, DESIGN.glm("rating ~ x").estimate)
    assert "used as numbers" in scale.notes[-1]


def test_a_column_declared_categorical_is_so_in_formulas(tmp_path):
    blanked = design_of(DATA.assign(g=DATA.g.astype(float).mask(DATA.index % 9 == 0)))
    imputed = blanked.impute(si.PMM(), ["g"], categorical=["g"], m=2, variance="rubin", seed=1)
    imputed.save(tmp_path / "design.zip")
    for design in (imputed, si.load(tmp_path / "design.zip")):
        assert design.glm("cost ~ g").estimate.index.tolist() == ["Intercept", "g[T.2]", "g[T.3]"]
        assert len(design.glm("cost ~ I(g + 0)").estimate) == 2


def test_exp_transforms_the_ends_and_keeps_the_tests():
    logs, ratios = LOGISTIC.to_frame(), LOGISTIC.exp()
    ends = ["estimate", "ci_low", "ci_high"]
    np.testing.assert_allclose(ratios.to_frame()[ends], np.exp(logs[ends]))
    np.testing.assert_array_equal(ratios.to_frame().p_value, logs.p_value)
    np.testing.assert_allclose(np.sqrt(np.diag(ratios.covariance)), ratios.se)
    assert ratios.title.startswith("Odds ratios") and ratios.wald("g").p_value == LOGISTIC.wald("g").p_value
    assert ratios.wald("x", null=2).p_value == LOGISTIC.wald("x", null=np.log(2)).p_value
    assert ratios.plot().axes[0].get_xscale() == "log"


def test_a_plot_of_odds_ratios_leaves_out_the_intercept():
    def shown(estimate):
        return [label.get_text() for label in estimate.plot().axes[0].get_yticklabels()]

    assert shown(LOGISTIC) == ["Intercept", *shown(LOGISTIC.exp())]


def test_a_ratio_of_odds_ratios_is_the_exponential_of_a_contrast():
    names = "g: graduate", "g: bachelor"
    found = pickle.loads(pickle.dumps(LOGISTIC.exp())).ratio(*names).to_frame()
    pd.testing.assert_frame_equal(found.iloc[:, 1:], LOGISTIC.contrast(*names).exp().to_frame().iloc[:, 1:])


def test_a_ratios_test_agrees_with_its_p_value_and_its_interval():
    ratio = LOGISTIC.margins("g").ratio("graduate", "school")
    assert ratio.wald().p_value == pytest.approx(ratio.to_frame().p_value.item())
    assert ratio.wald(null=ratio.confint().ci_low.item()).p_value == pytest.approx(0.05)


def test_a_ratio_of_slopes_has_a_symmetric_interval():
    ratio = LOGISTIC.ratio("g: graduate", "x")
    assert ratio.confint().mean(axis=1).item() == pytest.approx(ratio.estimate.item())


def test_a_later_label_is_compared_within_each_group():
    ratios = MODELS["logistic"](DESIGN, by="half").margins("g").ratio("graduate", "school")
    alone = MODELS["logistic"](DESIGN, where="half == 'b'").margins("g").ratio(3, 1)
    assert ratios.estimate["graduate / school (b)"] == pytest.approx(alone.estimate.item())


def test_the_margins_of_a_saturated_model_are_the_groups_own_shares():
    shares = DESIGN.proportion("rating", by="g").to_frame()
    margins = DESIGN.glm("rating ~ g", "multinomial").margins("g").to_frame()
    np.testing.assert_allclose(margins[["estimate", "se"]], shares[["estimate", "se"]], rtol=1e-6)


def test_columns_that_are_computed_from_a_set_one_follow_it():
    assigned = DESIGN.assign(square="x ** 2").glm("ill ~ x + square", "binomial")
    written = DESIGN.glm("ill ~ center(x) + I(x ** 2)", "binomial")
    for follow in (lambda m: m.margins({"x": [-1, 2]}), lambda m: m.predict(DATA[["x"]].head(3))):
        np.testing.assert_allclose(follow(assigned).confint(), follow(written).confint())


def test_predictions_take_labels_and_keep_the_index():
    rows = pd.DataFrame({"x": [0.5, 0.5], "g": ["graduate", 3]}, index=["word", "code"])
    b = LOGISTIC.estimate
    expected = 1 / (1 + np.exp(-b["Intercept"] - 0.5 * b["x"] - b["g[T.3]"]))
    assert LOGISTIC.predict(rows).estimate.to_dict() == pytest.approx({"word": expected, "code": expected})


@pytest.mark.parametrize("empty", ["g == 1 and half == 'a'", "g == 3 and half == 'b'"])
def test_an_empty_cell_leaves_only_what_needs_it_undefined(empty):
    with pytest.warns(si.SurveyWarning, match="No estimate"):
        model = DESIGN.glm("cost ~ g * half", where=f"not ({empty})")
    cells = model.margins(["g", "half"]).to_frame().set_index(["g", "half"]).estimate
    means = DESIGN.mean("cost", by=["g", "half"], where=f"not ({empty})").estimate
    assert cells.isna().sum() == 1
    np.testing.assert_allclose(cells.dropna(), means)
    margins = model.margins("g")
    assert margins.estimate.isna().sum() == 1 and "values that no row has" in " ".join(margins.notes)


def test_a_margin_for_a_level_without_respondents_has_no_standard_error():
    blanked = design_of(DATA.assign(cost=DATA.cost.mask(DATA.g == 3)))
    imputed = blanked.impute(si.PMM(), ["cost"], m=2, variance="rubin", seed=1, extrapolate=True)
    assert imputed.glm("cost ~ g + x").margins("g").se.isna().tolist() == [False, False, True]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: LOGISTIC.predict({"x": 0, "g": 4}), "no row in which g is 4.*Choose from 1, 2, 3"),
        (lambda: LOGISTIC.predict({"x": 0, "g": "doctor"}), "cannot be 'doctor'.*'school'"),
        (lambda: LOGISTIC.predict({"x": 0}), "no column 'g'"),
        (lambda: LOGISTIC.predict({"x": [0, np.nan], "g": [1, 1]}), "'x' is blank"),
        (lambda: MODELS["logistic"](DESIGN, where="g < 3").margins({"g": 3}), "no row in which g is 3"),
        (lambda: DESIGN.glm("x ~ half").predict({"half": "c"}), "never 'c'"),
        (lambda: LOGISTIC.margins("z"), "not among the model's predictors"),
        (lambda: LOGISTIC.margins("x"), "Say which to set it to"),
        (lambda: LOGISTIC.margins({"x": []}), "0 combinations"),
        (lambda: DESIGN.glm("cost ~ I(x - x.mean())").margins({"x": 1}), "depends on the other rows"),
        (lambda: DESIGN.mean("x").margins("g"), "come from a model"),
        (lambda: LOGISTIC.contrast("x", "Intercept").predict(DATA), "come from a model"),
        (lambda: LOGISTIC.exp().exp(), "ratios already"),
        (lambda: LOGISTIC.exp().wald("x", null=0), "above 0"),
        (lambda: LOGISTIC.ratio("x", "x"), "with itself"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(si.SurveyError, match=message):
        call()
