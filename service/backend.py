"""All that routes need behind them, with the threads that run beside the API."""

import importlib
import logging
import time
from collections.abc import Callable
from typing import Annotated, TypeVar

from fastapi import Depends, Request
from threadpoolctl import threadpool_limits

from models.registry import KINDS
from runtime.problems import Problems
from runtime.settings import Settings, open_database
from service.pools import Allowance, PoolName, create_pools
from service.reports import Reports
from service.results import Results
from service.waiting import WaitingRoom
from worker.broker import Publisher, Sweeper, check_broker, create_celery
from worker.context import WorkerContext, load_kernels, usable_cores
from worker.pools import EmbeddedWorker

log = logging.getLogger(__name__)

Value = TypeVar("Value")

_COMPILING = "The kernels are being compiled. Jobs are accepted, and wait."
_FAILED_TO_COMPILE = (
    "The kernels cannot be loaded; see the log. Make room for their cache, or empty it."
)
_RETRY_SECONDS = 10


class Backend:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        celery = create_celery(settings.broker_url)
        check_broker(celery)
        self.database = open_database(settings)
        self.problems = Problems(self.database, settings)
        self.results = Results(self.database, settings, self.problems)
        self.reports = Reports(self.results)
        self.waiting_room = WaitingRoom(self.database)
        self.sweeper = Sweeper(self.database, Publisher(celery), settings.lease_seconds)
        self.why_no_kernels: str | None = _COMPILING
        self.pools = create_pools(usable_cores())
        self.json_bytes = Allowance(settings.max_json_bytes)
        self._worker = None
        if settings.broker_url is None:
            self._worker = EmbeddedWorker(
                celery, WorkerContext(settings, self.database, self.problems)
            )

    def start(self) -> None:
        threadpool_limits(1)
        if self._worker:
            self._worker.start()
        self.sweeper.start()

    def warm_up(self) -> None:
        """Load what a first request would otherwise wait for."""
        while self.why_no_kernels:
            try:
                load_kernels(*KINDS)
                self.why_no_kernels = None
            except Exception:
                self.why_no_kernels = _FAILED_TO_COMPILE
                log.exception("The kernels cannot be loaded")
                time.sleep(_RETRY_SECONDS)
        for kind in KINDS.values():
            for module in kind.slow_imports:
                importlib.import_module(module)

    def stop(self) -> None:
        self.sweeper.stop()
        if self._worker:
            self._worker.stop()
        self.reports.close()

    async def heavy(self, work: Callable[[], Value], pool: PoolName = "intake") -> Value:
        """Run a slow call within its owner's share of a pool of threads."""
        return await self.pools[pool].run(work)


async def _backend(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


async def _owner(request: Request) -> str:
    owner: str = request.state.owner
    return owner


TheBackend = Annotated[Backend, Depends(_backend)]
Owner = Annotated[str, Depends(_owner)]
