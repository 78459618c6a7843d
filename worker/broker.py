"""The Celery app. Its one message means "claim the next job", so duplicates are harmless."""

from collections.abc import Callable
from typing import Any

from celery import Celery
from kombu.exceptions import KombuError
from redis import RedisError

TASK = "bayesd.run_next_job"
QUEUE = "bayesd"
UNREACHABLE = (KombuError, RedisError, OSError)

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
    app = Celery("bayesd", set_as_current=False)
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


def on_message(app: Celery, handle: Callable[[], None]) -> None:
    app.set_default()  # where a pool's threads look the task up

    @app.task(name=TASK, shared=False)  # type: ignore[untyped-decorator]
    def run_next_job() -> None:
        handle()


class Publisher:
    """One connection for waking workers. It fails fast, and reconnects on the next call."""

    def __init__(self, app: Celery) -> None:
        self._app = app
        self._connection = self._connect()

    def _connect(self) -> Any:
        options = self._app.conf.broker_transport_options | {"max_retries": 0}
        return self._app.connection_for_write(transport_options=options)

    def top_up(self, wanted: int) -> None:
        """Publish until the broker holds this many messages."""
        try:
            depth = self._connection.default_channel.queue_declare(QUEUE).message_count
            for _ in range(wanted - depth):
                self._app.send_task(TASK, connection=self._connection)
        except UNREACHABLE:
            self._connection.collect()
            self._connection = self._connect()
            raise
