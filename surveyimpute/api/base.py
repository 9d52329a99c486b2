"""What every design has, imputed or not."""

from collections.abc import Sequence
from typing import Any, Literal, Self

import pandas as pd

from ..errors import Phrase, SurveyError
from .models import Models
from .tables import Tables
from .types import Path
from .weighting import Weighting


class BaseDesign(Models, Weighting, Tables):
    """A sample and how it was drawn. It is immutable: every method returns a new object."""

    @property
    def data(self) -> pd.DataFrame:
        """The data, with their blanks and any assigned columns."""
        return self._survey.variables.to_frame()

    @property
    def weights(self) -> pd.Series:
        """The weights in use, after every weighting step."""
        return pd.Series(self._survey.sample.weights, self._survey.variables.frame.index, name="weight", copy=True)

    @property
    def columns(self) -> dict[str, list[Any]]:
        """The columns that define the design, by the argument that named them."""
        return self._survey.roles

    @property
    def assigned(self) -> dict[str, str]:
        """The expression behind each column that `assign` made."""
        return {name: expression.text for name, expression in self._survey.variables.assigned.items()}

    @property
    def df(self) -> float:
        """The degrees of freedom of the whole sample."""
        return self._survey.samples[0].df

    def assign(self, /, **expressions: str) -> Self:
        """Add columns that are computed from others. They are blank where unknown, and follow the imputed values.

        Parameters
        ----------
        **expressions : str
            An expression for each new column.

        Examples
        --------
        >>> import surveyimpute as si
        >>> design = si.Design(si.datasets.load("api_stratified"), weights="pw", strata="stype")
        >>> design.assign(growth="api00 - api99").mean("growth").estimate.round(1).to_dict()
        {'growth': 32.9}
        """
        return self._after("assign", **expressions)

    def replicate(
        self,
        method: Literal["jackknife", "bootstrap", "brr", "sdr"],
        replicates: int | None = None,
        fay: float | None = None,
        seed: int | None = None,
    ) -> Self:
        """Estimate variances from replicates of the design.

        Parameters
        ----------
        method : {"jackknife", "bootstrap", "brr", "sdr"}
            The delete-one jackknife, Rao and Wu's (1988) bootstrap, balanced half-samples (McCarthy, 1969), or
            successive differences (Fay and Train, 1995), for a systematic sample whose rows are in the order drawn.
        replicates : int, optional
            The number for a bootstrap, by default 500; the fewest for BRR, and for "sdr", by default 80.
        fay : float, optional
            Fay's factor for BRR, from 0 up to 1.
        seed : int, optional
            For the bootstrap.

        Examples
        --------
        >>> import surveyimpute as si
        >>> si.Design(si.datasets.load("api_cluster"), weights="pw", psu="dnum").replicate("jackknife")
        Design: 183 rows, 15 PSUs, jackknife (JK1) with 15 replicates; 14 degrees of freedom
        """
        return self._after("replicate", method=method, replicates=replicates, fay=fay, seed=seed)

    def replicate_weights(self) -> pd.DataFrame:
        """The replicate weights, rows by replicates. `attrs["scale"]` has each replicate's coefficient."""
        replicates = self._survey.sample.replicates
        if replicates is None:
            raise SurveyError(
                "This design has no replicates. Make them first, with ",
                Phrase('design.replicate("jackknife")', "--replicate jackknife"),
                " say.",
            )
        frame = pd.DataFrame(replicates.table().T, self._survey.variables.frame.index, replicates.headings, copy=False)
        frame.attrs["scale"] = replicates.coefficients.tolist()
        return frame

    def save(self, path: Path) -> None:
        """Store the data, the design and any imputation in one file, which `si.load` opens with the same answers.

        Parameters
        ----------
        path : str or path
        """
        from ..storage.saving import save  # Storage brings in the libraries of Parquet, Stata and SPSS.

        save(self._survey, path)

    def export(
        self,
        path: Path,
        inputs: Sequence[Path] = (),
        original: bool = True,
        *,
        fractional: bool | None = None,
        mask_design: bool = False,
    ) -> None:
        """Write a table for other software. Beside it go its description and the R, Stata and SAS that declare it.

        It has the final weights, any replicate weights, and after imputation all completions, stacked and flagged.
        Other software pools by Rubin's rules, so completions made for re-imputation are drawn again for those rules.

        Parameters
        ----------
        path : str or path
            A name that ends in .csv, .parquet, .dta or .sav.
        inputs : sequence of paths
            Files that must not be overwritten.
        original : bool, default True
            Whether the incomplete data come first, as completion 0, which mice and Stata need.
        fractional : bool, optional
            In place of completions, write a row for each value that a blank may take, with its fraction in every
            weight. One ordinary replicate analysis then includes the imputation. It is the default after `Fractional`.
        mask_design : bool, default False
            Leave out the strata, the PSUs and the columns that name them, and shuffle the rows and the replicates.
            The replicate weights still show which rows share a PSU.
        """
        from ..storage.export import export

        export(self._survey, path, inputs, original, fractional, mask_design)

    def __repr__(self) -> str:
        return f"Design: {', '.join(self._survey.samples[0].described())}; {self.df:,g} degrees of freedom"
