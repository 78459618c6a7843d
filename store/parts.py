"""Files kept in small rows: PostgreSQL accepts a huge value, then can neither read nor dump it."""

import io
import itertools
from collections.abc import Callable
from typing import IO, Any, TypeAlias

import sqlalchemy as sa

PART_BYTES = 2 * 2**20

Writer: TypeAlias = Callable[[IO[bytes]], object]


class _Parts(io.RawIOBase):
    def __init__(self, insert: Callable[[int, memoryview], None]) -> None:
        self._insert = insert
        self._positions = itertools.count()
        self._failure: BaseException | None = None

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        # Writers flush as they close, by when SQLite may have ended the transaction.
        if self._failure:
            raise self._failure
        part = memoryview(data)[:PART_BYTES]
        try:
            self._insert(next(self._positions), part)
        except BaseException as error:
            self._failure = error
            raise
        return len(part)


def write_parts(
    connection: sa.Connection,
    table: sa.Table,
    parent: str,
    write: Writer,
    check_size: Callable[[int], None] = lambda _: None,
) -> int:
    """Replace the parts with what `write` puts in a file, and return its size.

    `check_size` is told the size as it grows, and may raise.
    """
    size = 0

    def insert(position: int, part: memoryview) -> None:
        nonlocal size
        connection.execute(table.insert(), {"parent": parent, "position": position, "data": part})
        size += len(part)
        check_size(size)

    connection.execute(table.delete().where(table.c.parent == parent))
    with io.BufferedWriter(_Parts(insert), PART_BYTES) as file:
        write(file)
    return size


def read_parts(connection: sa.Connection, table: sa.Table, parent: str, file: IO[bytes]) -> None:
    """Copy the parts into `file`, one at a time, and rewind it."""
    part = sa.select(table.c.data).where(table.c.parent == parent)
    position = 0
    while data := connection.scalar(part.where(table.c.position == position)):
        file.write(data)
        position += 1
    file.seek(0)
