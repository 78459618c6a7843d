"""A finished job's tables and draws, for the routes, the report and the pages alike."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple, NoReturn, TypeVar

import pandas as pd
from pydantic import BaseModel

from models.evaluation.loo import Candidate, compare
from models.problem import Fit, Problem
from models.registry import KINDS, predictions_of, tables_of
from models.stored_tables import SAMPLE_STATS, VARIABLES, SampleStatsRow, from_records
from models.table import Options, Prediction, Table
from models.variables import Variable, from_json
from runtime.cache import Cache
from runtime.problems import Problems
from runtime.settings import Settings
from sampler.cancellation import stop_if_cancelled
from sampler.protocol import Draws
from store import checkpoints, jobs
from store.checkpoints import DrawsShape
from store.database import Database
from store.errors import ConflictError, NotFoundError
from store.job import WITH_RESULTS, Job, Status
from tabular.messages import InputError, LimitError, Note, listed

Definition = TypeVar("Definition", Table, Prediction)

MOST_COMPARED = 10

_DRAWS_IN_A_SHEET = 250
_LONGEST = 30_000  # characters of a setting, which must fit in a cell


def with_results(job: Job) -> Job:
    if job.status in WITH_RESULTS:
        return job
    if job.is_finished:
        raise ConflictError(
            f"This job has no results: it is {job.status}. {job.error or ''}".strip()
        )
    raise ConflictError(
        f"This job is still {job.status}. GET /v1/jobs/{job.id}?wait=60 returns when it finishes."
    )


def jobs_to_compare(database: Database, owner: str, ids: list[str]) -> list[Job]:
    if not 2 <= len(distinct := dict.fromkeys(ids)) <= MOST_COMPARED:
        raise InputError(f"Choose 2 to {MOST_COMPARED} different jobs, not {len(distinct):,}.")
    return [with_results(jobs.get(database, owner, each)) for each in distinct]


def job_tables(job: Job) -> dict[str, Table]:
    return tables_of(KINDS[job.kind], is_prior_only=job.is_prior_only)


def is_stored(table: Table, options: Options) -> bool:
    return table.stored and options.model_dump() == table.options().model_dump()


def _about(job: Job) -> pd.DataFrame:
    """What somebody who has only the workbook needs to know, as `field` and `value`."""
    finished = datetime.fromtimestamp(job.finished_at or 0, UTC)
    rows = [
        ("status", job.status),
        ("name", job.name),
        ("job", job.id),
        ("finished", f"{finished:%Y-%m-%d %H:%M} UTC"),
        ("version", job.version),
        *((f"note.{note['code']}", note["message"]) for note in job.notes),
        *_settings("model", job.model),
        *_settings("sampling", job.sampling),
    ]
    return pd.DataFrame(rows, columns=["field", "value"], dtype="str")


def _settings(prefix: str, settings: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for name, value in settings.items():
        if value not in (None, {}, []):
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            yield f"{prefix}.{name}", text if len(text) <= _LONGEST else f"{text[:_LONGEST]}…"


def find_table(job: Job, name: str) -> Table:
    if name in tables_of(KINDS[job.kind]) and name not in job_tables(job):
        raise InputError(f"`{name}` needs a fit to the data, and the job has `prior_only`.")
    return _find(job, name, job_tables(job))


def find_prediction(job: Job, name: str) -> Prediction:
    return _find(job, name, predictions_of(KINDS[job.kind]))


def _find(job: Job, name: str, offered: dict[str, Definition]) -> Definition:
    if name not in offered:
        raise NotFoundError(f"A {job.kind} job has no {name!r}, but {listed(list(offered), 30)}.")
    return offered[name]


@dataclass(frozen=True)
class _NamesOnly:
    """Stands in for a problem that can no longer be prepared, so that its draws still open."""

    variables: tuple[Variable, ...]
    refusal: str
    nbytes = 0

    def __getattr__(self, _: str) -> NoReturn:
        raise ConflictError(self.refusal)


class Results:
    def __init__(self, database: Database, settings: Settings, problems: Problems) -> None:
        self._database, self._settings, self._problems = database, settings, problems
        self._fits = Cache[Fit[Any]](
            settings.cache_bytes, lambda fit: fit.draws.nbytes + fit.problem.nbytes
        )

    def fit(self, job: Job) -> Fit[Any]:
        def load() -> Fit[Any]:
            draws = checkpoints.read_draws(self._database, job)
            try:
                problem: Any = self.problem(job)
            except ConflictError as error:
                problem = _NamesOnly(self.variables(job), str(error))
            return Fit(problem, draws, self._settings, is_prior_only=job.is_prior_only)

        return self._fits.get(job.id, load)

    def variables(self, job: Job) -> tuple[Variable, ...]:
        record = checkpoints.stored_table(self._database, job.id, VARIABLES)
        if record is None:
            raise NotFoundError(f"The job {job.id!r} has been deleted.")
        return from_json(record)

    def problem(self, job: Job) -> Problem:
        """The model as it is prepared today, provided that the stored draws still describe it."""
        try:
            problem = self._problems.of(job)
            if problem.variables != self.variables(job):
                raise InputError("Its parameters would not be the same.")
        except InputError as error:
            raise ConflictError(
                f"This release does not read the job's model as bayesd {job.version} did. {error} "
                "Its draws and stored tables are unchanged; for more, submit the job again."
            ) from error
        return problem

    def table(self, job: Job, name: str, options: Options | None = None) -> pd.DataFrame:
        table = find_table(job, name)
        options = options or table.options()
        if is_stored(table, options) and (
            records := checkpoints.stored_table(self._database, job.id, name)
        ):
            return from_records(table.row, records)
        stop_if_cancelled()
        return table.compute(self.fit(job), options)

    def comparison(self, chosen: list[Job]) -> pd.DataFrame:
        return compare(
            [
                Candidate(
                    job.id, job.name, job.dataset, job.status == Status.SUCCEEDED, self.fit(job)
                )
                for job in chosen
            ]
        )

    def notes(self, job: Job) -> pd.DataFrame:
        return pd.DataFrame(job.notes, columns=list(Note.model_fields), dtype="str")

    def sample_stats(self, job: Job) -> pd.DataFrame:
        """Null for a job that was stored without them."""
        blanks = [{"chain": chain} for chain in range(DrawsShape.of(job).chains)]
        records = checkpoints.stored_table(self._database, job.id, SAMPLE_STATS)
        return from_records(SampleStatsRow, records or json.dumps(blanks))

    def sheets(self, job: Job) -> dict[str, pd.DataFrame]:
        """The tables at their defaults, but those with a row per draw thinned to fit a sheet."""
        thin = -(-DrawsShape.of(job).draws // _DRAWS_IN_A_SHEET)
        return {
            "about": _about(job),
            **{name: self._sheet(job, table, thin) for name, table in job_tables(job).items()},
            **{each.name: each.read(self, job) for each in JOB_TABLES},
        }

    def _sheet(self, job: Job, table: Table, thin: int) -> pd.DataFrame:
        """The table, or else why it is not there."""
        reason = (
            f"This takes a while for this job, so it is only at /v1/jobs/{job.id}/{table.name}."
        )
        try:
            if table.is_quick is None or table.is_quick(self.fit(job)):
                return self.table(job, table.name, table.options.model_validate({"thin": thin}))
        except (InputError, LimitError) as error:
            reason = str(error)
        return pd.DataFrame({"left_out": [reason]})

    def blocks(self, job: Job, thin: int) -> Iterator[tuple[int, int, Draws]]:
        """Every `thin`-th draw, in blocks: the chain, a position among those kept, and draws."""
        for chain, first, block in checkpoints.blocks(self._database, job):
            stop_if_cancelled()
            yield chain, -(-first // thin), block[-first % thin :: thin]


class JobTable(NamedTuple):
    """A table that comes from the job's record, not from its draws."""

    name: str
    description: str
    row: type[BaseModel]
    read: Callable[[Results, Job], pd.DataFrame]


JOB_TABLES = (
    JobTable(
        SAMPLE_STATS,
        "Each chain's acceptance rate, and how many of its trajectories overflowed.",
        SampleStatsRow,
        Results.sample_stats,
    ),
    JobTable("notes", "All that was left out, assumed or looks suspect.", Note, Results.notes),
)
