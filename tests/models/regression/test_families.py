import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

from models.regression.families import FAMILIES

PREDICTOR = np.array([[[-1.0, 0.3, 2.0]], [[0.5, -3.0, 1.0]]])  # (draws, 1, rows)
TRIALS = np.array([4.0, 1.0, 9.0])
OWN = np.array([[0.7, 5.0], [1.5, 8.0]])
FIRST, SECOND = OWN.T[:, :, None, None]
MEAN = np.exp(PREDICTOR)
CASES = {
    ("gaussian", "identity"): stats.norm(PREDICTOR, FIRST),
    ("student_t", "identity"): stats.t(SECOND, PREDICTOR, FIRST),
    ("bernoulli", "logit"): stats.bernoulli(special.expit(PREDICTOR)),
    ("bernoulli", "probit"): stats.bernoulli(special.ndtr(PREDICTOR)),
    ("binomial", "logit"): stats.binom(TRIALS.astype(int), special.expit(PREDICTOR)),
    ("poisson", "log"): stats.poisson(MEAN),
    ("negative_binomial", "log"): stats.nbinom(FIRST, FIRST / (FIRST + MEAN)),
}


def assert_draws_follow(name, link, own):
    many = FAMILIES[name](PREDICTOR.repeat(5000, 0), own.repeat(5000, 0), link, TRIALS)
    values = many.rvs(np.random.default_rng(0))
    for statistic, mean, variance in [
        (values, many.mean(), many.var()),
        (values <= 0, below := many.cdf(np.array(0)), below * (1 - below)),
    ]:
        errors = ((statistic - mean) / np.sqrt(variance)).reshape(2, 5000, -1).mean(axis=1)
        assert np.abs(errors).max() < 4.5 / np.sqrt(5000)


@pytest.mark.parametrize(("name", "link"), CASES)
def test_a_family_equals_scipys_distribution(name, link):
    ours, theirs = FAMILIES[name](PREDICTOR, OWN, link, TRIALS), CASES[name, link]
    assert_allclose(ours.mean(), theirs.mean())
    assert_allclose(ours.var(), theirs.var())
    for value in (-1, 0, 1, 4, 20):
        assert_allclose(ours.cdf(np.full(3, value)), theirs.cdf(value))
    values = np.array([0, 1, 1 if name == "bernoulli" else 7])
    expected = theirs.logpmf(values) if ours.is_discrete else theirs.logpdf(values)
    assert_allclose(ours.log_density(values), expected)
    assert_draws_follow(name, link, OWN)


@pytest.mark.parametrize(("link", "errors"), [("logit", stats.logistic), ("probit", stats.norm)])
def test_an_ordinal_answer_is_an_interval_of_a_latent_value(link, errors):
    cuts = OWN - 1
    ours = FAMILIES["ordinal"](PREDICTOR, cuts, link)
    at_most = errors.cdf(cuts.T[:, :, None, None] - PREDICTOR)
    chances = np.diff(at_most, axis=0, prepend=0, append=1)
    for code, category in enumerate(ours.categories()):
        assert_allclose(category.mean(), chances[code], atol=1e-15)
        assert_allclose(np.exp(ours.log_density(np.full(3, code))), chances[code], atol=1e-15)
        assert_allclose(ours.cdf(np.array(code)), chances[: code + 1].sum(axis=0))
    assert_allclose(ours.var(), chances[1] + 4 * chances[2] - (chances[1] + 2 * chances[2]) ** 2)
    assert_draws_follow("ordinal", link, cuts)


def test_a_likelihood_far_in_the_tail_stays_finite():
    far = FAMILIES["ordinal"](np.array([[[-50.0, 50.0]]]), np.array([[-1.0, 1.0]]), "probit")
    assert_allclose(far.log_density(np.ones(2)), stats.norm.logsf(49))
