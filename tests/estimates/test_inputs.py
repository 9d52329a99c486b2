"""Any table and column type gives the same answers, and nobody's data change."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars
import pyarrow
import pytest
from samples import clustered, design_of, numbers

import surveyimpute as si

DATA = clustered(blank=0.2)
TABLES = {
    "polars": lambda: polars.from_pandas(DATA),
    "polars categories": lambda: polars.from_pandas(DATA).with_columns(polars.col("group").cast(polars.Categorical)),
    "arrow": lambda: pyarrow.Table.from_pandas(DATA),
    "nullable": DATA.convert_dtypes,
    "arrow-backed": lambda: DATA.convert_dtypes(dtype_backend="pyarrow"),
    "objects": lambda: DATA.astype(object),
    "text labels": lambda: DATA.astype({"stratum": str, "psu": "category"}),
    "sparse": lambda: DATA.astype({name: pd.SparseDtype(DATA[name].dtype) for name in DATA if name != "group"}),
    "huge labels": lambda: DATA.assign(psu=DATA.psu + 2**60),
    "dates as strata": lambda: DATA.assign(stratum=pd.to_datetime(DATA.stratum, unit="D")),
    "one index value": lambda: DATA.set_axis([7] * len(DATA)),
    "two index levels": lambda: DATA.set_index(["stratum", "psu"], drop=False),
}


def answers(data):
    design = design_of(data)
    imputed = design.impute(si.PMM(), "y", ["x", "flag"], m=2, variance="rubin", seed=1, n_jobs=1)
    results = [design.mean("y", where="group != 'a'", missing="drop"), imputed.glm("y ~ x"), imputed.quantile("y", 0.5)]
    return np.vstack([numbers(result) for result in results])


@pytest.mark.parametrize("kind", TABLES)
def test_every_kind_of_table(kind):
    np.testing.assert_allclose(answers(TABLES[kind]()), answers(DATA))


def test_columns_named_by_numbers():
    design = si.Design(DATA.set_axis(range(8), axis=1), weights=2, strata=0, psu=1)
    np.testing.assert_allclose(numbers(design.mean(3, by=5)), numbers(design_of(DATA).mean("x", by="group")))
    assert design.impute(si.PMM(), 7, m=2, variance="naive", seed=1).completed(0)[7].notna().all()


def test_several_strata_columns_are_crossed():
    design = design_of(DATA.assign(a=DATA.stratum // 2, b=DATA.stratum % 2), strata=["a", "b"])
    np.testing.assert_allclose(numbers(design.mean("x")), numbers(design_of(DATA).mean("x")))


def test_no_method_changes_the_data_or_the_design():
    data = DATA.copy()
    design = design_of(data)
    before = design.mean("x").to_frame()
    design.assign(new="x + 1").replicate("brr").calibrate({"z": 3000}).impute(si.Mean(), "y", derived={"d": "2 * y"})
    si.PMM().fill(data, "w", seed=1)
    design.estimate(lambda rows, weights: np.multiply(weights, rows.x, out=weights).sum())
    pd.testing.assert_frame_equal(data, DATA)
    pd.testing.assert_frame_equal(design.data, DATA)
    pd.testing.assert_frame_equal(design.mean("x").to_frame(), before)


def test_later_edits_do_not_reach_a_design():
    data = DATA.copy()
    imputed, twin = (design_of(table).impute(si.Mean(), "y") for table in (data, DATA))
    result = imputed.mean(["x", "y"])
    for table in (data, imputed.data, imputed.completed(0), result.to_frame()):
        table.iloc[0, 2:4] = 99.0
    weights = imputed.weights
    weights.iloc[0] = 99.0
    for mine in (result, imputed.mean(["x", "y"])):
        pd.testing.assert_frame_equal(mine.to_frame(), twin.mean(["x", "y"]).to_frame())


def test_edits_of_figures_do_not_reach_their_result():
    result, twin = (design_of(DATA).mean(["x", "z"]) for _ in range(2))
    for figures in (result.estimate, result.se, result.confint(), result.covariance):
        figures.iloc[0] = 99.0
    pd.testing.assert_frame_equal(result.to_frame(), twin.to_frame())
    pd.testing.assert_frame_equal(result.covariance, twin.covariance)


def test_a_function_that_edits_its_rows_gets_them_afresh_each_time():
    def doubled_mean(rows, weights):
        rows.loc[:, "x"] *= 2
        return np.average(rows["x"], weights=weights)

    design = design_of(DATA.copy()).replicate("jackknife")
    np.testing.assert_allclose(numbers(design.estimate(doubled_mean)), numbers(design.assign(x2="2 * x").mean("x2")))
    pd.testing.assert_frame_equal(design.data, DATA)


def test_an_imputer_is_frozen():
    with pytest.raises(AttributeError):
        si.PMM().donors = 3


@pytest.mark.parametrize(
    "labels",
    [np.array([-128, 0, 127], np.int8), np.array([-(2**63), 5, 2**63 - 1]), 2**60 + np.array([0, 1, 10**9])],
)
def test_integer_labels_keep_their_values_over_their_whole_range(labels):
    data = pd.DataFrame({"group": np.tile(labels[::-1], 2), "y": [3.0, 2, 1, 5, 4, 3]})
    result = si.Design(data).mean("y", by="group").to_frame()
    assert result["group"].tolist() == labels.tolist()
    assert result["estimate"].tolist() == pytest.approx([2, 3, 4])


FIRST = 2**60
IDS = [FIRST + k // 10 for k in range(119)] + [None]
IDENTIFIERS = {
    "object": lambda: DATA.assign(id=pd.Series(IDS, dtype=object)),
    "decimal": lambda: DATA.assign(id=[None if one is None else Decimal(one) for one in IDS]),
    "Int64": lambda: DATA.assign(id=pd.array(IDS, "Int64")),
    "UInt64": lambda: DATA.assign(id=pd.array(IDS, "UInt64")),
    "arrow-backed": lambda: DATA.assign(id=pd.array(IDS, "int64[pyarrow]")),
    "category": lambda: DATA.assign(id=pd.Series(IDS, dtype="Int64").astype("category")),
    "polars": lambda: polars.from_pandas(DATA).with_columns(id=polars.Series(IDS)),
}


@pytest.mark.parametrize("kind", IDENTIFIERS)
def test_long_identifiers_stay_distinct(kind):
    table = si.Design(IDENTIFIERS[kind]()).data.assign(w=[1.0] * 119 + [0.0])
    assert si.Design(table, "w", psu="id").df == 11
    assert si.Design(table, "w", strata="id").df == 119 - 12
    design = si.Design(table, "w").assign(same="id", next="id + 1", last_digit="id % 10", pair="id // 2")
    for name, groups in {"id": 12, "same": 12, "next": 12, "last_digit": 10, "pair": 6}.items():
        assert len(design.total("w", by=name).to_frame()) == groups
    assert design.total("w", by="id").to_frame()["id"].tolist() == sorted(set(IDS[:-1]))
    rows = {
        f"id == {FIRST + 1}": 10,
        f"{FIRST + 1} != id": 109,
        f"id <= {FIRST + 2}": 30,
        "id < next": 119,
        f"id in [{FIRST}, {FIRST + 3}]": 20,
        f"id.isin({list(range(FIRST - 20, FIRST + 1))})": 10,
        "id == next": 0,
        f"0 - id == -{FIRST + 1}": 10,
    }
    for where, count in rows.items():
        assert design.total("w", where=where).to_frame().n.item() == count


@pytest.mark.parametrize(("first", "dtype"), [(2**60, "float64"), (2**25, "float32"), (2**60, "Float64")])
def test_identifiers_that_floats_have_rounded_are_warned_of(first, dtype):
    with pytest.warns(si.SurveyWarning, match="'id' is stored as floats"):
        si.Design(DATA.assign(id=pd.Series(first + 99 * DATA.index).astype(dtype)), psu="id")
