"""Families and group terms through HTTP, against long runs of Stan and classical estimates."""

import io
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.support.server import run_command

REFERENCES = [
    "cbpp",
    "epilepsy",
    "roaches",
    "sleepstudy_gaussian",
    "sleepstudy_student_t",
    "verbagg",
    "wells",
]


def fitted(api, path, model, **sampling):
    model = {"kind": "regression", **model}
    job = api.fit(
        {"dataset": api.upload(path), "model": model, "sampling": {"seed": 1, **sampling}}
    )
    assert job["status"] == "succeeded"
    return job, pd.DataFrame(api.table(job, "summary")).set_index("parameter")


@pytest.mark.parametrize("name", REFERENCES)
def test_the_posterior_is_stans_within_monte_carlo_error(api, reference_data, name):
    reference = json.loads((reference_data / "families" / f"{name}.json").read_text())
    path = reference_data / "families" / reference["data"]
    job, summary = fitted(api, path, reference["model"], target_ess=2000)
    stan = pd.DataFrame(reference["posterior"]).T
    assert set(summary.index[summary["kind"] != "group_effect"]) == set(stan.index)
    ours = summary.loc[stan.index]
    error = np.hypot(ours["mcse"], stan["sd"] / np.sqrt(stan["ess"]))
    assert (abs(ours["mean"] - stan["mean"]) < 4.5 * error).all()
    draws = api.get(f"/v1/jobs/{job['id']}/draws", params={"format": "parquet"}).content
    squares = (pd.read_parquet(io.BytesIO(draws))[stan.index] - stan["mean"]) ** 2
    error = squares.std() * np.sqrt(
        1 / ours[["ess_bulk", "ess_tail"]].min(axis=1) + 1 / stan["ess"]
    )
    assert (abs(squares.mean() - stan["sd"] ** 2) < 4.5 * error).all()


def test_housing_is_near_its_maximum_likelihood(api, reference_data):
    model = {
        "formula": "satisfaction ~ C(influence, Treatment('Low')) + C(type, Treatment('Tower'))"
        " + C(contact, Treatment('Low'))",
        "family": "ordinal",
        "levels": ["Low", "Medium", "High"],
        "count": "count",
    }
    _, summary = fitted(api, reference_data / "families" / "housing.csv", model)
    expected = [1.289, 0.566, -0.572, -0.366, -1.091, 0.360, -0.496, 0.691]
    assert (abs(summary["mean"] - expected) < 0.2 * summary["sd"]).all()


@pytest.mark.slow
def test_insteval_is_near_its_restricted_maximum_likelihood(api, reference_data):
    model = {"formula": "rating ~ service + (1 | student) + (1 | lecturer) + (1 | department)"}
    _, summary = fitted(api, reference_data / "families" / "insteval.csv", model)
    expected = [3.283, -0.0926, 1.177, 0.326, 0.515, 0.083]
    assert (abs(summary["median"][:6] - expected) < 0.3 * summary["sd"][:6] + 0.0005).all()
    assert summary["sd"]["service"] == pytest.approx(0.0134, rel=0.1)


@pytest.mark.parametrize("family", ["gaussian", "bernoulli", "negative_binomial", "ordinal"])
def test_every_result_of_a_grouped_model_opens(api, family):
    generator = np.random.default_rng(0)
    data = {
        "y": generator.binomial(1 if family == "bernoulli" else 3, 0.5, 120).tolist(),
        "x": generator.normal(size=120).tolist(),
        "t": [1, 2] * 60,
        "g": ["01", "02", "a <b>", "4"] * 30,
    }
    formula = "y ~ x + offset(log(t)) + (1 | g) + (0 + x | g)"
    job = api.fit(
        {"data": data, "model": {"kind": "regression", "formula": formula, "family": family}}
    )
    names = [table["name"] for table in api.table(job, "tables")]
    for path in [*names, "workbook", "report", "draws?format=netcdf", "predict?x=0&t=1"]:
        assert api.get(f"/v1/jobs/{job['id']}/{path}").status_code == 200, path
    assert "a &lt;b&gt;" in api.get(f"/v1/jobs/{job['id']}/plots/groups.svg").text
    assert "Over all groups" in api.get(f"/v1/jobs/{job['id']}/report").text
    rows = api.table(job, "predict", x=0, t=1, g=["01", "77"])
    assert rows[0]["mean_sd"] < rows[len(rows) // 2]["mean_sd"]  # "77" is a new level


def test_the_command_line_fits_a_family_whose_groups_reach_the_view(embedded, tmp_path):
    (file := tmp_path / "visits.csv").write_text("y,g\n" + "0,a\n1,a\n9,b\n7,b\n3,c\n" * 4)
    options = ["--formula", "y ~ (1 | g)", "--family", "poisson", "--prior", "sd[g]=exponential(1)"]
    done = run_command("fit", file, *options, "--seed", 1, "--url", embedded.url)
    assert done.returncode == 0, done.stderr
    assert "sd[g, Intercept]" in done.stdout
    [job] = embedded.client.read("/v1/jobs", limit=1)
    assert job["model"]["family"] == "poisson"
    with closing(sqlite3.connect(Path(embedded.settings["data_dir"], "bayesd.db"))) as database:
        query = "SELECT level, n FROM bi_groups WHERE job_id = ? ORDER BY mean"
        assert database.execute(query, [job["id"]]).fetchall() == [("a", 8), ("c", 4), ("b", 8)]


def test_a_code_for_no_answer_in_the_fit_is_a_blank_in_new_rows(api):
    data = {"x": [1, 2, 3, 4, 5, 6, -99], "y": [2, 4, 7, 8, 9, 13, 5]}
    model = {"kind": "regression", "formula": "y ~ x"}
    job = api.fit({"data": data, "read": {"missing": [-99]}, "model": model})
    for rows in {"x": [3, -99]}, {"dataset": api.upload(b"x\n3\n-99\n")}:
        answer = api.get(f"/v1/jobs/{job['id']}/predict", params=rows)
        assert answer.status_code == 422
        assert "no value in column 'x', data row 2" in answer.json()["detail"]
    assert len(api.table(job, "predict", x=[3, -98])) == 2
    body = {"data": [{"x": 3}], "versus": [{"x": -99}]}
    assert api.post(f"/v1/jobs/{job['id']}/contrast", json=body).status_code == 422
