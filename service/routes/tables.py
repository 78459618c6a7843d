"""One route for each table that a model kind defines, and the workbook of them all."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel

from models.registry import KINDS, tables_of
from models.table import Table
from service.backend import TheBackend
from service.delivery import FormatChoice, choose_format, deliver, deliver_table
from service.errors import narrowed
from service.formats import FORMATS, write_workbook
from service.results import find_table, job_tables
from service.routes.addresses import Address
from service.routes.variants import by_name, documentation, file_content, merged
from store.job import Job

_XLSX = FORMATS["xlsx"].media_type


class TableEntry(BaseModel):
    name: str
    description: str


def given_options(request: Request, query: BaseModel) -> dict[str, Any]:
    """Only what the client sent, since each kind has its own defaults."""
    return query.model_dump(include=set(request.query_params))


def table_routes(address: Address) -> APIRouter:
    router = address.router()
    tables = (table for kind in KINDS.values() for table in tables_of(kind).values())
    for name, variants in by_name(tables).items():
        _add_table(router, address, name, variants)

    @router.get("/tables")
    def list_tables(job: Annotated[Job, address.job]) -> list[TableEntry]:
        """The tables that this job has, beside `draws`."""
        tables = job_tables(job).values()
        return [TableEntry(name=table.name, description=table.description) for table in tables]

    @router.get(
        "/workbook", response_class=Response, responses={200: {"content": file_content(_XLSX)}}
    )
    async def workbook(
        request: Request, job: Annotated[Job, address.job], backend: TheBackend
    ) -> Response:
        """One XLSX file with a sheet for each table. `trace` is thinned to 250 draws a chain."""
        return await deliver(
            request,
            job,
            _XLSX,
            lambda: write_workbook(backend.results.all_tables(job)),
            filename="workbook.xlsx",
        )

    return router


def _add_table(router: APIRouter, address: Address, name: str, variants: list[Table]) -> None:
    query_model = merged("TableQuery", FormatChoice, (table.options for table in variants))
    descriptions, rows = [each.description for each in variants], [each.row for each in variants]

    @router.get(f"/{name}", **documentation(name, descriptions, rows))
    async def get_table(
        request: Request,
        job: Annotated[Job, address.job],
        query: Annotated[query_model, Query()],  # type: ignore[valid-type]
        backend: TheBackend,
    ) -> Response:
        given = given_options(request, query)
        options = narrowed(find_table(job, name).options, given)
        chosen = choose_format(request, given.get("format"))
        return await deliver_table(
            request, job, name, chosen, lambda: [backend.results.table(job, name, options)]
        )
