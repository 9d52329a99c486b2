"""Looking values up in a short sorted table.

numpy's searches branch at every step, and on values in random order the processor guesses half of those branches wrong.
"""

import numpy as np

from ...arrays import Floats, Ints, kernel


@kernel
def positions(values: Floats, table: Floats) -> Ints:
    """The position of the first entry that is not below each value. A larger value, or a blank, gets the last."""
    found, size = np.zeros(len(values), np.intp), len(table)
    while size > 1:
        half = size // 2
        for i in range(len(values)):
            found[i] += half * (not table[np.uintp(found[i] + half - 1)] >= values[i])
        size -= half
    return found


@kernel
def interpolated(values: Floats, knots: Floats, heights: Floats) -> Floats:
    """The line through the points (knots, heights), which is level beyond its ends. A blank stays blank."""
    out, above = np.empty(len(values)), positions(values, knots)
    for i, value in enumerate(values):
        j = above[i]
        if value >= knots[j] or value <= knots[0]:
            out[i] = heights[j]
        else:
            out[i] = heights[j - 1] + (heights[j] - heights[j - 1]) / (knots[j] - knots[j - 1]) * (value - knots[j - 1])
    return out
