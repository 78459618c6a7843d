"""Awkward priors, against sums over a grid with SciPy's densities."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.models.regression.helpers import (
    assert_moments,
    fit,
    grid_moments,
    midpoints,
    simulated,
)


def two_normals(first, second, sd, log_odds=0.0):
    """A mixture, as a user would write it and as a function."""
    text = (
        f"logaddexp(-0.5 * ((value - {first}) / {sd})**2, "
        f"{log_odds} - 0.5 * ((value - {second}) / {sd})**2)"
    )
    return {"log_density": text}, lambda value: np.logaddexp(
        stats.norm.logpdf(value, first, sd), log_odds + stats.norm.logpdf(value, second, sd)
    )


def line_moments(line, log_prior, intervals, log_sigma_prior=lambda sigma: -np.log(sigma)):
    """The slope and sigma of `y ~ x`, with the flat intercept integrated out."""
    slopes, log_widths = midpoints(*intervals)
    x, y = line.x - line.x.mean(), line.y - line.y.mean()
    squares = y @ y - 2 * slopes * (x @ y) + slopes**2 * (x @ x)
    sigmas = np.geomspace(1, 3e4, 600)[:, None]
    log_likelihood = -(len(line) - 1) * np.log(sigmas) - squares / (2 * sigmas**2)
    log_weights = log_prior(slopes) + log_widths + log_sigma_prior(sigmas) + np.log(sigmas)
    return grid_moments(log_likelihood + log_weights, slopes, sigmas)


SLOPE_PRIORS = {
    "two far modes": (*two_normals(-1, 1.9, 0.01), [(-1.1, -0.9), (1.8, 2)]),
    "modes with unlike sigmas": (*two_normals(0.4, 9, 0.001, 63), [(0.39, 0.41), (8.99, 9.01)]),
    "a cusp at the data, and modes far from it": (
        {"log_density": "-((abs(value) - 150) / 2)**2"},
        lambda value: -(((abs(value) - 150) / 2) ** 2),
        [(-162, -138), (138, 162)],
    ),
    "a narrow spike on a slab": (
        {"log_density": "logaddexp(9 - 0.5 * ((value - 0.617) / 1e-4)**2, -0.5 * value**2)"},
        lambda value: np.logaddexp(9 - 0.5 * ((value - 0.617) / 1e-4) ** 2, -0.5 * value**2),
        [(-1, 0.616), (0.616, 0.618), (0.618, 2)],
    ),
    "normal, far from the data": ("normal(30, 0.5)", stats.norm(30, 0.5).logpdf, [(25, 35)]),
    "normal, tied with the data": ("normal(5, 0.48)", stats.norm(5, 0.48).logpdf, [(-2, 9)]),
    "Student, tied with the data": (
        "student_t(9, 30, 0.01)",
        stats.t(9, 30, 0.01).logpdf,
        [(-2, 29.5), (29.5, 30.5)],
    ),
    "gamma, far from the data": ("gamma(400, 10)", stats.gamma(400, 0, 0.1).logpdf, [(25, 55)]),
    "mass at a lower bound": ({"dist": "flat", "lower": 0.9}, np.zeros_like, [(0.9, 3)]),
    "mass at an upper bound": (
        {"dist": "normal(0, 0.1)", "upper": -2},
        stats.norm(0, 0.1).logpdf,
        [(-2.1, -2)],
    ),
    "mass at an edge made by NaN": (
        {"log_density": "0 * sqrt(3 * value - 2.7)"},
        np.zeros_like,
        [(0.9, 3)],
    ),
    "a cusp": (
        {"log_density": "-25 * sqrt(abs(value))"},
        lambda value: -25 * np.sqrt(abs(value)),
        [(-0.5, -0.01), (-0.01, 0.01), (0.01, 1.2)],
    ),
}


@pytest.mark.parametrize("case", SLOPE_PRIORS)
def test_an_awkward_prior_on_the_slope_gives_the_right_posterior(line, case):
    prior, log_prior, intervals = SLOPE_PRIORS[case]
    draws = fit("y ~ x", line, {"x": prior}, draws=5000).draws
    assert_moments(draws[..., 1:], *line_moments(line, log_prior, intervals))


@pytest.mark.parametrize(
    ("prior", "log_prior"),
    [
        two_normals(8, 40, 1, 17),
        ("lognormal(6, 0.05)", stats.lognorm(0.05, 0, np.exp(6)).logpdf),
        ("half_normal(0.3)", stats.halfnorm(0, 0.3).logpdf),
    ],
    ids=["two modes", "far above", "far below"],
)
def test_an_awkward_prior_on_sigma_gives_the_right_posterior(line, prior, log_prior):
    draws = fit("y ~ x", line, {"x": "laplace(0, 0.3)", "sigma": prior}, draws=5000).draws
    moments = line_moments(line, stats.laplace(0, 0.3).logpdf, [(-6, 6)], log_prior)
    assert_moments(draws[..., 1:], *moments)


@pytest.mark.parametrize(
    ("noise", "prior", "log_prior", "intervals"),
    [
        (0.0, *two_normals(-3, 5, 0.02), [(-3.2, -2.8), (4.8, 5.2)]),
        (0.05, *two_normals(-3, 5, 0.02), [(-3.2, -2.8), (4.8, 5.2)]),
        (0.0, "laplace(0, 1)", stats.laplace.logpdf, [(-10, 12)]),
        (0.3, "uniform(-1, 0.7)", np.zeros_like, [(-1, 0.7)]),
        (1.0, "student_t(8, 0, 0.15)", stats.t(8, 0, 0.15).logpdf, [(-2, 4)]),
    ],
    ids=["swapped modes", "nearly swapped modes", "a ridge", "a corner", "joint conflict"],
)
def test_two_entangled_coefficients_get_the_right_posterior(noise, prior, log_prior, intervals):
    frame = simulated(25, 2)
    frame["x1"] = frame.x0 + noise * (frame.x1 - frame.x0)
    points, log_widths = midpoints(*intervals, count=400)
    first, second = points[:, None, None], points[:, None]
    residuals = frame.y.to_numpy() - first * frame.x0.to_numpy() - second * frame.x1.to_numpy()
    each = log_prior(points) + log_widths
    log_weights = each[:, None] + each - 25 / 2 * np.log((residuals**2).sum(axis=-1))
    draws = fit("y ~ 0 + x0 + x1", frame, {"*": prior}, draws=5000).draws
    assert_moments(draws[..., :2], *grid_moments(log_weights, points[:, None], points))


@pytest.mark.parametrize(
    "prior", ["normal(1, 2)", {"log_density": "-(value - 1)**2 / 8"}], ids=["integrated", "walked"]
)
def test_more_coefficients_than_rows_fit_under_proper_priors(prior):
    frame = simulated(6, 12)
    matrix, response = frame.drop(columns="y").to_numpy(), frame.y.to_numpy()
    sigmas, _ = midpoints((0, 8), count=400)
    covariances = 4 * matrix @ matrix.T + sigmas[:, None, None] ** 2 * np.eye(6)
    surprise = response - matrix.sum(axis=1)
    log_weights = [stats.multivariate_normal.logpdf(surprise, cov=each) for each in covariances]
    log_weights += stats.halfnorm.logpdf(sigmas)
    gains = 4 * matrix.T @ np.linalg.inv(covariances)
    means, between = grid_moments(log_weights, *(1 + gains @ surprise).T, sigmas)
    within, _ = grid_moments(log_weights, *(4 - 4 * np.vecdot(gains, matrix.T)).T, 0)
    priors = {"x0": "normal(1, 2)", "*": prior, "sigma": "half_normal(1)"}
    draws = fit("y ~ 0 + .", frame, priors, draws=2000).draws
    assert_moments(draws, means, np.sqrt(between**2 + within))


def test_many_coefficients_cross_together_between_the_priors_and_the_data():
    """On orthogonal columns the coefficients are independent given sigma."""
    generator = np.random.default_rng(0)
    frame = simulated(40, 6)
    matrix = np.linalg.qr(frame.drop(columns="y"))[0] * 40**0.5
    response = matrix.sum(axis=1) * 5 + generator.normal(size=40)
    frame.loc[:] = np.column_stack([matrix, response])
    estimates = response @ matrix / 40
    points, log_widths = midpoints((-4, -0.5), (-0.5, 0.5), (0.5, 9), count=400)
    sigmas = np.geomspace(0.3, 40, 300)
    misfits = 40 * (points - estimates[:, None]) ** 2 / sigmas[:, None, None] ** 2
    weights = np.exp(stats.t.logpdf(points, 3, 0, 0.015) + log_widths - misfits / 2)
    left_over = ((response - matrix @ estimates) ** 2).sum()
    log_weights = np.log(weights.sum(axis=2)).sum(axis=1)
    log_weights -= 40 * np.log(sigmas) + left_over / (2 * sigmas**2)
    (share_near_data,), _ = grid_moments(log_weights, sigmas < 4)
    assert 0.1 < share_near_data < 0.9
    draws = fit("y ~ 0 + .", frame, {"*": "student_t(3, 0, 0.015)"}, draws=4000).draws
    assert_moments(draws[..., -1:], *grid_moments(log_weights, sigmas))


def one_slope(rows, slope):
    """Data for `y ~ 0 + x`, and a slope's log-likelihood with sigma integrated out."""
    x, errors = np.random.default_rng(0).normal(size=(2, rows))
    y = slope * x + errors
    return pd.DataFrame(
        {"x": x, "y": y}
    ), lambda value: -rows / 2 * np.log(y @ y - 2 * value * (x @ y) + value**2 * (x @ x))


