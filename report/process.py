"""Figures are drawn in another process: matplotlib holds the GIL, and is not safe in threads."""

import gc
import os
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from typing import Any

from report.charts import Chart, Heading, ImageFormat

_IDLE_SECONDS = 120


class DrawingProcess:
    """It starts with the first figure, and ends when it has been idle for a while."""

    def __init__(self) -> None:
        self._pool: Any = None
        self._lock = threading.Lock()

    def draw(
        self, chart: Chart, heading: Heading, image_format: ImageFormat
    ) -> Callable[[], bytes]:
        """Start drawing. The answer is a call that waits for the image."""
        started = self._submit(chart, heading, image_format)

        def finish() -> bytes:
            try:
                return started.result()
            except BrokenExecutor:  # the process was killed; submitting again replaces the pool
                return self._submit(chart, heading, image_format).result()

        return finish

    def close(self) -> None:
        with self._lock:
            if self._pool:
                self._pool.shutdown()
            self._pool = None

    def _submit(self, *arguments: Any) -> Future[bytes]:
        with self._lock:
            self._pool = self._pool or _new_pool()
            try:
                image: Future[bytes] = self._pool.submit(_render, *arguments)
            except BrokenExecutor:
                self._pool = _new_pool()
                image = self._pool.submit(_render, *arguments)
            return image


def _new_pool() -> Any:
    import loky  # unlike the standard pool, it ends idle processes

    return loky.ProcessPoolExecutor(
        max_workers=1,  # a second would cost as much time to start as it saves, and 75 MB
        timeout=_IDLE_SECONDS,
        initializer=_set_up,
        initargs=(os.getpid(),),
        env={"OPENBLAS_NUM_THREADS": "1", "MPLBACKEND": "agg"},
    )


def _set_up(server: int) -> None:
    # A signal to the whole process group is for the server, which then closes the pool.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_end_with, args=[server], daemon=True).start()
    # Collecting garbage among all that an import makes would only slow the first figures.
    gc.disable()
    import report.drawing.image  # noqa: F401

    gc.freeze()
    gc.enable()


def _end_with(server: int) -> None:
    """A killed server cannot close its pool."""
    while os.getppid() == server:
        time.sleep(0.5)
    os._exit(0)


def _render(chart: Chart, heading: Heading, image_format: ImageFormat) -> bytes:
    from report.drawing.image import render

    return render(chart, heading, image_format)
