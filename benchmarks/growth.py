"""What ten times the rows, groups or categories cost, in time and in memory."""

import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from reading import WRITERS
from timing import Result, peak, reimputed, survey, timed, with_blanks

import surveyimpute as si

THREE = ["y", "y2", "y3"]
IMPUTERS = [
    si.Mean(), si.HotDeck(), si.Fractional(), si.PMM(), si.CART(), si.Forest(), si.KNN(), si.PCA(), si.SVD(),
    si.Copula(), si.EM(), si.Additive(),
]  # fmt: skip


def design(frame, psu="psu"):
    return si.Design(frame, "w", "stratum", psu)


def raked(frame):
    return design(frame).calibrate({name: frame.groupby(name)["w"].sum() * 1.1 for name in ("kind", "g50")}, "raking")


def blanked(rows):
    return with_blanks(survey(rows)[["w", "stratum", "psu", "x1", "x2", "kind", *THREE]], THREE)


def grown(name, job, small, large, traced=True):
    before, after = (timed(partial(job, given), 1.5)[0] for given in (small, large))
    memory = peak(partial(job, large)) / peak(partial(job, small)) if traced else 0
    check = f"{after / before:.1f} times the time" + f", {memory:.1f} times the memory" * traced
    return Result(name, after, check=check + " **miss**" * (after / before > 13 or memory > 11))


def estimates():
    jobs = {
        "means": lambda f: design(f).mean(THREE),
        "5,000 groups": lambda f: design(f).mean("y", by="g5000"),
        "shares": lambda f: design(f).proportion("kind"),
        "Rao-Scott test": lambda f: design(f).chisq("kind", "event"),
        "median": lambda f: design(f).quantile("y", 0.5),
        "logistic model": lambda f: design(f).glm("event ~ x1 + x2", "binomial"),
        "jackknife over rows": lambda f: design(f, None).replicate("jackknife").mean("y"),
        "bootstrap": lambda f: design(f).replicate("bootstrap", seed=1).mean("y"),
        "raking": lambda f: raked(f).mean("y"),
    }
    small, large = survey(1_000_000), survey(10_000_000)
    for name, job in jobs.items():
        yield grown(f"1,000,000 to 10,000,000 rows: {name}", job, small, large)
    warnings.simplefilter("ignore")
    yield from models_and_tables()


def followed(rows, categories=4):
    """With an ordered outcome, a time to the event, a response to the survey, and a column of so many categories."""
    frame, rng = survey(rows), np.random.default_rng(2)
    return frame.assign(
        grade=np.digitize(frame["y"], [42, 50, 58]),
        time=rng.exponential(np.exp(-0.3 * frame["x1"])).round(3),
        responded=rng.logistic(size=rows) < 1 + 0.3 * frame["x2"],
        category=rng.integers(categories, size=rows),
        group=np.arange(rows) // 50,
    )


def chain(frame, **adjustment):
    totals = {name: frame.groupby(name)["w"].sum() for name in ("category", "g50")}
    adjusted = design(frame).replicate("brr").adjust_nonresponse("responded", **adjustment)
    return adjusted.trim(100).calibrate(totals, "raking").mean("y")


def models_and_tables():
    by_rows = {
        "ordinal model": lambda f: design(f).glm("grade ~ x1 + x2", "ordinal"),
        "multinomial model": lambda f: design(f).glm("kind ~ x1 + x2", "multinomial"),
        "Cox model": lambda f: design(f).cox("x1 + x2", "time", "event"),
        "survival curve": lambda f: design(f).survival("time", "event", at=[0.5, 1, 2]),
        "margins": lambda f: design(f).glm("event ~ x1 + C(kind)", "binomial").margins("kind"),
        "a model in each group of 50": lambda f: design(f).glm("event ~ x1", "binomial", by="group"),
        "Table 1": lambda f: design(f).describe([*THREE, "kind"], by="event"),
        "Gini coefficient": lambda f: design(f).gini("y3"),
        "jackknife over rows, of an SD": lambda f: design(f, None).replicate("jackknife").sd("y"),
        "jackknife over rows, of a Gini coefficient": lambda f: design(f, None).replicate("jackknife").gini("y3"),
        "weighting chain in replicates": partial(chain, classes="kind"),
        "the same with a response model": partial(chain, model="x1 + x2"),
    }
    small, large = followed(100_000), followed(1_000_000)
    for name, job in by_rows.items():
        yield grown(f"100,000 to 1,000,000 rows: {name}", job, small, large)
    by_categories = {
        "a model in each": lambda f: design(f).glm("event ~ x1 + x2", "binomial", by="category"),
        "a term of a model": lambda f: design(f).glm("event ~ x1 + C(category)", "binomial"),
        "its margins": lambda f: design(f).glm("event ~ x1 + C(category)", "binomial").margins("category"),
        "two-way table": lambda f: design(f).table("category", "kind", "row"),
        "Table 1": lambda f: design(f).describe(["y", "category"], by="event"),
        "weighting chain in replicates": partial(chain, classes="category"),
    }
    few, many = followed(100_000, 5), followed(100_000, 50)
    for name, job in by_categories.items():
        yield grown(f"5 to 50 categories: {name}", job, few, many)


def imputers():
    def once(imputer, frame):
        return design(frame).impute(imputer, THREE, m=1, variance="naive", seed=1)

    warnings.simplefilter("ignore")
    small, large = blanked(20_000), blanked(200_000)
    for imputer in IMPUTERS:
        yield grown(f"20,000 to 200,000 rows: `{imputer}`, once", partial(once, imputer), small, large)
    yield grown(
        "20,000 to 200,000 rows: `PMM()`, re-imputed", lambda f: reimputed(design(f), si.PMM(), THREE), small, large
    )


def files():
    """Time alone: the readers' libraries allocate memory where Python cannot trace it."""
    with tempfile.TemporaryDirectory() as folder:
        for suffix, (rows, write, *_) in WRITERS.items():
            paths = {size: Path(folder, f"{size}.{suffix}") for size in (rows // 10, rows)}
            for size, path in paths.items():
                write(survey(size), path)
            yield grown(f"{rows // 10:,} to {rows:,} rows: reading {suffix}", si.read, *paths.values(), traced=False)
