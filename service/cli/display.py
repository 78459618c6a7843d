"""What the commands show. Users' text goes in as `Text`, which Rich does not read as markup."""

from typing import Any

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from models.reporting.outline import Listing
from service.cli.startup import printable


def print_table(listing: Listing, rows: pd.DataFrame) -> None:
    if rows.empty:
        return
    name, shown = listing.table, rows[: listing.rows]
    columns = listing.columns.split() or list(rows.columns)
    title = name if len(shown) == len(rows) else f"{name}: the first {len(shown)} of {len(rows):,}"
    table = Table(
        *(
            Column(column, justify="right", no_wrap=True)
            if pd.api.types.is_numeric_dtype(rows[column])
            else Column(column, overflow="fold")
            for column in columns
        ),
        title=title,
        title_justify="left",
        box=box.SIMPLE_HEAD,
        collapse_padding=True,
    )
    for row in shown.to_dict("records"):
        table.add_row(*(Text(_cell(name, column, row[column])) for column in columns))
    Console().print(table)


def _cell(table: str, column: str, value: str | float | None) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, str):
        return printable(value)
    if isinstance(value, int) or column.startswith("ess"):
        return f"{value:,.0f}"
    return f"{value:#.5g}" if table == "summary" and column != "rhat" else f"{value:.3f}"


def print_comparison(rows: pd.DataFrame) -> None:
    print_table(Listing("compare", "job name elpd elpd_diff diff_se weight", len(rows)), rows)
    for row in rows.dropna(subset="warning").itertuples():
        _print_note(f"{row.job}: {row.warning}")


def _print_note(message: str) -> None:
    Console(soft_wrap=True).print(Text.assemble(("Note: ", "yellow"), printable(message)))


def print_job(job: dict[str, Any]) -> None:
    for note in job["notes"]:
        _print_note(note["message"])
    progress, sampling = job["progress"], job["sampling"]
    facts = [job["error"] or f"{sampling['chains']} chains of {progress['draws']:,} draws"]
    if progress["min_ess"] and progress["max_rhat"]:
        facts.append(
            f"worst ESS {progress['min_ess']:,.0f}, worst R-hat {progress['max_rhat']:.3f}"
        )
    colour = "bold green" if job["status"] == "succeeded" else "bold red"
    summary = printable(f": {', '.join(facts)}, seed {sampling['seed']}")
    Console(soft_wrap=True).print(Text.assemble((job["status"], colour), summary))
