import numpy as np
import pytest
from arviz_stats.base import array_stats
from numpy.testing import assert_allclose

from sampler.diagnostics.series import autocorrelation
from sampler.diagnostics.summaries import geweke_z
from tests.sampler.diagnostics.chains import autoregressive

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def test_autocorrelation_equals_arviz():
    draws = autoregressive(0.8, (2, 301, 3))
    expected = array_stats.autocorr(draws.swapaxes(1, 2)).swapaxes(1, 2)
    assert_allclose(autocorrelation(draws), expected, atol=1e-12)


@pytest.mark.parametrize("correlation", [0, 0.8])
def test_geweke_z_is_standard_normal_for_a_settled_chain(correlation):
    scores = geweke_z(autoregressive(correlation, (2, 5000, 200)))
    assert abs(scores.mean()) < 4 / np.sqrt(scores.size)
    assert abs(scores.std() - 1) < 4 / np.sqrt(2 * scores.size)


def test_geweke_z_finds_the_chain_and_parameter_that_started_high():
    draws = autoregressive(0.5, (3, 1000, 2))
    draws[2, :100, 0] += 2
    assert np.argwhere(geweke_z(draws) > 5).tolist() == [[2, 0]]


def test_constant_or_short_chains_are_undefined():
    constant = np.full((2, 1000, 1), 0.1)
    assert np.isnan(autocorrelation(constant)).all()
    assert np.isnan(geweke_z(constant)).all()
    assert np.isnan(geweke_z(autoregressive(0, (2, 99, 1)))).all()
