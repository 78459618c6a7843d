"""/v1/datasets"""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from service.backend import Owner, TheBackend
from service.intake import store_upload
from service.openapi import UPLOAD_BODY
from service.routes.query import Page, StrictRoute, one_page
from service.schemas import DatasetAnswer, UploadOptions
from service.upload import received
from store import datasets
from store.datasets import StoredDataset

router = APIRouter(prefix="/v1/datasets", tags=["datasets"], route_class=StrictRoute)


@router.post("", status_code=201, response_model=DatasetAnswer, openapi_extra=UPLOAD_BODY)
async def upload_dataset(
    request: Request,
    response: Response,
    options: Annotated[UploadOptions, Query()],
    backend: TheBackend,
    owner: Owner,
) -> StoredDataset:
    """Take a file, as the body or the form field `file`.

    It is CSV, TSV, XLSX, XLS, ODS, SPSS, Stata, Parquet or JSON, perhaps inside gzip or zip.
    A form may hold the options too.
    """
    async with received(request) as upload:
        dataset = await store_upload(backend, owner, upload, options)
    response.headers["Location"] = f"{router.prefix}/{dataset.id}"
    return dataset


@router.get("", response_model=list[DatasetAnswer])
def list_datasets(
    request: Request,
    response: Response,
    page: Annotated[Page, Query()],
    backend: TheBackend,
    owner: Owner,
) -> list[StoredDataset]:
    """Your datasets, newest first."""
    found = datasets.newest(backend.database, owner, limit=page.limit + 1, before=page.before)
    return one_page(found, page, request, response)


@router.get("/{dataset_id}", response_model=DatasetAnswer)
def get_dataset(dataset_id: str, backend: TheBackend, owner: Owner) -> StoredDataset:
    """How the file was read."""
    return datasets.get(backend.database, owner, dataset_id)


@router.delete("/{dataset_id}", status_code=204)
def delete_dataset(dataset_id: str, backend: TheBackend, owner: Owner) -> None:
    """Delete a dataset that no job uses."""
    datasets.delete(backend.database, owner, dataset_id)
