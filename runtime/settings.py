"""Every setting, and the database that they name.

Each setting is read from the environment, as BAYESD_ and its name in capitals.
"""

from pathlib import Path

import platformdirs
import sqlalchemy as sa
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from models.stored_tables import view_columns
from store.database import Database, parse_url
from store.migrate import migrate
from tabular.limits import MIB, Limits

_BROKER_SCHEMES = ("redis://", "rediss://", "redis+socket://", "sentinel://")


class Settings(BaseSettings, Limits):
    model_config = SettingsConfigDict(
        env_prefix="BAYESD_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    data_dir: Path = Field(default_factory=lambda: platformdirs.user_data_path("bayesd"))
    database_url: str | None = Field(None, repr=False)
    broker_url: str | None = Field(None, repr=False)
    max_queued_jobs: PositiveInt = 10_000
    max_seconds: PositiveFloat = 86_400
    max_stored_bytes: PositiveInt | None = None
    min_free_bytes: NonNegativeInt | None = None
    lease_seconds: PositiveFloat = 20
    checkpoint_seconds: PositiveFloat = 3
    cache_bytes: PositiveInt = 512 * MIB

    @field_validator("database_url")
    @classmethod
    def _is_a_database(cls, url: str | None) -> str | None:
        if url is not None:
            parse_url(url)
        return url

    @field_validator("broker_url")
    @classmethod
    def _is_redis(cls, url: str | None) -> str | None:
        if url is not None and not url.startswith(_BROKER_SCHEMES):
            raise ValueError("It should look like redis://HOST:6379/0, or rediss:// for TLS")
        return url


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
