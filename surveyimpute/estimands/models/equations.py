"""Estimating equations, sum w u(x, y, b) = 0."""

from collections.abc import Callable
from typing import Self

import numpy as np

from ...arrays import Floats, Ints
from .observations import Block, Observations, Predictors

ALIASED = 1e-11  # the share of a term's information that earlier terms must leave it

# From the terms, and a multiplier for each row, to terms by figures: a weighted mean, or each row on its own.
Summed = Callable[[Predictors, Floats], Floats]


class Equations:
    """What makes one kind of model. The defaults are for one coefficient a term."""

    is_linear = False  # whether one step of Newton's method solves them
    has_exact_information = True  # if it is only the expected one, the steps shrink more slowly
    counts_weightless_rows = False  # whether a row to which a replicate gives no weight still plays a part
    takes_many_weights = False  # whether they can be solved under many sets of weights at once
    takes_many_groups = False  # or in all the groups of a `Stack`
    unit: Floats | float = 1.0  # a sizeable change of the linear predictor
    why_unsettled = (
        "some terms separate the outcomes, so their coefficients have no finite value and their standard errors mean "
        "nothing. Merge sparse categories, or drop those terms."
    )

    def term_of(self, terms: int) -> Ints:
        """The term that each parameter multiplies."""
        return np.arange(terms)

    def uncentring(self, centres: Floats) -> Floats:
        """For each group's `centres`, the matrix from the parameters of centred terms to those of the terms."""
        backs = self.identities(centres)
        backs[:, 0] -= centres
        return backs

    def identities(self, centres: Floats) -> Floats:
        return np.tile(np.eye(len(self.term_of(centres.shape[1]))), (len(centres), 1, 1))

    def order(self, data: Observations) -> Ints | None:
        """The order in which the rows must come, if any."""
        return None

    def given(self, data: Observations, w: Floats) -> Self:
        """With what is the same in every step of one fit worked out."""
        return self

    def obstacle(self, data: Observations) -> str | None:
        """Why no model of this response can be fitted, whatever its terms."""
        return None

    def start(self, data: Observations, w: Floats) -> Floats:
        return np.zeros(len(self.term_of(len(data.x))))

    def blocks(self, data: Observations, w: Floats) -> list[Block]:
        """Runs of rows whose contributions add up."""
        return data.blocks(w)

    def derivatives(self, b: Floats, data: Observations, w: Floats) -> tuple[Floats, Floats]:
        """sum w u, and the information: minus its derivative in b. They are NaN where the model rules b out."""
        raise NotImplementedError

    def contributions(self, b: Floats, data: Observations, w: Floats) -> Floats:
        """w u, parameters by rows."""
        raise NotImplementedError

    def changes(self, step: Floats, data: Observations) -> Floats:
        """In each row: the most that this step of the parameters moves a linear predictor."""
        return np.abs(data.times(step))

    def predicted(self, b: Floats, data: Predictors) -> Floats:
        """Outcomes by rows. A model of a mean has one outcome."""
        raise NotImplementedError

    def prediction_slopes(self, b: Floats, data: Predictors, summed: Summed) -> Floats:
        """The derivatives of `summed` predictions: outcomes by parameters by figures."""
        raise NotImplementedError
