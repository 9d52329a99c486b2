"""The design that users make."""

from collections.abc import Iterable, Sequence
from copy import copy
from re import Pattern
from typing import Literal, Self

import pandas as pd
from numpy.typing import ArrayLike

from ..data.variables import Variables
from ..survey import pooling
from ..survey.state import Survey
from ..survey.supplied import check_plausible, replicate_columns
from .imputed import Imputable, ImputedDesign
from .types import Column, Columns, Data, Path


class Design(Imputable):
    """A sample and how it was drawn. It is immutable: every method returns a new object.

    Parameters
    ----------
    data : DataFrame
        A pandas, polars or Arrow table, with a row for each sampled unit.
    weights : column, optional
        The sampling weights. Without them they follow from `fpc`, or else are all 1.
    strata : column or list of columns, optional
        Several columns are crossed.
    psu : column or list of columns, optional
        The primary sampling units, read within their stratum; or a column for each stage.
    fpc : column or list of columns, optional
        Population counts, or sampling fractions if no value exceeds 1; a column for each stage.
    lonely_psu : {"fail", "remove", "average", "adjust"}, default "fail"
        For a stratum with one PSU: refuse it, give it no variance, give it the other strata's mean variance, or
        compare it with the overall mean.

    Examples
    --------
    >>> import surveyimpute as si
    >>> si.Design(si.datasets.load("nhanes2"), weights="finalwgt", strata="stratid", psu="psuid")
    Design: 10,337 rows, 31 strata, 62 PSUs; 31 degrees of freedom
    """

    def __init__(
        self,
        data: Data,
        weights: Column | None = None,
        strata: Columns | None = None,
        psu: Columns | None = None,
        fpc: Columns | None = None,
        lonely_psu: Literal["fail", "remove", "average", "adjust"] = "fail",
    ) -> None:
        arguments = {"weights": weights, "strata": strata, "psu": psu, "fpc": fpc, "lonely_psu": lonely_psu}
        self._survey = Survey.start(Variables.of(data), "Design", arguments)

    @classmethod
    def from_probabilities(
        cls,
        data: Data,
        probabilities: Columns,
        joint_probabilities: ArrayLike | None = None,
        joint_variance: Literal["horvitz-thompson", "yates-grundy"] = "horvitz-thompson",
        strata: Columns | None = None,
        psu: Columns | None = None,
        weights: Column | None = None,
        lonely_psu: Literal["fail", "remove", "average", "adjust"] = "fail",
    ) -> Self:
        """A sample with known inclusion probabilities p, in one stage or several.

        Without joint probabilities, the variance is Brewer's (2002) approximation,
        n / (n - 1) sum (1 - p_i) (z_i - mean z)^2 within each stratum. Each later stage adds the same within every
        unit above it, times the probability of that unit.

        Parameters
        ----------
        data : DataFrame
        probabilities : column or list of columns
            A column for each stage: the chance that a unit is drawn, once the unit above it has been.
        joint_probabilities : square array, optional
            The chance of each pair of PSUs, in the order in which the data first have them.
        joint_variance : {"horvitz-thompson", "yates-grundy"}, default "horvitz-thompson"
        strata : column or list of columns, optional
        psu : column or list of columns, optional
            The units of each stage. Those of the last stage may be left out if they are the rows.
        weights : column, optional
            Weights that were adjusted later. By default they are 1 over the product of the probabilities.
        lonely_psu : {"fail", "remove", "average", "adjust"}, default "fail"
            As for `Design`, where a stratum has only one unit that was drawn at random.

        Examples
        --------
        >>> import surveyimpute as si
        >>> si.Design.from_probabilities(si.datasets.load("election"), "p")
        Design: 40 rows, Brewer's approximation; 39 degrees of freedom
        """
        arguments = {"probabilities": probabilities, "joint_probabilities": copy(joint_probabilities)}
        arguments |= {"joint_variance": joint_variance, "strata": strata, "psu": psu}
        arguments |= {"weights": weights, "lonely_psu": lonely_psu}
        return cls._of(Survey.start(Variables.of(data), "from_probabilities", arguments))

    @classmethod
    def from_replicates(
        cls,
        data: Data,
        weights: Column,
        replicate_weights: str | Pattern[str] | Sequence[Column],
        method: Literal["brr", "jackknife", "bootstrap", "sdr"],
        fay: float | None = None,
        scale: float | Sequence[float] | None = None,
        center: Literal["estimate", "mean"] = "estimate",
        df: float | None = None,
        multipliers: bool = False,
    ) -> Self:
        """A sample with an agency's replicate weights: V = sum_r scale_r (estimate_r - estimate)^2.

        Parameters
        ----------
        data : DataFrame
        weights : column
        replicate_weights : list of columns, or str
            Or a regular expression that matches each whole name.
        method : {"brr", "jackknife", "bootstrap", "sdr"}
        fay : float, optional
            Fay's factor for BRR.
        scale : float or list of float, optional
            By default 1 / (R (1 - fay)^2) for "brr", 1 / R for "bootstrap" and 4 / R for "sdr". A jackknife must
            state it.
        center : {"estimate", "mean"}, default "estimate"
            What the replicates' estimates are compared with.
        df : float, optional
            By default one less than the number of replicates.
        multipliers : bool, default False
            Whether the columns are factors of the main weight.

        Examples
        --------
        >>> import surveyimpute as si
        >>> si.Design.from_replicates(si.datasets.load("nhanes2_brr"), "finalwgt", "brr_[0-9]+", "brr").df
        31
        """
        variables = Variables.of(data)
        arguments = {"weights": weights, "replicate_weights": replicate_columns(variables, weights, replicate_weights)}
        arguments |= {"method": method, "fay": fay, "scale": copy(scale), "center": center, "df": df}
        arguments |= {"multipliers": multipliers}
        survey = Survey.start(variables, "from_replicates", arguments)
        # Not part of the recipe, so that a design that was saved always opens.
        check_plausible(survey.sample, variables, arguments)
        return cls._of(survey)

    @classmethod
    def from_zones(
        cls,
        data: Data,
        weights: Column = "TOTWGT",
        zones: Column = "JKZONE",
        halves: Column = "JKREP",
        replicates_per_zone: Literal[1, 2] = 2,
    ) -> Self:
        """A sample with the jackknife zones of TIMSS or PIRLS.

        A replicate doubles the weights in one half of one zone, and drops the other half.
        V = sum_r (estimate_r - estimate)^2 / replicates_per_zone.

        Parameters
        ----------
        data : DataFrame
        weights, zones, halves : column
            By default those of the pupils' files. The halves are 0 and 1.
        replicates_per_zone : {2, 1}, default 2
            2 doubles each half in turn, as TIMSS has done since 2015. 1 doubles only half 1, as before.

        Examples
        --------
        >>> import pandas as pd
        >>> import surveyimpute as si
        >>> si.Design.from_zones(pd.DataFrame({"TOTWGT": 40.0, "JKZONE": [1, 1, 2, 2], "JKREP": [0, 1, 0, 1]}))
        Design: 4 rows, 2 strata, 4 PSUs, paired jackknife (JK2) with 4 replicates; 2 degrees of freedom
        """
        arguments = {"weights": weights, "strata": zones, "psu": halves, "replicates_per_zone": replicates_per_zone}
        return cls._of(Survey.start(Variables.of(data), "from_zones", arguments))

    def with_columns(self, columns: pd.DataFrame) -> Self:
        """The same design with these columns added or replaced, row for row by position."""
        return self._of(self._survey.with_columns(columns))

    def implicates(self, column: Column) -> ImputedDesign:
        """Data that came imputed and stacked. Estimates use Rubin's rules.

        Parameters
        ----------
        column : column
            It numbers the copies. The incomplete original, which many files hold as copy 0, is left out.
        """
        return ImputedDesign._of(pooling.implicates(self._survey, column))


