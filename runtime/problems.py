"""From stored datasets and model specs to prepared problems."""

import json
import sys
import tempfile
from typing import Any

import pandas as pd

from models.problem import Problem
from models.registry import KINDS
from runtime.cache import Cache
from runtime.settings import Settings
from store import datasets
from store.database import Database
from store.job import Job
from store.parts import PART_BYTES
from tabular.reading.dataset import read_frame


def spool() -> "tempfile.SpooledTemporaryFile[bytes]":
    """A scratch file that stays in memory while it is small."""
    return tempfile.SpooledTemporaryFile(4 * PART_BYTES)


def load_frame(database: Database, dataset_id: str) -> pd.DataFrame:
    with spool() as file:
        datasets.copy_file(database, dataset_id, file)
        return read_frame(file)


class Problems:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._settings = database, settings
        self._cache = Cache[Problem](settings.cache_bytes, lambda problem: problem.nbytes)

    def of(self, job: Job) -> Problem:
        return self._cache.get(_key(job.dataset, job.model), lambda: self._prepare(job))

    def remember(self, job: Job, problem: Problem) -> None:
        """Spare the embedded worker and the first reader from preparing it again."""
        self._cache.get(_key(job.dataset, job.model), lambda: problem)

    def _prepare(self, job: Job) -> Problem:
        kind = KINDS[job.kind]
        frame = load_frame(self._database, job.dataset)
        # A job from a release with no limit on names must still open.
        limits = self._settings.model_copy(update={"max_name_length": sys.maxsize})
        return kind.prepare(kind.spec.model_validate(job.model), frame, limits)


def _key(dataset_id: str, model: dict[str, Any]) -> tuple[str, str]:
    return dataset_id, json.dumps(model)
