"""Imputation classes: crossed from named columns, or cut from predicted values."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...arrays import Floats, Ints
from ...data.variables import as_names
from ...errors import Argument, SurveyError
from ..tasks import Column, Regression
from .donors import class_donors
from .linear import fit_linear, standardised_responses

_DIRECTIONS = 4


def class_columns(classes: Any) -> tuple[Any, ...] | None:
    """The `classes` argument in a form that a frozen configuration can hold."""
    return None if classes is None else tuple(as_names(classes))


def nested_classes(keys: Sequence[Any], rows: int) -> list[Ints]:
    """Each row's class under the first 0, 1, 2, ... keys: from one class for all, to the finest."""
    classes: list[Ints] = [np.zeros(rows, np.intp)]
    for key in keys:
        codes = key if key.dtype.kind == "i" else pd.factorize(key, use_na_sentinel=False)[0]
        crossed = classes[-1] * (codes.max(initial=0) + 1) + codes
        classes.append(crossed if crossed.max(initial=0) < rows else pd.factorize(crossed)[0])
    return classes


def served_classes(classes: list[Ints], donors: Ints, recipients: Ints) -> list[tuple[Ints, Ints]]:
    """Pairs of a classification and the positions among `recipients` that it serves.

    A recipient whose class has no donor drops the last key, then the one before, until it has one.
    """
    waiting, served = np.arange(len(recipients)), []
    for codes in reversed(classes):
        found = np.bincount(codes[donors], minlength=codes.max() + 1)[codes[recipients[waiting]]] > 0
        if found.any():
            served.append((codes, waiting[found]))
        waiting = waiting[~found]
        if not len(waiting):
            break
    return served


def draw_within(classes: list[Ints], donors: Ints, recipients: Ints, weights: Floats, rng: np.random.Generator) -> Ints:
    """For each recipient, a donor of its finest class that has one, in proportion to weight."""
    chosen = np.empty(len(recipients), np.intp)
    for codes, served in served_classes(classes, donors, recipients):
        chosen[served] = donors[class_donors(codes[donors], weights[donors], codes[recipients[served]], rng)]
    return chosen


def require_donors(x: Floats, columns: Sequence[Column], donors: Ints, recipients: Ints, target: Any) -> None:
    codes = nested_classes(list(x), x.shape[1])[-1]
    lacking = recipients[~np.isin(codes[recipients], codes[donors])]
    if len(lacking):
        described = ", ".join(
            f"{column.name} = {column.labels[int(value)] if column.levels else f'{value:g}'}"
            for column, value in zip(columns, x[:, lacking[0]])
        )
        raise SurveyError(
            f"The class {described} has blanks in {target!r} but no donor ({len(np.unique(codes[lacking]))} such "
            "class(es) in all). Merge it with a neighbour, use fewer class columns, or leave ",
            Argument("classes"),
            " out.",
        )


def predicted_classes(task: Regression, size: float) -> list[Ints]:
    """Nested classes of about `size` donors, cut from the predictions of the linear model in `task.settings`."""
    fit = task.fitted_once(task.settings, lambda: fit_linear(task, task.settings, standardised_responses(task)))
    index = fit.predict(task, np.arange(len(task.y)))
    return nested_classes(score_keys(index, task.donors, size), len(task.y))


def score_keys(index: Floats, donors: Ints, size: float) -> list[Ints]:
    """Keys that cut predicted values, responses by rows, into classes of about `size` donors.

    The responses must be standardised. This is the score method (Haziza and Beaumont, 2007). Several predictions are
    cut along their main principal directions, each into a number of slices proportional to its spread. Equal
    predictions stay together.
    """
    if len(index) > 1:
        centred = index.take(donors, axis=1)
        centred -= centred.mean(axis=1, keepdims=True)
        variances, directions = np.linalg.eigh(centred @ centred.T)
        # An eigenvector's sign is arbitrary, and would decide on which side of a cut a donor falls.
        directions *= np.sign(directions.T @ np.sqrt(np.arange(2, len(index) + 2)))
        # Summed row by row, not by BLAS, so that equal rows stay equal.
        index = np.array([(direction[:, None] * index).sum(axis=0) for direction in directions.T[::-1][:_DIRECTIONS]])
        spreads = np.sqrt(np.maximum(variances[::-1][:_DIRECTIONS], 0))
    else:
        spreads = np.ones(1)
    # As many directions as get two slices or more share the classes out.
    for used in range(len(spreads), 0, -1):
        sizes = spreads[:used] + 1e-300
        slices = sizes * (len(donors) / size) ** (1 / used) / np.exp(np.log(sizes).mean())
        # 75 donors in classes of 15 make 5 classes, even where the logarithm's rounding leaves 4.999...
        slices = np.round(slices, 6)
        if slices[-1] >= 2:
            break
    return [_slice(values, donors, int(count)) for values, count in zip(index, slices) if count >= 2]


def _slice(values: Floats, donors: Ints, count: int) -> Ints:
    ranked = np.sort(values[donors])
    gaps = np.flatnonzero(ranked[1:] - ranked[:-1] > 1e-9)
    if len(gaps) >= count:
        # Each cut moves to the gaps on both sides of a run of ties that it falls in.
        positions = np.arange(1, count) * len(ranked) // count - 1
        cut = np.zeros(len(gaps) + 1, bool)
        cut[gaps.searchsorted(positions)] = cut[gaps.searchsorted(positions, "right") - 1] = True
        gaps = gaps[cut[:-1]]
    return np.searchsorted((ranked[gaps] + ranked[gaps + 1]) / 2, values)
