import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from sampler.diagnostics.convergence import convergence
from sampler.probit.adaptation import current_tuning
from sampler.probit.posterior import MISSING, Layout
from sampler.probit.sampler import ProbitSampler
from sampler.protocol import Acceptance, SamplingError
from tests.support.probit_chains import posterior_of, run_chains, z_scores

GENERATOR = np.random.default_rng(0)
COVARIATE = GENERATOR.standard_normal(400)
ANSWERS = GENERATOR.standard_normal((400, 4)) + COVARIATE[:, None] > 0.5
FIRST, SECOND = ANSWERS.T[:2]
REGION = np.arange(400) < 40
FIRST_HALF = np.arange(400) < 200


def beside(*columns):
    return np.column_stack([ANSWERS, *columns])


HARD = {
    "one row": posterior_of([[1, 0, 1]]),
    "more items than rows": posterior_of(ANSWERS.reshape(-1, 25)[:8]),
    "duplicate": posterior_of(beside(FIRST)),
    "mirrored": posterior_of(beside(~FIRST)),
    "nested": posterior_of(beside(FIRST & SECOND)),
    "none of these": posterior_of(beside(~ANSWERS.any(axis=1))),
    "exactly one pick each": posterior_of(np.eye(4)[np.arange(400) % 4]),
    "picked once": posterior_of(beside(np.arange(400) == 7)),
    "separated": posterior_of(beside(COVARIATE > 0), COVARIATE),
    "no picks in a region": posterior_of(beside(FIRST[::-1] & ~REGION), REGION),
    "wide and rare": posterior_of(GENERATOR.random((400, 64)) < 0.03),
    "far covariate": posterior_of([*ANSWERS, [0] * 4], [*COVARIATE, 25]),
    "collinear covariates": posterior_of(ANSWERS, COVARIATE, COVARIATE),
    "prior far from the data": posterior_of(
        ANSWERS, beta_mean=np.full((4, 1), 50), beta_variance=np.full((4, 1, 1), 1e-4), df=1e4
    ),
    "vague prior": posterior_of(ANSWERS, beta_variance=np.full((4, 1, 1), 1e12), df=3.01),
    "tiny scale": posterior_of(ANSWERS, scale=1e-12 * np.eye(4)),
    "huge scale": posterior_of(ANSWERS, scale=1e12 * np.eye(4)),
}


@pytest.mark.parametrize("name", HARD)
@pytest.mark.parametrize("is_identified", [True, False])
def test_hard_data_give_moving_finite_draws_and_latents_of_the_right_sign(name, is_identified):
    answers, design, prior, _ = HARD[name]
    posterior = HARD[name]._replace(prior=prior._replace(is_identified=is_identified))
    draws, (state,) = run_chains(posterior, 300, chains=1)
    latents = state["tiles"].swapaxes(1, 2).reshape(-1, state["tiles"].shape[1])
    assert np.isfinite(latents).all()
    assert ((latents[: len(answers), : answers.shape[1]] > 0) == answers).all()
    assert np.isfinite(draws).all()
    assert (draws.std(axis=1) > 0).all()
    assert abs(Layout(answers.shape[1], design.shape[1]).correlations(draws)).max() <= 1


@pytest.mark.parametrize(("name", "correlation"), [("duplicate", 1), ("mirrored", -1)])
def test_a_copied_item_is_perfectly_correlated_and_the_chains_still_agree(name, correlation):
    draws, _ = run_chains(HARD[name], 1500)
    assert Layout(5, 1).matrices(draws)[..., 0, 4].mean() == pytest.approx(correlation, abs=0.01)
    assert convergence(draws).rhat.max() < 1.05


def test_a_coefficient_that_is_bounded_on_one_side_mixes():
    draws, _ = run_chains(HARD["no picks in a region"], 1000)
    assert Layout(5, 2).coefficients(draws)[..., 4, 1].max() < 0
    assert convergence(draws).ess_bulk.min() > 400


def test_items_never_answered_together_keep_the_uniform_prior_of_their_correlation():
    answers = np.where(np.column_stack([FIRST_HALF, ~FIRST_HALF]), ANSWERS[:, :2], MISSING)
    draws, _ = run_chains(
        posterior_of(answers[180:220], beta_variance=np.full((2, 1, 1), 1e-8)), 1500
    )
    assert abs(z_scores(draws[..., 2:] ** [1, 2], [0, 1 / 3])).max() < 4


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("scale", [1e-100, 1e100])
def test_a_prior_past_the_range_of_float32_stops_the_chain_with_a_message(scale):
    with pytest.raises(SamplingError, match="less extreme prior"):
        run_chains(posterior_of(ANSWERS, scale=scale * np.eye(4)), 100, chains=1)


def test_coefficients_are_reported_in_the_users_units():
    posterior, units = posterior_of(ANSWERS, COVARIATE), np.array([[1, 0], [-3, 0.01]])
    plain, converted = (
        Layout(4, 2).coefficients(run_chains(posterior._replace(to_user_units=matrix), 5, 1)[0])
        for matrix in (np.eye(2), units)
    )
    np.testing.assert_allclose(converted, plain @ units, atol=1e-6)


def test_a_chain_counts_its_trajectories_after_warm_up():
    _, (state,) = run_chains(posterior_of(ANSWERS), 500, chains=1)
    proposals, accepted, non_finite = np.ravel(Acceptance.of(state))
    assert (proposals, non_finite) == (4 * 500, 0)
    assert 0.75 < accepted / proposals < 0.97


def reloaded(state):
    file = io.BytesIO()
    np.savez(file, **state)
    file.seek(0)
    return dict(np.load(file))


@pytest.mark.parametrize(("name", "is_relaxed"), [("wide and rare", True), ("nested", False)])
def test_only_a_wide_survey_has_its_latents_relaxed(name, is_relaxed):
    _, (state,) = run_chains(HARD[name], 1, chains=1)
    assert bool(current_tuning(state).relaxations) == is_relaxed


@pytest.mark.parametrize(
    "name", ["far covariate", "duplicate", "no picks in a region", "wide and rare"]
)
def test_draws_do_not_depend_on_splits_or_on_saving_the_state(name):
    posterior = HARD[name]._replace(prior=HARD[name].prior._replace(is_identified=True))

    def run(slices):
        generator, parts = np.random.default_rng(1), []
        state = ProbitSampler(posterior).start(generator, 70)
        for sweeps in slices:
            state = reloaded(state)
            parts.append(ProbitSampler(posterior).advance(state, generator, sweeps))
        return np.concatenate(parts)

    np.testing.assert_array_equal(run([150]), run([0, 1, 14, 1, 1, 30, 22, 2, 9, 70]))


def test_chains_start_apart_and_are_the_same_on_threads():
    sampler = ProbitSampler(posterior_of(ANSWERS))

    def run(seed):
        generator = np.random.default_rng(seed)
        state = sampler.start(generator, 32)
        start = state["coefficients"][:, 0] / np.sqrt(np.diag(state["covariance"]))
        return start, sampler.advance(state, generator, 100)

    with ThreadPoolExecutor(4) as threads:
        starts, draws = map(np.array, zip(*threads.map(run, range(8)), strict=True))
    np.testing.assert_array_equal(draws, [run(seed)[1] for seed in range(8)])
    assert len(np.unique(draws[:, -1, 0])) == 8
    assert starts.std(axis=0).mean() > 2 * draws[:, 32:, :4].std(axis=1).mean()
