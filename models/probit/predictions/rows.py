"""New rows for a probit: each distinct one is worked out once, and a few at a time."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field

from sampler.diagnostics.intervals import interval
from sampler.probit.results.integrator import Estimate
from sampler.protocol import Array

_BLOCK_CELLS = 2**18


class RowNumber(BaseModel):
    row: int = Field(description="The position of the row that was sent, from 0")


class Probability(BaseModel):
    probability: float = Field(description="The posterior mean")
    lower: float = Field(description="The equal-tailed credible interval's lower end")
    upper: float = Field(description="The equal-tailed credible interval's upper end")


class DistinctRows(NamedTuple):
    covariates: Array
    answers: Array
    positions: Array  # of each row sent, among these


def distinct_rows(covariates: Array, answers: Array) -> DistinctRows:
    joined = np.hstack([np.ascontiguousarray(covariates).view(np.int8), answers])
    keys = np.ascontiguousarray(joined).view(f"V{joined.shape[1]}").ravel()
    _, first, positions = np.unique(keys, return_index=True, return_inverse=True)
    return DistinctRows(covariates[first], np.ascontiguousarray(answers[first]), positions)


def summarise(
    estimate: Callable[[Array, Array], Estimate], rows: DistinctRows, draws: int, level: float
) -> Array:
    """The mean, lower and upper end of `estimate(answers, covariates)`: (3, distinct rows, ...)."""
    step = max(1, _BLOCK_CELLS // (draws * rows.answers.shape[1]))
    parts = []
    for start in range(0, len(rows.answers), step):
        block = estimate(rows.answers[start : start + step], rows.covariates[start : start + step])
        parts.append([block.mean, *interval(np.moveaxis(block.draws, -1, 0), level, "eti")])
    return np.concatenate(parts, axis=1)


def probability_frame(labels: dict[str, object], summary: Array) -> pd.DataFrame:
    return pd.DataFrame(labels | dict(zip(Probability.model_fields, summary, strict=True)))
