"""One attempt at one job: prepare or resume, sample in slices, checkpoint, give way or finish."""

import contextlib
import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

from models.evaluation.summary import fit_convergence
from models.problem import Fit, Problem
from models.registry import KINDS
from models.sampling import Sampling, make_plan, run_notes
from models.stored_tables import compute_records, sample_stats_record
from runtime.logs import labelled
from runtime.problems import spool
from runtime.progress import Progress
from sampler.protocol import SamplingError
from sampler.run import Run
from store import checkpoints, queue
from store.checkpoints import Checkpoint
from store.claim import Claim, Outcome
from store.errors import UNAVAILABLE, ClaimLostError, DiskFullError, QuotaError
from store.job import Status
from tabular.messages import InputError, LimitError
from worker.context import WorkerContext, load_kernels

log = logging.getLogger(__name__)

_SLICE_SECONDS = 0.2
_OVERHEAD_SHARE = 0.05  # of the time, at most, for checkpoints and likewise for changing jobs
_ALONE_SECONDS = 3  # doubled at each loss, so that a job that causes them gets to cause one alone
_OUTAGE_SECONDS = 300
# This bounds how long a cancelled job goes on, so it is far shorter than a lease.
_BEAT_SECONDS = 0.25


def run_next_job(context: WorkerContext) -> None:
    """Run the next job, and then any to which it gives way."""
    try:
        claim = _claim_next(context)
        while claim is not None:
            with labelled(job=claim.job.id):
                log.info("Attempt %d started", claim.job.attempt)
                claim = _run_claimed(context, claim)
    except ClaimLostError as lost:
        log.info("Job %s was cancelled, deleted or given to another worker", lost)
    except UNAVAILABLE:
        log.warning("The database is unavailable; the job will be offered again")


def _claim_next(context: WorkerContext) -> Claim | None:
    while not context.is_stopping:
        with contextlib.suppress(queue.WorkerReservedError):
            return queue.claim_next(context.database, context.name, context.settings.lease_seconds)
        time.sleep(_BEAT_SECONDS)
    return None


def _run_claimed(context: WorkerContext, claim: Claim) -> Claim | None:
    try:
        return _Attempt(context, claim).run()
    except SystemExit:  # a pool's child was itself sent SIGTERM
        with contextlib.suppress(ClaimLostError, *UNAVAILABLE):
            queue.hand_back(claim)
        raise
    except DiskFullError:
        if context.is_stopping:
            queue.hand_back(claim)
        else:
            claim.fail("The server's disk stayed full, so this job's results could not be stored.")
        log.error("The disk is full")
    except (ClaimLostError, *UNAVAILABLE):
        raise
    except (InputError, LimitError, QuotaError, SamplingError) as error:
        claim.fail(str(error))
        log.info("Failed")
    except Exception as error:
        claim.fail(f"An internal error ({type(error).__name__}) is in the worker's log.")
        log.exception("Failed")
    return None


