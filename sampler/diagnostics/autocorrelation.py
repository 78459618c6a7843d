"""Autocovariances at every lag, by the fast Fourier transform."""

import numpy as np

from sampler.protocol import Array, Draws


def autocovariance(series: Array) -> Array:
    """Along the last axis, each lag's sum divided by the series' whole length."""
    from scipy import fft

    length = series.shape[-1]
    padded = fft.next_fast_len(2 * length, real=True)
    shifted = series - series[..., :1]  # so that a constant centres to exactly zero
    spectrum = fft.rfft(shifted - shifted.mean(axis=-1, keepdims=True), padded)
    sums = fft.irfft(spectrum.real**2 + spectrum.imag**2, padded)
    covariances: Array = sums[..., :length] / length
    return covariances


def autocorrelation(draws: Draws) -> Array:
    """(chains, draws, parameters) to each chain's autocorrelation, (chains, lags, parameters)."""
    with np.errstate(invalid="ignore"):
        covariances = autocovariance(draws.swapaxes(1, 2).astype(np.float64, order="C"))
        correlations: Array = covariances / covariances[..., :1]
    return correlations.swapaxes(1, 2)
