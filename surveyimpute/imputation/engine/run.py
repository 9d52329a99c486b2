"""Taking the steps of one imputation: handing each imputer its task, and storing what it returns."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...arrays import Bools, Floats, Ints
from ...errors import SurveyError
from ...parallel import run_all
from ..method import ColumnTask, Method
from ..tasks import Column, Log, Regression, Table
from .constraints import conform
from .model import Derivation, Model, Replicate, Step
from .recoding import Recoder, Recoding
from .working import WorkingData

_REDRAWS = 25
_MOST_BLANKS_TO_SHARE = 0.2


class Run(WorkingData):
    """One imputation. The first run to take a step, which is on the full sample, tunes it for all the others."""

    def __init__(self, model: Model, rng: np.random.Generator, replicate: Replicate) -> None:
        super().__init__(model, rng, replicate)
        self.log = Log()
        self.held: frozenset[int] = frozenset()  # columns in which a step fills only the cells that are still empty
        self._memories: dict[Step, dict[str, Any]] = {}
        self._times_taken = Counter[Step]()

    def take(self, step: Step | Derivation) -> None:
        if isinstance(step, Derivation):
            self.derive(step)
        elif step.imputer.joint:
            self._fill_table(step)
        else:
            self._fill_column(step)

    def tune(self, steps: Sequence[Step | Derivation], n_jobs: int) -> None:
        """Tune those of the steps that can be tuned without changing the data, all from the data as they now stand."""
        model = self.model
        waiting = [step for step in steps if isinstance(step, Step) and step not in model.settings]
        waiting = [step for step in waiting if not step.imputer.joint and step.targets[0] not in model.skip_rules]
        streams = dict(zip(waiting, self.rng.spawn(len(waiting))))

        def tune_one(step: Step) -> None:
            reader = self.reader(streams[step])
            donors, recipients = reader.donors_and_recipients(step.targets[0], step.imputer.weighted)
            if len(donors):
                reader._tuned_task(step, donors, recipients)

        run_all(tune_one, waiting, n_jobs)

    def _fill_column(self, step: Step) -> None:
        (j,), imputer = step.targets, step.imputer
        donors, recipients = self.donors_and_recipients(j, imputer.weighted)
        if not len(donors):
            self._borrow(j, recipients)
        elif len(recipients):
            task = self._tuned_task(step, donors, recipients)
            self._store(imputer, j, recipients, imputer.impute_column(task, self.rng))
        elif step not in self.model.settings:
            self._tuned_task(step, donors, recipients)

    def _tuned_task(self, step: Step, donors: Ints, recipients: Ints) -> ColumnTask:
        (j,), settings = step.targets, self.model.settings
        if step.observed and not self.model.one_round_suffices:
            having = donors[~self.blank[list(step.observed)][:, donors].any(axis=0)]
            donors = having if len(having) else donors
        recoding, predictors = self._recoding(step)
        task = ColumnTask(
            x=self.predictors(step, recoding),
            predictors=predictors,
            y=self.values[j],
            target=self.model.columns[j],
            donors=donors,
            recipients=recipients,
            shared_fits=self._shared_fits(step),
            **self._context(step),
        )
        if self.is_whole:
            task.require_finite(task.x)
        if step in settings:
            return task
        settings[step] = step.imputer.tune_column(task, self.rng)
        return replace(task, settings=settings[step])

    def _shared_fits(self, step: Step) -> dict[Any, Any] | None:
        """Where the repeats of a replicate keep the step's fits, unless each needs its own.

        Their fits would differ only by the fills of the predictors. That noise reaches an estimate in proportion to the
        target's own blanks, and sharing leaves it in the variance. A skip rule changes the donors from run to run.
        """
        model, (j,) = self.model, step.targets
        if self.is_whole or j in model.skip_rules or model.blank_shares[j] > _MOST_BLANKS_TO_SHARE:
            return None
        self._times_taken[step] += 1
        return self.replicate.fits.setdefault((step, self._times_taken[step]), {})

    def _fill_table(self, step: Step) -> None:
        targets = []
        for j in step.targets:
            donors, recipients = self.donors_and_recipients(j, step.imputer.weighted)
            if len(donors):
                targets.append(j)
            else:
                self._borrow(j, recipients)
        if targets:
            step = replace(step, targets=tuple(targets))
            self.store_table(step, step.imputer.impute_table(self.table(step), self.rng))

    def table(self, step: Step) -> Table:
        targets, skip_rules = step.targets, self.model.skip_rules
        applies = {i: skip_rules[j].known[self.rows] for i, j in enumerate(targets) if j in skip_rules}
        blocks = [
            np.where(self.blank[j] | (applies.get(i, 1) == 0), np.nan, self.values[j]) for i, j in enumerate(targets)
        ]
        recoding, predictors = self._recoding(step)
        table = Table(
            values=np.vstack([*blocks, self.predictors(step, recoding)]),
            columns=(*(self.model.columns[j] for j in targets), *predictors),
            targets=tuple(range(len(targets))),
            applies=applies,
            **self._context(step),
        )
        if step not in self.model.settings:
            self.model.settings[step] = step.imputer.tune_table(table, self.rng)
        return replace(table, settings=self.model.settings[step])

    def _context(self, step: Step) -> dict[str, Any]:
        weighted = step.imputer.weighted
        return {
            "weights": self.weights if weighted else self.factors,
            "strata": self.strata if weighted else np.zeros_like(self.strata),
            "n_strata": self.model.n_strata if weighted else 1,
            "draw_parameters": self.model.draw_parameters,
            "log": self.log,
            "settings": self.model.settings.get(step),
            "memory": self._memories.setdefault(step, {}),
        }

    def _recoding(self, step: Step) -> tuple[Recoding, tuple[Column, ...]]:
        """How a step's predictors are recoded, and the columns that result."""
        model = self.model
        if step not in model.recodings:
            recoding = self._choose_recoding(step) if step.recoded else Recoding(list(step.predictors))
            model.recodings[step] = recoding, recoding.columns(model.columns, model.shape)
        return model.recodings[step]

    def _choose_recoding(self, step: Step) -> Recoding:
        model, tasks = self.model, {}
        for j in step.targets:
            donors, recipients = self.donors_and_recipients(j, step.imputer.weighted)
            if len(donors):
                tasks[j] = Regression(
                    x=self.values[:0],
                    predictors=(),
                    y=self.values[j],
                    target=model.columns[j],
                    donors=donors,
                    recipients=recipients,
                    **self._context(step),
                )
        recoder = Recoder(model.columns, model.shape, self.current, self.blank, self.psus, model.compared)
        return recoder.choose(step.predictors, list(tasks.values()), list(tasks))

    def store_table(self, step: Step, values: Floats) -> None:
        for j, filled in zip(step.targets, values):
            if j in self.blank_rows:
                self._store(step.imputer, j, self.blank_rows[j], filled[self.blank_rows[j]])
            if j in self.model.skip_rules:
                self.apply_skip_rule(j)

    def _store(self, imputer: Method, j: int, rows: Ints, values: Floats) -> None:
        values = conform(values, len(rows), self.model.columns[j], imputer, self.rng)
        if j in self.held:
            values = np.where(np.isnan(self.values[j, rows]), values, self.values[j, rows])
        self.values[j, rows] = values

    def _borrow(self, j: int, recipients: Ints) -> None:
        """A replicate without any respondent takes its values from the full sample's."""
        seen = np.flatnonzero(~np.isnan(self.model.values[j]) & (self.model.weights > 0))
        weights = self.model.weights[seen]
        donors = self.rng.choice(seen, len(recipients), p=weights / weights.sum())
        self.values[j, recipients] = self.model.values[j, donors]
        self.log.warn(f"A replicate had no observed {self.model.columns[j].name!r}, and drew from the full sample.")

    def derive(self, step: Derivation) -> None:
        j = step.target
        self.values[j] = np.where(self.blank[j], step.formula(self.values, self.rows), self.values[j])
        self.skipped[j] = ~np.isfinite(self.values[j])

    def meet_derived_bounds(self, repair: Callable[["Run"], None] | None = None) -> bool:
        """Draw again the inputs of derived cells that fall outside their bounds. Returns whether there were any."""
        derivations = self.model.derivations
        inputs = {j for step in derivations for j in step.inputs}
        for attempt in range(_REDRAWS + 1):
            outside = {step.target: self._outside_bounds(step.target) for step in derivations}
            wrong = np.any(list(outside.values()), axis=0)
            if not wrong.any():
                return attempt > 0
            if attempt < _REDRAWS:
                kept = self.values[:, ~wrong]
                for step in self.model.later_rounds:
                    if isinstance(step, Derivation) or inputs.intersection(step.targets):
                        self.take(step)
                    self.values[:, ~wrong] = kept
                if repair is not None:
                    repair(self)
        if self.is_whole:
            self.require_bounds()
        for j, rows in outside.items():
            # A half-sample has fewer donors to offer, and serves only for the variance.
            self.values[j, rows] = np.clip(self.values[j, rows], *self.model.columns[j].bounds)
        return True

    def require_bounds(self) -> None:
        for step in self.model.derivations:
            column, wrong = self.model.columns[step.target], self._outside_bounds(step.target)
            if wrong.any():
                raise SurveyError(
                    f"The derived column {column.name!r} comes to {self.values[step.target, wrong][0]:g}, outside its "
                    f"bounds or the range of its dtype ({column.bounds[0]:g} to {column.bounds[1]:g}), and no fill of "
                    "its inputs was found that avoids this. Check its formula, widen the bounds, or make it a float."
                )

    def _outside_bounds(self, j: int) -> Bools:
        low, high = self.model.columns[j].bounds
        return self.blank[j] & ((self.values[j] < low) | (self.values[j] > high))
