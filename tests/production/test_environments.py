"""The services and settings that bayesd meets in the field. It works, or says why in one line."""

import errno
import socket
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest

from runtime.settings import Settings
from service.backend import Backend
from store.database import Database
from store.errors import ConflictError
from store.migrate import migrate
from tests.support.backing import PgBouncer, Redis
from tests.support.programs import free_port, program
from tests.support.requests import line_job
from tests.support.server import Server, Worker, run_command
from worker.broker import check_broker, create_celery

SERVE = ("serve", "--port", 0)


def failure(*arguments, **settings):
    done = run_command(*arguments, **settings)
    assert done.returncode == 1
    [line] = done.stderr.splitlines()
    return line


def test_another_projects_celery_variables_are_ignored(tmp_path):
    with Redis() as theirs:
        names = "BROKER_URL", "BROKER_READ_URL", "BROKER_WRITE_URL", "RESULT_BACKEND"
        variables = [f"CELERY_{name}={theirs.url}" for name in names]
        variables += ["CELERY_CONFIG_MODULE=their_settings", "CELERY_LOADER=their.Loader"]
        with Server(["env", *variables], data_dir=tmp_path) as server:
            assert server.client.fit(line_job())["status"] == "succeeded"
            connections = psutil.Process(server.process.pid).net_connections()
    assert theirs.port not in [each.raddr.port for each in connections if each.raddr]


def test_a_worker_runs_jobs_where_processes_are_spawned_and_behind_pgbouncer(postgresql, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import billiard; billiard.set_start_method('spawn')"
    )
    as_on_macos = ["sh", "-c", 'PYTHONPATH="$0:$PYTHONPATH" exec "$@"', tmp_path]
    with PgBouncer(postgresql) as bouncer, Redis() as redis:
        settings = {"database_url": bouncer.url, "broker_url": redis.url}
        with Server(**settings) as server, Worker(launcher=as_on_macos, **settings) as worker:
            api = server.client
            with ThreadPoolExecutor(4) as pool:
                jobs = list(pool.map(lambda seed: api.fit(line_job(seed=seed)), range(16)))
                assert all(pool.map(lambda job: api.table(job, "draws", thin=100), jobs))
            assert {(job["status"], job["attempt"]) for job in jobs} == {("succeeded", 1)}
            assert "unavailable" not in server.log + worker.log
            assert psutil.Process(worker.process.pid).children() == []
            worker.process.terminate()
            assert worker.process.wait(60) == 0
        with Database(bouncer.url).read() as connection:
            left = connection.exec_driver_sql("SHOW idle_in_transaction_session_timeout").scalar()
        assert left == "0"


@pytest.fixture(scope="module")
def tls(tmp_path_factory):
    """The port of a Redis that speaks TLS, and its certificate, which is for `localhost` only."""
    folder, port = tmp_path_factory.mktemp("tls"), free_port()
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    command = ["req", "-x509", "-nodes", "-newkey", "rsa:2048", "-subj", "/CN=localhost"]
    command += ["-addext", "subjectAltName=DNS:localhost", "-keyout", key, "-out", certificate]
    subprocess.run([program("openssl"), *command], check=True, capture_output=True)
    files = "--tls-key-file", key, "--tls-cert-file", certificate
    with Redis("--tls-port", str(port), "--tls-auth-clients", "no", *files):
        yield port, certificate


def test_a_redis_certificate_must_be_trusted_and_name_the_host(tls):
    port, certificate = tls
    for address in (f"localhost:{port}/0", f"127.0.0.1:{port}/0?ssl_ca_certs={certificate}"):
        with pytest.raises(ConnectionError, match="certificate verify failed"):
            check_broker(create_celery(f"rediss://{address}"))


@pytest.mark.slow
def test_jobs_run_through_a_trusted_redis(tls, tmp_path):
    port, certificate = tls
    url = f"rediss://localhost:{port}/0?ssl_ca_certs={certificate}"
    with Server(data_dir=tmp_path, broker_url=url) as server, Worker(**server.settings):
        assert server.client.fit(line_job())["status"] == "succeeded"


