"""A result is defined once: its route, formats, schema and SQL view follow from the definition."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd
from pydantic import BaseModel, ConfigDict, Field

from models.problem import Fit
from tabular.spec import Spec


class Options(BaseModel):
    """A result's query parameters, each with a default."""

    model_config = ConfigDict(allow_inf_nan=False)


class LevelOptions(Options):
    level: float = Field(0.95, gt=0, lt=1, description="The mass between `lower` and `upper`")


class IntervalOptions(LevelOptions):
    interval: Literal["hdi", "eti"] = Field("hdi", description="Highest density, or equal tails")


@dataclass(frozen=True)
class Table:
    """Rows computed from a fit.

    `row` lists the fixed columns in order. It allows extras if the data names further columns.
    A `stored` table is kept at its default options when the job finishes. A costly one has
    `is_quick`: where that is false, it is computed only when it is asked for by name.
    """

    name: str
    description: str
    row: type[BaseModel]
    compute: Callable[[Fit[Any], Any], pd.DataFrame]
    options: type[Options] = Options
    stored: bool = False
    needs_data: bool = False  # a job that draws from the prior alone does not have it
    is_quick: Callable[[Fit[Any]], bool] | None = None


@dataclass(frozen=True)
class Prediction:
    """Rows computed from a fit, new rows (None if none were sent), a `question` and options.

    `question` holds the fields that the request's body has beside `data` and `dataset`.
    `numbered` gives what the answer's `row` counts, where that is not the rows as they were sent.
    """

    name: str
    description: str
    row: type[BaseModel]
    compute: Callable[[Fit[Any], pd.DataFrame | None, Any, Any], pd.DataFrame]
    question: type[Spec] = Spec
    options: type[Options] = LevelOptions
    numbered: Callable[[Fit[Any], pd.DataFrame], pd.DataFrame] = lambda _, rows: rows


class SimulationQuestion(Spec):
    samples: int = Field(1, ge=1, description="How many data sets to simulate")
    seed: int = Field(0, ge=0, lt=2**63)
