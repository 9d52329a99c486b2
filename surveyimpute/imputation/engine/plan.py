"""From a request to a chain that is ready to run, and from its outcome back to the data's cells."""

from collections.abc import Callable, Container
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np

from ...arrays import Floats, Ints
from ...data.expressions import Expression
from ...data.variable import Variable
from ...errors import Argument, SurveyError, listing
from ..method import Method
from ..tasks import LOG_WEIGHT, Column
from .edit_planning import EditPlanner
from .loop import Chain, Outcome
from .model import Derivation, Replicate, Step
from .plain import PlainDraw
from .predictors import Selection, Setting, select
from .recoding import MOST_INDICATORS, Transform
from .request import COLUMNS, WHERE, Request
from .shapes import Shape
from .skip_rules import Formula, SkipRule

# An incomplete predictor is filled anew in every run if its blanks matter this much. Others keep the pilot's draws.
_MINOR, _MOST_LIVE = 0.02, 4
_DILUTING_SHARE, _FEWEST_DONORS = 1 / 3, 30


@dataclass(frozen=True, eq=False)
class Plan:
    request: Request
    rows: Ints
    selection: Selection
    chain: Chain
    unit_weight: float  # the weight that the imputers see as 1

    @property
    def derivation_order(self) -> list[Any]:
        return [self.chain.columns[step.target].name for step in self.chain.derivations]

    def is_line(self, target: Any, name: Any) -> bool:
        """Whether a predictor is in the target's model as a number, so that its values have no effects of their own."""
        chain, position = self.chain, {column.name: j for j, column in enumerate(self.chain.columns)}
        j, own = position.get(name), position[target]
        if j is None or self.request.imputers[target].own_predictors is not None:
            return False
        if chain.columns[j].levels:
            return chain.columns[j].levels > MOST_INDICATORS and j not in chain.compared
        steps = [step for step in chain.recodings if own in step.targets and j in step.predictors]
        as_categories = any(Transform("codes", j) in chain.recodings[step][0].added for step in steps)
        return len(chain.shape(j).values) > 2 and not as_categories

    def cells(self) -> dict[Any, Ints]:
        """The rows of the data in which each output column is blank."""
        return {self.chain.columns[j].name: self.rows[self.chain.blank_rows[j]] for j in self.chain.outputs}

    def fills(self, outcome: Outcome) -> dict[Any, Floats]:
        names = {j: self.chain.columns[j].name for j in outcome.fills}
        return {names[j]: self.request.decode(names[j], values) for j, values in outcome.fills.items()}

    def replicate(self, weights: Floats, factors: Floats, fill_all: bool = False) -> Replicate:
        """From a replicate's weights and factors over all the data. It fills its own rows, unless `fill_all`."""
        if len(self.rows) < len(weights):
            weights, factors = weights.take(self.rows), factors.take(self.rows)
        return Replicate(weights / self.unit_weight, factors, slice(None) if fill_all else np.flatnonzero(factors))

    def tuned(self, rng: np.random.Generator, n_jobs: int) -> "Plan":
        """Run a pilot on the full sample. It fixes each step's settings, and the blanks of minor predictors."""
        chain, influence = self.chain, self.selection.influence
        live = [
            name for name in sorted(influence, key=influence.__getitem__)[-_MOST_LIVE:] if influence[name] >= _MINOR
        ]
        steps = [step for step in chain.steps if len(step.targets) == 1]
        settled = {
            j for step in steps for j in step.targets if j not in chain.outputs and chain.columns[j].name not in live
        }
        pilot = replace(chain, outputs=(*chain.outputs, *settled)).pilot(rng, n_jobs)
        if not settled:
            return self
        values = chain.values.copy()
        for j in settled:
            values[j, chain.blank_rows[j]] = pilot.fills[j]
        kept = [step for step in chain.later_rounds if step.targets[0] not in settled]
        first_round = _first_round(kept, values, chain.skip_rules)
        chain = replace(chain, values=values, first_round=first_round, later_rounds=tuple(kept))
        chain.pilot(rng, n_jobs)
        return replace(self, chain=chain)


