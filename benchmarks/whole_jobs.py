"""Whole jobs on real files, from a DataFrame to the answer: models, margins, a Table 1 and weighting chains.

The peers are R's survey package and svy on complete data, and after imputation mice with survey and mitools.
mice makes 20 imputations by its quickest method, "pmm". It runs once for each file, and its time is added to each job
that uses those imputations.

SURVEYIMPUTE_DATA names the folder of agency files, and SURVEYIMPUTE_RELEASE a checkout of release 0.1.0.
"""

import json
import os
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import release_jobs
import svy
from estimation import BY_REPLICATES
from imputation import rscript
from timing import Result, agreement, timed

import surveyimpute as si

AMOUNTS, CATEGORIES = ["age", "bmi", "waist", "cholesterol", "poverty"], ["race", "education", "marital"]
TERMS, CAP = "age + sex + race + poverty + bmi", 300_000


def agency_file(name):
    return si.read(Path(os.environ["SURVEYIMPUTE_DATA"], name))


def coded(column):
    """A category whose levels R also reads as a factor, in the same order."""
    return column.astype(float).map("c{:.0f}".format, na_action="ignore").astype("category")


def with_design(frame, weights, strata, psus):
    strata, psus = strata.astype(int), psus.astype(int)
    return frame.assign(w=weights.astype(float), stratum=strata, psu=10 * strata + psus).reset_index(drop=True)


def adults():
    """The 5,569 adults of NHANES 2017-2018, with their own blanks. Those who were examined `responded`."""
    file = si.join([agency_file(f"{name}_J.xpt") for name in ("DEMO", "BMX", "TCHOL")], "SEQN").query("RIDAGEYR >= 20")
    frame = file[["RIDAGEYR", "BMXBMI", "BMXWAIST", "LBXTC", "INDFMPIR"]].set_axis(AMOUNTS, axis=1)
    frame["sex"], frame["race"] = coded(file["RIAGENDR"]), coded(file["RIDRETH3"])
    frame["education"] = coded(file["DMDEDUC2"].where(file["DMDEDUC2"] <= 5)).cat.as_ordered()
    frame["marital"] = coded(file["DMDMARTL"].where(file["DMDMARTL"] <= 6))
    frame["responded"] = (file["RIDSTATR"] == 2).astype(int)
    return with_design(frame, file["WTINT2YR"], file["SDMVSTRA"], file["SDMVPSU"])


def first_births():
    """The General Social Survey 2018: the age at the first child's birth, censored at the interview."""
    file = agency_file("GSS2018.dta")
    frame = file[["educ", "maeduc", "paeduc", "sibs"]].astype(float)
    frame["sex"], frame["race"] = coded(file["sex"]), coded(file["race"])
    frame["event"] = (file["childs"].astype(float) > 0).astype(int)
    frame["time"] = file["agekdbrn"].astype(float).where(frame["event"] == 1, file["age"].astype(float))
    frame.attrs = {}
    return with_design(frame, file["wtssall"], file["vstrat"], file["vpsu"]).dropna(subset="time")


def totals(frame):
    """Stand-ins for population counts: the shares among those who answered, times the sum of the weights."""
    sums = {name: frame.groupby(name, observed=True)["w"].sum() for name in ("sex", "race", "education")}
    return {name: (own * frame["w"].sum() / own.sum()).to_dict() for name, own in sums.items()}


