"""Auto, and the balanced matching that it shares with PMM's default."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import surveyimpute as si
from surveyimpute.imputation.base import Column, ColumnTask, Log
from surveyimpute.imputation.kernels.balance import balanced_donors, balanced_in_leaves
from surveyimpute.imputation.methods.balanced import tune_balanced
from surveyimpute.imputation.methods.stacking import best_shares

ROWS = 6000
both = pytest.mark.parametrize("imputer", [si.Auto(), si.PMM()], ids=repr)


def imputed(imputer, data, blank, m=4):
    return si.Design(data.assign(y=data.y.mask(blank))).impute(imputer, "y", m=m, variance="naive", seed=1)


def standard_errors_off(imputer, data, blank, figure):
    """How far the fills put the mean of a figure from the hidden values', in standard errors of that difference."""
    result = imputed(imputer, data, blank)
    frames = [result.completed(i) for i in range(result.m)]
    assert all(frame.y.isin(data.y[~blank]).all() for frame in frames)
    errors = (sum(1.0 * figure(frame) for frame in frames) / len(frames) - figure(data))[blank]
    # The model's own error is at most about that of the draws.
    return abs(errors.mean()) / (np.sqrt(2) * errors.sem())


def spending(rng):
    """Who spends anything depends on `need`, and how much on `means`."""
    need, means = rng.normal(size=(2, ROWS))
    y = (rng.random(ROWS) < expit(2.5 * need)) * np.exp(1.2 * means + 0.5 * rng.normal(size=ROWS))
    return pd.DataFrame({"need": need, "means": means, "y": y}), rng.random(ROWS) < expit(-1 + 1.2 * need)


@both
def test_the_share_of_zeros_where_the_mean_says_little_about_it(imputer):
    data, blank = spending(np.random.default_rng(0))
    assert standard_errors_off(imputer, data, blank, lambda d: d.y == 0) < 3


def test_a_number_of_donors_asks_for_matching_on_the_mean_alone():
    data, blank = spending(np.random.default_rng(0))
    assert standard_errors_off(si.PMM(donors=10), data, blank, lambda d: d.y == 0) > 3


TARGETS = {
    "skewed": (lambda latent, rng: np.exp(latent), lambda d: np.log(d.y) * d.x),
    "top-coded": (lambda latent, rng: np.minimum(latent, 1), lambda d: (d.y == 1) * d.x),
    "count": (lambda latent, rng: rng.poisson(np.exp(latent / 2)), lambda d: (d.y == 0) * d.x),
    "ordered": (
        lambda latent, rng: pd.cut(latent, [-np.inf, -1, 0, 2, np.inf], labels=["none", "some", "much", "all"]),
        lambda d: (d.y == "all") * d.x,
    ),
    "unordered": (
        lambda latent, rng: np.array(["b", "a", "c", "a"])[np.digitize(latent, [-1, 0, 2])],
        lambda d: (d.y == "a") * d.x,
    ),
    "hundreds of levels": (
        lambda latent, rng: pd.Series(pd.qcut(latent, 300, labels=False) * 7 % 300).map("job {}".format),
        lambda d: (d.y.str[4:].astype(int) * 43 % 300 >= 200) * d.x,  # 43 undoes the 7
    ),
}


@pytest.mark.parametrize("kind", TARGETS)
def test_each_kind_of_target_keeps_its_relation_to_the_cause_of_its_blanks(kind):
    rng, (target, figure) = np.random.default_rng(1), TARGETS[kind]
    data = pd.DataFrame(rng.normal(size=(ROWS, 4)), columns=["x", "z", "idle", "idle too"])
    data["y"] = target(data.x + 0.5 * data.z + rng.normal(size=ROWS), rng)
    assert standard_errors_off(si.Auto(), data, rng.random(ROWS) < expit(-1 + 0.8 * data.x), figure) < 3