def test_the_data_pull_a_sum_of_exponentials_past_where_it_underflows():
    frame, log_likelihood = one_slope(20_000, 2)
    text = "log(0.3 * exp(-(value - 1)**2 / 2e-4) + exp(-(value + 1)**2 / 2e-4) / 2)"
    slopes, _ = midpoints((1, 2))
    log_weights = log_likelihood(slopes) + stats.norm.logpdf(slopes, 1, 0.01)
    draws = fit("y ~ 0 + x", frame, {"x": {"log_density": text}}).draws
    assert_moments(draws[..., :1], *grid_moments(log_weights, slopes))


@pytest.mark.parametrize(
    ("prior", "exact", "slope", "unit"),
    [
        ("gamma(0.001, 0.001)", stats.gamma(0.001, 0, 1000), 1.2, 1),
        ("gamma(0.001, 0.001)", stats.gamma(0.001, 0, 1000), 3, 1),
        ("half_cauchy(1)", stats.halfcauchy(), 2.3, 1e8),
    ],
    ids=["below the least float", "outweighed", "in the wrong units"],
)
def test_a_spike_at_zero_and_the_data_each_get_their_share(prior, exact, slope, unit):
    frame, log_likelihood = one_slope(30, slope)
    edges = np.r_[0, np.geomspace(1e-5, 10, 3000)]
    slopes = (edges[1:] + edges[:-1]) / 2
    log_weights = log_likelihood(slopes) + np.log(-np.diff(exact.sf(edges * unit)))
    draws = fit("y ~ 0 + x", frame.assign(y=frame.y * unit), {"x": prior}, draws=5000).draws
    assert_moments(draws[..., :1] / unit, *grid_moments(log_weights, slopes))


