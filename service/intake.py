"""Taking tables in, as uploads or inline."""

from pathlib import Path

import pandas as pd

from runtime.problems import load_frame
from service.backend import Backend
from service.errors import narrowed
from service.schemas import Rows, UploadOptions
from service.upload import Upload
from store import datasets
from store.datasets import NewDataset, StoredDataset
from store.job import Job
from tabular.messages import InputError, listed
from tabular.reading.columns import blanked_like
from tabular.reading.dataset import Dataset
from tabular.reading.files import read_file
from tabular.reading.inline import read_inline
from tabular.reading.options import ReadOptions


def storable(dataset: Dataset, name: str | None = None) -> NewDataset:
    columns = [column.model_dump() for column in dataset.columns]
    notes = [note.model_dump() for note in dataset.notes]
    return NewDataset(dataset.rows, columns, notes, dataset.write, name)


def store_file(
    backend: Backend, owner: str, path: Path, options: ReadOptions, name: str | None
) -> StoredDataset:
    new = storable(read_file(path, options, backend.settings), name)
    return datasets.create(backend.database, owner, new)


async def store_upload(
    backend: Backend, owner: str, upload: Upload, in_query: ReadOptions
) -> StoredDataset:
    given = in_query.model_dump() | _form_options(upload).model_dump(exclude_unset=True)
    name = given.pop("name", None) or upload.name
    options = ReadOptions().model_copy(update=given)
    return await backend.heavy(lambda: store_file(backend, owner, upload.path, options, name))


def _form_options(upload: Upload) -> UploadOptions:
    """A browser sends the fields that were left empty too."""
    fields, known = upload.fields, list(UploadOptions.model_fields)
    if unknown := [name for name in fields if name not in known]:
        raise InputError(
            f"The form has no such field as {listed(unknown)}. "
            f"Beside the file, it takes {listed(known)}."
        )
    given: dict[str, object] = {name: text.strip() or text for name, text in fields.items() if text}
    given |= {name: fields.getlist(name) for name in ("text", "missing") if name in given}
    return narrowed(UploadOptions, given)


def read_rows(backend: Backend, job: Job, rows: Rows) -> pd.DataFrame | None:
    if rows.dataset is None and rows.data is None:
        return None
    database, problem = backend.database, backend.problems.of(job)
    if rows.dataset is not None:
        frame = load_frame(database, datasets.get(database, job.owner, rows.dataset).id)
    else:
        options = rows.read.with_text(problem.text_columns)
        frame = read_inline(rows.data, backend.settings, options).frame
    return blanked_like(frame, problem.observed.frame)
