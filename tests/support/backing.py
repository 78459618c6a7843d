"""Throwaway PostgreSQL, PgBouncer and Redis servers on free loopback ports, and a small disk."""

import contextlib
import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import psycopg
import pytest
import redis

from tests.support.programs import eventually, free_port, program


class _Backing:
    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        self.process.kill()
        self.process.wait()

    def _spawn(self, command, **options):
        self.process = subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options
        )
        eventually(self._answers)

    def _answers(self):
        assert self.process.poll() is None, f"{self.process.args[0]} has exited"
        with contextlib.suppress(psycopg.OperationalError, redis.RedisError):
            return self._ping()


class PostgreSQL(_Backing):
    def __init__(self):
        initdb = program("initdb")
        self.port = free_port()
        self.folder = tempfile.mkdtemp(prefix="bayesd-postgresql-")
        # PostgreSQL refuses to run as root.
        self._options = {"cwd": self.folder, "user": "nobody" if os.geteuid() == 0 else None}
        if self._options["user"]:
            shutil.chown(self.folder, "nobody")
        command = [initdb, "-D", self.folder, "-U", "bayesd", "-A", "trust", "-E", "UTF8", "-N"]
        subprocess.run(command, check=True, capture_output=True, **self._options)

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def url(self, database="postgres", user="bayesd"):
        return f"postgresql://{user}@127.0.0.1:{self.port}/{database}"

    def new_database(self, options=""):
        name = f"test_{secrets.token_hex(4)}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} {options}")
        return self.url(name)

    def start(self):
        address = ["-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        self._spawn([program("postgres"), "-D", self.folder, *address], **self._options)

    def stop(self):
        self.process.send_signal(signal.SIGINT)  # does not wait for clients to leave
        self.process.wait()

    def _ping(self):
        psycopg.connect(self.url()).close()
        return True


class Redis(_Backing):
    """Keeps nothing on disk, so it restarts empty."""

    def __init__(self, *options):
        self.port, self._options = free_port(), options
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def start(self):
        address = ["--bind", "127.0.0.1", "--port", str(self.port)]
        self._spawn([program("redis-server"), *address, "--save", "", *self._options])

    def _ping(self):
        with redis.Redis.from_url(self.url) as client:
            return client.ping()


class PgBouncer(_Backing):
    """In transaction mode, with so few sessions that every client comes to use each of them."""

    def __init__(self, postgresql):
        self._postgresql, self.port = postgresql, free_port()
        self._database = postgresql.new_database().rpartition("/")[2]
        self.url = f"postgresql://bayesd@127.0.0.1:{self.port}/bayesd"

    def start(self):
        settings = Path(self._postgresql.folder, f"pgbouncer-{self.port}.ini")
        settings.write_text(f"""[databases]
bayesd = host=127.0.0.1 port={self._postgresql.port} dbname={self._database} user=bayesd
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {self.port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 2
server_round_robin = 1
""")
        self._spawn([program("pgbouncer"), settings], **self._postgresql._options)

    def _ping(self):
        psycopg.connect(self.url).close()
        return True


class SmallDisk:
    """A tmpfs at `folder`, which exists only for commands that are run through `launcher`."""

    def __init__(self, folder, size):
        script = f'mount -t tmpfs -o size={size} tmpfs "$0" && echo mounted && exec cat'
        command = [program("unshare"), "--map-root-user", "--mount", "sh", "-c", script, folder]
        self._holder = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        if not self._holder.stdout.readline():
            pytest.skip("This machine allows no private mounts")
        pid = str(self._holder.pid)
        self.launcher = [program("nsenter"), "-t", pid, "-U", "-m", "--preserve-credentials"]
        self.folder = folder
        self.from_outside = Path(f"/proc/{pid}/root{folder}")
        assert shutil.disk_usage(self.from_outside).total == size

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._holder.communicate()

    @property
    def free(self):
        return shutil.disk_usage(self.from_outside).free

    def fill(self, leaving=0):
        with (self.from_outside / "filler").open("ab", buffering=0) as file:
            file.write(bytes(self.free - leaving))
        assert self.free == leaving

    def unfill(self):
        (self.from_outside / "filler").unlink()
