"""Slow, plain ways to the same probabilities."""

import numpy as np
from scipy.stats import multivariate_normal

from sampler.probit.posterior import MISSING


def orthant(means, matrix, answers):
    """The probability of the answers that are not MISSING, to about 0.1% of itself."""
    known = np.asarray(answers) != MISSING
    signs = 2.0 * np.asarray(answers)[known] - 1
    covariance = matrix[np.ix_(known, known)] * np.outer(signs, signs)
    return multivariate_normal.cdf(
        signs * means[known], cov=covariance, abseps=1e-12, maxpts=20_000, rng=0
    )


def simulated_baskets(fit, covariates, repeats, seed=0):
    """(draws, rows, items) of simulated answers, from `repeats` random draws."""
    layout, generator = fit.problem.layout, np.random.default_rng(seed)
    baskets = []
    for draw in fit.pooled[generator.integers(len(fit.pooled), size=repeats)]:
        errors = generator.multivariate_normal(
            np.zeros(layout.items), layout.matrices(draw), len(covariates)
        )
        baskets.append(covariates @ layout.coefficients(draw).T + errors > 0)
    return np.array(baskets)
