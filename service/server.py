"""Running the API under uvicorn: for good, or for the length of one command."""

import contextlib
import logging
import socket
import sys
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path

import uvicorn

from runtime.settings import Settings
from service.app import create_app
from service.backend import Backend
from service.middleware.access import KEYLESS_OWNER, is_loopback
from store import keys

log = logging.getLogger(__name__)


def _server(backend: Backend, host: str) -> uvicorn.Server:
    config = uvicorn.Config(
        create_app(backend, is_bound_to_loopback=is_loopback(host)),
        log_config=None,
        access_log=False,
        ws="none",
        timeout_keep_alive=75,  # longer than proxies and clients keep theirs
        timeout_graceful_shutdown=3,  # held `wait` requests must not delay handing jobs back
    )
    return uvicorn.Server(config)


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    return socket.create_server((host, port), family=family, backlog=2048)


def _url(host: str, listener: socket.socket) -> str:
    return f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"


def serve(settings: Settings, host: str, port: int) -> None:
    backend = Backend(settings)
    server = _server(backend, host)
    with _listen(host, port) as listener:
        log.info("Serving at %s", _url(host, listener))
        if not is_loopback(host) and not keys.any_ever_created(backend.database):
            log.warning("Requests need a key: run `bayesd keys create --owner NAME`")
        sys.setswitchinterval(0.001)  # a quick request waits so long for each thread that computes
        backend.start()
        threading.Thread(target=backend.warm_up, name="warm-up", daemon=True).start()
        server.run([listener])


@contextlib.contextmanager
def temporary_service() -> Iterator[tuple[str, str]]:
    """Yield the address and key of a private service, which leaves nothing behind."""
    host = "127.0.0.1"
    with tempfile.TemporaryDirectory(prefix="bayesd-") as folder, _listen(host, 0) as listener:
        backend = Backend(Settings(data_dir=Path(folder), database_url=None, broker_url=None))
        key = keys.create(backend.database, KEYLESS_OWNER)
        server = _server(backend, host)
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        backend.start()
        thread.start()
        try:
            yield _url(host, listener), key
        finally:
            server.should_exit = True
            thread.join()
            backend.database.engine.dispose()
