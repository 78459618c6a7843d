"""Moves of the coefficients alone, for the cases in which the collapsed move is slow."""

import math
from typing import NamedTuple

import numpy as np

from sampler.probit.chain import Chain, Model, prior_units, residual_chunks
from sampler.probit.conditional import row_prior
from sampler.probit.posterior import ProbitPosterior
from sampler.protocol import Array

_WIDE = 3  # a prior sd of the latents' shift


class Separation(NamedTuple):
    item: int
    direction: Array  # (terms,): moves none of the item's yeses, or none of its noes
    squares: float  # the sum of the squared shifts that it gives the respondents


def find_separations(posterior: ProbitPosterior, model: Model) -> list[Separation]:
    """Those along which the prior is so wide that the collapsed move cannot cross it."""
    separations = []
    for item, answers in enumerate(posterior.answers.T):
        for answer in 0, 1:
            rows = posterior.design[answers == answer]
            values, vectors = np.linalg.eigh(rows.T @ rows)
            for direction in vectors.T[values <= 1e-10 * values[-1]]:
                shifts = posterior.design @ direction
                # Fewer answers than terms always leave a direction; a category's spares others too.
                is_category = (abs(shifts) < 1e-6).sum() > len(rows)
                precision = direction @ model.beta_precision[item] @ direction
                if is_category and abs(shifts).max() > _WIDE * math.sqrt(precision):
                    separations.append(Separation(item, direction, shifts @ shifts))
    return separations


def move_separation(
    generator: np.random.Generator, model: Model, chain: Chain, separation: Separation
) -> None:
    """One slice-sampling update (Neal 2003) of coefficients that are bounded on one side only.

    If nobody in a region picked an item, the region's coefficient has a wall on one side and only
    its prior on the other, and no one step size suits both. Shifting the latents with the
    coefficients leaves the residuals as they are (Liu and Sabatti 2000), so along that line the
    posterior is the prior, cut off where a latent would change sign.
    """
    item, direction, _ = separation
    prior, unit = row_prior(model, chain, item), prior_units(model, chain)[item]
    shift, precision = prior.shift / unit, prior.precision / unit**2
    curvature = direction @ precision @ direction
    centre = direction @ (shift - precision @ chain.coefficients[item]) / curvature
    radius = math.sqrt(centre**2 + 2 * generator.standard_exponential() / curvature)

    latents, shift = chain.tiles[:, item], direction @ chain.tiles[:, len(model.signs) :]
    is_answered = model.signs[item] != 0
    speeds = shift[is_answered] / latents[is_answered]
    low = max(centre - radius, -1 / speeds.max(initial=1e-300))
    high = min(centre + radius, -1 / speeds.min(initial=-1e-300))

    change = generator.uniform(low, high)
    chain.coefficients[item] += change * direction
    latents += change * shift


def move_coefficients(generator: np.random.Generator, model: Model, chain: Chain) -> None:
    """The classic draw of B given all the latents (Chib and Greenberg 1998), a term at a time.

    Nearly identical items must shift their coefficients together, which no other move does.
    """
    coefficients, items = chain.coefficients, len(chain.coefficients)
    products = np.sum([columns @ columns[items:].T for _, columns in residual_chunks(chain)], 0)
    with_residuals, with_design = products[:items], products[items:]
    units = prior_units(model, chain)
    for term in range(coefficients.shape[1]):
        own, scaled = model.beta_precision[:, term], coefficients / units[:, None]
        precision = np.diag(own[:, term])
        gradient = model.beta_shift[:, term] - np.vecdot(own, scaled)
        if model.beta_coupling.size:
            precision += model.beta_coupling[:, term, :, term]
            gradient -= np.tensordot(model.beta_coupling[:, term], scaled)
        precision = precision / np.outer(units, units) + with_design[term, term] * chain.precision
        gradient = gradient / units + chain.precision @ with_residuals[:, term]
        noise = np.linalg.cholesky(precision) @ generator.standard_normal(items)
        change = np.linalg.solve(precision, gradient + noise)
        coefficients[:, term] += change
        with_residuals -= np.outer(change, with_design[term])
