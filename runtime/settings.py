"""Every setting. Each is read from the environment, as BAYESD_ and its name in capitals."""

from pathlib import Path

import platformdirs
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from store.database import parse_url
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
