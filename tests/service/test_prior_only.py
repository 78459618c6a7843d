"""Jobs that draw from the prior alone, through HTTP."""

import numpy as np
import pytest

from tests.support.server import ok, refusal

ROWS = np.arange(40)
DATA = {"x": ROWS / 10, "y": ROWS % 7, "a": ROWS % 2, "b": ROWS // 3 % 2, "g": ROWS % 5}
DATA = {name: values.tolist() for name, values in DATA.items()}
LINE = {"kind": "regression", "formula": "y ~ x"}
PROPER = LINE | {"priors": {"*": "normal(3, 2)", "sigma": "half_normal(1)"}}
PRIOR_ONLY = {"prior_only": True, "seed": 1}


@pytest.mark.parametrize(
    "model",
    [
        PROPER,
        {"kind": "probit", "items": ["a", "b"], "covariates": "x"},
        {"kind": "regression", "formula": "y ~ x + (1 | g)", "family": "negative_binomial"},
    ],
    ids=["gaussian", "probit", "counts"],
)
def test_every_listed_result_opens_and_the_report_claims_nothing(api, model):
    job = api.fit({"name": "prior", "data": DATA, "model": model, "sampling": PRIOR_ONLY})
    assert (job["status"], job["notes"][-1]["code"]) == ("succeeded", "prior_only")
    address = f"/v1/jobs/{job['id']}"
    for name in [*(table["name"] for table in api.table(job, "tables")), "workbook"]:
        assert api.get(f"{address}/{name}").status_code == 200, name
    assert len(api.predict(job, {}, "simulate")) == 40
    assert "prior_only" in refusal(api.get(f"{address}/loo"), 422)
    report = api.get(f"{address}/report").text
    assert "What the prior expects" in report
    assert "nothing is a finding" in report


def test_the_job_has_the_prior_s_moments_and_never_becomes_latest(api):
    request = {"name": "prior-or-not", "data": DATA, "model": PROPER}
    prior = api.fit(request | {"sampling": PRIOR_ONLY})
    slope = api.table(prior, "summary")[1]
    assert [slope["mean"], slope["sd"]] == pytest.approx([3, 2], abs=4 * slope["mcse"])
    assert api.get("/v1/latest/prior-or-not/summary").status_code == 404
    real, extend = api.fit(request), f"/v1/jobs/{prior['id']}/extend"
    later = api.fit(request | {"sampling": PRIOR_ONLY})
    longer = api.finish(ok(api.post(extend, json={"sampling": {"draws": 1500}})))
    assert api.table(longer, "summary")[1]["sd"] == pytest.approx(2, rel=0.05)
    assert api.get("/v1/latest/prior-or-not/summary").headers["X-Job-Id"] == real["id"]
    assert "stays" in refusal(api.post(extend, json={"sampling": {"prior_only": False}}), 422)
    both = {"job": [real["id"], later["id"]]}
    assert "prior_only" in refusal(api.get("/v1/compare", params=both), 422)


def test_flat_priors_are_refused_at_once(api):
    request = {"data": DATA, "model": LINE, "sampling": PRIOR_ONLY}
    assert "proper priors" in refusal(api.post("/v1/jobs", json=request), 422)
