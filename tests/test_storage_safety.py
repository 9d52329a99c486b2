"""A saved file that was edited or damaged runs nothing, crashes nothing, and cannot ask for unbounded memory."""

import io
import json
import random
import tracemalloc
import zipfile
from contextlib import suppress
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from samples import clustered, design_of

import surveyimpute as si

pytestmark = pytest.mark.filterwarnings("ignore")

VERSION_1 = Path(__file__).parent / "reference" / "version_1"
KINDS = sorted(path.stem for path in VERSION_1.glob("*.zip"))


class Saved:
    """A saved design's members, to be edited and opened again."""

    def __init__(self, source, path):
        with zipfile.ZipFile(source) as archive:
            self.members = {name: archive.read(name) for name in archive.namelist()}
        self.manifest, self.path = json.loads(self.members.pop("manifest.json")), path

    def array(self, entry):
        return np.load(io.BytesIO(self.members[entry["array"]]))

    def put(self, entry, array):
        stream = io.BytesIO()
        np.save(stream, array)
        self.members[entry["array"]] = stream.getvalue()

    def put_table(self, table, **options):
        stream = io.BytesIO()
        pq.write_table(table, stream, **options)
        self.members["data.parquet"] = stream.getvalue()

    def load(self, compression=zipfile.ZIP_STORED, **options):
        with zipfile.ZipFile(self.path, "w", compression) as archive:
            for name, content in ({"manifest.json": json.dumps(self.manifest)} | self.members).items():
                archive.writestr(name, content)
        return si.load(self.path, **options)

    def is_refused(self, message, **options):
        with pytest.raises(si.SurveyError, match=message):
            self.load(**options)


@pytest.fixture
def opened(tmp_path):
    def open_members(design, version=2):
        source = VERSION_1 / f"{design}.zip" if isinstance(design, str) else None
        if version == 2:
            (design if source is None else si.load(source)).save(tmp_path / "source.zip")
            source = tmp_path / "source.zip"
        return Saved(source, tmp_path / "edited.zip")

    return open_members


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("method", ["export", "save", "glm", "__init__"])
def test_no_other_method_is_called(method, version, opened, tmp_path):
    saved, target = opened("plain", version), tmp_path / "mine.csv"
    arguments = {"formula": f"y ~ I(open({str(target)!r}, 'w'))"} if method == "glm" else {"path": str(target)}
    step = [method, {"pairs": list(arguments.items())}] if version == 1 else {"step": method, "arguments": arguments}
    saved.manifest["recipe"].append(step)
    saved.is_refused("step that is not known")
    assert not target.exists()


@pytest.mark.parametrize(
    ("kind", "step", "change", "message"),
    [
        ("supplied", 0, {"replicate_weights": "(a+)+$"}, "not a list of distinct columns"),
        ("supplied", 0, {"replicate_weights": ["replicate_1"] * 9}, "not a list of distinct columns"),
        ("plain", 0, {"data": 1}, "'data' is not a known entry"),
        ("plain", 0, {"weights": "absent"}, "no column 'absent'"),
        ("bootstrap", 1, {"replicates": 10**8}, "max_bytes"),
        ("bootstrap", 1, {"method": "jackknife", "replicates": None}, "do not fit its recipe"),
        ("calibrated", 1, {"pairs": [["big", "__import__('os').getpid() + z"]]}, "cannot be used in the expression"),
        ("calibrated", 1, {"pairs": [["big", r"group.str.contains('(?\x3d(a+)+$)')"]]}, "very long to match"),
    ],
)
def test_arguments_are_checked(kind, step, change, message, opened):
    saved = opened(kind)
    saved.manifest["recipe"][step]["arguments"] |= change
    saved.is_refused(message)


def test_expressions_that_double_the_work_with_each_line(opened):
    saved = opened("plain")
    lines = [["a0", "x"], ["b0", "z"]] + [[f"{c}{k + 1}", f"a{k} + b{k}"] for k in range(60) for c in "ab"]
    saved.manifest["recipe"].append({"step": "assign", "arguments": {"pairs": lines}})
    saved.is_refused("Written out in full")


def test_a_pattern_that_looks_ahead_opens(opened):
    design = design_of(clustered())
    loaded = opened(design.assign(e="group.str.contains('^(?!c)')")).load()
    assert loaded.data.e.equals(design.assign(e="group < 'c'").data.e)


def test_an_endless_recipe(opened):
    saved = opened("lonely")
    saved.manifest["recipe"] += saved.manifest["recipe"][1:] * 30_000
    saved.is_refused("max_bytes", compression=zipfile.ZIP_DEFLATED)


def entries(node):
    """Every place in a manifest, as its container and its key."""
    keys = node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
    for key in keys:
        yield node, key
        yield from entries(node[key])


def arrays(node):
    return [container for container, key in entries(node) if key == "array"]


