"""Fractional imputation: each recipient takes several donors, each with a fraction of its weight."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...arrays import Floats, Ints
from ...errors import Phrase, SurveyError
from ..base import Table
from ..engine.loop import iterate
from ..engine.model import Replicate, Step
from ..engine.plan import Plan
from ..engine.run import Run
from ..kernels.classes import served_classes
from ..kernels.patterns import padded, pattern_classes
from ..method import check_setting
from .hotdeck import HotDeck

MOST_LINKS = 50_000_000


@dataclass(frozen=True)
class Fractional(HotDeck):
    """Fully efficient fractional imputation (Fuller and Kim, 2005), or fractional hot deck (Kim and Fuller, 2004).

    By default a recipient takes every donor j of its class, with the fraction w_j / sum(w). With `donors=M` it takes M
    of them, by systematic sampling in proportion to weight from the class sorted by value, with 1 / M each. Classes
    are those of `HotDeck(together=True)`. A single completed frame holds one donor for each recipient, drawn by its
    fraction.

    With named classes the method is smooth in the weights, and its fractions are worked out anew in each of the
    design's own replicates, a jackknife included. Classes cut from predictions move with the fit, so they are made anew
    in half-samples: holding them fixed understated a domain mean's standard error by 15% in simulation.

    Parameters
    ----------
    classes : str or list, optional
        The columns to cross into imputation classes.
    class_size : int, default 15
        The donors in a class that is cut from predictions.
    donors : int, optional
        The donors of each recipient, at least 2. By default, all of its class.
    weighted : bool, default True
        Whether the model uses the design: its weights, strata and PSUs.

    Examples
    --------
    >>> design = si.Design(si.datasets.load("nhanes2"), "finalwgt", "stratid", "psuid")
    >>> zinc = design.impute(si.Fractional(donors=5), "zinc", seed=1).mean("zinc")
    """

    together: bool = field(default=True, init=False)
    class_size: int = 15
    donors: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.donors is not None:
            check_setting("donors", self.donors, 2)

    @property
    def draws_effects(self) -> bool:
        return False

    def pairs(self, table: Table, rng: np.random.Generator) -> tuple[Ints, Ints]:
        """The recipient and the donor of every link."""
        found, size = [(np.empty(0, np.intp), np.empty(0, np.intp))], 0
        for pattern in pattern_classes(table, self.classes, self.class_size):
            for codes, served in served_classes(pattern.classes, pattern.donors, pattern.recipients):
                recipients = pattern.recipients[served]
                keys = np.nan_to_num(table.values[np.ix_(pattern.items[::-1], pattern.donors)])
                donors = pattern.donors[np.lexsort([*keys, codes[pattern.donors]])]
                first, last = (np.searchsorted(codes[donors], codes[recipients], side) for side in ("left", "right"))  # type: ignore
                counts = last - first if self.donors is None else np.full(len(first), self.donors)
                if (size := size + counts.sum()) > MOST_LINKS:
                    raise SurveyError(
                        f"Fractional imputation would link over {MOST_LINKS:,} pairs of recipient and donor. Use ",
                        Phrase("Fractional(donors=5)", "fractional:donors=5"),
                        ", or smaller classes.",
                    )
                own = np.repeat(np.arange(len(counts)), counts)
                rank = np.arange(len(own)) - (np.cumsum(counts) - counts)[own]
                chosen = first[own] + rank
                if self.donors is not None:
                    edges = np.append(0, np.cumsum(table.weights[donors]))
                    points = (rank + rng.random(len(counts))[own]) / self.donors
                    chosen = np.searchsorted(
                        edges, edges[first][own] + points * (edges[last] - edges[first])[own], "right"
                    )
                    chosen = np.clip(chosen - 1, first[own], last[own] - 1)
                found.append((recipients[own], donors[chosen]))
            if np.isnan(table.values[:, pattern.recipients[0]]).sum() > len(pattern.items) and not table.applies:
                names = [repr(table.columns[j].name) for j in table.targets]
                raise SurveyError(
                    f"No row has observed values in all the columns that others lack together ({', '.join(names)}), "
                    "so there is no donor for them. Use a chained imputer such as ",
                    Phrase("PMM", "pmm"),
                    ".",
                )
        return np.concatenate([pair[0] for pair in found]), np.concatenate([pair[1] for pair in found])


@dataclass(frozen=True, eq=False)
class Links:
    """Rows of the data. A link's fraction is proportional to `scale` times its donor's weight."""

    recipients: Ints
    donors: Ints
    scale: Floats
    values: dict[Any, Floats]  # what each output column holds in each link, observed or lent


def has_fixed_classes(plan: Plan) -> bool:
    """Whether the classes owe nothing to a fitted model. If they do, refitting it moves rows between them."""
    (step, *others), chain = plan.chain.later_rounds, plan.chain
    imputer = next(iter(plan.request.imputers.values()))
    if any(isinstance(other, Step) for other in others) or not isinstance(step, Step):
        return False
    if imputer.own_predictors is not None:
        return set(imputer.own_predictors).isdisjoint(plan.request.imputers)
    return len(chain.columns) == 1 and ((chain.n_strata == 1 and chain.psus is None) or not imputer.weighted)


def link_donors(plan: Plan, rng: np.random.Generator) -> Links:
    chain = plan.chain
    step = next(step for step in chain.steps if isinstance(step.imputer, Fractional))
    assert isinstance(step.imputer, Fractional)
    ones = np.ones(len(plan.rows))
    whole = Run(chain, rng, chain.whole)
    iterate(chain, whole, chain.rounds)
    table = whole.table(step)
    recipients, donors = step.imputer.pairs(table, rng)
    # The linked rows pass through the chain, so that skip rules and derived columns hold in each.
    linked = Run(chain, rng, Replicate(chain.weights, ones, recipients))
    linked.store_table(step, padded(table)[:, donors])
    for derivation in chain.derivations:
        linked.derive(derivation)
    if chain.editor is not None:
        chain.editor.repair(linked, in_units=False)
        chain.editor.require(linked)
    linked.require_bounds()
    values = {(name := chain.columns[j].name): plan.request.decode(name, linked.values[j]) for j in chain.outputs}
    scale = np.ones(len(donors)) if step.imputer.donors is None else 1 / table.weights[donors]
    return Links(
        plan.rows[recipients], plan.rows[donors], scale * table.weights[donors] / chain.weights[donors], values
    )
