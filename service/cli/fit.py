"""`bayesd fit`: a client of the API, whether the server is remote or its own."""

import contextlib
import json
import logging
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import httpx

from service.cli.display import print_job, print_table, progress_bar
from service.cli.startup import CommandError, quick_imports

_MAIN_TABLES: dict[str, tuple[str, ...]] = {"probit": ("rates", "correlations")}
_POLL_SECONDS = 0.25
_OUTAGE_SECONDS = 120


class _OutageError(CommandError):
    """The server, or a proxy before it, says to try again later."""


def fit_file(
    file: Path,
    read_options: list[tuple[str, str]],
    request: dict[str, Any],
    url: str | None,
    out: Path | None,
) -> bool:
    """Whether the job succeeded."""
    if out:
        out.mkdir(parents=True, exist_ok=True)  # a bad folder should fail before the fit
    with _client(url) as client:
        with file.open("rb") as content:
            dataset = client.post(
                "/v1/datasets", content=content, params=tuple(read_options)
            ).json()
        body = json.dumps(request | {"dataset": dataset["id"]})
        job = client.post("/v1/jobs", content=body).json()
        if url:
            print(f"Job {job['id']}", flush=True)
        job = _follow(client, job)
        has_results = job["status"] in ("succeeded", "unconverged")
        if has_results:
            for name in _MAIN_TABLES.get(job["model"]["kind"], ("summary",)):
                print_table(name, client.get(f"/v1/jobs/{job['id']}/{name}").json())
        print_job(job)
        if has_results and out:
            _save(client, job, out)
            print(f"Saved in {out}")
    return bool(job["status"] == "succeeded")


@contextlib.contextmanager
def _client(url: str | None) -> Iterator[httpx.Client]:
    with contextlib.ExitStack() as stack:
        key, is_remote = os.environ.get("BAYESD_API_KEY"), url is not None
        if url is None:
            with quick_imports():
                from runtime.logs import configure_logs
                from service.server import temporary_service

            configure_logs(logging.ERROR)
            url, key = stack.enter_context(temporary_service())
        try:
            yield stack.enter_context(
                httpx.Client(
                    base_url=url,
                    headers={"Authorization": f"Bearer {key}"} if key else None,
                    timeout=httpx.Timeout(None, connect=10),
                    trust_env=is_remote,  # our own server is never behind a proxy
                    event_hooks={"response": [_raise_refusal]},
                )
            )
        except (httpx.TransportError, httpx.InvalidURL) as error:
            raise CommandError(f"Cannot reach {url}: {error}") from error


def _raise_refusal(response: httpx.Response) -> None:
    if response.is_success:
        return
    response.read()
    error = _OutageError if response.status_code in (502, 503, 504) else CommandError
    if response.headers.get("Content-Type") == "application/problem+json":
        raise error(response.json()["detail"])
    raise error(f"{response.url} answered {response.status_code}. Is it a bayesd server?")


def _follow(client: httpx.Client, job: dict[str, Any]) -> dict[str, Any]:
    address = f"/v1/jobs/{job['id']}"
    try:
        with progress_bar() as show:
            while job["finished_at"] is None:
                show(job["progress"])
                job = _poll(client, address).json()
    except KeyboardInterrupt:
        client.post(f"{address}/cancel")
        raise
    return job


def _poll(client: httpx.Client, address: str) -> httpx.Response:
    """A job outlives a restart of its server, so this does too."""
    give_up = time.monotonic() + _OUTAGE_SECONDS
    while True:
        try:
            return client.get(address, params={"wait": _POLL_SECONDS})
        except (httpx.TransportError, _OutageError):
            if time.monotonic() > give_up:
                raise
            time.sleep(1)


def _save(client: httpx.Client, job: dict[str, Any], out: Path) -> None:
    address = f"/v1/jobs/{job['id']}"
    names = [table["name"] for table in client.get(f"{address}/tables").json()]
    files = {f"{name}.csv": f"{name}?format=csv" for name in names}
    files["draws.parquet"] = "draws?format=parquet"
    files["report.html"] = "report"
    (out / "job.json").write_text(json.dumps(job, indent=2))
    for name, path in files.items():
        with client.stream("GET", f"{address}/{path}") as response, (out / name).open("wb") as file:
            file.writelines(response.iter_bytes())
