"""The table `summary`: each parameter's posterior in one row."""

from typing import Any

import pandas as pd
from pydantic import Field

from models.evaluation.mixing import EssBulk, EssTail, Rhat, fit_convergence
from models.evaluation.parameters import ParameterRow, with_identifiers
from models.problem import Fit
from models.table import IntervalOptions, Table
from sampler.diagnostics.intervals import median_and_interval
from sampler.diagnostics.moments import moments


class SummaryRow(ParameterRow):
    mean: float | None = Field(description="Posterior mean")
    sd: float | None = Field(description="Posterior standard deviation")
    median: float | None = Field(description="Posterior median")
    lower: float | None = Field(description="Lower end of the credible interval")
    upper: float | None = Field(description="Upper end of the credible interval")
    mcse: float | None = Field(description="Monte Carlo standard error of `mean`")
    ess_bulk: EssBulk
    ess_tail: EssTail
    rhat: Rhat


def summary(fit: Fit[Any], options: IntervalOptions) -> pd.DataFrame:
    mean, sd, mcse = moments(fit.draws)
    median, lower, upper = median_and_interval(fit.pooled, options.level, options.interval)
    posterior = {"mean": mean, "sd": sd, "median": median, "lower": lower, "upper": upper}
    return with_identifiers(fit, **posterior, mcse=mcse, **fit_convergence(fit)._asdict())


SUMMARY = Table(
    name="summary",
    description="Each parameter's posterior mean, spread and credible interval.",
    row=SummaryRow,
    compute=summary,
    options=IntervalOptions,
    stored=True,
)
