"""The tables `trace`, `autocorrelation` and `geweke`: a few parameters, chain by chain."""

from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field

from models.evaluation.summary import parameter_positions, worst_mixing_first
from models.problem import Fit
from models.table import Options, Table
from sampler.diagnostics.series import autocorrelation
from sampler.diagnostics.summaries import geweke_z
from sampler.protocol import Array

_DEFAULT_PARAMETERS = 8
_GEWEKE_STARTS = 20


class ChainOptions(Options):
    parameter: list[str] = Field(
        [], description="A parameter's label; repeat for more. Default: the eight worst mixing"
    )


class TraceOptions(ChainOptions):
    thin: int = Field(1, ge=1, description="Show one draw in this many")


class AutocorrelationOptions(ChainOptions):
    max_lag: int = Field(100, ge=0, description="The last lag to show")


class ChainRow(BaseModel):
    parameter: str = Field(description="The parameter's label")
    chain: int = Field(description="The chain, from 0")


class TraceRow(ChainRow):
    draw: int = Field(description="The kept draw, from 0")
    value: float | None = Field(description="The parameter's value in this draw")
    running_mean: float | None = Field(description="The chain's mean up to and including this draw")


class AutocorrelationRow(ChainRow):
    lag: int = Field(description="The distance between draws, from 0")
    autocorrelation: float | None = Field(description="The correlation of draws this far apart")


class GewekeRow(ChainRow):
    start: int = Field(description="How many of the chain's first draws are left out")
    z: float | None = Field(
        description="The mean of the first tenth of the rest less that of its last half, "
        "in standard errors"
    )


def trace(fit: Fit[Any], options: TraceOptions) -> pd.DataFrame:
    labels, draws = _chosen(fit, options)
    steps = np.arange(draws.shape[1])
    running_mean = draws.cumsum(axis=1) / (steps[:, None] + 1)
    shown = slice(None, None, options.thin)
    values = {"value": draws[:, shown], "running_mean": running_mean[:, shown]}
    return _long_table(labels, "draw", steps[shown], values)


def autocorrelations(fit: Fit[Any], options: AutocorrelationOptions) -> pd.DataFrame:
    labels, draws = _chosen(fit, options)
    correlations = autocorrelation(draws)[:, : options.max_lag + 1]
    lags = np.arange(correlations.shape[1])
    return _long_table(labels, "lag", lags, {"autocorrelation": correlations})


def geweke(fit: Fit[Any], options: ChainOptions) -> pd.DataFrame:
    labels, draws = _chosen(fit, options)
    starts = np.unique(np.arange(_GEWEKE_STARTS) * draws.shape[1] // (2 * _GEWEKE_STARTS))
    scores = np.stack([geweke_z(draws[:, start:]) for start in starts], axis=1)
    return _long_table(labels, "start", starts, {"z": scores})


def _chosen(fit: Fit[Any], options: ChainOptions) -> tuple[list[str], Array]:
    labels = fit.parameters["parameter"].tolist()
    if options.parameter:
        positions = parameter_positions(labels, options.parameter)
        fit.limits.check(
            "max_rows",
            len(positions) * fit.draws.shape[0] * fit.draws.shape[1],
            "Ask for fewer parameters, or download `draws`.",
        )
    else:
        positions = worst_mixing_first(fit)[:_DEFAULT_PARAMETERS].tolist()
    return [labels[at] for at in positions], fit.draws[:, :, positions].astype(np.float64)


def _long_table(
    labels: list[str], step_name: str, steps: Array, values: dict[str, Array]
) -> pd.DataFrame:
    """One row for each parameter, chain and step, from arrays of (chains, steps, parameters)."""
    chains = range(len(next(iter(values.values()))))
    keys = pd.MultiIndex.from_product(
        [labels, chains, steps.tolist()], names=["parameter", "chain", step_name]
    )
    columns = {name: array.transpose(2, 0, 1).ravel() for name, array in values.items()}
    return keys.to_frame(index=False).assign(**columns)


TRACE = Table(
    name="trace",
    description="Each chain's draws of a few parameters, with their running mean.",
    row=TraceRow,
    compute=trace,
    options=TraceOptions,
)
AUTOCORRELATION = Table(
    name="autocorrelation",
    description="Each chain's autocorrelation for a few parameters.",
    row=AutocorrelationRow,
    compute=autocorrelations,
    options=AutocorrelationOptions,
)
GEWEKE = Table(
    name="geweke",
    description="Each chain's Geweke z-score, as more and more of its first half is left out.",
    row=GewekeRow,
    compute=geweke,
    options=ChainOptions,
)
