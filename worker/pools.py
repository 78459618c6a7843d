"""The two ways to run a Celery worker: inside the API's process, or as a process of its own."""

import logging
import threading
from typing import Any

import billiard
from celery import Celery, signals
from threadpoolctl import threadpool_limits

from models.registry import KINDS
from runtime.problems import Problems
from runtime.settings import Settings, open_database
from worker.attempt import run_next_job
from worker.broker import check_broker, create_celery, on_message
from worker.context import WorkerContext, load_kernels

log = logging.getLogger(__name__)


class EmbeddedWorker:
    """Runs jobs on threads, for when no broker is set."""

    def __init__(self, app: Celery, context: WorkerContext) -> None:
        self._app, self._context = app, context
        self._free_slots = threading.Semaphore(context.cores)
        on_message(app, self._run_next_job)

    def start(self) -> None:
        controller = self._app.WorkController(
            pool_cls="threads",
            concurrency=self._context.cores,
            without_gossip=True,
            without_heartbeat=True,
            without_mingle=True,
        )
        threading.Thread(target=controller.start, name="celery", daemon=True).start()

    def stop(self) -> None:
        """Return once the running jobs have been handed back."""
        self._context.is_stopping.value = True
        for _ in range(self._context.cores):
            self._free_slots.acquire()

    def _run_next_job(self) -> None:
        if self._free_slots.acquire(blocking=False):
            try:
                run_next_job(self._context)
            finally:
                self._free_slots.release()


def run_worker(settings: Settings, concurrency: int | None) -> int:
    """Work, with a child or a thread for each job, until told to stop. Return the exit code."""
    app = create_celery(settings.broker_url)
    check_broker(app)
    database = open_database(settings)
    database.engine.dispose()  # children must not share the parent's connections
    context = WorkerContext(settings, database, Problems(database, settings))
    slots = min(concurrency or context.cores, context.cores)
    # Before the fork: Celery kills a child that takes over four seconds to start.
    load_kernels(*KINDS)
    threadpool_limits(1)

    def hand_jobs_back(**_: Any) -> None:
        context.is_stopping.value = True

    def announce(**_: Any) -> None:
        log.info("Worker ready: up to %d jobs on %d cores", slots, context.cores)

    signals.worker_shutting_down.connect(hand_jobs_back)
    signals.worker_ready.connect(announce)
    signals.setup_logging.connect(lambda **_: None, weak=False)  # keeps our log format

    on_message(app, lambda: run_next_job(context))
    worker = app.Worker(
        hostname=f"bayesd@{context.name}",
        # A spawned child, as on macOS, would have neither the context nor the kernels.
        pool_cls="prefork" if billiard.get_start_method() == "fork" else "threads",
        concurrency=slots,
        quiet=True,
        redirect_stdouts=False,
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    )
    worker.start()
    return int(worker.exitcode or 0)
