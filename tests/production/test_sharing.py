"""One key's slow requests hold up nobody else, and end when their clients go."""

import contextlib
import json
import select
import socket

import pytest

from tests.support.programs import eventually
from tests.support.requests import LINE, SCOTCH, line_job
from tests.support.server import Client, Server, run_command

FLOOD = 60


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(data_dir=tmp_path_factory.mktemp("sharing")) as server:
        yield server


def key_for(server, owner, *options):
    return run_command(
        "keys", "create", "--owner", owner, *options, **server.settings
    ).stdout.strip()


@contextlib.contextmanager
def flooding(server, key, request_line, body=""):
    """Yield a count of the requests that have been answered. All are abandoned at the end."""
    head = f"Host: localhost\r\nAuthorization: Bearer {key}\r\nContent-Length: {len(body)}"
    with contextlib.ExitStack() as stack:
        address = "127.0.0.1", server.client.base_url.port
        clients = [stack.enter_context(socket.create_connection(address)) for _ in range(FLOOD)]
        for client in clients:
            client.sendall(f"{request_line} HTTP/1.1\r\n{head}\r\n\r\n{body}".encode())
        yield lambda: len(select.select(clients, [], [], 0)[0])


def test_a_flood_holds_up_nobody_and_ends_with_its_clients(server):
    loud_key, reading_key = key_for(server, "loud"), key_for(server, "loud", "--read-only")
    with Client(server.url, loud_key) as loud, Client(server.url, key_for(server, "q")) as quiet:
        own = quiet.fit(line_job())
        scotch = loud.fit({"dataset": loud.upload(SCOTCH), "model": {"kind": "probit"}})
        reach = f"GET /v1/jobs/{scotch['id']}/reach?size=7&top=200"
        rows = "".join(f"g{row % 400},{row % 7}\n" for row in range(20_000))
        model = {"kind": "regression", "formula": "y ~ g"}
        submission = json.dumps({"dataset": loud.upload(f"g,y\n{rows}"), "model": model})

        with (
            flooding(server, reading_key, reach) as reads_answered,
            flooding(server, loud_key, "POST /v1/jobs", submission) as submissions_answered,
        ):
            assert quiet.table(own, "summary")
            assert quiet.table(own, "summary", level=0.5)
            assert quiet.upload(LINE)
            assert loud.table(scotch, "summary")
            assert max(reads_answered(), submissions_answered()) < FLOOD / 2

        eventually(lambda: server.log.count("/reach ") == FLOOD)
        assert server.log.count("/reach 200") < FLOOD / 2
        assert len(loud.read("/v1/jobs")) < FLOOD / 2
        assert "The request failed" not in server.log
