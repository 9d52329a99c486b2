"""Bias, error and coverage after imputation, in repeated samples from real populations.

    python benchmarks/real_populations.py --imputer "Auto()" "PMM()" --runs 1000
    python benchmarks/real_populations.py --imputer "Auto()" --rows 5000 --points
    python benchmarks/real_populations.py --imputer mice mice:cart --runs 200

The populations are in the folder `populations` under SURVEYIMPUTE_DATA, where populations.json names each one's target,
the driver of its blanks, a second incomplete column, a group and a threshold. About a third of the target is blank,
more often in the group and where the driver is high. 15% of the second column is blank at random.

    complete, imputed   coverage of 95% intervals, in percent
    bias                the mean of (imputed - complete), over the standard deviation of the imputed estimates
    se/sd               the root mean square standard error, over that standard deviation
    error               the root mean square error, over the complete data's

A figure is `short` if its bias is over 0.25, or its coverage is over 2 points below the complete data's, by more than
two Monte Carlo errors. mice needs Rscript; its 20 completions are pooled by Rubin's rules.
"""

import argparse
import json
import os
import subprocess
import tempfile
import warnings
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from intervals import imputer_from
from joblib import Parallel, delayed
from scipy import special

import surveyimpute as si
from surveyimpute.variance.methods import METHODS
from surveyimpute.variance.naive import Naive

COMPLETE = "complete data"
DESIGN = {"weights": "w", "strata": "h", "psu": "c"}
QUARTER_SHARES = np.array([0.1, 0.2, 0.3, 0.4])  # of the sample, from each quarter of the driver
RUNS_PER_JOB = 25


class Points(Naive):
    """The estimates of the default variance method, which draws no parameters, without the cost of its replicates."""

    draws_parameters = False


@dataclass(frozen=True)
class Population:
    people: pd.DataFrame
    target: str
    driver: str
    second: str
    group: str
    threshold: float
    cluster: str | None = None
    clusters: int = 0  # sampled for each 1,000 rows

    def sample(self, rows, rng):
        """Whole clusters, or rows from the driver's quarters at unequal rates, with replacement."""
        if self.cluster:
            members = list(self.people.groupby(self.cluster).indices.values())
            drawn = [members[k] for k in rng.integers(len(members), size=round(self.clusters * rows / 1000))]
            psus = np.repeat(np.arange(len(drawn)), [len(one) for one in drawn])
            sample = self.people.iloc[np.concatenate(drawn)].drop(columns=self.cluster)
            return sample.assign(w=len(members) / len(drawn), h=0, c=psus)
        quarters = np.array_split(np.argsort(self.people[self.driver].to_numpy(), kind="stable"), 4)
        sizes = np.round(rows * QUARTER_SHARES).astype(int)
        drawn = np.concatenate([rng.choice(quarter, size) for quarter, size in zip(quarters, sizes)])
        weights = np.repeat([len(quarter) for quarter in quarters] / sizes, sizes)
        return self.people.iloc[drawn].assign(w=weights, h=np.repeat(np.arange(4), sizes), c=np.arange(len(drawn)))

    def blanked(self, sample, rng):
        score = special.ndtri((self.people[self.driver].rank()[sample.index].to_numpy() - 0.5) / len(self.people))
        chance = special.expit(-1.1 + 0.7 * score + 0.6 * sample.eval(self.group).to_numpy())
        chances = {self.target: chance, self.second: 0.15}
        return sample.assign(**{name: sample[name].mask(rng.random(len(sample)) < p) for name, p in chances.items()})

    def estimates(self, design, **options):
        return {
            "mean": design.mean(self.target, **options),
            "group mean": design.mean(self.target, where=self.group, **options),
            "low share": design.assign(low=f"{self.target} <= {self.threshold}").mean("low", **options),
            "slope": design.glm(f"{self.target} ~ {self.second} + {self.driver}", **options),
        }


@cache
def specifications(folder):
    return json.loads((folder / "populations.json").read_text())


def load(folder, name):
    specification = dict(specifications(folder)[name])
    people = pd.read_csv(folder / f"{name}.csv.gz").drop(columns=specification.pop("drop", []))
    return Population(people, **specification)


def last_rows(estimates):
    wanted = ["estimate", "se", "ci_low", "ci_high"]
    return {figure: estimate.to_frame().iloc[-1][wanted].to_numpy(float) for figure, estimate in estimates.items()}


def by_mice(population, samples, method, first_seed):
    """Each sample's estimates from mice's completions. mice is given every column but the design's."""
    with tempfile.TemporaryDirectory() as folder:
        given, taken = Path(folder, "blanked.csv"), Path(folder, "completed.csv")
        stacked = pd.concat([sample.assign(seed=first_seed + k) for k, sample in enumerate(samples)])
        stacked.drop(columns=list(DESIGN.values())).to_csv(given, index=False)
        subprocess.run(["Rscript", Path(__file__).with_suffix(".R"), given, taken, method], check=True)
        completed = pd.read_csv(taken)
    for sample, (_, own) in zip(samples, completed.groupby("seed")):
        frames = [
            sample.assign(**{name: fills[name].to_numpy() for name in (population.target, population.second)})
            for _, fills in own.groupby("completion")
        ]
        yield population.estimates(si.pool([si.Design(frame, **DESIGN) for frame in frames]))


