"""Posteriors that are known exactly, awkward data, and the sampler's contract."""

import io
from dataclasses import replace

import numpy as np
import pytest
from scipy import special, stats

from models.regression.log_density import translate
from sampler.diagnostics.convergence import convergence
from sampler.generalised.model import GroupTerm, Model
from sampler.generalised.sampler import GeneralisedSampler
from sampler.protocol import Acceptance
from sampler.regression.prior import Prior
from tabular.arithmetic import parse_expression
from tests.support.generalised import (
    FAMILIES,
    assert_moments,
    family_fields,
    intercepts,
    priors,
    sample,
    simulate,
    with_ones,
)


@pytest.fixture
def generator():
    return np.random.default_rng(0)


def moments(points, log_density):
    """By quadrature on an even grid. `points` has the parameters on its first axis."""
    weights = special.softmax(log_density).ravel()
    points = np.reshape(points, (-1, len(weights)))
    means = points @ weights
    return means, np.sqrt((points - means[:, None]) ** 2 @ weights)


def own_prior(text):
    return Prior(translate(parse_expression(text, "A prior"), "A prior"))


@pytest.mark.parametrize(
    "prior",
    [
        *priors("laplace(0, 0.05)", "uniform(-1, 0.2)", "cauchy(0, 0.05)", "half_normal(0.1)"),
        own_prior("logaddexp(log(300) - (value / 0.001)**2 / 2, -(value - 0.5)**2 / 2)"),
        own_prior("logaddexp(-((value - 0.2) / 0.02)**2, -((value - 0.9) / 0.02)**2)"),
    ],
    ids=["cusp", "bound", "heavy tail", "half", "spike and slab", "two modes"],
)
def test_any_prior_gives_the_exact_posterior(prior, generator):
    x = generator.normal(1, 1, 40)
    y = generator.poisson(np.exp(0.5 * x - 1))
    # Under a flat prior, the exponential of the intercept has a gamma distribution.
    slopes = np.arange(-1, 2, 1e-4) + 5e-5
    log_rates = special.logsumexp(np.outer(slopes, x), axis=1)
    density = prior.log_density(slopes) + slopes * (x @ y) - y.sum() * log_rates
    means, sds = moments([special.digamma(y.sum()) - log_rates, slopes], density)
    sds[0] = np.sqrt(sds[0] ** 2 + special.polygamma(1, y.sum()))
    model = Model("poisson", y, with_ones(x), [*priors("flat"), prior])
    assert_moments(sample(model, 10_000), means, sds)


def test_separated_data_give_the_exact_posterior():
    x = np.linspace(-2, 3, 20)
    grid = np.array(np.meshgrid(np.linspace(-25, 25, 400), np.linspace(-1, 50, 400)))
    density = special.log_expit(np.sign(x) * (grid.T @ with_ones(x).T)).sum(axis=-1).T
    means, sds = moments(grid, density - (grid**2).sum(axis=0) / 200)
    model = Model("bernoulli", x > 0, with_ones(x), priors("normal(0, 10)") * 2)
    assert_moments(sample(model, 4000), means, sds)


def test_separated_data_reach_the_tail_of_a_cauchy_prior():
    x = np.r_[-3:0, 1:4] * 1e3  # so far apart that any positive slope fits
    draws = sample(Model("bernoulli", x > 0, x[:, None], priors("cauchy(0, 2.5)")), 10_000)
    assert_moments(stats.halfcauchy.cdf(draws, scale=2.5), 0.5, 12**-0.5)


@pytest.mark.parametrize(
    ("sizes", "true_sd"),
    [([30, 40], 1), ([1, 1, 1, 2, 3, 9], 2), ([10] * 30, 0), ([3] * 8, 1e4)],
    ids=["two levels", "groups of one row", "a true sd of 0", "a huge sd"],
)
def test_a_group_sd_has_its_exact_posterior(sizes, true_sd, generator):
    levels, sizes = np.repeat(np.arange(len(sizes)), sizes), np.array(sizes)
    y = generator.normal(5, true_sd, len(sizes))[levels] + generator.normal(size=len(levels))
    averages = np.bincount(levels, y) / sizes
    logs = np.array(np.meshgrid(np.linspace(-3, 3, 300), np.linspace(-16, 14, 600)))
    sigma, sd = np.exp(logs)
    precisions = 1 / (sd[..., None] ** 2 + sigma[..., None] ** 2 / sizes)
    centre = precisions @ averages / precisions.sum(axis=-1)
    between = np.log(precisions) - precisions * (averages - centre[..., None]) ** 2
    density = (between.sum(axis=-1) - np.log(precisions.sum(axis=-1))) / 2
    density -= (len(y) - len(sizes)) * logs[0] + ((y - averages[levels]) ** 2).sum() / 2 / sigma**2
    density += stats.t.logpdf(sd / 2.5, 3) + logs[1]
    groups = [intercepts(levels)]
    model = Model("gaussian", y, np.ones((len(y), 1)), priors("flat", "jeffreys"), groups=groups)
    assert_moments(np.log(sample(model, 10_000)[..., 1:3]), *moments(logs, density))


