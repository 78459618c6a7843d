"""Comparisons and contrasts through HTTP."""

import numpy as np
import pytest

from tests.support.server import refusal

X, NOISE, ERRORS = np.random.default_rng(0).normal(size=(3, 60))
DATA = {"x": X.tolist(), "noise": NOISE.tolist(), "y": (20 + 2 * X + ERRORS).tolist()}


def fit(api, formula, **fields):
    return api.fit({"data": DATA, "model": {"kind": "regression", "formula": formula}, **fields})


@pytest.fixture(scope="module")
def true(api):
    return fit(api, "y ~ x", name="true")


def compare(api, *jobs, **params):
    return api.get("/v1/compare", params={"job": [job["id"] for job in jobs], **params})


def test_jobs_on_the_same_rows_are_ranked(api, true):
    useless = fit(api, "y ~ noise")
    best, other = compare(api, useless, true).json()
    assert (best["job"], best["name"], best["elpd_diff"]) == (true["id"], "true", 0)
    assert (best["elpd"], best["warning"]) == (api.table(true, "loo")[0]["elpd"], None)
    assert other["elpd_diff"] < -3 * other["diff_se"] < 0
    assert best["weight"] + other["weight"] == pytest.approx(1)
    assert "elpd_diff" in compare(api, useless, true, format="csv").text


def test_an_unconverged_job_is_marked(api, true):
    short = fit(api, "y ~ noise", sampling={"draws": 30})
    assert "not converged" in compare(api, true, short).json()[1]["warning"]


def test_what_cannot_be_compared_is_refused_with_the_reason(api, true):
    assert "'log(y)'" in refusal(compare(api, true, fit(api, "log(y) ~ x")), 422)
    assert "2 to 10 different" in refusal(compare(api, true, true), 422)
    assert "nothing" in refusal(compare(api, true, {"id": "nothing"}), 404)


def test_a_contrast_of_one_unit_is_the_slope(api, true):
    body = {"data": [{"x": 1}], "versus": [{"x": 0}]}
    (row,) = api.post(f"/v1/jobs/{true['id']}/contrast", json=body).json()
    assert row["mean"] == pytest.approx(api.table(true, "summary")[1]["mean"])


def test_the_pages_compare_ticked_jobs(api, true):
    useless, html = fit(api, "y ~ noise", name="<b>useless</b>"), {"Accept": "text/html"}
    assert f'form="compare" name="job" value="{useless["id"]}"' in api.get("/", headers=html).text
    page = api.get("/compare", params={"job": [useless["id"], true["id"]]}, headers=html).text
    assert "clearly the best" in page
    assert page.index(true["id"]) < page.index("&lt;b&gt;useless") < page.index("Clearly worse")
    unticked = api.get("/compare", headers=html)
    assert (unticked.status_code, "2 to 10 different jobs" in unticked.text) == (422, True)
