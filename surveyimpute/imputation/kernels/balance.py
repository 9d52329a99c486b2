"""Drawing a donor whose expected coordinates are the recipient's own.

Nearest donors lie towards the crowd, so plain matching pulls fills in from the tails, and the more so with each further
coordinate. Here the chances of the nearby donors are tilted until that pull is gone. They are then the weights of a
local linear regression, kept from being negative so that one observed value can be drawn.

For each coordinate z in turn, a donor's chance is multiplied by max(0, 1 - m (z - z0 - m) / (v + r (v + m^2))). Here z0
is the recipient's, and m and v are the mean and variance of z - z0 under the chances so far. The `ridge` r leaves part
of the gap, and so spares the few outermost donors. The last coordinate matters most, and its step is repeated while a
gap remains.
"""

import numpy as np

from ...arrays import Bools, Floats, Ints, kernel
from ...sorting import sort_into

# A window has this many times the cube root of the number of donors: it takes in more of them, and yet narrows.
_WINDOW, _WIDEST = 6.0, 128
_BANDWIDTH = 0.3  # the squared distance at which a chance falls to a quarter, over the window's mean squared distance
_ENOUGH_TWINS = 5  # donors equal to the recipient, who then serve it alone
_LAST_STEPS = 3
_BALANCED = 0.01  # a squared gap, over the donors' variance, that calls for no further step


def balanced_donors(
    key: Floats,
    coordinates: Floats,
    donors: Ints,
    recipients: Ints,
    weights: Floats,
    chances: Floats,
    ridge: float,
    rng: np.random.Generator,
) -> Ints:
    """The row of a donor for each recipient, from a window of those nearest on `key`.

    Before the tilt, a donor at the distance d has the chance c / (h + d^2)^2, where c is from `chances`. Donors of
    equal key count as one, and share its draws by their `weights`.
    """
    window = min(round(_WINDOW * len(donors) ** (1 / 3)), _WIDEST, len(donors))
    uniforms = rng.random((len(recipients), 2))
    return _draw(key, coordinates, donors, recipients, weights, chances, ridge, window, uniforms)


@kernel
def balanced_in_leaves(
    rows: Ints,
    leaves: Ints,
    coordinates: Floats,
    weights: Floats,
    wanted: Bools,
    ridge: float,
    rng: np.random.Generator,
) -> Ints:
    """For each `wanted` row, the row of a donor from its leaf. `rows` and `leaves` are as `trees.grow` gives them."""
    chosen, donors = np.zeros(len(weights), np.intp), np.empty(len(weights), np.intp)
    gaps, tilted = np.empty((len(coordinates), _WIDEST)), np.empty(_WIDEST)
    for leaf in range(len(leaves)):
        count = 0
        for row in rows[leaves[leaf, 0] : leaves[leaf, 2]]:
            donors[count] = row
            count += weights[row] > 0
        size = min(count, _WIDEST)
        for row in rows[leaves[leaf, 1] : leaves[leaf, 2]]:
            if not wanted[row]:
                break
            for k in range(size):
                # A leaf that could not be split may be large. Each recipient then gets a sample of it.
                other = k + int(rng.random() * (count - k)) if count > size else k
                donors[k], donors[other] = donors[other], donors[k]
                tilted[k] = weights[donors[k]]
                for j in range(len(coordinates)):
                    gaps[j, k] = coordinates[j, donors[k]] - coordinates[j, row]
            chosen[row] = donors[_balanced_pick(tilted[:size], gaps, ridge, rng.random())]
    return chosen


