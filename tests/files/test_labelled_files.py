import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import surveyimpute as si
from surveyimpute.files.join import join
from surveyimpute.files.output import write

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def spss(tmp_path):
    frame = pd.DataFrame(
        {"id": [1, 2, 3, 4], "sex": [1, 2, 9, 1], "age": [30, 89, 998, 999], "town": ["a", "", "zz", "b"]}
    )
    pyreadstat.write_sav(
        frame,
        tmp_path / "a.sav",
        variable_value_labels={"sex": {1: "male", 2: "female", 9: "refused"}, "age": {89: "89 or older"}},
        missing_ranges={"sex": [9], "age": [{"lo": 990, "hi": 999}], "town": ["zz"]},
        column_labels={"age": "Age in years"},
    )
    return tmp_path / "a.sav"


def test_spss_codes_become_blanks_and_labelled_columns_categories(spss):
    frame = si.read(spss, reasons=["age"])
    np.testing.assert_array_equal(frame.age, [30, 89, np.nan, np.nan])
    assert frame.sex.cat.categories.tolist() == [1, 2]
    assert frame.town.isna().tolist() == [False, True, True, False]
    assert frame.age_reason.dropna().to_dict() == {2: 998, 3: 999}
    assert frame.attrs["value_labels"]["sex"] == {1: "male", 2: "female", 9: "refused"}
    assert frame.attrs["blank_codes"]["sex"] == {9: {"label": "refused", "count": 1}}


def test_stata_letters_and_named_codes_are_both_reasons(tmp_path):
    pyreadstat.write_dta(
        pd.DataFrame({"hours": [2.0, "i", "i", 99.0, np.nan]}),
        tmp_path / "a.dta",
        missing_user_values={"hours": ["i"]},
    )
    frame = si.read(tmp_path / "a.dta", missing_codes={"hours": 99}, reasons=["hours"])
    np.testing.assert_array_equal(frame.hours, [2, *[np.nan] * 4])
    assert frame.hours_reason.dropna().to_dict() == {1: ".i", 2: ".i", 3: "99"}


def test_labels_are_shared_not_copied_and_survive_saving(spss, tmp_path):
    frame = si.read(spss, reasons=["sex"])
    assert frame["age"].attrs["value_labels"] is frame.attrs["value_labels"]
    with pytest.raises(TypeError, match="Assign a new"):
        frame.attrs["value_labels"]["sex"][1] = "changed"
    assert pickle.loads(pickle.dumps(frame)).attrs == frame.attrs
    write(frame, tmp_path / "a.parquet")
    again = si.read(tmp_path / "a.parquet")
    pd.testing.assert_frame_equal(again, frame)
    assert again.attrs["value_labels"] == frame.attrs["value_labels"]


def test_parquet_keeps_blank_codes_and_variable_labels(spss, tmp_path):
    frame = si.read(spss)
    si.write(frame, tmp_path / "a.parquet")
    assert si.read(tmp_path / "a.parquet").attrs == frame.attrs
    again = si.read(tmp_path / "a.parquet", {"age": 89})
    assert list(again.attrs["blank_codes"]["age"]) == [998, 999, 89]


def test_labels_that_pandas_stored_are_read(spss, tmp_path):
    frame = si.read(spss)
    frame.to_parquet(tmp_path / "a.parquet")
    again = si.read(tmp_path / "a.parquet")
    assert all(again.attrs[kind] == frame.attrs[kind] for kind in ("value_labels", "variable_labels"))


@pytest.fixture
def election(tmp_path):
    frame = pd.DataFrame(
        {"V161": [25, -9, 80, -8], "V162": [1, 2, -1, -9], "V17": [-9, 1, 2, 3], "teeth": [1, 2, 1, 2]}
    )
    shared = {-9: "-9. Refused", -8: "-8. Don't know", -1: "-1. Inapplicable"}
    labels = {
        "V161": shared | {80: "80 or older"},
        "V162": shared | {1: "Yes", 2: "No"},
        "teeth": {1: "Missing teeth", 2: "Refused treatment"},
    }
    pyreadstat.write_dta(frame, tmp_path / "a.dta", variable_value_labels=labels)
    return tmp_path / "a.dta"


def test_codes_labelled_as_no_answer_are_made_blank_and_listed(election):
    with pytest.warns(si.SurveyWarning, match=r"'-9. Refused' \(2\), .*Don't know.*Inapplicable"):
        frame = si.read(election, missing_codes="labelled", reasons="V162")
    assert frame.isna().sum().to_dict() == {"V161": 2, "V162": 2, "V162_reason": 2, "V17": 0, "teeth": 0}
    assert frame.V161.mean() == 52.5
    assert frame.V162.cat.categories.tolist() == [1, 2]
    assert frame.V162_reason.dropna().tolist() == [-1, -9]
    assert list(frame.attrs["blank_codes"]) == ["V161", "V162"]


def test_labelled_and_named_codes_go_together(election):
    with pytest.warns(si.SurveyWarning, match="Made blank"):
        frame = si.read(election, {"*": "labelled", "V17": -9, "V161": ["labelled", 80]})
    assert frame.count().tolist() == [1, 2, 3, 4]


def test_labelled_says_when_a_file_has_no_labels(saved):
    with pytest.warns(si.SurveyWarning, match="no value labels"):
        assert si.read(saved("id,y\n1,-9\n"), "labelled").y[0] == -9


