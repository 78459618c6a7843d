"""A job that fails in a worker."""

from runtime.problems import Problems
from runtime.settings import Settings
from store import jobs, queue
from store.claim import Outcome
from store.job import Status
from worker.attempt import run_next_job
from worker.context import WorkerContext


def test_it_ends_with_a_plain_error_and_does_not_move_latest(database, submit):
    older = submit(name="weekly")
    queue.claim_next(database, "worker", 60).finish(Outcome(Status.SUCCEEDED, {}, [], {"a": "[]"}))
    newer = submit(name="weekly")  # of a kind that no worker knows
    run_next_job(WorkerContext(Settings(), database, Problems(database, Settings())))

    newer = jobs.get(database, newer.owner, newer.id)
    assert newer.status == Status.FAILED
    assert newer.error == "An internal error (KeyError) is in the worker's log."
    assert jobs.latest(database, older.owner, "weekly").id == older.id
