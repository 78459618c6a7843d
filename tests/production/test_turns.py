"""Jobs take turns on a worker that is full, in both modes."""

import contextlib
import os
from types import SimpleNamespace

import pandas as pd
import pytest

from store import keys
from store.database import Database
from tests.support.backing import Redis
from tests.support.programs import eventually, program
from tests.support.requests import endless_job, line_job, small_probit_job
from tests.support.server import Client, Server, Worker, ok


@pytest.fixture(scope="module", params=["embedded", "distributed"])
def team(request, tmp_path_factory):
    """Two owners, and a worker with one core."""
    one_core = [program("taskset"), "--cpu-list", str(max(os.sched_getaffinity(0)))]
    settings = {"checkpoint_seconds": 0.1}
    with contextlib.ExitStack() as stack:
        if request.param == "embedded":
            settings["database_url"] = f"sqlite:///{tmp_path_factory.mktemp('team')}/bayesd.db"
            server = stack.enter_context(Server(one_core, **settings))
        else:
            settings["database_url"] = request.getfixturevalue("postgresql").new_database()
            settings["broker_url"] = stack.enter_context(Redis()).url
            server = stack.enter_context(Server(**settings))
            stack.enter_context(Worker(launcher=one_core, **settings))
        database = Database(settings["database_url"])
        north, south = (
            stack.enter_context(Client(server.url, keys.create(database, owner, is_operator=True)))
            for owner in ("north", "south")
        )
        yield SimpleNamespace(north=north, south=south)


def test_short_jobs_get_past_endless_ones_of_any_owner(team):
    endless = [f"/v1/jobs/{team.north.submit(endless_job())['id']}" for _ in range(2)]
    eventually(lambda: all(team.north.read(each)["attempt"] for each in endless))
    assert team.south.fit(line_job())["status"] == "succeeded"
    assert team.north.fit(line_job())["status"] == "succeeded"
    assert [ok(team.north.post(f"{each}/cancel"))["status"] for each in endless] == 2 * [
        "cancelled"
    ]


def test_jobs_that_take_turns_give_the_draws_that_they_give_alone(team):
    request = small_probit_job(chains=2, draws=1000, thin=30)
    alone = team.north.fit(request)
    assert alone["attempt"] == 1
    submitted = {client: client.submit(request) for client in (team.north, team.south)}
    attempts = 0
    for client, job in submitted.items():
        attempts += client.finish(job)["attempt"]
        pd.testing.assert_frame_equal(client.draws(job), team.north.draws(alone), check_exact=True)
    assert attempts > 2
    assert team.north.metric("bayesd_job_retries_total", cause="turn") > 0
    assert team.north.metric("bayesd_job_retries_total", cause="lost") == 0
