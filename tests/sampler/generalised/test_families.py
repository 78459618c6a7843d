"""Each family's kernel against SciPy."""

import numpy as np
import pytest
from scipy import special, stats

from sampler.compiled.jit import kernel
from sampler.compiled.lanes import WIDTH
from sampler.generalised.families import DENSITY, SCORE, log_normaliser, set_densities
from sampler.generalised.model import Model
from sampler.generalised.posterior import lay_out, pad
from tests.support.generalised import FAMILIES, family_fields, log_densities, priors, simulate

ROWS = 50
GENERATOR = np.random.default_rng(0)
PREDICTOR, OTHER, COUNTS = (
    GENERATOR.normal(size=ROWS),
    np.linspace(-2, 2, ROWS),
    np.arange(ROWS) / 9,
)


@kernel
def run_family(outcome, parameters, rows):
    slopes = np.zeros((len(parameters), WIDTH))
    set_densities(outcome, parameters, rows, 0, rows.shape[1], slopes)
    return log_normaliser(outcome, parameters, slopes), slopes


def evaluate(name, response, predictor, parameters, counts=None):
    """The log-likelihood up to a constant, and its slopes in the predictor and the parameters."""
    count, flat = len(response), priors("flat") * (1 + len(parameters))
    fields = family_fields(name, count)
    design = np.arange(1.0, count + 1)[:, None]
    model = Model(response=response, design=design, priors=flat, counts=counts, **fields)
    rows = pad(np.array([predictor] * 3, float))
    normaliser, slopes = run_family(lay_out(model)[0].outcome, np.array(parameters, float), rows)
    return rows[DENSITY].sum() + normaliser, rows[SCORE, :count], slopes.sum(axis=1)


@pytest.mark.parametrize(("name", "parameters"), FAMILIES.items())
def test_the_density_and_its_slopes_match_scipy(name, parameters):
    parameters = np.array(parameters)
    response = simulate(name, PREDICTOR, parameters, np.random.default_rng(1))

    def expected(predictor, parameters):
        return COUNTS * log_densities(name, response, predictor, parameters)

    density, scores, slopes = evaluate(name, response, PREDICTOR, parameters, COUNTS)
    other_density, _, _ = evaluate(name, response, OTHER, 1.4 * parameters, COUNTS)
    gain = expected(PREDICTOR, parameters).sum() - expected(OTHER, 1.4 * parameters).sum()
    assert density - other_density == pytest.approx(gain, rel=1e-6)
    rises = expected(PREDICTOR + 1e-5, parameters) - expected(PREDICTOR - 1e-5, parameters)
    np.testing.assert_allclose(scores, rises / 2e-5, rtol=1e-5, atol=1e-5)
    units = np.ones_like(parameters) if name.startswith("ordinal") else parameters
    for slope, step in zip(slopes, np.diag(1e-5 * units), strict=True):
        rise = expected(PREDICTOR, parameters + step) - expected(PREDICTOR, parameters - step)
        assert slope == pytest.approx(rise.sum() / 2e-5, rel=1e-4)


@pytest.mark.parametrize("distance", [10, 40, 1000])
@pytest.mark.parametrize("name", ["bernoulli logit", "bernoulli probit", "ordinal probit"])
def test_a_row_far_on_the_wrong_side_keeps_its_density(name, distance):
    log_cdf = special.log_ndtr if name.endswith("probit") else special.log_expit
    cuts = [0.0] * name.startswith("ordinal")
    density, scores, _ = evaluate(name, np.array([1, 0]), [-distance, distance], cuts)
    assert density == pytest.approx(2 * log_cdf(-distance), rel=1e-5)
    assert scores[0] == -scores[1] > 0.99


def test_counts_in_the_billions_keep_their_digits():
    response, step = np.full(1000, 5e9), 1e-6
    peak, beside = (
        evaluate("poisson", response, np.log(response) + each, [])[0] for each in (0, step)
    )
    assert peak - beside == pytest.approx(response.sum() * step**2 / 2, abs=0.01)


@pytest.mark.parametrize("huge", [1e12, 1e30])
def test_huge_parameters_give_the_limiting_family(huge):
    counts = np.arange(ROWS) % 7
    limit = stats.poisson.logpmf(counts, np.exp(PREDICTOR)) + special.gammaln(counts + 1)
    density, _, _ = evaluate("negative_binomial", counts, PREDICTOR, [huge])
    assert density == pytest.approx(limit.sum(), abs=1e-6)
    density, _, _ = evaluate("student_t", OTHER, PREDICTOR, [2, huge])
    assert density == pytest.approx(evaluate("gaussian", OTHER, PREDICTOR, [2])[0], abs=1e-6)
