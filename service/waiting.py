"""Holds requests until their jobs finish. One query at a time serves all of them."""

import asyncio
import contextlib
import time

from starlette.concurrency import run_in_threadpool

from store import jobs
from store.database import Database
from store.errors import UNAVAILABLE
from store.job import Job

# Polling slows with the youngest wait, so the delay stays a small share of any job's time.
_DELAY_SHARE = 0.03
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.004, 0.05


class WaitingRoom:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: dict[asyncio.Event, str] = {}
        self._last_arrival = 0.0
        self._watcher: asyncio.Task[None] | None = None

    async def finished(self, job: Job, seconds: float) -> Job:
        """The job once it has finished, or as it stands after `seconds`."""
        if job.is_finished or seconds <= 0:
            return job
        has_finished = asyncio.Event()
        self._waiting[has_finished] = job.id
        self._last_arrival = time.monotonic()
        if self._watcher is None or self._watcher.done():
            self._watcher = asyncio.create_task(self._watch())
        try:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(has_finished.wait(), seconds)
        finally:
            del self._waiting[has_finished]
        with contextlib.suppress(*UNAVAILABLE):  # an accepted job is reported as accepted
            job = await run_in_threadpool(jobs.get, self._database, job.owner, job.id)
        return job

    async def _watch(self) -> None:
        while self._waiting:
            started = time.monotonic()
            with contextlib.suppress(*UNAVAILABLE):
                await self._release_finished()
            now = time.monotonic()
            pause = max(_DELAY_SHARE * (now - self._last_arrival), 10 * (now - started))
            await asyncio.sleep(min(max(pause, _SHORTEST_PAUSE), _LONGEST_PAUSE))

    async def _release_finished(self) -> None:
        asked = dict(self._waiting)
        unfinished = await run_in_threadpool(
            jobs.unfinished_among, self._database, set(asked.values())
        )
        for has_finished, job_id in asked.items():
            if job_id not in unfinished:
                has_finished.set()
