"""Keeps a claim's lease and progress fresh, whatever the attempt is busy with."""

import contextlib
import threading
from collections.abc import Iterator

from runtime.progress import Progress
from store.claim import Claim
from store.errors import UNAVAILABLE, ClaimLostError

# This bounds how long a cancelled job goes on, so it is far shorter than a lease.
_BEAT_SECONDS = 0.25


class Heartbeat:
    def __init__(self, claim: Claim) -> None:
        self._claim = claim
        self._is_over = threading.Event()
        self.progress = Progress.model_validate(claim.job.progress).at("preparing")
        self.jobs_on_this_worker = claim.jobs_on_this_worker()

    @contextlib.contextmanager
    def beating(self) -> Iterator[None]:
        threading.Thread(target=self._beat, name="heartbeat", daemon=True).start()
        try:
            yield
        finally:
            self._is_over.set()

    def check(self) -> None:
        """Raise if the job is no longer ours."""
        if self._is_over.is_set():
            raise ClaimLostError(self._claim.job.id)

    def _beat(self) -> None:
        while not self._is_over.wait(_BEAT_SECONDS):
            try:
                self._claim.renew(self.progress.model_dump())
                self.jobs_on_this_worker = self._claim.jobs_on_this_worker()
            except ClaimLostError:
                self._is_over.set()
            except UNAVAILABLE:
                continue  # sampling goes on; the next beat tells whether the lease held
