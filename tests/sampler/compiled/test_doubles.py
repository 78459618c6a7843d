import numpy as np

from sampler.compiled.doubles import exp, gather, load, log, log1p, store, total
from sampler.compiled.jit import kernel
from sampler.compiled.lanes import WIDTH

COUNT = 64 * WIDTH


@kernel
def functions(x):
    results = np.empty((3, len(x)))
    for at in range(0, len(x), WIDTH):
        store(results, (0, at), exp(load(x, at)))
        store(results, (1, at), log(load(x, at)))
        store(results, (2, at), log1p(load(x, at)))
    return results


@kernel
def weighted_sum(weights, values, indices):
    return total(load(weights, 1) * gather(values, indices, 2))


def test_exp_has_twelve_digits_and_then_overflows():
    x = np.linspace(-700, 709, COUNT)
    np.testing.assert_allclose(functions(x)[0], np.exp(x), rtol=1e-12)
    assert np.isposinf(functions(np.geomspace(710, 1e300, WIDTH))[0]).all()
    assert np.isnan(functions(np.full(WIDTH, np.nan))[0]).all()


def test_the_logarithms_have_twelve_digits():
    x = np.r_[np.geomspace(1e-300, 1e300, COUNT), np.linspace(0.01, 3, COUNT)]
    np.testing.assert_allclose(functions(x)[1:], [np.log(x), np.log1p(x)], rtol=1e-12)
    x = -np.geomspace(1e-300, 0.999, COUNT)
    np.testing.assert_allclose(functions(x)[2], np.log1p(x), rtol=1e-12)


def test_lanes_are_loaded_and_gathered_from_any_place():
    generator = np.random.default_rng(0)
    weights, values = generator.random(40, np.float32), generator.random(5)
    indices = generator.integers(5, size=40, dtype=np.uint32)
    expected = weights[1 : 1 + WIDTH] @ values[indices[2 : 2 + WIDTH]]
    np.testing.assert_allclose(weighted_sum(weights, values, indices), expected, rtol=1e-14)
