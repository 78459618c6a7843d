import os
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis.internal.conjecture import providers
from threadpoolctl import threadpool_limits

from tests.support.backing import PostgreSQL

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50)
settings.load_profile("seeded")
# Hypothesis also draws the literals of whichever of our modules are imported, so the examples
# would depend on the tests that ran before.
assert callable(providers._get_local_constants)
providers._get_local_constants = providers.Constants


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the long tests")


def pytest_collection_modifyitems(config, items):
    threadpool_limits(1)
    if not config.getoption("--slow"):
        config.hook.pytest_deselected(items=[item for item in items if "slow" in item.keywords])
        items[:] = [item for item in items if "slow" not in item.keywords]


@pytest.fixture(scope="session")
def examples():
    return Path(__file__).parents[1] / "examples"


@pytest.fixture(scope="session")
def reference_data():
    """The folder of public data sets with known answers, which the project may not ship."""
    if "BAYESD_REFERENCE_DATA" not in os.environ:
        pytest.skip("BAYESD_REFERENCE_DATA is not set")
    return Path(os.environ["BAYESD_REFERENCE_DATA"])


@pytest.fixture(scope="session")
def postgresql():
    with PostgreSQL() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    """An empty database of each kind."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/bayesd.db"
    return request.getfixturevalue("postgresql").new_database()
