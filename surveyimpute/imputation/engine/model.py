"""The imputation model: the data as arrays, the steps that fill them, and what was tuned on the full sample."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ...arrays import Floats, Ints
from ..method import Method
from ..tasks import Column
from .recoding import Recoding, Transform
from .shapes import Shape
from .skip_rules import Formula, SkipRule


@dataclass(frozen=True)
class Step:
    imputer: Method
    targets: tuple[int, ...]
    predictors: tuple[int, ...]
    observed: tuple[int, ...] = ()  # predictors that its donors must have observed, if later rounds follow
    recoded: bool = False  # whether its predictors are recoded, or taken as they are stored

    def __hash__(self) -> int:
        # Steps are looked up many times in each run, and the imputer's hash is slow.
        return hash(self.targets)


@dataclass(frozen=True)
class Derivation:
    target: int
    formula: Formula
    inputs: tuple[int, ...]  # the imputed columns that it rests on

    @property
    def targets(self) -> tuple[int]:
        return (self.target,)


@dataclass(frozen=True, eq=False)
class Replicate:
    """The rows to fill; and for all the chain's rows, the weights, and the factors that serve an unweighted imputer.

    Its imputations may share the `fits` of a step at each time that it is taken, with the `effects` that those saw.
    """

    weights: Floats
    factors: Floats
    rows: Any
    effects: dict[Step, list[Floats]] = field(default_factory=dict)
    fits: dict[tuple[Step, int], dict[Any, Any]] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Model:
    """Everything that the runs of one imputation share.

    The `first_round` predicts each column from those that are complete or come before it. A monotone pattern is then
    already right, and columns that are blank together cannot lock each other to a poor start.
    """

    values: Floats
    columns: tuple[Column, ...]
    outputs: tuple[int, ...]
    weights: Floats
    strata: Ints
    first_round: tuple[Step | Derivation, ...]
    later_rounds: tuple[Step | Derivation, ...]
    skip_rules: Mapping[int, SkipRule]
    draw_parameters: bool
    psus: Ints | None = None
    compared: frozenset[int] = frozenset()  # the columns whose values are groups that the user compares
    settings: dict[Step, Any] = field(default_factory=dict)
    recodings: dict[Step, tuple[Recoding, tuple[Column, ...]]] = field(default_factory=dict)
    _shapes: dict[int, Shape] = field(default_factory=dict)
    # The shapes outlast a change of `values`, in which some blanks are filled for good. The transforms must not.
    _transformed: dict[Transform, Floats] = field(default_factory=dict, init=False)

    def shape(self, j: int) -> Shape:
        if j not in self._shapes:
            self._shapes[j] = Shape.of(self.values[j])
        return self._shapes[j]

    def transformed(self, transform: Transform) -> Floats:
        """A transform of a column's observed values."""
        if transform not in self._transformed:
            self._transformed[transform] = transform(self.shape(transform.source), self.values[transform.source])
        return self._transformed[transform]

    @cached_property
    def n_strata(self) -> int:
        return int(self.strata.max()) + 1

    @cached_property
    def steps(self) -> list[Step]:
        return [step for step in self.later_rounds if isinstance(step, Step)]

    @cached_property
    def derivations(self) -> list[Derivation]:
        return [step for step in self.later_rounds if isinstance(step, Derivation)]

    @cached_property
    def imputers(self) -> list[Method]:
        """Those of the outputs."""
        return [step.imputer for step in self.steps if set(step.targets) & set(self.outputs)]

    @property
    def all_imputers(self) -> list[Method]:
        """Those of the outputs, and those that fill auxiliary variables."""
        return [step.imputer for step in self.steps]

    @cached_property
    def draws(self) -> bool:
        """Whether every output is drawn."""
        return all(imputer.draws for imputer in self.imputers)

    @cached_property
    def one_round_suffices(self) -> bool:
        """Whether later steps can tell an earlier one nothing new."""
        pending: set[int] = set()
        for step in reversed(self.later_rounds):
            if isinstance(step, Step) and any(self._informs(j, step) for j in pending & set(step.predictors)):
                return False
            pending.update(step.targets)
        return True

    def _informs(self, j: int, step: Step) -> bool:
        """For a draw, a predictor that is blank wherever the target is would only echo it: the pattern is monotone."""
        if not self.draws or step.imputer.own_predictors is not None:
            return True
        if any(derivation.target == j for derivation in self.derivations):
            return True  # its blanks are computed, so they say nothing of the pattern
        return not all(np.isnan(self.values[j, self.blank_rows[k]]).all() for k in step.targets)

    @cached_property
    def blank_rows(self) -> list[Ints]:
        return [np.flatnonzero(np.isnan(column)) for column in self.values]

    @cached_property
    def blank_shares(self) -> list[float]:
        """Each column's share of blanks, by rows or by weight, whichever is larger."""
        weights = np.maximum(self.weights, 0)
        return [max(len(rows) / len(weights), weights[rows].sum() / weights.sum()) for rows in self.blank_rows]

    @cached_property
    def centres(self) -> Floats:
        """Each column's mean or mode: the start of a deterministic fill, and the stand-in for a skipped question."""
        centres = np.zeros(len(self.columns))
        for j, (column, values) in enumerate(zip(self.columns, self.values)):
            seen = values[~np.isnan(values)]
            if len(seen):
                centres[j] = np.bincount(seen.astype(int)).argmax() if column.levels else seen.mean()
        return centres
