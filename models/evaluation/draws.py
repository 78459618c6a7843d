"""What the evaluations share in going from a model's draws to its responses."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field

from models.observations import Rows
from models.problem import Fit, once_per_fit
from sampler.cancellation import stop_if_cancelled
from sampler.diagnostics.summaries import IntervalKind, interval
from sampler.protocol import Array

_BLOCK_CELLS = 2**21


class Change(BaseModel):
    mean: float | None = Field(description="The posterior mean of the change in the response")
    lower: float | None = Field(description="The credible interval's lower end")
    upper: float | None = Field(description="The credible interval's upper end")
    sd: float | None = Field(description="The posterior standard deviation")
    prob_positive: float = Field(description="The posterior probability that it is above 0")


def describe(draws: Array, level: float, kind: IntervalKind) -> dict[str, Array]:
    """The columns of `Change`, for each column of `draws`."""
    lower, upper = interval(draws, level, kind)
    sd = draws.std(axis=0, ddof=1) if len(draws) > 1 else np.full(draws.shape[1], np.nan)
    values = draws.mean(axis=0), lower, upper, sd, (draws > 0).mean(axis=0)
    return dict(zip(Change.model_fields, values, strict=True))


def blocks(count: int, cells_each: int) -> Iterator[Array]:
    """The positions below `count`, so few at a time that their cells take little memory."""
    height = max(_BLOCK_CELLS // cells_each, 1)
    for start in range(0, count, height):
        stop_if_cancelled()
        yield np.arange(start, min(start + height, count))


@once_per_fit
def items(fit: Fit[Any]) -> list[str | None]:
    """What tables call each outcome: nothing, in a model whose parameters name no items."""
    names = fit.problem.observed.names
    return list(names) if len(names) > 1 or fit.parameters["item"].notna().any() else [None]


@once_per_fit
def outcome_labels(fit: Fit[Any]) -> pd.DataFrame:
    """The item and the category of each outcome of `expected`."""
    categories = fit.problem.observed.categories or [None]
    pairs = [(item, category) for item in items(fit) for category in categories]
    return pd.DataFrame(pairs, columns=["item", "category"], dtype="str")


def expected(fit: Fit[Any], draws: Array, rows: Rows) -> Array:
    """(draws, outcomes, rows): the mean response, or the probability of each ordinal category."""
    distribution, categories = fit.problem.predictive(draws, rows), fit.problem.observed.categories
    if not categories:
        means: Array = distribution.mean()
        return means
    at_most = np.stack([distribution.cdf(np.array(k)) for k in range(len(categories))], axis=2)
    return np.diff(at_most, axis=2, prepend=0).reshape(len(draws), -1, len(rows))
