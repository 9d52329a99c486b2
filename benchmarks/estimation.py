"""Design-based estimates against svy, each from its own kind of DataFrame to the answer."""

import warnings

import numpy as np
import polars as pl
import svy
from timing import Result, agreement, survey, timed

import surveyimpute as si

NHANES = {"SDPSTRA6": "stratum", "SDPPSU6": "psu", "WTPFHX6": "w", "BMPWTLBS": "y", "PEPMNK1R": "y2", "TCP": "y3"}
THREE = ["y", "y2", "y3"]
CHAIN, CAP = "nonresponse, trimming, raking, mean", 80.0
BY_REPLICATES = {"method": "replication", "variance_center": "estimate"}


def errors(result):
    """The standard errors in any of svy's results."""
    if isinstance(result, list | svy.EstimateList):
        return np.concatenate([errors(part) for part in result])
    table = result.to_polars()
    return table["se" if "se" in table.columns else "std_err"].to_numpy()


def jobs(frame):
    """Each job's name, our call on a design, svy's on a sample, and the tolerance of their standard errors."""
    counts = {name: (frame.groupby(name)["w"].sum() * 1.1).to_dict() for name in ("kind", "g50") if name in frame}

    def alike(ours, theirs, *arguments, **named):
        def their_call(sample, **options):
            return getattr(sample.estimation, theirs)(*arguments, **named, **options)

        return lambda design: getattr(design, ours)(*arguments, **named), their_call, 1e-6

    def model(response, family, link=None):
        def their_call(sample, method=None, **_):
            return sample.glm.fit(response, x=["x1", "x2"], family=family, link=link, method=method)

        return lambda design: design.glm(f"{response} ~ x1 + x2", family, link), their_call, 0.01

    def their_chain(sample, **options):
        adjusted = sample.weighting.adjust("status", "kind")
        return adjusted.weighting.trim(CAP).weighting.rake(controls=counts).estimation.mean("y", **options)

    return {
        "means": alike("mean", "mean", THREE),
        "total": alike("total", "total", "y"),
        "ratio": alike("ratio", "ratio", "y", "y2"),
        "shares": alike("proportion", "prop", "kind"),
        "domain mean": (
            lambda d: d.mean("y", where="x1 > 0"),
            lambda s, **o: s.estimation.mean("y", where=svy.col("x1") > 0, **o),
            1e-6,
        ),
        "50 groups": alike("mean", "mean", "y", by="g50"),
        "5,000 groups": alike("mean", "mean", "y", by="g5000"),
        # Under replicates, svy replicates the median itself, where we use Woodruff's interval.
        "median": (lambda d: d.quantile("y", 0.5), lambda s, **o: s.estimation.median("y", **o), 0.4),
        "linear model": model("y", "gaussian"),
        "logistic model": model("event", "binomial"),
        "Poisson model": model("visits", "poisson"),
        "gamma model": model("y3", "gamma", "log"),
        "Rao-Scott test": (
            lambda d: d.chisq("kind", "event"),
            lambda s, method=None, **_: s.categorical.tabulate("kind", "event", method=method),
            1e-6,
        ),
        "t test": (
            lambda d: d.mean("y", by="event").contrast(1, 0),
            lambda s, method=None, **_: s.categorical.ttest("y", group="event", method=method),
            1e-6,
        ),
        "post-stratification, mean": (
            lambda d: d.calibrate({"kind": counts["kind"]}).mean("y"),
            lambda s, **o: s.weighting.poststratify(counts["kind"], cells="kind").estimation.mean("y", **o),
            0.05,
        ),
        "raking, mean": (
            lambda d: d.calibrate(counts, "raking").mean("y"),
            lambda s, **o: s.weighting.rake(controls=counts).estimation.mean("y", **o),
            0.05,
        ),
        CHAIN: (
            lambda d: d.adjust_nonresponse("status == 'rr'", "kind").trim(CAP).calibrate(counts, "raking").mean("y"),
            their_chain,
            0.05,
        ),
    }


