"""Open the configured database, at the current schema."""

import sqlalchemy as sa

from models.stored_tables import view_columns
from runtime.settings import Settings
from store.database import Database
from store.migrate import migrate


def open_database(settings: Settings) -> Database:
    url: str | sa.URL | None = settings.database_url
    if url is None:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        url = sa.URL.create("sqlite", database=str(settings.data_dir / "bayesd.db"))
    database = Database(url, stall_seconds=settings.lease_seconds)
    migrate(database, view_columns())
    return database
