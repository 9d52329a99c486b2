"""Recoding predictors, so that no imputer's model depends on how a column happens to be stored.

Wild values are pulled in. Beside a numeric predictor may stand its normal scores, flags for its point masses, and its
values as categories or as shrunk effects. PSUs get shrunk effects too. What is added is chosen once, on the full
sample; an imputer just sees more predictors.
"""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from scipy import special

from ...arrays import Bools, Floats, Ints
from ..kernels.anova import variance_components
from ..kernels.linear import fit_linear, responses, select_forward, tune_linear
from ..tasks import Column, Regression
from .effects import Effects, response_rates
from .shapes import FEW_VALUES, Shape

MOST_INDICATORS = 60  # a category with more levels enters through its effects alone
_SELECTION_ROWS = 20_000
_MOST_TERMS_WITH_LEVELS, _ROWS_PER_TERM = 48, 20  # codes are categories for as long as the model stays this narrow
_MOST_TRANSFORMS, _MOST_EFFECTS = 12, 8
# The p-values below which each is added. Leaving out a score or the PSUs costs more than taking them in vain.
_EVIDENCE = {"scores": 0.1, "flag": 0.01, "square": 0.01, "codes": 0.01, "psus": 0.1}


class Transform(NamedTuple):
    """A function of the chain's column `source`. A flag marks the `value`."""

    kind: Literal["tamed", "scores", "flag", "square", "codes"]
    source: int
    value: float = 0.0

    def __call__(self, shape: Shape, values: Floats) -> Floats:
        match self.kind:
            case "tamed":
                return shape.tamed(values)
            case "scores":
                return shape.scores(values)
            case "flag":
                return (values == self.value).astype(float)
            case "square":
                return shape.scores(values) ** 2
            case "codes":
                return shape.codes(values).astype(float)


@dataclass(eq=False)
class Recoding:
    """What one step's imputer sees.

    First come the `predictors`, with a transform in place of each that has wild values; then the `added` transforms,
    the `fixed` columns, and the `effects`. An effect's groups are the codes of a transform, or else the PSUs.
    """

    predictors: list[int | Transform]
    added: list[Transform] = field(default_factory=list)
    fixed: list[Floats] = field(default_factory=list)
    effects: list[tuple[Transform | None, Effects]] = field(default_factory=list)

    @property
    def _effect_rows(self) -> int:
        return len(self.fixed) + sum(len(effects.means) for _, effects in self.effects)

    @cached_property
    def sources(self) -> Ints:
        """For each row of predictors, the chain's column that it starts as: its own, or else any."""
        made = len(self.added) + self._effect_rows
        return np.array([0 if isinstance(one, Transform) else one for one in self.predictors] + [0] * made, np.intp)

    def columns(self, columns: Sequence[Column], shapes: Callable[[int], Shape]) -> tuple[Column, ...]:
        described = [columns[one.source if isinstance(one, Transform) else one] for one in self.predictors]
        for transform in self.added:
            labels = tuple(shapes(transform.source).values) if transform.kind == "codes" else ()
            name = columns[transform.source].name
            curve_of = name if transform.kind in {"scores", "square"} else None
            described.append(Column(f"{transform.kind} of {name}", labels, recoded=True, curve_of=curve_of))
        return (*described, *[Column("effect", recoded=True)] * self._effect_rows)


