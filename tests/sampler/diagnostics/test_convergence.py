import numpy as np
import pytest
from arviz_stats.base import array_stats
from numpy.testing import assert_allclose, assert_array_equal

from sampler.diagnostics.convergence import convergence
from sampler.diagnostics.summaries import moments
from tests.sampler.diagnostics.chains import CHAINS, autoregressive

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

AXES = {"chain_axis": 0, "draw_axis": 1}
SHAPES = [(4, 1000, 3), (3, 333, 3), (2, 3001, 2), (4, 11, 5), (4, 8, 5), (4, 6, 5), (4, 4, 5)]


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("name", CHAINS)
def test_ess_and_rhat_equal_arviz(name, shape):
    draws = CHAINS[name](shape)
    exact = draws.astype(float)
    ess_bulk, ess_tail, rhat = convergence(draws)
    tail = array_stats.ess(exact, method="tail", prob=(0.05, 0.95), **AXES)
    assert_allclose(ess_bulk, array_stats.ess(exact, method="bulk", **AXES), rtol=1e-9)
    assert_allclose(ess_tail, tail, rtol=1e-9)
    assert_allclose(rhat, array_stats.rhat(exact, **AXES), rtol=1e-9)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("name", ["ordinary", "antithetic", "sticky", "single precision", "apart"])
def test_moments_equal_numpy_and_arviz(name, shape):
    draws = CHAINS[name](shape)
    exact = draws.astype(float)
    mean, sd, mcse = moments(draws)
    assert_allclose(mean, exact.mean(axis=(0, 1)), rtol=1e-9)
    assert_allclose(sd, exact.std(axis=(0, 1), ddof=1), rtol=1e-9)
    assert_allclose(mcse, array_stats.mcse(exact, method="mean", **AXES), rtol=1e-9)


def test_the_error_of_a_mean_scales_with_its_units():
    draws = autoregressive(0.8, (4, 500, 2))
    assert_allclose(moments(draws * 1e-20).mcse, moments(draws).mcse * 1e-20, rtol=1e-9)


def test_one_chain_is_compared_with_itself():
    steady = autoregressive(0, (1, 2000, 1))
    drifting = steady + np.linspace(0, 3, 2000)[:, None]
    assert convergence(steady).rhat < 1.01 < 1.2 < convergence(drifting).rhat
    assert_allclose(convergence(drifting).ess_bulk, array_stats.ess(drifting, **AXES), rtol=1e-9)


@pytest.mark.parametrize("bad", [np.nan, -np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("length", [100, 101])
def test_constant_or_broken_parameters_are_undefined_and_spare_the_others(bad, length):
    draws = autoregressive(0.5, (4, length, 3))
    draws[:, :, 0] = 0.1
    draws[2, 50, 1] = bad
    results = np.array([*convergence(draws), moments(draws).mcse])
    assert np.isnan(results[:, :2]).all()
    assert_array_equal(results[:3, 2:], convergence(draws[:, :, 2:]))
    assert (moments(draws).mean[0], moments(draws).sd[0]) == (0.1, 0)


@pytest.mark.parametrize("shape", [(1, 1, 2), (4, 3, 2)])
def test_too_few_draws_are_undefined(shape):
    draws = autoregressive(0, shape)
    assert np.isnan([*convergence(draws), moments(draws).mcse]).all()


def test_chains_stuck_in_different_places_have_not_converged():
    draws = np.repeat([0.1, 0.2, 0.3, 0.7], 100).reshape(4, 100, 1)
    ess_bulk, _, rhat = convergence(draws)
    assert rhat > 100
    assert ess_bulk < 10


def test_blocks_of_parameters_give_each_its_own_answer_and_leave_the_draws_alone():
    draws = autoregressive(0.5, (2, 1000, 1100))[:, :900]
    draws.flags.writeable = False
    together = np.array(convergence(draws))
    for position in [0, 17, 18, 581, 582, 1099]:
        assert_array_equal(together[:, [position]], convergence(draws[:, :, [position]]))
