"""Real `bayesd` processes, and a client for them."""

import contextlib
import io
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx
import pandas as pd
from prometheus_client.parser import text_string_to_metric_families

from tests.support.programs import eventually, free_port

ROOT = Path(__file__).parents[2]
BAYESD = [sys.executable, "-P", "-m", "service"]


def environment(settings):
    """Ours, without the developer's own settings."""
    inherited = {name: value for name, value in os.environ.items() if name[:7] != "BAYESD_"}
    ours = {f"BAYESD_{name.upper()}": str(value) for name, value in settings.items()}
    return inherited | ours | {"PYTHONPATH": str(ROOT)}


def run_command(*arguments, launcher=(), **settings):
    command = [*launcher, *BAYESD, *map(str, arguments)]
    return subprocess.run(command, env=environment(settings), capture_output=True, text=True)


class Client(httpx.Client):
    def __init__(self, url, key=None):
        headers = {"Authorization": f"Bearer {key}"} if key else None
        super().__init__(base_url=url, headers=headers, timeout=300, trust_env=False)

    def read(self, path, **params):
        return ok(self.get(path, params=params or None))

    def upload(self, content, **options):
        content = content.encode() if isinstance(content, str) else content
        # httpx takes quadratic time over one large block of bytes, but not over a file.
        with content.open("rb") if isinstance(content, Path) else io.BytesIO(content) as file:
            return ok(self.post("/v1/datasets", content=file, params=options))["id"]

    def submit(self, request):
        return ok(self.post("/v1/jobs", json=request))

    def finish(self, job):
        while job["finished_at"] is None:
            job = self.read(f"/v1/jobs/{job['id']}", wait=60)
        return job

    def fit(self, request):
        return self.finish(ok(self.post("/v1/jobs?wait=60", json=request)))

    def table(self, job, name, **params):
        return self.read(f"/v1/jobs/{job['id']}/{name}", **params)

    def draws(self, job):
        answer = self.get(f"/v1/jobs/{job['id']}/draws?format=parquet")
        return pd.read_parquet(io.BytesIO(answer.content))

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.get("/metrics").text)
        samples = (sample for family in families for sample in family.samples)
        return next(each.value for each in samples if (each.name, each.labels) == (name, labels))

    def predict(self, job, body, name="predict", **params):
        return ok(self.post(f"/v1/jobs/{job['id']}/{name}", json=body, params=params))


def ok(response):
    assert response.is_success, response.text
    return response.json()


def refusal(response, status):
    """The `detail` of a problem-details answer with this status."""
    assert response.status_code == status, response.text
    assert response.headers["Content-Type"] == "application/problem+json"
    assert response.json()["status"] == status
    return response.json()["detail"]


class Process:
    """A long-running command in a process group of its own. It can be started again.

    A `launcher` is a command that runs it, such as `env NAME=VALUE`.
    """

    def __init__(self, arguments, settings, launcher=()):
        self.arguments, self.settings, self.launcher = arguments, settings, launcher
        self._log = tempfile.NamedTemporaryFile(prefix="bayesd-log-")  # noqa: SIM115

    def __enter__(self):
        self.start()
        try:
            self.wait_until_ready()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.kill()
        self._log.close()

    @property
    def log(self):
        return Path(self._log.name).read_text()

    def start(self):
        self.process = subprocess.Popen(
            [*self.launcher, *BAYESD, *self.arguments],
            env=environment(self.settings),
            stdout=self._log,
            stderr=self._log,
            start_new_session=True,
        )

    def signal_all(self, number):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)

    def kill(self):
        self.signal_all(signal.SIGKILL)
        self.process.wait()

    def wait_until_ready(self):
        eventually(self._is_up, seconds=300)

    def _is_up(self):
        assert self.process.poll() is None, self.log
        return self.is_ready()


class Server(Process):
    def __init__(self, launcher=(), **settings):
        port = free_port()
        super().__init__(["serve", "--port", str(port)], settings, launcher)
        self.url = f"http://127.0.0.1:{port}"
        self.client = Client(self.url)
        self.workers = []

    def __exit__(self, *_):
        self.client.close()
        super().__exit__()

    def is_ready(self):
        with contextlib.suppress(httpx.TransportError):
            return self.client.get("/readyz").is_success


class Worker(Process):
    def __init__(self, *arguments, launcher=(), **settings):
        super().__init__(["worker", *arguments], settings, launcher)

    def is_ready(self):
        return "Worker ready" in self.log
