"""The sets that reach most people, and their shares by the Bayesian bootstrap (Rubin 1981).

The share comes from the answers themselves, so a model that fits badly does not move it. The model
only fills in missing answers. A Dirichlet-process prior adds one respondent from the model, and, as
Jeffreys's prior does, half a one who picks nothing and half a one who picks everything.
"""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sampler.cancellation import stop_if_cancelled
from sampler.compiled.jit import kernel
from sampler.diagnostics.series import evenly_spaced
from sampler.probit.chain import build_model, dispersed_chain
from sampler.probit.latent_moves import relax_latents
from sampler.probit.posterior import MISSING, Layout, ProbitPosterior
from sampler.probit.results.simulate import latent_factor
from sampler.probit.sweep import Scratch
from sampler.protocol import Array, Draws

_MOST_EXHAUSTIVE_ENTRIES = 4_000_000  # sets × their size
_BEAM_WIDTH = 20
_DRAWS = 2048
_GROUPS = 2048
_MOST_IMPUTED_CELLS = 2**22  # respondents × items, in one completed survey
_FEWEST_IMPUTATIONS, _MOST_IMPUTATIONS = 16, 128
_FIRST_ROUNDS, _ROUNDS = 48, 8  # of Gibbs sampling, for the first draw and for each later one
_NOISE = 0.5


class Shortlist(NamedTuple):
    sets: Array  # (sets, size) of item numbers, best first
    is_exhaustive: bool


def shortlist_sets(
    picked: Array, included: Array, candidates: Array, extra: int, count: int
) -> Shortlist:
    """The best `count` ways to add `extra` of the `candidates` to the `included` items.

    `picked` is boolean, (items, respondents), with respondents in whole words of 64.
    """
    bits = np.packbits(picked, axis=1).view(np.uint64)
    missed = ~bits[candidates] & ~np.bitwise_or.reduce(bits[included], axis=0)
    is_exhaustive = math.comb(len(candidates), extra) * extra <= _MOST_EXHAUSTIVE_ENTRIES
    search = _try_all if is_exhaustive else _greedy_with_swaps
    added = candidates[search(missed, extra, count)]
    sets = np.hstack([np.tile(included, (len(added), 1)), added])
    return Shortlist(np.sort(sets, axis=1), is_exhaustive)


def observed_reach(answers: Array, sets: Array) -> Array:
    """The share who picked from each set, of those who answered all of it. NaN if nobody did."""
    items, positions = np.unique(sets, return_inverse=True)
    columns = np.full((len(items), math.ceil(len(answers) / 64) * 64), MISSING, np.int8)
    columns[:, : len(answers)] = answers[:, items].T
    answered, missed = (
        count_in_all(np.packbits(is_counted, axis=1).view(np.uint64), positions)
        for is_counted in (columns != MISSING, columns == 0)
    )
    shares: Array = 1 - missed / np.where(answered, answered, np.nan)
    return shares


def _try_all(missed: Array, size: int, count: int) -> Array:
    entries = itertools.chain.from_iterable(itertools.combinations(range(len(missed)), size))
    sets = np.fromiter(entries, np.int64).reshape(math.comb(len(missed), size), size)
    return _best(missed, sets, count)


def _greedy_with_swaps(missed: Array, size: int, count: int) -> Array:
    """Grow a beam of sets an item at a time; then swap one item of the best while that helps."""
    best = np.empty((1, 0), np.int64)
    for _ in range(size):
        best = _best(missed, _grown(best[:_BEAM_WIDTH], len(missed)), count)
    while True:
        leader = best[0]
        shrunk = np.array([np.delete(leader, position) for position in range(size)])
        best = _best(
            missed, np.unique(np.vstack([best, _grown(shrunk, len(missed))]), axis=0), count
        )
        if np.array_equal(best[0], leader):
            return best


def _grown(sets: Array, items: int) -> Array:
    """Every distinct way to add one item to one of `sets`."""
    rows, added = np.nonzero((sets[:, :, None] != np.arange(items)).all(axis=1))
    return np.unique(np.sort(np.column_stack([sets[rows], added]), axis=1), axis=0)


def _best(missed: Array, sets: Array, count: int) -> Array:
    stop_if_cancelled()
    missed_by_all = count_in_all(missed, np.ascontiguousarray(sets))
    return sets[np.argsort(missed_by_all, kind="stable")[:count]]


@kernel
def count_in_all(bits: Array, sets: Array) -> Array:
    """For each set of rows of `bits`, how many bits all of them have."""
    words = bits.shape[1]
    counts = np.empty(len(sets), np.int64)
    common = np.empty(words, np.uint64)
    for index in range(len(sets)):
        for word in range(words):
            common[word] = ~np.uint64(0)
        for position in range(sets.shape[1]):
            row = sets[index, position]
            for word in range(words):
                common[word] &= bits[row, word]
        total = np.uint64(0)
        for word in range(words):
            total += _bit_count(common[word])
        counts[index] = total
    return counts


