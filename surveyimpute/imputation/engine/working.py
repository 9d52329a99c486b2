"""The data of one run as they now stand, and the predictors that a step gets from them."""

from copy import copy
from typing import Self

import numpy as np

from ...arrays import Bools, Floats, Ints
from .model import Model, Replicate, Step
from .recoding import Recoding, Transform


class WorkingData:
    """The rows of the full sample or of a replicate, with their blanks as filled so far."""

    def __init__(self, model: Model, rng: np.random.Generator, replicate: Replicate) -> None:
        rows = replicate.rows
        self.model, self.rng, self.rows = model, rng, rows
        self.is_whole = isinstance(rows, slice)
        self.values = model.values.copy() if self.is_whole else model.values.take(rows, axis=1)
        # A negative weight counts as zero in the fit.
        self.weights, self.factors = np.maximum(replicate.weights[rows], 0), np.maximum(replicate.factors[rows], 0)
        self.strata = model.strata[rows]
        self.psus = None if model.psus is None else model.psus[rows]
        self.blank = np.isnan(self.values)
        self.blank_rows = {j: np.flatnonzero(self.blank[j]) for j, own in enumerate(model.blank_rows) if len(own)}
        self.skipped: dict[int, Bools] = {}
        self.replicate = replicate
        self._transformed: dict[Transform, Floats] = {}
        self._transformed_from: dict[Transform, bytes] = {}  # the fills that each was last worked out from
        self._effects: dict[Step, list[Floats]] = {}
        self._roles: dict[tuple[int, bool], tuple[Ints, Ints]] = {}
        for j, blanks in self.blank_rows.items():
            self.values[j, blanks] = model.centres[j]

    def reader(self, rng: np.random.Generator) -> Self:
        """The same data for another thread, which must not change them, with caches of its own."""
        reader = copy(self)
        reader.rng, reader._transformed, reader._transformed_from, reader._effects = rng, {}, {}, {}
        return reader

    def apply_skip_rule(self, j: int) -> Bools:
        """Blank the cells to which the question does not apply, and tell which they are."""
        skipped = self.skipped[j] = self.model.skip_rules[j].skipped(self.values, self.blank, self.rows, self.rng)
        self.values[j, skipped & self.blank[j]] = np.nan
        return skipped

    def donors_and_recipients(self, j: int, weighted: bool) -> tuple[Ints, Ints]:
        if j in self.model.skip_rules or (j, weighted) not in self._roles:
            applies = ~self.apply_skip_rule(j) if j in self.model.skip_rules else True
            giving = ~self.blank[j] & ((self.weights if weighted else self.factors) > 0) & applies
            self._roles[j, weighted] = np.flatnonzero(giving), np.flatnonzero(self.blank[j] & applies)
        return self._roles[j, weighted]

    def predictors(self, step: Step, recoding: Recoding) -> Floats:
        """The values of a step's predictors, a row for each."""
        if step not in self._effects:
            self._effects[step] = self._tables(step, recoding)
        x = self.values.take(recoding.sources, axis=0)
        for place, predictor in enumerate([*recoding.predictors, *recoding.added]):
            if isinstance(predictor, Transform) or predictor in self.skipped:
                x[place] = self.current(predictor)
        place = len(recoding.predictors) + len(recoding.added)
        for values in recoding.fixed:
            x[place] = values[self.rows]
            place += 1
        for (grouping, _), table in zip(recoding.effects, self._effects[step]):
            groups = self.psus if grouping is None else self.current(grouping).astype(np.intp)
            assert groups is not None
            x[place : place + len(table)] = table.take(groups, axis=1)
            place += len(table)
        return x

    def _tables(self, step: Step, recoding: Recoding) -> list[Floats]:
        """The step's effects. A fit that is taken over from an earlier repeat holds only with that repeat's draws."""
        replicate = self.replicate
        if not replicate.fits.get((step, 1)):
            rng = self.rng if step.imputer.draws_effects else None
            replicate.effects[step] = [effects.table(replicate.weights, rng) for _, effects in recoding.effects]
        return replicate.effects[step]

    def current(self, predictor: int | Transform) -> Floats:
        """A column, or a transform of one, with its blanks as they are now filled."""
        if not isinstance(predictor, Transform):
            values = self.values[predictor]
            if predictor in self.skipped:
                return np.where(self.skipped[predictor], self.model.centres[predictor], values)
            return values
        j = predictor.source
        if j in self.skipped:
            return predictor(self.model.shape(j), self.current(j))
        if predictor not in self._transformed:
            self._transformed[predictor] = self.model.transformed(predictor)[self.rows].copy()
        if j in self.blank_rows:
            fills = self.values[j].take(self.blank_rows[j])
            if self._transformed_from.get(predictor) != (state := fills.tobytes()):
                self._transformed[predictor][self.blank_rows[j]] = predictor(self.model.shape(j), fills)
                self._transformed_from[predictor] = state
        return self._transformed[predictor]
