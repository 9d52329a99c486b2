"""Targets that have no peer: re-imputation by default, large files, and the gain from a second core."""

import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from growth import IMPUTERS, THREE, blanked, design
from joblib.externals.loky import ProcessPoolExecutor
from timing import Result, peak, reimputed, survey, timed, with_blanks

import surveyimpute as si


def one_pass():
    frame = survey(1_000_000)
    codes, values = frame["psu"].to_numpy(copy=True), frame["y"].to_numpy(copy=True)
    floor = timed(lambda: np.bincount(codes, values))[0]
    for label, psu in {"80 PSUs": "psu", "rows as units": None}.items():
        seconds = timed(partial(design(frame, psu).mean, "y"))[0]
        yield Result(f"A mean of 1,000,000 rows, {label}, design built", seconds, "one `bincount`", floor, 1 / 3)


def _reimpute_a_million():
    large = design(with_blanks(survey(1_000_000).drop(columns=["g50", "g5000"]), THREE))
    started = time.perf_counter()
    imputed = reimputed(large, si.PMM(), THREE)
    seconds, later = time.perf_counter() - started, timed(lambda: imputed.mean("y"))[0]
    return seconds, later, int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024


def million():
    with ProcessPoolExecutor(1) as fresh:
        seconds, later, memory = fresh.submit(_reimpute_a_million).result()
    yield Result(
        "1,000,000 rows: PMM, re-imputed, three columns",
        seconds,
        check=f"{memory / 1e9:.2f} GB in all; target: 120 s, 2 GB",
    )
    yield Result("Each later mean", later, check="target: under 1 s")


def supplied():
    frame, rng = survey(3_000_000)[["w", "psu", "y", "g50"]], np.random.default_rng(0)
    weights = {f"r{r}": frame["w"] * rng.choice([0.3, 1, 1.7], 80)[frame["psu"]] for r in range(80)}
    frame = pd.concat([frame, pd.DataFrame(weights)], axis=1)

    def job():
        return si.Design.from_replicates(frame, "w", r"r\d+", "sdr").mean("y", by="g50")

    check = f"{1 + peak(job) / (80 * 8 * len(frame)):.2f} times the weights' memory, themselves included; target: 1.5"
    yield Result("3,000,000 rows, 80 supplied replicates, 50 groups", timed(job)[0], check=check)


def defaults():
    usual = design(blanked(8000))
    for imputer in IMPUTERS:
        yield Result(f"8,000 rows: `{imputer}`, re-imputed", timed(lambda i=imputer: reimputed(usual, i, THREE))[0])
    imputed = usual.impute(si.PMM(), THREE, seed=1).assign(high="y > 55")
    later = {
        "means": lambda: imputed.mean(THREE),
        "ratio in groups": lambda: imputed.ratio("y", "y2", by="kind"),
        "shares": lambda: imputed.proportion("high"),
        "median": lambda: imputed.quantile("y", 0.5),
        "logistic model": lambda: imputed.glm("high ~ x1 + y2", "binomial"),
        "Rao-Scott test": lambda: imputed.chisq("high", "kind"),
    }
    for name, job in later.items():
        yield Result(f"8,000 rows, after re-imputation: {name}", timed(job)[0])


def cores():
    def on_two(name, job):
        return Result(f"Two cores: {name}", timed(lambda: job(2), 2)[0], "one core", timed(lambda: job(1), 2)[0], 1.7)

    for imputer, rows in ((si.PMM(), 8000), (si.PMM(), 100_000), (si.Forest(), 8000)):
        impute = partial(reimputed, design(blanked(rows)), imputer, THREE)
        yield on_two(f"`{imputer}` re-imputed, {rows:,} rows", lambda n, impute=impute: impute(n_jobs=n))
    study = partial(si.relative_efficiency, design(survey(8000)), THREE, ["x1", "x2"], ["pmm", "pca", "knn"])
    for n_jobs in (1, 2):
        study(runs=4, n_jobs=n_jobs)  # starts the workers, and loads their compiled code
    yield on_two("an efficiency study of 100 runs", lambda n: study(runs=100, n_jobs=n))
