"""The loop that runs chains, on a sampler simple enough to predict."""

import io
from dataclasses import dataclass, replace

import numpy as np
import pytest

from models.sampling import Sampling, run_notes
from sampler.plan import Plan
from sampler.protocol import Acceptance, SamplingError
from sampler.run import Run

PLAN = Plan(chains=4, seed=1, warmup=10, thin=1, draws=None, target_ess=400, room=10**6)


@dataclass
class Autoregression:
    """The first parameter is an AR(1) series, and the second is the same for all chains."""

    memory: float = 0.0
    spread_of_starts: float = 0.0
    counts_sweeps: bool = False
    parameter_count = 2
    dtype = np.dtype(float)

    def start(self, generator, warmup):
        centre = generator.normal(0, self.spread_of_starts)
        return {"centre": np.array([centre]), "last": np.zeros(2)}

    def advance(self, state, generator, sweeps):
        draws, last = np.empty((sweeps, 2)), state["last"]
        for sweep, noise in enumerate(generator.normal(size=sweeps)):
            last[:] = self.memory * last[0] + noise, last[1] + self.counts_sweeps
            draws[sweep] = last[0] + state["centre"][0], last[1]
        return draws


class LateArrival(Autoregression):
    """The four chains are five deviations off for 700, 1,400, 2,100 and 2,800 sweeps."""

    def start(self, generator, warmup):
        (chain,) = generator.bit_generator.seed_seq.spawn_key
        return super().start(generator, warmup) | {"wait": np.array([700 * (chain + 1)])}

    def advance(self, state, generator, sweeps):
        draws = super().advance(state, generator, sweeps)
        draws[: max(0, state["wait"][0]), 0] += 5
        state["wait"] -= sweeps
        return draws


def finished(run, sweeps=10**6, threads=1):
    while not run.is_finished:
        run.advance(sweeps, threads)
        run.check_if_due(threads)
    return run


class Overflowing(Autoregression):
    """Every tenth trajectory overflows, and the others are accepted."""

    def advance(self, state, generator, sweeps):
        for counts, share in zip(Acceptance.of(state), (1, 0.9, 0.1), strict=True):
            counts += share * sweeps
        return super().advance(state, generator, sweeps)


@pytest.mark.parametrize(
    ("sampler", "codes"), [(Overflowing(), ["non_finite_trajectories"]), (Autoregression(), [])]
)
def test_overflowing_trajectories_are_counted_across_a_restart_and_noted(sampler, codes):
    run = Run.start(sampler, PLAN)
    run.advance(500)
    run = finished(reloaded(run, sampler, PLAN))
    sweeps = (run.warmup + run.draws.shape[1]) * len(codes)
    np.testing.assert_allclose(run.acceptance, np.outer([1, 0.9, 0.1], [sweeps] * 4))
    assert [note.code for note in run_notes(run, Sampling())] == codes


def reloaded(run, sampler, plan):
    file = io.BytesIO()
    run.save(file)
    file.seek(0)
    return Run.resume(sampler, plan, file, run.draws.copy())


def test_a_quick_sampler_stops_at_the_minimum_and_a_constant_raises_no_alarm():
    run = finished(Run.start(Autoregression(), PLAN))
    assert run.draws.shape == (4, 1000, 2)
    assert run.is_converged


def test_a_slow_sampler_goes_on_and_is_thinned():
    run = finished(Run.start(Autoregression(0.99), PLAN))
    assert run.is_converged
    assert run.convergence.ess_bulk[0] >= 400
    assert run.thin > 1
    assert 1000 <= run.draws.shape[1] <= 4000


def test_chains_that_settle_late_lose_their_early_draws():
    run = finished(Run.start(LateArrival(), PLAN))
    assert run.is_converged
    assert 1000 < run.warmup < 10_000
    assert run.draws[..., 0].mean() == pytest.approx(0, abs=0.1)


def test_a_fixed_run_keeps_its_early_draws():
    run = finished(Run.start(LateArrival(), replace(PLAN, draws=8000)))
    assert (run.warmup, run.draws.shape[1]) == (PLAN.warmup, 8000)


def test_a_fixed_warmup_stays():
    run = finished(Run.start(LateArrival(), replace(PLAN, is_warmup_fixed=True)))
    assert (run.warmup, run.was_slow_to_settle) == (PLAN.warmup, False)


def test_chains_that_disagree_do_not_converge():
    run = finished(Run.start(Autoregression(spread_of_starts=1), replace(PLAN, draws=2000)))
    assert not run.is_converged


@pytest.mark.parametrize("sampler", [Autoregression(0.99), LateArrival()])
def test_slices_threads_and_interruptions_leave_the_draws_alone(sampler):
    run = Run.start(sampler, PLAN)
    slices = np.random.default_rng(0)
    while not run.is_finished:
        run = reloaded(run, sampler, PLAN)
        run.advance(int(slices.integers(1, 900)), threads=3)
        run.check_if_due(threads=3)
    np.testing.assert_array_equal(run.draws, finished(Run.start(sampler, PLAN)).draws)


@pytest.mark.parametrize(("room", "kept"), [(6, [13, 16, 19, 22, 25, 28]), (2, [19, 28])])
def test_warmup_and_thinning_keep_the_right_sweeps(room, kept):
    plan = replace(PLAN, thin=3, draws=6, room=room)
    run = finished(Run.start(Autoregression(counts_sweeps=True), plan), sweeps=4)
    assert run.draws[0, :, 1].tolist() == kept


def test_the_draws_marked_as_saved_never_change():
    for plan, cut_at in (PLAN, None), (replace(PLAN, thin=100), 550), (PLAN, 13):
        run, saved = Run.start(LateArrival(), plan), np.empty((4, 0, 2))
        while not run.is_finished:
            run.advance(cut_at or 500)
            run.check_if_due()
            saved = np.hstack([saved[:, : run.saved_draws], run.draws[:, run.saved_draws :]])
            np.testing.assert_array_equal(saved, run.draws)
            run.saved_draws = saved.shape[1]
            if cut_at and not run.is_cut_short:
                run.cut_short()
        assert run.was_slow_to_settle == (cut_at is None)


def test_a_run_that_was_cut_short_goes_back_to_its_thinning():
    sampler, plan = Autoregression(), replace(PLAN, thin=100, draws=20)
    run = Run.start(sampler, plan)
    run.advance(300)
    run.cut_short()
    run = finished(reloaded(finished(run), sampler, plan))
    assert (run.thin, run.draws.shape[1]) == (100, 20)


def test_a_long_run_that_meets_its_new_target_keeps_all_its_draws():
    run = finished(Run.start(Autoregression(), replace(PLAN, draws=6000)))
    assert finished(reloaded(run, Autoregression(), PLAN)).draws.shape[1] == 6000


def test_a_run_cut_short_is_never_converged():
    run = Run.start(Autoregression(), replace(PLAN, target_ess=10))
    run.advance(900)
    run.cut_short()
    assert finished(run).draws.shape[1] == 890
    assert not run.is_converged


def test_a_value_that_is_not_finite_stops_the_run():
    with pytest.raises(SamplingError):
        finished(Run.start(Autoregression(np.nan), PLAN))
