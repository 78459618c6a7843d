"""What an owner has: look-ups that show only their own datasets and jobs, and their quota."""

import secrets
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from store.database import lock_topic
from store.errors import NotFoundError, QuotaError
from store.schema import datasets, jobs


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


def check_quota(connection: sa.Connection, owner: str, quota_bytes: int | None) -> None:
    """Call it after writing, and before the commit."""
    if quota_bytes is None:
        return
    lock_topic(connection, f"quota {owner}")
    stored = sum(
        connection.scalar(sa.select(sa.func.sum(table.c.stored_bytes)).filter_by(owner=owner)) or 0
        for table in (datasets, jobs)
    )
    if stored > quota_bytes:
        raise QuotaError(
            f"Your datasets and jobs would take {stored:,} bytes, past the limit of "
            f"{quota_bytes:,} (the setting BAYESD_MAX_STORED_BYTES). Delete some of them."
        )
