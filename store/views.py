"""The `bi_*` views, which unfold the stored tables of succeeded jobs into typed columns."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TypeAlias

import sqlalchemy as sa

from store.latest import IS_LATEST
from store.schema import jobs

Columns: TypeAlias = Mapping[str, type]

_SQL_TYPES = {str: "text", int: "bigint", float: "double precision", bool: "boolean"}

# PostgreSQL's text holds no NUL, and one in anybody's item name would break the view for all.
# Escaped backslashes are respelled first, so that they cannot pass for the start of an escape.
_WITHOUT_NUL = r"replace(replace(CAST({} AS text), '\\', '\u005c'), '\u0000', '\ufffd')"

_LATEST_NUMBERS = sa.select(jobs.c.number).where(IS_LATEST)
_IS_LATEST = f"jobs.number IN ({_LATEST_NUMBERS.compile(compile_kwargs={'literal_binds': True})})"


def _select(is_sqlite: bool, columns: list[str], joins: str = "") -> str:
    finished_at = (
        "datetime(jobs.finished_at, 'unixepoch')" if is_sqlite else "to_timestamp(jobs.finished_at)"
    )
    return f"""
        SELECT jobs.id AS job_id, jobs.name AS job_name, jobs.owner AS owner,
               {finished_at} AS finished_at, ({_IS_LATEST}) AS is_latest, {", ".join(columns)}
        FROM jobs {joins} WHERE jobs.status = 'succeeded'"""


def _unfolded(
    is_sqlite: bool, array: str, columns: Columns, joins: str = "", swaps: Mapping[str, str] = {}
) -> str:
    """A row for each object in the JSON `array`. `swaps` fills a column from another key."""
    keys = {name: swaps.get(name, name) for name in columns}
    if is_sqlite:
        source = f"json_each({array}) AS record"
        cells = {name: f"json_extract(record.value, '$.{keys[name]}')" for name in columns}
    else:
        source = f"json_array_elements(CAST({_WITHOUT_NUL.format(array)} AS json)) AS record"
        cells = {name: f"record.value ->> '{keys[name]}'" for name in columns}
    typed = [f'CAST({cells[name]} AS {_SQL_TYPES[of]}) AS "{name}"' for name, of in columns.items()]
    return _select(is_sqlite, typed, f"{joins} CROSS JOIN {source}")


def _stored(is_sqlite: bool, table: str, columns: Columns, swaps: Mapping[str, str] = {}) -> str:
    joins = f"JOIN results ON results.job = jobs.id AND results.name = '{table}'"
    return _unfolded(is_sqlite, "results.records", columns, joins, swaps)


def _both_ways(is_sqlite: bool, table: str, columns: Columns) -> str:
    """Each row twice, the second time with `item` and `item2` and the like exchanged."""
    seconds = {name: f"{name}2" for name in columns if f"{name}2" in columns}
    exchanged = seconds | {second: first for first, second in seconds.items()}
    return " UNION ALL ".join(_stored(is_sqlite, table, columns, each) for each in ({}, exchanged))


def _definitions(is_sqlite: bool, tables: Mapping[str, Columns]) -> dict[str, str]:
    """Names here come from the code's table definitions, never from users."""
    notes = (
        _unfolded(is_sqlite, array, {"code": str, "message": str})
        for array in ("jobs.input_notes", "jobs.result_notes")
    )
    views = {f"bi_{name}": _stored(is_sqlite, name, tables[name]) for name in tables}
    if "correlations" in tables:
        views["bi_pairs"] = _both_ways(is_sqlite, "correlations", tables["correlations"])
    return views | {
        "bi_jobs": _select(is_sqlite, ["jobs.kind", "jobs.dataset", "jobs.version"]),
        "bi_notes": " UNION ALL ".join(notes),
    }


@contextmanager
def redefining_views(connection: sa.Connection, tables: Mapping[str, Columns]) -> Iterator[None]:
    """Wrap a change of schema, and define the views after it."""
    is_sqlite = connection.dialect.name == "sqlite"
    views = _definitions(is_sqlite, tables)
    if is_sqlite:
        # SQLite can neither replace a view nor rebuild a table under one.
        for name in views:
            connection.exec_driver_sql(f"DROP VIEW IF EXISTS {name}")
    yield
    for name, select in views.items():
        if is_sqlite:
            connection.exec_driver_sql(f"CREATE VIEW {name} AS {select}")
        else:
            _replace_if_changed(connection, name, select)


def _replace_if_changed(connection: sa.Connection, name: str, select: str) -> None:
    """Replacing keeps grants and users' own views, but waits for every dashboard that reads it."""
    digest = hashlib.sha256(select.encode()).hexdigest()[:16]
    comment = sa.func.obj_description(sa.func.to_regclass(name), "pg_class")
    if connection.scalar(sa.select(comment)) != digest:
        connection.exec_driver_sql(f"CREATE OR REPLACE VIEW {name} AS {select}")
        connection.exec_driver_sql(f"COMMENT ON VIEW {name} IS '{digest}'")
