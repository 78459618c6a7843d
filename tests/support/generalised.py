"""Models for the generalised engine, its draws, and each family as SciPy has it."""

import numpy as np
from scipy import special, stats

from models.regression.named_priors import named_prior
from sampler.diagnostics.convergence import convergence
from sampler.generalised.model import GroupTerm
from sampler.generalised.sampler import GeneralisedSampler

# Each family and link, with its own parameters.
FAMILIES = {
    "gaussian": [1.3],
    "student_t": [0.7, 3.5],
    "bernoulli logit": [],
    "bernoulli probit": [],
    "binomial logit": [],
    "binomial probit": [],
    "poisson": [],
    "negative_binomial": [1.7],
    "ordinal logit": [-1.0, 0.2, 0.9],
    "ordinal probit": [-1.0, 0.2, 0.9],
}
TRIALS = 7


def priors(*texts):
    return [named_prior(text, "A prior") for text in texts]


def intercepts(levels, prior="half_student_t(3, 2.5)"):
    return GroupTerm(levels, levels.max() + 1, np.ones((len(levels), 1)), priors(prior))


def with_ones(*columns):
    return np.column_stack([np.ones(len(columns[0])), *columns])


def family_fields(name, rows):
    """The fields of a `Model` that one of FAMILIES stands for."""
    family, _, link = name.partition(" ")
    trials = np.full(rows, TRIALS) if family == "binomial" else None
    return {"family": family, "link": link or "logit", "trials": trials}


def _distribution(name, predictor, parameters):
    family, _, link = name.partition(" ")
    match family:
        case "gaussian":
            return stats.norm, (predictor, parameters[0])
        case "student_t":
            return stats.t, (parameters[1], predictor, parameters[0])
        case "poisson":
            return stats.poisson, (np.exp(predictor),)
        case "negative_binomial":
            return stats.nbinom, (parameters[0], special.expit(np.log(parameters[0]) - predictor))
    chance = special.ndtr(predictor) if link == "probit" else special.expit(predictor)
    return stats.binom, (TRIALS if family == "binomial" else 1, chance)


def _latent(name):
    return stats.norm if name.endswith("probit") else stats.logistic


def log_densities(name, response, predictor, parameters):
    if name.startswith("ordinal"):
        cuts, at = np.r_[-np.inf, parameters, np.inf], response.astype(int)
        cdf = _latent(name).cdf
        return np.log(cdf(cuts[at + 1] - predictor) - cdf(cuts[at] - predictor))
    distribution, arguments = _distribution(name, predictor, parameters)
    density = distribution.logpmf if hasattr(distribution, "logpmf") else distribution.logpdf
    return density(response, *arguments)


def simulate(name, predictor, parameters, generator):
    if name.startswith("ordinal"):
        return np.digitize(_latent(name).rvs(predictor, random_state=generator), parameters)
    distribution, arguments = _distribution(name, predictor, parameters)
    return distribution.rvs(*arguments, random_state=generator)


def sample(model, draws=1000, chains=4, seed=0):
    """(chains, draws, parameters) after the default warm-up."""
    sampler, kept = GeneralisedSampler(model), []
    warmup = sampler.default_warmup
    for generator in np.random.default_rng(seed).spawn(chains):
        state = sampler.start(generator, warmup)
        kept.append(sampler.advance(state, generator, warmup + draws)[warmup:])
    return np.array(kept)


def assert_moments(draws, means, sds):
    """Means and variances are within 4 Monte Carlo standard errors, of a useful size.

    The errors are from batch means: the bulk ESS is one of ranks, and flatters a rare mode.
    """
    standardised = (draws - means) / sds
    for statistic in (standardised, standardised**2 - 1):
        sizes = convergence(statistic).ess_bulk
        assert sizes.min() > 400, sizes
        batches = statistic.reshape(80, -1, draws.shape[-1]).mean(axis=1)
        errors = batches.mean(axis=0) / stats.sem(batches)
        assert np.abs(errors).max() < 4, errors
