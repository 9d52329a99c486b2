"""Rubin's (1987) rules: V = U + (1 + 1/m) B, with B the variance between the m completions' estimates."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..arrays import Floats
from ..cells import cross_products
from ..design.halves import blended, half_samples
from ..design.replicates import Replicates
from ..design.sample import Sample
from .inference import Inference
from .ordinary import averaged


def pooled(parts: Sequence[Inference], fractions: Floats | None, full: bool) -> Inference:
    result, m = averaged(parts), len(parts)
    between = cross_products(np.array([part.estimate for part in parts]) - result.estimate, 1 / (m - 1), full)
    return replace(
        result,
        method=f"{result.method}; Rubin's rules over {m} completions",
        added=(1 + 1 / m) * between,
        terms={"B": between},
        rubin_completions=m,
        largest_fraction=0.0 if fractions is None else fractions.max(),
    )


def resampled_weights(sample: Sample, m: int, rng: np.random.Generator) -> list[Floats]:
    """Weights to fit each imputation's model on. They vary as the design does, which makes any imputer proper."""
    own = sample.base_replicates
    if sample.stages or own is None:
        halves: Replicates = half_samples(sample.base, sample.stages, rng, m)
    else:
        halves = blended(own, rng, m)
    return [halves.weights(r) for r in range(m)]
