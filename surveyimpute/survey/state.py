"""All that a design holds: the data, the sample, the calls that made it, and any imputation."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ..data.variables import Variables, as_frame, as_names
from ..design.replicates import Jackknife, Replicates
from ..design.resampling import bootstrap, brr, successive_differences
from ..design.sample import Sample
from ..design.steps import WeightingStep
from ..errors import Argument, Phrase, SurveyError, check_choice, check_count, listing, silenced
from ..imputation.engine.fill import checked_seed
from ..progress import working
from ..variance.fractional import FractionalNaive, FractionalReimputation
from ..weighting.calibration import calibration
from ..weighting.nonresponse import nonresponse, second_phase
from ..weighting.response_model import ModelTerms
from ..weighting.trimming import trimming
from .probabilities import probability_sample
from .record import Imputation
from .sampling import staged_sample
from .supplied import check_fay, supplied_sample
from .zones import zoned_sample

MOST_STEPS = 100

Recipe = tuple[tuple[str, dict[str, Any]], ...]

SAMPLES: dict[str, Callable[..., Sample]] = {
    "Design": staged_sample,
    "from_probabilities": probability_sample,
    "from_replicates": supplied_sample,
    "from_zones": zoned_sample,
}
# Each makes its steps from the data, the sample so far, and the user's arguments.
WEIGHTING: dict[str, Callable[..., Sequence[WeightingStep]]] = {
    "adjust_nonresponse": nonresponse,
    "trim": trimming,
    "calibrate": calibration,
    "subsample": second_phase,
    "reweight": lambda variables, sample, step: [step],
}
_ROLES = ("weights", "probabilities", "strata", "psu", "fpc", "replicate_weights")


@dataclass(frozen=True, eq=False)
class Survey:
    """Completions that differ in their weights have a sample each; all other surveys have one.

    The `recipe` lists the calls that made it, from which it is saved, and made again on other rows.
    """

    variables: Variables
    samples: tuple[Sample, ...]
    recipe: Recipe
    imputation: Imputation | None = None
    cache: dict[Any, Any] = field(default_factory=dict, init=False)  # what one estimate works out for the next

    @classmethod
    def start(cls, variables: Variables, constructor: str, arguments: dict[str, Any]) -> "Survey":
        sample = SAMPLES[constructor](variables, **arguments)
        kept = {name: list(value) if isinstance(value, list | tuple) else value for name, value in arguments.items()}
        return cls(variables, (sample,), ((constructor, kept),))

    @classmethod
    def following(cls, frame: pd.DataFrame, recipe: Recipe) -> "Survey":
        survey = cls.start(Variables.of(frame), *recipe[0])
        for call, arguments in recipe[1:]:
            # A response model's terms belong to the rows on which they were made.
            survey = survey.after(
                call, {key: value for key, value in arguments.items() if not isinstance(value, ModelTerms)}
            )
        return survey

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle leaves out all that was remembered along the way."""
        return Survey, (replace(self.variables), tuple(map(replace, self.samples)), self.recipe, self.imputation)

    def after(self, call: str, arguments: dict[str, Any]) -> "Survey":
        """After one more call of the recipe."""
        if call in WEIGHTING:
            return self._weighted(call, arguments)
        return {"assign": self._assigned, "replicate": self._replicated}[call](arguments)

    def recording(self, call: str, arguments: dict[str, Any], **changes: Any) -> "Survey":
        return replace(self, recipe=(*self.recipe, (call, arguments)), **changes)

    @property
    def sample(self) -> Sample:
        self._require_one_design()
        if len(self.samples) > 1:
            raise SurveyError(
                f"The weights differ between the completions, because they rest on the imputed "
                f"{listing(map(repr, self.imputed_in_weights))}.",
                Phrase(" weights_by_completion() has those of each.", ""),
            )
        return self.samples[0]

    @property
    def is_pooled_from_designs(self) -> bool:
        """Whether the completions differed in their weights before any step was taken here."""
        return len(self.samples) > 1 and not self.imputed_in_weights

    def _require_one_design(self) -> None:
        if self.is_pooled_from_designs:
            raise SurveyError("The pooled designs differ in their weights. Do this to each design before pooling.")

    @property
    def imputed_in_weights(self) -> list[Any]:
        """The imputed columns that the steps after the imputation read."""
        record = self.imputation
        if record is None or record.steps_before is None:
            return []
        read = [name for step in self.samples[0].steps[record.steps_before :] for name in step.columns]
        return record.completion(self.variables, record.completions[0]).filled_inputs(read)

    def as_imputed(self) -> "Survey":
        """Without the weighting steps that followed the imputation. Its recipe still lists them."""
        if self.imputation is None or self.imputation.steps_before is None:
            return self
        return replace(self, samples=(self.samples[0].first_steps(self.imputation.steps_before),))

    def with_imputation(self, record: Imputation) -> "Survey":
        """With other imputed values, on which the later weighting steps are taken again."""
        assert self.imputation is not None
        calls, steps = self.imputation.calls_before, self.imputation.steps_before
        survey = replace(self, imputation=replace(record, calls_before=calls, steps_before=steps))
        if not self.imputed_in_weights:
            return survey
        survey = survey.as_imputed()
        with silenced():  # the steps gave their warnings when they were first taken
            for call, arguments in self.recipe[calls:]:
                if call in WEIGHTING:
                    survey = replace(survey, samples=survey._samples_after(call, arguments))
        return survey

    @property
    def roles(self) -> dict[str, list[Any]]:
        """The columns that define the sample, by the argument that named them."""
        return {role: names for role in _ROLES if (names := as_names(self.recipe[0][1].get(role)))}

    @property
    def auxiliary(self) -> list[Any]:
        """The columns that the weighting steps adjust by."""
        return [name for step in self.samples[0].steps for name in step.auxiliary]

    @property
    def structure(self) -> list[Any]:
        """The data's columns on which the weights and the variance rest."""
        read = [name for step in self.samples[0].steps for name in step.columns]
        return self.variables.inputs([*(name for names in self.roles.values() for name in names), *read])

    def completions(self) -> list[tuple[Variables, Sample]]:
        record = self.imputation
        if record is None:
            return [(self.variables, self.samples[0])]
        samples = self.samples * len(record.completions)
        return [(record.completion(self.variables, fills), one) for fills, one in zip(record.completions, samples)]

    def with_replicates(self, replicates: Replicates) -> "Survey":
        return replace(self, samples=tuple(sample.with_replicates(replicates) for sample in self.samples))

    def with_columns(self, columns: pd.DataFrame) -> "Survey":
        variables, new = self.variables, as_frame(columns)
        if len(new) != len(variables):
            raise SurveyError(
                f"The new columns have {len(new):,} rows, and the design {len(variables):,}. Give one a row."
            )
        if fixed := [name for name in new.columns if name in {*self.structure, *variables.assigned}]:
            raise SurveyError(f"{fixed[0]!r} is part of the design, or assigned. Make a new design to change it.")
        kept = variables.frame.drop(columns=new.columns, errors="ignore")
        frame = pd.concat([kept, new.set_axis(kept.index)], axis=1)
        frame.attrs = variables.frame.attrs
        return replace(self, variables=Variables(frame, variables.assigned))

    @working("Weighting")
    def _weighted(self, call: str, arguments: dict[str, Any]) -> "Survey":
        self._require_one_design()
        if len(self.samples[0].steps) >= MOST_STEPS:
            raise SurveyError(
                f"A design may have {MOST_STEPS} weighting steps. In place of trimming and calibrating in turn, give ",
                Argument("bounds", option="--calibration-bounds"),
                ".",
            )
        survey, record = self, self.imputation
        if record is not None and record.calls_before is None:
            position = {"calls_before": len(self.recipe), "steps_before": len(self.sample.steps)}
            survey = replace(self, imputation=replace(record, **position))  # type: ignore[arg-type]
        if arguments.get("model") is not None and arguments.get("terms") is None:
            arguments = arguments | {"terms": ModelTerms.of(*self.completions()[0], arguments["model"])}
        return survey.recording(call, arguments, samples=survey._samples_after(call, arguments))

    def _samples_after(self, call: str, arguments: dict[str, Any]) -> tuple[Sample, ...]:
        """A step that reads an imputed column is taken in each completion, and so is every step after it."""
        (variables, sample), *others = self.completions()
        steps = WEIGHTING[call](variables, sample, **arguments)
        imputed = variables.filled_inputs(name for step in steps for name in step.columns)
        if imputed:
            self._check_weighting_by(imputed)
        samples = [sample.with_steps(steps)]
        if imputed or len(self.samples) > 1:
            with silenced():  # the first completion's warnings stand for all
                samples += [own.with_steps(WEIGHTING[call](data, own, **arguments)) for data, own in others]
        return tuple(samples)

    def _check_weighting_by(self, imputed: list[Any]) -> None:
        record = self.imputation
        assert record is not None
        guessed = [
            name for name in imputed if name in record.deterministic and name not in record.deterministic_numbers
        ]
        if isinstance(record.method, FractionalNaive | FractionalReimputation):
            cause = f"Fractional imputation gives a row several values of {imputed[0]!r}, and a row has one weight"
        elif guessed and not record.method.allows_bias:
            cause = f"{guessed[0]!r} was filled with best guesses, which distort its shares and would bias the weights"
        else:
            return
        raise SurveyError(
            f"{cause}. To weight by it, use an imputer that draws one value, such as ", Phrase("PMM", "pmm"), "."
        )

    def _assigned(self, expressions: Mapping[str, str]) -> "Survey":
        variables = self.variables
        for name, text in expressions.items():
            variables = variables.assign(name, text)
        return self.recording("assign", dict(expressions), variables=variables)

    def _replicated(self, arguments: dict[str, Any]) -> "Survey":
        method, count, fay = arguments["method"], arguments["replicates"], arguments["fay"]
        check_choice("method", method, ("jackknife", "bootstrap", "brr", "sdr"))
        check_fay(fay, method)
        self._require_one_design()
        sample, stages = self.samples[0], self.samples[0].varying_stages
        if not stages:
            raise SurveyError("This design already has its agency's replicates, and no PSUs to make others from.")
        if count is not None:
            check_count("replicates", count, 2)
        made: Replicates
        if method == "bootstrap":
            arguments = arguments | {"seed": checked_seed(arguments["seed"])}
            made = bootstrap(sample.base, stages, count or 500, np.random.default_rng(arguments["seed"]))
        elif method == "brr":
            made = brr(sample.base, stages, fay or 0, count or 4)
        elif method == "sdr":
            made = successive_differences(sample.base, stages, count or 80)
        elif count is None:
            made = Jackknife(sample.base, stages)
        else:
            raise SurveyError("A jackknife has one replicate for each PSU. Leave ", Argument("replicates"), " out.")
        return self.recording("replicate", arguments).with_replicates(made)
