"""A job's life through a real server, in both modes."""

import io
import secrets
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

from tests.support.programs import eventually
from tests.support.requests import LINE, SCOTCH, endless_job, line_job, small_probit_job
from tests.support.server import ok, refusal


def test_scotch_goes_from_upload_to_correlation_matrix(either):
    dataset = either.post("/v1/datasets", content=SCOTCH.read_bytes())
    assert (dataset.status_code, dataset.json()["rows"]) == (201, 2218)
    request = {
        "dataset": dataset.json()["id"],
        "model": {"kind": "probit"},
        "sampling": {"seed": 2},
    }
    accepted = either.post("/v1/jobs", json=request)
    assert accepted.status_code == 202
    assert accepted.headers["Location"] == f"/v1/jobs/{accepted.json()['id']}"

    job = either.finish(accepted.json())
    assert job["status"] == "succeeded"
    assert job["created_at"] <= job["started_at"] <= job["finished_at"]
    summary = pd.DataFrame(either.table(job, "summary"))
    assert len(summary) == 231
    assert summary[["ess_bulk", "ess_tail"]].min(axis=None) == job["progress"]["min_ess"] >= 400
    assert summary["rhat"].max() <= 1.01

    matrix = either.get(f"/v1/jobs/{job['id']}/correlation-matrix?format=csv")
    matrix = pd.read_csv(io.BytesIO(matrix.content), index_col="name")
    assert list(matrix) == list(matrix.index) == list(pd.read_csv(SCOTCH))
    assert matrix.loc["Glenlivet", "Glenfiddich"] == matrix.loc["Glenfiddich", "Glenlivet"] > 0.4


def test_defaults_are_filled_in_and_repeat_the_run(either):
    request = small_probit_job() | {"sampling": {}}
    first = either.fit(request)
    assert first["model"]["prior"]["df"] == 5
    assert first["progress"]["draws"] >= 1000
    again = either.fit(request | {"model": first["model"], "sampling": first["sampling"]})
    assert either.table(again, "draws") == either.table(first, "draws")


@pytest.mark.parametrize("seed", [0, 4294967295])
def test_equal_seeds_agree_and_others_differ(api, seed):
    first, again, other = (
        api.table(api.fit(line_job(seed=each)), "draws") for each in (seed, seed, 7)
    )
    assert first == again != other
    assert len({row["sigma"] for row in first if row["draw"] == 0}) == 4


def test_too_few_draws_are_unconverged_but_readable(either):
    job = either.fit(small_probit_job(draws=20))
    assert job["status"] == "unconverged"
    assert "`draws` stopped" in job["notes"][-1]["message"]
    assert len(either.table(job, "draws")) == 80


def test_running_out_of_time_in_warmup_is_unconverged_and_can_be_extended(api):
    job = api.fit(small_probit_job(max_seconds=1e-6, warmup=500))
    assert job["status"] == "unconverged"
    assert "warmup_cut_short" in [note["code"] for note in job["notes"]]
    assert len(api.table(job, "summary")) == 10
    longer = api.post(f"/v1/jobs/{job['id']}/extend", json={"sampling": {"max_seconds": 60}})
    straight = api.fit(small_probit_job(warmup=500))
    assert api.table(api.finish(ok(longer)), "draws") == api.table(straight, "draws")


def test_an_extension_continues_the_chains_and_outlives_its_parent(either):
    parent = either.fit(small_probit_job(name="short", draws=50))
    extension = either.post(f"/v1/jobs/{parent['id']}/extend", json={"sampling": {"draws": 120}})
    assert either.delete(f"/v1/jobs/{parent['id']}").status_code == 204
    extension = either.finish(ok(extension))
    assert (extension["name"], extension["extends"]) == ("short", parent["id"])
    straight = either.fit(small_probit_job(draws=120))
    assert either.table(extension, "draws") == either.table(straight, "draws")


def test_more_time_finishes_the_draws_that_were_asked_for(api):
    parent = api.fit(line_job(draws=5000, max_seconds=1e-6))
    longer = api.post(f"/v1/jobs/{parent['id']}/extend", json={"sampling": {"max_seconds": 60}})
    assert api.finish(ok(longer))["progress"]["draws"] == 5000


def test_an_extension_counts_the_draws_that_thinning_keeps(api):
    # Items that are never picked together mix slowly.
    data = {"a": [1, 0, 0], "b": [0, 1, 0], "n": [40, 40, 200]}
    sampling = {"seed": 1, "chains": 1}
    parent = api.fit(
        {"data": data, "model": {"kind": "probit", "count": "n"}, "sampling": sampling}
    )
    kept, thin = parent["progress"]["draws"], parent["progress"]["thin"]
    assert thin > 1
    longer = api.post(f"/v1/jobs/{parent['id']}/extend", json={"sampling": {"draws": kept + 100}})
    longer = api.finish(ok(longer))
    assert (longer["progress"]["draws"], longer["sampling"]["thin"]) == (kept + 100, thin)


