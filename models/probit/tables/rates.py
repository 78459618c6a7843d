"""The table `rates`: how often each item is picked, in the data and under the model."""

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field
from scipy.special import ndtr

from models.probit.estimates import ProbitFit, observed_rates
from models.problem import mean_draw, once_per_fit
from models.table import IntervalOptions, Table
from sampler.diagnostics.series import at_most
from sampler.diagnostics.summaries import interval
from sampler.probit.posterior import MISSING
from sampler.probit.results.averages import AVERAGED_DRAWS, average_rates
from sampler.protocol import Array


class RateRow(BaseModel):
    item: str
    answered: int = Field(description="How many respondents answered this item")
    observed: float = Field(description="The share of them who picked it")
    implied: float = Field(
        description="The model's probability, averaged over them. Exactly 1 or 0 for an item "
        "that everybody or nobody picked, which is not in the fit"
    )
    lower: float = Field(description="The lower end of `implied`'s credible interval")
    upper: float = Field(description="The upper end of `implied`'s credible interval")


def rates(fit: ProbitFit, options: IntervalOptions) -> pd.DataFrame:
    problem, draws = fit.problem, _rate_draws(fit)
    lower, upper = interval(draws, options.level, options.interval)
    fitted = np.column_stack([observed_rates(fit), draws.mean(axis=0), lower, upper])
    values = dict(zip(problem.items, fitted.tolist(), strict=True))
    values |= {item: [float(answer)] * 4 for item, answer in problem.constant_items.items()}
    rows = [(item, problem.answered[item], *values[item]) for item in problem.all_items]
    return pd.DataFrame(rows, columns=list(RateRow.model_fields))


@once_per_fit
def _rate_draws(fit: ProbitFit) -> Array:
    problem = fit.problem
    coefficients = problem.layout.coefficients(fit.pooled)
    if problem.design is None:
        return np.asarray(ndtr(at_most(coefficients, 10_000)[..., 0].astype(float)))
    mean = problem.layout.coefficients(mean_draw(fit))
    subset, is_answered = at_most(coefficients, AVERAGED_DRAWS), problem.answers != MISSING
    return average_rates(subset, mean, problem.covariates, is_answered).clip(0, 1)


RATES = Table(
    name="rates",
    description="Each item's share of picks: observed, and implied by the model.",
    row=RateRow,
    compute=rates,
    options=IntervalOptions,
    stored=True,
)