@pytest.mark.parametrize("kind", ["bootstrap", "reimputed", "fractional", "fractional_supplied", "pooled"])
def test_every_array_must_fit_the_data(kind, opened):
    saved = opened(kind)
    stored = {**(saved.manifest["imputation"] or {}), "convergence": None, "call": None}
    stored["reimputations"] = stored.get("reimputations", [])[-1:]
    for entry in arrays([saved.manifest["samples"], stored]):
        array = saved.array(entry)
        wrong = [array[:-1], array[None]]
        if array.dtype.kind == "i":
            wrong += [np.append(array[:-1], position) for position in (-1, 10**9)] + [array + 0.5]
        for values in wrong:
            saved.put(entry, values)
            saved.is_refused("damaged")
        saved.put(entry, array)
    saved.load()


@pytest.mark.parametrize("code", [-2, 3, 0.5, np.inf])
def test_an_imputed_category_must_exist(code, opened):
    saved = opened("reimputed")
    entry = dict(saved.manifest["imputation"]["reimputations"][3][1]["pairs"])["group"]
    saved.put(entry, np.full_like(saved.array(entry), code))
    saved.is_refused("not one of its categories")


@pytest.mark.parametrize("change", [{"replicates": None}, {"reimputations": []}, {"m": 10**9}, {"variance": "rubin"}])
def test_the_variance_method_must_have_what_it_needs(change, opened):
    saved = opened("reimputed")
    saved.manifest["imputation"] |= change
    saved.is_refused("damaged")


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_pickled_array_is_not_opened(opened, tmp_path):
    saved = opened("rubin")
    saved.put(arrays(saved.manifest)[0], np.array([Trap(tmp_path / "ran")]))
    saved.is_refused("does not hold numbers")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("version", [1, 2])
def test_no_extension_type_sees_the_file(version, opened):
    seen = []

    class Foreign(pa.ExtensionType):
        def __init__(self):
            super().__init__(pa.float64(), "tests.foreign")

        def __arrow_ext_serialize__(self):
            return b"anything"

        @classmethod
        def __arrow_ext_deserialize__(cls, storage, serialized):
            seen.append(serialized)
            return cls()

    saved = opened("plain", version)
    table = pq.read_table(io.BytesIO(saved.members["data.parquet"])).combine_chunks()
    foreign = pa.ExtensionArray.from_storage(Foreign(), table["x"].chunk(0))
    saved.put_table(table.set_column(table.column_names.index("x"), "x", foreign))
    pa.register_extension_type(Foreign())
    try:
        seen.clear()
        assert saved.load().data.x.tolist() == table["x"].to_pylist()
        assert not seen
        pq.read_table(io.BytesIO(saved.members["data.parquet"]))
        assert seen
    finally:
        pa.unregister_extension_type("tests.foreign")


def test_an_array_header_that_claims_terabytes(opened):
    saved, stream = opened("rubin"), io.BytesIO()
    np.lib.format.write_array_header_1_0(stream, {"descr": "<f8", "fortran_order": False, "shape": (10**12,)})
    saved.members[arrays(saved.manifest)[0]["array"]] = stream.getvalue()
    saved.is_refused("wrong length")


def test_a_member_is_measured_before_it_is_unpacked(opened):
    saved = opened("plain")
    saved.members["manifest.json"] = json.dumps(saved.manifest) + " " * 20_000_000
    saved.is_refused("max_bytes", compression=zipfile.ZIP_DEFLATED)
    assert saved.load(zipfile.ZIP_DEFLATED, max_bytes=1e9).df == 3


