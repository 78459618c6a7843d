"""What a released version stored opens, whole, through the migrations."""

import io
import json
import lzma

import numpy as np
import pandas as pd
import pytest
import xarray

from tests.store.freeze import NEW_ROWS, RELEASED, answers_of
from tests.support.server import Server, ok


@pytest.fixture(scope="module", params=sorted(path.stem for path in RELEASED.glob("*.json")))
def released(request, tmp_path_factory):
    """A client of a server on a released database, and what that release said of each job."""
    folder = tmp_path_factory.mktemp("released")
    frozen = (RELEASED / f"{request.param}.db.xz").read_bytes()
    (folder / "bayesd.db").write_bytes(lzma.decompress(frozen))
    with Server(data_dir=folder) as server:
        yield server.client, json.loads((RELEASED / f"{request.param}.json").read_text())


@pytest.fixture(params=NEW_ROWS)
def then(request, released):
    return next(each for each in released[1] if each["job"]["name"] == request.param)


@pytest.fixture
def api(released):
    return released[0]


def test_a_job_has_the_same_tables_draws_and_predictions(api, then):
    job = then["job"]
    if job["model"]["kind"] == "probit":
        job["model"]["prior"].setdefault("form", "edwards_allenby")
    job["sampling"].setdefault("prior_only", False)
    job["progress"].setdefault("seconds_left", None)
    assert api.read(f"/v1/jobs/{job['id']}").items() >= job.items()
    assert api.table(job, "notes") == job["notes"]
    for name, rows in answers_of(api, job).items():
        expected = pd.DataFrame(then[name])
        # Predictions are computed afresh, partly in single precision.
        precision = {"rtol": 1e-4} if name == "predict" else {"check_exact": True}
        pd.testing.assert_frame_equal(pd.DataFrame(rows)[list(expected)], expected, **precision)


def test_its_draws_keep_their_labels(api, then):
    job, summary = then["job"], pd.DataFrame(then["summary"])
    afresh = pd.DataFrame(api.table(job, "summary", level=0.5))
    same = ["parameter", "kind", "item", "item2", "term", "mean", "sd"]
    pd.testing.assert_frame_equal(afresh[same], summary[same])

    groups = "log_likelihood,posterior_predictive"
    file = api.get(f"/v1/jobs/{job['id']}/draws?format=netcdf&groups={groups}").content
    posterior = xarray.open_dataset(io.BytesIO(file), group="posterior", engine="h5netcdf")
    means = [array.values.ravel() for array in posterior.mean(["chain", "draw"]).values()]
    np.testing.assert_allclose(np.concatenate(means), summary["mean"], rtol=1e-6)


def test_every_result_of_it_opens(api, then):
    job = then["job"]
    tables = [table["name"] for table in api.table(job, "tables")]
    plots = [f"plots/{plot['name']}.svg" for plot in api.table(job, "plots")]
    for name in (*tables, *plots, "report", "workbook", "simulate"):
        answer = api.get(f"/v1/latest/{job['name']}/{name}")
        assert answer.is_success, (name, answer.text)
        assert answer.headers["X-Job-Id"] == job["id"]
        assert answer.content != b"[]" or name in ("notes", "groups"), name


def test_it_can_be_extended(api, then):
    job, summary = then["job"], pd.DataFrame(then["summary"])
    request = {"name": "longer", "sampling": {"draws": 2000}}
    longer = api.finish(ok(api.post(f"/v1/jobs/{job['id']}/extend", json=request)))
    assert api.table(longer, "draws")[:300] == api.table(job, "draws")[:300]
    means = pd.DataFrame(api.table(longer, "summary"))["mean"]
    assert ((means - summary["mean"]).abs() < 5 * summary["mcse"]).all()
