"""Several chains, advanced in step until their plan is met. The caller owns time and storage."""

import json
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from typing import IO, Self, TypeVar

import numpy as np

from sampler.diagnostics.convergence import Convergence, convergence
from sampler.plan import LONGEST_STEP, Plan, next_goal, shortfall
from sampler.protocol import Acceptance, ChainState, Draws, Sampler, SamplingError

# Enough for a split R-hat, so that a run that is cut short can still be read.
_FEWEST_DRAWS = 8
_VALUES_PER_SHARE = 250_000

Input = TypeVar("Input")
Output = TypeVar("Output")


def _in_threads(
    work: Callable[[Input], Output], inputs: Iterable[Input], threads: int
) -> list[Output]:
    with ThreadPoolExecutor(threads, thread_name_prefix="chain") as pool:
        return list(pool.map(work, inputs))


def _diagnose(draws: Draws, threads: int, interrupt: Callable[[], None]) -> Convergence:
    def diagnose_share(some_parameters: Draws) -> Convergence:
        interrupt()
        return convergence(some_parameters)

    shares = min(draws.shape[-1], 1 + draws.size // _VALUES_PER_SHARE)
    parts = _in_threads(diagnose_share, np.array_split(draws, shares, axis=-1), threads)
    return Convergence(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass
class _Chain:
    state: ChainState
    generator: np.random.Generator


@dataclass
class _Position:
    warmup: int
    thin: int
    sweeps: int = 0  # warm-up included
    goal: int = 0  # sweeps after warm-up at which convergence is next checked
    unsettled: int = 0  # sweeps that were sampled, and then counted as warm-up


class Run:
    def __init__(
        self, sampler: Sampler, plan: Plan, chains: list[_Chain], position: _Position, draws: Draws
    ) -> None:
        self._sampler, self._plan, self._chains, self._position = sampler, plan, chains, position
        self._buffer = draws
        self.is_cut_short = False
        self.is_finished = False
        self.convergence = convergence(draws[:, :0])  # as of the last check; undefined before it
        self._needed = 0.0  # sweeps after warm-up, as the last check foresaw
        self.saved_draws = draws.shape[1]  # the caller's mark, which thinning resets
        self._aim(plan.first_goal if plan.draws else max(plan.first_goal, position.goal))

    @classmethod
    def start(cls, sampler: Sampler, plan: Plan, threads: int = 1) -> Self:
        chains = _in_threads(
            lambda generator: _Chain(sampler.start(generator, plan.warmup), generator),
            np.random.default_rng(plan.seed).spawn(plan.chains),
            threads,
        )
        no_draws = np.empty((plan.chains, 0, sampler.parameter_count), sampler.dtype)
        return cls(sampler, plan, chains, _Position(plan.warmup, plan.thin), no_draws)

    @classmethod
    def resume(cls, sampler: Sampler, plan: Plan, saved: IO[bytes], draws: Draws) -> Self:
        """Go on from what `save` wrote, perhaps under new targets."""
        with np.load(saved) as arrays:
            header = json.loads(arrays["header"].item())
            chains = [_Chain({}, np.random.default_rng()) for _ in header["generators"]]
            for chain, generator_state in zip(chains, header["generators"], strict=True):
                chain.generator.bit_generator.state = generator_state
            for key in set(arrays) - {"header"}:
                number, name = key.split(".", 1)
                chains[int(number)].state[name] = arrays[key]
        position = _Position(**header["position"])
        if position.warmup < plan.warmup or position.thin < plan.thin:  # see `cut_short`
            position = _Position(max(plan.warmup, position.sweeps), plan.thin, position.sweeps)
            draws = draws[:, :0]
        return cls(sampler, plan, chains, position, draws)

    def save(self, file: IO[bytes]) -> None:
        """Write all but the draws."""
        header = {
            "position": asdict(self._position),
            "generators": [chain.generator.bit_generator.state for chain in self._chains],
        }
        states = {
            f"{number}.{name}": array
            for number, chain in enumerate(self._chains)
            for name, array in chain.state.items()
        }
        np.savez(file, header=json.dumps(header), allow_pickle=False, **states)

    @property
    def warmup(self) -> int:
        return self._position.warmup

    @property
    def was_slow_to_settle(self) -> bool:
        return self._position.unsettled > 0

    @property
    def thin(self) -> int:
        return self._position.thin

    @property
    def is_warming_up(self) -> bool:
        return self._position.sweeps < self.warmup

    @property
    def draws(self) -> Draws:
        """(chains, draws, parameters), kept so far."""
        return self._buffer[:, : self._sampled // self.thin]

    @property
    def acceptance(self) -> Acceptance:
        """With one number for each chain."""
        counts = (Acceptance.of(chain.state) for chain in self._chains)
        return Acceptance(*map(np.concatenate, zip(*counts, strict=True)))

    @property
    def fraction(self) -> float:
        return self._position.sweeps / (self.warmup + self._position.goal)

    @property
    def sweeps_left(self) -> float:
        """An estimate, which may lie beyond the next check, and may be infinite."""
        return self.warmup + max(self._position.goal, self._needed) - self._position.sweeps

    @property
    def is_converged(self) -> bool:
        """Short of the planned draws a run has not converged, however good it looks."""
        return self._sampled >= self._plan.first_goal and self._shortfall() <= 1

    @property
    def _sampled(self) -> int:
        return max(0, self._position.sweeps - self.warmup)

    def advance(self, sweeps: int, threads: int = 1) -> None:
        """Move each chain on by `sweeps`, or as far as the next check."""
        sweeps = min(sweeps, self.warmup + self._position.goal - self._position.sweeps)
        if sweeps > 0:
            _in_threads(lambda chain: self._sweep(chain, sweeps), range(self._plan.chains), threads)
            self._position.sweeps += sweeps

    def check_if_due(self, threads: int = 1, interrupt: Callable[[], None] = lambda: None) -> None:
        """At a goal, finish or set the next one. `interrupt` is called often, and may raise."""
        if self._sampled < self._position.goal:
            return
        self.convergence = _diagnose(self.draws, threads, interrupt)
        self._needed = self._sampled * self._shortfall()
        self.is_finished = self.is_cut_short or self._plan.draws is not None or self.is_converged
        if self.is_finished:
            return
        if self._shortfall() > LONGEST_STEP and not self._plan.is_warmup_fixed:
            half = self.draws.shape[1] // 2
            later = _diagnose(self.draws[:, half:], threads, interrupt)
            # Chains that had settled would look worse for losing half of their draws.
            if shortfall(later, self._plan.target_ess) < self._shortfall():
                self._count_as_warmup(half)
                return
        self._aim(next_goal(self._position.goal, self._shortfall()))

    def cut_short(self) -> None:
        """Finish as soon as there is anything to read, even without warm-up or thinning."""
        position = self._position
        if self.is_warming_up or (self.thin > 1 and self.draws.shape[1] < _FEWEST_DRAWS):
            position.warmup, position.thin = position.sweeps, 1
            self.saved_draws = 0
        self.is_cut_short = True
        self._aim(_FEWEST_DRAWS)

    def _sweep(self, number: int, sweeps: int) -> None:
        chain = self._chains[number]
        fresh = self._sampler.advance(chain.state, chain.generator, sweeps)
        if not np.isfinite(fresh).all():
            raise SamplingError("A chain reached a value that is not finite. Check the priors.")
        first = self._sampled // self.thin
        sweeps_to_next_draw = self.warmup + (first + 1) * self.thin - self._position.sweeps
        kept = fresh[sweeps_to_next_draw - 1 :: self.thin]
        self._buffer[number, first : first + len(kept)] = kept

    def _shortfall(self) -> float:
        return shortfall(self.convergence, self._plan.target_ess)

    def _count_as_warmup(self, draws: int) -> None:
        """Discard each chain's first draws. The goal stands, so new ones must replace them."""
        kept = self.draws[:, draws:]
        self._buffer[:, : kept.shape[1]] = kept
        self._position.warmup += draws * self.thin
        self._position.unsettled += draws * self.thin
        self.saved_draws = 0

    def _aim(self, goal: int) -> None:
        """Set the next check, thinning what is kept if the draws would not fit."""
        goal = max(goal, self._sampled)
        thin = self._plan.thinning(goal, self.thin) if goal > self._sampled else self.thin
        step = thin // self.thin
        kept = self.draws[:, step - 1 :: step]
        chains, count, parameters = kept.shape
        self._buffer = np.empty((chains, goal // thin, parameters), kept.dtype)
        self._buffer[:, :count] = kept
        self._position.goal, self._position.thin = goal, thin
        if step > 1:
            self.saved_draws = 0
