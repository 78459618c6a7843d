"""What `bayesd fit` shows. Users' text goes in as `Text`, which Rich does not read as markup."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Column, Table
from rich.text import Text

from models.reporting.outline import Listing
from service.cli.startup import printable


@contextlib.contextmanager
def progress_bar() -> Iterator[Callable[[dict[str, Any]], None]]:
    columns = TextColumn("{task.description}"), BarColumn(), TaskProgressColumn()
    console = Console(stderr=True)
    with Progress(*columns, TimeElapsedColumn(), console=console, transient=True) as bar:
        task = bar.add_task("", total=1)

        def show(progress: dict[str, Any]) -> None:
            ess = f", worst ESS {progress['min_ess']:,.0f}" if progress["min_ess"] else ""
            bar.update(task, description=progress["phase"] + ess, completed=progress["fraction"])

        yield show


def print_table(listing: Listing, rows: list[dict[str, Any]]) -> None:
    if not rows:
        return
    name, shown = listing.table, rows[: listing.rows]
    columns = listing.columns.split() or list(rows[0])
    title = name if shown == rows else f"{name}: the first {len(shown)} of {len(rows):,}"
    table = Table(
        *(
            Column(column, overflow="fold")
            if isinstance(rows[0][column], str)
            else Column(column, justify="right", no_wrap=True)
            for column in columns
        ),
        title=title,
        title_justify="left",
        box=box.SIMPLE_HEAD,
        collapse_padding=True,
    )
    for row in shown:
        table.add_row(*(Text(_cell(name, column, row[column])) for column in columns))
    Console().print(table)


def _cell(table: str, column: str, value: str | float | None) -> str:
    if value is None or isinstance(value, str):
        return printable(value or "")
    if isinstance(value, int) or column.startswith("ess"):
        return f"{value:,.0f}"
    return f"{value:#.5g}" if table == "summary" and column != "rhat" else f"{value:.3f}"


def print_job(job: dict[str, Any]) -> None:
    console = Console(soft_wrap=True)
    for note in job["notes"]:
        console.print(Text.assemble(("Note: ", "yellow"), printable(note["message"])))
    progress, sampling = job["progress"], job["sampling"]
    facts = [job["error"] or f"{sampling['chains']} chains of {progress['draws']:,} draws"]
    if progress["min_ess"] and progress["max_rhat"]:
        facts.append(
            f"worst ESS {progress['min_ess']:,.0f}, worst R-hat {progress['max_rhat']:.3f}"
        )
    colour = "bold green" if job["status"] == "succeeded" else "bold red"
    summary = printable(f": {', '.join(facts)}, seed {sampling['seed']}")
    console.print(Text.assemble((job["status"], colour), summary))
