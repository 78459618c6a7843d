"""The default prior, through `prepare`: known answers, invariances and calibration."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import log_ndtr

from models.probit.kind import PROBIT
from sampler.diagnostics.summaries import moments
from tests.support.fits import fit_model, predict, table
from tests.support.probit_chains import z_scores
from tests.support.surveys import heights, prepared, survey

ZERO_OF_SIX = pd.DataFrame({"region": ["A"] * 60 + ["B"] * 6, "buys": [1] * 18 + [0] * 48})


def summary_of(spec, frame):
    return table(PROBIT, fit_model(PROBIT, spec, frame), "summary").set_index("parameter")


def test_one_item_agrees_with_quadrature():
    fit = fit_model(PROBIT, {"covariates": "region"}, ZERO_OF_SIX, draws=4000)
    grid = np.stack(np.meshgrid(np.linspace(-2, 1, 151), np.linspace(-8, 4, 241)), -1)
    intercept, step = (grid := grid.reshape(-1, 2)).T
    log_density = (
        18 * log_ndtr(intercept) + 42 * log_ndtr(-intercept) + 6 * log_ndtr(-intercept - step)
    )
    log_density -= ((intercept + step * 6 / 66) / 2.5) ** 2 / 2 + (step / 1.5) ** 2 / 2
    weights = np.exp(log_density - log_density.max())
    mean = np.average(grid, 0, weights)
    assert abs(z_scores(fit.draws, mean)).max() < 4
    variance = np.average((grid - mean) ** 2, 0, weights)
    assert abs(z_scores((fit.draws - mean) ** 2, variance)).max() < 4


def test_the_baseline_does_not_change_predictions():
    frame = survey().assign(shop=["p"] * 150 + ["q"] * 45 + ["r"] * 5, height=heights())
    rows = pd.DataFrame({"shop": ["p", "q", "r"], "height": 1.8})

    def utilities(baseline):
        formula = f"C(shop, Treatment('{baseline}')) * height"
        fit = fit_model(PROBIT, {"covariates": formula}, frame)
        return fit.problem.layout.coefficients(fit.draws) @ fit.problem.design.apply(rows).T

    first, *others = map(utilities, "pqr")
    for other in others:
        for power in 1, 2:
            expected = moments(first.reshape(4, -1, 9) ** power)
            scores = z_scores(other.reshape(4, -1, 9) ** power, expected.mean, expected.mcse)
            assert abs(scores).max() < 4


def test_a_given_prior_describes_the_reported_coefficient():
    prior = {"beta_mean": [[0, 0.5]] * 3, "beta_variance": [[100, 1e-4]] * 3}
    summary = summary_of(
        {"covariates": "height", "prior": prior}, survey().assign(height=heights())
    )
    slopes = summary[summary.term == "height"]
    assert slopes["mean"].tolist() == pytest.approx([0.5] * 3, abs=0.002)
    assert slopes.sd.tolist() == pytest.approx([0.01] * 3, rel=0.05)
    assert slopes.ess_bulk.min() > 400


def test_the_published_prior_keeps_its_defaults():
    problem = prepared(survey(), prior={"form": "edwards_allenby"})
    assert problem.spec.prior.model_dump() == {
        "form": "edwards_allenby",
        "beta_mean": 0,
        "beta_variance": 100,
        "df": 4,
        "scale": 1,
        "units": "standardised",
    }
    assert not problem.posterior.prior.is_identified


def test_the_log_prior_is_that_of_uniform_correlations_and_normal_coefficients():
    problem = prepared(survey()[["tea", "jam"]].assign(height=heights()), covariates="height")
    draws = np.random.default_rng(0).uniform(-0.99, 0.99, (20, 5))
    intercepts, slopes = draws[:, 0:4:2], draws[:, 1:4:2]
    expected = stats.norm.logpdf(intercepts + slopes * heights().mean(), 0, 2.5)
    expected += stats.norm.logpdf(slopes * heights().std())
    assert np.ptp(problem.log_prior(draws) - expected.sum(axis=1)) < 1e-6


def ranks_of_the_truth(replicates, prior):
    """Simulation-based calibration (Talts and others 2018): (replicates, parameters) in [0, 1]."""
    generator, ranks = np.random.default_rng(0), []
    age, is_member = np.linspace(20, 70, 40), np.arange(40) % 8 == 0
    design = np.column_stack([np.ones(40), age, is_member])
    while len(ranks) < replicates:
        coefficients = generator.normal(0, [2.5, 1 / age.std(), 1.5], (3, 3))
        coefficients[:, 0] -= coefficients[:, 1:] @ design[:, 1:].mean(axis=0)
        covariance = stats.invwishart.rvs(4, np.eye(3), random_state=generator)
        correlation = covariance / np.sqrt(np.outer(*[np.diag(covariance)] * 2))
        errors = generator.multivariate_normal(np.zeros(3), correlation, 40)
        picks = pd.DataFrame(design @ coefficients.T + errors > 0, columns=list("abc"), dtype=int)
        if picks.nunique().min() < 2:  # choosing by the data alone leaves the ranks uniform
            continue
        frame = picks.assign(age=age, member=is_member.astype(int))
        spec = {"covariates": "age + member", "prior": prior}
        draws = fit_model(PROBIT, spec, frame, seed=len(ranks), chains=1, draws=400).pooled
        truth = np.r_[coefficients.ravel(), correlation[np.triu_indices(3, 1)]]
        ranks.append((draws < truth).mean(axis=0))
    return np.array(ranks)


def worst_score(ranks):
    """How far the ranks' means and variances are from a uniform's, in standard errors.

    The items are exchangeable, so each replicate gives one average for each term, and for pairs.
    """
    by_term = np.dstack([ranks[:, :9].reshape(-1, 3, 3), ranks[:, 9:]]) - 0.5
    errors = np.hstack([by_term.mean(axis=1), (by_term**2).mean(axis=1) - 1 / 12])
    return abs(errors.mean(axis=0) / stats.sem(errors)).max()


@pytest.mark.parametrize("replicates", [150, pytest.param(600, marks=pytest.mark.slow)])
def test_the_default_prior_is_calibrated(replicates):
    assert worst_score(ranks_of_the_truth(replicates, {})) < 3.5


def test_calibration_fails_under_another_prior():
    assert (
        worst_score(ranks_of_the_truth(150, {"beta_variance": 0.25, "units": "standardised"})) > 3.5
    )


@pytest.fixture
def faults(reference_data):
    return lambda name: pd.read_csv(reference_data / f"faults/{name}.csv")


def test_no_buyers_of_six_is_not_certainty(faults):
    fit = fit_model(PROBIT, {"covariates": "region"}, faults("zero_of_six"), draws=4000)
    step = table(PROBIT, fit, "summary").iloc[1]
    assert (step["mean"], step.sd) == pytest.approx((-1.33, 0.96), abs=0.05)
    share = predict(PROBIT, fit, "predict", [{"region": "B"}]).iloc[0]
    assert share.probability == pytest.approx(0.052, abs=0.005)
    assert share.upper == pytest.approx(0.28, abs=0.03)


def test_a_small_survey_with_covariates_invents_no_correlation(faults):
    frame = faults("vacmot250")
    spec = {"items": list(frame)[:8], "covariates": "Gender + Age + Education + Income2"}
    summary = summary_of(spec, frame)
    pair = summary[summary.item.eq("do sports") & summary.item2.eq("everything organised")].iloc[0]
    assert (pair["mean"], pair.sd) == pytest.approx((-0.07, 0.15), abs=0.02)


def test_few_plots_of_unrelated_species_converge_and_show_few_correlations(faults):
    frame = faults("few_plots")
    covariates = [name for name in frame if frame[name].nunique() > 2]
    pairs = summary_of({"covariates": " + ".join(covariates)}, frame).query("kind == 'correlation'")
    assert len(pairs) == 190
    assert ((pairs.lower > 0) | (pairs.upper < 0)).sum() <= 10
    assert pairs.ess_bulk.min() > 400


def test_birth_weights_are_not_shrunk(faults):
    spec = {"items": ["low"], "covariates": "age + lwt + C(race) + smoke + ptl + ht + ui"}
    found = summary_of(spec, faults("birthwt")).set_index("term")
    found = found.loc[["smoke", "C(race)[T.2]", "C(race)[T.3]", "ht"]]
    assert found["mean"].tolist() == pytest.approx([0.557, 0.729, 0.509, 1.043], abs=0.02)
    assert found.sd.tolist() == pytest.approx([0.233, 0.310, 0.252, 0.404], abs=0.02)