def test_an_extension_reaches_a_higher_target(api):
    parent = api.fit(line_job())
    address = f"/v1/jobs/{parent['id']}/extend"
    extension = api.finish(ok(api.post(address, json={"sampling": {"target_ess": 30_000}})))
    assert extension["status"] == "succeeded"
    assert extension["progress"]["min_ess"] >= 30_000
    assert "`chains`" in refusal(api.post(address, json={"sampling": {"chains": 2}}), 422)
    assert "total" in refusal(api.post(address, json={"sampling": {"draws": 10}}), 422)


def test_a_running_job_shows_progress_and_can_be_cancelled(either):
    job = either.submit(endless_job())
    address = f"/v1/jobs/{job['id']}"
    eventually(lambda: either.read(address)["progress"]["phase"] == "sampling")
    assert either.get(address, params={"wait": 0.05}).status_code == 202
    assert "running" in refusal(either.get(f"{address}/summary"), 409)

    with ThreadPoolExecutor() as pool:
        held = pool.submit(either.read, address, wait=60)
        assert ok(either.post(f"{address}/cancel"))["status"] == "cancelled"
        assert held.result()["status"] == "cancelled"
    assert "cancelled" in refusal(either.get(f"{address}/summary"), 409)
    assert either.post(f"{address}/cancel").status_code == 200


def test_a_finished_job_cannot_be_cancelled(api, line):
    assert "succeeded" in refusal(api.post(f"/v1/jobs/{line['id']}/cancel"), 409)


def test_a_dataset_stays_while_a_job_uses_it(either):
    dataset = either.upload(b"x,y\n1,2\n2,5\n3,5\n4,9\n5,9\n6,14\n")
    job = either.fit({"dataset": dataset, "model": {"kind": "regression", "formula": "y ~ x"}})
    assert job["id"] in refusal(either.delete(f"/v1/datasets/{dataset}"), 409)
    assert either.delete(f"/v1/jobs/{job['id']}").status_code == 204
    refusal(either.get(f"/v1/jobs/{job['id']}/summary"), 404)
    assert either.delete(f"/v1/datasets/{dataset}").status_code == 204
    refusal(either.get(f"/v1/datasets/{dataset}"), 404)


def test_inline_data_goes_with_its_job(either):
    job = either.fit(line_job())
    assert either.read(f"/v1/datasets/{job['dataset']}")["rows"] == 20
    either.delete(f"/v1/jobs/{job['id']}")
    refusal(either.get(f"/v1/datasets/{job['dataset']}"), 404)


def test_retries_with_one_idempotency_key_make_one_job(either):
    name = secrets.token_hex(4)
    request = line_job(name) | {"sampling": {}}

    def send(body):
        return either.post("/v1/jobs", json=body, headers={"Idempotency-Key": name})

    with ThreadPoolExecutor(6) as pool:
        ids = {ok(answer)["id"] for answer in pool.map(send, [request] * 6)}
    assert [job["id"] for job in either.read("/v1/jobs", name=name)] == list(ids)
    assert "different request" in refusal(send(line_job(name, chains=2)), 422)


def test_lists_come_newest_first_in_pages(either):
    name = secrets.token_hex(4)
    ids = [either.fit(line_job(name, draws=draws))["id"] for draws in (1000, 10, 1000)]
    first = either.get("/v1/jobs", params={"name": name, "limit": 2})
    second = either.get(first.links["next"]["url"])
    assert [job["id"] for job in first.json() + second.json()] == ids[::-1]
    assert "next" not in second.links
    unconverged = either.read("/v1/jobs", name=name, status="unconverged")
    assert [job["id"] for job in unconverged] == [ids[1]]


def test_latest_moves_only_to_a_succeeded_job(either):
    name = f"sales/{secrets.token_hex(4)} é"
    address = f"/v1/latest/{name}/summary"
    assert name in refusal(either.get(address), 404)
    either.fit(line_job(name, seed=1))
    newer = either.fit(line_job(name, seed=2))
    assert either.fit(line_job(name, draws=10))["status"] == "unconverged"
    cancelled = either.submit(endless_job() | {"name": name})
    either.post(f"/v1/jobs/{cancelled['id']}/cancel")
    assert either.read(address) == either.table(newer, "summary")


def test_the_examples_in_the_docs_run(api):
    operations = api.read("/openapi.json")["paths"]

    def examples(path):
        body = operations[path]["post"]["requestBody"]["content"]["application/json"]
        return [example["value"] for example in body["examples"].values()]

    jobs = [api.fit(request) for request in examples("/v1/jobs")]
    for request in examples("/v1/jobs/{job_id}/extend"):
        jobs.append(api.finish(ok(api.post(f"/v1/jobs/{jobs[0]['id']}/extend", json=request))))
    assert [job["status"] for job in jobs] == ["succeeded"] * 3
    assert api.upload(
        operations["/v1/datasets"]["post"]["requestBody"]["content"]["text/csv"]["example"]
    )


def test_a_job_tells_of_the_rows_that_its_dataset_left_out(api):
    file = LINE.read_bytes() + b"\nSource: simulated\n"
    dataset = ok(api.post("/v1/datasets", content=file))
    request = {"dataset": dataset["id"], "model": {"kind": "regression", "formula": "y ~ x"}}
    assert [note["code"] for note in api.fit(request)["notes"]] == ["footer_rows"]


def test_blank_filters_list_every_job(api, line):
    assert api.read("/v1/jobs?status=&name=&limit=") == api.read("/v1/jobs") != []
