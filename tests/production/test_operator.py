"""`bayesd backup` and `bayesd jobs`, beside a running server."""

import os
import sqlite3
from contextlib import closing

import pandas as pd
import pytest
from typer.testing import CliRunner

from service.cli.operator import commands
from store import keys
from store.database import Database
from tests.support.programs import eventually
from tests.support.requests import endless_job, line_job, small_probit_job
from tests.support.server import Client, Server, environment

QUICK = {"lease_seconds": 2, "checkpoint_seconds": 0.05}


@pytest.fixture
def run(monkeypatch):
    """Run a command in this process, which spares it the imports."""
    monkeypatch.setattr("runtime.logs.configure_logs", lambda: None)

    def run(*arguments, **settings):
        variables = dict.fromkeys(os.environ) | environment(settings)
        return CliRunner().invoke(commands, list(map(str, arguments)), env=variables)

    return run


@pytest.fixture
def printed(run):
    def printed(server, *arguments):
        done = run(*arguments, **server.settings)
        assert done.exit_code == 0, done.output
        return [line.split("\t") for line in done.stdout.splitlines()]

    return printed


def test_a_backup_taken_under_load_restores_to_the_same_draws(tmp_path, printed):
    copy = tmp_path / "restored" / "bayesd.db"
    copy.parent.mkdir()
    with Server(data_dir=tmp_path, **QUICK) as server:
        api = server.client
        finished = api.fit(small_probit_job())
        running = api.submit(endless_job())
        eventually(lambda: api.read(f"/v1/jobs/{running['id']}")["progress"]["draws"] > 12)
        printed(server, "backup", copy)
        assert api.read(f"/v1/jobs/{running['id']}")["status"] == "running"
        draws = api.draws(finished)
    assert [file.name for file in copy.parent.iterdir()] == ["bayesd.db"]
    assert copy.stat().st_mode & 0o077 == 0

    # With no time left, the job that was running ends on the draws that the backup holds.
    with Server(data_dir=copy.parent, max_seconds=1e-6, **QUICK) as server:
        api = server.client
        pd.testing.assert_frame_equal(api.draws(finished), draws, check_exact=True)
        resumed = api.finish(running)
        assert "Resumed at" in server.log
        restored = api.draws(resumed)
    with Server(data_dir=tmp_path / "afresh") as server:
        sampling = {"draws": resumed["progress"]["draws"], "thin": resumed["progress"]["thin"]}
        straight = server.client.draws(server.client.fit(small_probit_job(**sampling)))
    pd.testing.assert_frame_equal(restored, straight, check_exact=True)


def test_a_backup_replaces_creates_and_migrates_nothing(tmp_path, run):
    copy = tmp_path / "copy.db"
    assert "no database" in run("backup", copy, data_dir=tmp_path).output
    assert list(tmp_path.iterdir()) == []
    with closing(sqlite3.connect(tmp_path / "bayesd.db")) as older:
        older.execute("CREATE TABLE of_an_older_release (x)")
    assert run("backup", copy, data_dir=tmp_path).exit_code == 0
    with closing(sqlite3.connect(copy)) as copied:
        assert copied.execute("SELECT count(*) FROM sqlite_master").fetchone() == (1,)
    assert "exists" in run("backup", copy, data_dir=tmp_path).output


def test_the_operator_lists_cancels_deletes_and_prunes_across_owners(database_url, run, printed):
    with Server(database_url=database_url) as server:
        database = Database(database_url)
        north, south = (Client(server.url, keys.create(database, owner)) for owner in "ns")
        may, june, unnamed = (north.fit(line_job(name))["id"] for name in ("a\x9b", "a\x9b", None))
        theirs, running = south.fit(line_job("a"))["id"], south.submit(endless_job())["id"]

        listed = printed(server, "jobs", "list")
        assert [row[0] for row in listed] == [running, theirs, unnamed, june, may]
        assert [listed[-1][cell] for cell in (1, 2, 5)] == ["n", "succeeded", "a\\x9b"]
        assert int(listed[-1][4]) > 4 * 1000 * 3 * 8
        assert "--force" in run("jobs", "delete", june, **server.settings).output

        assert printed(server, "jobs", "prune", "--older-than", 0.5) == []
        for options in (["--dry-run"], []):
            pruned = printed(server, "jobs", "prune", "--older-than", 0, *options)
            assert [row[0] for row in pruned] == [may, unnamed]
        assert [job["id"] for job in north.read("/v1/jobs")] == [june]
        assert len(north.read("/v1/datasets")) == 1

        printed(server, "jobs", "cancel", running)
        printed(server, "jobs", "delete", theirs)
        assert [job["status"] for job in south.read("/v1/jobs")] == ["cancelled"]
