"""Keys and owners, on every route that the app has."""

import re
from types import SimpleNamespace

import pytest
from fastapi.routing import iter_route_contexts

from runtime.settings import Settings
from service.app import create_app
from service.backend import Backend
from store import keys
from store.database import Database
from tests.support.requests import endless_job, line_job, small_probit_job
from tests.support.server import Client, Server, ok, refusal, run_command

PUBLIC = {"/healthz", "/readyz", "/docs", "/openapi.json", "/docs/assets"}


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    """A server where the owner `north` has a finished job, and `south` has nothing."""
    folder = tmp_path_factory.mktemp("team")
    with Server(data_dir=folder, max_queued_jobs=5) as server:
        database = Database(f"sqlite:///{folder}/bayesd.db")
        north, south = keys.create(database, "north"), keys.create(database, "south")
        reader = keys.create(database, "north", read_only=True)
        with Client(server.url, north) as owner, Client(server.url, south) as other:
            job = owner.fit(small_probit_job("private-name"))
            yield SimpleNamespace(
                server=server, key=north, reader=reader, owner=owner, other=other, job=job
            )


@pytest.fixture(scope="module")
def routes(team, tmp_path_factory):
    """(method, pattern, address of north's own thing) for every route that is not public."""
    backend = Backend(Settings(data_dir=tmp_path_factory.mktemp("routes")))
    app = create_app(backend, is_bound_to_loopback=True)
    values = {"job_id": team.job["id"], "dataset_id": team.job["dataset"], "name": "private-name"}

    def address(pattern):
        return re.sub(r"\{(\w+).*?\}", lambda match: values.get(match[1], "rates"), pattern)

    found = [
        (method, route.path, address(route.path))
        for route in iter_route_contexts(app.routes)
        if route.path not in PUBLIC
        for method in route.methods
    ]
    assert len(found) > 50
    return found


def test_every_route_refuses_a_missing_or_wrong_key(team, routes):
    for method, _, address in routes:
        for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": "Basic ?"}):
            response = team.server.client.request(method, address, headers=headers)
            assert refusal(response, 401), address
            assert response.headers["WWW-Authenticate"].startswith("Basic")


def test_every_route_hides_another_owners_data(team, routes):
    secrets = team.job["id"], team.job["dataset"], "private-name"
    for method, pattern, address in routes:
        response = team.other.request(method, address)
        if any(secret in address for secret in secrets):
            assert response.status_code == 404, (method, pattern)
        else:
            assert not any(secret in response.text for secret in secrets), (method, pattern)
    assert team.owner.finish(team.job)["status"] == "succeeded"


def test_another_owners_dataset_cannot_be_named_in_a_body(team):
    foreign = {"dataset": team.job["dataset"]}
    refusal(team.other.post("/v1/jobs", json=foreign | {"model": {"kind": "probit"}}), 404)
    own = team.other.fit(small_probit_job())
    refusal(team.other.post(f"/v1/jobs/{own['id']}/predict", json=foreign), 404)
    refusal(team.other.get(f"/v1/jobs/{own['id']}/predict", params=foreign), 404)


def test_idempotency_keys_are_per_owner(team):
    sent = {"json": line_job(), "headers": {"Idempotency-Key": "nightly"}}
    assert (
        ok(team.owner.post("/v1/jobs", **sent))["id"]
        != ok(team.other.post("/v1/jobs", **sent))["id"]
    )


def test_a_read_only_key_reads_and_predicts_but_changes_nothing(team, routes):
    with Client(team.server.url, team.reader) as reader:
        assert reader.table(team.job, "rates") == team.owner.table(team.job, "rates")
        assert len(reader.predict(team.job, {"data": [{}]})) == 4
        for method, pattern, address in routes:
            is_prediction = pattern.endswith(("/predict", "/probability", "/simulate", "/contrast"))
            if method not in ("GET", "HEAD") and not is_prediction:
                assert "read-only" in refusal(reader.request(method, address), 403), pattern


def test_keys_go_as_basic_auth_and_read_only_ones_in_the_address(team):
    stranger = team.server.client
    assert stranger.get("/v1/jobs", auth=("anyone", team.key)).is_success
    assert stranger.get("/v1/jobs", params={"key": team.reader}).is_success
    assert "read-only" in refusal(stranger.get("/v1/jobs", params={"key": team.key}), 403)


def test_metrics_need_an_operators_key(team):
    assert "--operator" in refusal(team.owner.get("/metrics"), 403)
    command = "keys", "create", "--owner", "monitor", "--read-only", "--operator"
    key = run_command(*command, **team.server.settings).stdout.strip()
    with Client(team.server.url, key) as operator:
        assert "bayesd_queue_depth" in operator.get("/metrics").text
        assert operator.read("/v1/jobs") == []


def test_logs_hold_ids_but_no_keys_and_no_data(team):
    response = team.server.client.get(
        "/v1/latest/private-name/predict", params={"key": team.reader, "Chivas Regal": 1}
    )
    team.owner.read("/v1/jobs")  # by now the first request has been logged
    log = team.server.log
    assert response.headers["X-Request-Id"] in log
    assert team.job["id"] in log
    assert not any(text in log for text in (team.key, team.reader, "private-name", "Chivas"))


@pytest.mark.parametrize(
    "headers",
    [{"Origin": "https://elsewhere.example"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}],
)
def test_another_origin_changes_nothing_even_with_a_key(team, headers):
    assert "origin" in refusal(team.owner.post("/v1/jobs", json=line_job(), headers=headers), 403)
    assert team.owner.post(
        "/v1/jobs", json=line_job(), headers={"Origin": team.server.url}
    ).is_success


def test_a_full_queue_asks_for_a_retry(team):
    accepted = []
    while (response := team.other.post("/v1/jobs", json=endless_job())).is_success:
        accepted.append(response.json())
        assert len(accepted) < 500
    for job in reversed(accepted):
        team.other.delete(f"/v1/jobs/{job['id']}")
    assert "BAYESD_MAX_QUEUED_JOBS" in refusal(response, 429)
    assert response.headers["Retry-After"]


def test_keyless_mode_is_local_and_ends_for_good_with_the_first_key(tmp_path):
    with Server(data_dir=tmp_path) as server:
        client = server.client
        job = client.fit(line_job())
        for headers in ({"Host": "elsewhere.example"}, {"X-Forwarded-For": "127.0.0.1"}):
            assert "Host" in refusal(client.get("/v1/jobs", headers=headers), 403)

        [key] = run_command(
            "keys", "create", "--owner", "default", data_dir=tmp_path
        ).stdout.split()
        refusal(client.get("/v1/jobs"), 401)
        assert [each["id"] for each in ok(client.get("/v1/jobs", auth=("", key)))] == [job["id"]]
        assert not any(key.encode() in file.read_bytes() for file in tmp_path.iterdir())

        key_id = run_command("keys", "list", data_dir=tmp_path).stdout.split()[0]
        assert run_command("keys", "revoke", key_id, data_dir=tmp_path).returncode == 0
        refusal(client.get("/v1/jobs", auth=("", key)), 401)
        refusal(client.get("/v1/jobs"), 401)
