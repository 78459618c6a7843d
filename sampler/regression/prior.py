"""One parameter's prior, and what can be learned about its shape by evaluating it."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from sampler.protocol import Array
from sampler.regression import histogram
from sampler.regression.program import Program

FAR = 1e100
TOLERANCE = 1e-6  # on the powers that decide whether an integral converges

_DECADES = np.r_[-300:-100:10, -100:-12:2, -12:12:0.25, 12:101:2]
_NEARBY = 10.0 ** np.arange(-14, 1)
_OVERFLOWING = 1e15
_VALLEY = 3  # a dip in the log-density that local moves seldom cross


@dataclass(frozen=True)
class Prior:
    """An unnormalised density between bounds. Where the program is not finite, it is zero."""

    program: Program
    lower: float = -np.inf
    upper: float = np.inf
    normal: tuple[float, float] | None = None  # the mean and sd, if it is an unbounded normal

    @property
    def is_flat(self) -> bool:
        is_constant = not self.program.code and self.program.result != 0
        return is_constant and self.lower == -np.inf and self.upper == np.inf

    def log_density(self, values: Array) -> Array:
        raw = self.program(values)
        inside = (values >= self.lower) & (values <= self.upper) & np.isfinite(raw)
        return np.where(inside, raw, -np.inf)

    @cached_property
    def grid(self) -> tuple[Array, Array]:
        """Points that resolve the density on every scale, and the log-density at them."""
        bounds = np.array([bound for bound in (self.lower, self.upper) if np.isfinite(bound)])
        near_bounds = np.outer(bounds, np.r_[1, 1 - _NEARBY, 1 + _NEARBY]).ravel()
        points = np.r_[0, 10**_DECADES, -(10**_DECADES), self.program.landmarks(), near_bounds]
        points = np.clip(np.clip(points, -FAR, FAR), self.lower, self.upper)
        return histogram.refine(self.log_density, points)

    @property
    def is_empty(self) -> bool:
        return bool(np.isfinite(self.grid[1]).sum() < 2)

    @cached_property
    def separate_modes(self) -> list["Prior"]:
        """This prior cut apart at the floor of each deep valley. Empty if there is none."""
        points, values = self.grid
        left, right = np.maximum.accumulate(values), np.maximum.accumulate(values[::-1])[::-1]
        low = np.flatnonzero(values < np.minimum(left, right) - _VALLEY)
        if not len(low):
            return []
        valleys = np.split(low, np.flatnonzero(np.diff(low) > 1) + 1)
        cuts = [self.lower, *(points[each[values[each].argmin()]] for each in valleys), self.upper]
        return [replace(self, lower=lower, upper=upper) for lower, upper in pairwise(cuts)]

    @cached_property
    def log_mass(self) -> float:
        points, values = self.grid
        cells = np.logaddexp(values[:-1], values[1:]) + np.log(np.diff(points)) - np.log(2)
        return float(np.logaddexp.reduce(cells))

    @property
    def is_undefined_somewhere(self) -> bool:
        """Whether NaN, and not a bound, cuts off a part of the range."""
        points = self.grid[0]
        ordinary = points[(np.abs(points) > 1e-12) & (np.abs(points) < 100)]
        return bool(np.isnan(self.program(ordinary)).sum() > 2)

    def _power(self, near: float, far: float, origin: float = 0.0) -> float:
        """The p of density ∝ distance^p, between two offsets. NaN where the density is zero."""
        first, second = self.log_density(origin + np.array([near, far]))
        return (
            float((second - first) / np.log(far / near)) if min(first, second) > -np.inf else np.nan
        )

    @cached_property
    def tail_power(self) -> float:
        """The p of density ∝ |value|^p in the heavier tail: −1 or more is improper."""
        powers = [self._power(side * FAR**0.5, side * FAR) for side in (-1, 1)]
        for index, (side, bound) in enumerate([(-1, self.lower), (1, self.upper)]):
            if np.isnan(powers[index]) and np.isinf(bound):  # log(1 + value**4) overflows at FAR
                powers[index] = self._power(side * FAR**0.15, side * FAR**0.3)
        return float(np.fmax.reduce([*powers, -np.inf]))

    @property
    def power_at_zero(self) -> float:
        """The p of density ∝ value^p just above zero."""
        return float(np.fmin(self._power(1 / FAR, FAR**-0.5), np.inf))

    @property
    def is_proper(self) -> bool:
        return self.tail_power < -1 - TOLERANCE

    @property
    def grows_without_bound(self) -> bool:
        points, values = self.grid
        finite = np.flatnonzero(np.isfinite(values))
        overflows = self.program(points[[0, -1]]) == np.inf
        rises_into_overflow = (
            overflows & (np.abs(points[[0, -1]]) == FAR) & (values[finite[[0, -1]]] == values.max())
        )
        is_steep = values.max() > _OVERFLOWING
        return bool(self.tail_power > TOLERANCE or is_steep or rises_into_overflow.any())

    def poles(self) -> list[float]:
        """The points around which the density has infinite mass."""
        points, values = self.grid
        around = np.r_[-np.inf, values, -np.inf]
        peaks = points[(values > around[:-2]) & (values >= around[2:]) & (np.abs(points) > 1e-12)]
        origins = np.array([0, *peaks[:100]]).tolist()
        return [at for at in origins if self._is_pole(at, -1) or self._is_pole(at, 1)]

    def _is_pole(self, origin: float, side: int) -> bool:
        if origin == 0:
            return self._power(side / FAR, side * FAR**-0.5) < TOLERANCE - 1
        # A narrow peak is as steep as a pole from some way off, but levels out closer in.
        near = side * abs(origin) * 1e-12
        is_steep = self._power(near, 10 * near, origin) < -0.99
        return is_steep and self._power(near / 100, near / 10, origin) < -0.9
