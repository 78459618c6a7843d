"""The free coefficients' posterior at every σ, if each prior were a Gaussian site."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from sampler.protocol import Array
from sampler.regression import histogram
from sampler.regression.prior import Prior
from sampler.regression.reduction import Likelihood


class Sites(NamedTuple):
    """log site = slope·d − ½ precision·d², where d = value − anchor."""

    anchor: Array
    slope: Array
    precision: Array

    def slope_at(self, values: Array) -> Array:
        slopes: Array = self.slope - self.precision * (values - self.anchor)
        return slopes


class Gaussian(NamedTuple):
    """free = centre + u · basis. With r = (sigma/σ)², the u are independent normals:

    their precision is r·data_share + prior_share, and their mean (r − 1)·pull / precision.
    """

    centre: Array
    basis: Array
    inverse: Array  # u = (free − centre) · inverse
    data_share: Array
    prior_share: Array
    pull: Array
    sigma: float
    log_determinant: float  # of `inverse`


def combine(likelihood: Likelihood, sites: Sites, sigma: float) -> Gaussian:
    """Likelihood times sites, in the coordinates that make both diagonal."""
    scales = np.hypot(sigma, likelihood.spreads)
    design, response = (likelihood.columns / scales).T, likelihood.response / scales
    roots = np.sqrt(sites.precision)
    orthogonal, upper = np.linalg.qr(np.vstack([design, np.diag(roots)]))
    rotation = np.linalg.eigh(orthogonal[: len(design)].T @ orthogonal[: len(design)])[1]
    data, prior = np.split(orthogonal @ rotation, [len(design)])
    basis = solve_triangular(upper, rotation).T
    centre = (response @ data + (roots * sites.anchor) @ prior + basis @ sites.slope) @ basis
    data_share, prior_share = (data**2).sum(axis=0), (prior**2).sum(axis=0)
    # Data and sites pull equally hard at the centre. The weaker side has less rounding error.
    pull = np.where(
        data_share < prior_share,
        (response - design @ centre) @ data,
        -basis @ sites.slope_at(centre),
    )
    return Gaussian(
        centre,
        np.ascontiguousarray(basis),
        np.ascontiguousarray(upper.T @ rotation),
        data_share,
        prior_share,
        pull,
        float(sigma),
        float(np.log(np.abs(np.diag(upper))).sum()),
    )


def condition(gaussian: Gaussian, sigmas: Array) -> tuple[Array, Array]:
    """The free coefficients' means and the precisions of u, one row for each σ."""
    ratios = (gaussian.sigma / sigmas[:, None]) ** 2
    precisions = ratios * gaussian.data_share + gaussian.prior_share
    return gaussian.centre + (ratios - 1) * gaussian.pull / precisions @ gaussian.basis, precisions


def log_sigma_grid(
    likelihood: Likelihood, priors: Sequence[Prior], sites: Sites, gaussian: Gaussian
) -> tuple[Array, Array]:
    """The marginal of log σ under the sites, which is exact if no coefficient is free."""
    *free, sigma_prior = priors
    # A site may slope upwards for ever. It must not promise more than its prior can give.
    heights = [
        prior.log_density(np.array(at)) for prior, at in zip(free, sites.anchor, strict=True)
    ]
    # A spike gives no more than its mass, spread over the width of the marginal.
    spread_out = [prior.log_mass for prior in free] - np.log((gaussian.basis**2).sum(axis=0)) / 2
    peaks = np.minimum([prior.grid[1].max() for prior in free], spread_out)
    ceilings = np.maximum(peaks - heights, 0) + 1

    @np.errstate(all="ignore")
    def log_density(log_sigmas: Array) -> Array:
        sigmas = np.exp(log_sigmas)
        means, precisions = condition(gaussian, sigmas)
        variances = sigmas[:, None] ** 2 + likelihood.spreads**2
        residuals = likelihood.response - means @ likelihood.columns
        rises = (means - sites.anchor) * (sites.slope + sites.slope_at(means)) / 2
        values = (
            sigma_prior.log_density(sigmas)
            + (1 - likelihood.power) * log_sigmas
            - (residuals**2 / variances).sum(axis=1) / 2
            - np.log(variances[:, : likelihood.normals]).sum(axis=1) / 2
            + (np.minimum(rises, ceilings) - np.log(precisions) / 2).sum(axis=1)
        )
        return np.where(np.isfinite(values), values, -np.inf)

    points = sigma_prior.grid[0]
    nearby = np.log(gaussian.sigma) + np.linspace(-2, 2, 101)
    return histogram.refine(log_density, np.append(np.log(points[points > 1e-150]), nearby))
