"""Drawing donors in proportion to their weights: among the nearest on an index, or within classes."""

import numpy as np

from ...arrays import Floats, Ints, kernel
from ...sorting import sort_into


def nearest_donors(donor_index: Floats, weights: Floats, index: Floats, count: int, rng: np.random.Generator) -> Ints:
    """For each value of `index`, the position of one of the `count` nearest donors.

    Donors who tie for the last places share those places equally, so ties are broken afresh for every recipient.
    """
    return _match(donor_index, weights, index, count, rng.random(len(index)))


def class_donors(donor_classes: Ints, weights: Floats, classes: Ints, rng: np.random.Generator) -> Ints:
    """For each of `classes`, the position of a donor of that class. Every class asked for must have one."""
    return nearest_donors(donor_classes.astype(float), weights, classes.astype(float), 1, rng)


def draw_categories(probabilities: Floats, rng: np.random.Generator) -> Floats:
    """One code for each column of `probabilities`, which is categories by rows."""
    cumulative = np.cumsum(probabilities, axis=0)
    return (cumulative[:-1] <= rng.random(cumulative.shape[1]) * cumulative[-1]).sum(axis=0).astype(float)


@kernel
def _match(donor_index: Floats, weights: Floats, index: Floats, count: int, uniforms: Floats) -> Ints:
    values, order = np.empty(len(weights) + 2), np.empty(len(weights), np.intp)
    wanted, recipients = np.empty(len(index)), np.empty(len(index), np.intp)
    sort_into(values[1:-1], order, donor_index)
    sort_into(wanted, recipients, index)
    chosen, starts = np.empty(len(index), np.intp), np.empty(len(order) + 1, np.intp)
    cumulative = np.empty(len(order) + 1)
    # Sorted donors fall into runs of equal index. Run r has the value values[r + 1] and begins at starts[r].
    # An infinite value at each end spares the loops below a test that the processor could not predict.
    runs, values[0], cumulative[0] = 0, -np.inf, 0.0
    for i in range(len(order)):
        cumulative[i + 1] = cumulative[i] + weights[np.uintp(order[i])]
        if runs == 0 or values[i + 1] != values[runs]:
            values[runs + 1], starts[runs] = values[i + 1], i
            runs += 1
    starts[runs], values[runs + 1] = len(order), np.inf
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