def test_patterns_of_columns(election):
    assert si.read(election, {"V16*": [-9, -8]}).count().tolist() == [2, 3, 4, 4]
    assert si.read(election, {"V161": [], "V1*": -9, "V16?": -1}).count().tolist() == [4, 2, 3, 4]
    with pytest.raises(si.SurveyError, match="No column matches the pattern 'v16"):
        si.read(election, {"v16*": -9})


def test_a_name_that_looks_like_a_pattern_is_a_name(saved):
    assert si.read(saved("q[1],q1\n9,9\n1,1\n"), {"q[1]": 9}).count().tolist() == [1, 2]


def test_padded_missing_strings_and_labels(tmp_path):
    pyreadstat.write_sav(
        pd.DataFrame({"job": [" 99", "  1", "100", "99"]}),
        tmp_path / "a.sav",
        variable_value_labels={"job": {" 99": "refused", "  1": "farmer"}},
        missing_ranges={"job": [" 99"]},
    )
    frame = si.read(tmp_path / "a.sav")
    assert frame.job.dropna().to_dict() == {1: "1", 2: "100", 3: "99"}
    assert frame.attrs["value_labels"]["job"]["1"] == "farmer"
    assert frame.attrs["blank_codes"]["job"] == {"99": {"label": "refused", "count": 1}}
    assert si.read(tmp_path / "a.sav", text="job").job[1] == "  1"


def test_numbers_cannot_be_kept_as_typed(spss):
    with pytest.raises(si.SurveyError, match="stores 'age' as numbers"):
        si.read(spss, text=["age"])


def test_parquet_gives_plain_numbers_and_keeps_a_named_index(tmp_path):
    stored = pd.DataFrame({"id": [5, 9], "n": pd.array([1, None]), "pay": [Decimal("1.5"), None]}).set_index("id")
    stored.to_parquet(tmp_path / "a.parquet")
    expected = pd.DataFrame({"id": [5, 9], "n": [1, np.nan], "pay": [1.5, np.nan]})
    pd.testing.assert_frame_equal(si.read(tmp_path / "a.parquet"), expected)


def test_sas_transport_zeros_are_zero(tmp_path):
    pyreadstat.write_xport(pd.DataFrame({"w": [0, 1.5, np.nan]}), tmp_path / "a.xpt")
    np.testing.assert_array_equal(si.read(tmp_path / "a.xpt").w, [0, 1.5, np.nan])


@pytest.mark.parametrize("ending", ["xlsx", "parquet", "xpt", "sas7bdat", "sav", "dta", "rda", "csv.gz", "zip", "doc"])
def test_a_damaged_or_unknown_file_is_a_survey_error(saved, ending):
    with pytest.raises(si.SurveyError, match=f"a.{ending}"):
        si.read(saved("<html>Not found</html>", f"a.{ending}"))


def test_join_and_write_have_short_names():
    assert (si.join, si.write) == (join, write)


def test_join_keeps_the_first_files_rows_and_all_labels(spss):
    first = pd.DataFrame({"id": [4, 7, 2], "w": [1, 2, 3]})
    joined = join([first, si.read(spss)], "id")
    assert joined.id.tolist() == [4, 7, 2]
    np.testing.assert_array_equal(joined.age, [np.nan, np.nan, 89])
    assert joined.sex.cat.codes.tolist() == [0, -1, 1]
    assert joined.attrs["value_labels"]["age"] == {89: "89 or older"}
    assert joined.attrs["variable_labels"] == {"age": "Age in years"}
    assert list(first) == ["id", "w"]


def test_join_gives_each_member_the_columns_of_the_household():
    persons, homes = pd.DataFrame({"home": [2, 1, 2, 3]}), pd.DataFrame({"home": [1, 2, 4], "rent": [500, 700, 900]})
    np.testing.assert_array_equal(join([persons, homes], "home").rent, [700, 500, 700, np.nan])
    with pytest.raises(si.SurveyError, match="many rows first"):
        join([homes, persons], "home")


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ({"id": [1, 1]}, "repeats in b.csv: 1"),
        ({"id": [1, None]}, "blank in row 2 of b.csv"),
        ({"ID": [1]}, "b.csv.*Did you mean 'ID'"),
        ({"id": [1], "w": [1]}, "b.csv repeats 'w' from a.csv"),
        ({"id": ["1"]}, "numbers in only one"),
        ({"id": [8]}, "No id of b.csv occurs in a.csv"),
    ],
)
def test_join_refuses(second, message):
    with pytest.raises(si.SurveyError, match=message):
        join([pd.DataFrame({"id": [1, 2], "w": [1, 2]}), pd.DataFrame(second)], "id", names=["a.csv", "b.csv"])


@pytest.mark.parametrize("ending", ["csv", "parquet", "dta", "sav"])
def test_what_is_read_can_be_edited(ending, tmp_path):
    """Before 3.0, pandas takes over an array as it is, and Arrow's are read-only."""
    path = tmp_path / f"survey.{ending}"
    si.write(pd.DataFrame({"count": [1, 2], "share": [0.5, 0.25], "word": ["a", "b"]}), path)
    frame = si.read(path)
    for name in frame:
        frame.loc[0, name] = frame.loc[1, name]
    assert frame.to_numpy().tolist() == [[2, 0.25, "b"]] * 2
