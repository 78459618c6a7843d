"""Stored draws keep their labels when a release would prepare their model differently."""

import json
import sqlite3

import pytest

from tests.support.server import Server, refusal

DATA = {"a": [1, 2, 3, 4, 5, 7], "b": [2, 1, 4, 3, 6, 9], "y": [1, 3, 2, 6, 5, 4]}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(data_dir=tmp_path_factory.mktemp("variables")) as server:
        yield server


@pytest.mark.parametrize("read_today_as", ["y ~ b + a", "y ~ gone"])
def test_draws_are_never_read_under_another_models_labels(server, read_today_as):
    api = server.client
    job = api.fit({"data": DATA, "model": {"kind": "regression", "formula": "y ~ a + b"}})
    stored = api.table(job, "summary")
    with sqlite3.connect(server.settings["data_dir"] / "bayesd.db") as database:
        model = json.dumps(job["model"] | {"formula": read_today_as})
        database.execute("UPDATE jobs SET model = ? WHERE id = ?", [model, job["id"]])

    afresh = api.table(job, "summary", level=0.5)
    assert [(row["parameter"], row["mean"]) for row in afresh] == [
        (row["parameter"], row["mean"]) for row in stored
    ]
    assert list(api.table(job, "draws")[0])[2:] == ["Intercept", "a", "b", "sigma"]
    for route in ("predict", "extend"):
        answer = api.post(f"/v1/jobs/{job['id']}/{route}")
        assert "submit the job again" in refusal(answer, 409)
