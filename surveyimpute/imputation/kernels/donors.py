"""Drawing donors in proportion to their weights: among the nearest on an index, or within classes."""

import numpy as np

from ...arrays import Floats, Ints, kernel
from ...sorting import sort_into


class DonorPool:
    """Donors in the order of an index."""

    def __init__(self, index: Floats, weights: Floats) -> None:
        self._ranking = _rank(index, weights)

    def draw(self, index: Floats, count: int, rng: np.random.Generator) -> Ints:
        """For each value of `index`, the position of one of the `count` nearest donors.

        Donors who tie for the last places share those places equally, so ties are broken afresh for every recipient.
        """
        return _match(*self._ranking, index, count, rng.random(len(index)))


def class_donors(donor_classes: Ints, weights: Floats, classes: Ints, rng: np.random.Generator) -> Ints:
    """For each of `classes`, the position of a donor of that class. Every class asked for must have one."""
    return DonorPool(donor_classes.astype(float), weights).draw(classes.astype(float), 1, rng)


def draw_categories(probabilities: Floats, rng: np.random.Generator) -> Floats:
    """One code for each column of `probabilities`, which is categories by rows."""
    cumulative = np.cumsum(probabilities, axis=0)
    return (cumulative[:-1] <= rng.random(cumulative.shape[1]) * cumulative[-1]).sum(axis=0).astype(float)


@kernel
def _rank(index: Floats, weights: Floats) -> tuple[Ints, Floats, Floats, Ints]:
    """The donors' order and their cumulative weights; and the runs of equal index that they fall into.

    Run r has the value values[r + 1] and begins at starts[r]. An infinite value at each end spares `_match` a test that
    the processor could not predict.
    """
    values, order = np.empty(len(index) + 2), np.empty(len(index), np.intp)
    sort_into(values[1:-1], order, index)
    cumulative, starts = np.empty(len(order) + 1), np.empty(len(order) + 1, np.intp)
    runs, values[0], cumulative[0] = 0, -np.inf, 0.0
    for i in range(len(order)):
        cumulative[i + 1] = cumulative[i] + weights[np.uintp(order[i])]
        if runs == 0 or values[i + 1] != values[runs]:
            values[runs + 1], starts[runs] = values[i + 1], i
            runs += 1
    starts[runs], values[runs + 1] = len(order), np.inf
    return order, cumulative, values[: runs + 2], starts[: runs + 1]


@kernel
def _match(
    order: Ints, cumulative: Floats, values: Floats, starts: Ints, index: Floats, count: int, uniforms: Floats
) -> Ints:
    wanted, recipients = np.empty(len(index)), np.empty(len(index), np.intp)
    sort_into(wanted, recipients, index)
    chosen, runs = np.empty(len(index), np.intp), len(starts) - 1
    tolerance = 1e-9 * (values[runs] - values[1]) / runs
    above = 0
    for place in range(len(wanted)):
        i, target = recipients[place], wanted[place]
        while values[np.uintp(above + 1)] < target:
            above += 1
        # Widen from the inner runs to the outer ones until there are enough donors.
        low = high = inner_low = inner_high = above
        while starts[np.uintp(high)] - starts[np.uintp(low)] < count and high - low < runs:
            inner_low, inner_high = low, high
            down, up = target - values[np.uintp(low)], values[np.uintp(high + 1)] - target
            low -= (not down > up + tolerance) & (low > 0)
            high += (not up > down + tolerance) & (high < runs)
        first, inner_first, inner_last, last = starts[low], starts[inner_low], starts[inner_high], starts[high]
        inside = inner_last - inner_first
        share = min(1.0, (count - inside) / (last - first - inside))
        below = share * (cumulative[inner_first] - cumulative[first])
        middle = cumulative[inner_last] - cumulative[inner_first]
        point = uniforms[i] * (below + middle + share * (cumulative[last] - cumulative[inner_last]))
        if point < below:
            point = cumulative[first] + point / share
        elif point < below + middle:
            point = cumulative[inner_first] + point - below
        else:
            point = cumulative[inner_last] + (point - below - middle) / share
        size = last - first
        while size > 1:
            half = size // 2
            first += half * (cumulative[np.uintp(first + half)] <= point)
            size -= half
        chosen[i] = order[first]
    return chosen
