"""Posterior means and standard deviations, and the Monte Carlo error of the means."""

from typing import NamedTuple

import numpy as np

from sampler.diagnostics.effective_size import centre, effective_size
from sampler.diagnostics.series import FEWEST_DRAWS, by_parameter, split_chains
from sampler.protocol import Array, Draws


class Moments(NamedTuple):
    mean: Array
    sd: Array
    mcse: Array  # sd / √ESS, with the ESS of the split chains' own values


def moments(draws: Draws) -> Moments:
    """Describe each parameter of (chains, draws, parameters), summing in float64."""
    with np.errstate(invalid="ignore"):
        return Moments(*by_parameter(_describe, draws))


def _describe(series: Array) -> Array:
    rows = series.reshape(len(series), -1)
    first = rows[:, 0].copy()
    rows -= first[:, None]  # so that a constant has an sd of exactly zero
    shift = rows.mean(axis=1)
    rows -= shift[:, None]
    sd = np.sqrt(np.einsum("ij,ij->i", rows, rows) / (rows.shape[1] - 1))
    is_long = series.shape[2] >= FEWEST_DRAWS
    size = effective_size(centre(split_chains(series))) if is_long else np.nan
    return np.array([first + shift, sd, np.where(sd > 0, sd / np.sqrt(size), np.nan)])
