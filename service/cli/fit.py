"""`bayesd fit` and `bayesd compare`: clients of a remote server, or of one of their own."""

import contextlib
import json
import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bayesd
from models.registry import KINDS
from service.cli.display import print_comparison, print_job, print_table
from service.cli.startup import CommandError, quick_imports

# The last "=" that is outside brackets: terms and priors may both hold one inside theirs.
_TERM_AND_PRIOR = re.compile(r"(.+)=(?![^(]*\))(?![^{]*\})(.+)", re.DOTALL)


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
    read: dict[str, list[str]] = {}
    for name, value in read_options:
        read.setdefault(name, []).append(value)
    with _server(url) as server:
        fit = server.submit(request, file, read=read)
        if url:
            print(f"Job {fit.id}", flush=True)
        fit.follow(cancel_on_interrupt=True)
        has_results = fit.status in ("succeeded", "unconverged")
        if has_results:
            for listing in KINDS[fit.job["model"]["kind"]].outline.printed:
                print_table(listing, fit.table(listing.table))
        print_job(fit.job)
        if has_results and out:
            _save(fit, out)
            print(f"Saved in {out}")
    return fit.status == "succeeded"


def compare_jobs(ids: list[str], url: str) -> None:
    with _server(url) as server:
        print_comparison(server.compare(*ids))


@contextlib.contextmanager
def _server(url: str | None) -> Iterator[bayesd.Server]:
    try:
        with _own_server() if url is None else bayesd.connect(url) as server:
            yield server
    except bayesd.BayesdError as error:
        raise CommandError(str(error)) from error


@contextlib.contextmanager
def _own_server() -> Iterator[bayesd.Server]:
    """In this process, since `bayesd.local` would import everything again in another."""
    with quick_imports():
        from runtime.logs import configure_logs
        from service.server import temporary_service

    configure_logs(logging.ERROR)
    with temporary_service() as (url, key), bayesd.connect(url, key, trust_env=False) as server:
        yield server


def _save(fit: bayesd.Fit, out: Path) -> None:
    (out / "job.json").write_text(json.dumps(fit.job, indent=2))
    for name in fit.tables(costly=False):
        fit.download(name, out / f"{name}.csv", format="csv")
    fit.download("draws", out / "draws.parquet", format="parquet")
    fit.download("report", out / "report.html")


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
