"""Draws from the prior alone, against the distributions that they should have."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from models.probit.kind import PROBIT
from models.problem import Fit
from models.regression.kind import REGRESSION
from tabular.limits import Limits
from tabular.messages import InputError

X, Z = np.random.default_rng(0).normal([[50], [0]], [[10], [1]], (2, 60))
FRAME = pd.DataFrame({"x": X, "z": Z, "g": np.arange(60) % 6, "y": np.arange(60) % 4})
FRAME = FRAME.assign(a=FRAME.y % 2, b=FRAME.y // 2, c=1 * (FRAME.g > 1))


def prior_sampler(kind, **spec):
    problem = kind.prepare(kind.spec.model_validate({"kind": kind.name, **spec}), FRAME, Limits())
    return problem, kind.sampler(problem, is_prior_only=True)


def chain(sampler, *parts):
    generator = np.random.default_rng(1)
    state = sampler.start(generator, 0)
    return np.vstack([sampler.advance(state, generator, sweeps) for sweeps in parts])


def prior_draws(kind, **spec):
    problem, sampler = prior_sampler(kind, **spec)
    draws = chain(sampler, 10_000)
    return pd.DataFrame(draws.astype(float), columns=Fit(problem, draws).parameters.parameter)


def assert_follows(values, distribution):
    assert stats.kstest(values, distribution.cdf).pvalue > 1e-3


def lkj(eta, size):
    shape = eta - 1 + size / 2
    return stats.beta(shape, shape, -1, 2)


def test_any_proper_prior_is_drawn_from():
    priors = {
        "Intercept": "normal(1000, 0.01)",
        "x": {"log_density": "-1.5 * log(1 + value**2)"},
        "z": {"dist": "laplace(0, 2)", "lower": 1},
        "sigma": "gamma(0.5, 3)",
    }
    draws = prior_draws(REGRESSION, formula="y ~ x + z", priors=priors)
    assert_follows(draws["Intercept"], stats.norm(1000, 0.01))
    assert_follows(draws["x"], stats.t(2, scale=0.5**0.5))
    assert_follows(draws["z"], stats.expon(1, 2))
    assert_follows(draws["sigma"], stats.gamma(0.5, scale=1 / 3))


def test_a_family_s_defaults_hold_beside_a_given_prior_and_group_terms():
    priors = {"x": "uniform(1, 2)", "sd": "half_normal(2)", "cor": "lkj(3)"}
    formula = "a ~ x + z + (1 + z | g)"
    draws = prior_draws(
        REGRESSION, formula=formula, family="bernoulli", link="probit", priors=priors
    )
    centre = draws["Intercept"] + draws["x"] * X.mean() + draws["z"] * Z.mean()
    assert_follows(centre, stats.norm(0, 2.5))
    assert_follows(draws["z"] * Z.std(), stats.norm())
    correlation = draws["cor[g, Intercept, z]"]
    assert_follows(correlation, lkj(3, 2))
    first, second = (draws[f"effect[g, 2, {t}]"] / draws[f"sd[g, {t}]"] for t in ("Intercept", "z"))
    assert_follows(first, stats.norm())
    assert_follows((second - correlation * first) / np.sqrt(1 - correlation**2), stats.norm())


def test_cut_points_are_the_order_statistics_of_their_prior():
    draws = prior_draws(REGRESSION, formula="y ~ 1", family="ordinal", link="probit")
    for rank, name in enumerate(draws, 1):
        assert_follows(stats.norm.cdf(draws[name] / 2.5), stats.beta(rank, 4 - rank))


def test_the_probit_s_default_prior_is_on_the_reported_scale():
    draws = prior_draws(PROBIT, items=["a", "b", "c"], covariates="x")
    assert_follows(draws["beta[b, x]"] * X.std(), stats.norm())
    assert_follows(draws["beta[b, Intercept]"] + draws["beta[b, x]"] * X.mean(), stats.norm(0, 2.5))
    for pair in "a, b", "b, c":
        assert_follows(draws[f"rho[{pair}]"], stats.uniform(-1, 2))


def test_the_published_prior_is_divided_by_the_latents_deviations():
    scale = [[2, 1], [1, 3]]
    prior = {"form": "edwards_allenby", "df": 6, "scale": scale}
    draws = prior_draws(PROBIT, items=["a", "b"], prior=prior)
    covariances = stats.invwishart(6, scale).rvs(10_000, random_state=0)
    sds = np.sqrt(np.diagonal(covariances, axis1=1, axis2=2))
    intercepts = stats.norm(0, 10).rvs(10_000, random_state=1) / sds[:, 1]
    assert stats.ks_2samp(draws["beta[b, Intercept]"], intercepts).pvalue > 1e-3
    assert stats.ks_2samp(draws["rho[a, b]"], covariances[:, 0, 1] / sds.prod(axis=1)).pvalue > 1e-3


def test_draws_do_not_depend_on_how_they_are_asked_for():
    _, sampler = prior_sampler(PROBIT, items=["a", "b"])
    np.testing.assert_array_equal(chain(sampler, 100), chain(sampler, 1, 40, 0, 59))


def test_improper_priors_are_named():
    with pytest.raises(InputError, match="'Intercept', 'sigma' have flat or improper"):
        prior_sampler(REGRESSION, formula="y ~ x", priors={"x": "normal(0, 1)"})
