"""A real nginx in front of a real server."""

import contextlib
import re
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.support.programs import eventually, free_port, program
from tests.support.requests import line_job
from tests.support.server import ROOT, Client, Server, ok, refusal, run_command

PAGE = {"Accept": "text/html"}


@contextlib.contextmanager
def nginx(server, location):
    """Yield the proxy's address. `location` is written for a server on port 8000."""
    port = free_port()
    with tempfile.TemporaryDirectory(prefix="bayesd-nginx-") as folder:
        kinds = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
        Path(folder, "nginx.conf").write_text(f"""
            daemon off; master_process off; pid nginx.pid; events {{}}
            http {{
                access_log off; {" ".join(f"{kind}_temp_path {kind};" for kind in kinds)}
                server {{
                    listen 127.0.0.1:{port};
                    {location.replace("http://127.0.0.1:8000", server.url)}
                }}
            }}""")
        command = [program("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
        with subprocess.Popen(command) as process:
            try:
                # It writes its process id once it is listening.
                eventually(lambda: process.poll() or Path(folder, "nginx.pid").exists())
                assert process.poll() is None
                yield f"http://127.0.0.1:{port}"
            finally:
                process.kill()


def test_a_keyless_server_refuses_a_bare_proxy(tmp_path):
    bare = "location / { proxy_pass http://127.0.0.1:8000; proxy_http_version 1.0; }"
    with Server(data_dir=tmp_path) as server, nginx(server, bare) as url, Client(url) as proxied:
        assert "proxy" in refusal(proxied.get("/v1/jobs"), 403)
        assert server.client.read("/v1/jobs") == []


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(data_dir=tmp_path_factory.mktemp("proxied")) as server:
        server.key = run_command("keys", "create", "--owner", "a", **server.settings).stdout.strip()
        yield server


def test_forms_work_when_the_proxy_drops_the_port(server):
    location = "location / { proxy_pass http://127.0.0.1:8000; proxy_set_header Host $host; }"
    with nginx(server, location) as url, Client(url, server.key) as browser:

        def status(**headers):
            headers = {name.replace("_", "-"): value for name, value in headers.items()}
            return browser.post("/examples", data={"example": "line"}, headers=headers).status_code

        assert status(Origin=url) == status(Origin=url, Sec_Fetch_Site="same-origin") == 303
        assert status(Origin="http://127.0.0.1:1", Sec_Fetch_Site="same-site") == 403
        assert status(Origin="http://elsewhere.example") == status(Origin="null") == 403


def test_every_address_works_under_the_documented_sub_path(server):
    location = re.search(r"```nginx\n(.*?)```", (ROOT / "docs/operation.md").read_text(), re.S)[1]
    with nginx(server, location) as url, Client(url, server.key) as browser:
        ok(browser.post("/bayesd/v1/jobs", json=line_job()))
        submitted = browser.post("/bayesd/v1/jobs?wait=60", json=line_job("line"))
        job = browser.read(submitted.headers["Location"])
        assert ok(browser.get(browser.get("/bayesd/v1/jobs?limit=1").links["next"]["url"]))
        opened = browser.post("/bayesd/examples", data={"example": "line"}, headers={"Origin": url})
        pages = "/", "/docs", f"/jobs/{job['id']}", "/jobs/unknown"
        for page in (opened.headers["Location"], *(f"/bayesd{page}" for page in pages)):
            html = browser.get(page, headers=PAGE).text
            links = re.findall(r'(href|src|action|data-address)="(/[^"]*)', html)
            assert links, page
            for attribute, link in links:
                assert link.startswith("/bayesd/"), page
                assert attribute == "action" or browser.get(link).is_success, link
        assert f"{url}/bayesd/v1/latest/line" in browser.get(f"/bayesd/jobs/{job['id']}").text
        assert browser.read("/bayesd/openapi.json")["servers"] == [{"url": "/bayesd"}]


@pytest.mark.parametrize("prefix", ["//elsewhere.example", '/a"b', "/..", "a"])
def test_a_prefix_must_be_a_plain_path(server, prefix):
    answer = server.client.get("/", headers={"X-Forwarded-Prefix": prefix})
    assert "plain path" in refusal(answer, 422)


def test_a_prefix_opens_no_address(server):
    for prefix in ("/docs/assets", "/v1"):
        answer = server.client.get("/v1/jobs", headers={"X-Forwarded-Prefix": prefix})
        refusal(answer, 401)
