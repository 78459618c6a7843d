"""Real clients of a real server, with read-only access."""

import re
import subprocess
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import sqlalchemy as sa

from store import keys
from store.database import Database
from tests.support.programs import program
from tests.support.requests import line_job, small_probit_job
from tests.support.server import ROOT, Client, Server

VIEWS = ("summary", "correlations", "rates", "loadings", "clusters", "reach")


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def site(request, tmp_path_factory):
    """Two succeeded jobs named `brands`, a newer unconverged one, and a regression."""
    url = f"sqlite:///{tmp_path_factory.mktemp('bi')}/bayesd.db"
    if request.param == "postgresql":
        url = request.getfixturevalue("postgresql").new_database()
    with Server(database_url=url) as server:
        database = Database(url)
        with Client(server.url, keys.create(database, "team")) as api:
            older, latest, _ = (
                api.fit(small_probit_job("brands", **sampling))
                for sampling in ({"seed": 1}, {"seed": 2}, {"draws": 10})
            )
            key = keys.create(database, "team", read_only=True)
            yield SimpleNamespace(
                api=api,
                database=database,
                url=url,
                older=older,
                latest=latest,
                line=api.fit(line_job("line")),
                address=f"{server.url}/v1/latest/brands/summary?format=csv&key={key}",
            )
        database.engine.dispose()


def query(site, sql, **values):
    with site.database.read() as connection:
        return pd.read_sql(sa.text(sql), connection, params=values)


def test_pandas_r_and_curl_read_the_latest_table_from_its_address(site):
    expected = pd.DataFrame(site.api.table(site.latest, "summary"))
    pd.testing.assert_frame_equal(pd.read_csv(site.address), expected, check_dtype=False)

    script = 'x <- read.csv(commandArgs(TRUE), fileEncoding="UTF-8-BOM"); cat(names(x)[1], x$mean)'
    command = [program("Rscript"), "-e", script, site.address]
    first_name, *means = subprocess.check_output(command, text=True).split()
    assert first_name == "parameter"
    np.testing.assert_allclose(np.array(means, float), expected["mean"], rtol=1e-6)

    address, key = site.address.split("&key=")
    saved = subprocess.check_output([program("curl"), "-sSf", "-u", f":{key}", address])
    assert saved == site.api.get(address).content


def test_the_views_hold_the_numbers_of_the_api(site):
    for job, names in ((site.latest, VIEWS), (site.line, ("summary", "correlations", "effects"))):
        for name in names:
            expected = pd.DataFrame(site.api.table(job, name))
            view = query(site, f"SELECT * FROM bi_{name} WHERE job_id = :id", id=job["id"])
            assert list(view)[:5] == ["job_id", "job_name", "owner", "finished_at", "is_latest"]
            # SQLite's booleans are 0 and 1.
            view = view.astype(dict.fromkeys(expected.select_dtypes(bool), bool))
            pd.testing.assert_frame_equal(view[list(expected)], expected, rtol=1e-14)


def test_a_named_job_with_nothing_to_group_or_compare_succeeds(site):
    request = {"name": "one", "data": {"a": [0, 1, 1], "b": [1, 1, 1]}, "model": {"kind": "probit"}}
    job = site.api.fit(request)
    site.api.delete(f"/v1/jobs/{job['id']}")
    assert job["status"] == "succeeded"


def test_a_view_has_each_pair_both_ways_round(site):
    for job, first in ((site.latest, "item"), (site.line, "parameter")):
        view = query(site, "SELECT * FROM bi_pairs WHERE job_id = :id", id=job["id"])
        matrix = pd.DataFrame(site.api.table(job, "correlation-matrix")).set_index("name")
        pairs = view.pivot(index=first, columns=f"{first}2", values="mean").fillna(1)
        np.testing.assert_allclose(pairs.loc[matrix.index, matrix.columns], matrix)


def test_the_views_show_succeeded_jobs_and_mark_the_latest(site):
    jobs = query(site, "SELECT * FROM bi_jobs").set_index("job_id")
    assert jobs["is_latest"].astype(bool).to_dict() == {
        site.older["id"]: False,
        site.latest["id"]: True,
        site.line["id"]: True,
    }
    finished = pd.to_datetime(jobs.loc[site.line["id"], "finished_at"], utc=True)
    assert abs(finished - pd.Timestamp(site.line["finished_at"])) < pd.Timedelta(seconds=1)


def test_the_notes_of_the_data_and_of_the_run_are_in_a_view(site):
    request = line_job(thin=1, warmup=10**9, max_seconds=0.3)
    request["data"]["y"][0] = None
    job = site.api.fit(request)
    with site.database.write() as connection:  # few jobs that succeed have notes of both kinds
        connection.execute(sa.text("UPDATE jobs SET status = 'succeeded' WHERE id = :id"), job)
    view = query(site, "SELECT code, message FROM bi_notes WHERE job_id = :id", id=job["id"])
    site.api.delete(f"/v1/jobs/{job['id']}")
    assert len(job["notes"]) >= 2
    assert view.to_dict("records") == job["notes"]


@pytest.mark.parametrize("site", ["postgresql"], indirect=True)
def test_the_documented_role_reads_the_views_and_nothing_else(site):
    def psql(url, sql):
        command = [program("psql"), url, "-At", "-v", "ON_ERROR_STOP=1", "-c", sql]
        return subprocess.run(command, capture_output=True, text=True)

    manual = (ROOT / "docs" / "bi-tools.md").read_text()
    assert (
        psql(site.url, re.search(r"```sql\n(CREATE ROLE.*?)```", manual, re.S)[1]).returncode == 0
    )
    with Server(database_url=site.url):  # a restart redefines the views, and must keep the grants
        pass
    reader = site.url.replace("//bayesd@", "//bayesd_bi@")
    for view in (*VIEWS, "jobs", "pairs", "effects"):
        assert int(psql(reader, f"SELECT count(*) FROM bi_{view}").stdout) > 0
    assert psql(reader, "SELECT * FROM bi_notes").returncode == 0
    for table in sa.inspect(site.database.engine).get_table_names():
        assert "permission denied" in psql(reader, f"SELECT * FROM {table}").stderr
    assert "permission denied" in psql(reader, "DELETE FROM bi_jobs").stderr
