"""Draws from a probit's prior alone, on the reported scale."""

import numpy as np

from models.probit.problem import ProbitProblem
from sampler.independent import Draw, correlations_of, wishart_roots
from sampler.protocol import Array


def prior_draws(problem: ProbitProblem) -> Draw:
    mean, variance, df, scale, is_identified = problem.posterior.prior
    scale_root, variance_root = np.linalg.cholesky(scale), np.linalg.cholesky(variance)

    def draw(generator: np.random.Generator, count: int) -> Array:
        roots = scale_root @ np.linalg.inv(wishart_roots(generator, count, len(mean), df)).mT
        errors = variance_root @ generator.standard_normal((*variance.shape[:-1], count))
        coefficients = mean + np.moveaxis(errors.reshape(*mean.shape, count), -1, 0)
        if not is_identified:
            coefficients /= np.linalg.norm(roots, axis=-1, keepdims=True)
        reported = (coefficients @ problem.posterior.to_user_units).reshape(count, -1)
        return np.hstack([reported, correlations_of(roots)])

    return draw
