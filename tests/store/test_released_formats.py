"""What a released version stored opens, whole, through the migrations."""

import json
import lzma

import pandas as pd
import pytest

from tests.store.freeze import RELEASED
from tests.support.server import Server, ok

NEW_ROWS = {"probit": [{"age": 40, "shop": "007"}], "regression": [{"x": 1}]}


@pytest.mark.parametrize("version", sorted(path.stem for path in RELEASED.glob("*.json")))
def test_a_released_database_can_be_read_and_extended(version, tmp_path):
    frozen = (RELEASED / f"{version}.db.xz").read_bytes()
    (tmp_path / "bayesd.db").write_bytes(lzma.decompress(frozen))
    with Server(data_dir=tmp_path) as server:
        api = server.client
        for then in json.loads((RELEASED / f"{version}.json").read_text()):
            job, summary = then["job"], pd.DataFrame(then["summary"])
            if job["model"]["kind"] == "probit":
                job["model"]["prior"].setdefault("form", "edwards_allenby")
            job["progress"].setdefault("seconds_left", None)
            assert api.read(f"/v1/jobs/{job['id']}").items() >= job.items()
            assert api.read(f"/v1/latest/{job['name']}/summary") == then["summary"]

            # Computed afresh, so the draws must still line up with the parameters.
            afresh = pd.DataFrame(api.table(job, "summary", level=0.5))
            same = ["parameter", "mean", "sd"]
            pd.testing.assert_frame_equal(afresh[same], summary[same])
            for table in api.table(job, "tables"):
                name = table["name"]
                assert api.table(job, name) or name in ("notes", "groups"), name
            assert api.predict(job, {"data": NEW_ROWS[job["name"]]})
            assert api.get(f"/v1/jobs/{job['id']}/report").is_success

            longer = api.post(f"/v1/jobs/{job['id']}/extend", json={"sampling": {"draws": 2000}})
            longer = api.finish(ok(longer))
            assert api.table(longer, "draws")[:300] == api.table(job, "draws")[:300]
            means = pd.DataFrame(api.table(longer, "summary"))["mean"]
            assert ((means - summary["mean"]).abs() < 5 * summary["mcse"]).all()
