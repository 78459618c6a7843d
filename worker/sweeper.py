"""Makes the broker follow the database: one message per queued job, and lost jobs requeued."""

import logging
import threading
import time

from runtime.logs import labelled
from store import queue
from store.database import Database
from store.errors import UNAVAILABLE
from worker.broker import UNREACHABLE, Publisher

log = logging.getLogger(__name__)

_SWEEP_SECONDS = 1


class Sweeper:
    """A thread in each API process. Requests never touch the broker, so it cannot hold them up."""

    def __init__(self, database: Database, publisher: Publisher, lease_seconds: float) -> None:
        self._database, self._publisher, self._lease_seconds = database, publisher, lease_seconds
        self._is_wanted = threading.Event()
        self._is_stopped = False
        self.broker_is_reachable = False
        self._spare_leases()

    def start(self) -> None:
        threading.Thread(target=self._keep_sweeping, name="sweeper", daemon=True).start()

    def stop(self) -> None:
        self._is_stopped = True

    def wake(self) -> None:
        self._is_wanted.set()

    def _spare_leases(self) -> None:
        """After an outage every lease looks expired, so workers get one lease to renew theirs."""
        self._next_recovery = time.monotonic() + self._lease_seconds

    def _keep_sweeping(self) -> None:
        while not self._is_stopped:
            self._is_wanted.clear()
            try:
                self._sweep()
            except UNAVAILABLE:
                log.warning("The database is unavailable")
                self._spare_leases()
            except UNREACHABLE:
                log.warning("The broker is unreachable; jobs wait in the database")
                self.broker_is_reachable = False
            except Exception:
                log.exception("A sweep failed")
            self._is_wanted.wait(_SWEEP_SECONDS)

    def _sweep(self) -> None:
        if time.monotonic() >= self._next_recovery:
            self._next_recovery = time.monotonic() + _SWEEP_SECONDS / 2
            for job in queue.recover_lost(self._database):
                with labelled(job=job.id):
                    log.warning("Attempt %d lost its worker", job.attempt)
        # Counting jobs before messages can only err towards a spare message.
        self._publisher.top_up(queue.backlog(self._database).jobs)
        self.broker_is_reachable = True
