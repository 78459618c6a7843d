"""A Celery worker on threads inside the API's process, for when no broker is set."""

import threading

from celery import Celery

from worker.attempt import run_next_job
from worker.broker import on_message
from worker.workplace import Workplace


class EmbeddedWorker:
    def __init__(self, app: Celery, workplace: Workplace) -> None:
        self._app, self._workplace = app, workplace
        self._free_slots = threading.Semaphore(workplace.cores)
        on_message(app, self._run_next_job)

    def start(self) -> None:
        controller = self._app.WorkController(
            pool_cls="threads",
            concurrency=self._workplace.cores,
            without_gossip=True,
            without_heartbeat=True,
            without_mingle=True,
        )
        threading.Thread(target=controller.start, name="celery", daemon=True).start()

    def stop(self) -> None:
        """Return once the running jobs have been handed back."""
        self._workplace.is_stopping.value = True
        for _ in range(self._workplace.cores):
            self._free_slots.acquire()

    def _run_next_job(self) -> None:
        if self._free_slots.acquire(blocking=False):
            try:
                run_next_job(self._workplace)
            finally:
                self._free_slots.release()
