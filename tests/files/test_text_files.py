import bz2
import gzip
import lzma
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

import surveyimpute as si

pytestmark = pytest.mark.filterwarnings("error")

CLEAN = "id,region,weight,age\n1,North,1200.5,30\n2,Île,-0.25,\n3,North,7.0,41\n"
EXPECTED = pd.DataFrame(
    {"id": [1, 2, 3], "region": ["North", "Île", "North"], "weight": [1200.5, -0.25, 7], "age": [30, np.nan, 41]}
)
PACKERS = {"gz": gzip, "bz2": bz2, "xz": lzma}
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
SAME = {
    "clean": CLEAN,
    "byte order mark": "\ufeff" + CLEAN,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal comma": EUROPEAN,
    "thousands points": EUROPEAN.replace("1200", "1.200"),
    "thousands spaces": EUROPEAN.replace("1200", "1\u00a0200"),
    "thousands commas": CLEAN.replace("1200.5", '"1,200.5"'),
    "separator line": "sep=;\n" + EUROPEAN,
    "padding": CLEAN.replace(",", " , "),
    "padded quotes": CLEAN.replace(",North", ', "North"'),
    "empty rows": "\n" + CLEAN.replace("\n2", "\n\n  \n2") + ",,,\n\n",
    "empty column": CLEAN.replace("\n", ",\n"),
    "separator ends the data lines": CLEAN.replace("\n", ",\n").replace("age,", "age"),
    "minus sign": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "separate accent": CLEAN.replace("Î", "I\u0302"),
    **{blank: CLEAN.replace(",\n", f",{blank}\n") for blank in ("NA", "na", "N/A", ".", "NULL", "#DIV/0!")},
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_ordinary_ways_of_saving_give_the_same_frame(saved, text):
    pd.testing.assert_frame_equal(si.read(saved(text)), EXPECTED)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Survey, 2024\n\n" + CLEAN, "names from line 3"),
        ("Person,,Answers,\n" + CLEAN, "names from line 2"),
        (CLEAN + "Total,,1207.25,71\n", "left out line 5"),
        (CLEAN.replace("3,North", "3,NORTH"), "line 4: 'NORTH' in column 'region' was read as 'North'"),
    ],
)
def test_a_judgement_is_reported(saved, text, message):
    with pytest.warns(si.SurveyWarning, match=message):
        pd.testing.assert_frame_equal(si.read(saved(text)), EXPECTED)


@pytest.mark.parametrize(
    ("content", "message", "fix"),
    [
        (CLEAN.encode("cp1252"), "line 3 .*encoding='cp1252'", {"encoding": "cp1252"}),
        (CLEAN.encode("utf-16"), "utf-16", {"encoding": "utf-16"}),
        (CLEAN + "Source: us\n", r"line 5: 'Source: us'.*skip=\[5\]", {"skip": [5]}),
        (CLEAN.replace("age\n", "age\n,,kg,years\n"), r"line 2: 'kg', 'years'.*skip=\[2\]", {"skip": 2}),
        (CLEAN.replace("age\n", "age\n,,kg,years\n,,\n"), r"line 2: 'kg', 'years'.*skip=\[2\]", {"skip": 2}),
        (CLEAN.replace("2,Île", "2,Île,de"), "line 3.* has 5 cells", None),
        (CLEAN.replace(",30", ',"30'), "line 2: a quotation mark", None),
        (CLEAN.partition("\n")[2], "line 1: .*look like data", None),
        (CLEAN.replace("age", "id"), "more than one column named 'id'", None),
        ("a;b\n1,5;2.5\n", "both '2.5' on line 2 and '1,5' on line 2", None),
        ("a,b\n", "no rows", None),
        ("a,b", "no rows", None),
        ("\ufeff", "no data", None),
        ("\n \n", "no data", None),
        ("", "is empty", None),
    ],
)
def test_a_doubtful_file_is_refused_with_a_fix_that_works(saved, content, message, fix):
    with pytest.raises(si.SurveyError, match=message):
        si.read(saved(content))
    if fix:
        pd.testing.assert_frame_equal(si.read(saved(content), **fix), EXPECTED)


def test_a_fullwidth_point_keeps_its_fraction(saved):
    assert si.read(saved("id,hours\n1,2\n2,1\N{FULLWIDTH FULL STOP}5\n")).hours.tolist() == [2, 1.5]