def make_plan(request: Request, setting: Setting) -> Plan:
    rows, weights = setting.rows, setting.weights[setting.rows]
    request = _with_derived_inputs(request.with_classes_imputed())
    for name in request.imputers:
        _require_observed(request, name, rows[weights > 0])
    selection = select(request, setting)
    request = replace(request, unordered=selection.unordered)
    used = [name for names in selection.predictors.values() for name in names]
    names = list(
        dict.fromkeys([*request.imputers, *request.derived, *selection.auxiliaries, *used, *request.edits.numeric])
    )
    position = {name: j for j, name in enumerate(names)}
    encoded = [request.encode(name, rows, weights > 0) for name in names]
    design: tuple[int, ...] = ()
    if setting.base_weights is not None and np.ptp(log_weights := np.log(setting.base_weights[rows])) > 1e-9:
        design = (len(encoded),)
        encoded.append((Column(LOG_WEIGHT), log_weights - log_weights.mean()))
    columns, values = tuple(column for column, _ in encoded), np.array([floats for _, floats in encoded])

    def formula(evaluate: Callable[[Any], Floats]) -> Formula:
        def current(values: Floats, taken: Any) -> Floats:
            def lookup(name: str) -> Variable:
                if name in request.variables.assigned:
                    return request.variables.assigned[name].evaluate(lookup, len(rows[taken]))
                if name in request.imputers or name in request.derived:
                    return request.variables[name].with_floats(request.decode(name, values[position[name]]))
                return request.variables[name].take(rows[taken])

            return evaluate(lookup)

        return current

    def derivation(name: Any, expression: Expression) -> Derivation:
        labels = request.variable(name).labels

        def evaluate(lookup: Any) -> Floats:
            result = expression.evaluate(lookup)
            if labels is None:
                numbers = np.where(np.isfinite(result.numbers), result.numbers, np.nan)
                is_rounded = columns[position[name]].strictly_whole and name not in request.edits.sums
                return np.round(numbers) if is_rounded else numbers
            return result.floats_in(labels)

        inputs = tuple(position[source] for source in request.imputers if name in request.dependants(source))
        return Derivation(position[name], formula(evaluate), inputs)

    steps: list[Step | Derivation] = [*_steps(request, setting, selection, position, design, values)]
    steps += [derivation(name, expression) for name, expression in request.derived.items()]
    steps = _in_order(steps, request, position)
    skip_rules = {}
    for name, rule in request.applies.items():
        inputs = tuple(position[read] for read in request.variables.inputs(rule.columns) if read in request.imputers)
        skip_rules[position[name]] = SkipRule.of(formula(rule.truth), inputs, values, position[name], weights)
    strata = np.zeros(len(rows), np.intp) if setting.strata is None else setting.strata[rows].astype(np.intp)
    outputs = tuple(position[name] for name in [*request.imputers, *request.derived])
    unit_weight = float(weights[weights > 0].mean())
    chain = Chain(
        values=values,
        columns=columns,
        outputs=outputs,
        weights=weights / unit_weight,
        strata=strata,
        psus=None if setting.psus is None else setting.psus[rows].astype(np.intp),
        first_round=_first_round(steps, values, skip_rules),
        later_rounds=tuple(steps),
        skip_rules=skip_rules,
        draw_parameters=setting.draw_parameters,
        chosen_rounds=request.rounds,
        compared=frozenset(position[name] for name in request.compared if name in position),
    )
    chain = EditPlanner(request, chain, rows, position, formula).edited_chain()
    return Plan(request, rows, selection, chain, unit_weight)


def plain_draw(request: Request, name: Any, weighted: bool = True) -> Method:
    """A quick imputer that keeps the spread, for values that the user never sees."""
    return PlainDraw(in_classes=request.variable(name).labels is not None, weighted=weighted)


def _with_derived_inputs(request: Request) -> Request:
    """A predictor that was assigned from imputed columns must follow them, so it enters through those columns."""

    def expanded(names: list[Any]) -> list[Any]:
        inputs = {name: request.variables.inputs([name]) for name in names}
        found = [own if set(own) & set(request.imputers) else [name] for name, own in inputs.items()]
        return list(dict.fromkeys(name for group in found for name in group))

    predictors = None if request.predictors is None else expanded(request.predictors)
    added = {target: expanded(names) for target, names in request.added.items()}
    return replace(request, predictors=predictors, include=expanded(request.include), added=added)


def _require_observed(request: Request, name: Any, rows: Ints) -> None:
    seen = ~request.variables[name].blank[rows]
    if name in request.applies:
        seen &= request.applies[name].truth(request.variables.__getitem__)[rows] != 0
    if not seen.any():
        raise SurveyError(
            f"{name!r} has no observed value among the rows that may donate, so there is nothing to impute it from. "
            "Leave it out of ",
            COLUMNS,
            ", or check ",
            WHERE,
            ", ",
            Argument("applies"),
            " and the weights.",
        )


