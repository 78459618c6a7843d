import pandas as pd
import pytest

from tests.support.backing import Redis
from tests.support.requests import SCOTCH, line_job
from tests.support.server import Server, Worker


@pytest.fixture(scope="session")
def embedded(tmp_path_factory):
    with Server(data_dir=tmp_path_factory.mktemp("embedded")) as server:
        yield server


@pytest.fixture(scope="session")
def distributed(postgresql):
    with Redis() as redis:
        settings = {"database_url": postgresql.new_database(), "broker_url": redis.url}
        with Server(**settings) as server, Worker(**settings):
            yield server


@pytest.fixture(scope="session", params=["embedded", "distributed"])
def either(request):
    """A client of a keyless server in each mode."""
    return request.getfixturevalue(request.param).client


@pytest.fixture(scope="session")
def api(embedded):
    return embedded.client


@pytest.fixture(scope="session")
def scotch(api, examples):
    """The default Scotch job, with the brands' attributes."""
    brands = pd.read_csv(examples / "scotch_brands.csv", index_col="item")
    model = {
        "kind": "probit",
        "item_attributes": {name: brands[name].dropna().to_dict() for name in brands},
    }
    return api.fit({"dataset": api.upload(SCOTCH), "model": model, "sampling": {"seed": 1}})


@pytest.fixture(scope="session")
def line(api):
    return api.fit(line_job(target_ess=20_000))