class _Attempt:
    def __init__(self, context: WorkerContext, claim: Claim) -> None:
        self._context, self._claim, self._job = context, claim, claim.job
        self._sampling = Sampling.model_validate(claim.job.sampling)
        self._heartbeat = _Heartbeat(claim)
        self._seconds = claim.job.sampling_seconds  # over all attempts, for `max_seconds`
        self._sweeps = 0
        self._sweeping_seconds = self._loading_seconds = self._saving_seconds = 0.0

    def run(self) -> Claim | None:
        """Return the claim on the job to which this one gave way, if it did."""
        with self._heartbeat.beating():
            load_kernels(self._job.kind)
            started = time.monotonic()
            problem = self._context.problems.of(self._job)
            run = self._start_or_resume(problem)
            self._loading_seconds = time.monotonic() - started
            while self._sample_for_a_turn(run):
                with contextlib.suppress(*UNAVAILABLE):
                    self._save(run)
                    if (successor := queue.give_way(self._claim)) is not self._claim:
                        log.info("Gave way at %d draws", run.draws.shape[1])
                        return successor
            self._through_outage(lambda: self._save(run))
            if run.is_finished:
                outcome = self._summarise(problem, run)
                self._through_outage(lambda: self._claim.finish(outcome))
                times = time.monotonic() - started, self._sweeping_seconds
                log.info("Finished as %s in %.3f s, %.3f s of it sweeping", outcome.status, *times)
            else:
                queue.hand_back(self._claim)
                log.info("Handed back at %d draws", run.draws.shape[1])
        return None

    @property
    def _threads(self) -> int:
        return max(1, self._context.cores // max(1, self._heartbeat.jobs_on_this_worker))

    def _start_or_resume(self, problem: Problem) -> Run:
        plan = make_plan(self._sampling, problem, self._context.settings)
        sampler = KINDS[self._job.kind].sampler(problem, is_prior_only=self._job.is_prior_only)
        if self._job.draws_shape is None:
            return Run.start(sampler, plan, self._threads)
        draws = checkpoints.read_draws(self._context.database, self._job)
        log.info("Resumed at %d draws", draws.shape[1])
        with spool() as state:
            checkpoints.copy_state(self._context.database, self._job.id, state)
            return Run.resume(sampler, plan, state, draws)

    def _sample_for_a_turn(self, run: Run) -> bool:
        """True if the job should give way; false if it has finished or the worker is stopping."""
        settings = self._context.settings
        sweeps = 1
        began = last_checkpoint = time.monotonic()
        while not run.is_finished and not self._context.is_stopping:
            self._heartbeat.check()
            now = time.monotonic()
            if now - began >= self._turn_seconds and not run.is_cut_short:
                return True
            pause = max(settings.checkpoint_seconds, self._saving_seconds / _OVERHEAD_SHARE)
            if now - last_checkpoint >= pause:
                with contextlib.suppress(*UNAVAILABLE):
                    self._save(run)
                last_checkpoint = time.monotonic()
            sweeps = self._sample_a_slice(run, sweeps)
        return False

    @property
    def _turn_seconds(self) -> float:
        """A job that is slow to load and save gets longer turns, except ahead of a short job."""
        shortest_successor = self._heartbeat.shortest_successor
        if shortest_successor is None:
            return math.inf
        if self._job.runs_alone:
            return math.ldexp(_ALONE_SECONDS, self._job.losses)
        worthwhile = (self._loading_seconds + self._saving_seconds) / _OVERHEAD_SHARE
        return max(self._context.settings.checkpoint_seconds, min(worthwhile, shortest_successor))

    def _sample_a_slice(self, run: Run, sweeps: int) -> int:
        """Return how many sweeps the next slice should have."""
        max_seconds = min(self._sampling.max_seconds, self._context.settings.max_seconds)
        if self._seconds >= max_seconds and not run.is_cut_short:
            run.cut_short()
        started = time.monotonic()
        run.advance(sweeps, self._threads)
        seconds = time.monotonic() - started
        run.check_if_due(self._threads, self._heartbeat.check)
        self._sweeping_seconds += seconds
        self._seconds += time.monotonic() - started
        self._sweeps += sweeps
        needed = run.sweeps_left * self._sweeping_seconds / self._sweeps
        left = min(needed, self._sampling.max_seconds - self._seconds)
        self._heartbeat.progress = self._heartbeat.progress.after(run, left)
        return max(1, int(sweeps * min(8, _SLICE_SECONDS / max(seconds, 1e-6))))

    def _save(self, run: Run) -> None:
        started = time.monotonic()
        try:
            with spool() as state:
                run.save(state)
                self._claim.save(Checkpoint(state, run.draws, run.saved_draws, self._seconds))
        finally:
            self._saving_seconds = time.monotonic() - started
        run.saved_draws = run.draws.shape[1]

    def _summarise(self, problem: Problem, run: Run) -> Outcome:
        progress = self._heartbeat.progress = self._heartbeat.progress.at("summarising")
        kind = KINDS[self._job.kind]
        memo = {fit_convergence: run.convergence}
        fit = Fit(problem, run.draws, self._context.settings, memo, self._job.is_prior_only)
        with ThreadPoolExecutor(self._threads) as pool:
            review = pool.submit(kind.notes_on, fit)
            tables = pool.submit(compute_records, kind, fit, is_named=self._job.name is not None)
        notes = run_notes(run, self._sampling) + review.result()
        return Outcome(
            status=Status.SUCCEEDED if run.is_converged else Status.UNCONVERGED,
            progress=progress.at("finished").model_dump(),
            notes=[note.model_dump() for note in notes],
            tables=tables.result() | sample_stats_record(run.acceptance),
        )

    def _through_outage(self, write: Callable[[], None]) -> None:
        """Finished work is worth waiting for the database to come back, or to have room."""
        give_up = time.monotonic() + _OUTAGE_SECONDS
        while time.monotonic() < give_up and not self._context.is_stopping:
            with contextlib.suppress(*UNAVAILABLE):
                return write()
            time.sleep(0.5)
        return write()


class _Heartbeat:
    """Renews a claim's lease and progress, and watches the queue, however busy the attempt is."""

    def __init__(self, claim: Claim) -> None:
        self._claim = claim
        self._is_over = threading.Event()
        self.progress = Progress.model_validate(claim.job.progress).at("preparing")
        self.jobs_on_this_worker = claim.jobs_on_this_worker()
        self.shortest_successor: float | None = None

    @contextlib.contextmanager
    def beating(self) -> Iterator[None]:
        threading.Thread(target=self._beat, name="heartbeat", daemon=True).start()
        try:
            yield
        finally:
            self._is_over.set()

    def check(self) -> None:
        """Raise if the job is no longer ours."""
        if self._is_over.is_set():
            raise ClaimLostError(self._claim.job.id)

    def _beat(self) -> None:
        while not self._is_over.wait(_BEAT_SECONDS):
            try:
                self._claim.renew(self.progress.model_dump())
                self.jobs_on_this_worker = self._claim.jobs_on_this_worker()
                self.shortest_successor = queue.shortest_successor(self._claim)
            except ClaimLostError:
                self._is_over.set()
            except UNAVAILABLE:
                continue  # sampling goes on; the next beat tells whether the lease held