@pytest.mark.parametrize("command", [SERVE, ["worker"]], ids=["serve", "worker"])
def test_a_wrong_redis_password_is_named_at_start(command, tmp_path):
    with Redis("--user", "bayesd", "on", ">right", "+@all", "~*") as redis:
        url = redis.url.replace("//", "//bayesd:mistyped@")
        line = failure(*command, data_dir=tmp_path, broker_url=url)
    assert "BAYESD_BROKER_URL" in line
    assert "password" in line
    assert "mistyped" not in line


def test_a_redis_that_is_only_down_is_waited_for(caplog):
    with Redis() as redis:
        app = create_celery(redis.url)
    check_broker(app)
    assert "Connection refused" in caplog.text


@pytest.mark.parametrize("scheme", ["postgres", "postgresql+psycopg2", "postgresql+asyncpg"])
def test_postgresql_is_known_by_its_other_names(postgresql, scheme):
    database = Database(postgresql.url().replace("postgresql", scheme))
    with database.read() as connection:
        assert connection.exec_driver_sql("SELECT current_user").scalar() == "bayesd"


@pytest.mark.parametrize(
    "url",
    ["mysql://a:b@c/d", "c/d", "sqlite://", "postgresql://a:b@c:port/d", "postgres://a:b@b@c"],
)
def test_a_database_url_that_cannot_work_is_refused(url):
    with pytest.raises(ValueError, match="should look like"):
        Database(url)


@pytest.mark.parametrize("revision", ["0001", "3f2a9c"])
def test_another_programs_database_is_left_alone(database_url, revision):
    database = Database(database_url)
    with database.write() as connection:
        connection.exec_driver_sql(
            f"CREATE TABLE alembic_version AS SELECT '{revision}' version_num"
        )
    with pytest.raises(ConflictError, match="another program"):
        migrate(database, views={})


@pytest.mark.parametrize("encoding", ["SQL_ASCII", "LATIN1"])
def test_a_database_that_cannot_hold_every_name_is_refused(postgresql, encoding):
    url = postgresql.new_database(f"ENCODING '{encoding}' LOCALE 'C' TEMPLATE template0")
    with pytest.raises(ConflictError, match=encoding):
        migrate(Database(url), views={})


def test_an_old_sqlite_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(ConflictError, match=r"SQLite 3\.35"):
        migrate(Database(f"sqlite:///{tmp_path}/bayesd.db"), views={})


def test_other_failures_at_start_are_one_line_too(postgresql, tmp_path):
    (tmp_path / "bayesd.db").write_text("This is not a database." * 100)
    with closing(socket.create_server(("127.0.0.1", 0))) as taken:
        port = taken.getsockname()[1]
        assert "in use" in failure("serve", "--port", port, data_dir=tmp_path / "new")
    assert "not a database" in failure("migrate", data_dir=tmp_path)
    assert "does not exist" in failure("migrate", database_url=postgresql.url("missing"))
    assert "BAYESD_BROKER_URL" in failure("migrate", data_dir=tmp_path, broker_url="redis:6379")
    line = failure("migrate", database_url="postgresql://a:secret:here")
    assert "BAYESD_DATABASE_URL" in line
    assert "secret" not in line


def test_a_kernel_cache_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "file").touch()
    launcher = ["env", f"NUMBA_CACHE_DIR={tmp_path}/file/cache"]
    assert "NUMBA_CACHE_DIR" in failure(*SERVE, launcher=launcher, data_dir=tmp_path)


def test_kernels_that_fail_to_load_are_reported_and_tried_again(tmp_path, monkeypatch):
    backend, reported = Backend(Settings(data_dir=tmp_path)), []

    def load_kernels(*_):
        reported.append(backend.why_no_kernels)
        if len(reported) == 1:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("service.backend.load_kernels", load_kernels)
    monkeypatch.setattr("service.backend._RETRY_SECONDS", 0)
    backend.warm_up()
    assert "being compiled" in reported[0]
    assert "cannot be loaded" in reported[1]
    assert backend.why_no_kernels is None
