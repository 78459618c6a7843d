import io

import numpy as np
import pytest
import sqlalchemy as sa

from store import datasets
from store.errors import DiskFullError
from store.parts import PART_BYTES
from store.schema import dataset_parts
from tests.support.programs import eventually

CONTENT = np.random.default_rng(0).bytes(3 * PART_BYTES + 5)


def create(database, write):
    return datasets.create(database, "north", datasets.NewDataset(1, [], [], write))


def test_a_file_comes_back_whole_from_parts_within_the_size(database):
    pieces = [CONTENT[:7], CONTENT[7:-100], CONTENT[-100:]]
    stored = create(database, lambda file: file.writelines(pieces))
    datasets.copy_file(database, stored.id, file := io.BytesIO())
    assert file.read() == CONTENT
    with database.read() as connection:
        largest = connection.scalar(sa.select(sa.func.max(sa.func.length(dataset_parts.c.data))))
    assert largest == PART_BYTES


def test_a_failure_midway_leaves_no_dataset(database):
    def write(file):
        file.write(CONTENT)
        raise MemoryError

    with pytest.raises(MemoryError):
        create(database, write)
    assert datasets.newest(database, "north", limit=1) == []


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_sqlites_log_is_folded_in_after_an_upload(database, tmp_path):
    create(database, lambda file: file.write(CONTENT))
    (path,) = tmp_path.glob("*.db")
    assert eventually(lambda: path.stat().st_size > len(CONTENT))


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_nothing_is_written_after_the_disk_fills(database):
    def write(file):
        try:
            file.write(CONTENT)
        finally:
            file.write(b"a footer, as Arrow adds")

    database.engine.dispose()
    sa.event.listen(
        database.engine, "connect", lambda db, _: db.execute("PRAGMA max_page_count=200")
    )
    with pytest.raises(DiskFullError):
        create(database, write)
    with database.read() as connection:
        assert connection.execute(dataset_parts.select()).all() == []
