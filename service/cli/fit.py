"""`bayesd fit`: a client of the API, whether the server is remote or its own."""

import contextlib
import json
import logging
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import httpx

from service.cli.display import print_job, print_table, progress_bar
from service.cli.startup import CommandError, quick_imports

_MAIN_TABLES: dict[str, tuple[str, ...]] = {"probit": ("rates", "correlations")}
_POLL_SECONDS = 0.25


def fit_file(
    file: Path,
    read_options: dict[str, str],
    request: dict[str, Any],
    url: str | None,
    out: Path | None,
) -> bool:
    """Whether the job succeeded."""
    if out:
        out.mkdir(parents=True, exist_ok=True)  # a bad folder should fail before the fit
    with _client(url) as client:
        with file.open("rb") as content:
            dataset = client.post("/v1/datasets", content=content, params=read_options).json()
        body = json.dumps(request | {"dataset": dataset["id"]})
        job = _follow(client, client.post("/v1/jobs", content=body).json())
        if job["status"] in ("succeeded", "unconverged"):
            for name in _MAIN_TABLES.get(job["model"]["kind"], ("summary",)):
                print_table(name, client.get(f"/v1/jobs/{job['id']}/{name}").json())
            if out:
                _save(client, job, out)
        print_job(job, out)
    return bool(job["status"] == "succeeded")


@contextlib.contextmanager
def _client(url: str | None) -> Iterator[httpx.Client]:
    with contextlib.ExitStack() as stack:
        key, is_remote = os.environ.get("BAYESD_API_KEY"), url is not None
        if url is None:
            with quick_imports():
                from service.server import temporary_service
                from worker.logs import configure_logs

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
    if response.headers.get("Content-Type") == "application/problem+json":
        raise CommandError(response.json()["detail"])
    raise CommandError(f"{response.url} answered {response.status_code}. Is it a bayesd server?")


def _follow(client: httpx.Client, job: dict[str, Any]) -> dict[str, Any]:
    address = f"/v1/jobs/{job['id']}"
    try:
        with progress_bar() as show:
            while job["finished_at"] is None:
                show(job["progress"])
                job = client.get(address, params={"wait": _POLL_SECONDS}).json()
    except KeyboardInterrupt:
        client.post(f"{address}/cancel")
        raise
    return job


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
