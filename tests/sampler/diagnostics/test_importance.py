"""Our reweighting against that of arviz-stats."""

import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy.special import logsumexp, softmax

from sampler.diagnostics.importance import leave_one_out, power_sensitivity


@pytest.mark.parametrize("draws", [100, 1000, 4000])
def test_leave_one_out_equals_arviz(draws):
    generator = np.random.default_rng(0)
    spreads = np.geomspace(0.01, 5, 12)[:, None]
    logs = -((1 + spreads * generator.normal(size=(12, draws))) ** 2) / 2
    log_weights, pareto_k = array_stats.psislw(logs.copy())
    found = leave_one_out(logs)
    assert pareto_k.min() < 0.3 < 1 < pareto_k.max()
    np.testing.assert_allclose(found.pareto_k, pareto_k, atol=1e-8)
    np.testing.assert_allclose(found.elpd, logsumexp(log_weights + logs, axis=1), atol=1e-8)
    np.testing.assert_allclose(found.elpd + found.p_loo, logsumexp(logs, axis=1, b=1 / draws))


def test_equal_weights_are_reliable_and_one_that_swamps_the_rest_is_not():
    logs = np.full((3, 1000), -2.0)
    logs[1, 0] = -5000
    logs[2] = -1e4 * np.random.default_rng(0).exponential(size=1000)
    found = leave_one_out(logs)
    assert np.isfinite(found.elpd).all()
    assert found.elpd[0] == pytest.approx(-2)
    assert (found.pareto_k > 0.7).tolist() == [False, True, True]


def test_power_sensitivity_equals_arviz():
    generator = np.random.default_rng(0)
    series = generator.gamma([[1], [5], [50]], size=(3, 4000))
    density = -series[0] - (series[1] - 3) ** 2 / 8
    lower, upper = (softmax((power - 1) * density)[None] for power in (1 / 1.01, 1.01))
    expected = [
        array_stats.power_scale_sense(each[None], lower, upper, 1 / 1.01, 1.01) for each in series
    ]
    np.testing.assert_allclose(power_sensitivity(series, density), np.ravel(expected), rtol=1e-3)
