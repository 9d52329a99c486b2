"""Reading each file format. The target is the time of the library call that parses it, plus a third.

SURVEYIMPUTE_DATA names the folder of the real files, which are passed over without it.
"""

import os
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import rdata
from timing import Result, agreement, survey, timed

import surveyimpute as si

TARGET = 0.75
LIBRARIES = {
    ".csv": ("pandas on pyarrow", partial(pd.read_csv, engine="pyarrow")),
    ".parquet": ("pandas", pd.read_parquet),
    ".xlsx": ("pandas on calamine", partial(pd.read_excel, engine="calamine")),
    ".dta": ("pyreadstat", lambda path: pyreadstat.read_dta(str(path), user_missing=True)[0]),
    ".sav": ("pyreadstat", lambda path: pyreadstat.read_sav(str(path), user_missing=True)[0]),
    ".xpt": ("pyreadstat", lambda path: pyreadstat.read_xport(str(path))[0]),
    ".rds": ("rdata", rdata.read_rds),
    ".rda": ("rdata", lambda path: next(iter(rdata.read_rda(path).values()))),
}
# The rows of a long file, and how to write one.
WRITERS = {
    ".csv": (1_000_000, lambda frame, path: frame.to_csv(path, index=False)),
    ".parquet": (1_000_000, pd.DataFrame.to_parquet),
    ".xlsx": (8000, lambda frame, path: frame.to_excel(path, index=False)),
    ".dta": (100_000, lambda frame, path: pyreadstat.write_dta(frame, str(path))),
    ".sav": (100_000, lambda frame, path: pyreadstat.write_sav(frame, str(path))),
    ".xpt": (100_000, lambda frame, path: pyreadstat.write_xport(frame, str(path), file_format_version=5)),
    ".rds": (100_000, lambda frame, path: rdata.write_rds(path, frame.astype(float))),
}
# Each with a column whose sum is compared.
REAL_FILES = {"GSS2018.dta": "wtssall", "DEMO_J.xpt": "WTMEC2YR", "acs2015_wa.rda": "WGTP"}


def questionnaire(rows=3000, questions=1000):
    rng = np.random.default_rng(0)
    answers = pd.DataFrame(rng.integers(1, 6, (rows, questions))).add_prefix("q")
    return answers.mask(rng.random(answers.shape) < 0.1)


def compared(title, path, column):
    library, read = LIBRARIES[path.suffix]
    (ours, frame), (theirs, other) = timed(lambda: si.read(path)), timed(lambda: read(path))
    return Result(f"Read {title}", ours, library, theirs, TARGET, agreement(frame[column].sum(), other[column].sum()))


def results():
    with tempfile.TemporaryDirectory() as folder:
        for suffix, (rows, write) in WRITERS.items():
            write(survey(rows), path := Path(folder, f"long{suffix}"))
            yield compared(f"{rows:,} rows of {suffix}", path, "y")
        for suffix in (".csv", ".dta"):
            WRITERS[suffix][1](questionnaire(), path := Path(folder, f"wide{suffix}"))
            yield compared(f"3,000 rows and 1,000 columns of {suffix}", path, "q0")
    for name, column in REAL_FILES.items():
        if (path := Path(os.environ.get("SURVEYIMPUTE_DATA", ""), name)).is_file():
            yield compared(name, path, column)
