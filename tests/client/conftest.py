from types import SimpleNamespace

import pandas as pd
import pytest

import bayesd
from store import keys
from store.database import Database
from tests.support.requests import LINE
from tests.support.server import Client, Server


@pytest.fixture(scope="session")
def running(tmp_path_factory):
    """A server that needs keys, and plain HTTP to it."""
    folder = tmp_path_factory.mktemp("client")
    with Server(data_dir=folder, max_upload_bytes=2**20) as process:
        database = Database(f"sqlite:///{folder}/bayesd.db")
        key, reader = keys.create(database, "us"), keys.create(database, "us", read_only=True)
        with Client(process.url, key) as api:
            yield SimpleNamespace(url=process.url, key=key, reader=reader, api=api)


@pytest.fixture(scope="session")
def server(running):
    with bayesd.connect(running.url, running.key, trust_env=False) as server:
        yield server


@pytest.fixture(scope="session")
def points():
    return pd.read_csv(LINE)


@pytest.fixture(scope="session")
def line(server, points):
    return server.regression("y ~ x", points, name="line", seed=1)
