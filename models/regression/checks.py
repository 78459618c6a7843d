"""Whether the data look like data that the model would make."""

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field

from models.problem import once_per_fit
from models.regression.problem import RegressionFit
from models.table import LevelOptions, Table
from sampler.protocol import Array
from sampler.regression.replication import describe, replicate
from tabular.messages import Note

_OF_RESPONSE = ("mean", "sd", "min", "max", "skew")
_OF_RESIDUALS = ("sd", "min", "max", "skew", "kurtosis")


class Check(BaseModel):
    statistic: str = Field(description="Of the response, or of the residuals in units of sigma")
    observed: float | None = Field(description="In the data; for residuals, the posterior mean")
    expected: float | None = Field(description="The mean over replicated data")
    lower: float | None
    upper: float | None
    p_value: float | None = Field(
        description="The share of replicates at least as large as observed. Near 0 or 1 is a misfit"
    )


@once_per_fit
def _comparisons(fit: RegressionFit) -> dict[str, tuple[Array, Array]]:
    """Each statistic's observed and replicated values."""
    problem = fit.problem
    observed = describe(problem.response)
    replicated, residuals, errors = replicate(fit.pooled, problem.design.matrix, problem.response)
    return {name: (observed[name], replicated[name]) for name in _OF_RESPONSE} | {
        f"residual_{name}": (residuals[name], errors[name]) for name in _OF_RESIDUALS
    }


@np.errstate(invalid="ignore")
def _checks(fit: RegressionFit, options: LevelOptions) -> pd.DataFrame:
    tails = [(1 - options.level) / 2, (1 + options.level) / 2]
    rows = [
        (
            name,
            observed.mean(),
            replicated.mean(),
            *np.quantile(replicated, tails),
            np.heaviside(replicated - observed, 1).mean(),
        )
        for name, (observed, replicated) in _comparisons(fit).items()
    ]
    return pd.DataFrame(rows, columns=list(Check.model_fields)).replace([np.inf, -np.inf], np.nan)


def review(fit: RegressionFit) -> list[Note]:
    """Say so if the residuals are far from normal, by a margin that chance does not reach."""
    problem = fit.problem
    shape = describe(problem.response - problem.design.matrix @ fit.pooled[:, :-1].mean(axis=0))
    skew, kurtosis, rows = shape["skew"].item(), shape["kurtosis"].item(), len(problem.response)
    if not (
        abs(skew) > max(4 * (6 / rows) ** 0.5, 0.5) or kurtosis > max(8 * (24 / rows) ** 0.5, 1)
    ):
        return []
    message = (
        f"The residuals are not normal: their skew is {skew:.2g} and their excess kurtosis "
        f"{kurtosis:.2g}. Intervals for new observations may mislead. Look for outliers, or "
        "transform the response."
    )
    return [Note(code="misfit", message=message)]


CHECKS = Table(
    name="checks",
    description="Posterior predictive checks of the response and of the residuals.",
    row=Check,
    compute=_checks,
    options=LevelOptions,
)
