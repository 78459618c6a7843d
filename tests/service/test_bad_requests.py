"""Bad input is refused at once, by name, and leaves nothing behind."""

import json

import pytest

from tests.support.requests import LINE, line_job
from tests.support.server import Server, ok, refusal

PICKS = {"a": [1, 0, 1, 0, 1], "b": [0, 0, 1, 1, 1]}


def probit(data=PICKS, **model):
    return {"data": data, "model": {"kind": "probit", **model}}


def regression(**model):
    return line_job() | {"model": {"kind": "regression", "formula": "y ~ x", **model}}


@pytest.mark.parametrize(
    ("request_body", "causes"),
    [
        (probit(items=["a", "c"]), ["'c'"]),
        (probit({"a": [1, 0, 2, 0, 1], "b": PICKS["b"]}), ["'a'", "2"]),
        (probit([[1, 0], [1], [0, 1]]), ["2"]),
        (probit([]), ["empty"]),
        (probit(prior={"df": 0.5}), ["df"]),
        (probit(prior={"beta_variance": -1}), ["beta_variance"]),
        (probit(colour="red"), ["model.colour", "no such field"]),
        (probit() | {"sampling": {"chains": 0}}, ["sampling.chains"]),
        (probit() | {"dataset": "abc"}, ["not both"]),
        (probit() | {"name": "a\0b"}, ["name"]),
        ({"model": {"kind": "probit"}}, ["`data`", "`dataset`"]),
        ({"data": PICKS, "model": {"kind": "logit"}}, ["probit", "regression"]),
        (regression(formula="y ~ z"), ["'z'"]),
        (regression(formula="y ~ I(open(x))"), ["open"]),
        (regression(priors={"slope": "flat"}), ["'slope'", "'x'"]),
        (regression(priors={"x": "normal(0, -1)"}), ["'x'", "sd = -1"]),
    ],
)
def test_a_bad_job_names_its_cause_and_leaves_nothing(api, request_body, causes):
    def newest():
        return [[each["id"] for each in api.read(path)] for path in ("/v1/jobs", "/v1/datasets")]

    before = newest()
    detail = refusal(api.post("/v1/jobs", json=request_body), 422)
    assert [cause for cause in causes if cause not in detail] == [], detail
    assert newest() == before


@pytest.mark.parametrize(
    ("request_body", "detail"),
    [
        ({"data": PICKS, "model": {}}, "`model`: Set `kind` to one of 'probit', 'regression'."),
        (probit(items={"id": "a"}), "`model.items.column`: Field required."),
        (
            regression(priors={"x": {"dist": "flat", "min": 0}}),
            "`model.priors.x.min`: There is no such field.",
        ),
        (
            regression(priors={"g[T.b]": {"dist": "flat", "min": 0}}),
            "`model.priors.g[T.b].min`: There is no such field.",
        ),
    ],
)
def test_a_field_with_several_forms_is_refused_for_the_form_that_was_sent(
    api, request_body, detail
):
    assert refusal(api.post("/v1/jobs", json=request_body), 422) == detail


def test_a_misspelt_table_is_told_where_the_tables_are_listed(api, line):
    assert "/tables" in refusal(api.get(f"/v1/jobs/{line['id']}/sumary"), 404)


@pytest.mark.parametrize("body", [b"{", b"\xff\xfe\xfd", b"", b"[" * 100_000])
def test_a_body_that_is_not_json_is_refused(api, body):
    assert "body" in refusal(api.post("/v1/jobs", content=body), 422)


@pytest.mark.parametrize(
    "body",
    [
        probit({"\ud800": PICKS["a"], "b": PICKS["b"]}),
        probit(PICKS | {"note": ["\ud800"] * 5}),
    ],
)
def test_half_a_surrogate_pair_is_refused(api, body):
    assert refusal(api.post("/v1/jobs", content=json.dumps(body)), 422)


def test_an_empty_file_is_refused(api):
    assert "empty" in refusal(api.post("/v1/datasets", content=b""), 422)


def test_bodies_are_read_whatever_content_type_curl_adds(api):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    raw = ok(api.post("/v1/datasets", content=LINE.read_bytes(), headers=form))
    multipart = ok(api.post("/v1/datasets", files={"file": LINE.read_bytes()}))
    assert raw["columns"] == multipart["columns"]
    assert api.post("/v1/jobs", content=json.dumps(line_job()), headers=form).is_success
    assert "`file`" in refusal(api.post("/v1/datasets", files={"other": b"a\n1\n"}), 422)


@pytest.mark.parametrize("path", ["/v1/jobs/nope", "/v1/jobs/%00", "/v1/latest/%00/summary", "/no"])
def test_unknown_addresses_are_not_found(either, path):
    assert refusal(either.get(path), 404)


def test_input_past_a_limit_names_the_setting(tmp_path):
    limits = {
        "max_upload_bytes": 20_000,
        "max_json_bytes": 5_000,
        "max_rows": 100,
        "max_items": 3,
        "max_coefficients": 3,
        "max_chains": 4,
        "max_draws_bytes": 48_000,
        "max_prediction_cells": 1000,
    }
    with Server(data_dir=tmp_path, **limits) as server:
        api = server.client
        job = api.fit(line_job(draws=2000))
        assert job["progress"]["draws"] == 500
        assert job["notes"][-1]["code"] == "thinned"
        simulation = {"data": [{"x": 1}], "samples": 2000}
        refused = {
            "UPLOAD_BYTES": api.post("/v1/datasets", content=iter([b"a\n" + b"1\n" * 6000] * 2)),
            "JSON_BYTES": api.post("/v1/jobs", json=probit({"a": [0, 1] * 2000})),
            "ROWS": api.post("/v1/datasets", content=b"a\n" + b"1\n" * 101),
            "ITEMS": api.post("/v1/jobs", json=probit([[0, 1, 0, 1], [1, 0, 1, 0]])),
            "COEFFICIENTS": api.post("/v1/jobs", json=regression(formula="y ~ poly(x, 5)")),
            "CHAINS": api.post("/v1/jobs", json=line_job(chains=5)),
            "DRAWS_BYTES": api.post("/v1/jobs", json=line_job(target_ess=10**5)),
            "PREDICTION_CELLS": api.post(f"/v1/jobs/{job['id']}/simulate", json=simulation),
        }
    for setting, response in refused.items():
        assert f"BAYESD_MAX_{setting}" in refusal(response, 413)