def test_many_pairs_of_answers_give_the_exact_sd(generator):
    """The normal approximation is at its worst here."""
    pairs = generator.random((1000, 2)) < special.expit(generator.normal(0, 2, (1000, 1)))
    sds = np.linspace(1, 4, 300)
    nodes, weights = special.roots_hermitenorm(80)
    chances = stats.binom.pmf(np.arange(3)[:, None, None], 2, special.expit(np.outer(sds, nodes)))
    density = np.bincount(pairs.sum(axis=1)) @ np.log(chances @ weights)
    groups = [intercepts(np.arange(2000) // 2, "uniform(0, 10)")]
    model = Model("bernoulli", pairs.ravel(), np.zeros((2000, 0)), [], groups=groups)
    assert_moments(sample(model, 8000)[..., :1], *moments(sds, density))


def test_counts_in_the_millions_that_fit_badly_give_the_exact_posterior(generator):
    is_second = np.arange(300) % 2
    y = generator.poisson(5e6 * generator.lognormal(is_second))
    totals = np.bincount(is_second, y)
    logs, variances = special.digamma(totals) - np.log(150), special.polygamma(1, totals)
    draws = sample(Model("poisson", y, with_ones(is_second), priors("flat") * 2))
    assert_moments(draws, [logs[0], logs[1] - logs[0]], np.sqrt(np.cumsum(variances)))


def test_years_and_timestamps_give_the_exact_posterior(generator):
    years, times = generator.integers(1990, 2020, 200), generator.normal(1.7e9, 1e4, 200)
    design, y = with_ones(years, years**2, times), 1e9 + generator.normal(years / 10)
    orthogonal, triangle = np.linalg.qr(design)
    residuals = y - 1e9 - orthogonal @ (orthogonal.T @ (y - 1e9))
    means = np.linalg.solve(triangle, orthogonal.T @ y)
    sds = np.linalg.norm(np.linalg.inv(triangle), axis=1) * np.sqrt(residuals @ residuals / 194)
    draws = sample(Model("gaussian", y, design, priors(*["flat"] * 4, "jeffreys")))
    assert_moments(draws[..., :4], means, sds)


def test_a_student_t_ignores_wild_outliers(generator):
    x = generator.normal(size=300)
    y = np.where(np.arange(300) < 3, -999_999_999, generator.normal(2 * x, 0.1))
    own = priors("flat", "flat", "jeffreys", "uniform(1, 30)")
    draws = sample(Model("student_t", y, with_ones(x), own))
    assert convergence(draws).rhat.max() < 1.01
    np.testing.assert_allclose(draws.mean(axis=(0, 1))[:2], [0, 2], atol=0.03)


def test_many_correlated_slopes_converge_when_one_has_no_spread(generator):
    levels, design = generator.integers(50, size=1000), with_ones(generator.normal(size=(1000, 3)))
    effects = generator.normal(0, [1, 0.5, 0.3, 0], (50, 4))
    y = simulate("bernoulli logit", (design * effects[levels]).sum(axis=1), [], generator)
    group = GroupTerm(levels, 50, design, priors("half_student_t(3, 2.5)") * 4, lkj=1)
    draws = sample(Model("bernoulli", y, design, priors("normal(0, 2.5)") * 4, groups=[group]))
    assert convergence(draws).ess_bulk.min() > 400


def grouped_model(name, generator):
    x, inner = generator.normal(size=90), np.arange(90) % 12
    y = simulate(name, x + inner / 12, FAMILIES[name], generator)
    own = "normal(0, 3)" if name.startswith("ordinal") else "gamma(2, 1)"
    slopes = GroupTerm(inner, 12, with_ones(x), priors("half_normal(1)") * 2, lkj=1)
    return Model(
        response=y,
        design=np.column_stack([x, inner / 6]),
        priors=priors("laplace(0, 1)", "normal(0, 1)", *[own] * len(FAMILIES[name])),
        groups=[slopes, intercepts(inner // 4)],
        **family_fields(name, 90),
    )


def test_a_row_that_counts_twice_is_two_rows(generator):
    model, counts = grouped_model("negative_binomial", generator), np.arange(90) // 7 % 3
    rows = np.repeat(np.arange(90), counts)
    groups = [
        replace(each, levels=each.levels[rows], design=each.design[rows]) for each in model.groups
    ]
    repeated = replace(
        model, response=model.response[rows], design=model.design[rows], groups=groups
    )
    expected = sample(repeated, 20_000, seed=1)[..., :6]
    draws = sample(replace(model, counts=counts), 1500)[..., :6]
    assert_moments(draws, expected.mean(axis=(0, 1)), expected.std(axis=(0, 1)))


@pytest.mark.parametrize("terms", [0, 1, 2])
@pytest.mark.parametrize("name", FAMILIES)
def test_draws_do_not_depend_on_pauses_or_on_saving(name, terms, generator):
    model = grouped_model(name, generator)
    model = replace(model, groups=model.groups[:terms])
    sampler, generator = GeneralisedSampler(model), np.random.default_rng(1)
    whole = sampler.advance(sampler.start(generator, 100), generator, 160)

    generator, parts = np.random.default_rng(1), []
    state = sampler.start(generator, 100)
    for sweeps in (1, 0, 17, 1, 56, 1, 24, 3, 57):
        np.savez(file := io.BytesIO(), **state)
        state = dict(np.load(io.BytesIO(file.getvalue())))
        parts.append(GeneralisedSampler(model).advance(state, generator, sweeps))
    np.testing.assert_array_equal(np.vstack(parts), whole)
    proposals, accepted, non_finite = Acceptance.of(state)
    assert proposals == 60 * max(terms, 1)
    assert 0.5 < accepted / proposals <= 1
    assert non_finite == 0


def test_equal_seeds_agree_and_no_two_chains_coincide(generator):
    model = grouped_model("poisson", generator)
    draws = sample(model, 10)
    np.testing.assert_array_equal(sample(model, 10), draws)
    assert len(np.unique([draws[:, 0, 0], sample(model, 10, seed=1)[:, 0, 0]])) == 8
