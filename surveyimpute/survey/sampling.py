"""From the user's design columns to a `Sample`, with every check on them."""

from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Bools, Floats, Ints
from ..cells import Units
from ..codes import compact, cross
from ..data.conditions import checked_weights
from ..data.variables import Variables, as_names
from ..design.sample import Sample
from ..design.stages import Stage
from ..errors import Argument, Phrase, SurveyError, check_choice, listing, warn

LONELY_POLICIES = ("fail", "remove", "average", "adjust")


def staged_sample(
    variables: Variables,
    weights: Any = None,
    strata: Any = None,
    psu: Any = None,
    fpc: Any = None,
    lonely_psu: str = "fail",
) -> Sample:
    check_choice("lonely_psu", lonely_psu, LONELY_POLICIES)
    n, unit_names = len(variables), as_names(psu) or [None]
    size_names = list(fpc) if isinstance(fpc, list | tuple) else as_names(fpc)
    if len(size_names) > len(unit_names):
        raise SurveyError(
            f"fpc names {len(size_names)} columns, but psu has {len(unit_names)} stage(s). Give one a stage."
        )
    base = None if weights is None else checked_weights(variables[weights], variables)
    unweighted = None if base is None or base.all() else base == 0
    parent, n_parents = strata_codes(variables, strata, unweighted)
    stages: list[Stage] = []
    reach = np.ones(n_parents)
    for depth, name in enumerate(unit_names):
        units, stratum = units_within(variables, name, parent, n_parents, unweighted)
        fractions = np.zeros(n_parents)
        if unweighted is not None:
            # A stratum without any weight, as under a subsample's weights, adds no variance.
            reach = reach * (np.bincount(parent, base, n_parents) > 0)
        if depth < len(size_names):
            where = (as_names(strata), "stratum") if depth == 0 else ([unit_names[depth - 1]], "unit")
            fractions = _fractions(variables, size_names[depth], parent, np.bincount(stratum), unweighted, *where)
        stages.append(Stage(units, stratum, fractions, reach, lonely_policy(lonely_psu, depth)))
        check_lonely(variables, stages[-1], parent, [*as_names(strata), *unit_names[:depth]], depth)
        parent, n_parents, reach = units.codes, units.count, (reach * fractions)[stratum]
    if base is None:
        base = np.ones(n)
        for stage in stages[: len(size_names)]:
            base /= stage.fractions[stage.stratum][stage.units.codes]
    return Sample(base, tuple(stages))


def units_within(
    variables: Variables, name: Any, parent: Ints, n_parents: int, unweighted: Bools | None = None
) -> tuple[Units, Ints]:
    """The units that a column names within each parent, or without a name the rows; and each unit's parent."""
    if name is None:
        return Units.rows(len(variables)), parent
    codes, of_unit, _ = cross(parent, n_parents, *_codes(variables, name, unweighted, parent), exact=True)
    return Units(codes, len(of_unit)), of_unit


def lonely_policy(lonely_psu: str, depth: int) -> str:
    """Below the first stage there is no common mean to adjust towards."""
    return "remove" if depth and lonely_psu == "adjust" else lonely_psu


def strata_codes(variables: Variables, strata: Any, unweighted: Bools | None) -> tuple[Ints, int]:
    """Several columns are crossed."""
    codes, count = np.zeros(len(variables), np.intp), 1
    for name in as_names(strata):
        own, levels = _codes(variables, name, unweighted)
        codes, present = compact(own if count == 1 else codes * levels + own, count * levels)
        count = len(present)
    return codes, count


def describe_row(variables: Variables, names: list[Any], row: int) -> str:
    return ", ".join(f"{name} = {variables.series(name).iloc[row]}" for name in names) or "the whole sample"


