import numpy as np
import pytest
from scipy import special

from sampler import normal
from sampler.compiled.jit import kernel
from sampler.compiled.lanes import WIDTH, load, store

COUNT = 1000 * WIDTH
TAILS = np.geomspace(1e-37, 0.5, COUNT // 2)
# The grid, the exact function, and the relative and absolute tolerance.
CASES = {
    "exp": (np.linspace(-87, 88, COUNT), np.exp, 1e-5, 0),
    "log": (np.geomspace(2e-38, 1e38, COUNT), np.log, 5e-7, 0),
    "scaled_tail": (
        np.geomspace(1e-4, 1e7, COUNT),
        lambda x: special.erfcx(x / 2**0.5) / 2,
        1e-6,
        0,
    ),
    "cdf": (np.linspace(-12.9, 40, COUNT), special.ndtr, 2e-5, 0),
    "quantile": (np.r_[TAILS, 1 - np.geomspace(1e-7, 0.5, COUNT // 2)], special.ndtri, 2e-7, 1e-6),
}


@kernel
def all_five(x):
    return normal.exp(x), normal.log(x), normal.scaled_tail(x), normal.cdf(x), normal.quantile(x)


@kernel
def by_lanes(x, result):
    for function in range(len(x)):
        for tile in range(x.shape[1]):
            store(result, (function, tile), all_five(load(x, (function, tile)))[function])


@kernel
def by_scalars(x, result):
    for function, tile, index in np.ndindex(x.shape):
        result[function, tile, index] = all_five(x[function, tile, index])[function]


@pytest.mark.parametrize("evaluate", [by_lanes, by_scalars])
@pytest.mark.parametrize("name", CASES)
def test_functions_match_scipy_over_their_whole_range(evaluate, name):
    grid, exact, relative, absolute = CASES[name]
    x = np.tile(grid.astype(np.float32).reshape(-1, WIDTH), (len(CASES), 1, 1))
    result = np.empty_like(x)
    evaluate(x, result)
    found = result[list(CASES).index(name)]
    np.testing.assert_allclose(found, exact(x[0].astype(float)), relative, absolute)


@kernel
def rough_inverse_mills(x):
    return normal.rough_inverse_mills(x)


@pytest.mark.parametrize(("low", "high", "relative"), [(-4, 40, 3e-4), (-1000, -4, 0.02)])
def test_the_rough_inverse_mills_ratio_is_as_close_as_it_says(low, high, relative):
    grid = np.linspace(low, high, 1000)
    exact = (2 / np.pi) ** 0.5 / special.erfcx(-grid / 2**0.5)
    found = [rough_inverse_mills(x) for x in grid.astype(np.float32)]
    np.testing.assert_allclose(found, exact, relative, 2e-5)


def test_values_past_the_range_stay_finite():
    assert all_five(np.float32(-1000))[0] == 0
    assert [all_five(np.float32(x))[3] for x in (-1e6, -14, 1e6)] == [0, 0, 1]
    assert [all_five(np.float32(p))[4] for p in (0, 1)] == pytest.approx([-12.95, 12.95], abs=0.01)
