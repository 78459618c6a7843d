"""Each family's log-density, and its derivatives in the linear predictor and its own parameters.

A log-density is split into the part that depends on a row's predictor η, and a normaliser that
depends on the family's parameters alone. Terms that depend on neither are left out.
"""

import math
from typing import NamedTuple

from sampler.compiled.doubles import add, exp, filled, load, log, log1p, store, total
from sampler.compiled.jit import compact, inlined
from sampler.compiled.lanes import WIDTH, Lanes, where
from sampler.normal import scaled_tail
from sampler.protocol import Array

GAUSSIAN, STUDENT_T, BINOMIAL, POISSON, NEGATIVE_BINOMIAL, ORDINAL = range(6)
PREDICTOR, DENSITY, SCORE = range(3)  # what is kept for each row

_PEAK = 1 / math.sqrt(2 * math.pi)
_FAR = 1e6  # stands for an infinite distance to a cut-point
_STIRLING_FROM = 6


class Outcome(NamedTuple):
    """Arrays are padded to whole lanes, with rows that count 0 times."""

    family: int
    is_probit: bool
    response: Array
    companion: Array  # a binomial's failures, or the logarithm of a Poisson count (0 for 0)
    counts: Array
    distinct: Array  # (2, values): a negative binomial's responses, and how often each occurs
    total_count: float


@inlined
def _logistic(x: Lanes) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """log F(x) and log F(−x), then f(x)/F(x) and f(x)/F(−x), for the logistic distribution."""
    odds = exp(-abs(x))
    log_larger, larger = -log1p(odds), 1 / (1 + odds)
    is_low, log_smaller, smaller = x < 0, log_larger - abs(x), odds * larger
    return (
        where(is_low, log_smaller, log_larger),
        where(is_low, log_larger, log_smaller),
        where(is_low, larger, smaller),
        where(is_low, smaller, larger),
    )


@compact
def _normal(x: Lanes) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """As `_logistic`, for the standard normal distribution."""
    bell, scaled = exp(-0.5 * x * x), scaled_tail(abs(x))
    log_smaller, log_larger = log(scaled) - 0.5 * x * x, log1p(-bell * scaled)
    is_low, over_smaller, over_larger = x < 0, _PEAK / scaled, _PEAK * bell / (1 - bell * scaled)
    return (
        where(is_low, log_smaller, log_larger),
        where(is_low, log_larger, log_smaller),
        where(is_low, over_smaller, over_larger),
        where(is_low, over_larger, over_smaller),
    )


@inlined
def _interval(lower: Lanes, upper: Lanes, is_probit: bool) -> tuple[Lanes, Lanes, Lanes]:
    """log(F(upper) − F(lower)), and its derivatives in `lower` and `upper`."""
    # In the lower tail the two probabilities keep their digits, so mirror the interval into it.
    is_mirrored = lower + upper > 0
    low, high = where(is_mirrored, -upper, lower), where(is_mirrored, -lower, upper)
    log_low, _, low_slope, _ = _normal(low) if is_probit else _logistic(low)
    log_high, _, high_slope, _ = _normal(high) if is_probit else _logistic(high)
    ratio = exp(log_low - log_high)
    gain = 1 / (1 - ratio)
    by_low, by_high = -low_slope * ratio * gain, high_slope * gain
    return (
        where(ratio < 1, log_high + log1p(-ratio), -math.inf),
        where(is_mirrored, -by_high, by_low),
        where(is_mirrored, -by_low, by_high),
    )