def compare(label, frame, name, method=None, target=2, clustered=True):
    ours, theirs, tolerance = jobs(frame)[name]
    if name == CHAIN:
        responded = np.random.default_rng(1).logistic(size=len(frame)) < 1.2 + 0.3 * frame["kind"]
        frame = frame.assign(status=np.where(responded, "rr", "nr"))
    psu, table = "psu" if clustered else None, pl.from_pandas(frame)
    if not clustered and method:
        table = table.with_row_index("row")

    def our_job():
        design = si.Design(frame, "w", "stratum", psu)
        return ours(design.replicate(method, seed=1) if method else design)

    def their_job():
        sample = svy.Sample(table, svy.Design(stratum="stratum", psu=psu or ("row" if method else None), wgt="w"))
        if method is None:
            return theirs(sample)
        made = getattr(
            sample.weighting, f"create_{ {'jackknife': 'jk', 'bootstrap': 'bs', 'brr': 'brr'}[method] }_wgts"
        )
        return theirs(made(), **BY_REPLICATES)

    with warnings.catch_warnings(action="ignore"):
        (our_time, our_answer), (their_time, their_answer) = timed(our_job), timed(their_job)
    # Bootstraps differ at random, and balanced half-samples with their Hadamard matrix.
    tolerance = max(tolerance, {"bootstrap": 0.25, "brr": 0.02}.get(method, 0))
    if name == "Rao-Scott test":
        check = agreement(our_answer.statistic, their_answer.stats.f.value, tolerance)
    else:
        check = agreement(our_answer.to_frame()["se"], errors(their_answer), tolerance)
    return Result(f"{label}: {f'{method}, ' if method else ''}{name}", our_time, "svy", their_time, target, check)


def nhanes_results():
    frame = (
        si.datasets.study_rows("nhanes3")
        .rename(columns=NHANES)[list(NHANES.values())]
        .astype({"stratum": int, "psu": int})
    )
    frame["psu"] += 2 * frame["stratum"]
    yield compare("NHANES III", frame, "means")
    yield compare("NHANES III", frame, "means", "jackknife", 5)
    yield compare("NHANES III", frame, "means", "bootstrap", 5)
    yield compare("NHANES III, rows as units", frame, "means", "jackknife", 50, clustered=False)


def results():
    small, usual, large = survey(200, strata=5), survey(8000), survey(1_000_000)
    for name in ("means", "median", "logistic model"):
        yield compare("200 rows", small, name)
    for name in [name for name in jobs(usual) if name != "5,000 groups"]:
        yield compare("8,000 rows", usual, name)
    for method in ("jackknife", "brr", "bootstrap"):
        for name in [name for name in jobs(usual) if name != "5,000 groups"]:
            yield compare("8,000 rows", usual, name, method)
    yield compare("100,000 rows", survey(100_000), "5,000 groups")
    for name in [name for name in jobs(large) if name != "5,000 groups"]:
        yield compare("1,000,000 rows", large, name, target=10 if name == "50 groups" else 2)
    yield compare("1,000,000 rows", large, "means", "jackknife", 20)
    yield compare("1,000,000 rows", large, "means", "brr")
    yield compare("1,000,000 rows", large, CHAIN, "jackknife")
    yield compare("1,000,000 rows as units", large, "means", clustered=False)
    yield compare("1,000,000 rows as units", large, "50 groups", clustered=False)
    many = survey(1_000_000, strata=20, psus=5000, text=True)
    for name in ("means", "50 groups"):
        yield compare("1,000,000 rows, text labels, 5,000 PSUs a stratum", many, name)
    yield compare("100,000 rows, 500 columns", survey(100_000, extra=487), "means")
    largest = survey(10_000_000)
    for name in ("means", "median"):
        yield compare("10,000,000 rows", largest, name)
