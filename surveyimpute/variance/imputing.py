"""An imputation in progress: the runs of one plan, on the full sample and under other weights."""

from collections.abc import Sequence
from contextvars import Context, copy_context
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from ..arrays import Floats
from ..design.replicates import Replicates
from ..design.sample import Sample
from ..errors import Argument, SurveyError, warn
from ..imputation.engine.convergence import settled
from ..imputation.engine.loop import Outcome
from ..imputation.engine.plan import Plan
from ..imputation.engine.predictors import Setting
from ..imputation.methods.catalogue import to_plain
from ..parallel import run_all
from .deferred import Deferred

MOST_STORED_CELLS = 1_500_000_000

Fills = dict[Any, Floats]  # for each imputed column, a value for each of its blanks


@dataclass(eq=False)
class Imputing:
    """Every run has a random stream of its own, so that no result depends on the number of workers."""

    plan: Plan
    setting: Setting
    sample: Sample
    m: int
    seed: int
    n_jobs: int
    repeats: int = 2  # of a random imputation in each replicate
    completions: list[Outcome] = field(default_factory=list)
    unsettled: list[str] = field(default_factory=list)
    notes: Sequence[str] = ()
    context: Context = field(default_factory=copy_context)  # of the call, which decides whether warnings are silenced

    def stream(self, *key: int) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=key))

    @property
    def is_random(self) -> bool:
        return any(imputer.random for imputer in self.plan.chain.all_imputers)

    @property
    def blanks(self) -> int:
        return sum(map(len, self.plan.cells().values()))

    @property
    def fills(self) -> list[Fills]:
        return [self.plan.fills(outcome) for outcome in self.completions]

    def deterministic(self) -> tuple[list[Any], list[Any]]:
        """The columns that were imputed deterministically, or rest on one that was; and those whose means are sound."""
        request, cells = self.plan.request, self.plan.cells()
        columns = {column.name: column for column in self.plan.chain.columns}
        guessed = [name for name, imputer in request.imputers.items() if not imputer.draws]
        dependent = [name for source in guessed for name in request.dependants(source) - {source} if name in cells]
        sound = [name for name in guessed if not (columns[name].levels or columns[name].is_flag or name in dependent)]
        return list(dict.fromkeys(guessed + dependent)), sound

    def complete(self, resampled: Sequence[Floats] = (), replicates_to_come: int = 0) -> None:
        """Impute the full sample m times, or once if nothing is random; with models fitted on `resampled` weights."""
        count, repeats = (self.m, self.repeats) if self.is_random else (1, 1)
        self._check_size(count + repeats * replicates_to_come)

        def completion(plan: Plan, i: int) -> Outcome:
            if not resampled:
                return plan.chain.run(self.stream(2, i))
            factors = self._factors(resampled[i])
            replicate = plan.replicate(self.sample.weights * factors, factors, fill_all=True)
            return plan.chain.run(self.stream(2, i), replicate)

        def completions(plan: Plan) -> list[Outcome]:
            return run_all(lambda i: completion(plan, i), range(count), self.n_jobs, "Imputing")

        self.plan, self.completions, self.unsettled = settled(self.plan, completions)
        if not replicates_to_come:
            self.notes = self._reported(self.completions)

    def repeat_in(self, replicates: Replicates) -> Sequence[list[Fills]]:
        """Impute each replicate from its own rows and weights: `repeats` times, or once if nothing is random.

        That is most of the work, and an estimate that imputes again with more predictors never reads it. So it waits
        until it is read, if it can. The notes count every run, and wait with it.
        """
        # The work holds a copy, so that no circle of references keeps it alive.
        fills_and_notes = Deferred(partial(replace(self)._repeated_in, replicates))
        if not self._can_wait:
            fills_and_notes.made()
        self.notes = Deferred(lambda: fills_and_notes[1])
        return Deferred(lambda: fills_and_notes[0])

    @property
    def _can_wait(self) -> bool:
        """Not so with a warning to give, nor with the user's own code, which may have changed by then."""
        has_warnings = self.unsettled or any(outcome.log.warnings for outcome in self.completions)
        return not has_warnings and all(to_plain(imputer) for imputer in self.plan.request.imputers.values())

    def _repeated_in(self, replicates: Replicates) -> tuple[list[list[Fills]], list[str]]:
        plan, weighted, repeats = self.plan, self.sample.replayed(replicates), self.repeats if self.is_random else 1

        def redo(r: int) -> list[Outcome]:
            weights = replicates.weights(r)
            replicate = plan.replicate(
                weights if weighted is replicates else weighted.weights(r), self._factors(weights)
            )
            return [plan.chain.run(self.stream(3, r, repeat), replicate) for repeat in range(repeats)]

        redone = run_all(redo, range(len(replicates)), self.n_jobs, "Imputing again in replicates")
        notes = self._reported([*self.completions, *(outcome for runs in redone for outcome in runs)])
        return [[plan.fills(outcome) for outcome in runs] for runs in redone], notes

    def _reported(self, outcomes: list[Outcome]) -> list[str]:
        """What the imputers reported, with how often. The user is warned of each."""
        messages = [message for outcome in outcomes for message in outcome.log.warnings]
        notes = [text + f" ({messages.count(text)} of {len(outcomes)} imputations)" for text in dict.fromkeys(messages)]
        for note in notes + self.unsettled:
            self.context.run(warn, note)
        return notes + self.unsettled

    def _factors(self, weights: Floats) -> Floats:
        return np.divide(weights, self.sample.base, out=np.zeros(len(weights)), where=self.sample.base > 0)

    def _check_size(self, imputations: int) -> None:
        if (cells := self.blanks) * imputations > MOST_STORED_CELLS:
            raise SurveyError(
                f"Keeping {cells:,} filled cells for each of {imputations:,} imputations needs "
                f"{cells * imputations * 8 / 1000000000.0:.0f} GB, past the limit of "
                f"{MOST_STORED_CELLS * 8 / 1000000000.0:.0f} GB. Impute fewer columns at a time, or use ",
                Argument("variance", "rubin"),
                ", which keeps only m.",
            )
