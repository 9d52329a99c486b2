"""The multinomial logit's likelihood, for the model and for the imputer. Arrays are levels by rows."""

import numpy as np

from ...arrays import Floats, Ints, kernel


def probabilities(logits: Floats) -> Floats:
    odds = np.exp(logits - logits.max(axis=0))
    odds /= odds.sum(axis=0)
    return odds


@kernel
def log_likelihood(p: Floats, logits: Floats, moved: Floats, size: float, observed: Ints, weights: Floats) -> float:
    """The log likelihood at `logits + size * moved`. The probabilities there are left in `p`."""
    likelihood = 0.0
    for i in range(len(weights)):
        highest, total = -np.inf, 0.0
        for k in range(len(p)):
            p[k, i] = logits[k, i] + size * moved[k, i]
            highest = max(highest, p[k, i])
        own = p[observed[i], i] - highest
        for k in range(len(p)):
            p[k, i] = np.exp(p[k, i] - highest)
            total += p[k, i]
        for k in range(len(p)):
            p[k, i] *= 1 / total
        likelihood += weights[i] * (own - np.log(total))
    return likelihood


@kernel
def residuals(p: Floats, observed: Ints, weights: Floats) -> Floats:
    """w (y - p), where y marks the `observed` level: the log likelihood's derivatives in the logits."""
    found = np.empty(p.shape)
    for k in range(len(p)):
        for i in range(len(weights)):
            found[k, i] = weights[i] * ((k == observed[i]) - p[k, i])
    return found


@kernel
def curvature(p: Floats, moved: Floats, weights: Floats) -> float:
    """Minus the log likelihood's second derivative along a direction: the weighted variance of the logits' change."""
    total = 0.0
    for i in range(len(weights)):
        mean = square = 0.0
        for k in range(len(p)):
            mean += p[k, i] * moved[k, i]
            square += p[k, i] * moved[k, i] ** 2
        total += weights[i] * (square - mean * mean)
    return total
