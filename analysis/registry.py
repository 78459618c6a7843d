"""The model kinds. A new kind is added to KINDS, and nowhere else."""

import functools
import operator
from typing import Annotated, Any

from pydantic import Field

from analysis.common_tables import COMMON_TABLES
from analysis.kind import ModelKind
from analysis.probit.kind import PROBIT
from analysis.regression.kind import REGRESSION
from analysis.table import Table

KINDS = {kind.name: kind for kind in (PROBIT, REGRESSION)}

AnyModel: Any = Annotated[
    functools.reduce(operator.or_, (kind.spec for kind in KINDS.values())),
    Field(discriminator="kind"),
]


def tables_of(kind: ModelKind) -> dict[str, Table]:
    return {table.name: table for table in (*COMMON_TABLES, *kind.tables)}