def our_jobs(frame):
    """By the names that whole_jobs.R has for them: a title, and the call on a design."""

    def chain(design, **adjustment):
        adjusted = design.replicate("jackknife").adjust_nonresponse("responded == 1", **adjustment)
        return adjusted.trim(CAP).calibrate(totals(frame), "raking").mean("bmi")

    def margins(design):
        return design.glm("I(bmi >= 30) ~ age + sex + poverty + education + race", "binomial").margins("race")

    return {
        "ordinal": ("ordinal model", lambda d: d.glm(f"education ~ {TERMS}", "ordinal")),
        "multinomial": ("multinomial model", lambda d: d.glm(f"marital ~ {TERMS}", "multinomial")),
        "cox": ("Cox model", lambda d: d.cox("sex + race + educ + maeduc + paeduc + sibs", "time", "event")),
        "margins": ("margins", margins),
        "table": ("Table 1", lambda d: d.describe(AMOUNTS + CATEGORIES, by="sex")),
        "classes": ("jackknife of nonresponse classes, trimming, raking", partial(chain, classes="race")),
        "model": ("jackknife of a response model, trimming, raking", partial(chain, model="age + sex + race")),
    }


def our_answer(frame, name, imputed):
    design = si.Design(frame, "w", "stratum", "psu")
    if imputed:
        design = design.impute(si.PMM(), list(frame.columns[frame.isna().any()]), seed=1)
    figures = our_jobs(frame)[name][1](design).to_frame()
    return figures.query("statistic == 'mean' and group == 'Overall'") if name == "table" else figures


def svy_table_one(sample):
    for by in ("sex", None):
        means = sample.estimation.mean(AMOUNTS, by=by)
        sample.estimation.cov([(name, name) for name in AMOUNTS], by=by)
        sample.estimation.quantile(AMOUNTS, by=by)
        sample.estimation.prop(CATEGORIES, by=by)
    for name in AMOUNTS:
        sample.categorical.ttest(name, group="sex")
        sample.categorical.ranktest(name, group="sex", score="kruskal-wallis")
    for name in CATEGORIES:
        sample.categorical.tabulate(name, "sex")
    return [mean.estimates[0].est for mean in means]


def svy_margins(sample, races):
    terms = ["age", svy.Cat("sex"), "poverty", svy.Cat("education"), svy.Cat("race")]
    return sample.glm.fit("obese", x=terms, family="binomial").margins(at={"race": races}).margin


def svy_chain(sample, frame):
    adjusted = sample.weighting.create_jk_wgts().weighting.adjust("status", "race")
    raked = adjusted.weighting.trim(CAP).weighting.rake(controls=totals(frame))
    return raked.estimation.mean("bmi", **BY_REPLICATES).estimates[0].est


def in_svy(frame, name):
    """Its time and its estimates, or None where it has no such method."""
    jobs = {
        "margins": partial(svy_margins, races=list(frame["race"].cat.categories)),
        "table": svy_table_one,
        "classes": partial(svy_chain, frame=frame),
    }
    if name not in jobs:
        return None
    added = {"obese": (frame["bmi"] >= 30).astype(int), "status": np.where(frame["responded"], "rr", "nr")}
    table = pl.from_pandas(frame.assign(**added).astype(dict.fromkeys(["sex", *CATEGORIES], str)))
    seconds, estimate = timed(lambda: jobs[name](svy.Sample(table, svy.Design(stratum="stratum", psu="psu", wgt="w"))))
    return {"seconds": seconds, "estimate": estimate}


def last_line(command, **options):
    return json.loads(subprocess.run(command, capture_output=True, check=True, **options).stdout.splitlines()[-1])


def in_r(frame, names, imputed):
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(path := Path(folder, "data.csv"), index=False)
        script = Path(__file__).with_suffix(".R")
        return last_line([rscript("mice"), script, path, "imputed" if imputed else "complete", *names])


def distance(figures, estimates, most):
    """Of the estimates, in our standard errors. Past the `most`, the benchmark is void."""
    gap = np.max(np.abs(figures["estimate"].to_numpy() - np.ravel(estimates)) / figures["se"].to_numpy())
    if not gap <= most:
        raise AssertionError(f"The estimates differ by {gap:.2g} standard errors: {figures} against {estimates}")
    return f"estimates within {max(gap, 0.001):.1g} SE"