def _steps(
    request: Request,
    setting: Setting,
    selection: Selection,
    position: dict[Any, int],
    design: tuple[int, ...],
    values: Floats,
) -> list[Step]:
    """A step for each column, those with the fewest blanks first, or one for all the columns of a joint model."""
    kinds = set(request.imputers.values())
    only = next(iter(kinds))
    # A joint model fills its incomplete predictors itself; a donor of whole rows would be harder to find if it did.
    native = len(kinds) == 1 and only.joint and not only.whole_donors
    weighted = any(kind.weighted for kind in kinds)

    wanted = [(request.imputers[name], name, selection.predictors[name]) for name in request.imputers]
    for name, predictors in selection.auxiliaries.items():
        # Only a column that is filled before the joint model runs can be recoded for it.
        plain = request.variable(name).labels is not None or Shape.of(values[position[name]]).is_plain
        joins = native and (plain or not setting.recodes(only))
        wanted.append((only if joins else plain_draw(request, name, weighted), name, predictors))
    wanted.sort(key=lambda entry: np.isnan(values[position[entry[1]]]).sum())
    grouped: dict[tuple[Method, Any], tuple[list[int], list[int]]] = {}
    for imputer, name, predictors in wanted:
        targets, inputs = grouped.setdefault((imputer, None if imputer.joint else name), ([], []))
        targets.append(position[name])
        inputs += [position[predictor] for predictor in predictors]
        inputs += design if imputer.weighted and imputer.own_predictors is None else ()
    depth = _rule_depths(request, position)
    steps = []
    for (imputer, _), (targets, inputs) in grouped.items():
        targets.sort(key=lambda j: (depth.get(j, 0), j))
        others = tuple(j for j in dict.fromkeys(inputs) if j not in targets)
        steps.append(Step(imputer, tuple(targets), others, recoded=setting.recodes(imputer)))
    return steps


def _rule_inputs(request: Request, position: dict[Any, int]) -> dict[int, list[int]]:
    rules = {**request.derived, **request.applies}
    return {
        position[name]: [position[column] for column in request.variables.inputs(rule.columns) if column in position]
        for name, rule in rules.items()
    }


def _rule_depths(request: Request, position: dict[Any, int]) -> dict[int, int]:
    """How many rules stand between each column and the columns that depend on none."""
    inputs, depth = _rule_inputs(request, position), dict[int, int]()
    try:
        for j in TopologicalSorter(inputs).static_order():
            depth[j] = 1 + max(depth[k] for k in inputs[j]) if inputs.get(j) else 0
    except CycleError as error:
        names = [name for name, j in position.items() if j in error.args[1]]
        raise SurveyError(
            "The rules in ",
            Argument("applies"),
            " and ",
            Argument("derived"),
            f" for {listing(map(repr, names))} depend on themselves. Write each in terms of other columns.",
        ) from error
    return depth


def _in_order(steps: list[Step | Derivation], request: Request, position: dict[Any, int]) -> list[Step | Derivation]:
    """Filter questions come before those that they lead to, and inputs before what is derived from them."""
    depth = _rule_depths(request, position)
    return sorted(steps, key=lambda step: min(depth.get(j, 0) for j in step.targets))


def _first_round(
    steps: list[Step | Derivation], values: Floats, with_skip_rules: Container[int]
) -> tuple[Step | Derivation, ...]:
    """Draws leave out the predictors that are still unfilled. Deterministic fills start from means, as published."""
    unfilled = {j for step in steps for j in step.targets}
    drawn = {j for step in steps if isinstance(step, Step) for j in step.targets if j not in with_skip_rules}
    first = []
    for step in steps:
        if isinstance(step, Step) and step.imputer.draws and step.imputer.own_predictors is None:
            step = replace(step, predictors=tuple(j for j in step.predictors if j not in unfilled))
            if not step.imputer.joint:
                step = replace(step, observed=_best_observed(step, [j for j in step.predictors if j in drawn], values))
        first.append(step)
        unfilled -= set(step.targets)
    return tuple(first)


def _best_observed(step: Step, filled: list[int], values: Floats) -> tuple[int, ...]:
    """The predictors whose first fills, drawn without the target, would hide much of their relation to it."""
    donors, chosen = ~np.isnan(values[step.targets[0]]), []
    for j in filled:
        having = donors & ~np.isnan(values[j])
        if max(_FEWEST_DONORS, 3 * len(step.predictors)) <= having.sum() < (1 - _DILUTING_SHARE) * donors.sum():
            donors = having
            chosen.append(j)
    return tuple(chosen)
