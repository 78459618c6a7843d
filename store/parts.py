"""Files kept in small rows: PostgreSQL accepts a huge value, then can neither read nor dump it."""

from typing import IO

import sqlalchemy as sa

PART_BYTES = 2 * 2**20


def write_parts(connection: sa.Connection, table: sa.Table, parent: str, file: IO[bytes]) -> None:
    connection.execute(table.delete().where(table.c.parent == parent))
    file.seek(0)
    for position, data in enumerate(iter(lambda: file.read(PART_BYTES), b"")):
        connection.execute(table.insert(), {"parent": parent, "position": position, "data": data})


def read_parts(connection: sa.Connection, table: sa.Table, parent: str, file: IO[bytes]) -> None:
    """Copy the parts into `file`, one at a time, and rewind it."""
    part = sa.select(table.c.data).where(table.c.parent == parent)
    position = 0
    while data := connection.scalar(part.where(table.c.position == position)):
        file.write(data)
        position += 1
    file.seek(0)
