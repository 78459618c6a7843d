"""Redraw coefficients that the answers bound on one side only.

If nobody in a region picked an item, the region's coefficient has a wall on one side and only its
prior on the other, and no one step size suits both. Shifting the latents with the coefficients
leaves the residuals as they are, so along that line the posterior is the prior, cut off where a
latent would change sign.
"""

import math
from typing import NamedTuple

import numpy as np

from sampler.probit.chain import Chain, Model, prior_units
from sampler.probit.posterior import ProbitPosterior
from sampler.probit.regression import row_prior
from sampler.protocol import Array


class Separation(NamedTuple):
    item: int
    direction: Array  # (terms,): moves none of the item's yeses, or none of its noes
    squares: float  # the sum of the squared shifts that it gives the respondents


def find_separations(posterior: ProbitPosterior) -> list[Separation]:
    separations = []
    for item, answers in enumerate(posterior.answers.T):
        for answer in 0, 1:
            rows = posterior.design[answers == answer]
            values, vectors = np.linalg.eigh(rows.T @ rows)
            for direction in vectors.T[values <= 1e-10 * values[-1]]:
                shifts = posterior.design @ direction
                # Fewer answers than terms always leave a direction; a category's spares others too.
                if (abs(shifts) < 1e-6).sum() > len(rows):
                    separations.append(Separation(item, direction, shifts @ shifts))
    return separations


def move_separation(
    generator: np.random.Generator, model: Model, chain: Chain, separation: Separation
) -> None:
    """One slice-sampling update along the separation's direction."""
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