def test_text_columns_are_typed_apart_from_one_another(saved):
    columns = {
        "pay": ["$5", "$6", "DK"],
        "town": ["Île", "dk", "5"],
        "share": [f"{number}\N{FULLWIDTH PERCENT SIGN}" for number in (5, 6, 7)],
        "n": ["1 000", "", "2"],
    }
    options = {"missing_codes": lambda names: {"pay": ["DK"]} if "pay" in names else {}}
    together = si.read(saved(pd.DataFrame(columns).to_csv(index=False)), **options)
    for name, cells in columns.items():
        alone = si.read(saved(pd.DataFrame({"id": [1, 2, 3], name: cells}).to_csv(index=False)), header=1, **options)
        pd.testing.assert_series_equal(together[name], alone[name])
    assert together["pay"].tolist()[:2] == [5, 6] and together["town"].tolist() == columns["town"]


@pytest.mark.parametrize(("mark", "other"), [(",", "."), (".", ",")])
def test_a_mark_before_three_digits_is_not_guessed(saved, mark, other):
    path = saved(f"id;pay\n1;900\n2;1{mark}250\n")
    with pytest.raises(si.SurveyError, match=r"250' on line 3.*decimal="):
        si.read(path)
    assert si.read(path, decimal=mark).pay.tolist() == [900, 1.25]
    assert si.read(path, decimal=other).pay.tolist() == [900, 1250]


def test_one_doubtful_number_in_a_long_file_is_found(saved):
    with pytest.raises(si.SurveyError, match="'1,250' on line 3"):
        si.read(saved("id;pay\n1;9\n2;1,250\n" + "3;9\n" * 9000))


def test_words_among_numbers_are_reported_and_can_be_named_as_codes(saved):
    path = saved("id,pay\n1,10\n2,refused\n3,-9\n4,20\n")
    with pytest.warns(si.SurveyWarning, match="line 3: 'refused' in column 'pay'"):
        assert si.read(path).pay.tolist() == ["10", "refused", "-9", "20"]
    frame = si.read(path, missing_codes={"pay": ["refused", "-9"]}, reasons="pay")
    np.testing.assert_array_equal(frame.pay, [10, np.nan, np.nan, 20])
    assert frame.pay_reason.dropna().to_dict() == {1: "refused", 2: "-9"}


def test_text_that_only_looks_like_something_else_is_kept(saved):
    text = (
        "id,country,gene,cover,ok\n90071992547409931,NA,Aa,None,TRUE\n,ZA,aa,Some,false\n90071992547409932,ZA,aa,NA,\n"
    )
    with pytest.warns(si.SurveyWarning, match="was kept"):
        frame = si.read(saved(text))
    assert frame.iloc[0].tolist() == ["90071992547409931", "NA", "Aa", "None", True]
    assert frame.cover.isna().tolist() == frame.ok.isna().tolist() == [False, False, True]


def test_an_empty_line_in_a_single_column_is_a_blank(saved):
    np.testing.assert_array_equal(si.read(saved("y\n1\n\n3\n\n")).y, [1, np.nan, 3])


def test_an_unnamed_index_and_numbered_names_are_a_header(saved):
    assert list(si.read(saved(",name,2019,1.1\n0,a,2,3\n1,b,4,5\n"))) == ["column_1", "name", "2019", "1.1"]


def test_floats_are_correctly_rounded(saved):
    values = np.random.default_rng(1).lognormal(0, 30, 2000).tolist()
    assert si.read(saved("y\n" + "\n".join(map(repr, values)))).y.tolist() == values


def test_compressed_files(saved, tmp_path):
    paths = [saved(module.compress(CLEAN.encode()), f"a.CSV.{end}") for end, module in PACKERS.items()]
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("inside/a.csv", CLEAN)
    for path in [*paths, tmp_path / "a.zip"]:
        pd.testing.assert_frame_equal(si.read(path), EXPECTED)


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_excel_finds_the_table_and_numbers_stored_as_text(tmp_path):
    rows = [list(EXPECTED), [1, "North ", "1.200,5", 30], [2, "Île", -0.25, "n/a"], [], ["3", "North", 7, 41]]
    path = workbook(tmp_path / "a.xlsx", notes=[["Read me"]], data=[[], *([None, *row] for row in rows)])
    pd.testing.assert_frame_equal(si.read(path), EXPECTED)


def test_excel_asks_which_of_two_tables(tmp_path):
    path = workbook(tmp_path / "a.xlsx", Men=[["a", "b"], [1, 2]], Women=[["a", "b"], [3, 0.1 + 0.7]])
    with pytest.raises(si.SurveyError, match="sheet= from 'Men', 'Women'"):
        si.read(path)
    assert si.read(path, sheet="women").b[0] == si.read(path, sheet=2).b[0] == 0.1 + 0.7
    with pytest.raises(si.SurveyError, match="no sheet 0"):
        si.read(path, sheet=0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"missing_codes": {"Age": [9]}}, "Did you mean 'age'"),
        ({"missing_codes": [9]}, "must name each column"),
        ({"sheet": 1}, "does not apply"),
        ({"sep": "::"}, "one character"),
        ({"header": 0}, "at least 1"),
        ({"encoding": "klingon"}, "not known"),
    ],
)
def test_bad_options(saved, options, message):
    with pytest.raises(si.SurveyError, match=message):
        si.read(saved(CLEAN), **options)


