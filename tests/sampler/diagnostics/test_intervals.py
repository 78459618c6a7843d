import numpy as np
import pytest
from arviz_stats.base import array_stats
from numpy.testing import assert_allclose, assert_array_equal

from sampler.diagnostics.summaries import interval, median_and_interval
from tests.sampler.diagnostics.chains import CHAINS

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.mark.parametrize("level", [0.01, 0.5, 0.95, 0.9999])
@pytest.mark.parametrize("count", [7, 1000, 1001])
@pytest.mark.parametrize("name", ["heavy tailed", "tied", "single precision"])
def test_intervals_equal_arviz_and_numpy(name, count, level):
    samples = CHAINS[name]((1, count, 3))[0]
    exact = samples.astype(float)
    assert_array_equal(interval(samples, level), array_stats.hdi(exact, level, axis=0).T)
    quantiles = np.quantile(exact, [0.5, (1 - level) / 2, (1 + level) / 2], axis=0)
    assert_allclose(median_and_interval(samples, level, "eti"), quantiles, rtol=1e-12)
    assert_array_equal(samples, exact)


@pytest.mark.parametrize("shape", [(50,), (50, 2, 3), (50, 0), (1, 2), (0, 2)])
@pytest.mark.parametrize("kind", ["hdi", "eti"])
def test_the_ends_have_the_shape_of_one_sample(shape, kind):
    lower, upper = interval(np.ones(shape), 0.9, kind)
    assert lower.shape == upper.shape == shape[1:]


@pytest.mark.parametrize("kind", ["hdi", "eti"])
def test_one_undefined_sample_makes_the_interval_undefined(kind):
    samples = np.ones((100, 2))
    samples[3, 0] = np.nan
    assert_array_equal(interval(samples, 0.5, kind), [[np.nan, 1], [np.nan, 1]])