def test_it_says_what_it_chose_and_takes_trees_only_where_they_help():
    rng = np.random.default_rng(2)
    data = pd.DataFrame(rng.uniform(-3, 3, (3000, 2)), columns=["x", "z"])
    noise, blank = rng.normal(size=3000), rng.random(3000) < 0.3
    line = imputed(si.Auto(), data.assign(y=data.x + data.z + noise), blank)
    assert line.measures == {"share of y drawn by balanced matching": 1, "share of y drawn by trees": 0}
    steps = imputed(si.Auto(), data.assign(y=2 * (data.x // 1 % 2) + 2 * (data.z // 1 % 2) + noise), blank)
    assert steps.measures["share of y drawn by trees"] >= 0.5
    assert sum(steps.measures.values()) == pytest.approx(1)
    assert "share of y drawn by trees" in str(steps)


def test_the_shares_of_a_chain_are_those_of_its_last_round():
    rng = np.random.default_rng(3)
    data = pd.DataFrame(rng.uniform(-3, 3, (2000, 2)), columns=["x", "z"])
    data["y"] = 3 * (data.x // 1 % 2) + data.z
    filled = si.Auto().fill(data.mask(rng.random(data.shape) < [0, 0.2, 0.25]), seed=1)
    for name in "yz":
        own = [share for label, share in filled.attrs["imputation"].items() if label.startswith(f"share of {name} ")]
        assert sum(own) == pytest.approx(1)


class FromRows:
    def __init__(self, chosen):
        self.chosen = chosen

    def draw(self, task, rng):
        return rng.choice(task.donors[self.chosen[task.donors]], len(task.recipients))


@pytest.mark.parametrize("levels", [(), ("no", "yes")], ids=["number", "category"])
@pytest.mark.parametrize(("importance", "share"), [(1, 0.3), (7, 0.75)])
def test_the_score_finds_the_mixture_that_holds_for_the_important_rows(levels, importance, share):
    """One candidate draws ones and the other zeros. Of the rows, 30% are ones: 75% if each counts seven times."""
    rows = np.arange(30_000)
    y = (rows % 10 < 3).astype(float)
    design = {"weights": np.ones(len(y)), "strata": 0 * rows, "n_strata": 1, "draw_parameters": False, "log": Log()}
    task = ColumnTask(
        x=y[:0], predictors=(), y=y, target=Column("y", levels), donors=rows, recipients=rows[:0], **design
    )
    candidates, usual = [FromRows(y == 1), FromRows(y == 0)], np.array([0.0, 1.0])
    shares = best_shares(task, candidates, usual, np.where(y, importance, 1.0), y, np.random.default_rng(0))
    assert shares[0] == pytest.approx(share, abs=0.06)


def test_donors_balance_a_recipient_at_the_edge_of_the_crowd():
    key = np.r_[-np.log(np.arange(1, 201) / 201), np.full(20_000, 4.0)]
    other = np.r_[np.tile([-1.0, 1.0], 100), np.full(20_000, 0.0)]
    donors, recipients, weights = np.arange(200), np.arange(200, len(key)), np.ones(len(key))
    assert key[np.argsort(np.abs(key[:200] - 4))[:10]].mean() < 3.85
    arrays, rng = (key, np.array([other, key]), donors, recipients, weights, weights), np.random.default_rng(0)
    exact, weakened, plain = (key[balanced_donors(*arrays, ridge, rng)].mean() for ridge in (0.0, 2.0, 1e9))
    assert exact == pytest.approx(4, abs=0.02)
    assert plain + 0.02 < weakened < exact - 0.02


def heavy_tailed_task(rows, rng):
    """A lognormal amount that depends weakly on a skewed x, and is mostly blank where x is high."""
    x = rng.exponential(size=rows)
    y = np.exp(0.3 * x + 1.3 * rng.normal(size=rows))
    blank = rng.random(rows) < expit(x - 1.5)
    roles = {"donors": np.flatnonzero(~blank), "recipients": np.flatnonzero(blank)}
    design = {"weights": np.ones(rows), "strata": np.zeros(rows, np.intp), "n_strata": 1, "draw_parameters": False}
    return ColumnTask(x=x[None], predictors=(Column("x"),), y=y, target=Column("y"), log=Log(), **roles, **design)


def test_the_ridge_steadies_fills_where_the_slope_is_barely_known():
    rng, means = np.random.default_rng(0), []
    for _ in range(300):
        task = heavy_tailed_task(400, rng)
        tuned = tune_balanced(task, curved=False)
        means.append([np.log(task.y[one.draw(task, rng)].mean()) for one in (tuned, replace(tuned, ridge=0.0))])
    with_ridge, without = np.var(means, axis=0)
    assert with_ridge < 0.8 * without


def test_the_ridge_vanishes_in_a_large_sample():
    rng = np.random.default_rng(0)
    small, large = (tune_balanced(heavy_tailed_task(rows, rng), curved=False).ridge for rows in (400, 200_000))
    assert small > 1
    assert large < 0.1


@pytest.mark.parametrize("seed", range(20))
def test_a_donor_comes_from_the_nearest_window_however_the_keys_tie(seed):
    rng = np.random.default_rng(seed)
    count = int(rng.integers(1, 400))
    key = rng.integers(rng.integers(1, 300), size=count + 300) ** 2.0
    donors, recipients, weights = np.arange(count), np.arange(count, len(key)), rng.uniform(1, 5, len(key))
    coordinates = np.array([rng.normal(size=len(key)), key])
    chosen = balanced_donors(key, coordinates, donors, recipients, weights, weights, 0.0, rng)
    distances = np.sort(np.abs(key[recipients, None] - key[donors]))
    assert (chosen < count).all()
    assert (np.abs(key[chosen] - key[recipients]) <= distances[:, min(round(6 * count ** (1 / 3)), count) - 1]).all()


@pytest.mark.parametrize("donors", [2, 600])
def test_a_leaf_is_balanced_whatever_its_size(donors):
    """Half of the donors are at 0 and half at 1, so a recipient at 0.8 takes the latter four times in five."""
    place = np.r_[np.arange(donors) % 2, np.full(10_000, 0.8)]
    rows, leaves = np.arange(len(place), dtype=np.uint32), np.array([[0, donors, len(place), 0]])
    wanted = rows >= donors
    chosen = balanced_in_leaves(rows, leaves, place[None], 1.0 - wanted, wanted, 0.0, np.random.default_rng(0))
    assert place[chosen[wanted]].mean() == pytest.approx(0.8, abs=4 * 0.4 / 100)
