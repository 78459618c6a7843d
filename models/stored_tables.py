"""The tables that are kept when a job finishes: their stored form, and their column types."""

from typing import Any, Literal, get_args, get_origin

import orjson
import pandas as pd
import pyarrow as pa
from pydantic import BaseModel

from models.kind import ModelKind
from models.problem import Fit
from models.registry import KINDS, tables_of
from models.table import Table
from models.variables import to_json

VARIABLES = "variables"  # the record that is stored beside the tables
_DTYPES: dict[type, str] = {str: "str", int: "Int64", float: "float64", bool: "boolean"}


def _plain_type(annotation: Any) -> type:
    """`float | None` is a float, and a choice of words is a str."""
    if get_origin(annotation) is Literal:
        return type(get_args(annotation)[0])
    return _plain_type(get_args(annotation)[0]) if get_args(annotation) else annotation


def column_types(row: type[BaseModel]) -> dict[str, type]:
    return {name: _plain_type(field.annotation) for name, field in row.model_fields.items()}


def compute_records(kind: ModelKind, fit: Fit[Any]) -> dict[str, str]:
    """Each stored table, and the variables, as a JSON array of objects with null for NaN."""
    stored = (table for table in tables_of(kind).values() if table.stored)
    tables = {table.name: _to_records(table.compute(fit, table.options())) for table in stored}
    return tables | {VARIABLES: to_json(fit.problem.variables)}


def _to_records(frame: pd.DataFrame) -> str:
    return orjson.dumps(pa.Table.from_pandas(frame, preserve_index=False).to_pylist()).decode()


def from_records(table: Table, records: str) -> pd.DataFrame:
    rows = orjson.loads(records)
    return pd.DataFrame(
        {
            name: pd.Series([row[name] for row in rows], dtype=_DTYPES[of])
            for name, of in column_types(table.row).items()
        }
    )


def view_columns() -> dict[str, dict[str, type]]:
    """The columns of each SQL view: those of every kind's stored table of that name."""
    views: dict[str, dict[str, type]] = {}
    for kind in KINDS.values():
        for table in tables_of(kind).values():
            if table.stored:
                views.setdefault(table.name, {}).update(column_types(table.row))
    return views
