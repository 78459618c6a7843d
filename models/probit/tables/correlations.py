"""The tables `correlations` and `correlation-matrix`: three estimators side by side."""

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field

from models.evaluation.correlation_matrix import correlation_matrix_table
from models.probit.answers import names_at
from models.probit.estimates import ProbitFit, pairwise, pick_counts
from models.problem import mean_draw
from models.table import IntervalOptions, Table
from sampler.diagnostics.series import by_parameter
from sampler.diagnostics.summaries import interval
from sampler.protocol import Array


class CorrelationOptions(IntervalOptions):
    top: int | None = Field(None, ge=1, description="Only this many of the strongest pairs")


class CorrelationRow(BaseModel):
    item: str
    item2: str
    mean: float = Field(description="The posterior mean of the latent correlation")
    sd: float | None = Field(description="Its posterior standard deviation")
    lower: float = Field(description="The credible interval's lower end")
    upper: float = Field(description="The credible interval's upper end")
    prob_positive: float = Field(description="The posterior probability that it is above 0")
    pearson: float | None = Field(
        description="The correlation of the 0/1 answers, among those who answered both items"
    )
    tetrachoric: float | None = Field(
        description="The latent correlation by maximum likelihood from this pair alone, without "
        "covariates. An empty cell of the pair's table counts as half a respondent"
    )
    n_both: int = Field(description="How many respondents picked both")


def correlations(fit: ProbitFit, options: CorrelationOptions) -> pd.DataFrame:
    layout, items = fit.problem.layout, fit.problem.items
    means = layout.correlations(mean_draw(fit))
    order = np.argsort(-np.abs(means), kind="stable")[: options.top]
    draws = layout.correlations(fit.pooled)
    # A few pairs are worth copying out; all of them are quicker read in place.
    draws, arrange = (draws[:, order], slice(None)) if options.top else (draws, order)
    sd, prob_positive = by_parameter(_spread_and_sign, draws)[:, arrange]
    lower, upper = interval(draws, options.level, options.interval)
    first, second = layout.pairs
    return pd.DataFrame(
        {
            "item": pd.array(names_at(items, first[order]), dtype="str"),
            "item2": pd.array(names_at(items, second[order]), dtype="str"),
            "mean": means[order],
            "sd": sd,
            "lower": lower[arrange],
            "upper": upper[arrange],
            "prob_positive": prob_positive,
            **{name: values[order] for name, values in pairwise(fit)._asdict().items()},
        }
    )


def _spread_and_sign(series: Array) -> Array:
    sd = series.std(axis=1, ddof=1) if series.shape[1] > 1 else np.full(len(series), np.nan)
    return np.array([sd, (series > 0).mean(axis=1)])


CORRELATIONS = Table(
    name="correlations",
    description="Each pair of items, strongest first: the posterior, Pearson and tetrachoric.",
    row=CorrelationRow,
    compute=correlations,
    options=CorrelationOptions,
    stored=True,
)
CORRELATION_MATRIX = correlation_matrix_table(
    CORRELATIONS, lambda fit: fit.problem.items, {"n_both": pick_counts}
)
