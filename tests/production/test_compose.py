"""The compose file, without Docker: its own commands and environment, run as processes."""

import json
import os
import re
import secrets
import subprocess
import sys

import psycopg
import pytest

from tests.support.backing import Redis
from tests.support.programs import program
from tests.support.requests import line_job
from tests.support.server import ROOT, Client, Server, Worker, environment, refusal, run_command


def compose_config(**variables):
    command = [program("docker-compose"), "--env-file", os.devnull, "config", "--format", "json"]
    return subprocess.run(command, cwd=ROOT, env=variables, capture_output=True, text=True)


@pytest.fixture(scope="module")
def services():
    done = compose_config(POSTGRES_PASSWORD=secrets.token_hex(8))
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["services"]


def test_there_is_no_default_password():
    done = compose_config()
    assert done.returncode != 0
    assert "POSTGRES_PASSWORD" in done.stderr


def test_only_the_api_is_published_and_only_on_loopback(services):
    published = [
        (name, port["host_ip"]) for name in services for port in services[name].get("ports", [])
    ]
    assert published == [("api", "127.0.0.1")]


def test_the_services_own_commands_fit_a_job_and_pass_their_health_checks(services, postgresql):
    database = services["postgres"]["environment"]
    with psycopg.connect(postgresql.url(), autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {database['POSTGRES_DB']}")
    assert database["POSTGRES_PASSWORD"] in services["api"]["environment"]["BAYESD_DATABASE_URL"]

    with Redis() as redis:

        def settings(service):
            return {
                name.removeprefix("BAYESD_"): value.replace(
                    "postgres:5432", f"127.0.0.1:{postgresql.port}"
                ).replace("redis:6379", f"127.0.0.1:{redis.port}")
                for name, value in services[service]["environment"].items()
            }

        server, worker = Server(**settings("api")), Worker(**settings("worker"))
        port = server.url.rpartition(":")[2]
        server.arguments = [word.replace("8000", port) for word in services["api"]["command"]]
        worker.arguments = services["worker"]["command"]
        with server, worker:
            assert "key" in refusal(server.client.get("/v1/jobs"), 401)
            key = run_command("keys", "create", "--owner", "team", **server.settings).stdout.strip()
            with Client(server.url, key) as client:
                assert client.fit(line_job())["status"] == "succeeded"

            image_check = re.search(r'    CMD (\["python".*)', (ROOT / "Dockerfile").read_text())[1]
            for check in (json.loads(image_check), services["worker"]["healthcheck"]["test"][1:]):
                command = [sys.executable, *(word.replace("8000", port) for word in check[1:])]
                assert subprocess.run(command, env=environment(worker.settings)).returncode == 0
