"""A predictor that holds each group's effect on a target. The groups are PSUs, or the values of a column of codes.

The effect of a group with n respondents is n / (n + k) times their mean residual, where k is the variance within groups
over that between them (Henderson, 1975). One column stands for any number of groups, so the model stays narrow.

A shrunk effect holds some of each donor's own residual and none of a recipient's, which would distort matching. So a
drawing imputer gets a draw from the effect's posterior, which is related alike to both (Tanner and Wong, 1987).
"""

from dataclasses import dataclass, replace

import numpy as np

from ...arrays import Floats, Ints, frozen, kernel
from ...codes import sum_by
from ..kernels.anova import variance_components

_FEWEST_ROWS_FOR_RATES = 5  # in the mean PSU
_UNEVEN_RESPONSE = 0.01  # the p-value below which PSUs differ in their response rates


@dataclass(frozen=True, eq=False)
class Effects:
    """`residuals` has a row for each response, and a column for each of the `donors`, whose `groups` are given.

    `means`, `kept` and `spreads` are responses by groups: the full sample's mean residual, the share of it that is
    kept, and the posterior standard deviation.
    """

    donors: Ints
    groups: Ints
    residuals: Floats
    means: Floats
    kept: Floats
    spreads: Floats

    @classmethod
    def of(
        cls, donors: Ints, groups: Ints, count: int, residuals: Floats, weights: Floats, within: Floats, between: Floats
    ) -> "Effects":
        """`weights` cover all rows. An infinite variance `between` groups leaves the effects unshrunk."""
        own = weights.take(donors)
        sums, squares = sum_by(groups, np.array([own, own**2]), count)
        effective_rows = sums**2 / np.maximum(squares, 1e-300)
        precision = effective_rows + (within / between)[:, None] + 1e-300
        spreads = np.sqrt(np.where(np.isinf(between), 0, within)[:, None] / precision)
        empty = cls(donors, groups, residuals, np.zeros_like(spreads), effective_rows / precision, spreads)
        return empty.refitted(residuals, weights)

    def refitted(self, residuals: Floats, weights: Floats) -> "Effects":
        """The same shrinkage of other residuals."""
        changed = replace(self, residuals=residuals)
        return replace(changed, means=changed._means(weights))

    @property
    def fitted(self) -> Floats:
        """The effect of each donor's group in the full sample."""
        return (self.kept * self.means).take(self.groups, axis=1)

    def table(self, weights: Floats, rng: np.random.Generator | None) -> Floats:
        """Responses by groups, under a replicate's weights; drawn if there is a generator."""
        effects = self.kept * self._means(weights)
        return effects if rng is None else effects + self.spreads * rng.standard_normal(effects.shape)

    def _means(self, weights: Floats) -> Floats:
        # A group that a replicate leaves out keeps its mean, as it may still be filled under Rubin's rules.
        means = self.means.copy()
        _renew_means(means, frozen(self.residuals), frozen(self.groups), frozen(self.donors), frozen(weights))
        return means


@kernel
def _renew_means(means: Floats, residuals: Floats, groups: Ints, donors: Ints, weights: Floats) -> None:
    """Each group's weighted mean residual, where it has weight. A negative weight counts as zero."""
    for k in range(len(means)):
        sums, sizes = np.zeros(means.shape[1]), np.zeros(means.shape[1])
        for i in range(len(donors)):
            weight, group = max(weights[np.uintp(donors[i])], 0.0), np.uintp(groups[i])
            sums[group] += weight * residuals[k, i]
            sizes[group] += weight
        for g in range(len(sums)):
            if sizes[g] > 0:
                means[k, g] = sums[g] / sizes[g]


def response_rates(psus: Ints, strata: Ints, donors: Ints, recipients: Ints) -> Floats | None:
    """The log odds of a blank in each row's PSU, or None unless the PSUs of a stratum clearly differ in it.

    Where reluctant PSUs are unlike the others, shrunk effects alone leave part of the bias. This predictor takes it up.
    """
    asked = np.append(donors, recipients)
    blank = np.repeat([0.0, 1.0], [len(donors), len(recipients)])
    rows, blanks = sum_by(psus[asked], np.array([np.ones(len(asked)), blank]), psus.max() + 1)
    if len(asked) < _FEWEST_ROWS_FOR_RATES * np.count_nonzero(rows):
        return None
    if variance_components(blank[None], psus[asked], strata[asked]).p_value[0] > _UNEVEN_RESPONSE:
        return None
    odds = np.log((blanks + 0.5) / (rows - blanks + 0.5)).take(psus)
    return np.clip(odds, odds[donors].min(), odds[donors].max())