AnyDesign = Design | ImputedDesign


def pool(designs: Iterable[Design]) -> ImputedDesign:
    """Pool designs on several completions of the same rows, by Rubin's rules.

    Parameters
    ----------
    designs : iterable of Design
        One on each completion. A design on the incomplete original is left out.

    Returns
    -------
    ImputedDesign

    Examples
    --------
    >>> import pandas as pd
    >>> import surveyimpute as si
    >>> completions = [pd.DataFrame({"y": [1.0, 3, 8, value]}) for value in (4, 6)]
    >>> si.pool(map(si.Design, completions)).total("y").estimate.to_dict()
    {'y': 17.0}
    """
    designs = list(designs) if isinstance(designs, Iterable) else []
    are_plain = all(isinstance(design, Design) for design in designs)
    return ImputedDesign._of(pooling.pool([design._survey for design in designs] if are_plain else []))


def load(path: Path, max_bytes: float | None = None) -> AnyDesign:
    """Open what `save` wrote. Nothing in the file is run as code, and all of it is checked against its data.

    Parameters
    ----------
    path : str or path
    max_bytes : float, optional
        The memory that the file may unpack to; by default 300 MB, plus 200 times its own size.

    Returns
    -------
    Design or ImputedDesign
    """
    from ..storage import saving

    survey = saving.load(path, max_bytes)
    return Design._of(survey) if survey.imputation is None else ImputedDesign._of(survey)
