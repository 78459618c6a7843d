"""Branch-free float32 exp, log, Φ and Φ⁻¹ for compiled code; libm's and SciPy's stay scalar.

Each takes lanes or one float32, and a plain loop over the scalar form vectorises. The polynomials
are minimax fits whose error is near float32's rounding.
"""

import math

import numpy as np

from sampler.compiled.jit import inlined
from sampler.compiled.lanes import Lanes, power_of_two, rounded, split, where


def _floats(*values: float) -> tuple[np.float32, ...]:
    return tuple(np.float32(value) for value in values)


_HALF, _ONE, _LOG_2, _LOG2_E = _floats(0.5, 1, math.log(2), 1 / math.log(2))
_MINUS_HALF_LOG2_E, _MINUS_TWO = _floats(-0.5 / math.log(2), -2)
_SMALLEST = np.finfo(np.float32).smallest_normal
PEAK_DENSITY = np.float32(1 / math.sqrt(2 * math.pi))

# Highest power first. 2ˣ for |x| ≤ ½, and log(1 + x)/x for √½ ≤ 1 + x ≤ √2.
_EXP2 = _floats(0.00132764714, 0.00967554165, 0.0555071328, 0.240221197, 0.693146967, 1.00000007)
_LOG = _floats(
    -0.101045929, 0.162221103, -0.172512707, 0.199002279, -0.249698842, 0.333350571, -0.500003655, 1
)
# Φ(−x)·exp(x²/2) for x ≥ 0.
_TAIL_ABOVE = _floats(0.0056606578, 0.0504390855, 0.211321529, 0.474561607, 0.5)
_TAIL_BELOW = _floats(0.0141891643, 0.126432317, 0.543873539, 1.31652973, 1.74701041, 1)
# r + Φ⁻¹(p) in r = √(−2 log p), for p ≤ ½.
_QUANTILE_ABOVE = _floats(0.0474991953, 1.76736586, 7.68378495, 3.13974679)
_QUANTILE_BELOW = _floats(0.00732035672, 0.454069632, 3.58206772, 4.90584143, 1)
# The fourth root of φ(x)/Φ(x) for −4 ≤ x ≤ 5.
_MILLS_ABOVE = _floats(-0.00803266176, 0.105978426, -0.517616301, 0.94508145)
_MILLS_BELOW = _floats(-0.00253869025, 0.0680907269, -0.348079418, 1)


@inlined
def at_least(x: Lanes, floor: Lanes) -> Lanes:
    return where(x < floor, floor, x)


@inlined
def at_most(x: Lanes, ceiling: Lanes) -> Lanes:
    return where(x > ceiling, ceiling, x)


@inlined
def _polynomial(x: Lanes, coefficients: tuple[np.float32, ...]) -> Lanes:
    total = x * coefficients[0] + coefficients[1]
    for index in range(2, len(coefficients)):
        total = total * x + coefficients[index]
    return total


@inlined
def _exp2(x: Lanes) -> Lanes:
    x = at_least(x, np.float32(-127))
    whole = rounded(x)
    return _polynomial(x - whole, _EXP2) * power_of_two(whole)


@inlined
def exp(x: Lanes) -> Lanes:
    """eˣ for x ≤ 88; it is 0 below −88."""
    return _exp2(x * _LOG2_E)


@inlined
def log(x: Lanes) -> Lanes:
    """The logarithm of a finite x ≥ 1.2e-38."""
    mantissa, exponent = split(x)
    excess = mantissa - _ONE
    return exponent * _LOG_2 + excess * _polynomial(excess, _LOG)


@inlined
def bell(x: Lanes) -> Lanes:
    """exp(−x²/2): the density is PEAK_DENSITY times this."""
    return _exp2(x * x * _MINUS_HALF_LOG2_E)


@inlined
def scaled_tail(x: Lanes) -> Lanes:
    """Φ(−x)·exp(x²/2) for x ≥ 0, which stays in range up to x = 10⁷."""
    return _polynomial(x, _TAIL_ABOVE) / _polynomial(x, _TAIL_BELOW)


@inlined
def cdf(x: Lanes) -> Lanes:
    """Φ(x) for |x| ≤ 10⁷, with a small relative error down to x = −12.9, and 0 below −13.3."""
    tail = bell(x) * scaled_tail(abs(x))
    return where(x < np.float32(0), tail, _ONE - tail)


@inlined
def rough_inverse_mills(x: Lanes) -> Lanes:
    """φ(x)/Φ(x) to three or four digits above x = −4, and within 2% below, at half the cost."""
    inside = at_least(at_most(x, np.float32(5)), np.float32(-4))
    root = _polynomial(inside, _MILLS_ABOVE) / _polynomial(inside, _MILLS_BELOW)
    return (root * root) * (root * root) + np.float32(0.98) * at_least(inside - x, np.float32(0))


@inlined
def quantile(p: Lanes) -> Lanes:
    """Φ⁻¹(p), and ∓12.95 for a p of 0 or 1."""
    root = math.sqrt(_MINUS_TWO * log(at_least(at_most(p, _ONE - p), _SMALLEST)))
    lower = _polynomial(root, _QUANTILE_ABOVE) / _polynomial(root, _QUANTILE_BELOW) - root
    return where(p > _HALF, -lower, lower)
