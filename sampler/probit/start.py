"""A dispersed starting point."""

import numpy as np
from scipy.special import ndtr, ndtri

from sampler.compiled.lanes import aligned
from sampler.probit.chain import Chain, tiled
from sampler.probit.posterior import MISSING, ProbitPosterior


def dispersed_chain(generator: np.random.Generator, posterior: ProbitPosterior) -> Chain:
    """Independent items, each near its own rate."""
    answers, design, prior, _ = posterior
    (respondents, items), terms = answers.shape, design.shape[1]
    picked, answered = (answers == 1).sum(axis=0), (answers != MISSING).sum(axis=0)
    levels = ndtri((picked + 0.5) / (answered + 1)) + 0.4 * generator.standard_normal(items)
    constant = np.linalg.lstsq(design, np.ones(respondents))[0]
    scales = np.sqrt(np.diag(prior.scale) / prior.df)
    columns = np.empty((items + terms, respondents), np.float32)
    columns[items:] = design.T
    for item, level in enumerate(levels):
        mean = level * (design @ constant)
        direction = np.where(answers[:, item] == 0, -1, 1)
        mass = np.where(answers[:, item] == MISSING, 1, ndtr(direction * mean))
        columns[item] = scales[item] * (
            mean - direction * ndtri(mass * generator.random(respondents))
        )
    return Chain(
        tiles=aligned(tiled(columns, np.float32).swapaxes(0, 1).copy()),
        coefficients=np.outer(scales * levels, constant),
        covariance=np.diag(scales**2),
        precision=np.diag(scales**-2),
        metric=np.zeros((items, items + terms, items + terms), np.float32),
        step_size=np.full(items, 0.7),
    )
