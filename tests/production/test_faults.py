"""Real processes, killed, frozen and cut off in mid-run. No job is lost or finished twice."""

import contextlib
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pandas as pd
import psutil
import pytest

from runtime.settings import Settings, open_database
from store.schema import draw_blocks
from tests.support.backing import PostgreSQL, Redis
from tests.support.programs import eventually
from tests.support.requests import endless_job, line_job, small_probit_job
from tests.support.server import Server, Worker, refusal, run_command
from worker.broker import Publisher, create_celery
from worker.context import usable_cores

pytestmark = pytest.mark.slow

QUICK = {"lease_seconds": 3, "checkpoint_seconds": 0.1}
LONG_JOB = small_probit_job(draws=1000, thin=25)  # some seconds


def under_way(client, request=LONG_JOB, draws=100):
    """Submit, and return once the job has saved some draws."""
    job = client.submit(request)
    address = f"/v1/jobs/{job['id']}"
    seen = eventually(lambda: client.read(address)["progress"]["draws"] or None)
    eventually(lambda: client.read(address)["progress"]["draws"] >= max(draws, seen + 1))
    assert client.read(address)["status"] == "running"
    return job


@dataclass
class Stack:
    postgresql: PostgreSQL
    redis: Redis
    server: Server
    worker: Worker


@pytest.fixture(scope="module")
def running_stack():
    with PostgreSQL() as postgresql, Redis() as redis:
        settings = {"database_url": postgresql.url(), "broker_url": redis.url, **QUICK}
        with Server(**settings) as server, Worker(**settings) as worker:
            yield Stack(postgresql, redis, server, worker)


@pytest.fixture(scope="module")
def uninterrupted(running_stack):
    client = running_stack.server.client
    return client.draws(client.fit(LONG_JOB))


@pytest.fixture
def stack(running_stack, uninterrupted):
    eventually(running_stack.server.is_ready)
    return running_stack


def has_saved_draws(server, job):
    """Progress runs ahead of the checkpoints, and far ahead where saving is slow."""
    database = open_database(Settings(**server.settings))
    try:
        with database.read() as connection:
            return connection.execute(draw_blocks.select().filter_by(job=job["id"])).first()
    finally:
        database.engine.dispose()


@contextlib.contextmanager
def survived(server, uninterrupted, resumed_by=()):
    """Run a fault in mid-job; the job must then finish once, with the uninterrupted draws."""
    client = server.client
    finished = client.metric("bayesd_jobs_finished_total", status="succeeded")
    job = under_way(client)
    eventually(lambda: has_saved_draws(server, job))
    yield job
    job = client.finish(job)
    assert job["status"] == "succeeded"
    assert client.metric("bayesd_jobs_finished_total", status="succeeded") == finished + 1
    pd.testing.assert_frame_equal(client.draws(job), uninterrupted, check_exact=True)
    if resumed_by:
        logs = "".join(process.log for process in resumed_by)
        assert re.search(rf'Resumed at [1-9]\d* draws", "job": "{job["id"]}', logs)


def test_a_killed_child(stack, uninterrupted):
    with survived(stack.server, uninterrupted, [stack.worker]):
        for child in psutil.Process(stack.worker.process.pid).children():
            child.kill()


def test_a_killed_worker(stack, uninterrupted):
    with survived(stack.server, uninterrupted, [stack.worker]):
        stack.worker.kill()
        stack.worker.start()


@pytest.mark.parametrize("whole_group", [False, True])
def test_a_terminated_worker_hands_its_job_back(stack, uninterrupted, whole_group):
    client, worker = stack.server.client, stack.worker
    lost = client.metric("bayesd_job_retries_total", cause="lost")
    with survived(stack.server, uninterrupted, [worker]) as job:
        (worker.signal_all if whole_group else worker.process.send_signal)(signal.SIGTERM)
        assert worker.process.wait(60) == 0
        assert client.read(f"/v1/jobs/{job['id']}")["status"] == "queued"
        worker.start()
    assert client.metric("bayesd_job_retries_total", cause="lost") == lost


def test_a_killed_api(stack, uninterrupted):
    with survived(stack.server, uninterrupted):
        stack.server.kill()
        stack.server.start()
        eventually(stack.server.is_ready)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_stopped_embedded_server(tmp_path, uninterrupted, number):
    with Server(data_dir=tmp_path, **QUICK) as server, survived(server, uninterrupted, [server]):
        server.process.send_signal(number)
        server.process.wait(60)
        assert ("Handed back" in server.log) == (number == signal.SIGTERM)
        server.start()
        eventually(server.is_ready)