def _codes(variables: Variables, name: Any, unweighted: Bools | None, parent: Ints | None = None) -> tuple[Ints, int]:
    variable = variables.categories(name)
    assert variable.labels is not None
    _warn_of_rounded_labels(variables, name, variable.labels)
    codes = variable.data.astype(np.intp, copy=False)
    if not variable.clean:
        blank = variable.blank if unweighted is None else variable.blank & ~unweighted
        if blank.any():
            raise SurveyError(
                f"The design column {name!r} is blank in {variables.some_rows(blank)}. Every sampled row needs its "
                "stratum and PSU: fill them in, or give those rows a weight of 0."
            )
        # Rows of weight 0 add nothing: those without a stratum get their own, and the others join any of its units.
        if parent is None:
            return np.where(variable.blank, len(variable.labels), codes), len(variable.labels) + 1
        known = np.zeros(parent.max() + 1, codes.dtype)
        known[parent[~variable.blank]] = codes[~variable.blank]
        codes = np.where(variable.blank, known[parent], codes)
    return codes, len(variable.labels)


def _warn_of_rounded_labels(variables: Variables, name: Any, labels: pd.Index) -> None:
    if labels.dtype.kind not in "fiu" or np.abs(labels.to_numpy()).max(initial=0) < 2**11:  # exact in any float
        return
    dtype = variables.series(name).dtype if name in variables.frame else labels.dtype
    if dtype.kind == "f" and np.spacing(np.abs(labels).max(), dtype=f"f{dtype.itemsize}") > 1:
        warn(
            f"The design column {name!r} is stored as floats, which cannot hold every digit of numbers so long. Units "
            "with neighbouring identifiers may have been merged. Read the column as text, or as integers."
        )


def _fractions(
    variables: Variables, name: Any, stratum: Ints, sizes: Ints, unweighted: Bools | None, names: list[Any], noun: str
) -> Floats:
    values = variables[name].numbers
    known = np.ones(len(values), bool) if unweighted is None else ~(unweighted & np.isnan(values))
    if (wrong := known & ~(values > 0)).any():
        raise SurveyError(
            f"The fpc {name!r} is blank or not positive in {variables.some_rows(wrong)}. Give each row its {noun}'s "
            "population count or sampling fraction."
        )
    per_stratum = np.full(len(sizes), np.nan)
    per_stratum[stratum[known]] = values[known]
    if (wrong := known & ~np.isclose(values, per_stratum[stratum], rtol=1e-9, atol=0)).any():
        raise SurveyError(
            f"The fpc {name!r} varies within a {noun} ({describe_row(variables, names, int(wrong.argmax()))}), in "
            f"{variables.some_rows(wrong)}. Give one value a {noun}; for unequal probabilities use ",
            Phrase("Design.from_probabilities", "--probabilities"),
            ".",
        )
    fractions = np.nan_to_num(per_stratum if np.nanmax(per_stratum) <= 1 else sizes / per_stratum, nan=1)
    if (wrong := (fractions > 1 + 1e-9)[stratum]).any():
        h = stratum[wrong.argmax()]
        raise SurveyError(
            f"The fpc {name!r} is {per_stratum[h]:g}, below the {sizes[h]:,} units sampled "
            f"({describe_row(variables, names, int(wrong.argmax()))}), in {variables.some_rows(wrong)}. Give "
            "population counts in every row, or sampling fractions in every row."
        )
    return np.minimum(fractions, 1)


def check_lonely(variables: Variables, stage: Stage, stratum: Ints, names: list[Any], depth: int) -> None:
    if not stage.lonely.any():
        return
    if depth == 0 and stage.units.count == 1:
        raise SurveyError("The whole sample is one PSU, so no variance can be estimated. Check the psu column.")
    if stage.lonely_policy == "fail":
        rows = [int((stratum == h).argmax()) for h in np.flatnonzero(stage.lonely)[:6]]
        unit = "PSU" if depth == 0 else f"stage {depth + 1} unit"
        raise SurveyError(
            f"{stage.lonely.sum():,} stratum(s) with only one {unit}, whose variance cannot be estimated: "
            f"{listing(f'({describe_row(variables, names, row)})' for row in rows)}. Merge each with a similar "
            "stratum, or choose ",
            Argument("lonely_psu", "adjust"),
            """ (compare it with the overall mean), "average" (give it the other strata's mean variance) or """
            '"remove" (no variance). If it was taken with certainty, say so with ',
            Argument("fpc"),
            ".",
        )
