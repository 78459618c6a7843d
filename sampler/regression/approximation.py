"""Approximations to the posterior, from which the moves propose. They are fitted before sampling.

Expectation propagation (Minka 2001) replaces each free coefficient's prior by a Gaussian *site*.
The *cavity* is what the data and the other sites say of that coefficient, and the *tilted* density
is the cavity times the true prior. Each site is moved until the Gaussian's marginal has the tilted
density's mean and variance. Every move is accepted against the exact posterior, so a poor
approximation costs time and never correctness.

Throughout, `priors` are those of the free coefficients, then σ's.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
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
_MOST_MODES = 8  # each costs a fit
_APART = 4  # in sds


class Approximation(NamedTuple):
    gaussian: Gaussian
    # An overdispersed marginal of each free coefficient; that of log σ; each tilted density.
    histograms: Histograms
    slopes: Array  # (free, free): row k is the regression of all coefficients on coefficient k
    sites: Sites
    # The σ that suits a coefficient's value is proportional to hypot(value − centre, width).
    ridge_centre: Array
    ridge_width: Array


class _Cavity(NamedTuple):
    sites: Sites  # what the data and the other sites say of each coefficient
    variance: Array  # of its marginal so far, at whose mean the sites are anchored


class _Tilted(NamedTuple):
    """Each field is (free, points): a grid for each coefficient, and log-densities on it."""

    points: Array
    log_prior: Array
    log_density: Array  # of the prior times the cavity


class _Iterate(NamedTuple):
    """Where expectation propagation stands."""

    sites: Sites
    gaussian: Gaussian
    log_sigma: tuple[Array, Array]  # a grid, and the marginal log-density on it
    cavity: _Cavity
    tilted: _Tilted


def approximate(likelihood: Likelihood, priors: Sequence[Prior]) -> tuple[Approximation, ...]:
    """Two: one fitted from the data, and one on the heaviest mode that the first one misses."""
    primary = _fit(likelihood, priors, from_priors=False)
    if len(priors) == 1:
        return primary, primary
    from_priors = _fit(likelihood, priors, from_priors=True)
    elsewhere = [
        other
        for other in (from_priors, *_one_per_mode(likelihood, priors))
        if _distance(primary.gaussian.centre, other.gaussian) > _APART
    ]
    return primary, max(
        elsewhere,
        key=lambda other: _log_mass(likelihood, priors, other.gaussian),
        default=from_priors,
    )


def _distance(point: Array, gaussian: Gaussian) -> float:
    return float(np.linalg.norm((point - gaussian.centre) @ gaussian.inverse))


def _one_per_mode(likelihood: Likelihood, priors: Sequence[Prior]) -> Iterator[Approximation]:
    """Hold one prior to one of its modes, and let the other parameters settle around it."""
    held = [(index, mode) for index, prior in enumerate(priors) for mode in prior.separate_modes]
    for index, mode in held if len(held) <= _MOST_MODES else []:
        with suppress(SamplingError):  # the data rule this mode out
            confined = [*priors[:index], mode, *priors[index + 1 :]]
            yield _fit(likelihood, confined, from_priors=False)


def _log_mass(likelihood: Likelihood, priors: Sequence[Prior], gaussian: Gaussian) -> float:
    """Laplace's estimate of the posterior mass around the centre, up to a constant."""
    point = np.append(gaussian.centre, gaussian.sigma)
    scales = np.hypot(gaussian.sigma, likelihood.spreads)
    residuals = (likelihood.response - gaussian.centre @ likelihood.columns) / scales
    return float(
        sum(prior.log_density(at) for prior, at in zip(priors, point, strict=True))
        + (1 - likelihood.power) * np.log(gaussian.sigma)
        - np.log(scales[: likelihood.normals]).sum()
        - residuals @ residuals / 2
        - gaussian.log_determinant
    )


def _fit(likelihood: Likelihood, priors: Sequence[Prior], *, from_priors: bool) -> Approximation:
    """Start from the data and span all modes, or start from the priors and keep to one.

    The two starts find different modes when priors and data disagree.
    """
    sites, gaussian, log_sigma, cavity, tilted = _propagate(likelihood, priors, from_priors)
    freedom = max(likelihood.power + likelihood.normals - gaussian.data_share.sum(), 1)
    centre, width = _ridge(cavity, freedom)
    # With σ unknown the cavity has Student's tails, where a far mode may lie.
    distances = np.hypot(tilted.points - centre[:, None], width[:, None])
    heavy_tailed = tilted.log_prior - (freedom + 1) * np.log(distances)
    histograms = _histograms(priors[:-1], tilted, heavy_tailed, log_sigma)
    covariance = gaussian.basis.T @ gaussian.basis
    slopes = covariance / np.diag(covariance)[:, None]
    return Approximation(gaussian, histograms, slopes, sites, centre, width)


