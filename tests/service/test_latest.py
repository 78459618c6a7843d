"""A dashboard never goes back to older data by accident."""

import secrets

from tests.support.requests import line_job
from tests.support.server import ok, refusal


def test_extending_an_older_job_or_deleting_the_newest_leaves_a_name_where_it_is(api):
    name = secrets.token_hex(4)
    address = f"/v1/latest/{name}/summary"
    may, june = (api.fit(line_job(name, seed=seed)) for seed in (5, 6))
    longer = {"sampling": {"draws": 2000}}
    longer_may = api.finish(ok(api.post(f"/v1/jobs/{may['id']}/extend", json=longer)))
    assert longer_may["status"] == "succeeded"
    assert "/v1/latest/" not in api.get(f"/jobs/{longer_may['id']}").text
    assert "/v1/latest/" in api.get(f"/jobs/{june['id']}").text

    assert "force=true" in refusal(api.delete(f"/v1/jobs/{june['id']}"), 409)
    assert api.read(address) == api.table(june, "summary")
    assert api.delete(f"/v1/jobs/{june['id']}?force=true").status_code == 204
    assert api.read(address) == api.table(longer_may, "summary")


def test_the_page_asks_again_before_it_lets_an_older_job_take_over(api):
    name = secrets.token_hex(4)
    may, june = (api.fit(line_job(name, seed=seed)) for seed in (5, 6))
    deleting = f"/jobs/{june['id']}/delete"
    asked = api.post(deleting)
    assert asked.status_code == 409
    assert f'{deleting}?force=true"' in asked.text
    assert api.post(f"{deleting}?force=true").status_code == 303
    assert api.read(f"/v1/latest/{name}/summary") == api.table(may, "summary")
