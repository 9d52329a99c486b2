"""How often the t and skew intervals cover a coefficient that one PSU carries: that of race 3 in NHANES II.

    python benchmarks/leverage.py

Three simulations keep the file's rows and draw the outcome anew. The fourth draws its PSUs with replacement.
"""

import warnings

import numpy as np
import pandas as pd
from scipy import special

import surveyimpute as si

SAMPLES, TERM = 500, "C(race)[T.3]"
DATA = si.datasets.load("nhanes2")[["highbp", "race", "diabetes", "finalwgt", "stratid", "psuid"]].dropna()
PSU = DATA.groupby(["stratid", "psuid"]).ngroup().to_numpy()
PSUS, IS_OTHER = PSU.max() + 1, (DATA["race"] == 3).to_numpy()


def model(data, interval="wald"):
    design = si.Design(data, "finalwgt", "stratid", "psuid")
    return design.glm("highbp ~ C(race) + diabetes", "binomial", interval=interval)


def new_outcomes(shared, of_race):
    """The true coefficient, and a function that draws a sample. PSUs have normal effects with these spreads."""
    log_odds = special.logit(model(DATA).predict(DATA).estimate.to_numpy())
    points, masses = np.polynomial.hermite_e.hermegauss(20)
    spread = np.hypot(shared, of_race * IS_OTHER)
    chances = np.average(special.expit(log_odds[:, None] + spread[:, None] * points), axis=1, weights=masses)

    def draw(rng):
        effects = shared * rng.normal(size=PSUS)[PSU] + of_race * rng.normal(size=PSUS)[PSU] * IS_OTHER
        return DATA.assign(highbp=rng.logistic(size=len(DATA)) < log_odds + effects)

    return model(DATA.assign(highbp=chances)).estimate[TERM], draw


def new_psus(rng):
    drawn = [np.flatnonzero(psu == PSU) for psu in rng.integers(PSUS, size=PSUS)]
    psus = np.arange(PSUS).repeat([len(rows) for rows in drawn])
    return DATA.iloc[np.concatenate(drawn)].assign(stratid=psus // 2, psuid=psus % 2)


def coverage(truth, draw):
    rng, covered = np.random.default_rng(0), []
    for _ in range(SAMPLES):
        sample = draw(rng)
        limits = {interval: model(sample, interval).confint().loc[TERM] for interval in ("wald", "skew")}
        covered.append({interval: low <= truth <= high for interval, (low, high) in limits.items()})
    return 100 * pd.DataFrame(covered).mean()


if __name__ == "__main__":
    warnings.simplefilter("ignore", si.SurveyWarning)
    cases = {
        "independent outcomes": new_outcomes(0, 0),
        "PSU effects": new_outcomes(0.35, 0),
        "PSU effects that differ for race 3": new_outcomes(0.35, 0.35),
        "PSUs drawn anew": (model(DATA).estimate[TERM], new_psus),
    }
    print(pd.DataFrame({name: coverage(*case) for name, case in cases.items()}).T.round(1))
