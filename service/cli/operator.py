"""The operator's commands. They work on the database itself, across owners, and need no key."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from service.cli.startup import (
    CommandError,
    DataDir,
    database_for,
    plain_failures,
    printable,
    settings_for,
)
from store.job import Job, Status

commands = typer.Typer()
keys_app = typer.Typer(help="Manage API keys.", no_args_is_help=True)
jobs_app = typer.Typer(help="Manage all owners' jobs.", no_args_is_help=True)
commands.add_typer(keys_app, name="keys")
commands.add_typer(jobs_app, name="jobs")

JobIds = Annotated[list[str], Argument(metavar="ID...")]
OneOwner = Annotated[str | None, Option(help="Only this owner's")]

_SECONDS_IN_A_DAY = 86_400


@commands.command()
@plain_failures()
def backup(
    file: Annotated[Path, Argument(dir_okay=False, help="Where to put it. It must not exist yet")],
    data_dir: DataDir = None,
) -> None:
    """Copy the SQLite database as it is at one moment, while the server goes on."""
    from runtime.settings import database_url
    from store.database import Database

    # Not migrated, so that a backup before an upgrade is one that the old release can open.
    source = Database(database_url(settings_for(data_dir))).file
    if source is None:
        raise CommandError("This copies SQLite only. For PostgreSQL, use pg_dump.")
    source.back_up(file)
    print(f"Wrote {file.stat().st_size:,} bytes to {file}.")


@commands.command()
@plain_failures()
def migrate(data_dir: DataDir = None) -> None:
    """Bring the database to the current schema."""
    database_for(data_dir)
    print("The database is at the current schema.")


@keys_app.command("create")
@plain_failures()
def create_key(
    owner: Annotated[str, Option(help="Whose datasets and jobs it opens")],
    read_only: Annotated[bool, Option("--read-only", help="For dashboards")] = False,
    operator: Annotated[bool, Option("--operator", help="May also read /metrics")] = False,
    data_dir: DataDir = None,
) -> None:
    """Print a new key. From then on, every request needs one."""
    from store import keys

    if not owner.strip() or not owner.isprintable():
        raise CommandError("--owner needs a name in printable characters.")
    print(keys.create(database_for(data_dir), owner, read_only=read_only, is_operator=operator))


@keys_app.command("list")
@plain_failures()
def list_keys(data_dir: DataDir = None) -> None:
    """Print each key's id, owner, access, date of creation and any `operator`, between tabs."""
    from store import keys

    for key in keys.list_all(database_for(data_dir)):
        access = "revoked" if key.revoked_at else "read-only" if key.read_only else "read-write"
        created = datetime.fromtimestamp(key.created_at, UTC).date()
        print(key.id, key.owner, access, created, *["operator"] * key.is_operator, sep="\t")


@keys_app.command("revoke")
@plain_failures()
def revoke_key(key_id: Annotated[str, Argument(metavar="ID")], data_dir: DataDir = None) -> None:
    """Stop a key from working. The server stays closed even if it was the last."""
    from store import keys

    keys.revoke(database_for(data_dir), key_id)


@jobs_app.command("list")
@plain_failures()
def list_jobs(
    owner: OneOwner = None,
    status: Status | None = None,
    limit: Annotated[int, Option(min=1, max=10**9)] = 1000,
    data_dir: DataDir = None,
) -> None:
    """Print each job's id, owner, status, creation, bytes stored and name, newest first."""
    from store import jobs

    for job in jobs.of_all_owners(database_for(data_dir), limit=limit, owner=owner, status=status):
        _print_job(job)


def _print_job(job: Job) -> None:
    created = datetime.fromtimestamp(job.created_at, UTC).isoformat(timespec="seconds")
    cells = job.id, job.owner, job.status, created, str(job.stored_bytes), job.name or ""
    print(*map(printable, cells), sep="\t")


@jobs_app.command("cancel")
@plain_failures()
def cancel_jobs(job_ids: JobIds, data_dir: DataDir = None) -> None:
    """Stop unfinished jobs, and discard their draws."""
    from store import jobs

    database = database_for(data_dir)
    for job_id in job_ids:
        jobs.cancel(database, jobs.owner_of(database, job_id), job_id)


@jobs_app.command("delete")
@plain_failures()
def delete_jobs(
    job_ids: JobIds,
    force: Annotated[
        bool, Option("--force", help="Even if a name would then point to an older job")
    ] = False,
    data_dir: DataDir = None,
) -> None:
    """Delete jobs with their draws and results."""
    from store import jobs

    database = database_for(data_dir)
    for job_id in job_ids:
        jobs.delete(database, jobs.owner_of(database, job_id), job_id, force=force)


@jobs_app.command("prune")
@plain_failures()
def prune_jobs(
    older_than: Annotated[float, Option(metavar="DAYS", help="Since they finished")],
    owner: OneOwner = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Print them, and delete nothing")] = False,
    data_dir: DataDir = None,
) -> None:
    """Delete and print old jobs, except those that /v1/latest serves."""
    from store import jobs

    if not older_than >= 0:
        raise CommandError("--older-than needs a number of days, 0 or more.")
    seconds = older_than * _SECONDS_IN_A_DAY
    for job in jobs.prune(database_for(data_dir), seconds, owner, is_dry_run=dry_run):
        _print_job(job)
