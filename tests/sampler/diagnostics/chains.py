"""Draws with known faults, (chains, draws, parameters)."""

import numpy as np
from scipy.signal import lfilter


def autoregressive(correlation, shape, seed=0):
    noise = np.random.default_rng(seed).standard_normal(shape)
    noise[:, 1:] *= np.sqrt(1 - correlation**2)
    return lfilter([1], [1, -correlation], noise, axis=1)


def _numbered(shape):
    return np.arange(shape[0])[:, None, None]


CHAINS = {
    "independent": lambda shape: autoregressive(0, shape),
    "ordinary": lambda shape: autoregressive(0.6, shape),
    "antithetic": lambda shape: autoregressive(-0.9, shape),
    "sticky": lambda shape: autoregressive(0.998, shape),
    "tied": lambda shape: autoregressive(0.5, shape).round(1),
    "single precision": lambda shape: autoregressive(0.5, shape).astype(np.float32),
    "heavy tailed": lambda shape: np.sinh(8 * autoregressive(0.5, shape)),
    "different in the last bits": lambda shape: 1 + 1e-11 * autoregressive(0.5, shape),
    "apart": lambda shape: autoregressive(0.3, shape) + _numbered(shape),
    "unequal in spread": lambda shape: autoregressive(0.3, shape) * 3.0 ** _numbered(shape),
    "piled at a bound": lambda shape: np.minimum(autoregressive(0.3, shape), 1.2),
}
