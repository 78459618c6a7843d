"""A disk that fills up, and the limits on what one owner may take."""

import io
import signal

import numpy as np
import pandas as pd
import psycopg
import pytest

from store import keys
from store.database import Database
from tests.support.backing import SmallDisk
from tests.support.programs import eventually
from tests.support.requests import endless_job, line_job
from tests.support.server import Client, Server, ok, refusal, run_command

MIB = 2**20


def table_of(size):
    """A Parquet file that takes about so many bytes to store."""
    file = io.BytesIO()
    pd.DataFrame({"x": np.random.default_rng(0).normal(size=size // 8)}).to_parquet(file)
    return file.getvalue()


def job_of(size):
    """A job whose draws take about so many bytes: 4 chains of 3 parameters, in doubles."""
    return line_job(draws=size // 96)


@pytest.fixture
def disk(tmp_path):
    with SmallDisk(tmp_path, 40 * MIB) as disk:
        yield disk


@pytest.fixture
def server(disk):
    with Server(disk.launcher, data_dir=disk.folder) as server:
        yield server


def test_new_data_is_refused_while_there_is_still_room(disk, server):
    api, table = server.client, table_of(5 * MIB)
    job = api.fit(line_job())
    answers = [api.post("/v1/datasets", content=table) for _ in range(8)]
    stored = [answer.json()["id"] for answer in answers if answer.is_success]
    assert "no room" in refusal(answers[-1], 507)
    assert [dataset["id"] for dataset in api.read("/v1/datasets")] == [
        *stored[::-1],
        job["dataset"],
    ]
    assert 2 * MIB <= disk.free < 13 * MIB
    assert api.table(job, "summary")
    for dataset in stored[:2]:
        assert api.delete(f"/v1/datasets/{dataset}").status_code == 204
    assert api.upload(table)


def test_a_disk_filled_by_something_else_can_be_recovered_from(disk, server):
    api = server.client
    first, second, third = (api.fit(job_of(7 * MIB)) for _ in range(3))
    draws = api.draws(third)

    disk.fill()
    assert "no room" in refusal(api.get("/readyz"), 503)
    refusal(api.post("/v1/datasets", content=b"x\n1\n2\n"), 507)
    refusal(api.post("/v1/jobs", json=line_job()), 507)
    refusal(api.post(f"/v1/jobs/{third['id']}/extend"), 507)
    assert api.table(first, "summary", level=0.5)
    # The oldest is at the file's start, so shrinking must move the others through the log.
    assert api.delete(f"/v1/jobs/{first['id']}").status_code == 204
    assert disk.free > 6 * MIB
    assert api.get("/readyz").is_success

    server.process.send_signal(signal.SIGTERM)
    server.process.wait()
    disk.fill()
    server.start()
    eventually(lambda: "Serving at" in server.log.rpartition("DELETE")[2])
    assert api.table(third, "summary")
    done = run_command("jobs", "delete", second["id"], launcher=disk.launcher, **server.settings)
    assert done.returncode == 0, done.stderr
    server.wait_until_ready()
    assert api.fit(line_job())["status"] == "succeeded"
    pd.testing.assert_frame_equal(api.draws(third), draws, check_exact=True)


@pytest.mark.slow
def test_a_server_killed_on_a_disk_that_keeps_filling_starts_and_deletes(disk):
    with Server(disk.launcher, data_dir=disk.folder, checkpoint_seconds=0.05) as server:
        api = server.client
        datasets = [api.upload(b"x\n1\n2\n") for _ in range(3)]
        running = f"/v1/jobs/{api.submit(endless_job())['id']}"
        eventually(lambda: api.read(running)["progress"]["draws"] > 2)
        disk.fill()
        server.kill()
        server.start()
        eventually(lambda: server.log.count("Serving at") == 2)
        for address in (running, *(f"/v1/datasets/{dataset}" for dataset in datasets)):
            disk.fill()
            assert api.delete(address).status_code == 204


def test_a_finished_job_waits_for_room(disk, server):
    api = server.client
    disk.fill(leaving=3 * MIB)
    job = api.submit(line_job(draws=20_000))
    address = f"/v1/jobs/{job['id']}"
    eventually(lambda: api.read(address)["progress"]["draws"] == 20_000)
    assert api.read(address, wait=1)["status"] == "running"
    disk.unfill()
    assert api.finish(job)["status"] == "succeeded"


@pytest.mark.slow
def test_a_full_scratch_folder_is_no_internal_error(disk, tmp_path_factory):
    launcher = [*disk.launcher, "env", f"TMPDIR={disk.folder}"]
    with Server(launcher, data_dir=tmp_path_factory.mktemp("data")) as server:
        disk.fill(leaving=4096)
        refusal(server.client.post("/v1/datasets", content=table_of(MIB // 16)), 507)


@pytest.mark.slow
def test_postgresqls_word_that_its_disk_is_full_is_passed_on(postgresql):
    url = postgresql.new_database()
    with Server(database_url=url) as server, psycopg.connect(url, autocommit=True) as connection:
        connection.execute("""
            CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql
                AS 'BEGIN RAISE disk_full; END';
            CREATE TRIGGER is_full BEFORE INSERT ON dataset_parts EXECUTE FUNCTION refuse()""")
        refusal(server.client.post("/v1/datasets", content=b"x\n1\n2\n"), 507)
        assert "no room" in refusal(server.client.get("/readyz"), 503)
        assert server.client.read("/v1/datasets") == []


def test_an_owner_can_store_no_more_than_the_quota(database_url):
    with Server(database_url=database_url, max_stored_bytes=3 * MIB) as server:
        database, table = Database(database_url), table_of(2 * MIB)
        north, south = (Client(server.url, keys.create(database, owner)) for owner in "ns")
        dataset = north.upload(table)
        assert "BAYESD_MAX_STORED_BYTES" in refusal(north.post("/v1/datasets", content=table), 507)
        assert "BAYESD_MAX_STORED_BYTES" in north.fit(job_of(2 * MIB))["error"]
        assert south.upload(table)

        north.delete(f"/v1/datasets/{dataset}")
        job = north.fit(job_of(2 * MIB))
        assert job["status"] == "succeeded"
        refusal(north.post(f"/v1/jobs/{job['id']}/extend"), 507)
        refusal(north.post("/v1/datasets", content=table), 507)
        north.delete(f"/v1/jobs/{job['id']}")
        assert north.upload(table)


def test_no_job_samples_for_longer_than_the_ceiling(tmp_path):
    with Server(data_dir=tmp_path, max_seconds=0.5) as server:
        api, request = server.client, endless_job()
        assert "BAYESD_MAX_SECONDS" in refusal(api.post("/v1/jobs", json=request), 413)
        del request["sampling"]["max_seconds"]
        job = api.fit(request)
        assert (job["status"], job["sampling"]["max_seconds"]) == ("unconverged", 0.5)
        extending = f"/v1/jobs/{job['id']}/extend"
        refusal(api.post(extending, json={"sampling": {"max_seconds": 1}}), 413)
        assert ok(api.post(extending))["sampling"]["max_seconds"] == 0.5
