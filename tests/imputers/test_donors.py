"""Who donates, and how often."""

import numpy as np
import pandas as pd
import pytest
from samples import clustered, design_of, figure
from scipy import stats

import surveyimpute as si
from surveyimpute.imputation.kernels.donors import DonorPool

DRAWS = 20_000


def assert_drawn_with(chosen, sizes):
    counts, sizes = np.bincount(chosen, minlength=len(sizes)), np.array(sizes, float)
    assert not counts[sizes == 0].any()
    assert stats.chisquare(counts[sizes > 0], len(chosen) * sizes[sizes > 0] / sizes.sum()).pvalue > 1e-4


@pytest.mark.parametrize(
    ("index", "weights", "count", "sizes"),
    [
        ([-1, 1, 5], [1, 9, 50], 1, [1, 9, 0]),
        ([3, 0.5, -9, -2], [1, 2, 3, 4], 3, [1, 2, 0, 4]),
        ([0, 1, 1, -1, 2], [1, 1, 2, 3, 1], 2, [1, 1 / 3, 2 / 3, 1, 0]),
        ([4, 5, 6], [1, 2, 3], 10, [1, 2, 3]),
        ([-7, -6, -5], [1, 2, 3], 2, [0, 2, 3]),
    ],
)
def test_the_nearest_donors_are_drawn_by_weight(index, weights, count, sizes):
    pool = DonorPool(np.array(index, float), np.array(weights, float))
    assert_drawn_with(pool.draw(np.zeros(DRAWS), count, np.random.default_rng(0)), sizes)


@pytest.mark.parametrize("together", [False, True])
@pytest.mark.parametrize(("weighted", "sizes"), [(True, [1, 9, 0, 0]), (False, [1, 1, 0, 0])])
def test_a_hot_deck_draws_within_crossed_classes(together, weighted, sizes):
    donors = pd.DataFrame({"a": list("uuuv"), "b": [1, 1, 2, 1], "w": [1, 9, 5, 5], "y": [0.0, 1, 2, 3]})
    data = pd.concat([donors, pd.DataFrame({"a": ["u"] * DRAWS, "b": 1, "w": 1})], ignore_index=True)
    filled = si.HotDeck(["a", "b"], together, weighted=weighted).fill(data, "w", seed=1)
    assert_drawn_with(filled.y[4:].astype(int), sizes)


@pytest.mark.parametrize(
    "imputer", [si.HotDeck(together=True), si.HotDeck("flag", together=True), si.Fractional()], ids=repr
)
def test_a_block_of_items_comes_from_one_donor(imputer):
    data = clustered()
    data.loc[::4, ["y", "z", "group"]] = None
    data.loc[1::8, "z"] = None
    filled = imputer.fill(data, "w", seed=1)
    assert len(filled[::4].merge(data.dropna(), on=["y", "z", "group"])) == 30


@pytest.mark.parametrize("kind", [si.HotDeck, si.Mean, si.Fractional])
def test_a_class_without_a_donor_is_named(kind):
    data = clustered().assign(y=lambda d: d.y.mask(d.group == "c"))
    with pytest.raises(si.SurveyError, match=r"group = c.*no donor"):
        design_of(data).impute(kind("group"), "y", extrapolate=True)


@pytest.mark.parametrize("kind", [si.HotDeck, si.Mean, si.Fractional])
def test_a_class_that_loses_its_donors_in_a_half_sample_is_collapsed(kind):
    data = clustered().assign(y=lambda d: d.y.mask((d.group == "c") & (d.index >= 10)))
    row = figure(design_of(data).impute(kind("group"), "y", seed=1).mean("y"))
    assert row.se >= row.se_naive > 0


def test_class_means_are_weighted():
    data = clustered(blank=0.3)
    means = data.dropna().groupby("group").apply(lambda rows: np.average(rows.y, weights=rows.w))
    np.testing.assert_allclose(si.Mean("group").fill(data, "w").y, data.y.fillna(data.group.map(means)))
