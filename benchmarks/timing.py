"""What the benchmarks share: timing, generated surveys, and the row of a result."""

import gc
import time
import tracemalloc
from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Result:
    job: str
    ours: float
    peer: str = ""
    theirs: float = np.nan
    target: float = 2
    check: str = ""  # how the answers compare

    def __str__(self):
        ratio, against = self.theirs / self.ours, [""] * 4
        if not np.isnan(ratio):
            verdict = f"{ratio:,.{0 if ratio >= 10 else 2}f}{' **miss**' * bool(ratio < self.target)}"
            against = [self.peer, f"{self.theirs:.3g}", verdict, f"{self.target:.3g}"]
        return f"| {' | '.join([self.job, f'{self.ours:.3g}', *against, self.check])} |"


HEADER = "| Job | Ours, s | Peer | Peer's, s | Ratio | Target | Answers |\n|---|---|---|---|---|---|---|"


def timed(job, seconds=0.3):
    """The best warm time, and the answer. A job that takes over 5 seconds is warm enough on its first run."""
    times = []
    while len(times) < 3 or (sum(times[1:]) < seconds and len(times) < 30):
        gc.collect()
        started = time.perf_counter()
        answer = job()
        times.append(time.perf_counter() - started)
        if sum(times) > 5:
            break
    return min(times), answer


def reimputed(design, imputer, columns, **options):
    """With its half-samples, which `impute` leaves until something reads them, as the notes do."""
    imputed = design.impute(imputer, columns, seed=1, **options)
    _ = imputed.notes
    return imputed


def peak(job):
    """The most memory that the job holds at once, in bytes, beyond what was there before."""
    tracemalloc.start()
    job()
    highest = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return highest


def agreement(ours, theirs, tolerance=1e-6):
    """The largest relative difference. Past the tolerance, the benchmark is void."""
    gap = np.max(np.abs(np.sort(np.ravel(ours)) / np.sort(np.ravel(theirs)) - 1))
    if not gap <= tolerance:
        raise AssertionError(f"The answers differ by {gap:.2g}: {ours} against {theirs}")
    return "equal to 1e-6" if gap < 1e-6 else f"within {gap:.1%}"


def survey(rows, strata=40, psus=2, text=False, extra=0, seed=0):
    """A generated sample in random row order. `text` makes the labels strings, and `extra` adds unused columns."""
    rng = np.random.default_rng(seed)
    stratum, psu = rng.integers(strata, size=rows), rng.integers(psus, size=rows)
    stratum[: 2 * strata], psu[: 2 * strata] = np.arange(2 * strata) // 2, np.arange(2 * strata) % 2
    x = rng.normal(size=(3, rows))
    y = 50 + 4 * x[0] + 2 * x[1] + rng.normal(size=(strata, psus))[stratum, psu] + 8 * rng.normal(size=rows)
    frame = pd.DataFrame({
        "stratum": stratum, "psu": stratum * psus + psu, "w": rng.lognormal(3, 0.5, rows), "x1": x[0], "x2": x[1],
        "y": y, "y2": 0.3 * y + x[2] + 3 * rng.normal(size=rows), "y3": np.exp(0.3 * x[0] + 0.02 * y + 0.4 * x[2]),
        "event": (rng.random(rows) < 1 / (1 + np.exp(1 - x[0]))).astype(int), "visits": rng.poisson(np.exp(0.3 * x[1])),
        "kind": rng.integers(4, size=rows), "g50": rng.integers(50, size=rows), "g5000": rng.integers(5000, size=rows),
        **{f"unused{j}": rng.random(rows) for j in range(extra)},
    })  # fmt: skip
    for name in ["stratum", "psu", "kind", "g50", "g5000"] * text:
        frame[name] = "label " + frame[name].astype(str)
    return frame


def with_blanks(frame, columns, rate=0.15, seed=1):
    rng = np.random.default_rng(seed)
    return frame.assign(**{name: frame[name].mask(rng.random(len(frame)) < rate) for name in columns})
