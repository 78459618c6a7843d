"""Running the probit sampler on arrays, and judging its draws."""

import numpy as np

from sampler.diagnostics.summaries import moments
from sampler.probit.posterior import ProbitPosterior, ProbitPrior
from sampler.probit.sampler import ProbitSampler


def posterior_of(answers, *covariates, **prior):
    """An intercept and the covariates as they are, with the published prior except as given."""
    answers = np.array(answers, np.int8)
    design = np.column_stack([np.ones(len(answers)), *covariates])
    items, terms = answers.shape[1], design.shape[1]
    variance = np.tile(100 * np.eye(terms), (items, 1, 1))
    default = ProbitPrior(np.zeros((items, terms)), variance, items + 1, np.eye(items), False)
    return ProbitPosterior(answers, design, default._replace(**prior), np.eye(terms))


def run_chains(posterior, draws, chains=4):
    """(chains, draws, parameters) after the default warm-up, and the chains' last states."""
    sampler = ProbitSampler(posterior)
    warmup, kept, states = sampler.default_warmup, [], []
    for generator in np.random.default_rng(0).spawn(chains):
        states.append(sampler.start(generator, warmup))
        kept.append(sampler.advance(states[-1], generator, warmup + draws)[warmup:])
    return np.stack(kept), states


def z_scores(draws, expected, error=0.0):
    """Each mean's distance from `expected`, in Monte Carlo errors combined with `error`."""
    found = moments(draws)
    return (found.mean - expected) / np.hypot(found.mcse, error)
