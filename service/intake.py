"""Taking tables in, as uploads or inline."""

import asyncio
import shutil
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO

import pandas as pd
from fastapi import Request
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException

from analysis.errors import InputError
from analysis.limits import MIB
from analysis.reading.dataset import Dataset
from analysis.reading.files import read_file
from analysis.reading.inline import read_inline
from analysis.reading.options import ReadOptions
from service.backend import Backend
from service.schemas import Rows
from store import datasets
from store.datasets import NewDataset, StoredDataset
from store.job import Job
from worker.problems import load_frame


def storable(dataset: Dataset) -> NewDataset:
    columns = [column.model_dump() for column in dataset.columns]
    notes = [note.model_dump() for note in dataset.notes]
    return NewDataset(dataset.rows, columns, notes, dataset.write)


def store_file(backend: Backend, owner: str, path: Path, options: ReadOptions) -> StoredDataset:
    new = storable(read_file(path, options, backend.settings))
    return datasets.create(backend.database, owner, new)


async def store_upload(
    backend: Backend, owner: str, request: Request, options: ReadOptions
) -> StoredDataset:
    folder = tempfile.TemporaryDirectory(prefix="bayesd-")
    try:
        path = Path(folder.name, "upload")
        is_form = request.headers.get("Content-Type", "").lower().startswith("multipart/form-data")
        with path.open("wb") as file:
            await (_save_form_field if is_form else _save_body)(request, file)
        return await backend.heavy(lambda: store_file(backend, owner, path, options))
    finally:
        threading.Thread(target=folder.cleanup).start()  # a large file is slow to delete


async def _save_body(request: Request, file: IO[bytes]) -> None:
    """A thread writes each megabyte while the next one arrives."""
    with ThreadPoolExecutor(1) as writer:
        batch: list[bytes] = []
        size, written = 0, writer.submit(file.writelines, [])
        async for chunk in request.stream():
            batch.append(chunk)
            size += len(chunk)
            if size >= MIB:
                await asyncio.wrap_future(written)
                batch, size, written = [], 0, writer.submit(file.writelines, batch)
        await asyncio.wrap_future(written)
        file.writelines(batch)


async def _save_form_field(request: Request, file: IO[bytes]) -> None:
    try:
        async with request.form() as form:
            upload = form.get("file")
            if not isinstance(upload, UploadFile):
                raise InputError("The form has no file in the field `file`: use -F file=@PATH.")
            await asyncio.to_thread(shutil.copyfileobj, upload.file, file, MIB // 4)
    except HTTPException as error:
        raise InputError(f"The form cannot be read: {error.detail}") from error


def read_rows(backend: Backend, job: Job, rows: Rows) -> pd.DataFrame | None:
    database = backend.database
    if rows.dataset is not None:
        return load_frame(database, datasets.get(database, job.owner, rows.dataset).id)
    if rows.data is None:
        return None
    as_text = backend.problems.of(job).text_columns
    return read_inline(rows.data, backend.settings, as_text=as_text).frame
