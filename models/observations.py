"""What a model was fitted to, in the form that every kind shares."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol, TypeAlias

import numpy as np
import pandas as pd

from sampler.protocol import Array
from tabular.formula.columns import Columns
from tabular.formula.design import Design
from tabular.formula.predictors import Predictor

Rows: TypeAlias = Array | pd.DataFrame  # positions among the fitted rows, or new rows
# Names the index of rows that are edited copies of the fitted rows at those positions.
FITTED_ROW = "fitted_row"

ID_NAME = re.compile(
    r"(.*[\W_])?(id|subj(ect)?|participant|respondent|patient|person)([\W_]?(id|no|nr|number))?"
    r"|(?-i:.*[a-z]I[dD])",
    re.IGNORECASE,
)
_MOST_IDS = 3
_FEWEST_UNNAMED_UNITS = 10
_SCANNED_ROWS, _SCANNED_COLUMNS = 5000, 30


class Distribution(Protocol):
    """The responses of some rows under some draws. A frozen SciPy distribution is one.

    Every method returns an array of the shape (draws, outcomes, rows).
    """

    def mean(self) -> Array: ...

    def var(self) -> Array: ...

    def cdf(self, values: Array, /) -> Array:
        """Each outcome's own P(response ≤ value). `values` broadcasts."""

    def rvs(self, *, random_state: np.random.Generator) -> Array:
        """Simulated responses. A row's outcomes are drawn jointly."""


@dataclass(frozen=True, eq=False)
class Observations:
    responses: Array  # (outcomes, rows): a probit has an outcome for each item
    names: Sequence[str]  # of the outcomes
    is_discrete: bool  # whether the model gives whole numbers
    rows: Array = field(default_factory=lambda: np.empty(0, np.intp))  # see `dataset_rows`
    frame: pd.DataFrame = field(default_factory=pd.DataFrame)  # what `predictive` needs of a row
    predictors: Sequence[Predictor] = ()
    missing: float = np.nan  # stands for no response
    categories: Sequence[str] = ()  # what an ordinal response's 0, 1, 2, ... stand for
    ids: pd.DataFrame = field(default_factory=pd.DataFrame)  # from `possible_ids`

    def __len__(self) -> int:
        return len(self.responses.T)

    @cached_property
    def is_binary(self) -> bool:
        return self.is_discrete and bool(np.nanmax(self.responses) <= 1)

    def at(self, positions: Array) -> Array:
        """These rows' responses as floats, with NaN for a missing one."""
        responses = self.responses[:, positions]
        return np.where(responses == self.missing, np.nan, responses)

    def dataset_rows(self, positions: Array) -> Array:
        """Where these rows are in the dataset. One with a count is fitted that many times."""
        return self.rows[positions] if len(self.rows) else positions

    def numbers(self, predictor: Predictor, positions: Array | None = None) -> Array:
        """A predictor's values, or their positions among its levels."""
        if not predictor.levels:
            values: Array = self.frame[predictor.name].to_numpy(float)
            return values if positions is None else values[positions]
        whole = self.frame[predictor.name]
        column = (whole if positions is None else whole.take(positions)).to_frame()
        column.attrs = self.frame.attrs
        return Columns(column, np.arange(len(column))).codes(predictor.name, predictor.levels)

    def sample(self, most: int) -> Array:
        """The positions of up to `most` rows, in a random order that is always the same."""
        return np.random.default_rng(0).choice(len(self), min(len(self), most), replace=False)


def matrix_of(design: Design, rows: Rows) -> Array:
    return design.apply(rows) if isinstance(rows, pd.DataFrame) else design.matrix.take(rows, 0)


def as_cells(predictor: Predictor, numbers: Array) -> Any:
    """The inverse of `Observations.numbers`."""
    if not predictor.levels:
        return numbers
    return pd.array(list(predictor.levels), dtype="str").take(numbers.astype(np.intp))


def possible_ids(frame: pd.DataFrame, used: Collection[str], rows: Array) -> pd.DataFrame:
    """The fitted `rows` of the unused columns that may say whom a row was measured on."""
    unused = [name for name in frame.columns if name not in used]
    named = [name for name in unused if ID_NAME.fullmatch(name)]
    others = [name for name in unused[:_SCANNED_COLUMNS] if name not in named]
    head = frame[others].iloc[:_SCANNED_ROWS]
    chosen = [*named, *(name for name in others if _is_laid_out_as_ids(head[name]))]
    return frame[chosen[:_MOST_IDS]].take(rows) if chosen else pd.DataFrame()


def _is_laid_out_as_ids(column: "pd.Series[Any]") -> bool:
    """Many values that repeat: as names, in runs, or each as often as the others."""
    codes, values = pd.factorize(column.dropna())
    if not _FEWEST_UNNAMED_UNITS <= len(values) <= len(codes) / 1.5:
        return False
    in_runs = (np.diff(codes) >= 0).all()
    return bool(column.dtype == "str" or in_runs or np.ptp(np.bincount(codes)) == 0)