def test_a_worker_frozen_past_its_lease(stack, uninterrupted):
    client, frozen, other = stack.server.client, stack.worker, Worker(**stack.worker.settings)
    with contextlib.ExitStack() as started, survived(stack.server, uninterrupted, [other]) as job:
        frozen.signal_all(signal.SIGSTOP)
        try:
            started.enter_context(other)
            eventually(lambda: client.read(f"/v1/jobs/{job['id']}")["attempt"] == 2)
        finally:
            frozen.signal_all(signal.SIGCONT)
        eventually(lambda: f"Job {job['id']} was cancelled, deleted or given" in frozen.log)


def test_redis_restarted_empty(stack, uninterrupted):
    client = stack.server.client
    with survived(stack.server, uninterrupted):
        stack.redis.stop()
        accepted = client.submit(line_job(draws=10))
        eventually(lambda: not stack.server.is_ready())
        assert "broker" in refusal(client.get("/readyz"), 503)
        stack.redis.start()
    assert client.finish(accepted)["attempt"] == 1


def test_redis_restarted_while_all_slots_are_busy(stack):
    client = stack.server.client
    busy = [under_way(client, endless_job(), draws=1) for _ in range(usable_cores())]
    waiting = [client.submit(line_job()) for _ in range(3)]
    stack.redis.stop()
    stack.redis.start()
    eventually(stack.server.is_ready)
    for job in busy:
        client.post(f"/v1/jobs/{job['id']}/cancel")
    assert [client.finish(job)["status"] for job in waiting] == ["succeeded"] * 3


def test_postgresql_restarted(stack, uninterrupted):
    client = stack.server.client
    with survived(stack.server, uninterrupted) as job:
        stack.postgresql.stop()
        refused = client.get(f"/v1/jobs/{job['id']}")
        stack.postgresql.start()
        assert "database" in refusal(refused, 503)
        assert refused.headers["Retry-After"]


def test_duplicate_messages(stack, uninterrupted):
    with survived(stack.server, uninterrupted) as job:
        Publisher(create_celery(stack.redis.url)).top_up(50)
    assert stack.server.client.finish(job)["attempt"] == 1


def test_a_job_that_keeps_killing_its_worker_fails(stack):
    client = stack.server.client
    job = client.submit(endless_job())
    for attempt in (1, 2, 3):
        eventually(lambda: f'Attempt {attempt} started", "job": "{job["id"]}' in stack.worker.log)  # noqa: B023
        for child in psutil.Process(stack.worker.process.pid).children():
            child.kill()
    job = client.finish(job)
    assert (job["status"], job["attempt"]) == ("failed", 3)
    assert "lost 3 times" in job["error"]
    assert client.fit(line_job())["status"] == "succeeded"


def test_jobs_lost_together_are_retried_alone(stack, uninterrupted):
    if usable_cores() < 2:
        pytest.skip("Two jobs must run at once")
    client = stack.server.client
    guilty = under_way(client, endless_job(), draws=1)
    innocent = under_way(client, draws=1)
    for attempt in (1, 2, 3):
        started = f'Attempt {attempt} started", "job": "{guilty["id"]}'
        eventually(lambda: started in stack.worker.log)  # noqa: B023
        for child in psutil.Process(stack.worker.process.pid).children():
            child.kill()
    assert "lost 3 times" in client.finish(guilty)["error"]
    innocent = client.finish(innocent)
    assert (innocent["status"], innocent["attempt"]) == ("succeeded", 2)
    pd.testing.assert_frame_equal(client.draws(innocent), uninterrupted, check_exact=True)


def test_a_cancelled_job_stops_its_chains(stack):
    job = under_way(stack.server.client, endless_job(), draws=1)
    stack.server.client.post(f"/v1/jobs/{job['id']}/cancel")
    eventually(lambda: f"Job {job['id']} was cancelled" in stack.worker.log)
    children = psutil.Process(stack.worker.process.pid).children()
    assert max(child.cpu_percent(0.3) for child in children) < 10


def test_processes_migrating_at_once(database_url):
    def start(_):
        with Server(database_url=database_url) as server:
            return server.client.read("/v1/jobs")

    with ThreadPoolExecutor(4) as pool:
        migrations = [pool.submit(run_command, "migrate", database_url=database_url) for _ in "ab"]
        assert list(pool.map(start, range(2))) == [[], []]
    assert [each.result().returncode for each in migrations] == [0, 0]
