"""A server to fit models on: one that runs elsewhere, or a temporary one."""

import contextlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from typing import Any, Self

import pandas as pd

from bayesd.connection import Connection, in_path
from bayesd.errors import BayesdError
from bayesd.fit import Fit
from bayesd.tables import Dataset, Table, Uploadable, sent, upload

SAMPLING_FIELDS = frozenset(
    {"chains", "draws", "max_seconds", "prior_only", "seed", "target_ess", "thin", "warmup"}
)
_SILENCE_SECONDS = 30


class Server:
    """Made by `connect` or `local`. Use it in a `with` block, or call `close`."""

    def __init__(self, connection: Connection, resources: contextlib.ExitStack) -> None:
        self._connection, self._resources = connection, resources
        self.url = connection.url

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """A temporary server stops, and its jobs go with it."""
        self._resources.close()

    def regression(self, formula: str, data: Table, **options: Any) -> Fit:
        """Fit a formula, such as `y ~ x + (1 | g)`. The options are those of `fit`."""
        return self.fit("regression", data, formula=formula, **options)

    def probit(self, data: Table, **options: Any) -> Fit:
        """Fit a multivariate probit to yes/no answers. The options are those of `fit`."""
        return self.fit("probit", data, **options)

    def fit(
        self,
        kind: str,
        data: Table,
        *,
        name: str | None = None,
        read: Mapping[str, Any] | None = None,
        sampling: Mapping[str, Any] | None = None,
        wait: bool = True,
        allow_unconverged: bool = False,
        progress: bool = True,
        **fields: Any,
    ) -> Fit:
        """Fit a model of any kind. Interrupting the wait cancels the job.

        Args:
            kind: The kind of model.
            data: A DataFrame, a file's path, an uploaded dataset, or a dict of columns.
            name: `latest(name)` finds the newest job of this name that succeeded.
            read: How to read the data, such as `{"missing": "-99"}`.
            sampling: The job's `sampling`, whose fields may also be keywords of their own.
            wait: Whether to block until the job has ended, as `Fit.wait` does.
            allow_unconverged: Whether to return a job that has not converged, rather than raise.
            progress: Whether to show a progress bar in a terminal or a notebook.
            fields: Those of `sampling`, such as `seed`, and of the job's `model`.
        """
        model = {key: value for key, value in fields.items() if key not in SAMPLING_FIELDS}
        sampling = {**(sampling or {}), **{key: fields[key] for key in fields if key not in model}}
        request = {"name": name, "model": {"kind": kind, **model}, "sampling": sampling}
        fit = self.submit(request, data, read=read)
        if wait:
            fit.wait(
                allow_unconverged=allow_unconverged, progress=progress, cancel_on_interrupt=True
            )
        return fit

    def submit(
        self, request: Mapping[str, Any], data: Table, *, read: Mapping[str, Any] | None = None
    ) -> Fit:
        """Start a job that is written as the API takes it, and do not wait."""
        with sent(self._connection, data, read or {}, keep=True) as given:
            return Fit(self._connection, self._connection.start_job("jobs", {**request, **given}))

    def upload(self, data: Uploadable, **read: Any) -> Dataset:
        """Store a DataFrame or a file once, for several fits. The keywords say how to read it."""
        return upload(self._connection, data, read)

    def job(self, job_id: str) -> Fit:
        """A job as it stands, finished or not."""
        job = self._connection.request("GET", f"jobs/{in_path(job_id)}").json()
        return Fit(self._connection, job)

    def latest(self, name: str) -> Fit:
        """The newest job of this name that succeeded. It stays that job when a newer one does."""
        answer = self._connection.request("GET", f"latest/{in_path(name)}/notes")
        return self.job(answer.headers["X-Job-Id"])

    def compare(self, *fits: Fit | str) -> pd.DataFrame:
        """Rank fits, or jobs' ids, by how well they predict observations that are left out."""
        ids = [fit.id if isinstance(fit, Fit) else fit for fit in fits]
        return self._connection.table("compare", {"job": ids})


def connect(
    url: str, key: str | None = None, *, outage_seconds: float = 120, **httpx_options: Any
) -> Server:
    """Use a running server. A wrong address or key raises here.

    Args:
        url: Its address, such as `http://localhost:8000`.
        key: Its API key. The default is the environment's `BAYESD_API_KEY`.
        outage_seconds: For how long a later request is sent again while the server is down.
        httpx_options: For `httpx.Client`, such as `verify` or `proxy`.
    """
    key = key or os.environ.get("BAYESD_API_KEY")
    connection = Connection(url, key, outage_seconds=outage_seconds, **httpx_options)
    with contextlib.ExitStack() as resources:
        resources.callback(connection.close)
        connection.request("GET", "jobs", {"limit": 1}, seconds=_SILENCE_SECONDS, retry=False)
        return Server(connection, resources.pop_all())


def local() -> Server:
    """Start a private server, which keeps nothing once it is closed or Python exits.

    This needs the `bayesd` distribution, which holds both the server and this client.
    """
    with contextlib.ExitStack() as resources:
        url, key = resources.enter_context(_temporary_server())
        # No proxy can reach it, and nothing would start it again.
        connection = Connection(url, key, outage_seconds=0, trust_env=False)
        resources.callback(connection.close)
        return Server(connection, resources.pop_all())


@contextlib.contextmanager
def _temporary_server() -> Iterator[list[str]]:
    """Its address and key. In a process of its own, it leaves the user's threads and logs alone."""
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(
            [sys.executable, "-P", "-m", "service", "temporary"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            start_new_session=True,  # an interrupt is for the fit, not for the server
        ) as process,
    ):
        assert process.stdout
        if not (announcement := process.stdout.readline()):
            process.wait()
            log.seek(0)
            raise BayesdError(
                "The local server did not start. It comes with the distribution `bayesd`; "
                f"`bayesd-client` alone can only `connect`. It said: {log.read().strip()}"
            )
        try:
            yield announcement.split()
        finally:
            process.communicate("stop\n")
