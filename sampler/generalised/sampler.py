"""The sampler for generalised linear models, with or without group terms, under any priors."""

import math
import threading
from functools import cached_property

import numpy as np

from sampler.generalised.chain import State, new_state, new_work
from sampler.generalised.model import Model
from sampler.generalised.posterior import Guess, Posterior, lay_out
from sampler.generalised.start import disperse, linear_predictor
from sampler.generalised.sweep import run_sweeps
from sampler.protocol import Array, ChainState, Draws, SamplingError

_MOST_CLIMBS = 200
_MOST_RESTARTS = 4
_ROUNDING = 1e-6  # in the predictor, relative to the family's scale, that a climb may leave


class GeneralisedSampler:
    """Draws are in the order that `sampler.generalised.model` gives."""

    dtype = np.dtype(np.float64)

    def __init__(self, model: Model) -> None:
        self._model, self._lock = model, threading.Lock()
        self.parameter_count = model.parameter_count
        self.default_warmup = 200 if model.groups else 100
        size, rows = len(model.priors), len(model.response)
        effects = max((len(group.sd_priors) for group in model.groups), default=0)
        levels = sum(group.level_count for group in model.groups)
        per_level = 2 * effects * (size + effects + 6)
        self.chain_bytes = 8 * ((13 if effects else 8) * rows + 2 * size**2 + per_level * levels)

    @cached_property
    def _laid_out(self) -> tuple[Posterior, Guess, Array]:
        """Only a worker needs it, and it holds a copy of the design."""
        return lay_out(self._model)

    def _layout(self) -> tuple[Posterior, Guess, Array]:
        with self._lock:  # chains start in threads
            return self._laid_out

    def start(self, generator: np.random.Generator, warmup: int) -> ChainState:
        posterior, guess, registers = self._layout()
        model, state = self._model, new_state(posterior, warmup)
        disperse(model, posterior, guess, state, generator)
        work, draw = new_work(posterior, registers), np.empty((1, self.parameter_count))
        predictor = state.predictor[: len(model.response)]
        predictor[:] = linear_predictor(model, posterior, state)
        for _ in range(_MOST_RESTARTS):
            if not math.isfinite(run_sweeps(posterior, state, work, draw, _MOST_CLIMBS, generator)):
                raise SamplingError(
                    "No starting point has a finite density under the priors. Widen them."
                )
            # A long way through the float32 design leaves its rounding in the predictor.
            exact = linear_predictor(model, posterior, state)
            rounding, predictor[:] = np.abs(exact - predictor).max(), exact
            is_continuous = model.family in ("gaussian", "student_t")
            if rounding < _ROUNDING * (work.parameters[0] if is_continuous else 1):
                break
        return state._asdict()

    def advance(self, state: ChainState, generator: np.random.Generator, sweeps: int) -> Draws:
        posterior, _, registers = self._layout()
        draws = np.empty((sweeps, self.parameter_count))
        run_sweeps(posterior, State(**state), new_work(posterior, registers), draws, 0, generator)
        return draws
