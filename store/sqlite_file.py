"""An SQLite database as files on a disk: its write-ahead log, its free space and its copies.

New data is refused while the disk still has a reserve. Something else may fill the disk all the
same, and SQLite needs room even to start or to delete, so a ballast file holds some for that.
"""

import os
import shutil
import sqlite3
import tempfile
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from store.errors import ConflictError, DiskFullError

PAGE_BYTES = 16384

_MIB = 2**20
_RESERVE_BYTES, _BALLAST_BYTES = 256 * _MIB, 8 * _MIB
_SMALL_DISK_SHARE = 20  # each of those is at most a twentieth of the disk
_LONGEST_STEP_BYTES = 64 * _MIB  # of shrinking the file, during which other writers wait


class SqliteFile:
    def __init__(self, path: Path, reserve_bytes: int | None = None) -> None:
        self.path, self._log = path, Path(f"{path}-wal")
        # SQLite's own wait for the write lock sleeps and retries; this one wakes at once.
        self.one_writer = threading.Lock()
        share = shutil.disk_usage(path.parent).total // _SMALL_DISK_SHARE
        self._reserve_bytes = min(_RESERVE_BYTES, share) if reserve_bytes is None else reserve_bytes
        self._ballast, self._ballast_bytes = Path(f"{path}.ballast"), min(_BALLAST_BYTES, share)
        # Short enough for the ballast's room to take what the log holds.
        self.log_bytes = self._ballast_bytes // 2

    @property
    def _free_bytes(self) -> int:
        return shutil.disk_usage(self.path.parent).free

    def check_room(self, size: int, *, is_accepted: bool) -> None:
        """Work that has been accepted may use half of the reserve."""
        with suppress(FileNotFoundError):  # what is in the log has yet to reach the database
            size = max(size, self._log.stat().st_size)
        if self._free_bytes - size < self._reserve_bytes // (2 if is_accepted else 1):
            raise DiskFullError

    @contextmanager
    def using_ballast(self) -> Iterator[None]:
        """Wrap writes that must work even on a full disk, and shrink the file after them."""
        if self._free_bytes < self._ballast_bytes:
            self._ballast.unlink(missing_ok=True)
        try:
            yield
            self.shrink()
        finally:
            # At once, before whatever filled the disk takes this room too.
            with suppress(OSError), self._ballast.open("ab") as ballast:
                ballast.write(bytes(max(0, self._ballast_bytes - ballast.tell())))

    def shrink(self) -> None:
        """Give the disk back the unused pages and the log. What is left waits for the next call.

        Each step moves pages through the log, so it is no longer than the disk has room for.
        """
        with suppress(sqlite3.Error, OSError), self._connect(wait_seconds=1) as connection:
            while True:
                step = max(1, min(self._free_bytes // 4, _LONGEST_STEP_BYTES) // PAGE_BYTES)
                with self.one_writer:
                    connection.executescript(f"PRAGMA incremental_vacuum({step})")
                    is_busy, *_ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
                if is_busy or connection.execute("PRAGMA freelist_count").fetchone() == (0,):
                    return

    @contextmanager
    def bulk_write(self) -> Iterator[None]:
        """Wrap a large transaction, which is durable without either of these steps.

        The disk takes the log while more is written, so that the commit waits for little.
        Afterwards the log is copied into the database in the background.
        """
        is_written = threading.Event()

        def flush() -> None:
            # SQLite holds no lock on this file for a close to drop, and a commit reports any error.
            with suppress(OSError), self._log.open("r+b") as log:
                while not is_written.wait(0.002):
                    os.fsync(log)

        threading.Thread(target=flush, name="flush").start()
        try:
            yield
        finally:
            is_written.set()
        threading.Thread(target=self.shrink, name="checkpoint").start()

    def back_up(self, target: Path) -> None:
        """Copy one snapshot. Unlike SQLite's backup API, this does not restart at each write."""
        if not self.path.exists():
            raise ConflictError(f"There is no database at {self.path}.")
        if target.exists():
            raise ConflictError(f"{target} exists already. A backup replaces nothing.")
        # Under another name until it is whole, and readable by this user only.
        with tempfile.TemporaryDirectory(prefix=".bayesd-", dir=target.parent) as folder:
            copy = Path(folder, target.name)
            copy.touch(mode=0o600)
            with self._connect(wait_seconds=120) as connection:
                connection.execute("VACUUM INTO ?", [str(copy)])
            with copy.open("r+b") as file:
                os.fsync(file)
            copy.rename(target)

    def _connect(self, wait_seconds: float) -> closing[sqlite3.Connection]:
        return closing(sqlite3.connect(self.path, timeout=wait_seconds, isolation_level=None))
