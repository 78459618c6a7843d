"""Statistics of the data, beside those of data replicated under the posterior."""

import math

import numpy as np

from sampler.compiled.jit import vector_kernel
from sampler.diagnostics.series import at_most
from sampler.protocol import Array

STATISTICS = ("mean", "sd", "min", "max", "skew", "kurtosis")

_BLOCK_ROWS = 1024
_CELLS = 20_000_000
_FEWEST, _MOST = 100, 2000
_EMPTY = (0.0, 0.0, 0.0, 0.0, math.inf, -math.inf)


@vector_kernel
def _tally(values: Array, totals: Array) -> None:
    """Add each row of `values` to its column of totals: four power sums, the least, the most."""
    for row in range(values.shape[0]):
        first = second = third = fourth = 0.0
        least, most = totals[4, row], totals[5, row]
        for column in range(values.shape[1]):
            value = values[row, column]
            square = value * value
            first += value
            second += square
            third += square * value
            fourth += square * square
            least, most = min(least, value), max(most, value)
        totals[0, row] += first
        totals[1, row] += second
        totals[2, row] += third
        totals[3, row] += fourth
        totals[4, row], totals[5, row] = least, most


@np.errstate(all="ignore")
def _statistics(totals: Array, count: int, centre: float) -> dict[str, Array]:
    first, second, third, fourth = totals[:4] / count
    variance = second - first**2
    skew = (third - 3 * first * variance - first**3) / variance**1.5
    kurtosis = (fourth - 4 * first * third + 6 * first**2 * second - 3 * first**4) / variance**2 - 3
    # Any two values have the same skew, and any three the same kurtosis, but for rounding.
    values = (
        centre + first,
        np.sqrt(variance * count / (count - 1)),
        centre + totals[4],
        centre + totals[5],
        np.where(count > 2, skew, np.nan),
        np.where(count > 3, kurtosis, np.nan),
    )
    return dict(zip(STATISTICS, values, strict=True))


def describe(values: Array) -> dict[str, Array]:
    """The statistics of one series. Kurtosis is in excess of the normal's."""
    centre = float(values.mean())
    totals = np.array(_EMPTY)[:, None].copy()
    _tally((values - centre)[None], totals)
    return _statistics(totals, len(values), centre)


def replicate(draws: Array, matrix: Array, response: Array) -> list[dict[str, Array]]:
    """Per draw, the statistics of: a new response; residuals over σ; new errors over σ."""
    kept = at_most(draws, min(max(_CELLS // len(matrix), _FEWEST), _MOST))
    coefficients, sigmas = np.ascontiguousarray(kept[:, :-1]), kept[:, -1:]
    generator = np.random.default_rng(0)
    centre = float(response.mean())
    totals = np.tile(np.array(_EMPTY)[:, None], (3, 1, len(kept)))
    for start in range(0, len(matrix), _BLOCK_ROWS):
        rows = slice(start, start + _BLOCK_ROWS)
        lines = coefficients @ matrix[rows].T
        errors = generator.standard_normal(lines.shape)
        _tally(lines - centre + sigmas * errors, totals[0])
        _tally((response[rows] - lines) / sigmas, totals[1])
        _tally(errors, totals[2])
    return [
        _statistics(part, len(matrix), offset)
        for part, offset in zip(totals, (centre, 0, 0), strict=True)
    ]
