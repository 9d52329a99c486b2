"""Imputing a survey: choose the variance method, plan the imputation, let the method run it, and keep the record."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..arrays import Floats
from ..imputation.engine.fill import checked_seed, rows_in_scope
from ..imputation.engine.plan import Plan, make_plan
from ..imputation.engine.predictors import Setting
from ..imputation.engine.request import Request
from ..imputation.engine.skips import asked_only
from ..imputation.methods.catalogue import to_plain
from ..parallel import one_blas_thread, workers
from ..progress import working
from ..variance.base import VarianceMethod
from ..variance.imputing import Imputing
from ..variance.methods import chosen_method
from .record import Imputation
from .stacked import require_one_sample
from .state import Survey


def impute(
    survey: Survey, request: Request, where: Any, m: int, variance: str, seed: int | None, n_jobs: int
) -> Survey:
    method = chosen_method(variance, request.imputers, survey.sample, m)
    return imputed_by(method, survey, request, where, m, seed, n_jobs)


@working("Imputing")
def imputed_by(
    method: type[VarianceMethod],
    survey: Survey,
    request: Request,
    where: Any,
    m: int,
    seed: int | None,
    n_jobs: int,
    passed_over: Sequence[Any] = (),
    repeats: int = 2,
) -> Survey:
    """The columns that are `passed_over` are predictors only where they are named."""
    require_one_sample(survey.variables.frame)
    sample, roles = survey.sample, survey.roles
    seed, _ = checked_seed(seed), workers(n_jobs)
    setting = Setting(
        rows=rows_in_scope(request.variables, where, sample.in_use),
        weights=sample.weights,
        strata=method.model_strata(sample),
        # A column that was made for one estimate's groups is a predictor only where it is named.
        design_columns=(
            *(name for names in roles.values() for name in names),
            *_new_groupings(survey, request),
            *passed_over,
        ),
        calibration_columns=tuple(survey.auxiliary),
        base_weights=sample.base,
        draw_parameters=method.draws_parameters,
        psus=sample.psus.codes if sample.stages and not sample.psus.are_rows else None,
    )
    imputing = Imputing(make_plan(asked_only(request, setting), setting), setting, sample, m, seed, n_jobs, repeats)
    if m > 1 or not method.draws_parameters:  # a single run is its own pilot
        with one_blas_thread():
            imputing.plan = imputing.plan.tuned(imputing.stream(0), n_jobs)
    prepared = method.prepare(imputing)
    plan, runs = imputing.plan, imputing.completions
    deterministic, deterministic_numbers = imputing.deterministic()
    with_design = [name for name, one in plan.request.imputers.items() if one.weighted and one.own_predictors is None]
    covered = _covered(plan, {name: roles.get("strata", []) for name in with_design})
    rules = plan.request.applies.values()
    record = Imputation(
        cells=plan.cells(),
        completions=imputing.fills,
        method=prepared,
        m=m,
        seed=seed,
        imputers={name: repr(imputer) for name, imputer in plan.request.imputers.items()},
        deterministic=deterministic,
        deterministic_numbers=deterministic_numbers,
        predictors=plan.selection.predictors,
        left_out=plan.selection.left_out,
        with_design=with_design,
        covered=covered,
        bounds=request.bounds,
        derived={name: request.derived[name].text for name in plan.derivation_order},
        skip_rule_columns=plan.request.variables.inputs(column for rule in rules for column in rule.columns),
        notes=imputing.notes,
        measures=_mean_measures([run.log.measures for run in runs]),
        trace=_stacked([run.trace for run in runs]),
        call={
            "imputers": {name: to_plain(imputer) for name, imputer in request.imputers.items()},
            "options": request.options(),
            "rows": setting.rows,
            "by_level": {name: [one for one in own if not plan.is_line(name, one)] for name, own in covered.items()},
        },
        live_imputers=request.imputers,
        n_jobs=n_jobs,
    )
    return replace(survey, variables=request.variables, imputation=record)


def _new_groupings(survey: Survey, request: Request) -> list[Any]:
    return [name for name in request.groupings if name not in survey.variables.names]


def _covered(plan: Plan, strata: dict[Any, list[Any]]) -> dict[Any, list[Any]]:
    """For each imputed column, the data's columns whose relation to it the imputed values reflect."""
    request, covered = plan.request, {}
    for name, predictors in plan.selection.predictors.items():
        together = [other for other, one in request.imputers.items() if one.joint and one == request.imputers[name]]
        dependants = request.dependants(name)
        covered[name] = [*request.variables.inputs(predictors), *dependants, *strata.get(name, ()), *together]
    return covered


def _mean_measures(measured: list[dict[str, float]]) -> dict[str, float]:
    """Each measure's mean over the completions that have it: a skip rule can leave one with nothing to fill."""
    names = dict.fromkeys(name for own in measured for name in own)
    return {name: float(np.mean([own[name] for own in measured if name in own])) for name in names}


def _stacked(traces: list[Floats]) -> Floats:
    stacked = np.full((len(traces), max(map(len, traces)), *traces[0].shape[1:]), np.nan)
    for own, trace in zip(stacked, traces):
        own[: len(trace)] = trace
    return stacked
