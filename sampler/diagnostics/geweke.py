"""Geweke's (1992) test that a chain's first tenth and its last half have the same mean."""

import numpy as np

from sampler.diagnostics.effective_size import centre, effective_size
from sampler.diagnostics.series import by_parameter
from sampler.protocol import Array, Draws

FEWEST_DRAWS = 100  # fewer leave too short a first tenth to estimate its autocorrelation


def geweke_z(draws: Draws) -> Array:
    """(chains, draws, parameters) to z-scores, (chains, parameters).

    z = (early mean − late mean) / √(early MCSE² + late MCSE²).
    """
    chains, count, parameters = draws.shape
    if count < FEWEST_DRAWS:
        return np.full((chains, parameters), np.nan)
    with np.errstate(divide="ignore", invalid="ignore"):
        early_mean, early_variance = by_parameter(_mean_and_variance, draws[:, : count // 10])
        late_mean, late_variance = by_parameter(_mean_and_variance, draws[:, -(count // 2) :])
        variance = early_variance + late_variance
        return np.where(variance > 0, (early_mean - late_mean) / np.sqrt(variance), np.nan)


def _mean_and_variance(series: Array) -> Array:
    """Each chain's mean and that mean's variance: (2, chains, parameters)."""
    parameters, chains, draws = series.shape
    means = series.mean(axis=2)
    centred = centre(series.reshape(-1, 1, draws))
    variances = centred.within / effective_size(centred)
    return np.array([means.T, variances.reshape(parameters, chains).T])