@kernel
def _bit_count(word: np.uint64) -> np.uint64:
    """Sums of 2, 4 and 8 bits, then of the bytes: a form that compiles to one instruction."""
    word = word - ((word >> np.uint64(1)) & np.uint64(0x5555555555555555))
    twos = np.uint64(0x3333333333333333)
    word = (word & twos) + ((word >> np.uint64(2)) & twos)
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return (word * np.uint64(0x0101010101010101)) >> np.uint64(56)


def completed_surveys(
    posterior: ProbitPosterior, draws: Draws, generator: np.random.Generator
) -> Array:
    """Who picked what: (imputations, respondents, items), boolean, in a random order of people.

    A survey with no missing answers is its own one imputation. A large one with some is sampled.
    """
    answers = posterior.answers
    order = generator.permutation(len(answers))
    if (answers != MISSING).all():
        return np.asarray(answers[None, order] == 1)
    order = order[: _MOST_IMPUTED_CELLS // answers.shape[1]]
    sample = posterior._replace(answers=answers[order], design=posterior.design[order])
    affordable = _FEWEST_IMPUTATIONS * _MOST_IMPUTED_CELLS // sample.answers.size
    count = min(affordable, _MOST_IMPUTATIONS)
    return np.stack(list(_impute(sample, evenly_spaced(draws, count), generator)))


def bootstrap_reach(
    surveys: Array, simulated: Array, sets: Array, generator: np.random.Generator
) -> tuple[Array, Array]:
    """Each set's posterior mean reach, and (sets, draws) of it.

    `surveys` are from `completed_surveys`, `simulated` is the model's own (respondents, items),
    and `sets` is (sets, size) of item numbers. Past `_GROUPS` respondents the weights go to random
    groups of them, which gives the same variance at a bounded cost.
    """
    members = np.zeros((len(sets), surveys.shape[2]), np.float32)
    np.put_along_axis(members, sets, 1, axis=1)
    respondents = surveys.shape[1]
    sizes = np.bincount(np.arange(respondents) % _GROUPS)
    extremes = np.repeat([[False], [True]], simulated.shape[1], axis=1)
    from_prior = members @ np.vstack([simulated, extremes]).T > 0
    masses = np.append(np.full(len(simulated), 1 / len(simulated)), [0.5, 0.5])
    reached, draws = 0.0, []
    for picked in surveys:
        counts = np.zeros((len(sets), len(sizes)))
        for group in np.split(picked, range(_GROUPS, respondents, _GROUPS)):
            stop_if_cancelled()
            counts[:, : len(group)] += members @ group.T > 0
        weights = generator.standard_exponential((len(sizes), _DRAWS // len(surveys)))
        prior = generator.gamma(
            masses / sizes.mean(), sizes.mean(), (weights.shape[1], len(masses))
        ).T
        draws.append((counts @ weights + from_prior @ prior) / (sizes @ weights + prior.sum(0)))
        reached += counts.sum(axis=1) / len(surveys)
    means = (reached + from_prior @ masses) / (respondents + masses.sum())
    return means, np.minimum(np.hstack(draws), 1)


def _impute(
    posterior: ProbitPosterior, draws: Draws, generator: np.random.Generator
) -> Iterator[Array]:
    """For each draw, the picks with missing answers drawn given the respondent's other answers."""
    layout = Layout(*posterior.prior.beta_mean.shape)
    rows = np.flatnonzero((posterior.answers == MISSING).any(axis=1))
    # Under this prior the latents start with unit variances, as the draws have.
    unit = posterior.prior._replace(scale=posterior.prior.df * np.eye(layout.items))
    part = posterior._replace(
        answers=posterior.answers[rows], design=posterior.design[rows], prior=unit
    )
    if len(rows) == 0:  # none fell in the sample
        yield posterior.answers == 1
        return
    model, chain = build_model(part), dispersed_chain(generator, part)
    fit, to_design = Scratch.for_chain(chain).fits[0], np.linalg.inv(part.to_user_units)
    for number, draw in enumerate(draws):
        stop_if_cancelled()
        whitening = np.linalg.inv(latent_factor(layout, draw).astype(np.float64))
        chain.coefficients[:] = layout.coefficients(draw) @ to_design
        chain.precision[:] = whitening.T @ whitening
        relax_latents(generator, model, chain, _ROUNDS if number else _FIRST_ROUNDS, _NOISE, fit)
        latents = chain.tiles[:, : layout.items].swapaxes(1, 2).reshape(-1, layout.items)
        picked = posterior.answers == 1
        picked[rows] = latents[: len(rows)] > 0
        yield picked
