"""The table `diagnostics`: how far each parameter's draws can be trusted."""

from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from models.evaluation.mixing import (
    EssBulk,
    EssTail,
    Rhat,
    fit_convergence,
    worst_mixing_first,
)
from models.evaluation.parameters import ParameterRow, with_identifiers
from models.problem import Fit
from models.table import Options, Table
from sampler.diagnostics.geweke import geweke_z
from sampler.protocol import Array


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
