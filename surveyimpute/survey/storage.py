"""Saving and loading. A file is a zip of JSON, Parquet and .npy members; docs/storage.md describes it."""

import json
import zipfile
from dataclasses import fields, replace
from datetime import date
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .. import __version__
from ..cells import Units
from ..design.replicates import Blended, Factors, Jackknife, Supplied
from ..design.stages import Stage
from ..errors import SurveyError
from ..files.output import whole_file
from ..frames.variables import Variables
from ..imputers.fractional import Links
from .design import Design, Recipe
from .imputed import imputed
from .record import Imputation

FORMAT, VERSION = "surveyimpute", 1
_RECORDS = {kind.__name__: kind for kind in (Imputation, Links, Blended, Factors, Jackknife, Stage, Units)}


def save(design: Design, path: Any) -> None:
    source = design._source
    with (
        whole_file(path) as temporary,
        zipfile.ZipFile(temporary, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        members: dict[int, tuple[str, Any]] = {}

        def encode(value: Any) -> Any:
            if isinstance(value, Supplied):
                return {"supplied": True}
            if isinstance(value, pd.DataFrame | pd.Series | pd.Index):
                value = value.to_numpy()
            if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
                if id(value) not in members:
                    members[id(value)] = f"arrays/{len(members)}.npy", value
                    with archive.open(members[id(value)][0], "w", force_zip64=True) as member:
                        np.save(member, value, allow_pickle=False)
                return {"array": members[id(value)][0]}
            if type(value).__name__ in _RECORDS:
                parts = {part.name: encode(getattr(value, part.name)) for part in fields(value)}
                return {"record": type(value).__name__, "fields": parts}
            if isinstance(value, dict):
                return {"pairs": [[encode(key), encode(item)] for key, item in value.items()]}
            if isinstance(value, list | tuple | np.ndarray):
                return [encode(item) for item in value]
            return _scalar(value)

        frame, details = _storable(source.variables.frame)
        with archive.open("data.parquet", "w", force_zip64=True) as member:
            member.write(_parquet(frame))
        contents = {
            "frame": details,
            "recipe": design._recipe,
            # Kept, not drawn again from the seed, so that the answers outlive any change of generator.
            "factors": [s.base_replicates if isinstance(s.base_replicates, Factors) else None for s in source.samples],
            "imputation": source.imputation,
        }
        manifest = {"format": FORMAT, "version": VERSION, "written_by": __version__}
        archive.writestr(
            "manifest.json", json.dumps(manifest | {k: encode(v) for k, v in contents.items()}, allow_nan=False)
        )


def load(path: Any) -> Design:
    """Open what `save` wrote. Nothing in the file is run as code."""
    try:
        with zipfile.ZipFile(Path(path).expanduser()) as archive:
            manifest = json.loads(archive.read("manifest.json"))
            if manifest["format"] != FORMAT or manifest["version"] > VERSION:
                raise SurveyError(
                    f"{path} has format {manifest['format']} {manifest['version']}, and this release reads {FORMAT} "
                    f"up to {VERSION}. Upgrade surveyimpute."
                )
            stored = {key: _decode(value, archive) for key, value in manifest.items()}
            frame = _restored(pd.read_parquet(BytesIO(archive.read("data.parquet"))), stored["frame"])
        return _assembled(frame, stored)
    except SurveyError:
        raise
    except OSError as error:
        raise SurveyError(f"{path} cannot be opened: {error.strerror or error}. Check the path.") from error
    except Exception as error:
        raise SurveyError(
            f"{path} is damaged, or was not written by save(). To open a data file, use si.read."
        ) from error


def _assembled(frame: pd.DataFrame, stored: dict[str, Any]) -> Design:
    recipe, record = tuple(map(tuple, stored["recipe"])), stored["imputation"]
    if len(stored["factors"]) > 1:
        copies = [record.completion(Variables(frame), fills).to_frame() for fills in record.completions]
        designs = [_rebuilt(copy, recipe, factors) for copy, factors in zip(copies, stored["factors"])]
        variables = replace(designs[0]._source.variables, frame=frame)
        return imputed(designs[0], variables, record, tuple(design._sample for design in designs))
    design = _rebuilt(frame, recipe, stored["factors"][0])
    if record is None:
        return design
    # An agency's replicates are in the data, so the file only points to them.
    if isinstance(record.halves, dict):
        record = replace(record, halves=design._sample.base_replicates)
    elif isinstance(record.halves, Blended):
        record = replace(record, halves=replace(record.halves, inner=design._sample.base_replicates))  # type: ignore
    return imputed(design, design._source.variables, record)


def _rebuilt(frame: pd.DataFrame, recipe: Recipe, factors: Factors | None) -> Design:
    design = Design._follow(frame, recipe)
    if factors is not None:
        design._source = replace(design._source, samples=(design._sample.with_replicates(factors),))
    return design


def _scalar(value: Any) -> Any:
    if isinstance(value, pd.Interval):
        return {"interval": [_scalar(value.left), _scalar(value.right), value.closed]}
    if isinstance(value, pd.Timestamp):
        return {"time": value.isoformat()}
    if isinstance(value, pd.Period):
        return {"period": [str(value), value.freqstr]}
    if type(value) is date:
        return {"date": value.isoformat()}
    value = value.item() if isinstance(value, np.generic) else value
    if value is pd.NA or (isinstance(value, float) and not np.isfinite(value)):
        return {"number": "nan" if value is pd.NA else str(value)}
    if not isinstance(value, str | int | float | None):
        raise SurveyError(f"{value!r} cannot be stored. Use text or numbers for column names, categories and totals.")
    return value


def _decode(value: Any, archive: zipfile.ZipFile) -> Any:
    match value:
        case list():
            return [_decode(item, archive) for item in value]
        case {"array": name}:
            return np.load(BytesIO(archive.read(name)), allow_pickle=False)
        case {"record": kind, "fields": parts}:
            return _RECORDS[kind](**{name: _decode(part, archive) for name, part in parts.items()})
        case {"pairs": pairs}:
            return {_hashable(_decode(key, archive)): _decode(item, archive) for key, item in pairs}
        case {"interval": parts}:
            return pd.Interval(*_decode(parts, archive))
        case {"time": text}:
            return pd.Timestamp(text)
        case {"period": [text, frequency]}:
            return pd.Period(text, frequency)
        case {"date": text}:
            return date.fromisoformat(text)
        case {"number": text}:
            return float(text)
    return value


def _hashable(key: Any) -> Any:
    return tuple(key) if isinstance(key, list) else key


def _storable(frame: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Parquet keeps only text categories and text names, so the others travel in the manifest."""
    categories = {
        name: {"labels": dtype.categories.tolist(), "ordered": dtype.ordered}
        for name, dtype in frame.dtypes.items()
        if isinstance(dtype, pd.CategoricalDtype)
    }
    details = {
        "columns": frame.columns.tolist(),
        "categories": categories,
        "objects": [name for name, dtype in frame.dtypes.items() if pd.api.types.is_object_dtype(dtype)],
        "value_labels": {name: dict(labels) for name, labels in frame.attrs.get("value_labels", {}).items()},
    }
    plain = frame.copy(deep=False)
    plain.attrs = {}
    for name in categories:
        plain[name] = frame[name].cat.codes
    return plain.rename(columns=str), details


def _parquet(frame: pd.DataFrame) -> bytes:
    try:
        return frame.to_parquet()
    except (ValueError, TypeError, NotImplementedError) as error:
        raise SurveyError(
            f"The data cannot be stored ({error.args[-1]}). Give that column one type, such as text, or drop it."
        ) from error


def _restored(frame: pd.DataFrame, details: dict[str, Any]) -> pd.DataFrame:
    frame.columns = pd.Index([_hashable(name) for name in details["columns"]])
    for name, category in details["categories"].items():
        frame[name] = pd.Categorical.from_codes(frame[name], category["labels"], ordered=category["ordered"])
    frame = frame.astype(dict.fromkeys(details["objects"], object)) if details["objects"] else frame
    if details["value_labels"]:
        frame.attrs["value_labels"] = details["value_labels"]
    return frame
