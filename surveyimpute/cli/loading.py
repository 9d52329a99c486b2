"""DATA: a dataset's name, a saved design, or files."""

from __future__ import annotations

import gc
import zipfile
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .. import datasets
from ..errors import SurveyError, listing, no_such_column
from ..files import read
from ..files.request import LABELLED
from .options import DataOptions, Texts, flag, given
from .values import Columns, items, pair

if TYPE_CHECKING:
    import pandas as pd

    from ..api.design import AnyDesign

_READ_OPTIONS = ("sep", "decimal", "encoding", "header", "sheet", "table")


@dataclass(frozen=True, eq=False)
class Input:
    """`files` must not be overwritten. `record` is set for a dataset, and `saved` for a saved design."""

    name: str
    data: pd.DataFrame
    files: list[Path] = field(default_factory=list)
    record: datasets.Dataset | None = None
    saved: AnyDesign | None = None

    @property
    def columns(self) -> Columns:
        return Columns(self.data.columns)


def load(options: DataOptions) -> Input:
    """Read DATA. Rows are numbered from 1, since messages cite them."""
    from ..api.design import load as load_design
    from ..arrays import expect_little_work

    _start_collecting()
    expect_little_work()
    files, first = [Path(text).expanduser() for text in options.data], options.data[0]
    names = [record.name for record in datasets.catalogue()]
    if len(files) == 1 and not files[0].is_file() and not files[0].suffix:
        if first.lower() not in names:
            raise SurveyError(f"{first!r} is neither a file nor a dataset. The datasets are {', '.join(names)}.")
        _refuse_file_options(options, f"the dataset {first}")
        record = datasets.describe(first.lower())
        return Input(record.name, _numbered(datasets.load(record.name)), record=record)
    if len(files) == 1 and _is_saved(files[0]):
        _refuse_file_options(options, "a saved design")
        design = load_design(files[0])
        return Input(files[0].name, design.data, files, saved=design)
    return Input(" + ".join(file.name for file in files), _numbered(_read_files(files, options)), files)


def _start_collecting() -> None:
    """Collect garbage from here on. What the imports made goes to the oldest generation, which is seldom walked."""
    gc.freeze()
    gc.unfreeze()
    gc.enable()


def _numbered(data: pd.DataFrame) -> pd.DataFrame:
    return data.set_axis(range(1, len(data) + 1)).rename_axis("data row")


def _is_saved(file: Path) -> bool:
    try:
        with zipfile.ZipFile(file) as archive:
            return "manifest.json" in archive.namelist()
    except (OSError, zipfile.BadZipFile):
        return False


def _refuse_file_options(options: DataOptions, what: str) -> None:
    if extra := [flag(name) for name in given(options) if name != "data"]:
        raise SurveyError(f"{listing(extra)} is for data files, not for {what}. Leave it out.")


def _read_files(files: list[Path], options: DataOptions) -> pd.DataFrame:
    from ..files.join import join

    if (len(files) > 1) != bool(options.key):
        raise SurveyError(
            f"{len(files)} files were given ({listing(files)}). Name the column that joins them with --key. "
            "If one of these is a column, put a comma before it, not a space."
            if len(files) > 1
            else "--key joins several files, and there is only one. Give the others, or leave --key out."
        )
    pairs = [_missing_codes(text) for text in options.missing_codes or []]

    def own_codes(names: list[Any]) -> dict[Any, list[str]]:
        own = dict[Any, list[str]]()
        for targets, codes in pairs:
            for name in _named([targets], names):
                own.setdefault(name, []).extend(codes)
        return own

    frames = [
        read(file, own_codes, partial(_named, options.reasons), text=partial(_named, options.text), **keywords)
        for file, keywords in zip(files, _options_of_each(files, options))
    ]
    everything = [Columns(frame) for frame in frames]
    for text in [*(options.reasons or []), *(options.text or []), *(targets for targets, _ in pairs)]:
        is_one_name = any(columns.matches(text) for columns in everything)
        listed = [text] if is_one_name else items(text)
        for item in listed:
            if not any(columns.like(item) for columns in everything):
                raise no_such_column(item, [name for frame in frames for name in frame])
    if len(frames) == 1:
        return frames[0]
    keys = Columns(frames[0]).many(options.key)
    for i, frame in enumerate(frames):
        frames[i] = frame.rename(columns={own: key for key in keys for own in Columns(frame).matches(key)[:1]})
    return join(frames, keys, [file.name for file in files])


def _missing_codes(text: str) -> tuple[str, list[str]]:
    """The columns and the codes of one --missing-codes. The word labelled, by itself, is for every column."""
    targets, codes = ("*", text) if text == LABELLED else pair(text, "--missing-codes", "educ=7,9")
    return targets, items(codes)


def _named(texts: Texts, names: list[Any]) -> list[Any]:
    """Those of one file's columns that an option names, or matches by a pattern."""
    columns = Columns(names)
    listed = [item for text in texts or [] for item in ([text] if columns.matches(text) else items(text))]
    return [name for item in listed for name in columns.like(item)]


def _options_of_each(files: list[Path], options: DataOptions) -> list[dict[str, Any]]:
    """Each option goes to the files whose format has it; one that suits no file goes to all, to be refused."""
    from ..files.reading import takes_option

    values = {name: getattr(options, name) for name in _READ_OPTIONS}
    values["skip"] = [int(line) if line.isdecimal() else line for line in items(options.skip)]
    suited = {name: [file for file in files if takes_option(file, name)] or files for name in values}
    return [{name: value for name, value in values.items() if file in suited[name]} for file in files]
