"""Figures are drawn in other processes: matplotlib holds the GIL, and is not safe in threads."""

import gc
import os
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from typing import Any

from service.report.charts import Chart, Heading, ImageFormat

_MOST_PROCESSES = 2
_IDLE_SECONDS = 120


class Studio:
    """Its processes start with the first figure, and end when they have been idle for a while."""

    def __init__(self) -> None:
        self._pool: Any = None

    def draw(
        self, chart: Chart, heading: Heading, image_format: ImageFormat
    ) -> Callable[[], bytes]:
        """Start drawing. The answer is a call that waits for the image."""
        started = self._submit(chart, heading, image_format)

        def finish() -> bytes:
            try:
                return started.result()
            except BrokenExecutor:  # a process was killed, perhaps for memory while it was idle
                return self._submit(chart, heading, image_format).result()

        return finish

    def _submit(self, chart: Chart, heading: Heading, image_format: ImageFormat) -> Future[bytes]:
        import loky

        # This is the same pool each time, unless one of its processes has been killed.
        self._pool = pool = loky.get_reusable_executor(
            min(_MOST_PROCESSES, max(1, loky.cpu_count() // 2)),  # the rest compute the tables
            timeout=_IDLE_SECONDS,
            initializer=_set_up,
            initargs=(os.getpid(),),
            env={"OPENBLAS_NUM_THREADS": "1", "MPLBACKEND": "agg"},
        )
        image: Future[bytes] = pool.submit(_render, chart, heading, image_format)
        return image

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown()


def _set_up(server: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the server, which then closes us
    threading.Thread(target=_end_with, args=[server], daemon=True).start()
    # Collecting garbage among all that an import makes would only slow the first figures.
    gc.disable()
    import service.report.drawing.image  # noqa: F401

    gc.freeze()
    gc.enable()


def _end_with(server: int) -> None:
    """A killed server cannot close its pool."""
    while os.getppid() == server:
        time.sleep(0.5)
    os._exit(0)


def _render(chart: Chart, heading: Heading, image_format: ImageFormat) -> bytes:
    from service.report.drawing.image import render

    return render(chart, heading, image_format)
