import pytest
from alembic import command

from store.errors import ConflictError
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
