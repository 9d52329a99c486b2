"""The chained-equations loop (van Buuren, 2018, Flexible Imputation of Missing Data, section 4.5)."""

from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...arrays import Floats
from ...parallel import stop_if_asked
from ..tasks import Log
from .editing import Editor
from .model import Derivation, Model, Replicate, Step
from .run import Run

_AUXILIARY_ROUNDS = 2  # predictors that are filled only for the chain's own use are drawn this often, by default
_FEW_BLANKS = 0.02  # the share of blanks up to which two rounds suffice

Schedule = list[list[Step | Derivation]]  # the steps of each round


@dataclass(frozen=True, eq=False)
class Outcome:
    """`fills` has a value for each blank of each output column: NaN where it does not apply or its row was left out."""

    fills: dict[int, Floats]
    log: Log
    trace: Floats  # rounds x outputs x (mean, standard deviation) of the fills
    summaries: list[Floats]  # means and correlations after the first, middle and last round, on the full sample


@dataclass(frozen=True, eq=False)
class Chain(Model):
    """An imputation model, and how often its steps are taken."""

    chosen_rounds: int | None = None
    editor: Editor | None = None

    def run(self, rng: np.random.Generator, replicate: Replicate | None = None) -> Outcome:
        """Impute the full sample or a replicate."""
        return iterate(self, Run(self, rng, replicate or self.whole), self.rounds)

    def pilot(self, rng: np.random.Generator, n_jobs: int) -> Outcome:
        """Impute the full sample until every step is tuned."""
        return iterate(self, Run(self, rng, self.whole), min(self.rounds, 2), n_jobs)

    @property
    def whole(self) -> Replicate:
        return Replicate(self.weights, np.ones(len(self.weights)), slice(None))

    @cached_property
    def drawn(self) -> list[int]:
        return [j for step in self.steps for j in step.targets]

    @cached_property
    def rounds(self) -> int:
        if self.one_round_suffices:
            return 1
        if self.chosen_rounds or not self.draws:
            return self.chosen_rounds or self._most_rounds
        return self._rounds_to_settle(self.outputs)

    @property
    def _most_rounds(self) -> int:
        return max(imputer.rounds for imputer in self.imputers)

    def _rounds_to_settle(self, columns: Iterable[int]) -> int:
        """What is left of a drawn chain's start shrinks in each round by about the largest share of blanks."""
        share, most = self._blank_share(columns), self._most_rounds
        least = 2 if share <= _FEW_BLANKS else 3
        return next((rounds for rounds in range(least, most) if share**rounds < 0.01), most)

    def _blank_share(self, columns: Iterable[int]) -> float:
        """The largest share of blanks among these columns, by rows or by weight."""
        return max(self.blank_shares[j] for j in columns)

    @cached_property
    def whole_schedule(self) -> Schedule:
        return self._schedule(in_replicate=False)

    @cached_property
    def replicate_schedule(self) -> Schedule:
        return self._schedule(in_replicate=True)

    def _schedule(self, in_replicate: bool) -> Schedule:
        schedule = [list(self.first_round)]
        for number in range(1, self.rounds):
            schedule.append([step for step in self.later_rounds if number < self._rounds_of(step, in_replicate)])
        return schedule

    def _rounds_of(self, step: Step | Derivation, in_replicate: bool) -> int:
        """In how many rounds a step is taken.

        What is left of the start is alike in all replicates, and hardly adds to their variance: they need a round
        fewer. They do start afresh: from the full sample's fills, cells that are blank together would barely move.
        """
        if self.chosen_rounds:
            return self.rounds
        if set(step.targets).isdisjoint(self.outputs):
            return _AUXILIARY_ROUNDS
        # Whatever follows a rule must keep up with the columns that the rule reads.
        if isinstance(step, Derivation) or not self.draws or not self.skip_rules.keys().isdisjoint(step.targets):
            return self.rounds
        rounds = self._rounds_to_settle(step.targets)
        return rounds - 1 if in_replicate and rounds > 2 else rounds