def _propagate(likelihood: Likelihood, priors: Sequence[Prior], from_priors: bool) -> _Iterate:
    """Update all the sites at once, and σ with them, until the tilted moments settle."""
    free = priors[:-1]
    sites = _first_sites(free)
    sigma = _first_sigma(likelihood, sites, from_priors)
    if not from_priors:
        sites = _negligible(sites, likelihood, sigma)
    previous: tuple[Array, Array] | None = None
    for _ in range(_ITERATIONS):
        gaussian = combine(likelihood, sites, sigma)
        log_sigma = log_sigma_grid(likelihood, priors, sites, gaussian)
        if not np.isfinite(log_sigma[1]).any():
            raise SamplingError("The prior on sigma allows no value that the data could have.")
        if previous or not from_priors:
            sigma = float(np.exp(histogram.quantiles(*log_sigma, [0.5])[0]))
        cavity = _cavity(gaussian, sites, sigma)
        tilted = _tilt(free, cavity)
        iterate = _Iterate(sites, gaussian, log_sigma, cavity, tilted)
        matched = _main_mode(tilted) if from_priors else tilted.log_density
        mean, variance = histogram.moments(tilted.points, matched)
        if not free or (previous and _is_settled(previous, mean, variance)):
            break
        is_near = previous is not None and abs(np.log(sigma / gaussian.sigma)) < 0.5
        sites = _updated(sites, cavity.sites, mean, variance, _DAMPING if is_near else 1)
        previous = mean, variance
    return iterate


def _histograms(
    priors: Sequence[Prior], tilted: _Tilted, heavy_tailed: Array, log_sigma: tuple[Array, Array]
) -> Histograms:
    """An overdispersed marginal mixes the tilted density, its heavy-tailed form and the prior."""
    is_proper = np.array([prior.is_proper for prior in priors], bool)
    own = np.where(is_proper[:, None], tilted.log_prior, heavy_tailed)
    close, *wider = (
        histogram.log_heights(tilted.points, each)
        for each in (tilted.log_density, heavy_tailed, own)
    )
    overdispersed = np.logaddexp.reduce([close, *wider]) - np.log(3)
    return histogram.pack(
        [*tilted.points, log_sigma[0], *tilted.points],
        [*overdispersed, histogram.log_heights(*log_sigma), *close],
    )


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


def _negligible(sites: Sites, likelihood: Likelihood, sigma: float) -> Sites:
    """Sites that say next to nothing beside the data, however narrow the priors are."""
    of_data = ((likelihood.columns / np.hypot(sigma, likelihood.spreads)) ** 2).sum(axis=1)
    ceiling = np.where(of_data > 0, 1e-6 * of_data, np.inf)
    return sites._replace(precision=np.minimum(1e-12 * sites.precision, ceiling))


def _main_mode(tilted: _Tilted) -> Array:
    """Each log-density, less whatever a deep valley parts from the mode at its 60% quantile."""
    points, _, values = tilted
    cumulative = np.cumsum(histogram.cell_masses(points, values), axis=1)
    inside = (cumulative > 0.6).argmax(axis=1, keepdims=True)
    top = np.take_along_axis(np.maximum(values[:, :-1], values[:, 1:]), inside, axis=1)
    valleys = np.cumsum(values < top - 20, axis=1)
    first, last = (np.take_along_axis(valleys, inside + end, axis=1) for end in (0, 1))
    return np.where((valleys >= first) & (valleys <= last), values, -np.inf)


def _cavity(gaussian: Gaussian, sites: Sites, sigma: float) -> _Cavity:
    (mean,), (precisions,) = condition(gaussian, np.array([sigma]))
    variance = (1 / precisions) @ gaussian.basis**2
    precision = np.maximum(1 / variance - sites.precision, 1e-10 / variance)
    return _Cavity(Sites(mean, -sites.slope_at(mean), precision), variance)


def _tilt(priors: Sequence[Prior], cavity: _Cavity) -> _Tilted:
    if not priors:
        return _Tilted(*np.zeros((3, 0, 2)))
    mean, slope, precision = (part[:, None] for part in cavity.sites)
    around_marginal = mean + _OFFSETS * np.sqrt(cavity.variance)[:, None]
    around_cavity = mean + slope / precision + _OFFSETS / np.sqrt(precision)
    own = histogram.stack_padded([prior.grid[0] for prior in priors])
    points = np.sort(np.hstack([own, around_marginal, around_cavity]), kind="stable")
    points = np.clip(points, own[:, :1], own[:, -1:])
    values = np.array([prior.log_density(row) for prior, row in zip(priors, points, strict=True)])
    with np.errstate(over="ignore"):
        log_cavity = (points - mean) * (slope - precision * (points - mean) / 2)
        return _Tilted(points, values, values + log_cavity)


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
