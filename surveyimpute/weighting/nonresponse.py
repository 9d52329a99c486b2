"""From the user's arguments to the steps for unit nonresponse, and for a second phase of sampling."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..arrays import Bools, Floats
from ..data.expressions import Expression
from ..data.variables import Variables, as_names
from ..design.sample import Sample
from ..errors import Argument, SurveyError, listing, warn
from .adjustment import require_values
from .classes import Classes
from .response_model import ModelTerms
from .scores import Patterns
from .selection import ByClasses, ByModel, Purpose, SecondPhase, Selection

_ELIGIBILITY = Purpose("adjusted for unknown eligibility", "row of known eligibility", "class", "classes")
_RESPONSE = Purpose("adjusted for nonresponse", "respondent", "class", "classes")
_SECOND_PHASE = Purpose("subsampled", "selected row", "stratum", "strata")


def nonresponse(
    variables: Variables,
    sample: Sample,
    responded: str,
    classes: Any,
    model: str | None,
    eligible: str | None,
    unknown: str | None,
    terms: ModelTerms | None = None,
) -> list[Selection]:
    """Rows of unknown eligibility first give their weight to all others, and eligible nonrespondents then theirs.

    That is the order of Valliant, Dever and Kreuter (2018). `terms` are those of the `model`.
    """
    if classes is not None and model is not None:
        raise SurveyError(
            "Give ",
            Argument("classes"),
            " or ",
            Argument("model"),
            ", not both. Adjust twice to use one after the other.",
        )
    optional = {name: text for name, text in {"eligible": eligible, "unknown": unknown}.items() if text is not None}
    conditions = {name: _condition(name, text) for name, text in ({"responded": responded} | optional).items()}
    truth = {name: _truth(variables, name, condition) for name, condition in conditions.items()}
    deciding = [column for condition in conditions.values() for column in condition.columns]
    sampled, answered = sample.in_use, truth["responded"] == 1
    eligibility = truth.get("eligible", np.ones(len(sampled)))
    # To respond is to show that one is eligible.
    unresolved = sampled & ~answered & (np.isnan(eligibility) | (truth.get("unknown", 0) == 1))
    asked = sampled & ~unresolved & (eligibility != 0)
    _require_known(variables, "responded", truth["responded"], asked)
    phases = [(_RESPONSE, asked, asked & answered)]
    if unresolved.any():
        phases.insert(0, (_ELIGIBILITY, sampled, sampled & ~unresolved))
    steps: list[Selection] = []
    for purpose, pool, kept in phases:
        weights = steps[-1].weights if steps else sample.weights
        if terms is None:
            steps.append(_by_classes(ByClasses, variables, weights, pool, kept, purpose, classes, deciding))
        else:
            steps.append(_by_model(variables, weights, pool, kept, purpose, terms, deciding))
    return steps


def second_phase(variables: Variables, sample: Sample, selected: str, strata: Any) -> list[Selection]:
    condition, pool = _condition("selected", selected), sample.in_use
    truth = _truth(variables, "selected", condition)
    _require_known(variables, "selected", truth, pool)
    kept = pool & (truth == 1)
    step = _by_classes(SecondPhase, variables, sample.weights, pool, kept, _SECOND_PHASE, strata, condition.columns)
    drawn, sizes = (step.x.sums(rows.astype(float)) for rows in (kept, pool))
    if len(lonely := np.flatnonzero((drawn == 1) & (sizes > 1))):
        warn(
            f"Only one row was selected in {_quoted(step.classes.names(lonely[:6]))}, so the standard errors lack the "
            "second phase's variance there. Merge it with a neighbour in ",
            Argument("strata"),
            ".",
        )
    return [step]


def _condition(argument: str, text: Any) -> Expression:
    if not isinstance(text, str):
        raise SurveyError(
            Argument(argument),
            f' is a {type(text).__name__}, and not an expression. Give text, such as "status == 1", or the name of a '
            "column that is true or false.",
        )
    return Expression(text)


def _truth(variables: Variables, argument: str, condition: Expression) -> Floats:
    if imputed := variables.filled_inputs(condition.columns):
        raise SurveyError(
            Argument(argument, condition.text),
            f" reads the imputed column {imputed[0]!r}, but which rows keep a weight cannot rest on imputed values. "
            "Take this step before the imputation.",
        )
    return condition.truth(variables.__getitem__)


def _require_known(variables: Variables, argument: str, truth: Floats, rows: Bools) -> None:
    if (blank := np.isnan(truth) & rows).any():
        raise SurveyError(
            Argument(argument),
            f" is neither true nor false, because of blanks, in {variables.some_rows(blank)}. Say what a blank means, "
            'as in "status.notna() and status == 1".',
        )


def _require_some(kept: Bools, purpose: Purpose) -> None:
    if not kept.any():
        raise SurveyError(f"There is no {purpose.kept} among the rows that have a weight. Check the condition.")


def _by_classes(
    kind: type[ByClasses],
    variables: Variables,
    weights: Floats,
    pool: Bools,
    kept: Bools,
    purpose: Purpose,
    columns: Any,
    deciding: Sequence[Any],
) -> ByClasses:
    _require_some(kept, purpose)
    names = as_names(columns)
    remedy = "It must be known for the rows that lose their weight too. Give the blanks a value, or use other columns."
    require_values(variables, map(variables.categories, names), pool, f"{purpose.group} column", remedy)
    classes = Classes.by(variables, names)
    x = Patterns.classes(classes.of_row, classes.count)
    step = kind(weights, pool, kept, x, purpose, names, deciding, classes=classes)
    if len(empty := np.unique(classes.of_row[step.stranded])):
        raise SurveyError(
            f"There is no {purpose.kept} in {_quoted(classes.names(empty[:6]))}, so nobody can carry the weight of "
            f"{variables.some_rows(step.stranded)}. Merge each such {purpose.group} with a neighbour, or name fewer "
            "columns in ",
            Argument(purpose.argument),
            ".",
        )
    return step


def _by_model(
    variables: Variables,
    weights: Floats,
    pool: Bools,
    kept: Bools,
    purpose: Purpose,
    terms: ModelTerms,
    deciding: Sequence[Any],
) -> ByModel:
    _require_some(kept, purpose)
    remedy = "It must be known for nonrespondents too. Give the blanks a value, or leave it out of the model."
    require_values(variables, [variables[name] for name in terms.columns], pool, "response model's column", remedy)
    step = ByModel(weights, pool, kept, terms.patterns(len(variables)), purpose, terms.columns, deciding)
    if step.stranded.any():
        raise SurveyError(
            f"The response model gives no chance to {variables.some_rows(step.stranded)}, because no {purpose.kept} "
            "is like them, so nobody can carry their weight. Merge their category with a neighbour, or drop a term "
            "from ",
            Argument("model"),
            ".",
        )
    return step


def _quoted(names: Sequence[str]) -> str:
    return listing(f"({name})" for name in names)