def against_peers(label, frame, names, imputed=False, most=0.01):
    """`most` is how many standard errors the estimates may differ by."""
    for name, in_survey in in_r(frame, names, imputed).items():
        seconds, figures = timed(partial(our_answer, frame, name, imputed))
        fitter = "nnet's fit alone" if name == "multinomial" else "survey"
        peers = {f"mice, {fitter}, mitools" if imputed else f"R, {fitter}": in_survey}
        if not imputed and (found := in_svy(frame, name)):
            peers["svy"] = found
        checks = {peer: distance(figures, own["estimate"], most) for peer, own in peers.items()}
        peer = min(peers, key=lambda one: peers[one]["seconds"])
        check = checks[peer]
        if name != "multinomial":
            check += f"; R's SEs {agreement(figures['se'], in_survey['se'], 0.4 if imputed else 0.15)}"
        title = f"{label}, {'imputed' if imputed else 'complete'}: {our_jobs(frame)[name][0]}"
        yield Result(title, seconds, peer, peers[peer]["seconds"], 5 if imputed else 2, check)


def in_groups(frame):
    """1,000 groups, of rows dealt out in turn."""
    return frame.assign(group=np.arange(len(frame)) % 1000).reset_index(drop=True)


def release_cases():
    """Each case's title, its data, its job in release_jobs.py, its target, and the tolerance of its standard errors."""
    file = si.datasets.load("nhanes3").dropna(subset=["PEPMNK1R", "BMPWTLBS"])
    columns = file[["PEPMNK1R", "HSAGEIR", "BMPWTLBS"]].set_axis(["pressure", "age", "weight"], axis=1)
    people = in_groups(with_design(columns, file["WTPFHX6"], file["SDPSTRA6"], file["SDPPSU6"]))
    homes = agency_file("acs2015_wa.rda").dropna(subset=["TEN", "HINCP"])
    homes = in_groups(homes.assign(owned=(homes["TEN"].astype(float) <= 2).astype(int), income=homes["HINCP"].rank()))
    return [
        ("NHANES 2017-2018: a logistic model on an imputed design", adults(), "imputed_logistic", 3, 0.2),
        ("NHANES III: a linear model in 1,000 groups", people, "linear_groups", 5, 1e-6),
        ("NHANES III: the same with a jackknife", people, "linear_groups_jackknife", 5, 1e-6),
        ("ACS: a logistic model in 1,000 groups", homes, "logistic_groups", 5, 1e-6),
        ("ACS: the same with its 80 replicates", homes, "logistic_groups_replicates", 5, 0.01),
    ]


def against_release():
    environment = os.environ | {"PYTHONPATH": os.environ["SURVEYIMPUTE_RELEASE"]}
    for title, frame, job, target, tolerance in release_cases():
        with tempfile.TemporaryDirectory() as folder:
            frame.to_parquet(path := Path(folder, "data.parquet"))
            theirs = last_line([sys.executable, release_jobs.__file__, job, path], env=environment)
            ours = release_jobs.measured(job, pd.read_parquet(path))
        check = agreement(ours["se"], theirs["se"], tolerance)
        yield Result(title, ours["seconds"], "release 0.1.0", theirs["seconds"], target, check)


def results():
    warnings.simplefilter("ignore")
    yield from against_release()
    nhanes, gss = adults(), first_births()
    models, chains = ["ordinal", "multinomial", "margins", "table"], ["classes", "model"]
    measured = nhanes.dropna(subset="education").assign(responded=lambda frame: frame["bmi"].notna().astype(int))
    yield from against_peers("NHANES 2017-2018", nhanes.dropna(), models)
    # R shares out trimmed weight equally, where we do so in proportion.
    yield from against_peers("NHANES 2017-2018", measured, chains, most=0.2)
    yield from against_peers("GSS 2018", gss.dropna(), ["cox"])
    yield from against_peers("NHANES 2017-2018", nhanes, models + chains, imputed=True, most=1.5)
    yield from against_peers("GSS 2018", gss, ["cox"], imputed=True, most=1.5)
