"""The probit's sampler: which moves run when, and how a chain tunes itself."""

from functools import cached_property

import numpy as np

from sampler.lanes import WIDTH, aligned
from sampler.probit.chain import Chain, Model, tiled
from sampler.probit.gibbs_moves import move_coefficients_and_covariance
from sampler.probit.layout import Layout
from sampler.probit.metric import measure_curvature, set_metric
from sampler.probit.posterior import MISSING, ProbitPosterior
from sampler.probit.start import dispersed_chain
from sampler.probit.sweep import Pace, sweep
from sampler.protocol import Array, ChainState, Draws, SamplingError

_ROUND = 8
_PACE = Pace(turn=2.4, noise=0.2, learning_rate=0.0, acceptance=0.85, most_steps=10)


class ProbitSampler:
    """Implements `sampler.protocol.Sampler`. Draws are in the order of `Layout`."""

    dtype = np.dtype(np.float32)
    default_warmup = 160

    def __init__(self, posterior: ProbitPosterior) -> None:
        self._posterior = posterior
        self._layout = Layout(posterior.answers.shape[1], posterior.design.shape[1])

    @property
    def parameter_count(self) -> int:
        return self._layout.parameter_count

    @property
    def chain_bytes(self) -> int:
        items, terms = self._layout
        columns = items + terms
        return 12 * len(self._posterior.answers) * (columns + 4) + 28 * items * columns**2

    @cached_property
    def _model(self) -> Model:
        return _build_model(self._posterior)

    def start(self, generator: np.random.Generator, warmup: int) -> ChainState:
        chain = dispersed_chain(generator, self._posterior)
        curvature = measure_curvature(self._model, chain)
        set_metric(chain, curvature)
        return {
            **chain._asdict(),
            "curvature": curvature,
            "sweeps": np.array(0),
            "warmup": np.array(warmup),
        }

    def advance(self, state: ChainState, generator: np.random.Generator, sweeps: int) -> Draws:
        state["tiles"] = aligned(state["tiles"])
        chain = Chain(*(state[name] for name in Chain._fields))
        fits = aligned(np.empty((2, len(chain.tiles), 2, WIDTH), np.float32))
        draws = np.empty((sweeps, self.parameter_count), self.dtype)
        left, warmup = draws, int(state["warmup"])
        while len(left):
            done = int(state["sweeps"])
            count = min(len(left), _ROUND - done % _ROUND)
            if done % _ROUND == 0:
                self._begin_round(state, chain, generator)
            sweep(generator, self._model, chain, _pace(done, warmup), tuple(fits), left[:count])
            if not np.isfinite(left[:count]).all():
                raise SamplingError(
                    "The chain left the range of floating-point numbers. Use a less extreme prior."
                )
            state["sweeps"] = np.array(done + count)
            left = left[count:]
        return draws

    def _begin_round(self, state: ChainState, chain: Chain, generator: np.random.Generator) -> None:
        move_coefficients_and_covariance(generator, self._model, chain)
        done, warmup = int(state["sweeps"]), int(state["warmup"])
        if 0 < done < warmup:
            weight = max(0.2, 1 - 1.6 * done / warmup)
            state["curvature"] += weight * (
                measure_curvature(self._model, chain) - state["curvature"]
            )
            set_metric(chain, state["curvature"])
        elif done >= warmup:
            state.pop("curvature", None)


def _pace(done: int, warmup: int) -> Pace:
    first = done - done % _ROUND
    if first + _ROUND > warmup:
        return _PACE
    if first < warmup / 4:
        return _PACE._replace(turn=1.5, noise=1.0, learning_rate=0.5)
    return _PACE._replace(learning_rate=0.3 if first < warmup * 0.7 else 0.1)


def _build_model(posterior: ProbitPosterior) -> Model:
    answers, _, prior, to_user_units = posterior
    items, terms = prior.beta_mean.shape
    precision = np.linalg.inv(prior.beta_variance)
    shift = precision @ prior.beta_mean.reshape(*precision.shape[:-1], 1)
    coupling = np.empty((0, 0, 0, 0))
    if precision.ndim == 2:
        coupling, own = precision.reshape(items, terms, items, terms), np.arange(items)
        precision = coupling[own, :, own]
        coupling[own, :, own] = 0
    return Model(
        respondents=len(answers),
        signs=tiled(((2 * answers - 1) * (answers != MISSING)).T, np.int8),
        df=float(prior.df),
        scale=_plain(prior.scale),
        beta_shift=_plain(shift.reshape(items, terms)),
        beta_precision=_plain(precision),
        beta_coupling=_plain(coupling),
        to_user_units=_plain(to_user_units),
    )


def _plain(array: Array) -> Array:
    """A writable, C-ordered float64 copy: any other kind of array would compile anew."""
    return np.array(array, np.float64, order="C")
