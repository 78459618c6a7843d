"""Open the configured database, at the current schema."""

import sqlalchemy as sa

from models.stored_tables import view_columns
from runtime.settings import Settings
from store.database import Database, parse_url
from store.migrate import migrate


def database_url(settings: Settings) -> sa.URL:
    if settings.database_url is None:
        return sa.URL.create("sqlite", database=str(settings.data_dir / "bayesd.db"))
    return parse_url(settings.database_url)


def open_database(settings: Settings) -> Database:
    if settings.database_url is None:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    database = Database(
        database_url(settings),
        stall_seconds=settings.lease_seconds,
        quota_bytes=settings.max_stored_bytes,
        reserve_bytes=settings.min_free_bytes,
    )
    migrate(database, view_columns())
    return database
