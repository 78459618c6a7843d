"""Geweke's joint-distribution test, on independent replicates.

Parameters drawn from the prior are a draw from the posterior of the answers that they generate.
A correct move keeps that so, and then no statistic of the two changes on average.
"""

from types import FunctionType

import numba
import numpy as np
import pytest
from scipy import stats

from sampler.probit import collapsed_move, latent_moves, reflection_moves, sweep
from sampler.probit.chain import Chain, build_model, tiled
from sampler.probit.coefficient_moves import Separation, move_coefficients, move_separation
from sampler.probit.posterior import MISSING
from sampler.protocol import Acceptance
from tests.support.probit_chains import posterior_of

RESPONDENTS, ITEMS, TERMS = 12, 3, 2
COVARIATE = np.linspace(-1.5, 2, RESPONDENTS)
PRIOR = {
    "beta_mean": np.array([[0.5, -1], [-0.7, 0.2], [0, 0.8]]),
    "beta_variance": 0.5 * np.eye(6)
    + 0.4 * np.outer([1, 1, -1, 0.5, 1, -1], [1, 1, -1, 0.5, 1, -1]),
    "df": 5.5,
    "scale": np.array([[3, 1.5, -1], [1.5, 2, 0], [-1, 0, 4]]),
}
LIMIT, REPLICATES = 4, 1_000
BOTH_FORMS = pytest.mark.parametrize("is_identified", [True, False])


def simulate(generator, is_identified):
    """A model, and a chain that stands at the parameters that generated its answers."""
    coefficients = generator.multivariate_normal(PRIOR["beta_mean"].ravel(), PRIOR["beta_variance"])
    coefficients = coefficients.reshape(ITEMS, TERMS)
    covariance = stats.invwishart.rvs(PRIOR["df"], PRIOR["scale"], random_state=generator)
    if is_identified:
        coefficients *= np.sqrt(np.diag(covariance))[:, None]
    design = np.array([np.ones(RESPONDENTS), COVARIATE])
    errors = np.linalg.cholesky(covariance) @ generator.standard_normal((ITEMS, RESPONDENTS))
    latents = coefficients @ design + errors
    answers = np.where(generator.random(latents.shape) < 0.2, MISSING, latents > 0)
    posterior = posterior_of(answers.T, COVARIATE, **PRIOR, is_identified=is_identified)
    return build_model(posterior), Chain(
        tiles=tiled(np.vstack([latents, design]), np.float32).swapaxes(0, 1).copy(),
        coefficients=coefficients,
        covariance=np.ascontiguousarray(covariance),
        precision=np.linalg.inv(covariance),
        # Rough on purpose, so that the accept test has work to do.
        metric=np.tile(0.5 * np.eye(ITEMS + TERMS, dtype=np.float32), (ITEMS, 1, 1)),
        step_size=np.full(ITEMS, 0.8),
    )


def statistics(model, chain):
    columns = chain.tiles[0, :, :RESPONDENTS].astype(float)
    signs = model.signs[:, 0, :RESPONDENTS]
    assert (signs * columns[:ITEMS] > 0)[signs != 0].all()
    np.testing.assert_allclose(chain.covariance @ chain.precision, np.eye(ITEMS), atol=1e-8)
    means, sds = chain.coefficients @ columns[ITEMS:], np.sqrt(np.diag(chain.covariance))
    whitened = np.linalg.cholesky(chain.precision).T @ (columns[:ITEMS] - means)
    correlations = (chain.covariance / np.outer(sds, sds))[np.triu_indices(ITEMS, 1)]
    coefficients = chain.coefficients / (sds[:, None] if model.is_identified else 1)
    parameters = np.r_[coefficients.ravel(), np.log(sds), correlations]
    agreement = (signs * np.tanh(means / sds[:, None])).sum(axis=1)
    products = (whitened @ whitened.T)[np.triu_indices(ITEMS)]
    of_missing = (whitened**2 * (signs == 0)).sum()
    return np.r_[parameters, parameters**2, agreement, products, whitened @ COVARIATE, of_missing]


