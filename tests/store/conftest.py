import pytest

from store import jobs
from store.database import Database
from store.datasets import NewDataset
from store.job import NewJob
from store.migrate import migrate


@pytest.fixture
def database(database_url):
    database = Database(database_url)
    migrate(database, views={})
    yield database
    database.engine.dispose()


@pytest.fixture
def submit(database):
    def submit(owner="north", max_queued=100, name=None, extends=None):
        new = NewJob(
            owner=owner,
            name=name,
            extends=extends,
            kind="any",
            model={},
            sampling={},
            input_notes=[],
            version="0",
        )
        dataset = NewDataset(1, [], [], lambda file: file.write(b"table"))
        return jobs.submit(database, new, dataset, max_queued=max_queued)

    return submit
