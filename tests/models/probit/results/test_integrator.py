import numpy as np
import pytest
from scipy.special import ndtr

from sampler.probit.posterior import MISSING, Layout
from sampler.probit.results.integrator import EFFORTS, Integrator
from tests.models.probit.results.oracles import orthant

ONE = np.ones((1, 1))


def at_one_point(means, matrix, effort=EFFORTS[0]):
    layout = Layout(len(means), 1)
    draw = np.append(means, matrix[layout.pairs])
    return Integrator(layout, draw[None].astype(np.float32), draw, effort)


def joint(integrator, answers, given=None):
    answers = np.array([answers], np.int8)
    given = np.full_like(answers, MISSING) if given is None else np.array([given], np.int8)
    return integrator.event(answers[None], given, ONE, pooled=False).mean[0]


def random_case(items, smallest, seed):
    """Strong correlations of both signs, and answers with a probability near `smallest`."""
    generator = np.random.default_rng([items, seed])
    matrix = np.corrcoef(generator.normal(size=(items, items + 4)))
    answers = generator.integers(2, size=items).astype(np.int8)
    means = generator.normal(0, 0.5, items) + (2 * answers - 1) * 1.5
    while joint(at_one_point(means, matrix, EFFORTS[-1]), answers) > smallest:
        means -= 0.1 * (2 * answers - 1)
    return means, matrix, answers


@pytest.mark.parametrize("items", [2, 3, 6, 12, 21])
@pytest.mark.parametrize("smallest", [1e-2, 1e-6])
def test_orthant_probabilities_are_within_2_percent_at_any_effort(items, smallest):
    means, matrix, answers = random_case(items, smallest, seed=0)
    expected = orthant(means, matrix, answers)
    for effort in EFFORTS[0], EFFORTS[-1]:
        assert joint(at_one_point(means, matrix, effort), answers) == pytest.approx(expected, 0.02)


@pytest.mark.parametrize("items", [2, 3, 6, 12])
@pytest.mark.parametrize("smallest", [1e-1, 1e-4, 1e-6])
def test_conditional_probabilities_are_within_2_percent(items, smallest):
    means, matrix, answers = random_case(items, 1e-3, seed=1)
    answers[0] = 1
    given = np.append(MISSING, answers[1:]).astype(np.int8)
    condition = orthant(means, matrix, given)
    while joint(at_one_point(means, matrix, EFFORTS[-1]), answers) > smallest * condition:
        means[0] -= 0.1
    expected, integrator = orthant(means, matrix, answers) / condition, at_one_point(means, matrix)
    assert joint(integrator, answers, given) == pytest.approx(expected, 0.02)
    assert integrator.chances(given[None], ONE).mean[0, 0] == pytest.approx(expected, 0.02)


def test_integration_noise_does_not_pass_for_posterior_spread():
    means, matrix, answers = random_case(8, 1e-3, seed=2)
    answers[:2] = MISSING
    draws = at_one_point(means, matrix, EFFORTS[-1]).chances(answers[None], ONE).draws[0, :2]
    assert (np.ptp(draws, axis=1) < 1e-4 * draws.mean(axis=1)).all()


def test_a_condition_too_rare_for_floating_point_still_gives_the_answer():
    means = np.append(0.3, np.full(60, -20.0))
    answers = np.array([[MISSING] + [1] * 60], np.int8)
    chances = at_one_point(means, np.eye(61), EFFORTS[-1]).chances(answers, ONE)
    assert chances.mean[0, 0] == pytest.approx(ndtr(0.3), 1e-3)


def test_a_singular_matrix_gives_the_limiting_probabilities():
    integrator = at_one_point(np.array([0.2, 0.2, -0.5]), np.ones((3, 3)))
    assert joint(integrator, [1, 1, 0]) == pytest.approx(ndtr(0.2) - ndtr(-0.5), 0.02)
