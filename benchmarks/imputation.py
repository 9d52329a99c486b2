"""Imputers against their R and scikit-learn peers, on the same blanks.

RSCRIPTS lists the Rscript programs to use, separated as in PATH. Each job takes the first that has its package.
"""

import os
import subprocess
import tempfile
import time
import warnings
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.impute import KNNImputer
from timing import Result, timed, with_blanks

import surveyimpute as si

BLANKED = ["BMPWTLBS", "PEPMNK1R", "TCP"]
FIVE = [*BLANKED, "BMPHTIN", "PEPMNK5R"]
PLAIN = {"weighted": False}
PEER_LIMIT = 90  # seconds; a peer that takes longer is stopped, and the ratio is then a lower bound

# Our imputer with the peer's settings, the number of imputations, the peer's package and job, and the target.
JOBS = {
    "missForest, 100 trees": (si.Forest(draw=False, trees=100, **PLAIN), 1, "missForest", "missforest", 5),
    "forest draws, 10 trees": (
        si.Forest(tried="sqrt", leaf=1, index=False, pooled=True, **PLAIN),
        1,
        "mice",
        "forest",
        10,
    ),
    "CART": (si.CART(index=False, complexity=1e-4, **PLAIN), 1, "mice", "cart", 20),
    "kNN": (si.KNN(draw=False, **PLAIN), 1, "scikit-learn", "", 10),
    "PMM, five imputations": (si.PMM(donors=5, curved=False, **PLAIN), 5, "mice", "pmm", 10),
    "PCA, rank 2": (si.PCA(rank=2, draw=False, **PLAIN), 1, "missMDA", "pca", 5),
    "bootstrap EM, five": (si.EM(**PLAIN), 5, "Amelia", "em", 5),
    "additive, five": (si.Additive(**PLAIN), 5, "Hmisc", "additive", 5),
}
MIXED_JOBS = {name: job for name, job in JOBS.items() if not name.startswith(("missForest", "PMM", "additive"))} | {
    "missForest, 10 trees": (si.Forest(draw=False, trees=10, **PLAIN), 1, "missForest", "missforest10", 1),
    "PMM": (si.PMM(donors=5, curved=False, **PLAIN), 1, "mice", "pmm1", 1),
    "additive, five, linear": (si.Additive(knots=0, **PLAIN), 5, "Hmisc", "additive", 1),
}


@cache
def rscript(package):
    for program in os.environ.get("RSCRIPTS", "Rscript").split(os.pathsep):
        if (
            subprocess.run([program, "-e", f"quit(status = !nzchar(system.file(package = '{package}')))"]).returncode
            == 0
        ):
            return program
    raise SystemExit(f"No Rscript in RSCRIPTS has the package {package}.")


def in_r(package, job, frame, seconds=1.0, limit=PEER_LIMIT):
    """The peer's time and answer; no answer if it was stopped at the limit."""
    with tempfile.TemporaryDirectory() as folder:
        data, answer = Path(folder, "data.csv"), Path(folder, "answer.csv")
        text = {name: "c" + column.astype(str) for name, column in frame.items() if column.dtype.kind not in "fiu"}
        frame.assign(**text).to_csv(data, index=False)
        command = [rscript(package), Path(__file__).with_name("peers.R"), job, data, answer, str(seconds)]
        try:
            # The allowance is for starting R and warming it.
            printed = subprocess.run(command, capture_output=True, text=True, check=True, timeout=limit + 5).stdout
        except subprocess.TimeoutExpired:
            return limit, None
        return float(printed.split()[-1]), pd.read_csv(answer)


def in_scikit_learn(frame):
    numbers = pd.get_dummies(frame, dtype=float)
    centre, spread = numbers.mean(), numbers.std()
    return (
        pd.DataFrame(KNNImputer().fit_transform((numbers - centre) / spread), columns=numbers.columns) * spread + centre
    )


