"""Half-samples are imputed when they are first needed, and no result depends on when that is."""

import gc
import pickle
import warnings
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from model_samples import design_of, people

import surveyimpute as si
from surveyimpute.variance.imputing import Imputing

DATA = people().assign(x=lambda d: d.x.mask(d.index % 4 == 0))


def imputed(data=DATA, imputer=None):
    return design_of(data).impute(imputer or si.PMM(), "x", seed=1)


def mean(design):
    return design.mean("x").to_frame()


@pytest.fixture
def runs(monkeypatch):
    """An entry for each time that the half-samples are imputed."""
    found, repeated_in = [], Imputing._repeated_in

    def counted(*arguments):
        found.append(None)
        return repeated_in(*arguments)

    monkeypatch.setattr(Imputing, "_repeated_in", counted)
    return found


def test_a_cox_model_imputes_only_its_own_half_samples(runs):
    design = imputed()
    design.completed(), design.mean("cost")
    assert not runs
    assert "imputed again" in " ".join(design.cox("x", "time", "died").notes)
    assert len(runs) == 1
    assert mean(design).equals(mean(imputed()))


def test_threads_that_ask_together_share_one_run(runs):
    design = imputed()
    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(mean, [design] * 4)
    assert len(runs) == 1
    assert all(one.equals(first) for one in others)


def test_later_changes_to_the_data_do_not_matter():
    data = DATA.copy()
    design = imputed(data)
    data.loc[:, ["x", "cost", "w"]] = 1.0
    assert mean(design).equals(mean(imputed()))


def test_a_saved_or_pickled_design_has_its_half_samples(tmp_path, runs):
    imputed().save(tmp_path / "design.zip")
    copies = si.load(tmp_path / "design.zip"), pickle.loads(pickle.dumps(imputed()))
    assert len(runs) == 2
    assert all(mean(one).equals(mean(imputed())) for one in copies)


def test_after_an_interruption_the_next_estimate_starts_again(monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    design = imputed()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Imputing, "_factors", interrupted)
        mean(design)
    assert mean(design).equals(mean(imputed()))


def test_an_imputer_of_ones_own_is_run_at_once():
    amounts = [0.0]

    @dataclass(frozen=True)
    class Noise(si.Imputer):
        def impute_column(self, task, rng):
            return amounts[0] + rng.normal(size=len(task.recipients))

    design, expected = imputed(imputer=Noise()), mean(imputed(imputer=Noise()))
    amounts[0] = 100.0
    assert mean(design).equals(expected)


@pytest.mark.parametrize("first_use", [lambda d: d.mean("y"), lambda d: d.notes, repr])
def test_a_warning_of_the_half_samples_alone_is_given_once(first_use):
    data = pd.DataFrame({"psu": np.arange(40) // 10, "y": np.where(np.arange(40) < 10, np.arange(40.0), np.nan)})
    with warnings.catch_warnings(action="ignore"):
        design = si.Design(data, psu="psu").impute(si.HotDeck(), "y", [], seed=1, extrapolate=True)
    with pytest.warns(si.SurveyWarning, match=r"had no observed 'y'.* of 110 imputations"):
        first_use(design)
    with warnings.catch_warnings(action="error"):
        assert "had no observed 'y'" in design.notes[0]


@pytest.mark.parametrize("is_used", [False, True])
def test_the_plan_is_let_go(monkeypatch, is_used):
    plans, repeat_in = [], Imputing.repeat_in

    def watched(imputing, replicates):
        plans.append(weakref.ref(imputing.plan))
        return repeat_in(imputing, replicates)

    monkeypatch.setattr(Imputing, "repeat_in", watched)
    design = imputed()
    if is_used:
        mean(design)
    else:
        del design
    gc.collect()
    assert plans[0]() is None
