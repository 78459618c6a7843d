"""Reweighting draws to stand for a nearby posterior: one without an observation, or a rescaled one.

Leave-one-out follows Vehtari, Simpson, Gelman, Yao and Gabry (2024), "Pareto smoothed importance
sampling". Power-scaling follows Kallioinen, Paananen, Bürkner and Vehtari (2024), "Detecting and
diagnosing prior and likelihood sensitivity with power-scaling".
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import rel_entr, softmax

from sampler.protocol import Array

_FEWEST_DRAWS = 25  # for a tail of five
_PRIOR_SHAPE, _PRIOR_WEIGHT = 0.5, 10  # the Pareto shape is shrunk as if by ten more draws
_LEAST_LOG = -700.0  # whose exponential is still a normal float
_POWER = 1.01


class LeftOut(NamedTuple):
    """One value for each observation."""

    elpd: Array  # its log-probability under the fit to the others
    p_loo: Array  # how far that is below its log-probability under the whole fit
    pareto_k: Array  # the weights' tail: the heavier, the less reliable is `elpd`


def highest_reliable_k(draws: int) -> float:
    return min(1 - 1 / math.log10(max(draws, _FEWEST_DRAWS)), 0.7)


def leave_one_out(log_likelihood: Array) -> LeftOut:
    """From (observations, draws), with the draws taken as independent."""
    count = log_likelihood.shape[1]
    if count < _FEWEST_DRAWS:
        repeated = leave_one_out(np.tile(log_likelihood, _FEWEST_DRAWS))
        return repeated._replace(pareto_k=np.full(len(log_likelihood), np.inf))
    length = int(min(count / 5, 3 * math.sqrt(count)))
    # A draw's weight is 1/likelihood, so the least likely draws make the tail.
    logs = np.array(log_likelihood, float, order="C")
    logs.partition(length, axis=1)
    logs[:, :length].sort(axis=1)
    least, most = logs[:, :1].copy(), logs.max(axis=1, keepdims=True)
    fitted = np.log(np.exp(logs - most).mean(axis=1)) + most[:, 0]
    log_weights = np.subtract(least, logs, out=logs)
    log_tail = log_weights[:, length - 1 :: -1].copy()
    weights = np.exp(np.maximum(log_weights, _LEAST_LOG, out=logs), out=logs)
    smoothed, shape = _smooth(weights[:, length - 1 :: -1], weights[:, length, None])
    total = weights[:, length:].sum(axis=1) + smoothed.sum(axis=1)
    # Weight × likelihood is the same in every draw, but for the smoothing.
    gains = np.log(smoothed) - log_tail
    peak = gains.max(axis=1, initial=0)
    products = (count - length) * np.exp(-peak) + np.exp(gains - peak[:, None]).sum(axis=1)
    elpd = least[:, 0] + peak + np.log(products / total)
    return LeftOut(elpd, fitted - elpd, shape)


@np.errstate(all="ignore")
def _smooth(tail: Array, cutoff: Array) -> tuple[Array, Array]:
    """Each row's ascending weights, replaced by the quantiles of a generalised Pareto fit."""
    length = tail.shape[1]
    shape, scale = _fit_pareto(tail - cutoff)
    shape = (length * shape + _PRIOR_WEIGHT * _PRIOR_SHAPE) / (length + _PRIOR_WEIGHT)
    exponentials = -np.log1p(-(np.arange(length) + 0.5) / length)
    quantiles = cutoff + scale[:, None] * np.expm1(shape[:, None] * exponentials) / shape[:, None]
    is_fitted = np.isfinite(quantiles).all(axis=1)
    # A fit fails on ties: among equal weights, which are harmless, or among negligible ones.
    shape = np.where(is_fitted, shape, np.where(cutoff[:, 0] > 0.01, 0, np.inf))
    return np.where(is_fitted[:, None], np.minimum(quantiles, 1), tail), shape


def _fit_pareto(excess: Array) -> tuple[Array, Array]:
    """The shape and the scale for each ascending row, by Zhang and Stephens (2009)."""
    length = excess.shape[1]
    points = 30 + math.isqrt(length)
    offsets = np.sqrt(points / (np.arange(points) + 0.5)) - 1
    # The candidates for shape / scale.
    ratios = offsets / (3 * excess[:, int(length / 4 + 0.5) - 1, None]) - 1 / excess[:, -1:]
    products = ratios[:, :, None] * excess[:, None]
    shapes = np.log1p(products, out=products) @ np.full(length, 1 / length)
    profile = length * (np.log(ratios / shapes) - shapes - 1)
    ratio = (softmax(profile, axis=1) * ratios).sum(axis=1)
    shape = np.log1p(ratio[:, None] * excess).mean(axis=1)
    return shape, shape / ratio


def power_sensitivity(series: Array, log_density: Array) -> Array:
    """How fast each of (parameters, draws) changes as this density is raised to a power.

    It is the cumulative Jensen-Shannon distance for each unit of log₂ of the power, near 1.
    """
    order = series.argsort(axis=1)
    gaps = np.diff(np.take_along_axis(series, order, axis=1), axis=1)
    before = np.arange(1, series.shape[1]) / series.shape[1]
    total = np.zeros(len(series))
    for power in _POWER, 1 / _POWER:
        after = softmax((power - 1) * log_density)[order].cumsum(axis=1)[:, :-1].clip(0, 1)
        total += np.maximum(_distance(before, after, gaps), _distance(1 - before, 1 - after, gaps))
    return total / (2 * math.log2(_POWER))


@np.errstate(invalid="ignore")
def _distance(first: Array, second: Array, gaps: Array) -> Array:
    middle = (first + second) / 2
    divergence = (rel_entr(first, middle) + rel_entr(second, middle)) / math.log(2)
    return np.asarray(np.sqrt(np.vecdot(gaps, divergence).clip(0) / np.vecdot(gaps, 2 * middle)))
