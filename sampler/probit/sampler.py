"""The multivariate probit's sampler. docs/probit-sampler.md explains the method."""

from functools import cached_property

import numpy as np

from sampler.compiled.lanes import aligned
from sampler.probit import adaptation
from sampler.probit.chain import Chain, Model, build_model, dispersed_chain
from sampler.probit.coefficient_moves import (
    Separation,
    find_separations,
    move_coefficients,
    move_separation,
)
from sampler.probit.posterior import Layout, ProbitPosterior
from sampler.probit.reflection_moves import reflect
from sampler.probit.sweep import Scratch, sweep
from sampler.protocol import Acceptance, ChainState, Draws, SamplingError

_SEPARATION_INTERVAL = 4  # sweeps
_LOST = "The chain left the range of floating-point numbers. Use a less extreme prior."


class ProbitSampler:
    """Implements `sampler.protocol.Sampler`. Draws are in the order of `Layout`."""

    dtype = np.dtype(np.float32)

    def __init__(self, posterior: ProbitPosterior) -> None:
        self._posterior = posterior
        self._layout = Layout(posterior.answers.shape[1], posterior.design.shape[1])

    @property
    def parameter_count(self) -> int:
        return self._layout.parameter_count

    @property
    def default_warmup(self) -> int:
        """Many respondents make a narrow posterior, which is further from the start."""
        return 128 if len(self._posterior.answers) < 50_000 else 256

    @property
    def chain_bytes(self) -> int:
        return chain_bytes(len(self._posterior.answers), self._layout)

    @cached_property
    def _model(self) -> Model:
        return build_model(self._posterior)

    @cached_property
    def _separations(self) -> list[Separation]:
        return find_separations(self._posterior, self._model)

    def start(self, generator: np.random.Generator, warmup: int) -> ChainState:
        counts = {"warmup": np.array(warmup), "sweeps": np.array(0), "reflections": np.array(0)}
        chain = dispersed_chain(generator, self._posterior)
        # Brings in the covariates, and the prior if it is narrow.
        move_coefficients(generator, self._model, chain)
        return chain._asdict() | counts

    def advance(self, state: ChainState, generator: np.random.Generator, sweeps: int) -> Draws:
        try:
            return self._advance(state, generator, sweeps)
        except np.linalg.LinAlgError as error:
            raise SamplingError(_LOST) from error

    def _advance(self, state: ChainState, generator: np.random.Generator, sweeps: int) -> Draws:
        state["tiles"] = aligned(state["tiles"])
        chain = Chain(*(state[name] for name in Chain._fields))
        scratch = Scratch.for_chain(chain)
        draws = left = np.empty((sweeps, self.parameter_count), self.dtype)
        while len(left):
            into_round = int(state["sweeps"]) % adaptation.ROUND
            if into_round == 0:
                adaptation.begin_round(state, self._model, chain, self._separations)
            count = self._sweep(
                state, generator, chain, scratch, left[: adaptation.ROUND - into_round]
            )
            if not (np.isfinite(left[:count]).all() and _fits_float32(chain)):
                raise SamplingError(_LOST)
            state["sweeps"] = np.array(state["sweeps"] + count)
            left = left[count:]
        return draws

    def _sweep(
        self,
        state: ChainState,
        generator: np.random.Generator,
        chain: Chain,
        scratch: Scratch,
        draws: Draws,
    ) -> int:
        """Fill the first of `draws`, or more of them, and say how many."""
        if self._separations:
            since = int(state["sweeps"]) % _SEPARATION_INTERVAL
            for separation in self._separations if since == 0 else ():
                move_separation(generator, self._model, chain, separation)
            draws = draws[: _SEPARATION_INTERVAL - since]
        if reflections := int(state["reflections"]):
            move_coefficients(generator, self._model, chain)
            reflect(generator, self._model, chain, reflections)
            scratch, draws = scratch.in_full_precision(), draws[:1]
        sweep(
            generator,
            self._model,
            chain,
            adaptation.current_tuning(state),
            scratch,
            Acceptance.of(state),
            draws,
        )
        return len(draws)


def chain_bytes(respondents: int, layout: Layout) -> int:
    columns = sum(layout)
    tiles = 4 * respondents * (columns + 5)
    return 3 * tiles + 28 * layout.items * columns**2


def _fits_float32(chain: Chain) -> bool:
    """Whether the latents' scales are far from overflow and underflow, which would freeze it."""
    return bool(max(chain.covariance.max(), chain.precision.max()) < 1e50)
