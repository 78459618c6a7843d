"""How the parameters' draws move together."""

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field

from models.evaluation.correlation_matrix import correlation_matrix_table
from models.regression.problem import RegressionFit
from models.table import Options, Table


class ParameterCorrelation(BaseModel):
    parameter: str
    parameter2: str
    mean: float | None = Field(description="The correlation of the two parameters' draws")


class TopOptions(Options):
    top: int | None = Field(None, ge=1, description="Only this many of the strongest pairs")


def _correlations(fit: RegressionFit, options: TopOptions) -> pd.DataFrame:
    draws = fit.pooled[:, : len(fit.problem.labels)]
    centred = draws - draws.mean(axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        centred /= np.linalg.norm(centred, axis=0)
    first, second = np.triu_indices(centred.shape[1], 1)
    values = np.clip(centred.T @ centred, -1, 1)[first, second]
    order = np.argsort(-np.abs(values), kind="stable")[: options.top]
    labels = pd.Index(fit.problem.labels)
    return pd.DataFrame(
        {
            "parameter": labels[first[order]],
            "parameter2": labels[second[order]],
            "mean": values[order],
        }
    )


CORRELATIONS = Table(
    name="correlations",
    description="The posterior correlation of each pair of parameters but group effects, "
    "strongest first.",
    row=ParameterCorrelation,
    compute=_correlations,
    options=TopOptions,
    stored=True,
)
CORRELATION_MATRIX = correlation_matrix_table(CORRELATIONS, lambda fit: fit.problem.labels)