def filled(imputer, frame, count, seeds=3):
    """The mean time of `count` imputations over several seeds, since some methods stop at a random round."""

    def completions(frame, seed):
        if count == 1:
            return [imputer.fill(frame, seed=seed)]
        # Under "naive" the imputers draw their own parameters, as the peers do.
        blank = list(frame.columns[frame.isna().any()])
        imputed = si.Design(frame).impute(imputer, blank, list(frame), m=count, variance="naive", seed=seed)
        return [imputed.completed(i) for i in range(count)]

    completions(frame.iloc[:: len(frame) // 2000], 0)
    times = []
    while len(times) < seeds and sum(times) < 4:
        started = time.perf_counter()
        answers = completions(frame, len(times))
        times.append(time.perf_counter() - started)
    return np.mean(times), answers[0]


def error(answer, blanked, complete):
    """NRMSE, averaged over the blanked columns."""
    gaps = (answer[BLANKED].to_numpy() - complete[BLANKED]).where(blanked[BLANKED].isna())
    return (np.sqrt((gaps**2).mean()) / complete[BLANKED].std()).mean()


def nhanes():
    rows = si.datasets.study_rows("nhanes3").reset_index(drop=True)
    complete = rows[FIVE].assign(stratum=rows["SDPSTRA6"], psu=rows["SDPPSU6"], w=rows["WTPFHX6"])
    return complete, with_blanks(complete, BLANKED)


def main_job():
    complete, blanked = nhanes()
    truth = si.Design(complete, "w", "stratum", "psu").mean(BLANKED).to_frame()
    their_seconds, theirs = in_r("mitools", "main", blanked, 6)
    for imputer, target in {si.PMM(): 10, si.Auto(): 4}.items():
        seconds, ours = timed(
            lambda i=imputer: si.Design(blanked, "w", "stratum", "psu").impute(i, BLANKED, seed=1).mean(BLANKED), 3
        )
        gaps = [((one["estimate"] - truth["estimate"]).abs() / truth["se"]).max() for one in (ours.to_frame(), theirs)]
        check = f"furthest from the complete data: {gaps[0]:.2f} SE against {gaps[1]:.2f}"
        title = f"NHANES III: `{imputer}`, re-imputed, three means"
        yield Result(title, seconds, "mice + survey + mitools", their_seconds, target, check)


def results():
    complete, blanked = nhanes()
    times = {}
    for name, (imputer, count, package, job, target) in JOBS.items():
        times[name], ours = filled(imputer, blanked[FIVE], count, seeds=5)
        if job:
            their_seconds, theirs = in_r(package, job, blanked[FIVE], 10 if job == "missforest" else 0.8)
        else:
            their_seconds, theirs = timed(lambda: in_scikit_learn(blanked[FIVE]))
        check = f"NRMSE {error(ours, blanked, complete):.3f} against {error(theirs, blanked, complete):.3f}"
        yield Result(f"NHANES III: {name}", times[name], package, their_seconds, target, check)
    for name, imputer in {"copula": si.Copula(**PLAIN), "SVD": si.SVD(draw=False, **PLAIN)}.items():
        seconds, ours = filled(imputer, blanked[FIVE], 1)
        check = f"NRMSE {error(ours, blanked, complete):.3f}"
        yield Result(f"NHANES III: {name}", seconds, "our missForest", times["missForest, 100 trees"], 1, check)


def mixed_results():
    """24,000 rows of 26 mixed columns."""
    warnings.simplefilter("ignore")
    frame = si.datasets.load("hiv_synthetic", rows=24_000).drop(columns="village", errors="ignore")
    for name, (imputer, count, package, job, _) in MIXED_JOBS.items():
        seconds, _ = filled(imputer, frame, count, seeds=1)
        if job:
            their_seconds, answer = in_r(package, job, frame, 0.01, min(PEER_LIMIT, round(8 + 2 * seconds)))
            package += " (stopped)" * (answer is None)
        else:
            their_seconds = timed(lambda: in_scikit_learn(frame))[0]
        yield Result(f"Synthetic mixed table: {name}", seconds, package, their_seconds)
