"""All that the moves know of the posterior's shape, found before any chain starts.

The sites are fitted by expectation propagation (Minka, 2001). A guide only shapes proposals:
every move is accepted or rejected against the exact posterior.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sampler.protocol import Array, SamplingError
from sampler.regression import histogram
from sampler.regression.gaussian import Gaussian, Sites, combine, condition, log_sigma_grid
from sampler.regression.histogram import Histograms
from sampler.regression.prior import Prior
from sampler.regression.reduction import Likelihood

_ITERATIONS = 20
_DAMPING = 0.6
_SETTLED = 0.05
_OFFSETS = 1.5 * np.sinh(np.linspace(-7, 7, 71))  # in sds: close at the centre, and far-reaching


class Guide(NamedTuple):
    gaussian: Gaussian
    # A generous marginal of each free coefficient; that of log σ; a close one of each coefficient.
    histograms: Histograms
    slopes: Array  # (free, free): row k is the regression of all coefficients on coefficient k
    sites: Sites
    # The σ that suits a coefficient's value is proportional to hypot(value − centre, width).
    ridge_centre: Array
    ridge_width: Array


class _Cavity(NamedTuple):
    sites: Sites  # what the data and the other sites say of each coefficient
    variance: Array  # of its marginal so far, at whose mean the sites are anchored


def fit_guide(likelihood: Likelihood, priors: Sequence[Prior], *, from_priors: bool) -> Guide:
    """Start from the data and span all modes, or start from the priors and keep to one.

    `priors` are those of the free coefficients, then σ's. The two starts find different modes
    when priors and data disagree.
    """
    free = priors[:-1]
    sites = _first_sites(free)
    sigma = _first_sigma(likelihood, sites, from_priors)
    if not from_priors:
        sites = _faint(sites, likelihood, sigma)
    before: tuple[Array, Array] | None = None
    for remaining in reversed(range(_ITERATIONS)):
        gaussian = combine(likelihood, sites, sigma)
        log_sigmas, values = log_sigma_grid(likelihood, priors, sites, gaussian)
        if not np.isfinite(values).any():
            raise SamplingError("The prior on sigma allows no value that the data could have.")
        if before or not from_priors:
            sigma = float(np.exp(histogram.quantiles(log_sigmas, values, [0.5])[0]))
        cavity = _cavity(gaussian, sites, sigma)
        points, prior, tilted = _tilt(free, cavity)
        mean, variance = histogram.moments(
            points, _main_mode(points, tilted) if from_priors else tilted
        )
        if not remaining or not free or (before and _is_settled(before, mean, variance)):
            break
        is_near = before is not None and abs(np.log(sigma / gaussian.sigma)) < 0.5
        sites = _updated(sites, cavity.sites, mean, variance, _DAMPING if is_near else 1)
        before = mean, variance

    freedom = max(likelihood.power + likelihood.normals - gaussian.data_share.sum(), 1)
    centre, width = _ridge(cavity, freedom)
    # With σ unknown the cavity has Student's tails, where a far mode may lie.
    heavy = prior - (freedom + 1) * np.log(np.hypot(points - centre[:, None], width[:, None]))
    own = np.where(np.array([each.is_proper for each in free], bool)[:, None], prior, heavy)
    parts = [histogram.log_heights(points, each) for each in (tilted, heavy, own)]
    heights = np.logaddexp.reduce(parts) - np.log(len(parts))
    histograms = histogram.pack(
        [*points, log_sigmas, *points],
        [*heights, histogram.log_heights(log_sigmas, values), *parts[0]],
    )
    covariance = gaussian.basis.T @ gaussian.basis
    slopes = covariance / np.diag(covariance)[:, None]
    return Guide(gaussian, histograms, slopes, sites, centre, width)


def _first_sites(priors: Sequence[Prior]) -> Sites:
    anchor, precision = np.zeros((2, len(priors)))
    for index, prior in enumerate(priors):
        if prior.is_proper:
            # Off the median, which may fall between two equal modes.
            low, anchor[index], high = histogram.quantiles(*prior.grid, [0.16, 0.6, 0.84])
            precision[index] = (2 / max(high - low, 1e-100)) ** 2
    return Sites(anchor, np.zeros_like(anchor), precision)


def _first_sigma(likelihood: Likelihood, sites: Sites, from_priors: bool) -> float:
    residuals = likelihood.response - sites.anchor @ likelihood.columns
    size = np.linalg.norm(residuals if from_priors else residuals[-1:])
    return float((size or np.linalg.norm(residuals) or 1) / np.sqrt(max(likelihood.power, 1)))


def _faint(sites: Sites, likelihood: Likelihood, sigma: float) -> Sites:
    """Sites that say next to nothing beside the data, however narrow the priors are."""
    of_data = ((likelihood.columns / np.hypot(sigma, likelihood.spreads)) ** 2).sum(axis=1)
    ceiling = np.where(of_data > 0, 1e-6 * of_data, np.inf)
    return sites._replace(precision=np.minimum(1e-12 * sites.precision, ceiling))


def _main_mode(points: Array, values: Array) -> Array:
    """Each row, less whatever a deep valley parts from the mode at its 60% quantile."""
    inside = (np.cumsum(histogram.cell_masses(points, values), axis=1) > 0.6).argmax(axis=1)[
        :, None
    ]
    top = np.take_along_axis(np.maximum(values[:, :-1], values[:, 1:]), inside, axis=1)
    valleys = np.cumsum(values < top - 20, axis=1)
    first, last = (np.take_along_axis(valleys, inside + end, axis=1) for end in (0, 1))
    return np.where((valleys >= first) & (valleys <= last), values, -np.inf)


def _cavity(gaussian: Gaussian, sites: Sites, sigma: float) -> _Cavity:
    (mean,), (precisions,) = condition(gaussian, np.array([sigma]))
    variance = (1 / precisions) @ gaussian.basis**2
    precision = np.maximum(1 / variance - sites.precision, 1e-10 / variance)
    return _Cavity(Sites(mean, -sites.slope_at(mean), precision), variance)


def _tilt(priors: Sequence[Prior], cavity: _Cavity) -> tuple[Array, Array, Array]:
    """A grid for each coefficient; on it the log prior, and the log of prior times cavity."""
    if not priors:
        return np.zeros((0, 2)), np.zeros((0, 2)), np.zeros((0, 2))
    mean, slope, precision = (part[:, None] for part in cavity.sites)
    around_marginal = mean + _OFFSETS * np.sqrt(cavity.variance)[:, None]
    around_cavity = mean + slope / precision + _OFFSETS / np.sqrt(precision)
    own = histogram.stack_padded([prior.grid[0] for prior in priors])
    points = np.sort(np.hstack([own, around_marginal, around_cavity]), kind="stable")
    points = np.clip(points, own[:, :1], own[:, -1:])
    values = np.array([prior.log_density(row) for prior, row in zip(priors, points, strict=True)])
    with np.errstate(over="ignore"):
        return points, values, values + (points - mean) * (slope - precision * (points - mean) / 2)


def _updated(sites: Sites, cavity: Sites, mean: Array, variance: Array, step: float) -> Sites:
    """Move towards the sites that give each marginal this mean and variance."""
    precision = np.maximum(1 / variance - cavity.precision, 1e-6 / variance)
    return Sites(
        mean,
        (1 - step) * sites.slope_at(mean) - step * cavity.slope_at(mean),
        (1 - step) * sites.precision + step * precision,
    )


def _is_settled(before: tuple[Array, Array], mean: Array, variance: Array) -> bool:
    shifts = np.abs(mean - before[0]) / np.sqrt(variance) + np.abs(np.log(variance / before[1]))
    return bool(shifts.max() < _SETTLED)


def _ridge(cavity: _Cavity, freedom: float) -> tuple[Array, Array]:
    mean, slope, precision = cavity.sites
    unexplained = np.maximum(freedom - slope**2 / precision, freedom / 100)
    return mean + slope / precision, np.sqrt(unexplained / precision)
