"""Formats that go back to finish a file are written to disk first, and sent from there."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

_CHUNK_BYTES = 2**20


def spooled(write: Callable[[Path], None]) -> Iterator[bytes]:
    """The file that `write` makes at the path it is given, in a folder that is then removed."""
    with tempfile.TemporaryDirectory(prefix="bayesd-") as folder:
        path = Path(folder, "export")
        write(path)
        with path.open("rb") as file:
            while chunk := file.read(_CHUNK_BYTES):
                yield chunk
