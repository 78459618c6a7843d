"""`bayesd fit`: a client of the API, whether the server is remote or its own."""

import contextlib
import json
import logging
import os
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import httpx

from models.registry import KINDS
from service.cli.display import print_job, print_table, progress_bar
from service.cli.startup import CommandError, quick_imports

_POLL_SECONDS = 0.25
_OUTAGE_SECONDS = 120
# The last "=" that is outside brackets: terms and priors may both hold one inside theirs.
_TERM_AND_PRIOR = re.compile(r"(.+)=(?![^(]*\))(?![^{]*\})(.+)", re.DOTALL)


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
            for listing in KINDS[job["model"]["kind"]].outline.printed:
                print_table(listing, client.get(f"/v1/jobs/{job['id']}/{listing.table}").json())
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


def name_value_pairs(option: str, texts: list[str]) -> list[tuple[str, str]]:
    pairs = []
    for text in texts:
        if (match := _TERM_AND_PRIOR.fullmatch(text)) is None:
            raise CommandError(f"{option} takes NAME=VALUE, not {text!r}.")
        pairs.append((match[1].strip(), match[2]))
    return pairs


def job_request(
    spec: Path | None, fields: dict[str, Any], priors: list[str], seed: int | None
) -> dict[str, Any]:
    """`fields` override those of the spec's model. The kind, unless given, is the best match."""
    request = _read_spec(spec) if spec else {}
    model = request.setdefault("model", {})
    model |= {name: value for name, value in fields.items() if value is not None}
    known = {name: set(kind.spec.model_fields) for name, kind in KINDS.items()}
    kind = model.setdefault("kind", max(known, key=lambda name: len(known[name] & set(model))))
    field = "prior" if "prior" in known.get(str(kind), ()) else "priors"
    for name, text in name_value_pairs("--prior", priors):
        model.setdefault(field, {})[name] = _prior(text.strip())
    if seed is not None:
        request.setdefault("sampling", {})["seed"] = seed
    return request


def _read_spec(path: Path) -> dict[str, Any]:
    request = _parse(path.read_bytes(), str(path))
    if not isinstance(request, dict) or not all(
        isinstance(request.get(part, {}), dict) for part in ("model", "sampling")
    ):
        raise CommandError(
            f'{path} should hold a job, such as {{"model": {{"formula": "y ~ x"}}}}.'
        )
    return {name: value for name, value in request.items() if name not in ("data", "dataset")}


def _prior(text: str) -> Any:
    """A family is text. Objects, arrays and numbers are JSON."""
    if text[:1].isalpha():
        return text
    if "value" in text and not text.startswith("{"):
        raise CommandError(f"Write a log-density as JSON: {json.dumps({'log_density': text})}.")
    return _parse(text, f"The prior {text!r}")


def _parse(text: str | bytes, source: str) -> Any:
    try:
        return json.loads(text)
    except ValueError as error:
        raise CommandError(f"{source} is not JSON: {error}.") from error
