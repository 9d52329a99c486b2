"""Files that release 0.1.0 wrote keep opening, and give the answers that they gave. They are never made again."""

import json
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import numbers

import surveyimpute as si

pytestmark = pytest.mark.filterwarnings("ignore::surveyimpute.SurveyWarning")

HERE = Path(__file__).parent
ASKED = runpy.run_path(str(HERE / "questions.py"))
ANSWERS = json.loads((HERE / "answers.json").read_text())


def capped(figures):
    """On almost no degrees of freedom, a quantile of t overflows, to a number that depends on scipy's version."""
    return np.clip(figures, -1e50, 1e50)


@pytest.mark.parametrize("name", ANSWERS)
def test_the_answers_stay_and_survive_saving_again(name, tmp_path):
    old = si.load(HERE / f"{name}.zip")
    old.save(tmp_path / "again.zip")
    for design in (old, si.load(tmp_path / "again.zip")):
        for question, answer in ANSWERS[name].items():
            estimate = ASKED["QUESTIONS"][question](design)
            np.testing.assert_allclose(
                capped(numbers(estimate, ASKED["FIGURES"])), capped(answer), 1e-9, err_msg=question
            )


def test_types_index_and_labels_stay():
    data = si.load(HERE / "typed.zip").data
    expected = {
        "text": pd.Series(["é", "é"]),
        "objects": pd.Series(["a", "b"], dtype=object),
        "nullable": pd.array([1, None], "Int8"),
        "arrow": pd.array([1, None], "int64[pyarrow]"),
        "day": pd.to_datetime(["2020", "2020"]).date,
        "zoned": pd.date_range("2020", periods=2, tz="Europe/Paris", unit="us"),
        "duration": pd.to_timedelta(np.arange(2), unit="ms").as_unit("us"),
        "month": pd.period_range("2020", periods=2, freq="M"),
        7: 1.5,
    }
    pd.testing.assert_frame_equal(data[list(expected)].head(2).reset_index(drop=True), pd.DataFrame(expected))
    assert data.group.dtype == pd.CategoricalDtype(["c", "a", "b"], ordered=True)
    assert data.band.equals(pd.cut(data.x, [-np.inf, 0, np.inf]))
    assert (data.index.names, data.index[3]) == (["home", None], (1, "b"))
    assert data.attrs == {"value_labels": {"flag": {0: "no", 1: "yes"}}}


def test_an_export_is_pooled_as_before():
    design = si.Design(si.read(HERE / "export.csv"), weights="final_weight", strata="stratum", psu="psu")
    with pytest.raises(si.SurveyError, match="implicates"):
        design.total("y")
    pooled = design.implicates("completion").mean("y")
    np.testing.assert_allclose(numbers(pooled, ASKED["FIGURES"]), ANSWERS["rubin"]["mean"], rtol=1e-9)