@dataclass(frozen=True, eq=False)
class Recoder:
    """Chooses a step's recoding, on the full sample.

    `current(j)` is column j with its blanks filled so far, and `blank` marks those cells. The values of the `compared`
    columns are groups that the user compares, so their effects are always in the model and never shrunk.
    """

    columns: Sequence[Column]
    shapes: Callable[[int], Shape]
    current: Callable[[int], Floats]
    blank: Bools
    psus: Ints | None
    compared: Container[int]

    def choose(self, predictors: Sequence[int], tasks: Sequence[Regression], targets: Sequence[int]) -> Recoding:
        """`tasks` has a task without predictors for each of the `targets`."""
        narrow = [j for j in predictors if self.columns[j].levels <= MOST_INDICATORS]
        recoding = Recoding([Transform("tamed", j) if self._is_wild(j) else j for j in narrow])
        recoding.added += self._as_categories(narrow, tasks)
        shared = replace(recoding, added=list(recoding.added))
        for task, j in zip(tasks, targets):
            own = replace(shared, added=list(shared.added), fixed=[], effects=[])
            self._extend(own, predictors, task, self._responses(task, j))
            recoding.added += [transform for transform in own.added if transform not in recoding.added]
            recoding.fixed += own.fixed
            recoding.effects += own.effects
        return recoding

    def _is_wild(self, j: int) -> bool:
        return not self.columns[j].levels and self.shapes(j).has_wild_values

    def _values(self, predictor: int | Transform) -> Floats:
        if isinstance(predictor, Transform):
            return predictor(self.shapes(predictor.source), self.current(predictor.source))
        return self.current(predictor)

    def _as_categories(self, predictors: Sequence[int], tasks: Sequence[Regression]) -> list[Transform]:
        """The numeric columns of few values that there are rows enough to treat as categories too."""
        room = min(_MOST_TERMS_WITH_LEVELS, min(len(task.donors) for task in tasks) / _ROWS_PER_TERM)
        room -= sum(self.columns[j].levels or 1 for j in predictors)
        chosen = []
        for j in predictors:
            count = 0 if self.columns[j].levels else len(self.shapes(j).values)
            if 3 <= count <= FEW_VALUES and (j in self.compared or (count <= room and self.shapes(j).may_be_codes)):
                chosen.append(Transform("codes", j))
                room -= count
        return chosen

    def _responses(self, task: Regression, target: int) -> Floats:
        """The indicators of a category; or a number, with its normal scores if it is skewed."""
        y = responses(task, task.donors)
        if not task.target.levels:
            shape = self.shapes(target)
            y = np.vstack([shape.tamed(y), shape.scores(y)]) if shape.is_skewed else shape.tamed(y)
        y = y - y.mean(axis=1, keepdims=True)
        spreads = y.std(axis=1)
        return y[spreads > 0] / spreads[spreads > 0, None]

    def _extend(self, recoding: Recoding, predictors: Sequence[int], task: Regression, y: Floats) -> None:
        """Add the transforms and effects that the responses `y` call for."""
        if not len(y):
            return
        rates = None if self.psus is None else response_rates(self.psus, task.strata, task.donors, task.recipients)
        recoding.fixed += [] if rates is None else [rates]
        recoding.added += self._transforms(recoding, predictors, self._widened(task, recoding), y)
        groupings = self._groupings(recoding, predictors)
        if groupings:
            recoding.effects += self._effects(groupings, self._widened(task, recoding), y)

    def _widened(self, task: Regression, recoding: Recoding) -> Regression:
        rows = [*map(self._values, [*recoding.predictors, *recoding.added]), *recoding.fixed]
        x = np.array(rows).reshape(len(rows), len(task.y))
        return replace(task, x=x, predictors=recoding.columns(self.columns, self.shapes))

    def _transforms(
        self, recoding: Recoding, predictors: Sequence[int], task: Regression, y: Floats
    ) -> list[Transform]:
        offered = []
        for j in predictors:
            if not self.columns[j].levels and Transform("codes", j) not in recoding.added:
                shape = self.shapes(j)
                offered += [Transform("flag", j, value) for value in shape.masses.tolist()]
                if shape.is_skewed:
                    offered.append(Transform("scores", j))
                if shape.may_be_codes and len(shape.values) > FEW_VALUES:
                    # A smooth curve is better served by one term than by an effect for each value.
                    offered.append(Transform("square", j))
        if not offered:
            return []
        thinned = slice(None, None, len(task.donors) // _SELECTION_ROWS + 1)
        task, y = replace(task, donors=np.ascontiguousarray(task.donors[thinned])), np.ascontiguousarray(y[:, thinned])
        candidates = np.array([one(self.shapes(one.source), self.current(one.source)[task.donors]) for one in offered])
        thresholds = special.chdtri(1, np.array([_EVIDENCE[one.kind] for one in offered]) / len(y))
        most = min(_MOST_TRANSFORMS, len(task.donors) // _ROWS_PER_TERM)
        fit = fit_linear(task, tune_linear(task, y=y), y)
        return [offered[k] for k in select_forward(task, fit, y, candidates, thresholds, most)]

    def _groupings(self, recoding: Recoding, predictors: Sequence[int]) -> list[Transform | None]:
        """The codes that have no indicators, the compared ones first; then None for the PSUs."""
        groupings: list[Transform | None] = []
        for j in sorted(predictors, key=lambda j: j not in self.compared):
            levels, shape = self.columns[j].levels, self.shapes(j)
            repeats = shape.may_be_codes or (j in self.compared and len(shape.values) > 2)
            if levels > MOST_INDICATORS or (not levels and repeats and Transform("codes", j) not in recoding.added):
                groupings.append(Transform("codes", j))
        return groupings if self.psus is None else [*groupings, None]

    def _effects(
        self, groupings: Sequence[Transform | None], task: Regression, y: Floats
    ) -> list[tuple[Transform | None, Effects]]:
        """Effects for the groupings that the residuals call for, each fitted to what the others leave."""
        model = tune_linear(task, y=y)
        residuals = y - fit_linear(task, model, y).predict(task, task.donors)
        variances, axes = np.linalg.eigh(residuals @ residuals.T / residuals.shape[1])
        # Uncorrelated responses of variance 1, so that each can be tested and shrunk on its own.
        varying = variances > 1e-6
        axes = axes[:, varying] * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(len(axes))])[varying]
        whitening = (axes / np.sqrt(variances[varying])).T
        y, residuals = whitening @ y, whitening @ residuals
        found: list[tuple[Transform | None, Effects, Bools, Bools]] = []
        for grouping in groupings:
            known, groups, count = self._groups(grouping, task.donors)
            if not known.any() or (grouping is not None and len(found) >= _MOST_EFFECTS):
                continue
            parents = task.strata[task.donors] if grouping is None else None
            within, between, p_values = variance_components(residuals[:, known], groups, parents)
            needed = p_values < (_EVIDENCE["psus"] if grouping is None else _EVIDENCE["codes"]) / max(len(y), 1)
            if grouping is not None and grouping.source in self.compared:
                needed, between = np.ones(len(y), bool), np.full(len(y), np.inf)
            if needed.any():
                cells, parts = np.ix_(needed, known), (within[needed], between[needed])
                effects = Effects.of(task.donors[known], groups, count, residuals[cells], task.weights, *parts)
                residuals[cells] -= effects.fitted
                found.append((grouping, effects, needed, known))
        if not found:
            return []
        # The slopes were fitted without the effects, and took up part of them. One more pass gives that part back.
        explained = np.zeros_like(y)
        for _, effects, needed, known in found:
            explained[np.ix_(needed, known)] += effects.fitted
        residuals = y - explained - fit_linear(task, model, y - explained).predict(task, task.donors)
        return [
            (grouping, effects.refitted(residuals[np.ix_(needed, known)] + effects.fitted, task.weights))
            for grouping, effects, needed, known in found
        ]

    def _groups(self, grouping: Transform | None, donors: Ints) -> tuple[Bools, Ints, int]:
        """Which donors have an observed group, their groups, and the number of groups."""
        if grouping is None:
            assert self.psus is not None
            return np.ones(len(donors), bool), self.psus.take(donors), int(self.psus.max()) + 1
        known, shape = ~self.blank[grouping.source].take(donors), self.shapes(grouping.source)
        return known, shape.codes(self.current(grouping.source).take(donors[known])), len(shape.values)