def some_runs(population, imputers, rows, runs, variance):
    warnings.simplefilter("ignore")
    METHODS[Naive.name] = Points
    complete, blanked = [], []
    for run in runs:
        rng = np.random.default_rng([3, run])
        sample = population.sample(rows, rng)
        complete.append(sample.reset_index(drop=True))
        blanked.append(population.blanked(sample, rng).reset_index(drop=True))
    results = {COMPLETE: [population.estimates(si.Design(sample, **DESIGN)) for sample in complete]}
    columns = [population.target, population.second]
    for text in imputers:
        if text.startswith("mice"):
            results[text] = list(by_mice(population, blanked, text.partition(":")[2] or "default", runs[0]))
            continue
        designs = (
            si.Design(sample, **DESIGN).impute(imputer_from(text), columns, variance=variance, seed=run, n_jobs=1)
            for run, sample in zip(runs, blanked)
        )
        results[text] = [population.estimates(design) for design in designs]
    return [
        (imputer, figure, *values)
        for imputer, own in results.items()
        for estimates in own
        for figure, values in last_rows(estimates).items()
    ]


def judged(own, complete, truth, points):
    """One figure's row of the table, from its runs and the complete data's on the same samples."""
    spread, root = own["estimate"].std(), np.sqrt(len(own))
    shift = (own["estimate"].to_numpy() - complete["estimate"].to_numpy()) / spread
    errors = [np.mean((runs["estimate"] - truth) ** 2) for runs in (own, complete)]
    row = {"bias": shift.mean(), "error": np.sqrt(errors[0] / errors[1])}
    short = abs(shift.mean()) - 2 * shift.std() / root > 0.25
    if not points:
        held, could = (
            100.0 * ((runs["low"] <= truth) & (truth <= runs["high"])).to_numpy() for runs in (own, complete)
        )
        row |= {"complete": could.mean(), "imputed": held.mean(), "se/sd": np.sqrt(np.mean(own["se"] ** 2)) / spread}
        short |= (could - held).mean() - 2 * (could - held).std() / root > 2
    return row | {"short": short}


def study(population, imputers, rows, runs, points, n_jobs):
    """A row for each imputer and figure. With `points`, no replicate is imputed, and no interval is judged."""
    batches = [range(start, min(start + RUNS_PER_JOB, runs)) for start in range(0, runs, RUNS_PER_JOB)]
    variance = "naive" if points else "reimpute"
    parts = Parallel(n_jobs)(delayed(some_runs)(population, imputers, rows, batch, variance) for batch in batches)
    columns = ["imputer", "figure", "estimate", "se", "low", "high"]
    results = dict(list(pd.DataFrame([row for part in parts for row in part], columns=columns).groupby(columns[:2])))
    truths = last_rows(population.estimates(si.Design(population.people)))
    return pd.DataFrame(
        {"imputer": imputer, "figure": figure}
        | judged(results[imputer, figure], results[COMPLETE, figure], truth[0], points)
        for imputer in imputers
        for figure, truth in truths.items()
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--population", nargs="+", help="by default, all")
    parser.add_argument(
        "--imputer", nargs="+", default=["Auto()"], help="as Python, without si.; or mice, or mice:cart"
    )
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--runs", type=int, default=400)
    parser.add_argument("--points", action="store_true", help="bias and error only, which is much quicker")
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--folder", type=Path, default=Path(os.environ.get("SURVEYIMPUTE_DATA", "."), "populations"))
    arguments = parser.parse_args()
    if not (arguments.folder / "populations.json").exists():
        parser.error(f"{arguments.folder} has no populations.json. Set SURVEYIMPUTE_DATA, or give --folder.")
    tables = []
    for name in arguments.population or specifications(arguments.folder):
        options = arguments.imputer, arguments.rows, arguments.runs, arguments.points, arguments.jobs
        tables.append(study(load(arguments.folder, name), *options))
        print(f"{name}\n{tables[-1].round(2).to_string(index=False)}\n", flush=True)
    summary = pd.concat(tables).groupby("imputer", sort=False)
    measures = {"largest bias": ("bias", lambda bias: bias.abs().max()), "mean error": ("error", "mean")}
    if not arguments.points:
        measures |= {"lowest coverage": ("imputed", "min"), "mean coverage": ("imputed", "mean")}
    print(summary.agg(**measures, short=("short", "sum")).round(3).to_string())


if __name__ == "__main__":
    main()
