"""The command line, start-up included."""

import compileall
import os
import subprocess
import sys
import tempfile
import time
from io import StringIO
from pathlib import Path

import pandas as pd
from timing import Result, agreement, survey, timed

import surveyimpute as si

# As pip does on installing. The peers have their bytecode, and a clone may not be allowed to write its own.
compileall.compile_dir(Path(si.__file__).parent, quiet=1)

SVY_SCRIPT = """
import sys, svy
table = svy.read_parquet(sys.argv[1]) if sys.argv[1].endswith("parquet") else svy.read_csv(sys.argv[1])
sample = svy.Sample(table, svy.Design(stratum="stratum", psu="psu", wgt="w"))
print(sample.estimation.mean("y", by="g50").to_polars().write_csv())
"""


def python(*arguments, **options):
    return subprocess.run([sys.executable, *arguments], check=True, capture_output=True, text=True, **options).stdout


def command(line, *more, **options):
    return python("-m", "surveyimpute", *line.split(), *more, **options)


def start_up():
    alone, both = (
        timed(lambda code=code: python("-c", code), 2)[0] for code in ("import pandas", "import pandas, surveyimpute")
    )
    yield Result("`import surveyimpute`, after pandas", max(both - alone, 0.001), check="target: under 0.2 s")
    yield Result("`surveyimpute --help`", timed(lambda: command("--help"))[0], check="target: under 0.5 s")
    job = "estimate nhanes2 --mean zinc --impute pmm"
    yield Result(f"`{job}`", timed(lambda: command(job), 3)[0], check="target: under 3 s")
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        command(job, env=os.environ | {"NUMBA_CACHE_DIR": folder})
        yield Result("The same, compiling first", time.perf_counter() - started, check="target: under 20 s")


def estimates():
    job = "estimate --weights w --strata stratum --psu psu --mean y --by g50 --format csv"
    with tempfile.TemporaryDirectory() as folder:
        for rows, suffix in ((8000, "csv"), (1_000_000, "csv"), (10_000_000, "parquet")):
            path = Path(folder, f"survey.{suffix}")
            getattr(survey(rows), f"to_{suffix}")(path, index=False)
            ours, answer = timed(lambda path=path: command(job, path))
            theirs, other = timed(lambda path=path: python("-c", SVY_SCRIPT, path))
            check = agreement(*(pd.read_csv(StringIO(text))["se"] for text in (answer, other)))
            yield Result(f"`estimate`, {rows:,} rows of .{suffix}, 50 groups", ours, "an svy script", theirs, 2, check)


def studies():
    for job in ("efficiency api", "coverage api", "compare hiv_synthetic"):
        yield Result(f"`{job}`", timed(lambda job=job: command(job))[0])