@compact
def set_densities(
    outcome: Outcome, parameters: Array, rows: Array, first: int, stop: int, slopes: Array
) -> None:
    """From the PREDICTOR of these rows, set their DENSITY and their SCORE, its derivative.

    `parameters` are the family's own. The derivatives in their logarithms, or in the cut-points
    themselves, are added to `slopes`, which is (parameters, WIDTH).
    """
    family, is_probit = outcome.family, outcome.is_probit
    log_shape = math.log(parameters[0]) if family == NEGATIVE_BINOMIAL else 0.0
    for at in range(first, stop, WIDTH):
        eta, y = load(rows, (PREDICTOR, at)), load(outcome.response, at)
        count = load(outcome.counts, at)
        if family == BINOMIAL:
            log_yes, log_no, by_yes, by_no = _normal(eta) if is_probit else _logistic(eta)
            failures = load(outcome.companion, at)
            density, score = y * log_yes + failures * log_no, y * by_yes - failures * by_no
        elif family == POISSON:
            # Measured from its peak, so that the terms of a large count stay small.
            score = y - exp(eta)
            density = y * (eta - load(outcome.companion, at)) + score
        elif family == NEGATIVE_BINOMIAL:
            shape = parameters[0]
            log_yes, log_no, by_yes, by_no = _logistic(eta - log_shape)
            density, score = y * log_yes + shape * log_no, y * by_yes - shape * by_no
            add(slopes, (0, 0), count * (shape * log_no - score))
        elif family == GAUSSIAN:
            score = (y - eta) * (1 / (parameters[0] * parameters[0]))
            density = -0.5 * (y - eta) * score
            add(slopes, (0, 0), -2 * count * density)
        elif family == STUDENT_T:
            nu, spread = parameters[1], parameters[1] * parameters[0] * parameters[0]
            residual = y - eta
            log_excess = log1p(residual * residual * (1 / spread))
            density = -(nu + 1) / 2 * log_excess
            score = (nu + 1) * residual / (spread + residual * residual)
            add(slopes, (0, 0), count * score * residual)
            add(slopes, (1, 0), 0.5 * count * (score * residual - nu * log_excess))
        else:
            lower, upper = -_FAR - abs(eta), _FAR + abs(eta)
            for cut in range(len(parameters)):
                lower = where(y > cut + 0.5, parameters[cut] - eta, lower)
                upper = where(abs(y - cut) < 0.5, parameters[cut] - eta, upper)
            density, by_lower, by_upper = _interval(lower, upper, is_probit)
            score = -(by_lower + by_upper)
            for cut in range(len(parameters)):
                by_cut = where(abs(y - cut) < 0.5, by_upper, 0)
                add(slopes, (cut, 0), count * where(abs(y - cut - 1) < 0.5, by_lower, by_cut))
        store(rows, (DENSITY, at), count * density)
        store(rows, (SCORE, at), count * score)


@inlined
def _stirling_rest(inverse: Lanes) -> Lanes:
    square = inverse * inverse
    return inverse * (1 / 12 - square * (1 / 360 - square * (1 / 1260 - square * (1 / 1680))))


@compact
def _log_rising(x: float, steps: Lanes) -> tuple[Lanes, Lanes]:
    """log Γ(x + steps) − log Γ(x), which keeps its digits for a huge x, and its derivative."""
    start = x + _STIRLING_FROM
    end = start + steps
    log_ratio, over_start, over_end = log1p(steps * (1 / start)), 1 / start, 1 / end
    value = (end - 0.5) * log_ratio + steps * (math.log(start) - 1)
    value = value + _stirling_rest(over_end) - _stirling_rest(over_start)
    slope = log_ratio + (over_start - over_end) * (0.5 + (over_start + over_end) * (1 / 12))
    product, product_slope = filled(1), filled(0)
    for shift in range(_STIRLING_FROM):
        over = 1 / (x + shift)
        product_slope = product_slope * (1 + steps * over) - product * steps * (over * over)
        product = product * (1 + steps * over)
    return value - log(product), slope - product_slope / product


@compact
def log_normaliser(outcome: Outcome, parameters: Array, slopes: Array) -> float:
    """The rest of the log-likelihood. Its derivatives are added to `slopes`."""
    family, count, value = outcome.family, outcome.total_count, 0.0
    if family in (GAUSSIAN, STUDENT_T):
        value -= count * math.log(parameters[0])
        slopes[0, 0] -= count
    if family == STUDENT_T:
        half = parameters[1] / 2
        rising, slope = _log_rising(half, filled(0.5))
        value += count * (total(rising) / WIDTH - math.log(half) / 2)
        slopes[1, 0] += count * (half * total(slope) / WIDTH - 0.5)
    if family == NEGATIVE_BINOMIAL:
        for at in range(0, outcome.distinct.shape[1], WIDTH):
            rising, slope = _log_rising(parameters[0], load(outcome.distinct, (0, at)))
            times = load(outcome.distinct, (1, at))
            value += total(times * rising)
            add(slopes, (0, 0), times * parameters[0] * slope)
    return value
