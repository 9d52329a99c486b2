"""What every variance method provides, and what it is given when it imputes and when it infers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, ClassVar, Self, TypeVar

from ..arrays import Ints
from ..cells import Groups, Statistic
from ..data.domains import Grouping
from ..data.variables import Variables
from ..design.replicates import THREADED_ROWS, Replicates
from ..design.sample import Sample
from ..estimands.base import CompletedData, Estimand
from ..parallel import run_all
from .imputing import Fills, Imputing
from .inference import Inference
from .scoreless import replicated_for

Result = TypeVar("Result")
# Changes some imputed values: those given, which belong to these data, at these rows.
Shift = Callable[[Fills, Variables, Mapping[Any, Ints]], Fills]


@dataclass(frozen=True, eq=False)
class Estimation:
    """A prepared estimand on the completed data.

    `fills` are the imputed values of each completion, at the rows in `cells`. `filled` names the imputed columns that
    the estimate reads. `extra` are the data that the variance method asked for with `extra_data`. Where the weights
    rest on imputed values, `steps_before` counts the weighting steps that came before the imputation. In `kept`
    a method may leave small results of costly work, for when it is asked for the whole covariance matrix.
    """

    estimand: Estimand
    grouping: Grouping
    completions: Sequence[CompletedData]
    extra: Sequence[CompletedData]
    confidence: float
    variables: Variables
    cells: Mapping[Any, Ints] = field(default_factory=dict)
    fills: Sequence[Fills] = ()
    filled: Sequence[Any] = ()
    steps_before: int | None = None
    kept: dict[str, Any] = field(default_factory=dict)

    def statistic(self, data: CompletedData) -> Statistic:
        return self.estimand.statistic(data.variables, data.groups)

    def statistic_with(self, fills: Fills, groups: Groups | None = None) -> Statistic:
        """On other imputed values, which also decide each row's group unless `groups` are given."""
        variables = _completed(self.variables, self.cells, fills)
        return self.estimand.statistic(variables, groups or self.grouping.groups(variables, self.completions[0].sample))

    def reweighted(self, replicates: Replicates, redone: Sequence[Sequence[Fills]]) -> list[Replicates]:
        """The replicates after the weighting steps: one set, or one for each of their own imputations, `redone[r]`."""
        sample, before = self.completions[0].sample, self.steps_before
        if before is None:
            return [sample.replayed(replicates)]
        variables, cells = self.variables, self.cells  # the sample keeps these, and must not keep the estimation

        def data(repeat: int, r: int) -> Variables:
            return _completed(variables, cells, redone[r][repeat])

        return [sample.replayed_reading(replicates, before, partial(data, k), k) for k in range(len(redone[0]))]

    @cached_property
    def first(self) -> Statistic:
        return self.statistic(self.completions[0])

    @cached_property
    def sample(self) -> Sample:
        """The first completion's design, with replicates if the estimate needs them."""
        return replicated_for(self.completions[0].sample, self.first)

    def each(self, job: Callable[[Statistic, Sample], Result]) -> list[Result]:
        """The job's result for each completion."""
        first, shared = self.first, self.sample

        def on(data: CompletedData) -> Result:
            statistic = first if data is self.completions[0] else self.statistic(data)
            is_shared = data.sample is self.completions[0].sample
            return job(statistic, shared if is_shared else replicated_for(data.sample, statistic))

        if len(self.variables) > THREADED_ROWS and first.has_scores and len(self.completions) > 1:
            return run_all(on, self.completions)
        return [on(data) for data in self.completions]


def _completed(variables: Variables, cells: Mapping[Any, Ints], fills: Fills) -> Variables:
    return variables.completed({name: (cells[name], values) for name, values in fills.items()})


@dataclass(frozen=True, eq=False)
class VarianceMethod:
    """A method's fields are the state that it keeps from the imputation, and that is saved with the design."""

    name: ClassVar[str]  # the user's `variance=`
    description: ClassVar[str]
    export_advice: ClassVar[str]
    caveats: ClassVar[tuple[str, ...]] = ()  # the notes of every estimate that reads an imputed value
    can_be_pooled: ClassVar[bool] = True  # whether other software can analyse its completions as they are
    allows_bias: ClassVar[bool] = False  # whether estimates that deterministic imputation biases are still given
    prefers_skew: ClassVar[bool] = False  # whether its intervals allow for skewness unless the user says otherwise
    draws_parameters: ClassVar[bool] = False  # whether the imputer must supply the uncertainty of its own model

    @classmethod
    def model_strata(cls, sample: Sample) -> Ints | None:
        """The groups of rows that get shrunk effects in the imputation model."""
        return sample.row_strata

    @classmethod
    def prepare(cls, imputing: Imputing) -> Self:
        """Make the completions, and whatever else later estimates will need."""
        imputing.complete()
        return cls()

    def extra_data(self, first: Variables, sample: Sample) -> list[Variables]:
        """Other forms of the data, besides the completions, on which the estimand will be worked out."""
        return []

    def infer(self, estimation: Estimation, full: bool) -> Inference:
        """The estimates with their variances or, if `full`, their whole covariance matrix."""
        raise NotImplementedError

    def shifted(self, shift: Shift, variables: Variables, cells: Mapping[Any, Ints]) -> Self:
        """With the imputed values that it keeps changed as the completions are."""
        return self

    def stored(self) -> dict[str, Any]:
        """The state to save, by the names of the fields."""
        return dict(vars(self))
