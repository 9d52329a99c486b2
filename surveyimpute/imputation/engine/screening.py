"""The default predictors: which columns are left out, and why."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...arrays import Bools, Floats, Ints, frozen
from ...data.variable import Variable
from ..kernels.association import share_along_curve, share_between_values
from .recoding import MOST_INDICATORS
from .shapes import FEW_VALUES, Shape

MOST_LEVELS = MOST_INDICATORS
_FEWEST_IDENTIFIERS = 10
MOST_PREDICTORS = 30
_MOST_GROUPINGS = 6
SCREENING_ROWS = 20_000
_IDENTIFIER = re.compile(r"(?i:^(seqn|serial(no)?|caseid|key|index|(.*[_. ])?id(_.*)?|unnamed.*)$)|[a-z]I[dD]$")
_WEIGHT = re.compile(r"wt|wgt|weight|brr|rep|fstr|jk", re.IGNORECASE)
_FEWEST_UNSEEN = 30


@dataclass(frozen=True, eq=False)
class Candidate:
    """A column over the rows used for screening. `values` has NaN for a blank, and codes if there are `levels`."""

    name: Any
    values: Floats
    levels: int

    @classmethod
    def of(cls, variable: Variable, rows: Ints) -> "Candidate":
        taken = variable.take(rows)
        return cls(variable.name, taken.floats, 0 if taken.labels is None else len(taken.labels))

    @cached_property
    def blank(self) -> Bools:
        return np.isnan(self.values)

    @cached_property
    def shape(self) -> Shape:
        return Shape.of(self.values)

    @cached_property
    def codes(self) -> Ints:
        return self.shape.codes(self.values)

    @cached_property
    def lines(self) -> Floats:
        """The values with any wild ones pulled in and, if they are skewed, their normal scores."""
        tamed = self.shape.tamed(self.values)
        return np.array([tamed, self.shape.scores(self.values)] if self.shape.is_skewed else [tamed])

    def terms(self, rows: Bools) -> Floats:
        """Over these rows, the last of `lines` or the indicators of a few values, with variance 1 and 0 for a blank."""
        known, shape = ~self.blank[rows], self.shape
        common = np.flatnonzero(shape.counts >= shape.counts.sum() / FEW_VALUES / 4)
        by_value = len(shape.values) > 2 and (self.levels or len(shape.values) <= FEW_VALUES)
        terms = (self.codes[rows] == common[:, None]).astype(float) if by_value else self.lines[-1:, rows]
        if not known.any():
            return terms[:0]
        terms = np.where(known, terms - terms[:, known].mean(axis=1, keepdims=True), 0)
        spreads = terms.std(axis=1)
        return terms[spreads > 0] / spreads[spreads > 0, None]


class Score(NamedTuple):
    candidate: Candidate
    width: int
    evidence: float
    share: float  # of the response's variance


def unusable(candidate: Candidate, weights: Floats | None) -> str | None:
    """Why this column can predict nothing, if so."""
    known = ~candidate.blank
    seen = candidate.values[known]
    distinct = len(candidate.shape.values)
    if distinct < 2:
        return "constant"
    many = distinct > MOST_INDICATORS and not candidate.shape.may_be_codes
    if candidate.levels and (many or distinct > max(len(seen) / 2, 10)):
        return "identifier" if distinct > 0.9 * len(seen) else "too many categories"
    if candidate.levels:
        return None
    if distinct > _FEWEST_IDENTIFIERS and _IDENTIFIER.search(str(candidate.name)) and not (seen % 1).any():
        return "identifier"
    if weights is not None and known.mean() > 0.5 and seen.min() >= 0 and weights[known].std() > 0:
        # The name alone cannot tell a survey weight from a body weight.
        correlation = np.corrcoef(seen, weights[known])[0, 1]
        alike = correlation > 0.9 or (correlation > 0.3 and 0.75 < seen.sum() / weights[known].sum() < 1.33)
        if (correlation > 1 - 1e-9 and distinct > 10) or (alike and _WEIGHT.search(str(candidate.name))):
            return "another weight"
    return None


def unfit(target: Candidate, applies: Bools, candidate: Candidate, recoded: bool) -> str | None:
    """Why a column that is not itself being imputed cannot predict this target, if so."""
    if candidate.levels > MOST_INDICATORS and not recoded and len(candidate.shape.values) > MOST_INDICATORS:
        return "too many categories"
    recipients, donors = target.blank & applies, ~target.blank & applies
    together = np.count_nonzero(candidate.blank & recipients) / max(int(recipients.sum()), 1)
    if together >= 0.9:
        return "blank with the target"
    if np.count_nonzero(candidate.blank & applies) > 0.5 * np.count_nonzero(applies):
        return "mostly blank"
    seen = candidate.values[donors & ~candidate.blank]
    if len(seen) and seen.min() == seen.max():
        return "constant among respondents"
    if 0 < candidate.levels <= MOST_INDICATORS:
        # The model knows nothing of such a category, and would give its rows the fills of some other.
        answered = np.bincount(seen.astype(np.intp), minlength=candidate.levels) > 0
        unseen = np.count_nonzero(~answered[candidate.values[recipients & ~candidate.blank].astype(np.intp)])
        if unseen >= max(_FEWEST_UNSEEN, recipients.sum() / 3):
            return "no respondent in the blanks' categories"
    if together > 0.5 and _explained(candidate, donors, response_of(target, donors)).share > 0.95:
        return "restates the target"
    return None


def ranked(rows: Bools, response: Floats, candidates: Sequence[Candidate]) -> list[Score]:
    """Best first, by n R^2 less twice the number of terms."""
    places, by_row = np.flatnonzero(rows), np.ascontiguousarray(response.T)
    scores = [_scored(candidate, places, by_row) for candidate in candidates]
    return sorted(scores, key=lambda score: -score.evidence)


def strongest(target: Candidate, candidates: Sequence[Candidate], count: int) -> list[Any]:
    scores = ranked(~target.blank, response_of(target, ~target.blank), candidates)
    return [score.candidate.name for score in scores[:count]]


def choose(target: Candidate, applies: Bools, candidates: Sequence[Candidate]) -> tuple[list[Any], dict[Any, str]]:
    """As many predictors as the respondents can support, best first, and the reasons for leaving out the rest."""
    donors = ~target.blank & applies
    response = response_of(target, donors)
    scores = ranked(donors, response, candidates)
    left_out = {s.candidate.name: "identifier" for s in scores if s.evidence < 10 and _counts_rows(s.candidate)}
    left_out |= {s.candidate.name: "too many categories" for s in scores if s.evidence < 0 and _is_many(s.candidate)}
    scores = [score for score in scores if score.candidate.name not in left_out]
    equations = len(response) if target.levels else 1
    room = min(2 * MOST_PREDICTORS, max(donors.sum() / max(8, 3 * equations), 8))
    if len(scores) <= MOST_PREDICTORS and sum(score.width for score in scores) <= room:
        return [score.candidate.name for score in scores], left_out
    # Every fifth place goes to the best predictor of the blanks, which guards against bias.
    absence = ranked(applies, _standardised(target.blank[applies][None]), [score.candidate for score in scores])
    places = {score[:2]: 4 * i + 3.5 for i, score in enumerate(absence) if score.evidence > 10}
    threshold = 2 * np.log(len(scores)) if len(scores) > MOST_PREDICTORS else -np.inf
    for i, score in enumerate(scores):
        if score.evidence > threshold:
            places[score[:2]] = min(i, places.get(score[:2], np.inf))
    chosen: list[Any] = []
    for candidate, width in sorted(places, key=places.__getitem__):
        if width <= room and len(chosen) < MOST_PREDICTORS:
            chosen.append(candidate.name)
            room -= width
    # Analysts compare on columns such as sex, which cost little to keep however weak they look.
    spare = [s.candidate for s in scores if s.candidate.name not in chosen and _is_grouping(s.candidate, applies)]
    chosen += [candidate.name for candidate in spare[: min(_MOST_GROUPINGS, donors.sum() // (100 * equations))]]
    weaker = [score.candidate.name for score in scores if score.candidate.name not in chosen]
    return chosen, left_out | dict.fromkeys(weaker, "weaker than those chosen")


def influence(target: Candidate, predictor: Candidate) -> float:
    """Roughly, the share of the target's variance that passes through the predictor's own blanks."""
    donors, blank = ~target.blank, predictor.blank
    together = blank[target.blank].mean() if target.blank.any() else 0.0
    return float(_explained(predictor, donors, response_of(target, donors)).share * max(blank.mean(), together))


def response_of(target: Candidate, rows: Bools) -> Floats:
    """The indicators of a category. A number of few values may be one too, so it has them beside itself."""
    count = len(target.shape.values)
    parts = [] if target.levels else [target.lines[-1:, rows]]
    if target.levels or (2 < count <= FEW_VALUES and target.shape.may_be_codes):
        parts.append(target.codes[rows] == np.arange(count)[:, None])
    return np.vstack([_standardised(part) for part in parts]) / np.sqrt(len(parts))


def _is_grouping(candidate: Candidate, rows: Bools) -> bool:
    """Whether it is complete, and splits the rows into a few sizeable groups."""
    if (candidate.blank & rows).any():
        return False
    counts = np.bincount(candidate.codes[rows])
    counts = counts[counts > 0]
    return bool(len(counts) <= 4 and counts.max() <= 0.75 * counts.sum())


def _is_many(candidate: Candidate) -> bool:
    return candidate.levels > 0 and len(candidate.shape.values) > MOST_INDICATORS


def _counts_rows(candidate: Candidate) -> bool:
    values = candidate.values
    return len(candidate.shape.values) == len(values) >= 30 and not (values % 1).any()


def _standardised(rows: Any) -> Floats:
    """Centred, with a total sum of squares of 1."""
    centred = rows - rows.mean(axis=1, keepdims=True) if rows.size else rows.astype(float)
    return centred / (np.sqrt((centred**2).sum()) or 1.0)


def _explained(candidate: Candidate, rows: Bools, response: Floats) -> Score:
    return ranked(rows, response, [candidate])[0]


def _scored(candidate: Candidate, rows: Ints, response: Floats) -> Score:
    """How well a curve in the candidate, or else a mean for each of its values, explains the response."""
    n, count = len(rows), len(candidate.shape.values)
    if n - np.count_nonzero(candidate.blank.take(rows)) < 3:
        return Score(candidate, 1, -2.0, 0.0)
    scores = []
    if not candidate.levels:
        share = max(share_along_curve(line, count > 2, rows, response) for line in candidate.lines)
        scores.append(Score(candidate, 1, n * share - 2, share))
    if candidate.levels or candidate.shape.may_be_codes:
        share, occurring = share_between_values(frozen(candidate.values), candidate.codes, count, rows, response)
        df = max(occurring - 1, 1)
        if 0 < candidate.levels <= MOST_INDICATORS:
            scores.append(Score(candidate, df, n * share - 2 * df, share))
        else:
            # Shrunk effects are one term, and need only stand out from what chance would give them.
            scores.append(Score(candidate, 1, n * share - df - min(df, 3 * (2 * df) ** 0.5), share - df / n))
    return max(scores, key=lambda score: score.evidence)
