"""Repeating an experiment: in parallel, with progress and checkpoints, and with the same numbers however it is run."""

import hashlib
import re
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from os import PathLike
from typing import Any

import pandas as pd

from .. import __version__
from ..errors import Argument, SurveyError, check_count
from ..parallel import workers
from ..progress import working
from .backends import on_cluster, on_cores
from .checkpoint import Checkpoint
from .trials import Experiment, Record


@dataclass(frozen=True, eq=False)
class Outcome:
    """`rows` has what the runs measured, and `problems` their failures and warnings, both in the order of the runs."""

    rows: pd.DataFrame
    problems: pd.DataFrame
    settings: dict[str, Any]


@dataclass(frozen=True)
class Runner:
    runs: int
    seed: int
    n_jobs: int = -1
    checkpoint: str | PathLike[str] | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        check_count("runs", self.runs)
        check_count("seed", self.seed, least=0)
        workers(self.n_jobs)
        if not isinstance(self.checkpoint, str | PathLike | None):
            raise SurveyError(Argument("checkpoint", self.checkpoint), " cannot be used. Give the name of a file.")
        if not isinstance(self.scheduler, str | None) or self.scheduler == "":
            raise SurveyError(
                Argument("scheduler", self.scheduler), " cannot be used. Give an address, as in tcp://HOST:8786."
            )

    def repeat(self, experiment: Experiment, study: str, settings: dict[str, Any], data: pd.DataFrame) -> Outcome:
        """Perform the runs that the checkpoint lacks. `settings` and `data` are all else that the numbers depend on."""
        seed, records, checkpoint = int(self.seed), dict[int, Record](), None
        if self.checkpoint is not None:
            identity = {"study": study, "surveyimpute": __version__, "seed": seed, "data": _digest(data), **settings}
            identity["imputers"] = _in_full(settings["imputers"])
            checkpoint = Checkpoint(self.checkpoint, experiment.fields, identity)
            records = checkpoint.resume()
        if pending := [number for number in range(self.runs) if number not in records]:
            arrivals = (
                on_cores(experiment, seed, pending, min(workers(self.n_jobs), len(pending)))
                if self.scheduler is None
                else on_cluster(experiment, seed, pending, self.scheduler)
            )
            with closing(arrivals), working(f"{study.capitalize()} study", len(pending)) as task:
                for record in arrivals:
                    task.advance()
                    records[record["run"]] = record
                    if checkpoint:
                        checkpoint.append(record)
        ordered = [records[number] for number in range(self.runs)]
        rows = _stacked(ordered, "rows", experiment.fields)
        problems = _stacked(ordered, "problems", ("kind", "imputer", "case", "message"))
        if not rows["imputer"].isin(list(settings["imputers"])).any():
            causes = problems.loc[problems["kind"] == "failure", "message"]
            raise SurveyError(f"Every imputation failed. The most frequent cause: {causes.mode().iloc[0]}")
        return Outcome(rows, problems, {"runs": int(self.runs), "seed": seed, **settings})


def _stacked(records: list[Record], part: str, fields: tuple[str, ...]) -> pd.DataFrame:
    return pd.DataFrame([[one["run"], *row] for one in records for row in one[part]], columns=["run", *fields])


def _digest(data: pd.DataFrame) -> str:
    kinds = [(name, list(x.cat.categories) if x.dtype == "category" else x.dtype.kind) for name, x in data.items()]
    values = pd.util.hash_pandas_object(data, index=False).to_numpy().astype("<u8")
    return hashlib.sha256(repr(kinds).encode() + values.tobytes()).hexdigest()


def _in_full(imputers: Mapping[str, Any]) -> dict[str, str]:
    """With the settings left at their defaults too, and without the memory addresses that differ between processes."""
    return {name: re.sub(r" at 0x\w+", "", f"{type(one).__name__} {vars(one)}") for name, one in imputers.items()}