def worst_drift(move, replicates, is_identified):
    """The largest mean change of a statistic, in standard errors."""
    generator, changes = np.random.default_rng(0), []
    for _ in range(replicates):
        model, chain = simulate(generator, is_identified)
        before = statistics(model, chain)
        move(generator, model, chain)
        changes.append(statistics(model, chain) - before)
    return abs(np.mean(changes, axis=0) / (stats.sem(changes) + 1e-12)).max()


def sweeps(generator, model, chain, kernel=sweep.sweep, relaxations=0):
    draws = np.empty((8, ITEMS * TERMS + 3), np.float32)
    tuning = sweep.Tuning(2.4, 0.15, 0.0, relaxations)
    kernel(
        generator, model, chain, tuning, sweep.Scratch.for_chain(chain), Acceptance.of({}), draws
    )


def relaxed_sweeps(generator, model, chain):
    sweeps(generator, model, chain, relaxations=3)


def reflections(generator, model, chain):
    reflection_moves.reflect(generator, model, chain, 16)


def separations(generator, model, chain):
    for item, direction in enumerate(np.array([[1, 0], [0.6, 0.8], [-0.8, 0.6]])):
        for _ in range(3):
            move_separation(generator, model, chain, Separation(item, direction, 1.0))


@pytest.mark.parametrize(
    "move", [sweeps, relaxed_sweeps, reflections, separations, move_coefficients]
)
@pytest.mark.parametrize("replicates", [REPLICATES, pytest.param(10_000, marks=pytest.mark.slow)])
@BOTH_FORMS
def test_moves_keep_the_joint_distribution(move, replicates, is_identified):
    assert worst_drift(move, replicates, is_identified) < LIMIT


FAULTS = {
    "prior of the other form": lambda model: {"is_identified": not model.is_identified},
    "scale move without its Jacobian": lambda model: {"df": model.df + TERMS},
    "prior's scale taken as diagonal": lambda model: {"scale": np.diag(np.diag(model.scale))},
    "prior's coupling dropped": lambda model: {"beta_coupling": 0 * model.beta_coupling},
}


@pytest.mark.parametrize("move", [sweeps, reflections])
@pytest.mark.parametrize("fault", FAULTS)
@BOTH_FORMS
def test_a_move_with_a_wrong_density_is_caught(move, fault, is_identified):
    def broken(generator, model, chain):
        move(generator, model._replace(**FAULTS[fault](model)), chain)

    assert worst_drift(broken, REPLICATES, is_identified) > LIMIT


def rebuilt(kernel, **replacements):
    """The kernel compiled anew, with other functions in place of some that it calls."""
    source = kernel.py_func
    return numba.njit(FunctionType(source.__code__, source.__globals__ | replacements))


@numba.njit
def always_accepted(generator, target, position, metric, steps, angle, fits):
    move = collapsed_move.move_position(generator, target, position, metric, steps, angle, fits)
    return move[0], 1.0


@numba.njit
def with_the_old_fit_forgotten(generator, tiles, item, signs, fits, scales, noise):
    latent_moves.move_latents(generator, tiles, item, signs, (fits[1], fits[1]), scales, noise)


@pytest.mark.slow
@pytest.mark.parametrize(
    "fault", [{"move_position": always_accepted}, {"move_latents": with_the_old_fit_forgotten}]
)
def test_a_broken_move_is_caught(fault):
    kernel = rebuilt(sweep.sweep, _move_item=rebuilt(sweep._move_item, **fault))
    # It may drift, or diverge so far that the state stops being consistent.
    with pytest.raises(AssertionError):
        test_moves_keep_the_joint_distribution(
            lambda *state: sweeps(*state, kernel), REPLICATES, True
        )
