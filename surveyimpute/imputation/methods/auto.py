"""The imputer that chooses its models from the data."""

from dataclasses import dataclass, replace

import numpy as np

from ...arrays import Floats, Ints
from ..base import Column, ColumnTask, Imputer
from ..kernels.balance import balanced_in_leaves
from ..kernels.bins import Binning, cut_points
from ..kernels.donors import class_donors
from ..kernels.matching import draw_by_posterior
from ..kernels.multinomial import Multinomial, tune_multinomial
from ..kernels.trees import Growth, grow
from .balanced import BalancedMatching, tune_balanced
from .stacking import Candidate, best_shares

_MATCHING, _TREES, _LOGIT = "balanced matching", "trees", "multinomial logit"
_FEWEST_DONORS = 50  # to compare models on
_LEAF = 10
_FAVOUR = 1.5  # multiplies the gain of a split on a prediction of the target
_MOST_LOGIT_COEFFICIENTS = 600
_CHANCES_OF_A_BLANK = (0.02, 0.9)  # a linear probability is kept within these


@dataclass(frozen=True)
class Auto(Imputer):
    """Choose and mix models for each column by how well they predict respondents who resemble the nonrespondents.

    Every fill is a respondent's value. The candidates are balanced matching on several predictions of the target,
    trees that may split on those predictions, and for categories a multinomial logit. They are compared by a
    cross-validated score of the whole predicted distribution: the continuous ranked probability score for numbers,
    and the Brier score for categories. A respondent counts by its weight times its odds of being blank.

    The shares are chosen once, on the full sample, and are in the imputed design's `measures`. A column with fewer
    than 50 respondents, or fewer blanks than the square root of its rows, gets balanced matching alone.

    Parameters
    ----------
    weighted : bool, default True
        Whether the models use the design: its weights, strata and PSUs.

    Examples
    --------
    >>> design = si.Design(si.datasets.load("nhanes2"), "finalwgt", "stratid", "psuid")
    >>> imputed = design.impute(si.Auto(), "zinc", seed=1)
    >>> round(sum(imputed.measures.values()), 6)
    1.0
    """

    def tune_column(self, task: ColumnTask, rng: np.random.Generator) -> "Mixture":
        matching = tune_balanced(task, curved=True)
        candidates: dict[str, Candidate] = {_MATCHING: matching}
        # With so few blanks, even an error of a whole standard deviation in each fill is under one standard error.
        few_blanks = len(task.recipients) ** 2 < len(task.donors) + len(task.recipients)
        if few_blanks or len(task.donors) < _FEWEST_DONORS or not len(matching.model.terms):
            return Mixture(candidates, np.ones(1))
        candidates[_TREES] = _Trees.of(task, matching)
        if 0 < task.target.levels * (len(matching.model.terms) + 1) <= _MOST_LOGIT_COEFFICIENTS:
            candidates[_LOGIT] = _Logit(tune_multinomial(task, matching.model))
        # Where the score cannot tell, a plain number takes the quickest candidate, and other targets hedge.
        plain = not task.target.levels and len(matching.scales) == 1
        usual = np.eye(len(candidates))[0] if plain else np.full(len(candidates), 1 / len(candidates))
        importance, scale = _importance(task, matching), _damped(task, matching)
        return Mixture(candidates, best_shares(task, list(candidates.values()), usual, importance, scale, rng))

    def impute_column(self, task: ColumnTask, rng: np.random.Generator) -> Floats:
        mixture: Mixture = task.settings
        mixture.report(task)
        return task.y[mixture.draw(task, rng)]


@dataclass(frozen=True, eq=False)
class Mixture:
    candidates: dict[str, Candidate]
    shares: Floats

    def draw(self, task: ColumnTask, rng: np.random.Generator) -> Ints:
        """One candidate fills the whole column, so that a run fits only that one."""
        chosen = np.searchsorted(np.cumsum(self.shares[:-1]), rng.random(), side="right")
        return list(self.candidates.values())[chosen].draw(task, rng)

    def report(self, task: ColumnTask) -> None:
        """Log the shares, in place of those of the first round, which had fewer predictors."""
        shares = dict(zip(self.candidates, self.shares.tolist()))
        for name in (_MATCHING, _TREES, _LOGIT):
            label = f"share of {task.target.name} drawn by {name}"
            task.log.measures.pop(label, None)
            if name in shares:
                task.log.measures[label] = shares[name]


@dataclass(frozen=True, eq=False)
class _Trees:
    """A tree on a bootstrap sample, over the predictors and the coordinates of `matching`, which its leaves balance.

    Each split is the best among a random half of them.
    """

    matching: BalancedMatching
    binning: Binning

    @classmethod
    def of(cls, task: ColumnTask, matching: BalancedMatching) -> "_Trees":
        return cls(matching, Binning(cut_points(_for_trees(task, matching).x), None, False))

    def draw(self, task: ColumnTask, rng: np.random.Generator) -> Ints:
        widened = _for_trees(task, self.matching)
        sample = self.binning.sample(widened)
        sample.favour[-len(self.matching.scales) :] = _FAVOUR
        wanted = np.zeros(len(task.y), bool)
        wanted[task.recipients] = True
        growth = Growth(True, (len(sample.sizes) + 1) // 2, _LEAF, 2 * _LEAF, 0.0)
        rows, leaves, _ = grow(sample, growth, wanted, np.True_, rng)
        coordinates = widened.x[len(task.x) + 1 :]
        donors = balanced_in_leaves(rows, leaves, coordinates, sample.weights, wanted, self.matching.ridge, rng)
        return donors[task.recipients]


def _for_trees(task: ColumnTask, matching: BalancedMatching) -> ColumnTask:
    """The task with the strata's effects, then the coordinates, as further predictors."""
    fit = matching.fit(task)
    added = np.vstack([matching.key(fit.effects).take(task.strata), matching.coordinates(task, fit)[1]])
    predictors = (*task.predictors, *[Column("coordinate")] * len(added))
    return replace(task, x=np.vstack([task.x, added]), predictors=predictors, y=_damped(task, matching))


@dataclass(frozen=True, eq=False)
class _Logit:
    fit: Multinomial

    def draw(self, task: ColumnTask, rng: np.random.Generator) -> Ints:
        drawn = draw_by_posterior(replace(task, settings=self.fit), 1, rng)
        return task.donors[class_donors(task.y.take(task.donors), task.weights.take(task.donors), drawn, rng)]


def _importance(task: ColumnTask, matching: BalancedMatching) -> Floats:
    """The weights under which the respondents resemble the recipients."""
    if matching.nonresponse is None:
        return task.weights
    blank = matching.nonresponse.predict(task, np.arange(len(task.y)))[0].clip(*_CHANCES_OF_A_BLANK)
    return task.weights * blank / (1 - blank)


def _damped(task: ColumnTask, matching: BalancedMatching) -> Floats:
    """The respondents' categories, or their standardised numbers, plus the normal scores that damp heavy tails."""
    if task.target.levels:
        return task.y
    y = np.zeros(len(task.y))
    y[task.donors] = matching.key(matching.scores(task))
    return y
