"""Taking tables in, as uploads or inline."""

import contextlib
import tempfile
from collections.abc import AsyncIterator, Iterator
from pathlib import Path

import anyio
import pandas as pd
from fastapi import Request
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException

from analysis.errors import InputError
from analysis.reading.dataset import Dataset, write_frame
from analysis.reading.files import read_file
from analysis.reading.inline import read_inline
from analysis.reading.options import ReadOptions
from service.backend import Backend
from service.schemas import Rows
from store import datasets
from store.datasets import NewDataset, StoredDataset
from store.parts import PART_BYTES
from worker.problems import load_frame, spool


@contextlib.contextmanager
def storable(dataset: Dataset) -> Iterator[NewDataset]:
    with spool() as file:
        write_frame(dataset.frame, file)
        columns = [column.model_dump() for column in dataset.columns]
        notes = [note.model_dump() for note in dataset.notes]
        yield NewDataset(len(dataset.frame), columns, notes, file)


def store_file(backend: Backend, owner: str, path: Path, options: ReadOptions) -> StoredDataset:
    with storable(read_file(path, options, backend.settings)) as new:
        return datasets.create(backend.database, owner, new)


async def store_upload(
    backend: Backend, owner: str, request: Request, options: ReadOptions
) -> StoredDataset:
    with tempfile.TemporaryDirectory(prefix="bayesd-") as folder:
        path = Path(folder, "upload")
        async with await anyio.open_file(path, "wb") as file:
            async for chunk in _uploaded_chunks(request):
                await file.write(chunk)
        return await backend.heavy(lambda: store_file(backend, owner, path, options))


async def _uploaded_chunks(request: Request) -> AsyncIterator[bytes]:
    if not request.headers.get("Content-Type", "").lower().startswith("multipart/form-data"):
        async for chunk in request.stream():
            yield chunk
        return
    try:
        async with request.form() as form:
            upload = form.get("file")
            if not isinstance(upload, UploadFile):
                raise InputError("The form has no file in the field `file`: use -F file=@PATH.")
            while chunk := await upload.read(PART_BYTES):
                yield chunk
    except HTTPException as error:
        raise InputError(f"The form cannot be read: {error.detail}") from error


def read_rows(backend: Backend, owner: str, rows: Rows) -> pd.DataFrame | None:
    if rows.dataset is not None:
        return load_frame(backend.database, datasets.get(backend.database, owner, rows.dataset).id)
    return None if rows.data is None else read_inline(rows.data, backend.settings).frame