def test_a_mode_is_found_that_wins_only_once_another_coefficient_follows():
    generator = np.random.default_rng(0)
    x = generator.normal(1, size=100)
    y = -3 + 0.4 * x + generator.normal(size=100)
    prior, log_prior = two_normals(-7.4, 1.6, 0.001)
    intercepts, _ = midpoints((-7.41, -7.39), (1.59, 1.61), count=50)
    slopes, _ = midpoints((0, 5), count=500)
    residuals = y - intercepts[:, None, None] - slopes[:, None] * x
    log_weights = log_prior(intercepts)[:, None] - 8 * slopes
    log_weights -= 50 * np.log((residuals**2).sum(axis=-1))
    priors = {"Intercept": prior, "x": "exponential(8)"}
    draws = fit("y ~ x", pd.DataFrame({"x": x, "y": y}), priors, draws=5000).draws
    assert_moments(draws[..., 1:2], *grid_moments(log_weights, slopes))


def test_dense_spikes_do_not_hold_the_chains_from_a_heavier_mode_at_the_data():
    """On orthogonal columns the coefficients are independent given sigma."""
    generator = np.random.default_rng(0)
    matrix = np.linalg.qr(generator.normal(size=(125, 25)))[0] * 125**0.5
    response = matrix.sum(axis=1) * 3 + generator.normal(size=125)
    estimates = response @ matrix / 125
    edges = 2e-4 * np.sinh(np.linspace(-12, 12, 4001))
    points = (edges[1:] + edges[:-1]) / 2
    masses = np.diff(stats.cauchy.cdf(edges, 0, 2e-4))
    sigmas = np.geomspace(0.5, 30, 200)
    squares = 125 * (points - estimates[:, None]) ** 2
    log_weights = [np.log(np.exp(-squares / (2 * each**2)) @ masses).sum() for each in sigmas]
    left_over = ((response - matrix @ estimates) ** 2).sum()
    log_weights += -125 * np.log(sigmas) - left_over / (2 * sigmas**2)
    frame = pd.DataFrame(matrix).add_prefix("x").assign(y=response)
    draws = fit("y ~ 0 + .", frame, {"*": "cauchy(0, 2e-4)"}, chains=8).draws
    assert_moments(draws[..., -1:], *grid_moments(log_weights, sigmas))
