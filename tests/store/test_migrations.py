import time

import pytest
from alembic import command

from store.database import Database
from store.errors import UNAVAILABLE, ConflictError
from store.migrate import alembic_config, migrate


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
