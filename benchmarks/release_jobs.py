"""The jobs that whole_jobs.py also times in release 0.1.0: python release_jobs.py JOB DATA.parquet prints JSON."""

import json
import sys
import warnings

import numpy as np
import pandas as pd
from timing import timed

import surveyimpute as si


def design(frame):
    return si.Design(frame, "w", "stratum", "psu")


def imputed_logistic(frame):
    """The imputation is not timed: its half-samples come with the first run, and the best run counts."""
    imputed = design(frame).impute(si.PMM(), list(frame.columns[frame.isna().any()]), seed=1).assign(obese="bmi >= 30")
    return lambda: imputed.glm("obese ~ age + sex + race + poverty + education", "binomial")


def linear_groups(frame):
    return lambda: design(frame).glm("pressure ~ age + weight", by="group")


def linear_groups_jackknife(frame):
    return lambda: design(frame).replicate("jackknife").glm("pressure ~ age + weight", by="group")


def logistic_groups(frame):
    return lambda: si.Design(frame, "WGTP").glm("owned ~ income", "binomial", by="group")


def logistic_groups_replicates(frame):
    columns = [f"wgtp{r}" for r in range(1, 81)]
    return lambda: si.Design.from_replicates(frame, "WGTP", columns, "sdr").glm(
        "owned ~ income", "binomial", by="group"
    )


def measured(job, frame):
    """The time, and each term's median standard error over the groups, in a few of which the outcomes separate."""
    seconds, estimate = timed(globals()[job](frame))
    errors = estimate.to_frame().groupby("variable")["se"].median()
    return {"seconds": seconds, "se": np.asarray(errors).tolist()}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(json.dumps(measured(sys.argv[1], pd.read_parquet(sys.argv[2]))))
