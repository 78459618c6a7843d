"""Lost answers and interruptions, between the client and a real server."""

import httpx
import pytest

import bayesd
from tests.support.programs import free_port

pytestmark = pytest.mark.filterwarnings("ignore::bayesd.NoteWarning")


class Faulty(httpx.HTTPTransport):
    """Once `fault` is set, it gets each request and the server's answer, and gives the client's."""

    fault = None

    def handle_request(self, request):
        response = super().handle_request(request)
        response.read()
        return self.fault(request, response) if self.fault else response


@pytest.fixture
def connect(running):
    def connected(fault, **options):
        transport = Faulty()
        server = bayesd.connect(running.url, running.key, transport=transport, **options)
        transport.fault = fault
        return server

    return connected


def break_off(response):
    yield response.content[:10]
    raise httpx.ReadError("The connection was reset")


@pytest.mark.parametrize(
    "lost",
    [
        lambda response: httpx.Response(200, content=break_off(response)),
        lambda _: httpx.Response(502),
    ],
    ids=["broken-off", "bad-gateway"],
)
def test_losing_every_first_answer_starts_one_job(connect, running, points, line, lost, request):
    seen = set()

    def lose_the_first(sent, response):
        is_first = (sent.method, sent.url) not in seen
        seen.add((sent.method, sent.url))
        return lost(response) if is_first else response

    with connect(lose_the_first) as server:
        fit = server.regression("y ~ x", points, name=request.node.name, seed=1)
        assert fit.table("summary").equals(line.table("summary"))
    assert [job["id"] for job in running.api.read("/v1/jobs", name=request.node.name)] == [fit.id]


def test_a_lasting_outage_raises(connect, line):
    def down(*_):
        raise httpx.ConnectError("Connection refused")

    with (
        connect(down, outage_seconds=0.2) as server,
        pytest.raises(bayesd.BayesdError, match="reach"),
    ):
        server.job(line.id)


@pytest.mark.timeout(60)  # half of the patience for an outage
def test_a_wrong_address_or_key_raises_at_once(running):
    for url in (f"http://127.0.0.1:{free_port()}", running.url.removeprefix("http://")):
        with pytest.raises(bayesd.BayesdError, match="Cannot reach"):
            bayesd.connect(url, trust_env=False)
    with pytest.raises(bayesd.RefusalError, match="key"):
        bayesd.connect(running.url, "wrong", trust_env=False)


def test_interrupting_a_fit_cancels_it_but_interrupting_a_wait_does_not(connect, running, points):
    def interrupt_polls(sent, response):
        if "wait" in sent.url.params:
            raise KeyboardInterrupt
        return response

    endless = {"name": "endless", "draws": 10**6, "thin": 1000, "max_seconds": 60}
    with connect(interrupt_polls) as server:
        with pytest.raises(KeyboardInterrupt):
            server.regression("y ~ x", points, **endless)
        assert [job["status"] for job in running.api.read("/v1/jobs", name="endless")] == [
            "cancelled"
        ]
        fit = server.regression("y ~ x", points, wait=False, **endless)
        with pytest.raises(KeyboardInterrupt):
            fit.wait()
        assert server.job(fit.id).status in ("queued", "running")
        fit.cancel()
