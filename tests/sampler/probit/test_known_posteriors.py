from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import k0, log_ndtr, ndtr, ndtri

from sampler.diagnostics.convergence import convergence
from sampler.diagnostics.summaries import moments
from sampler.probit.posterior import MISSING
from tests.support.probit_chains import posterior_of, run_chains, z_scores


def assert_mean_and_sd(draws, mean, sd):
    assert abs(z_scores(draws, mean)).max() < 4
    assert abs(z_scores((draws - mean) ** 2, np.square(sd))).max() < 4


@pytest.mark.parametrize(
    ("counts", "mean", "sd"),
    [
        ((3, 5, 4, 28), (-0.8455, -0.9386, 0.4300), (0.2256, 0.2328, 0.2481)),
        ((0, 7, 5, 38), (-1.0903, -1.2964, -0.7207), (0.2213, 0.2436, 0.3260)),
    ],
)
def test_two_items_have_the_posterior_found_by_quadrature(counts, mean, sd):
    answers = np.repeat([[1, 1], [1, 0], [0, 1], [0, 0]], counts, axis=0)
    draws, _ = run_chains(posterior_of(answers), 2500)
    assert_mean_and_sd(draws, mean, sd)


def test_one_item_with_a_far_contrary_respondent_is_a_plain_probit():
    generator = np.random.default_rng(1)
    covariate = np.r_[generator.standard_normal(3000), 14]
    answers = np.r_[1.5 * covariate[:-1] + generator.standard_normal(3000) > 0, False]
    draws, _ = run_chains(posterior_of(answers[:, None], covariate), 2000)

    grid = np.stack(np.meshgrid(np.linspace(-0.2, 0.2, 41), np.linspace(0.7, 1.4, 51)), -1)
    grid = grid.reshape(-1, 2)
    log_density = log_ndtr((2 * answers - 1) * (grid[:, :1] + grid[:, 1:] * covariate)).sum(axis=1)
    # With Σ integrated out of N(0, 100/Σ) and inverse-Wishart(2, 1), the prior is this.
    log_density += np.log(k0(np.hypot(*grid.T) / 10))
    weights = np.exp(log_density - log_density.max())
    mean = np.average(grid, 0, weights)
    assert mean[1] * 14 > 12
    assert_mean_and_sd(draws, mean, np.average((grid - mean) ** 2, 0, weights) ** 0.5)


def test_scotch_converges_to_the_posterior_that_bayesm_finds(examples, reference_data):
    survey = pd.read_csv(examples / "scotch.csv")
    reference = pd.read_csv(reference_data / "probit/scotch_bayesm.csv", keep_default_na=False)
    items = reference.item[reference.item2 == ""]  # in the survey's order, as R spells them
    order = [(item, "") for item in items] + list(combinations(items, 2))
    mean, sd, ess = (
        reference.set_index(["item", "item2"]).loc[order, ["mean", "sd", "ess"]].values.T
    )
    draws, _ = run_chains(posterior_of(survey), 1000)

    scores = z_scores(draws, mean, sd / np.sqrt(ess))
    assert abs(scores).max() < 4.5
    assert scores.std() < 1.25
    assert abs(z_scores((draws - mean) ** 2, sd**2, sd**2 * np.sqrt(2 / ess))).max() < 4.5
    found = convergence(draws)
    assert min(found.ess_bulk.min(), found.ess_tail.min()) > 400


def three_block_gibbs(generator, posterior, sweeps):
    """The classic sampler, for a dense prior, sharing no code with ours."""
    answers, design, prior, _ = posterior
    (respondents, items), prior_precision = answers.shape, np.linalg.inv(prior.beta_variance)
    latents, coefficients = np.zeros(answers.shape), np.zeros(prior.beta_mean.shape)
    precision = np.eye(items)
    for _ in range(sweeps):
        for item in range(items):
            sd = precision[item, item] ** -0.5
            mean = latents[:, item] - (latents - design @ coefficients.T) @ precision[item] * sd**2
            low = np.where(answers[:, item] == 1, ndtr(-mean / sd), 0)
            high = np.where(answers[:, item] == 0, ndtr(-mean / sd), 1)
            latents[:, item] = mean + sd * ndtri(generator.uniform(low, high))
        variance = np.linalg.inv(np.kron(precision, design.T @ design) + prior_precision)
        shift = (precision @ latents.T @ design).ravel() + prior_precision @ prior.beta_mean.ravel()
        coefficients = generator.multivariate_normal(variance @ shift, variance, method="cholesky")
        coefficients = coefficients.reshape(items, -1)
        residuals = latents - design @ coefficients.T
        scale = np.linalg.inv(prior.scale + residuals.T @ residuals)
        precision = stats.wishart.rvs(prior.df + respondents, scale, random_state=generator)
        covariance = np.linalg.inv(precision)
        sds = np.sqrt(np.diag(covariance))
        correlations = (covariance / np.outer(sds, sds))[np.triu_indices(items, 1)]
        yield np.r_[(coefficients / sds[:, None]).ravel(), correlations]


@pytest.mark.parametrize("sweeps", [3_000, pytest.param(40_000, marks=pytest.mark.slow)])
def test_covariates_blanks_and_a_dense_prior_agree_with_the_three_block_sampler(sweeps):
    generator = np.random.default_rng(2)
    covariate = generator.standard_normal(100)
    latents = generator.standard_normal((100, 3)) + generator.standard_normal((100, 1))
    answers = (latents + np.outer(covariate, [1, 0, -0.5]) > 0.4).astype(int)
    answers[generator.random(answers.shape) < 0.15] = MISSING
    posterior = posterior_of(
        answers,
        covariate,
        beta_mean=generator.normal(0, 0.5, (3, 2)),
        beta_variance=0.1 * np.eye(6) + 0.1,
        df=7.5,
        scale=np.array([[4, -1, 1], [-1, 2, 0.5], [1, 0.5, 6]]),
    )
    oracle = np.array([*three_block_gibbs(generator, posterior, sweeps + 200)])[None, 200:]
    draws, _ = run_chains(posterior, sweeps // 2)
    centre = oracle.mean(axis=(0, 1))
    for power in 1, 2:
        expected = moments((oracle - centre) ** power)
        assert abs(z_scores((draws - centre) ** power, expected.mean, expected.mcse)).max() < 4
