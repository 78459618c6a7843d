"""Tables and predictions over HTTP: formats, caching and options."""

import io
from functools import partial

import numpy as np
import pandas as pd
import pytest

from tests.support.requests import line_job
from tests.support.server import refusal

READERS = {
    "csv": pd.read_csv,
    "xlsx": partial(pd.read_excel, engine="openpyxl"),
    "parquet": pd.read_parquet,
}


def frame(api, job, name, format, **params):
    response = api.get(f"/v1/jobs/{job['id']}/{name}", params={"format": format, **params})
    assert response.is_success, response.text
    return READERS[format](io.BytesIO(response.content))


@pytest.mark.parametrize("format", READERS)
def test_every_format_holds_the_same_table(api, scotch, format):
    expected = pd.DataFrame(api.table(scotch, "correlations"))
    found = frame(api, scotch, "correlations", format)
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, rtol=1e-12)


@pytest.mark.parametrize("job_name", ["scotch", "line"])
def test_the_workbook_has_a_sheet_for_each_table(api, request, job_name):
    job = request.getfixturevalue(job_name)
    workbook = io.BytesIO(api.get(f"/v1/jobs/{job['id']}/workbook").content)
    sheets = READERS["xlsx"](workbook, sheet_name=None)
    assert list(sheets) == ["about"] + [table["name"] for table in api.table(job, "tables")]
    del sheets["about"]
    assert 200 <= sheets.pop("trace")["draw"].nunique() <= 250
    slow = {"loo", "influence", "sensitivity"} if job_name == "scotch" else set()
    for name, sheet in sheets.items():
        if name in slow:
            assert sheet["left_out"].item().endswith(f"/v1/jobs/{job['id']}/{name}.")
        else:
            assert len(sheet) == len(api.table(job, name))


def test_the_workbook_opens_with_the_status_the_model_and_the_notes(api):
    job = api.fit(line_job("short", draws=20))
    workbook = io.BytesIO(api.get(f"/v1/jobs/{job['id']}/workbook").content)
    about = READERS["xlsx"](workbook).set_index("field")["value"]
    assert about[["status", "name", "model.formula"]].tolist() == [
        "unconverged",
        "short",
        "y ~ center(x)",
    ]
    assert "Do not rely" in about["note.unconverged"]
    assert api.table(job, "notes") == job["notes"]
    assert frame(api, job, "notes", "csv").to_dict("records") == job["notes"]


def test_stored_tables_equal_those_computed_from_the_stored_draws(api, scotch):
    for name in ("summary", "correlations", "rates", "loadings"):
        stored = pd.DataFrame(api.table(scotch, name))
        computed = pd.DataFrame(api.table(scotch, name, level=0.95 + 1e-12))
        pd.testing.assert_frame_equal(stored, computed, rtol=1e-6)


def test_level_narrows_the_interval(api, line):
    wide = api.table(line, "summary", _cache_buster=1)[0]
    narrow = api.table(line, "summary", level=0.5, interval="eti")[0]
    assert wide["lower"] < narrow["lower"] < narrow["upper"] < wide["upper"]
    assert "`level`" in refusal(api.get(f"/v1/jobs/{line['id']}/summary?level=95"), 422)


def test_a_table_of_the_other_kind_is_not_found(api, line):
    assert "'summary'" in refusal(api.get(f"/v1/jobs/{line['id']}/rates"), 404)


@pytest.mark.parametrize(
    ("accept", "media_type"),
    [
        ("text/csv", "text/csv"),
        ("text/html, */*", "application/json"),
        ("application/json;q=0.5, text/csv;q=0.9", "text/csv"),
    ],
)
def test_accept_chooses_the_format(api, line, accept, media_type):
    response = api.get(f"/v1/jobs/{line['id']}/summary", headers={"Accept": accept})
    assert response.headers["Content-Type"].startswith(media_type)


def test_head_etags_and_compression(api, scotch):
    address = f"/v1/jobs/{scotch['id']}/summary"
    got, head = api.get(address), api.head(address)
    assert got.headers["Content-Encoding"] == "gzip"
    assert (head.status_code, head.content, head.headers["ETag"]) == (200, b"", got.headers["ETag"])
    known = {"If-None-Match": got.headers["ETag"]}
    assert api.get(address, headers=known).status_code == 304
    assert api.get(address, params={"level": 0.5}, headers=known).status_code == 200
    assert api.head(f"/v1/jobs/{scotch['id']}/draws").status_code == 200


def test_the_etag_of_latest_moves_with_the_job(api):
    api.fit(line_job("moving", seed=1))
    known = {"If-None-Match": api.get("/v1/latest/moving/summary").headers["ETag"]}
    api.fit(line_job("moving", seed=2))
    assert api.get("/v1/latest/moving/summary", headers=known).status_code == 200


def test_draws_can_be_chosen_and_thinned_across_blocks(api):
    job = api.fit(line_job(draws=100_000, chains=2))  # over one block a chain
    whole = frame(api, job, "draws", "parquet")
    part = frame(api, job, "draws", "parquet", thin=7, parameter=["sigma", "Intercept"])
    expected = whole.loc[whole["draw"] % 7 == 0, ["chain", "draw", "sigma", "Intercept"]]
    pd.testing.assert_frame_equal(part, expected.reset_index(drop=True))
    assert "'nope'" in refusal(api.get(f"/v1/jobs/{job['id']}/draws?parameter=nope"), 422)


def test_predictions_are_the_same_by_post_get_and_dataset(api, line):
    posted = api.predict(line, {"data": [{"x": -20}, {"x": 119}]})
    dataset = api.upload(b"x\n-20\n119\n")
    assert api.table(line, "predict", x=[-20, 119], _=12345) == posted
    assert api.table(line, "predict", **{"data.x": [-20, 119]}) == posted
    assert api.table(line, "predict", dataset=dataset) == posted
    assert api.predict(line, {"dataset": dataset}) == posted
    assert "'x'" in refusal(api.get(f"/v1/jobs/{line['id']}/predict"), 422)


def test_known_answers_go_in_the_address(api, scotch):
    assert api.table(scotch, "predict", Macallan=1) == api.predict(
        scotch, {"data": [{"Macallan": 1}]}
    )
    assert api.table(scotch, "predict") == api.predict(scotch, {"data": [{}]})


def test_simulation_follows_its_seed(api, line):
    body = {"data": {"x": [1, 2]}, "samples": 3, "seed": 5}
    first = api.predict(line, body, "simulate")
    assert [list(row) for row in first] == [["sample", "row", "y"]] * 6
    assert first == api.predict(line, body, "simulate")
    assert first != api.predict(line, body | {"seed": 6}, "simulate")


def test_items_named_like_our_columns_overwrite_nothing(api):
    names = ["name", "chain", "row", "=1+1", 'a, "b" [c]', "日本"]
    picks = np.random.default_rng(0).integers(0, 2, (6, 60)).tolist()
    job = api.fit({"data": dict(zip(names, picks, strict=True)), "model": {"kind": "probit"}})
    assert list(api.table(job, "correlation-matrix")[0]) == ["name_", *names]
    assert list(api.predict(job, {"data": [{}]}, "simulate")[0]) == ["sample", "row_", *names]
    assert list(frame(api, job, "rates", "xlsx")["item"]) == names
    assert frame(api, job, "draws", "csv", thin=100).shape[1] == 2 + 21
