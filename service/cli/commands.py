"""The commands and their options. Each imports what it needs when run, so that help is instant."""

import csv
import os
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from service import VERSION
from service.cli import operator
from service.cli.startup import (
    CommandError,
    DataDir,
    plain_failures,
    quick_imports,
    settings_for,
)

app = typer.Typer(
    help="Fit Bayesian models to tables, fast.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.add_typer(operator.commands)


def _print_version(is_wanted: bool) -> None:
    if is_wanted:
        print(VERSION)
        raise typer.Exit


@app.callback()
def _before_any_command(
    _: Annotated[bool, Option("--version", callback=_print_version, help="Print it.")] = False,
) -> None:
    # Chains are the parallelism. Set before NumPy loads, this also spares starting BLAS threads.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"


@app.command()
@plain_failures()
def fit(
    file: Annotated[Path, Argument(exists=True, dir_okay=False, help="The table to fit")],
    formula: Annotated[str | None, Option(help="Fit a formula, such as 'y ~ x'")] = None,
    family: Annotated[str | None, Option(help="The response's, such as poisson")] = None,
    items: Annotated[str | None, Option(help="The yes/no columns, as a,b,c")] = None,
    covariates: Annotated[str | None, Option(help="For the items, such as 'age + region'")] = None,
    kind: Annotated[str | None, Option(help="Default: the one that has the given fields")] = None,
    model: Annotated[
        list[str] | None, Option(metavar="FIELD=VALUE", help="Any other field of the model")
    ] = None,
    prior: Annotated[list[str] | None, Option(metavar="TERM=PRIOR", help="Repeatable")] = None,
    seed: Annotated[int | None, Option(help="Default: drawn and printed")] = None,
    spec: Annotated[
        Path | None, Option(exists=True, dir_okay=False, help="A job as JSON; options override it")
    ] = None,
    read: Annotated[
        list[str] | None, Option(metavar="OPTION=VALUE", help="Such as sheet=Data or decimal=,")
    ] = None,
    url: Annotated[str | None, Option(help="Use this server, with BAYESD_API_KEY")] = None,
    out: Annotated[Path | None, Option(file_okay=False, help="Save the results here")] = None,
) -> None:
    """Fit a model to a file, and print the main tables."""
    with quick_imports():
        from models.form import field_value
        from service.cli.fit import fit_file, job_request, name_value_pairs

    fields = {
        "kind": kind,
        "formula": formula,
        "family": family,
        "items": items and next(csv.reader([items], skipinitialspace=True)),
        "covariates": covariates,
        **{name: field_value(text) for name, text in name_value_pairs("--model", model or [])},
    }
    request = job_request(spec, fields, prior or [], seed)
    has_succeeded = fit_file(file, name_value_pairs("--read", read or []), request, url, out)
    raise typer.Exit(0 if has_succeeded else 1)


@app.command()
@plain_failures()
def compare(
    jobs: Annotated[list[str], Argument(help="The ids of two or more jobs")],
    url: Annotated[str, Option(help="Their server, with BAYESD_API_KEY")] = "http://127.0.0.1:8000",
) -> None:
    """Rank jobs by how well they predict new observations."""
    with quick_imports():
        from service.cli.fit import compare_jobs

    compare_jobs(jobs, url)


@app.command()
@plain_failures()
def serve(
    host: str = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535)] = 8000,
    data_dir: DataDir = None,
) -> None:
    """Run the API, with a worker inside it unless BAYESD_BROKER_URL is set."""
    with quick_imports():
        from service import server

    server.serve(settings_for(data_dir), host, port)


@app.command(hidden=True)
@plain_failures()
def temporary() -> None:
    """For the client's `local()`: print a private server's address and key, and run it until a
    line or the end of the input arrives, as it does when the client's process ends."""
    with quick_imports():
        from service.server import temporary_service

    with temporary_service() as (url, key):
        print(url, key, flush=True)
        sys.stdin.readline()


@app.command()
@plain_failures()
def worker(
    concurrency: Annotated[
        int | None, Option(min=1, help="Jobs at once. Default, and at most: one per core")
    ] = None,
    data_dir: DataDir = None,
) -> None:
    """Run a worker for the configured broker and database."""
    with quick_imports():
        from worker.pools import run_worker

    settings = settings_for(data_dir)
    if settings.broker_url is None:
        raise CommandError("Set BAYESD_BROKER_URL. Without it, `bayesd serve` is its own worker.")
    raise typer.Exit(run_worker(settings, concurrency))
