"""What taking turns gives and costs, in both modes, and a backup under load."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.figure import Figure
from benchmarks.harness import MB, MODES, embedded, on_cores, seconds, timed
from runtime.settings import Settings, open_database
from store import keys
from tests.support.programs import eventually
from tests.support.requests import SCOTCH, endless_job, line_job
from tests.support.server import Client, Server, run_command
from worker.context import usable_cores

LONG_JOB_SECONDS = 7


def run() -> Iterator[Figure]:
    for mode, start in MODES.items():
        with start() as server:
            figure = _short_job_behind_endless_ones(*_two_owners(server))
            yield figure._replace(what=f"{mode}: {figure.what}")
        with on_cores(0), start() as server:
            figure = _cost_of_turns(*_two_owners(server))
            yield figure._replace(what=f"{mode}: {figure.what}")
    yield _backup()


def _two_owners(server: Server) -> list[Client]:
    database = open_database(Settings(**server.settings))
    return [Client(server.url, keys.create(database, owner)) for owner in ("north", "south")]


def _scotch(api: Client, **sampling: Any) -> dict[str, Any]:
    model = {"kind": "probit"}
    return {"dataset": api.upload(SCOTCH), "model": model, "sampling": {"seed": 1, **sampling}}


def _hold_every_core(api: Client) -> None:
    """It returns as their turns begin, which is the worst time for another job to arrive."""
    endless = [f"/v1/jobs/{api.submit(endless_job())['id']}" for _ in range(usable_cores())]
    eventually(lambda: all(api.read(each)["status"] == "running" for each in endless))


def _short_job_behind_endless_ones(north: Client, south: Client) -> Figure:
    request = _scotch(south)
    idle = seconds(south.fit, request)
    _hold_every_core(north)
    busy, job = timed(south.fit, request)
    assert job["status"] == "succeeded"
    what = "a Scotch job, while another owner's endless jobs hold every core"
    return Figure(what, busy, "s", at_most=10, detail=f"{idle:.1f} s on an idle server")


def _cost_of_turns(north: Client, south: Client) -> Figure:
    thin = 20
    trial = north.fit(_scotch(north, draws=10**5, max_seconds=2))["progress"]
    draws = trial["draws"] * trial["thin"] * LONG_JOB_SECONDS // (2 * thin)
    requests = {api: _scotch(api, draws=draws, thin=thin) for api in (north, south)}

    def together() -> int:
        submitted = {api: api.submit(request) for api, request in requests.items()}
        return sum(api.finish(job)["attempt"] for api, job in submitted.items())

    in_sequence = sum(seconds(api.fit, request) for api, request in requests.items())
    in_turns, turns = timed(together)
    return Figure(
        "throughput of two jobs taking turns on one core, over one after the other",
        in_sequence / in_turns,
        "×",
        at_least=0.9,
        detail=f"{in_turns:.1f} s in {turns} turns, against {in_sequence:.1f} s",
    )


def _backup() -> Figure:
    with embedded() as server, tempfile.TemporaryDirectory() as folder:
        api, copy = server.client, Path(folder, "copy.db")
        job = api.fit(line_job(draws=10**6))
        for _ in range(5):
            api.finish(api.post(f"/v1/jobs/{job['id']}/extend").json())
        _hold_every_core(api)
        elapsed, done = timed(run_command, "backup", copy, **server.settings)
        done.check_returncode()
        what = "`bayesd backup`, while every core samples"
        return Figure(what, elapsed, "s", detail=f"{copy.stat().st_size / MB:.0f} MB")
