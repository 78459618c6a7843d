"""The tables that are kept when a job finishes: their stored form, and their column types."""

from typing import Any, Literal, get_args, get_origin

import orjson
import pandas as pd
import pyarrow as pa
from pydantic import BaseModel, Field

from models.kind import ModelKind
from models.problem import Fit
from models.registry import KINDS, tables_of
from models.variables import to_json
from sampler.protocol import Acceptance

# The records that are stored beside the tables.
VARIABLES, SAMPLE_STATS = "variables", "sample-stats"
# These add to a job's time, so they are kept for the views only if a dashboard may follow it.
_FOR_DASHBOARDS = ("effects", "clusters", "reach")
_DTYPES: dict[type, str] = {str: "str", int: "Int64", float: "float64", bool: "boolean"}


def _plain_type(annotation: Any) -> type:
    """`float | None` is a float, and a choice of words is a str."""
    if get_origin(annotation) is Literal:
        return type(get_args(annotation)[0])
    return _plain_type(get_args(annotation)[0]) if get_args(annotation) else annotation


def column_types(row: type[BaseModel]) -> dict[str, type]:
    return {name: _plain_type(field.annotation) for name, field in row.model_fields.items()}


def compute_records(kind: ModelKind, fit: Fit[Any], *, is_named: bool = False) -> dict[str, str]:
    """Each stored table, and the variables, as a JSON array of objects with null for NaN."""
    tables = {
        name: _to_records(table.compute(fit, table.options()))
        for name, table in tables_of(kind, is_prior_only=fit.is_prior_only).items()
        if table.stored or (is_named and name in _FOR_DASHBOARDS)
    }
    return tables | {VARIABLES: to_json(fit.problem.variables)}


def _to_records(frame: pd.DataFrame) -> str:
    return orjson.dumps(pa.Table.from_pandas(frame, preserve_index=False).to_pylist()).decode()


class SampleStatsRow(BaseModel):
    chain: int = Field(description="From 0")
    proposals: int | None = Field(description="The engine's main proposals, since warm-up")
    acceptance_rate: float | None = Field(description="Their mean probability of acceptance")
    non_finite: int | None = Field(description="Those that overflowed, and so were rejected")


def sample_stats_record(acceptance: Acceptance) -> dict[str, str]:
    """Null for a chain that made no proposals that could have been rejected."""
    proposals, accepted, non_finite = (pd.Series(counts) for counts in acceptance)
    counts = {
        "proposals": proposals,
        "acceptance_rate": accepted / proposals,
        "non_finite": non_finite,
    }
    table = pd.DataFrame(counts).where(proposals > 0, axis=0)
    return {SAMPLE_STATS: _to_records(table.reset_index(names="chain"))}


def from_records(row_model: type[BaseModel], records: str) -> pd.DataFrame:
    """A column that is newer than the job is null."""
    rows = orjson.loads(records)
    return pd.DataFrame(
        {
            name: pd.Series([row.get(name) for row in rows], dtype=_DTYPES[of])
            for name, of in column_types(row_model).items()
        }
    )


def view_columns() -> dict[str, dict[str, type]]:
    """The columns of each SQL view: those of every kind's stored table of that name."""
    views: dict[str, dict[str, type]] = {}
    for kind in KINDS.values():
        for table in tables_of(kind).values():
            if table.stored or table.name in _FOR_DASHBOARDS:
                views.setdefault(table.name, {}).update(column_types(table.row))
    return views
