"""Store each finished job's variables, as its stored summary names them"""

import json
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_jobs = sa.table("jobs", sa.column("id"), sa.column("kind"))
_results = sa.table("results", sa.column("job"), sa.column("name"), sa.column("records"))


def upgrade() -> None:
    connection = op.get_bind()
    for job_id, kind in connection.execute(_jobs.select()).all():
        stored = sa.select(_results.c.records).filter_by(job=job_id, name="summary")
        if summary := connection.scalar(stored):
            variables = (_probit if kind == "probit" else _regression)(json.loads(summary))
            record = {"job": job_id, "name": "variables", "records": json.dumps(variables)}
            connection.execute(_results.insert(), record)


def _probit(summary: list[dict[str, Any]]) -> list[dict[str, Any]]:
    pairs = [row for row in summary if row["kind"] == "correlation"]
    parts = {part: [row[part] for row in pairs] for part in ("item", "item2")}
    by_item_and_term = [_dimension(summary, "item"), _dimension(summary, "term")]
    return [
        {"name": "beta", "kind": "coefficient", "dimensions": by_item_and_term},
        {"name": "rho", "kind": "correlation", "dimensions": [{"name": "pair", "parts": parts}]},
    ]


def _regression(summary: list[dict[str, Any]]) -> list[dict[str, Any]]:
    by_term = [_dimension(summary, "term")]
    return [
        {"name": "beta", "kind": "coefficient", "dimensions": by_term, "is_bare": True},
        {"name": "sigma", "kind": "sigma"},
    ]


def _dimension(summary: list[dict[str, Any]], name: str) -> dict[str, Any]:
    coordinates = dict.fromkeys(row[name] for row in summary if row["kind"] == "coefficient")
    return {"name": name, "parts": {name: list(coordinates)}}
