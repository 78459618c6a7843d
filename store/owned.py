"""Look-ups that show an owner only their own datasets and jobs."""

import secrets
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from store.errors import NotFoundError


def new_id() -> str:
    return secrets.token_hex(12)


def owned_row(
    connection: sa.Connection, table: sa.Table, owner: str, row_id: str, *, lock: bool = False
) -> sa.RowMapping:
    query = table.select().where(table.c.owner == owner, table.c.id == row_id)
    row = connection.execute(query.with_for_update() if lock else query).mappings().first()
    if row is None:
        noun = table.name.removesuffix("s")
        raise NotFoundError(f"There is no {noun} {row_id!r}. GET /v1/{table.name} lists yours.")
    return row


def newest_rows(
    connection: sa.Connection,
    table: sa.Table,
    owner: str,
    *,
    limit: int,
    before: int | None = None,
    **equal: Any,
) -> Sequence[sa.RowMapping]:
    """One page of rows numbered below `before`. A filter that is None is no filter."""
    filters = {name: value for name, value in equal.items() if value is not None}
    query = table.select().filter_by(owner=owner, **filters)
    if before is not None:
        query = query.where(table.c.number < sa.literal(before, sa.BigInteger))
    return connection.execute(query.order_by(table.c.number.desc()).limit(limit)).mappings().all()
