"""`python -m tests.store.freeze` freezes a database of the present format, with its answers."""

import json
import lzma
import sqlite3
import tempfile
from pathlib import Path

import pandas as pd

from service import VERSION
from tests.support.requests import line_job, small_probit_job
from tests.support.server import Server

RELEASED = Path(__file__).with_name("released")
NEW_ROWS = {"probit": [{"age": 40, "shop": "007"}], "regression": [{"x": 1}]}


def answers_of(api, job):
    """What later releases must still say of a job."""
    return {
        "summary": api.table(job, "summary"),
        "correlations": api.table(job, "correlations"),
        "draws": api.table(job, "draws", thin=500),
        "predict": api.predict(job, {"data": NEW_ROWS[job["name"]]}),
    }


def freeze():
    probit = small_probit_job("probit", chains=2, target_ess=50)
    probit["data"]["age"] = [20 + row % 50 for row in range(300)]
    probit["data"]["shop"] = ["007", "north", "south"] * 100
    probit["model"]["covariates"] = "age + shop"
    regression = line_job("regression", chains=2, target_ess=50)
    with tempfile.TemporaryDirectory() as folder, Server(data_dir=folder) as server:
        table = pd.DataFrame(probit.pop("data"))
        probit["dataset"] = server.client.upload(table.to_csv(index=False))
        jobs = [server.client.fit(request) for request in (probit, regression)]
        assert all(job["status"] == "succeeded" for job in jobs)
        answers = [{"job": job, **answers_of(server.client, job)} for job in jobs]
        copy = Path(folder, "copy.db")
        sqlite3.connect(Path(folder, "bayesd.db")).execute("VACUUM INTO ?", [str(copy)])
        with (RELEASED / f"{VERSION}.db.xz").open("xb") as file:
            file.write(lzma.compress(copy.read_bytes()))
    (RELEASED / f"{VERSION}.json").write_text(json.dumps(answers) + "\n")


if __name__ == "__main__":
    freeze()
