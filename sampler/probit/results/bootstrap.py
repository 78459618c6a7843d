"""The share of people who pick from a set, by the Bayesian bootstrap (Rubin 1981).

The share comes from the answers themselves, so a model that fits badly does not move it. The model
only fills in missing answers. A Dirichlet-process prior adds one respondent from the model, and, as
Jeffreys's prior does, half a one who picks nothing and half a one who picks everything.
"""

from collections.abc import Iterator

import numpy as np

from sampler.cancellation import stop_if_cancelled
from sampler.diagnostics.series import evenly_spaced
from sampler.probit.chain import build_model, dispersed_chain
from sampler.probit.latent_moves import relax_latents
from sampler.probit.layout import Layout
from sampler.probit.posterior import MISSING, ProbitPosterior
from sampler.probit.results.simulate import latent_factor
from sampler.probit.sweep import Scratch
from sampler.protocol import Array, Draws

_DRAWS = 2048
_GROUPS = 2048
_MOST_IMPUTED_CELLS = 2**22  # respondents × items, in one completed survey
_FEWEST_IMPUTATIONS, _MOST_IMPUTATIONS = 16, 128
_FIRST_ROUNDS, _ROUNDS = 48, 8  # of Gibbs sampling, for the first draw and for each later one
_NOISE = 0.5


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