@kernel
def _draw(
    key: Floats,
    coordinates: Floats,
    donors: Ints,
    recipients: Ints,
    weights: Floats,
    chances: Floats,
    ridge: float,
    window: int,
    uniforms: Floats,
) -> Ints:
    keys, points, masses, starts, rows, cumulative = _points(key, coordinates, donors, weights, chances)
    wanted, order = np.empty(len(recipients)), np.empty(len(recipients), np.intp)
    sort_into(wanted, order, key[recipients])
    chosen, gaps, tilted = np.empty(len(order), np.intp), np.empty((len(coordinates), window)), np.empty(window)
    low, high, twin = 0, 1, 0
    for place, i in enumerate(order):
        low, high = _slide(keys, starts, low, high, wanted[place], window)
        while twin < len(keys) - 1 and keys[twin] < wanted[place]:
            twin += 1
        if keys[twin] == wanted[place] and starts[twin + 1] - starts[twin] >= _ENOUGH_TWINS:
            point = twin
        else:
            for j in range(len(coordinates)):
                own, near, gap = coordinates[j, recipients[i]], points[j, low:high], gaps[j]
                for k in range(len(near)):
                    gap[k] = near[k] - own
            _fade(tilted[: high - low], gaps, masses[low:high])
            point = low + _balanced_pick(tilted[: high - low], gaps, ridge, uniforms[i, 0])
        first, last = starts[point], starts[point + 1]
        place = cumulative[first] + uniforms[i, 1] * (cumulative[last] - cumulative[first])
        chosen[i] = rows[first + np.searchsorted(cumulative[first + 1 : last], place)]
    return chosen


@kernel
def _slide(keys: Floats, starts: Ints, low: int, high: int, key: float, window: int) -> tuple[int, int]:
    """Move a range of points up until it is the nearest to `key` that holds `window` donors."""
    while True:
        if starts[high] - starts[low + 1] >= window and key - keys[low] > keys[high - 1] - key:
            low += 1
        elif high < len(keys) and (starts[high] - starts[low] < window or keys[high] - key < key - keys[low]):
            high += 1
        else:
            return low, high


@kernel
def _points(key: Floats, coordinates: Floats, donors: Ints, weights: Floats, chances: Floats) -> tuple:
    """The donors' distinct keys in order, with their coordinates and total chances.

    Point p has the donors `rows[starts[p]:starts[p + 1]]`, and `cumulative` sums their weights.
    """
    n = len(donors)
    keys, rows = np.empty(n), np.empty(n, np.intp)
    sort_into(keys, rows, key[donors])
    points, masses = np.empty((len(coordinates), n)), np.zeros(n)
    starts, cumulative, count = np.empty(n + 1, np.intp), np.zeros(n + 1), 0
    for i in range(n):
        row = rows[i] = donors[rows[i]]
        if count == 0 or keys[i] != keys[count - 1]:
            keys[count], starts[count] = keys[i], i
            for j in range(len(coordinates)):
                points[j, count] = coordinates[j, row]
            count += 1
        masses[count - 1] += chances[row]
        cumulative[i + 1] = cumulative[i] + weights[row]
    starts[count] = n
    return keys[:count], points, masses, starts, rows, cumulative


@kernel
def _fade(chances: Floats, gaps: Floats, masses: Floats) -> None:
    """Set each point's chance from its mass and its distance."""
    chances[:] = 0.0
    for j in range(len(gaps)):
        for k in range(len(chances)):
            chances[k] += gaps[j, k] ** 2
    scale = 1 / (_BANDWIDTH * chances.mean() + 1e-300)
    for k in range(len(chances)):
        chances[k] = masses[k] / (1 + scale * chances[k]) ** 2


@kernel
def _balanced_pick(chances: Floats, gaps: Floats, ridge: float, uniform: float) -> int:
    """Tilt the chances, and draw a position by them."""
    for j in range(len(gaps) - 1):
        _tilt(chances, gaps[j], ridge)
    for _ in range(_LAST_STEPS):
        if _tilt(chances, gaps[-1], ridge) < _BALANCED:
            break
    left = uniform * chances.sum()
    for k in range(len(chances)):
        left -= chances[k]
        if left < 0:
            return k
    return int(np.argmax(chances))


@kernel
def _tilt(chances: Floats, gap: Floats, ridge: float) -> float:
    """Remove the mean gap, as far as the ridge allows and no chance turns negative.

    The result is the squared gap before that, over the variance with the ridge added.
    """
    total, first, second = 0.0, 0.0, 0.0
    for k in range(len(chances)):
        moment = chances[k] * gap[k]
        total, first, second = total + chances[k], first + moment, second + moment * gap[k]
    mean, square = first / total, second / total
    # The small terms keep rounding from tilting donors who are all equally far away.
    slope = mean / (square - mean**2 + (ridge + 1e-6) * square + 1e-18)
    for k in range(len(chances)):
        chances[k] *= max(1 - slope * (gap[k] - mean), 0.0)
    return slope * mean
