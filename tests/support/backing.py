"""Throwaway PostgreSQL and Redis servers on free loopback ports."""

import contextlib
import os
import secrets
import shutil
import signal
import subprocess
import tempfile

import psycopg
import redis

from tests.support.programs import eventually, free_port, program


class _Backing:
    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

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

    def new_database(self):
        name = f"test_{secrets.token_hex(4)}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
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

    def __init__(self):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def start(self):
        address = ["--bind", "127.0.0.1", "--port", str(self.port)]
        self._spawn([program("redis-server"), *address, "--save", ""])

    def stop(self):
        self.process.kill()
        self.process.wait()

    def _ping(self):
        with redis.Redis.from_url(self.url) as client:
            return client.ping()
