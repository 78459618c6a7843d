"""Every setting. Each is read from the environment, as BAYESD_ and its name in capitals."""

from pathlib import Path

import platformdirs
from pydantic import Field, PositiveFloat, PositiveInt
from pydantic_settings import BaseSettings, SettingsConfigDict

from tabular.limits import MIB, Limits


class Settings(BaseSettings, Limits):
    model_config = SettingsConfigDict(
        env_prefix="BAYESD_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    data_dir: Path = Field(default_factory=lambda: platformdirs.user_data_path("bayesd"))
    database_url: str | None = Field(None, repr=False)
    broker_url: str | None = Field(None, repr=False)
    max_queued_jobs: PositiveInt = 10_000
    lease_seconds: PositiveFloat = 20
    checkpoint_seconds: PositiveFloat = 3
    cache_bytes: PositiveInt = 512 * MIB
