"""The arrays that the probit's moves share, and their dispersed start.

For respondent i, z_i = B·x_i + e_i with e_i ~ N(0, Σ), and Ω = Σ⁻¹. Respondents lie in tiles of
WIDTH. A tile holds one column for each item's latents, then one for each term of the design, so a
pass over the data reads memory once, in order. The last tile is filled up with respondents who
answered nothing.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from sampler.compiled.jit import inlined, kernel
from sampler.compiled.lanes import WIDTH, Lanes, aligned, load
from sampler.probit.posterior import MISSING, ProbitPosterior
from sampler.protocol import Array

_CHUNK_TILES = 128


class Model(NamedTuple):
    """The answers and the prior. B's prior is in canonical form, split by item."""

    respondents: int
    signs: Array  # (items, tiles, WIDTH) int8: 1 for yes, −1 for no, 0 for missing
    is_identified: bool
    df: float
    scale: Array  # (items, items)
    beta_shift: Array  # (items, terms): the precision times the mean
    beta_precision: Array  # (items, terms, terms): the precision's diagonal blocks
    beta_coupling: Array  # (items, terms, items, terms): its other blocks; empty if there are none
    to_user_units: Array  # (terms, terms)


class Chain(NamedTuple):
    tiles: Array  # (tiles, items + terms, WIDTH) float32
    coefficients: Array  # (items, terms): B
    covariance: Array  # (items, items): Σ
    precision: Array  # (items, items): Ω
    metric: Array  # (items, items + terms, items + terms) float32: roots of inverse curvatures
    step_size: Array  # (items,)


def tiled(columns: Array, dtype: type) -> Array:
    """(columns, respondents) to (columns, tiles, WIDTH)."""
    padded: Array = np.pad(columns.astype(dtype), ((0, 0), (0, -columns.shape[1] % WIDTH)))
    return aligned(np.ascontiguousarray(padded).reshape(len(columns), -1, WIDTH))


@inlined
def residual(chain: Chain, tile: int, item: int) -> Lanes:
    items, terms = chain.coefficients.shape
    total = load(chain.tiles, (tile, item))
    for term in range(terms):
        total = total - chain.coefficients[item, term] * load(chain.tiles, (tile, items + term))
    return total


@kernel
def prior_units(model: Model, chain: Chain) -> Array:
    """(items,): the normal prior is for each item's coefficients divided by this."""
    units = np.ones(len(chain.covariance))
    if model.is_identified:
        for item in range(len(units)):
            units[item] = math.sqrt(chain.covariance[item, item])
    return units


def residual_chunks(chain: Chain) -> Iterator[tuple[slice, Array]]:
    """Runs of tiles, each as a float64 (items + terms, respondents): e above x."""
    items = len(chain.coefficients)
    for first in range(0, len(chain.tiles), _CHUNK_TILES):
        tiles = slice(first, first + _CHUNK_TILES)
        columns = chain.tiles[tiles].swapaxes(0, 1).astype(np.float64, order="C")
        columns = columns.reshape(len(columns), -1)
        columns[:items] -= np.dot(chain.coefficients, columns[items:])
        yield tiles, columns


def build_model(posterior: ProbitPosterior) -> Model:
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
        is_identified=prior.is_identified,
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


def dispersed_chain(generator: np.random.Generator, posterior: ProbitPosterior) -> Chain:
    """Independent items, each near its own rate."""
    answers, design, prior, _ = posterior
    (respondents, items), terms = answers.shape, design.shape[1]
    picked, answered = (answers == 1).sum(axis=0), (answers != MISSING).sum(axis=0)
    levels = ndtri((picked + 0.5) / (answered + 1)) + 0.4 * generator.standard_normal(items)
    constant = np.linalg.lstsq(design, np.ones(respondents))[0]
    scales = np.sqrt(np.diag(prior.scale) / prior.df)
    columns = np.empty((items + terms, respondents), np.float32)
    columns[items:] = design.T
    for item, level in enumerate(levels):
        mean = level * (design @ constant)
        direction = np.where(answers[:, item] == 0, -1, 1)
        mass = np.where(answers[:, item] == MISSING, 1, ndtr(direction * mean))
        columns[item] = scales[item] * (
            mean - direction * ndtri(mass * generator.random(respondents))
        )
    return Chain(
        tiles=aligned(tiled(columns, np.float32).swapaxes(0, 1).copy()),
        coefficients=np.outer(scales * levels, constant),
        covariance=np.diag(scales**2),
        precision=np.diag(scales**-2),
        metric=np.zeros((items, items + terms, items + terms), np.float32),
        step_size=np.full(items, 0.7),
    )
