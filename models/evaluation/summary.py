"""The tables `summary` and `diagnostics`: each parameter's posterior, and how well it mixed."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field

from models.problem import Fit, once_per_fit
from models.table import IntervalOptions, Options, Table
from sampler.diagnostics.convergence import Convergence, convergence
from sampler.diagnostics.summaries import geweke_z, median_and_interval, moments
from sampler.protocol import Array
from tabular.messages import InputError, listed


class ParameterRow(BaseModel):
    parameter: str = Field(description="The parameter's unique label")
    kind: str = Field(description="What it measures, such as `coefficient` or `correlation`")
    item: str | None = Field(description="A probit coefficient's item, or a correlation's first")
    item2: str | None = Field(description="A correlation's second item")
    term: str | None = Field(description="A coefficient's term")


def with_identifiers(fit: Fit[Any], **columns: Any) -> pd.DataFrame:
    """One row for each parameter: its identifiers, then `columns`."""
    return fit.parameters.assign(**columns)


def parameter_positions(labels: Sequence[str], wanted: Sequence[str]) -> list[int]:
    """Where each wanted label is among the draws' columns, in the order asked, once each."""
    positions = {label: position for position, label in enumerate(labels)}
    if unknown := [label for label in wanted if label not in positions]:
        raise InputError(
            f"This job has no parameter {listed(unknown)}. Its parameters are "
            f"{listed(list(labels))}; the table `summary` lists them all."
        )
    return [positions[label] for label in dict.fromkeys(wanted)]


EssBulk = Annotated[
    float | None, Field(description="Effective sample size for the centre of the distribution")
]
EssTail = Annotated[
    float | None, Field(description="Effective sample size for the 5% and 95% quantiles")
]
Rhat = Annotated[
    float | None, Field(description="Rank-normalised split R-hat: near 1 when the chains agree")
]


@once_per_fit
def fit_convergence(fit: Fit[Any]) -> Convergence:
    return convergence(fit.draws)


def worst_mixing_first(fit: Fit[Any]) -> Array:
    """Positions of the parameters, by the smaller of their two ESS. Undefined ones come last."""
    ess_bulk, ess_tail, _ = fit_convergence(fit)
    return np.argsort(np.minimum(ess_bulk, ess_tail), kind="stable")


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


class DiagnosticsRow(ParameterRow):
    ess_bulk: EssBulk
    ess_tail: EssTail
    ess_per_draw: float | None = Field(description="`ess_bulk` over the draws of all chains")
    rhat: Rhat
    geweke_z: float | None = Field(
        description="Geweke's z in the chain where it is farthest from 0"
    )
    thin_by: int | None = Field(description="Draws this far apart are roughly independent")


def diagnostics(fit: Fit[Any], _: Options) -> pd.DataFrame:
    ess_bulk, ess_tail, rhat = fit_convergence(fit)
    ess_per_draw = ess_bulk / (fit.draws.shape[0] * fit.draws.shape[1])
    table = with_identifiers(
        fit,
        ess_bulk=ess_bulk,
        ess_tail=ess_tail,
        ess_per_draw=ess_per_draw,
        rhat=rhat,
        geweke_z=_farthest_from_zero(geweke_z(fit.draws)),
        thin_by=pd.array(np.maximum(1, np.rint(1 / ess_per_draw)), dtype="Int64"),
    )
    return table.take(worst_mixing_first(fit)).reset_index(drop=True)


def _farthest_from_zero(scores: Array) -> Array:
    lowest: Array = np.fmin.reduce(scores)
    highest: Array = np.fmax.reduce(scores)
    return np.where(-lowest > highest, lowest, highest)


DIAGNOSTICS = Table(
    name="diagnostics",
    description="Convergence diagnostics for each parameter, worst mixing first.",
    row=DiagnosticsRow,
    compute=diagnostics,
    stored=True,
)