def test_a_member_that_understates_its_size_is_not_unpacked_further(tmp_path):
    with zipfile.ZipFile(tmp_path / "short.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("manifest.json", bytes(30_000_000))
        archive.getinfo("manifest.json").file_size = 100
    load = si.load
    tracemalloc.start()
    with pytest.raises(si.SurveyError, match="damaged"):
        load(tmp_path / "short.zip")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3_000_000


def test_compression_without_a_bound_is_refused(opened):
    saved = opened("plain")
    saved.is_refused("not deflated", compression=zipfile.ZIP_BZIP2)


def test_a_page_is_measured_before_it_is_unpacked(opened):
    saved = opened(si.Design(pd.DataFrame({"y": [1.0, 2]})))
    saved.put_table(pa.table({"y": ["x" * 5_000_000]}), compression="zstd")
    with mock.patch.object(pq.ParquetFile, "read") as read:
        saved.is_refused("max_bytes", max_bytes=4_000_000)
    read.assert_not_called()


def test_damage_to_each_byte_of_a_table(opened):
    saved = opened(si.Design(pd.DataFrame({"y": [1.0, None], "g": ["a", "b"]})))
    table, refusals = saved.members["data.parquet"], 0
    for position, byte in enumerate(table):
        saved.members["data.parquet"] = table[:position] + bytes([byte ^ 16]) + table[position + 1 :]
        try:
            assert saved.load().data.shape[1] == 2
        except si.SurveyError:
            refusals += 1
    assert refusals


def repeated_text(rows):
    return pa.DictionaryArray.from_arrays(np.zeros(rows, np.int8), ["x" * 100_000])


@pytest.mark.parametrize(
    "column",
    [
        lambda: pa.nulls(50_000_000, pa.bool_()),
        lambda: repeated_text(100_000),
        lambda: pa.ListArray.from_arrays([0, 100_000], repeated_text(100_000)),
    ],
    ids=["many rows", "long text", "long text in a list"],
)
def test_a_small_table_that_unpacks_to_gigabytes(column, opened):
    saved = opened(si.Design(pd.DataFrame({"y": [1.0, 2]})))
    saved.put_table(pa.table({"y": column()}), write_statistics=False)
    saved.is_refused("max_bytes")


def test_a_repeated_name_hides_no_text(opened):
    saved = opened(si.Design(pd.DataFrame({7: ["a", "b"], "7": ["c", "d"]})))
    assert saved.load().data.to_dict("list") == {7: ["a", "b"], "7": ["c", "d"]}
    for columns in ([["a"] * 10_000, repeated_text(10_000)], [repeated_text(10_000), ["a"] * 10_000]):
        saved.put_table(pa.table(columns, ["7", "7"]), write_statistics=False)
        saved.is_refused("max_bytes")


@pytest.mark.parametrize("depth", [50, 100_000])
def test_deep_nesting(depth, opened):
    saved = opened("plain")
    saved.members["manifest.json"] = json.dumps(saved.manifest).replace('"w"', "[" * depth + "]" * depth, 1)
    saved.is_refused("nested|recursion|Stack overflow")


ODD_VALUES = [None, True, -1, 0, 1, 10**12, 1e308, "", "y", "group", "S999999999", [], {}, [[]], {"pairs": []}]


def damage(saved, rng):
    """One change: to an entry of the manifest, to an array's values, or to a member's bytes."""
    # An entry is chosen from the top down, so that long lists of arrays do not crowd out the rest.
    container, key = (
        saved.manifest,
        rng.choice(
            [key for key in ("recipe", "imputation", "samples", "factors", "data", "frame") if saved.manifest.get(key)]
        ),
    )
    while isinstance(container[key], dict | list) and container[key] and rng.random() < 0.85:
        container = container[key]
        key = rng.choice(list(container) if isinstance(container, dict) else range(len(container)))
    action = rng.random()
    if key == "array" and action < 0.9:
        array = saved.array(container)
        if array.size:
            array.flat[rng.randrange(array.size)] = np.array(rng.choice([-1, 0, 1, 2, 35, 36, 10**9])).astype(
                array.dtype
            )
        saved.put(container, array)
    elif action < 0.45:
        container[key] = rng.choice(ODD_VALUES)
    elif action < 0.7:
        other, position = rng.choice(list(entries(saved.manifest)))
        container[key] = json.loads(json.dumps(other[position]))
    elif action < 0.85:
        del container[key]
    else:
        name = rng.choice(["data.parquet", rng.choice(list(saved.members))])
        content = bytearray(saved.members[name])
        content[rng.randrange(len(content))] = rng.randrange(256)
        saved.members[name] = bytes(content)


def use(design):
    repr(design)
    design.data.head()
    for ask in (
        lambda: design.mean("y", by="group", missing="drop"),
        lambda: design.quantile("y", 0.5, missing="drop"),
    ):
        with suppress(si.SurveyError):
            ask().to_frame()


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("kind", KINDS)
def test_a_damaged_file_is_refused_or_works(kind, version, opened):
    fuzz(opened(kind, version), random.Random(f"{kind} {version}"), 20)


def test_a_damaged_call_is_refused_or_works(opened):
    design = design_of(clustered(strata=3, blank=0.25)).impute(si.PMM(), "y", m=2, variance="rubin", seed=1)
    fuzz(opened(design), random.Random(1), 200)


def test_a_skip_rule_in_the_call_is_checked_too(opened):
    saved = opened(
        design_of(clustered(blank=0.25)).impute(si.PMM(), "y", m=2, variance="rubin", applies={"y": "z > 0"})
    )
    saved.members["manifest.json"] = json.dumps(saved.manifest).replace("z > 0", "z > 0" + " " * 1_000_000)
    saved.is_refused("1,000,000 characters")


def fuzz(saved, rng, runs):
    members, manifest, refusals = saved.members, json.dumps(saved.manifest), 0
    for _ in range(runs):
        saved.members, saved.manifest = dict(members), json.loads(manifest)
        damage(saved, rng)
        try:
            design = saved.load()
        except si.SurveyError:
            refusals += 1
        else:
            use(design)
    assert refusals
