import numpy as np
import pytest
from scipy import stats
from scipy.special import log_ndtr

from sampler.compiled.lanes import WIDTH
from sampler.probit.chain import dispersed_chain
from sampler.probit.latent_moves import move_latents
from sampler.probit.likelihood import add_rough_score, copy_residuals, fit_and_score, log_likelihood
from sampler.probit.sweep import Scratch
from tests.support.probit_chains import posterior_of


def fitted(tiles, signs, *weights):
    fit = np.empty((len(tiles), 2, WIDTH), np.float32)
    gradient = fit_and_score(tiles, signs, np.float32(weights), fit)
    return log_likelihood(signs, fit), gradient, fit


@pytest.mark.parametrize("size", [0.01, 1, 30])
def test_likelihood_and_gradient_match_scipy_into_the_far_tails(size):
    generator = np.random.default_rng(0)
    tiles = generator.standard_normal((50, 5, WIDTH), np.float32)
    signs = generator.integers(-1, 2, (50, WIDTH), np.int8)
    weights = np.float32(size * generator.standard_normal(5))
    found, gradient, _ = fitted(tiles, signs, *weights)

    margins = signs * (weights.astype(float) @ tiles)
    scores = signs * np.exp(stats.norm.logpdf(margins) - log_ndtr(margins))
    assert found == pytest.approx(log_ndtr(margins)[signs != 0].sum(), rel=1e-6)
    assert gradient == pytest.approx(np.einsum("tcw,tw->c", tiles, scores), rel=1e-4, abs=1e-3)


def test_the_sketch_gives_nearly_the_exact_gradient():
    generator = np.random.default_rng(0)
    tiles = generator.standard_normal((50, 5, WIDTH), np.float32)
    signs = generator.integers(-1, 2, (50, WIDTH), np.int8)
    chain = dispersed_chain(generator, posterior_of([[1, 0, 1]], [1]))
    chain = chain._replace(tiles=tiles, coefficients=np.zeros((3, 2)))
    rough_residuals = Scratch.for_chain(chain).rough_residuals
    for item in range(3):
        copy_residuals(chain, item, rough_residuals)
    position, gradient = np.array([0.5, 0, -0.3, 1, 0.2]), np.zeros(5)
    add_rough_score(tiles, rough_residuals, signs, position, gradient)
    # The gradient's own noise is about the root of the number of answers.
    assert gradient == pytest.approx(fitted(tiles, signs, *position)[1], abs=0.02 * 1000**0.5)


def test_a_likelihood_ratio_over_a_million_respondents_is_precise():
    generator = np.random.default_rng(0)
    tiles = generator.standard_normal((1_000_000 // WIDTH, 2, WIDTH), np.float32)
    tiles[:, 1] = 1
    picked = 0.5 * tiles[:, 0] - 1 + generator.standard_normal(tiles[:, 0].shape) > 0
    signs = np.where(picked, 1, -1).astype(np.int8)
    points = np.float32([[0.5, -1], [0.503, -1.003]])
    exact = [log_ndtr(signs * (point.astype(float) @ tiles)).sum() for point in points]
    found = [fitted(tiles, signs, *point)[0] for point in points]
    assert np.diff(found) == pytest.approx(np.diff(exact), abs=0.005)


@pytest.mark.parametrize("sign", [1, -1, 0])
@pytest.mark.parametrize(
    ("before", "after"), [(0.3, -1), (4, 20), (-7.9, -7.5), (-1, -8.5), (-12, 0.5), (-40, -300)]
)
def test_latents_are_carried_to_their_new_truncated_normal(sign, before, after):
    generator, direction = np.random.default_rng(0), sign or 1
    tiles, signs = np.ones((500, 2, WIDTH), np.float32), np.full((500, WIDTH), sign, np.int8)
    old, new = (stats.truncnorm(-t if sign else -np.inf, np.inf, t) for t in (before, after))
    tiles[:, 0] = 0.5 * direction * old.rvs(signs.shape, generator)
    fits = tuple(fitted(tiles, signs, 0, direction * margin)[2] for margin in (before, after))
    move_latents(generator, tiles, 0, signs, fits, (0.5, 2.0), 0.15)

    distances = direction * tiles[:, 0].ravel() / 2
    assert sign == 0 or distances.min() > 0
    assert stats.kstest(distances, new.cdf).pvalue > 1e-4
