"""Each move alone, applied to exact posterior draws, must leave their distribution as it is."""

import numba
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from sampler.compiled.references import by_reference
from sampler.regression.global_moves import (
    EITHER,
    GAUSSIAN,
    jump_alone,
    jump_together,
    move_jointly,
)
from sampler.regression.local_moves import (
    QUICK,
    THOROUGH,
    slice_across,
    slice_sigma,
    sweep_coordinates,
)
from sampler.regression.target import Chain, copy, proposal_density
from tests.models.regression.helpers import prepare

pytestmark = pytest.mark.slow

MOVES = [
    "move_jointly",
    "jump_alone",
    "jump_together",
    "across",
    "sigma",
    "product",
    "quick",
    "thorough",
]
MATRIX = np.array([[1, 0.5, 0.7, -1], [1, -1, -0.8, 0.3], [1, 2, 1.5, 0.2], [1, 0, 0.4, 1]])
RESPONSE = np.array([1.0, -2, 3, 0.5])
PRIORS = {
    "x0": ("normal(0.5, 1)", stats.norm(0.5, 1)),
    "x1": ("laplace(0, 1)", stats.laplace()),
    "x2": ("student_t(4, 0, 0.3)", stats.t(4, 0, 0.3)),
    "x3": ("exponential(2)", stats.expon(0, 0.5)),
    "sigma": ("uniform(0.7, 4)", stats.uniform(0.7, 3.3)),
}


@pytest.fixture(scope="module")
def exact_points():
    """By rejection from the prior: the free coefficients and log sigma."""
    generator = np.random.default_rng(0)
    draws = np.column_stack([prior.rvs(3_000_000, generator) for _, prior in PRIORS.values()])
    residuals = (RESPONSE - draws[:, :-1] @ MATRIX.T) / draws[:, -1:]
    acceptance = np.exp(-(residuals**2).sum(axis=1) / 2) * (0.7 / draws[:, -1]) ** 4
    kept = draws[generator.random(len(draws)) < acceptance]
    return np.column_stack([kept[:, 1:-1], np.log(kept[:, -1])])


@numba.njit
def apply_move(whole_model, whole_chain, move, points, generator):
    model, chain = by_reference(whole_model), by_reference(whole_chain)
    target, approximations = model.target, (model.primary, model.secondary)
    for point in points:
        copy(point, chain.point)
        copy(point, chain.proposal)
        chain.density[0] = proposal_density(target, chain)
        for _ in range(50):
            approximation, other = (
                approximations[generator.integers(0, 2)],
                approximations[generator.integers(0, 2)],
            )
            if move == 0:
                move_jointly(
                    target, approximation, other, chain, generator.random(), GAUSSIAN, generator
                )
            elif move == 1:
                jump_alone(target, approximation, model.partners, chain, generator)
            elif move == 2:
                jump_together(target, approximation, chain, generator)
            elif move == 3:
                slice_across(target, approximation, chain, generator)
            elif move == 4:
                slice_sigma(target, chain, generator)
            elif move == 5:
                move_jointly(target, approximation, other, chain, 1.0, EITHER, generator)
            else:
                sweep_coordinates(
                    target, approximation, chain, QUICK if move == 6 else THOROUGH, generator
                )
        copy(chain.point, point)


def worst_drift(move, before, response):
    """The largest z-score among the changes in first and second moments."""
    frame = pd.DataFrame(MATRIX).add_prefix("x").assign(y=response)
    sampler = prepare("y ~ 0 + .", frame, {key: text for key, (text, _) in PRIORS.items()}).sampler
    (model, registers), after = sampler._compiled, before.copy()
    rows = len(model.target.likelihood.response)
    chain = Chain(*(np.zeros(size) for size in (4, 1, 4, 4, rows, rows)), registers.copy())
    apply_move(model, chain, MOVES.index(move), after, np.random.default_rng(1))
    assert (after != before).any(axis=1).mean() > 0.9
    old, new = (np.insert(points, 0, 1, axis=1) for points in (before, after))
    changes = np.einsum("ni,nj->nij", new, new) - np.einsum("ni,nj->nij", old, old)
    changes = changes[:, changes.any(axis=0)]
    return abs(changes.mean(axis=0) / stats.sem(changes)).max()


@pytest.mark.parametrize("move", MOVES)
def test_a_move_keeps_the_posterior_and_not_a_neighbouring_one(exact_points, move):
    assert worst_drift(move, exact_points, RESPONSE) < 4.5
    assert worst_drift(move, exact_points, 1.1 * RESPONSE) > 4.5
