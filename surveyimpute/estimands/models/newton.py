"""Newton's method for estimating equations, in one fit or in many at once."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...arrays import Bools, Floats, Ints, kernel
from .equations import ALIASED, Equations
from .observations import Block, Observations

_NEWTON_ITERATIONS, _SCORING_ITERATIONS = 40, 200
_SCORING_TOLERANCE = 1e-8
_MOST_ELIMINATED = 50  # parameters, past which LAPACK is worth the cost of its call
_LONGEST_STEP = 5  # of a linear predictor
_SHORT_STEP = 0.02  # of every term's part in it, which needs no limit
# Of a variance, by the other terms. Separation drives it up until rounding spoils every coefficient's standard error.
_MOST_INFLATION = 1e13
_RUNNING, _CONVERGED, _STUCK = range(3)


class Fit(NamedTuple):
    coefficients: Floats  # 0 for a parameter that cannot be estimated
    inverse: Floats
    information: Floats
    estimable: Bools
    converged: bool
    equations: Equations  # given this fit's rows and weights


@dataclass(eq=False)
class Fits:
    """The parts of a `Fit`, each with a row for every one of several."""

    coefficients: Floats
    inverse: Floats
    information: Floats
    estimable: Bools
    converged: Bools
    equations: Floats  # an array of objects

    def __getitem__(self, position: int) -> Fit:
        return Fit(*(part[position] for part in vars(self).values()))

    def __iter__(self) -> Iterator[Fit]:
        return map(Fit, *vars(self).values())

    def take(self, positions: slice) -> "Fits":
        return Fits(*(part[positions] for part in vars(self).values()))

    @classmethod
    def none(cls, width: int) -> "Fits":
        vectors, matrices = np.empty((0, width)), np.empty((0, width, width))
        return cls(vectors, matrices, matrices, vectors > 0, np.empty(0, bool), np.empty(0, object))

    @classmethod
    def joined(cls, parts: Sequence["Fits"]) -> "Fits":
        return parts[0] if len(parts) == 1 else cls(*map(np.concatenate, zip(*(vars(one).values() for one in parts))))

    @property
    def are_sound(self) -> Bools:
        return self.converged & self.estimable.all(axis=1)

    @property
    def starts(self) -> Floats:
        """The coefficients as starts for other fits, or NaN where they would be bad ones."""
        return np.where(self.are_sound[:, None], self.coefficients, np.nan)


class _Search(NamedTuple):
    """Each fit is trying a `step` from its `origin`, where it had this score, information and inverse."""

    origin: Floats
    step: Floats
    score: Floats
    information: Floats
    inverse: Floats
    reach: Floats  # how far a change of each parameter moves the linear predictor
    state: Ints


def solve(equations: Equations, data: Observations, w: Floats, tolerance: float, near: Floats | None = None) -> Fits:
    """From `near`, where a solution nearby is known and so is not NaN. A step that overshoots is halved.

    A fit ends when no term's part in the linear predictor moves by `tolerance`, which never happens where outcomes
    separate.
    """
    equations, iterations = equations.given(data, w), _NEWTON_ITERATIONS
    if not equations.has_exact_information:
        tolerance, iterations = min(tolerance, _SCORING_TOLERANCE), _SCORING_ITERATIONS
    blocks, shape = equations.blocks(data, w), data.fits_shape(w)
    b, score, information, kept = _first_point(equations, data, w, blocks, near)
    reach = _reach(equations, data, blocks, information)
    state = np.full(len(b), _RUNNING)
    search = _Search(b, np.zeros(b.shape), score, information, np.zeros(information.shape), reach, state)
    fits, longest = np.arange(len(b)), np.full(len(b), _LONGEST_STEP * equations.unit)
    for _ in range(iterations):
        inverses = _inverses(information, kept[fits])
        moved = _advance(search, fits, score, information, inverses, np.inf if equations.is_linear else tolerance)
        running = np.flatnonzero(state[fits] == _RUNNING)
        if not len(running):
            break
        if len(running) < 0.75 * len(fits):
            (data, w), fits, moved = data.of_fits(running, w), fits[running], moved[running]
            blocks, shape = equations.blocks(data, w), data.fits_shape(w)
        if moved.max() > _SHORT_STEP:
            some, weights = data.glimpse(w)
            change = some.largest(equations.changes(search.step[fits].reshape(*shape, -1), some) * (weights != 0))
            search.step[fits] /= np.where(moved > _SHORT_STEP, np.fmax(1, change / longest[fits]), 1)[:, None]
        score, information = _derivatives(equations, (b + search.step)[fits].reshape(*shape, -1), blocks)
    given = np.full(len(b), equations)
    return Fits(b + search.step, search.inverse, search.information, kept, state == _CONVERGED, given)


def _first_point(
    equations: Equations, data: Observations, w: Floats, blocks: Sequence[Block], near: Floats | None
) -> tuple[Floats, Floats, Floats, Bools]:
    """The coefficients, their score and information, and the parameters that can be estimated. The others are 0."""
    term_of = equations.term_of(len(data.x))
    b = np.full((*data.fits_shape(w), len(term_of)), np.nan if near is None else near)
    is_known = ~np.isnan(b).any(axis=-1, keepdims=True)
    if not is_known.all():
        b = np.where(is_known, b, equations.start(data, w))
    # Sets of weights that share a start also share its fitted values.
    score, information = _derivatives(equations, b[:1] if w.ndim > 1 and (b == b[0]).all() else b, blocks)
    # Intercepts and thresholds come first, so that a constant term is the one to be dropped.
    kept = independent(information, np.argsort(term_of, kind="stable"))
    if not kept.all() and (astray := (b * ~kept.reshape(b.shape)).any(axis=-1, keepdims=True)).any():
        if (astray & is_known).any():
            return _first_point(equations, data, w, blocks, np.where(astray | ~is_known, np.nan, b))
        b[~kept.reshape(b.shape)] = 0
        score, information = _derivatives(equations, b, blocks)
    return b.reshape(kept.shape), score, information, kept


def _reach(equations: Equations, data: Observations, blocks: Sequence[Block], information: Floats) -> Floats:
    if equations.has_exact_information:
        size = sum(part.sums(np.abs(w)) for _, part, w in blocks)
        return np.sqrt(np.abs(information.diagonal(axis1=1, axis2=2)) / np.reshape(size, (-1, 1)))
    squares = data.sums(np.square(data.x)) / np.maximum(data.sums(np.ones(data.x.shape[1])), 1)
    return np.full(information.shape[:2], np.sqrt(squares.T) / np.reshape(equations.unit, (-1, 1)))


def _derivatives(equations: Equations, b: Floats, blocks: Sequence[Block]) -> tuple[Floats, Floats]:
    """With a row for each fit, even for one alone."""
    score, information = equations.derivatives(b, *blocks[0][1:])
    for _, data, w in blocks[1:]:
        own_score, own_information = equations.derivatives(b, data, w)
        score += own_score
        information += own_information
    width = b.shape[-1]
    return score.reshape(-1, width), information.reshape(-1, width, width)


@kernel
def _advance(
    search: _Search, fits: Ints, score: Floats, information: Floats, inverses: Floats, tolerance: float
) -> Floats:
    """Judge the step that each of the `fits` tried, and choose its next. Returns the lengths of the new steps."""
    lengths, width = np.zeros(len(fits)), score.shape[1]
    for i, fit in enumerate(fits):
        if search.state[fit] != _RUNNING:
            continue
        step, before, after, is_invertible = search.step[fit], 0.0, 0.0, True
        for j in range(width):
            before += step[j] * search.score[fit, j]
            after += step[j] * score[i, j]
            is_invertible &= abs(inverses[i, j, j] * information[i, j, j]) < _MOST_INFLATION
        if not after >= -abs(before) / 2:
            for j in range(width):
                step[j] /= 2
        elif not is_invertible:
            search.state[fit], step[:] = _STUCK, 0.0
        else:
            for j in range(width):
                search.origin[fit, j] += step[j]
                search.score[fit, j], step[j] = score[i, j], 0.0
                for k in range(width):
                    search.information[fit, j, k], search.inverse[fit, j, k] = information[i, j, k], inverses[i, j, k]
                    step[j] += inverses[i, j, k] * score[i, k]
                lengths[i] = max(lengths[i], abs(step[j] * search.reach[fit, j]))
            if lengths[i] < tolerance:
                search.state[fit], lengths[i] = _CONVERGED, 0.0
    return lengths


@kernel
def independent(information: Floats, order: Ints) -> Bools:
    """For each fit, the parameters that are not combinations of those before them in this order, by elimination."""
    left, is_kept = information.copy(), np.zeros((len(information), len(order)), np.bool_)
    for fit in range(len(left)):
        for position, j in enumerate(order):
            if left[fit, j, j] > ALIASED * information[fit, j, j] > 0:
                is_kept[fit, j] = True
                for i in order[position + 1 :]:
                    multiple = left[fit, i, j] / left[fit, j, j]
                    for k in range(len(order)):
                        left[fit, i, k] -= multiple * left[fit, j, k]
    return is_kept


def _inverses(information: Floats, kept: Bools) -> Floats:
    """Of the `kept` part of each fit's information, with 0 for the rest; NaN where there is none."""
    if kept.shape[1] <= _MOST_ELIMINATED:
        return _eliminated(information, kept)
    inverses = np.zeros_like(information)
    for inverse, matrix, own in zip(inverses, information, kept):
        block, scale = np.ix_(own, own), np.outer(*[np.sqrt(np.abs(matrix.diagonal()[own]))] * 2)
        inverse[block] = np.nan
        with suppress(np.linalg.LinAlgError):
            inverse[block] = np.linalg.inv(matrix[block] / scale) / scale
    return inverses


@kernel
def _eliminated(matrices: Floats, kept: Bools) -> Floats:
    """The inverses, by Gauss and Jordan's elimination."""
    out, size = np.empty_like(matrices), kept.shape[1]
    for fit in range(len(out)):
        for j in range(size):
            for k in range(size):
                out[fit, j, k] = matrices[fit, j, k] if kept[fit, j] and kept[fit, k] else 0.0
        for j in range(size):
            if not kept[fit, j]:
                continue
            pivot = out[fit, j, j] if 0 < abs(out[fit, j, j]) < np.inf else np.nan
            out[fit, j, j] = 1.0
            for k in range(size):
                out[fit, j, k] /= pivot
            for i in range(size):
                if i != j:
                    multiple, out[fit, i, j] = out[fit, i, j], 0.0
                    for k in range(size):
                        out[fit, i, k] -= multiple * out[fit, j, k]
    return out
