"""The integration behind predictions: within the server's limits, and a few rows at a time."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field

from models.probit.estimates import ProbitFit
from models.problem import mean_draw
from sampler.diagnostics.series import evenly_spaced
from sampler.diagnostics.summaries import interval
from sampler.probit.posterior import Layout
from sampler.probit.results.integrator import (
    DistinctRows,
    Effort,
    Estimate,
    Integrator,
    choose_effort,
    work,
)
from sampler.protocol import Array

_BLOCK_CELLS = 2**18
_WORK_PER_CELL = 1000  # about what it takes to send a cell


class RowNumber(BaseModel):
    row: int = Field(description="The position of the row that was sent, from 0")


class Probability(BaseModel):
    probability: float = Field(description="The posterior mean")
    lower: float = Field(description="The equal-tailed credible interval's lower end")
    upper: float = Field(description="The equal-tailed credible interval's upper end")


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


def affordable_effort(fit: ProbitFit, items: int, known: Array, wanted: Array | int) -> Effort:
    """The effort for integrals with `known` answers each. Refuses too much work."""
    effort = choose_effort(Layout(items, fit.problem.layout.terms), known, wanted)
    fit.limits.check(
        "max_prediction_cells",
        int(work(effort, known, wanted) / _WORK_PER_CELL),
        "Each distinct row counts for more, the more answers it involves. "
        "Send fewer rows at a time, or fewer answers in each.",
    )
    return effort


def integrator_for(fit: ProbitFit, items: Array, effort: Effort) -> Integrator:
    """For the model of these items alone, in ascending order: the others integrate out."""
    layout = fit.problem.layout
    columns = _parameters_of(layout, items)
    chosen = evenly_spaced(np.arange(len(fit.pooled)), effort.draws)
    draws = fit.pooled[np.ix_(chosen, columns)]
    return Integrator(Layout(len(items), layout.terms), draws, mean_draw(fit)[columns], effort)


def _parameters_of(layout: Layout, items: Array) -> Array:
    """The columns of a draw that make up the model of these items alone, which are in order."""
    first, second = layout.pairs
    is_kept = np.isin(np.arange(layout.items), items)
    return np.flatnonzero(np.append(is_kept.repeat(layout.terms), is_kept[first] & is_kept[second]))
