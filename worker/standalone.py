"""A Celery worker of its own, with one forked child per job."""

import logging
from typing import Any

from celery import signals
from threadpoolctl import threadpool_limits

from models.registry import KINDS
from runtime.database import open_database
from runtime.problems import Problems
from runtime.settings import Settings
from worker.attempt import run_next_job
from worker.broker import create_celery, on_message
from worker.kernels import load_kernels
from worker.workplace import Workplace

log = logging.getLogger(__name__)


def run_worker(settings: Settings, concurrency: int | None) -> int:
    """Work until told to stop, and return the exit code."""
    database = open_database(settings)
    database.engine.dispose()  # children must not share the parent's connections
    workplace = Workplace(settings, database, Problems(database, settings))
    slots = min(concurrency or workplace.cores, workplace.cores)
    # Before the fork: Celery kills a child that takes over four seconds to start.
    load_kernels(*KINDS)
    threadpool_limits(1)

    def hand_jobs_back(**_: Any) -> None:
        workplace.is_stopping.value = True

    def announce(**_: Any) -> None:
        log.info("Worker ready: up to %d jobs on %d cores", slots, workplace.cores)

    signals.worker_shutting_down.connect(hand_jobs_back)
    signals.worker_ready.connect(announce)
    signals.setup_logging.connect(lambda **_: None, weak=False)  # keeps our log format

    app = create_celery(settings.broker_url)
    on_message(app, lambda: run_next_job(workplace))
    worker = app.Worker(
        hostname=f"bayesd@{workplace.name}",
        pool_cls="prefork",
        concurrency=slots,
        quiet=True,
        redirect_stdouts=False,
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    )
    worker.start()
    return int(worker.exitcode or 0)
