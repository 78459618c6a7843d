"""The model kinds. A new kind is added to KINDS, and nowhere else."""

import functools
import operator
from typing import Annotated, Any

from pydantic import Field

from models.evaluation import COMMON_PREDICTIONS, COMMON_TABLES
from models.form import Form
from models.kind import ModelKind
from models.probit.kind import PROBIT
from models.regression.kind import REGRESSION
from models.table import Prediction, Table

KINDS = {kind.name: kind for kind in (PROBIT, REGRESSION)}


def any_model() -> Any:
    """The type of a request's `model`."""
    specs = functools.reduce(operator.or_, (kind.spec for kind in KINDS.values()))
    return Annotated[specs, Field(discriminator="kind")]


def tables_of(kind: ModelKind, *, is_prior_only: bool = False) -> dict[str, Table]:
    tables = *COMMON_TABLES, *kind.tables
    return {table.name: table for table in tables if not (is_prior_only and table.needs_data)}


def predictions_of(kind: ModelKind) -> dict[str, Prediction]:
    return {each.name: each for each in (*kind.predictions, *COMMON_PREDICTIONS)}


def forms() -> dict[str, Form]:
    return {name: kind.form(kind.spec) for name, kind in KINDS.items()}