def iterate(chain: Chain, run: Run, rounds: int, tuning_jobs: int | None = None) -> Outcome:
    """Take the chain's steps for this many rounds, or until deterministic fills have come to rest.

    With `tuning_jobs`, the second round's steps are tuned side by side, from the fills of the first.
    """
    deterministic = not any(imputer.draws for imputer in chain.imputers)
    watched = run.is_whole and rounds > 2 and chain.draws
    history, logs, summaries = [_fills(run)], [run.log], []
    schedule = chain.whole_schedule if run.is_whole else chain.replicate_schedule
    for number, steps in enumerate(schedule[:rounds]):
        if number and chain.editor is not None:
            chain.editor.repair(run)
        if number == 1 and tuning_jobs is not None:
            run.tune(steps, tuning_jobs)
        for step in steps:
            stop_if_asked()
            run.take(step)
        history.append(_fills(run))
        if watched and number in (0, rounds // 2, rounds - 1):
            summaries.append(_summary(chain, run))
        if deterministic:
            logs.append(deepcopy(run.log))
            if _change_rose(chain, history):
                history.pop()
                run.log = logs[-2]
                break
    else:
        if deterministic and rounds == chain.rounds > 2 and _changes(chain, *history[-2:]).max() > 1e-4:
            run.log.warn(f"The deterministic fills were still settling after {rounds} rounds.")
    if chain.editor is not None:
        chain.editor.meet(run)
        history[-1] = _fills(run)
    elif run.meet_derived_bounds():
        history[-1] = _fills(run)
    if not run.is_whole:
        return Outcome(_placed(run, history[-1]), run.log, np.empty(0), summaries)
    trace = np.array([[_moments(values) for values in past] for past in history[1:]])
    return Outcome(dict(zip(chain.outputs, history[-1])), run.log, trace, summaries)


def _fills(run: Run) -> list[Floats]:
    return [run.values[j].take(run.blank_rows.get(j, [])) for j in run.model.outputs]


def _placed(run: Run, fills: list[Floats]) -> dict[int, Floats]:
    """A replicate's fills among the blanks of the full sample."""
    model, placed = run.model, {}
    present = np.zeros(model.values.shape[1], bool)
    present[run.rows] = True
    for j, values in zip(model.outputs, fills):
        placed[j] = np.full(len(model.blank_rows[j]), np.nan)
        placed[j][present[model.blank_rows[j]]] = values
    return placed


def _summary(chain: Chain, run: Run) -> Floats:
    """The correlations of the drawn columns, with their standardised means on the diagonal.

    A category counts by whether it is the commonest, and a question that does not apply as its mean.
    """
    z = run.values[chain.drawn] - chain.centres[chain.drawn, None]
    for row, j in zip(z, chain.drawn):
        row[:] = row == 0 if chain.columns[j].levels else np.where(np.isnan(row), 0, row)
        row /= row[~run.blank[j]].std() or 1.0
    means = z.mean(axis=1)
    products = z @ z.T / z.shape[1] - np.outer(means, means)
    scales = np.where(products.diagonal() > 0, products.diagonal(), np.inf) ** -0.5
    summary = products * scales * scales[:, None]
    np.fill_diagonal(summary, means)
    return summary


def _changes(chain: Chain, before: list[Floats], after: list[Floats]) -> Floats:
    """The change of the numeric fills, in their columns' variances, and of the categorical ones, per cell."""
    changes, cells = np.zeros(2), np.ones(2)
    for j, old, new in zip(chain.outputs, before, after):
        kind = int(chain.columns[j].levels > 0)
        spread = np.nanvar(chain.values[j]) or 1.0
        changes[kind] += np.nansum(np.abs(new - old) > 0 if kind else (new - old) ** 2 / spread)
        cells[kind] += len(new)
    return changes / cells


def _change_rose(chain: Chain, history: list[list[Floats]]) -> bool:
    """missForest's rule (Stekhoven and Buehlmann, 2012): stop when neither kind of change falls any more."""
    return len(history) > 2 and bool((_changes(chain, *history[-2:]) >= _changes(chain, *history[-3:-1])).all())


def _moments(values: Floats) -> tuple[float, float]:
    values = values[~np.isnan(values)]
    return (values.mean(), values.std()) if len(values) else (np.nan, np.nan)
