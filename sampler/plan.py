"""How long chains run. Every decision goes by draw count, so the clock never changes the draws."""

import math
from dataclasses import dataclass

import numpy as np

from sampler.diagnostics.convergence import Convergence

MAX_RHAT = 1.01
MIN_DRAWS = 1000
LONGEST_STEP = 2.0  # the most that chains grow between checks, as a factor


@dataclass(frozen=True)
class Plan:
    chains: int
    seed: int
    warmup: int
    thin: int
    draws: int | None  # per chain; None runs until converged
    target_ess: int
    room: int  # the most draws per chain that may be stored
    is_warmup_fixed: bool = False

    @property
    def capacity(self) -> int:
        """The draws per chain past which every second one is dropped."""
        if self.draws is not None:
            return self.room
        # Chains that need more than this mix so slowly that thinning loses next to nothing.
        return min(self.room, max(4 * MIN_DRAWS, math.ceil(10 * self.target_ess / self.chains)))

    @property
    def first_goal(self) -> int:
        """Sweeps after warm-up before convergence is first checked."""
        enough = max(MIN_DRAWS, math.ceil(1.1 * self.target_ess / self.chains))
        return self.thin * (self.draws or enough)

    def thinning(self, goal: int, thin: int) -> int:
        """The thinning, a multiple of the present one, under which `goal` sweeps fit."""
        if self.draws is not None:
            return thin * math.ceil(max(1, goal // thin) / self.capacity)
        while goal // thin > self.capacity:
            thin *= 2
        return thin


def worst(convergence: Convergence) -> tuple[float | None, float | None]:
    """The smallest bulk or tail ESS and the largest R-hat, of those that are defined."""
    ess = float(np.fmin.reduce(np.fmin(convergence.ess_bulk, convergence.ess_tail)))
    rhat = float(np.fmax.reduce(convergence.rhat))
    return None if math.isnan(ess) else ess, None if math.isnan(rhat) else rhat


def shortfall(convergence: Convergence, target_ess: int) -> float:
    """About how many times longer the chains must be: at most 1 if they have converged."""
    ess, rhat = worst(convergence)
    if ess is None or rhat is None:
        return math.inf
    # R-hat's excess over 1 shrinks in proportion to the chains' length.
    return max(target_ess / ess, (rhat - 1) / (MAX_RHAT - 1))


def next_goal(goal: int, times_longer: float) -> int:
    """Aim a little past the estimate, in steps that neither dawdle nor overshoot by much."""
    return math.ceil(goal * min(max(1.1 * times_longer, 1.2), LONGEST_STEP))
