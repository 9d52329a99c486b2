"""Products of a model's terms, which are terms by rows, with a few rows of coefficients or of residuals.

BLAS copies the terms before it multiplies, which for so few rows takes longer than the product. These loops read the
terms once, four at a time.
"""

from ...arrays import Floats, kernel, summing_kernel


@kernel
def add_predictions(out: Floats, coefficients: Floats, terms: Floats, start: int, count: int) -> None:
    """Add `coefficients @ terms` to `count` columns of `out` from `start`. Equal rows tie to the last bit."""
    whole = len(terms) // 4 * 4
    for t in range(0, whole, 4):
        first, second, third, fourth = terms[t], terms[t + 1], terms[t + 2], terms[t + 3]
        for k in range(len(out)):
            own = out[k, start:]
            a, b, c, d = coefficients[k, t], coefficients[k, t + 1], coefficients[k, t + 2], coefficients[k, t + 3]
            for i in range(count):
                own[i] += (a * first[i] + b * second[i]) + (c * third[i] + d * fourth[i])
    for t in range(whole, len(terms)):
        for k in range(len(out)):
            own, term, coefficient = out[k, start:], terms[t], coefficients[k, t]
            for i in range(count):
                own[i] += coefficient * term[i]


@summing_kernel
def write_scores(out: Floats, residuals: Floats, terms: Floats) -> None:
    """Write `residuals @ terms.T` into the first columns of `out`."""
    last = len(terms) - 1
    for start in range(0, len(terms), 4):
        # The last four may repeat a term, which then gets the same sum again.
        t, u, v, w = start, min(start + 1, last), min(start + 2, last), min(start + 3, last)
        first, second, third, fourth = terms[t], terms[u], terms[v], terms[w]
        for k in range(len(residuals)):
            own, a, b, c, d = residuals[k], 0.0, 0.0, 0.0, 0.0
            for i in range(len(own)):
                a, b, c, d = (
                    a + own[i] * first[i],
                    b + own[i] * second[i],
                    c + own[i] * third[i],
                    d + own[i] * fourth[i],
                )
            out[k, t], out[k, u], out[k, v], out[k, w] = a, b, c, d
