"""Which job a name points to, in look-ups and in the views."""

import pytest
import sqlalchemy as sa
from alembic import command

from store import jobs, queue
from store.claim import Outcome
from store.database import Database
from store.errors import ConflictError, NotFoundError
from store.job import Status
from store.migrate import alembic_config, migrate


@pytest.fixture
def fit(database, submit):
    def fit(name="tracker", status=Status.SUCCEEDED, **fields):
        job = submit(name=name, **fields)
        queue.claim_next(database, "worker", 60).finish(Outcome(status, {}, [], {"a": "[]"}))
        return job.id

    return fit


def latest(database, name="tracker"):
    in_view = sa.text(
        "SELECT job_id FROM bi_jobs WHERE is_latest AND owner = 'north' AND job_name = :name"
    )
    with database.read() as connection:
        [job_id] = connection.scalars(in_view, {"name": name})
    assert jobs.latest(database, "north", name).id == job_id
    return job_id


def test_an_extension_takes_its_parents_place(database, fit):
    may = fit()
    longer_may = fit(extends=may)
    assert latest(database) == longer_may
    june = fit()
    fit(extends=may)
    jobs.delete(database, "north", may)
    fit(extends=longer_may)
    assert latest(database) == june
    longer_june = fit(extends=june)
    assert latest(database) == longer_june


def test_an_unconverged_parent_gives_its_place_too(database, fit):
    fit()
    june = fit(status=Status.UNCONVERGED)
    longer_june = fit(extends=june)
    assert latest(database) == longer_june
    july = fit()
    fit(extends=june)
    assert latest(database) == july


def test_deleting_needs_force_only_if_an_older_job_would_take_over(database, fit):
    april, may, june = fit(), fit(), fit()
    fit(owner="south"), fit(name="other"), fit(status=Status.UNCONVERGED)
    with pytest.raises(ConflictError, match="force=true"):
        jobs.delete(database, "north", june)
    jobs.delete(database, "north", may)
    assert latest(database) == june
    jobs.delete(database, "north", june, force=True)
    assert latest(database) == april
    jobs.delete(database, "north", april)
    with pytest.raises(NotFoundError):
        jobs.latest(database, "north", "tracker")


def test_extensions_stored_by_the_first_schema_take_their_parents_places(database_url):
    stored = [  # id, name, dataset, extends
        ("may", "kept", 1, None),
        ("june", "kept", 2, None),
        ("longer may", "kept", 1, "may"),
        ("longest may", "kept", 1, "longer may"),
        ("june too", "old orphan", 2, None),
        ("orphan of may", "old orphan", 1, "deleted"),
        ("may too", "new orphan", 1, None),
        ("another model of june", "new orphan", 2, None),
        ("orphan of june", "new orphan", 2, "deleted"),
    ]
    database = Database(database_url)
    with database.write() as connection:
        command.upgrade(alembic_config(connection), "0001")
        connection.exec_driver_sql(
            "INSERT INTO datasets VALUES (1, '1', 'north', false, 1, '[]', '[]', 0),"
            "(2, '2', 'north', false, 1, '[]', '[]', 0)"
        )
        table = sa.Table("jobs", sa.MetaData(), autoload_with=connection)
        blank = {column.name: "0" for column in table.c[1:] if not column.nullable}
        blank |= {"owner": "north", "status": "succeeded", "model": {}, "sampling": {}}
        for job_id, name, dataset, extends in stored:
            row = {"id": job_id, "name": name, "dataset": str(dataset), "extends": extends}
            connection.execute(table.insert(), blank | row)
    migrate(database, views={})
    found = [latest(database, name) for name in ("kept", "old orphan", "new orphan")]
    assert found == ["june", "june too", "orphan of june"]
