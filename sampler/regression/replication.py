"""Moments and extremes, for comparing the data with data replicated under the posterior."""

import math

import numpy as np

from sampler.compiled.jit import vector_kernel
from sampler.protocol import Array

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


class Tally:
    """The statistics of several series, whose values come a block at a time."""

    def __init__(self, series: int, centre: float = 0.0) -> None:
        """The power sums keep their digits if the values are near `centre`."""
        self._totals = np.tile(np.array(_EMPTY)[:, None], series)
        self._centre, self._count = centre, 0

    def add(self, values: Array) -> None:
        """`values` is (series, block)."""
        _tally(np.subtract(values, self._centre, order="C", dtype=np.float64), self._totals)
        self._count += values.shape[1]

    @np.errstate(all="ignore")
    def statistics(self) -> dict[str, Array]:
        """Kurtosis is in excess of the normal's."""
        count = self._count
        first, second, third, fourth = self._totals[:4] / count
        variance = second - first**2
        skew = (third - 3 * first * variance - first**3) / variance**1.5
        moment = fourth - 4 * first * third + 6 * first**2 * second - 3 * first**4
        # Any two values have the same skew, and any three the same kurtosis, but for rounding.
        return {
            "mean": self._centre + first,
            "sd": np.sqrt(variance * count / (count - 1)),
            "min": self._centre + self._totals[4],
            "max": self._centre + self._totals[5],
            "skew": np.where(count > 2, skew, np.nan),
            "kurtosis": np.where(count > 3, moment / variance**2 - 3, np.nan),
        }


def describe(values: Array) -> dict[str, Array]:
    """The statistics of one series."""
    tally = Tally(1, float(values.mean()))
    tally.add(values[None])
    return tally.statistics()