@pytest.mark.parametrize("negative", ["(2.5)", "2.5-"])
def test_accounting_negatives_are_read_with_a_warning(tmp_path, negative):
    (tmp_path / "pay.csv").write_text(f"id,pay\n1,1.5\n2,{negative}\n3,\n4,4\n")
    with pytest.warns(si.SurveyWarning, match="line 3.*negative"):
        assert si.read(tmp_path / "pay.csv")["pay"].dropna().tolist() == [1.5, -2.5, 4]


def test_a_summary_that_does_not_add_up_is_never_taken_for_data(tmp_path):
    (path := tmp_path / "a.csv").write_text(CLEAN + "Total,,402.4,35.5\n", encoding="utf-8")
    with pytest.raises(si.SurveyError, match=r"line 5: 'Total' looks like a summary.*skip=\[5\]"):
        si.read(path)
    assert len(si.read(path, skip=5)) == 3


def test_uneven_lines_keep_their_place_in_a_file_of_several_blocks(tmp_path):
    lines = ["id,note,x,", *(f'{i},"two\nlines",{i / 4},' for i in range(250_000))]
    lines[200_001], lines[100] = '200000,"two\nlines",50000.0', "  "
    (path := tmp_path / "a.csv").write_text("\n".join(lines))
    frame = si.read(path)
    assert frame["id"].tolist() == [i for i in range(250_000) if i != 99] and frame["x"].eq(frame["id"] / 4).all()
    lines[240_000] = "1,2"
    path.write_text("\n".join(lines))
    with pytest.raises(si.SurveyError, match="line 240001: '1,2' has 2 cells"):
        si.read(path)


@pytest.mark.parametrize("later", ['"South"', "South", '""'])
def test_an_open_quote_never_swallows_lines(saved, later):
    with pytest.raises(si.SurveyError, match="line 3: a quotation mark"):
        si.read(saved(f'id,region\n1,"East"\n2,"North\n3,{later}\n4,West\n'))


def test_an_inch_mark_is_not_an_open_quote(saved):
    frame = si.read(saved('id,note\n1,5" nail\n2,"said\n""no"""\n'))
    assert frame.note.tolist() == ['5" nail', 'said\n"no"']


def test_a_header_longer_than_the_first_look(saved):
    names = [f"question {number}\n" + "é" * 300 for number in range(100)]
    frame = si.read(saved(";".join(f'"{name}"' for name in names) + "\n" + ";".join("1" * 100)))
    assert frame.shape == (1, 100)


@pytest.mark.parametrize("sep", ",;\t|")
def test_any_cells_that_pandas_writes_come_back(tmp_path, sep):
    rng, pieces = np.random.default_rng(ord(sep)), ["a", "é", '"', ",", ";", "\t", "|", "\n", " ", "1"]
    for _ in range(10):
        cells = ["x" + "".join(rng.choice(pieces, rng.integers(6))) for _ in range(40)]
        frame = pd.DataFrame({"id": range(20), "a": cells[:20], "b": cells[20:]})
        frame.to_csv(tmp_path / "a.csv", sep=sep, index=False)
        pd.testing.assert_frame_equal(si.read(tmp_path / "a.csv", text=["a", "b"]), frame)


def test_blanks_in_a_file_of_several_blocks_leave_the_other_cells_whole(tmp_path):
    """Before version 24, pyarrow garbles a slice of text in which it is asked to make blanks."""
    rows = np.arange(1, 400_001)
    numbers, words = np.where(rows % 7, rows, np.nan), np.where(rows % 5, np.char.add("w", (rows % 97).astype(str)), "")
    lines = [f" {number:.0f},{word},{word},1\n" for number, word in zip(numbers, words)]
    (tmp_path / "long.csv").write_text("".join(["number,word,kept,one\nn,w,k,o\n", *lines, f",Total,,{len(rows)}\n"]))
    with pytest.warns(si.SurveyWarning, match="adds up"):
        frame = si.read(tmp_path / "long.csv", skip=2, text="kept")
    np.testing.assert_array_equal(frame["number"], numbers)
    assert frame["word"].fillna("").tolist() == frame["kept"].fillna("").tolist() == words.tolist()
    assert frame["word"].dtype == pd.Series(["text"]).dtype
