import lzma
import sqlite3
import time
from contextlib import closing

import pytest
from alembic import command

from models.stored_tables import view_columns
from store import checkpoints, counters, jobs
from store.database import Database
from store.errors import UNAVAILABLE, ConflictError
from store.migrate import alembic_config, migrate
from tests.store.freeze import RELEASED


def test_the_migrations_give_exactly_the_schema(database):
    """`alembic check`, which raises on any difference."""
    with database.write() as connection:
        assert command.check(alembic_config(connection)) is None


def test_migrating_again_keeps_the_data(database, submit):
    submit()
    migrate(database, views={"summary": {"mean": float}})
    with database.read() as connection:
        assert connection.exec_driver_sql("SELECT count(*) FROM dataset_parts").scalar() == 1


def test_a_database_from_a_newer_release_is_refused(database):
    with database.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(ConflictError, match="newer release"):
        migrate(database, views={})


def test_starting_does_not_wait_for_a_dashboard_that_is_reading_the_views(postgresql):
    database = Database(f"{postgresql.new_database()}?options=-c%20lock_timeout%3D2s")
    migrate(database, views={"summary": {"mean": float}})
    with database.write() as dashboard:
        dashboard.exec_driver_sql("SELECT * FROM bi_summary, bi_jobs")
        migrate(database, views={"summary": {"mean": float}})
    migrate(database, views={"summary": {"mean": float, "sd": float}})
    with database.read() as dashboard:
        assert dashboard.exec_driver_sql("SELECT count(sd) FROM bi_summary").scalar() == 0


def test_a_transaction_that_stalled_counts_as_an_outage(postgresql):
    def stall():
        with Database(postgresql.new_database(), stall_seconds=0.05).write() as connection:
            connection.exec_driver_sql("SELECT 1")
            time.sleep(0.5)
            connection.exec_driver_sql("SELECT 1")

    with pytest.raises(UNAVAILABLE):
        stall()


def test_a_released_database_keeps_its_counters_and_its_users_views_and_can_shrink(tmp_path):
    path = tmp_path / "bayesd.db"
    path.write_bytes(lzma.decompress((RELEASED / "0.1.1.db.xz").read_bytes()))
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("CREATE VIEW own AS SELECT job_name FROM bi_jobs WHERE is_latest")
    database = Database(f"sqlite:///{path}")
    migrate(database, view_columns())
    assert sum(count.events for count in counters.read(database)) == 2
    with database.read() as connection:
        assert connection.exec_driver_sql("SELECT count(*) FROM own").scalar() == 2

    job, size = jobs.latest(database, "default", "probit"), path.stat().st_size
    assert job.stored_bytes > checkpoints.read_draws(database, job).nbytes
    jobs.delete(database, job.owner, job.id)
    assert path.stat().st_size < size - 0.9 * job.stored_bytes
