"""A wide, mostly categorical questionnaire: impute the General Social Survey 2018, then fit a logistic model.

speed.py times it. Run alone, this compares its standard errors with those of full refits, which take no shortcut:

python benchmarks/wide.py --seeds 8

SURVEYIMPUTE_DATA names the folder that holds GSS2018.dta.
"""

import argparse
import os
import warnings
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from growth import grown
from imputation import in_r
from timing import Result, reimputed, timed

import surveyimpute as si
from surveyimpute.imputation.engine import run
from surveyimpute.imputation.kernels import multinomial

DESIGN = ["wtssall", "vstrat", "vpsu"]
NUMBERS = "age educ childs sibs income16 rincom16 hompop adults paeduc maeduc prestg10 granborn earnrs".split()  # noqa: SIM905
CATEGORIES = (  # noqa: SIM905
    "sex race hispanic region marital degree wrkstat partyid polviews relig attend happy health class satfin finalter "
    "born res16 family16 cappun pray reliten finrela incom16 parborn vote16"
).split()
MODEL = "favours ~ age + educ + C(sex) + C(race) + C(polviews)"
MICE_IMPUTATIONS = 20  # They are independent, so one is timed. Its set-up counts once, and its models not at all.


def questionnaire(incomplete):
    """The design's columns, the usual 39, and the best answered others, until `incomplete` columns have blanks."""
    survey = si.read(Path(os.environ["SURVEYIMPUTE_DATA"]) / "GSS2018.dta")
    survey["hispanic"] = survey["hispanic"].astype(float).clip(upper=2)
    data = survey[DESIGN + NUMBERS + CATEGORIES]
    others = survey.drop(columns=data.columns).select_dtypes("category")
    others = others.loc[:, others.isna().any() & others.nunique().between(2, 10)]
    added = others.isna().sum().sort_values(kind="stable").index[: max(incomplete - data.isna().any().sum(), 0)]
    return survey[[*data, *added]].astype(dict.fromkeys(NUMBERS, float) | dict.fromkeys(CATEGORIES, "category"))


def job(data, imputer, seed=1, **options):
    blank = list(data.columns[data.isna().any()])
    design = si.Design(data, *DESIGN)
    imputed = design.impute(imputer, blank, fill_codes="all", extrapolate=True, seed=seed, **options)
    return imputed, imputed.assign(favours="cappun == 1").glm(MODEL, family="binomial")


def results():
    warnings.simplefilter("ignore", si.SurveyWarning)
    times = {}
    for count, targets in {33: {si.PMM(): 15, si.Auto(): 6}, 100: {si.PMM(): 15}}.items():
        data = questionnaire(count)
        setup, one = (in_r("mice", name, data, seconds=0.01)[0] for name in ("wide_setup", "wide"))
        theirs = setup + MICE_IMPUTATIONS * (one - setup)
        for imputer, target in targets.items():
            times[count, imputer] = seconds = timed(partial(job, data, imputer))[0]
            check = f"{seconds / times[33, imputer]:.1f} times the wide job; target: 4" if count > 33 else ""
            yield Result(
                f"GSS: {count} columns by `{imputer}`, a logistic model", seconds, "mice", theirs, target, check
            )


def growth():
    """Ten times the columns, the rows and the categories."""

    def impute(data):
        return reimputed(si.Design(data, *DESIGN), si.PMM(), list(data.columns[data.isna().any()]), **options)

    warnings.simplefilter("ignore", si.SurveyWarning)
    options, usual = {"fill_codes": "all", "extrapolate": True}, questionnaire(33)
    yield grown("33 to 330 columns", impute, *(_copies(usual, count, axis=1) for count in (1, 10)))
    yield grown("2,348 to 23,480 rows of 33 columns", impute, *(_copies(usual, count, axis=0) for count in (1, 10)))
    for role in ("target", "predictor"):
        yield grown(f"5 to 50 categories of the {role}", impute, *(_with_categories(count, role) for count in (5, 50)))


def _copies(data, count, axis):
    """More rows or columns with the same relations and blanks. Each copy has its rows in another order."""
    rng, answers = np.random.default_rng(0), data.drop(columns=DESIGN)
    shuffled = [answers.iloc[rng.permutation(len(data))].set_axis(data.index) for _ in range(1, count)]
    if axis == 0:
        return pd.concat([data, *(data[DESIGN].join(one) for one in shuffled)], ignore_index=True)
    return pd.concat([data, *(one.add_suffix(f"_{k}") for k, one in enumerate(shuffled))], axis=1)


def _with_categories(count, role, rows=20_000):
    rng = np.random.default_rng(0)
    x, psus = rng.normal(size=(3, rows)), rng.integers(80, size=rows)
    data = pd.DataFrame(dict(zip(DESIGN, [rng.lognormal(0, 0.3, rows), psus // 2, psus])) | {"x": x[0], "z": x[1]})
    data["kind"] = pd.Categorical(pd.qcut(x[0] + x[2], count, labels=False))
    data["y"] = x.sum(axis=0) + rng.normal(size=rows)
    name = "kind" if role == "target" else "y"
    return data.assign(**{name: data[name].mask(rng.random(rows) < 0.15)})


def standard_errors(data, seed, **options):
    """Of the model's coefficients, and of each filled column's mean or shares."""
    imputed, model = job(data, si.PMM(), seed, **options)
    blank = data.columns[data.isna().any()]
    figures = {name: imputed.mean(name) if name in NUMBERS else imputed.proportion(name) for name in blank}
    return pd.concat({name: one.to_frame()["se"] for name, one in {"model": model, **figures}.items()}).droplevel(1)


def with_full_refits(data, seed):
    """Five rounds for every column in every run, each with its own fit, taken to convergence."""
    with patch.object(run, "_MOST_BLANKS_TO_SHARE", -1), patch.object(multinomial, "_ONE_STEP_SHARE", 1e-9):
        return standard_errors(data, seed, rounds=5)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", type=int, default=8)
    seeds, data = parser.parse_args().seeds, questionnaire(33)
    warnings.simplefilter("ignore", si.SurveyWarning)
    ours = np.log(pd.concat([standard_errors(data, seed) for seed in range(seeds)], axis=1))
    full = np.log(pd.concat([with_full_refits(data, seeds + seed) for seed in range(seeds)], axis=1))
    heavy = data.columns[data.isna().mean() > 0.05]
    for label, rows in {
        "all": ours.index != "",
        "model": ours.index == "model",
        "over 5% blank": ours.index.isin(heavy),
    }.items():
        gap = (ours[rows].mean(axis=1) - full[rows].mean(axis=1)).to_numpy()
        noise = (ours[rows].var(axis=1) + full[rows].var(axis=1)).mean() / seeds
        error = np.sqrt((ours[rows].mean().var() + full[rows].mean().var()) / seeds)
        print(
            f"{label}: {rows.sum()} standard errors differ by {gap.mean():+.2%} on average (error {error:.2%}), and by "
            f"{np.sqrt(np.mean(gap**2)):.2%} in root mean square, where the seeds alone give {np.sqrt(noise):.2%}. "
            f"One seed's own noise is {np.sqrt(full[rows].var(axis=1).mean()):.2%}."
        )


if __name__ == "__main__":
    main()
