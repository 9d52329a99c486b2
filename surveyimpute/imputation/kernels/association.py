"""How much of a response one candidate predictor explains. Screening asks this of every pair of columns.

`response` is `rows` by responses, with a total sum of squares of 1. A candidate's blanks are passed over.
"""

import numpy as np

from ...arrays import Floats, Ints, kernel


@kernel
def share_between_values(values: Floats, codes: Ints, count: int, rows: Ints, response: Floats) -> tuple[float, int]:
    """The share that a mean for each of `count` codes explains, and the number of codes that occur."""
    sums, sizes = np.zeros((count + 1, response.shape[1])), np.zeros(count + 1)
    for i in range(len(rows)):
        if not np.isnan(values[rows[i]]):
            own = np.uintp(codes[rows[i]])
            sizes[own] += 1
            for k in range(response.shape[1]):
                sums[own, k] += response[i, k]
    for code in range(count):
        sizes[count] += sizes[code]
        for k in range(response.shape[1]):
            sums[count, k] += sums[code, k]
    share, occurring = 0.0, 0
    for code in range(count):
        if sizes[code]:
            occurring += 1
            for k in range(response.shape[1]):
                share += (sums[code, k] - sums[count, k] * sizes[code] / sizes[count]) ** 2 / sizes[code]
    return share, occurring


@kernel
def share_along_curve(values: Floats, bends: bool, rows: Ints, response: Floats) -> float:
    """The share that a line in the values explains or, if it `bends`, a parabola."""
    count, total, largest = 0, 0.0, 0.0
    for row in rows:
        if not np.isnan(values[row]):
            count, total, largest = count + 1, total + values[row], max(largest, abs(values[row]))
    sums, second, third, fourth = np.zeros((3, response.shape[1])), 0.0, 0.0, 0.0
    mean, scale = total / count, 1 / largest
    for i in range(len(rows)):
        if not np.isnan(values[rows[i]]):
            z = (values[rows[i]] - mean) * scale
            second, third, fourth = second + z * z, third + z * z * z, fourth + z * z * z * z
            for k in range(response.shape[1]):
                sums[0, k] += response[i, k]
                sums[1, k] += response[i, k] * z
                sums[2, k] += response[i, k] * z * z
    if not second > 1e-28 * count:
        return 0.0
    # The curve is what is left of z^2 beside a constant and z.
    level, slope = second / count, third / second
    curve, share = fourth - level * second - slope * third, 0.0
    for k in range(response.shape[1]):
        share += sums[1, k] ** 2 / second
        if bends and curve > 1e-10 * fourth:
            share += (sums[2, k] - level * sums[0, k] - slope * sums[1, k]) ** 2 / curve
    return share
