"""The Celery app, and the sweeper that keeps its queue in step with the database.

The one message means "claim the next job", so a lost or doubled one does no harm.
"""

import logging
import os
import ssl
import threading
import time
from collections.abc import Callable
from typing import Any

from celery import Celery
from kombu.exceptions import KombuError
from redis import AuthenticationError, RedisError, ResponseError

from runtime.logs import labelled
from store import queue
from store.database import Database
from store.errors import UNAVAILABLE

log = logging.getLogger(__name__)

TASK = "bayesd.run_next_job"
QUEUE = "bayesd"
UNREACHABLE = (KombuError, RedisError, OSError)

_SWEEP_SECONDS = 1
_EMBEDDED: dict[str, Any] = {
    "broker_url": "memory://localhost",
    "broker_transport_options": {"polling_interval": 0.01},
    "task_acks_late": True,  # so that only a free thread takes a message
}
_SHARED: dict[str, Any] = {
    # A late acknowledgement would re-run a healthy task after Redis's visibility timeout.
    "worker_disable_prefetch": True,
    # Without these, publishing to a frozen Redis blocks for most of a minute.
    "broker_transport_options": {"socket_timeout": 3, "socket_connect_timeout": 3},
}


def create_celery(broker_url: str | None) -> Celery:
    # Celery ranks these above an app's own settings, and they are meant for some other project.
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]
    app = Celery("bayesd", set_as_current=False)
    if broker_url and broker_url.startswith("rediss:"):
        app.conf.broker_use_ssl = {"ssl_cert_reqs": ssl.CERT_REQUIRED}
    app.conf.update(
        {"broker_url": broker_url, **_SHARED} if broker_url else _EMBEDDED,
        # Remote control's traffic is how a fully busy worker notices that Redis went away.
        worker_enable_remote_control=bool(broker_url),
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        task_default_queue=QUEUE,
        task_ignore_result=True,
        task_publish_retry=False,
        worker_prefetch_multiplier=1,
        worker_hijack_root_logger=False,
    )
    return app


def check_broker(app: Celery) -> None:
    """Raise if the broker is set up wrongly. One that is only down can be waited for."""
    try:
        with _connect(app) as connection:
            connection.default_channel.queue_declare(QUEUE)
    except UNREACHABLE as error:
        cause: BaseException | None = error
        while cause is not None:
            if isinstance(cause, AuthenticationError | ResponseError | ssl.SSLError):
                raise ConnectionError(f"BAYESD_BROKER_URL cannot be used: {error}") from None
            cause = cause.__cause__ or cause.__context__
        log.warning("The broker is unreachable: %s", error)


def _connect(app: Celery) -> Any:
    options = app.conf.broker_transport_options | {"max_retries": 0}
    return app.connection_for_write(transport_options=options)


def on_message(app: Celery, handle: Callable[[], None]) -> None:
    app.set_default()  # where a pool's threads look the task up

    @app.task(name=TASK, shared=False)  # type: ignore[untyped-decorator]
    def run_next_job() -> None:
        handle()


class Publisher:
    """One connection for waking workers. It fails fast, and reconnects on the next call."""

    def __init__(self, app: Celery) -> None:
        self._app = app
        self._connection = _connect(app)

    def top_up(self, wanted: int) -> None:
        """Publish until the broker holds this many messages."""
        try:
            depth = self._connection.default_channel.queue_declare(QUEUE).message_count
            for _ in range(wanted - depth):
                self._app.send_task(TASK, connection=self._connection)
        except UNREACHABLE:
            self._connection.collect()
            self._connection = _connect(self._app)
            raise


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
