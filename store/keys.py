"""API keys. Only their hashes are stored, and a revoked key keeps its row."""

import hashlib
import secrets
from dataclasses import dataclass, fields

import sqlalchemy as sa

from store.database import Database, Now
from store.errors import NotFoundError
from store.schema import api_keys


@dataclass(frozen=True)
class Key:
    id: str
    owner: str
    read_only: bool
    is_operator: bool  # may read totals over all owners
    created_at: float
    revoked_at: float | None


_KEYS = sa.select(*(api_keys.c[field.name] for field in fields(Key)))


def _digest(secret: str) -> str:
    # A key is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()


def create(
    database: Database, owner: str, *, read_only: bool = False, is_operator: bool = False
) -> str:
    """Return the new key, which begins with its id. It cannot be shown again."""
    key_id = secrets.token_hex(6)
    secret = f"bayesd_{key_id}_{secrets.token_hex(32)}"
    row = {"id": key_id, "digest": _digest(secret), "owner": owner, "read_only": read_only}
    with database.using_ballast(), database.write() as connection:
        connection.execute(
            api_keys.insert().values(**row, is_operator=is_operator, created_at=Now())
        )
    return secret


def find(database: Database, secret: str) -> Key | None:
    query = _KEYS.where(api_keys.c.digest == _digest(secret), api_keys.c.revoked_at.is_(None))
    with database.read() as connection:
        row = connection.execute(query).first()
    return Key(*row) if row else None


def any_ever_created(database: Database) -> bool:
    with database.read() as connection:
        return connection.execute(_KEYS.limit(1)).first() is not None


def list_all(database: Database) -> list[Key]:
    with database.read() as connection:
        return [Key(*row) for row in connection.execute(_KEYS.order_by(api_keys.c.created_at))]


def revoke(database: Database, key_id: str) -> None:
    revoked_at = sa.func.coalesce(api_keys.c.revoked_at, Now())
    with database.using_ballast(), database.write() as connection:
        revoking = api_keys.update().where(api_keys.c.id == key_id).values(revoked_at=revoked_at)
        if connection.execute(revoking).rowcount == 0:
            raise NotFoundError("There is no key with that id. `bayesd keys list` shows the ids.")
