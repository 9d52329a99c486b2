"""From an agency's columns of replicate weights to a `Sample`."""

import re
from typing import Any

import numpy as np

from ..arrays import Floats
from ..data.conditions import checked_weights
from ..data.patterns import matching_names
from ..data.variables import Variables, as_names
from ..design.plausibility import check_no_stray_column, check_not_fay, check_scale
from ..design.replicates import Supplied
from ..design.sample import Sample
from ..errors import Argument, Message, Phrase, SurveyError, check_choice, is_number

_NAMES = {"brr": "BRR", "jackknife": "jackknife", "bootstrap": "bootstrap", "sdr": "successive differences"}


def replicate_columns(variables: Variables, weights: Any, replicate_weights: Any) -> list[Any]:
    if isinstance(replicate_weights, str | re.Pattern):
        main = variables.series(weights)
        names = matching_names(replicate_weights, [name for name in variables.frame.columns if name != weights])
        # Some agencies repeat the main weight as replicate 0.
        names = [
            name for name in names if not (re.search(r"(?<!\d)0+$", str(name)) and main.equals(variables.series(name)))
        ]
    else:
        names = as_names(replicate_weights)
    variables.series(weights)
    if weights in names:
        raise SurveyError(f"The main weight {weights!r} is among the replicate weights. Take it out of the list.")
    if len(names) < 2:
        raise SurveyError(
            Argument("replicate_weights", replicate_weights),
            f" gives {len(names)} column(s), and at least 2 are needed. Give a list of columns, or a regular "
            'expression that matches each whole name, such as "wgtp\\d+".',
        )
    return names


def supplied_sample(
    variables: Variables, weights: Any, replicate_weights: list[Any], method: str, fay: float | None = None,
    scale: Any = None, center: str = "estimate", df: float | None = None, multipliers: bool = False,
) -> Sample:  # fmt: skip
    check_choice("method", method, _NAMES)
    check_choice("center", center, ("estimate", "mean"))
    check_fay(fay, method)
    if not isinstance(multipliers, bool):
        raise SurveyError(
            Argument("multipliers"),
            " says whether the replicate columns are factors of the weight. Give True or False.",
        )
    if df is not None and not (is_number(df) and df > 0):
        raise SurveyError(
            Argument("df", df), " cannot be used. Give a positive number, or leave it out for replicates - 1."
        )
    base = checked_weights(variables[weights], variables)
    columns = [_column(variables, name, base) for name in replicate_weights]
    name = f"supplied Fay's BRR ({fay:g})" if fay else f"supplied {_NAMES[method]}"
    coefficients = _coefficients(method, fay or 0, scale, len(columns))
    replicates = Supplied(name, base, coefficients, columns, center == "mean", multipliers, method == "jackknife")
    _check_kind(replicates, replicate_weights)
    return Sample(base, base_replicates=replicates, fixed_df=len(columns) - 1 if df is None else df)


def check_plausible(sample: Sample, variables: Variables, arguments: dict[str, Any]) -> None:
    """Refuse replicates that do not look like the kind declared in the `arguments` of `from_replicates`."""
    if arguments["weights"] == "final_weight" and {"row", "fraction"} <= set(variables.names):
        return  # In an export with fractions, the replicates move weight between a respondent's rows as well.
    replicates, stated = sample.base_replicates, arguments["scale"] is not None
    assert isinstance(replicates, Supplied)
    check_no_stray_column(replicates, arguments["replicate_weights"])
    if arguments["method"] == "brr" and arguments["fay"] is None and not stated:
        check_not_fay(replicates)
    check_scale(replicates, arguments["method"], stated)


def check_fay(fay: Any, method: str) -> None:
    if fay is not None and method != "brr":
        raise SurveyError(
            Argument("fay"),
            f" belongs to BRR, not to {method!r}. Use ",
            Phrase('method "brr", or leave fay out', "--replicate brr, or leave --fay out"),
            ".",
        )
    if fay is not None and not (is_number(fay) and 0 <= fay < 1):
        raise SurveyError(Argument("fay", fay), " cannot be used. Give a number from 0 up to, but not including, 1.")


def _coefficients(method: str, fay: float, scale: Any, count: int) -> Floats:
    if scale is None:
        if method == "jackknife":
            raise SurveyError(
                "A supplied jackknife needs ",
                Argument("scale"),
                ", because agencies differ: (R - 1) / R for JK1; each replicate's (n - 1) / n for JKn; for paired "
                "(JK2) replicates, 1 with one replicate a pair, or 0.5 with two, as in TIMSS since 2015. See the "
                "survey's documentation.",
            )
        scale = (4 if method == "sdr" else 1 / (1 - fay) ** 2) / count
    try:
        coefficients = np.broadcast_to(np.asarray(scale, float), count).copy()
    except (TypeError, ValueError):
        coefficients = np.zeros(1)
    if not (np.isfinite(coefficients).all() and coefficients.min() >= 0 and coefficients.any()):
        raise SurveyError(
            Argument("scale"), f" cannot be used. Give a positive number, or one for each of the {count} replicates."
        )
    return coefficients


def _column(variables: Variables, name: Any, base: Floats) -> Any:
    """The column in its own dtype, so that no copy is made."""
    series = variables.series(name)
    values = series.to_numpy() if series.dtype.kind in "fiu" else variables[name].numbers
    if values.dtype.kind != "f" or np.isfinite(values.sum()):
        return values
    if (wrong := ~np.isfinite(values) & (base > 0)).any():
        raise SurveyError(
            f"The replicate weight {name!r} is blank or infinite in {variables.some_rows(wrong)}. "
            "Correct it; a row that a replicate leaves out has 0."
        )
    return np.where(base > 0, values, 0)


def _check_kind(replicates: Supplied, names: list[Any]) -> None:
    """A row's replicate weights average near its weight, and its multipliers near 1."""
    rows, multipliers = replicates.probe_rows, replicates.are_multipliers
    values, weights = np.array([column[rows] for column in replicates.columns], float), replicates.base[rows]
    typical = values.mean(axis=0)
    as_weights, as_multipliers = np.median(np.abs(typical / weights - 1)), np.median(np.abs(typical - 1))
    chosen, other = (as_multipliers, as_weights) if multipliers else (as_weights, as_multipliers)
    if chosen > 0.02 and other < 0.5 * chosen:
        remedy = (
            Message("Leave out ", Argument("multipliers", True), ".")
            if multipliers
            else Message("Pass ", Argument("multipliers", True), ", or multiply them by the weight.")
        )
        raise SurveyError(f"The replicate columns look like {'weights' if multipliers else 'multipliers'}. ", remedy)
    ratios = (values @ weights if multipliers else values.sum(axis=1)) / weights.sum()
    if not 0.67 < np.median(ratios) < 1.5 or ratios.max() > 20 or ratios.min() < 0.02:
        worst = int(np.abs(np.log(np.maximum(ratios, 1e-300))).argmax())
        raise SurveyError(
            f"The replicate weight {names[worst]!r} adds up to {ratios[worst]:.3g} times the main weight. Check that "
            "the replicates belong to this weight, are on its scale, and that the pattern matches nothing else."
        )
