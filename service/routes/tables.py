"""One route for each table that a model kind defines, and the workbook of them all."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field

from models.registry import KINDS, tables_of
from models.table import Table
from service.backend import TheBackend
from service.delivery import FormatChoice, choose_format, deliver, deliver_table
from service.formats import FORMATS, write_workbook
from service.pools import PoolName
from service.results import JOB_TABLES, JobTable, find_table, is_stored, job_tables
from service.routes.query import refuse_unknown
from service.routes.results import (
    Address,
    by_name,
    documentation,
    file_content,
    given_options,
    merged,
)
from store.job import Job

_XLSX = FORMATS["xlsx"].media_type


class TableEntry(BaseModel):
    name: str
    description: str
    is_costly: bool = Field(description="Whether it can take as long as the fit, or longer")


def table_routes(address: Address) -> APIRouter:
    router = address.router()
    tables = (table for kind in KINDS.values() for table in tables_of(kind).values())
    for name, variants in by_name(tables).items():
        _add_table(router, address, name, variants)
    for job_table in JOB_TABLES:
        _add_job_table(router, address, job_table)

    @router.get("/tables")
    def list_tables(job: Annotated[Job, address.job]) -> list[TableEntry]:
        """The tables that this job has, beside `draws`."""
        own = job_tables(job).values()
        costly = {table.name for table in own if table.is_quick}
        tables: list[Table | JobTable] = [*own, *JOB_TABLES]
        return [
            TableEntry(
                name=table.name, description=table.description, is_costly=table.name in costly
            )
            for table in tables
        ]

    @router.get(
        "/workbook", response_class=Response, responses={200: {"content": file_content(_XLSX)}}
    )
    async def workbook(
        request: Request, job: Annotated[Job, address.job], backend: TheBackend
    ) -> Response:
        """One XLSX file: the job's status, model and notes, then a sheet for each table.

        `trace` is thinned to 250 draws a chain.
        """
        return await deliver(
            request,
            job,
            _XLSX,
            lambda: write_workbook(backend.results.sheets(job)),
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
        table = find_table(job, name)
        refuse_unknown(request, [*table.options.model_fields, *FormatChoice.model_fields])
        options = given_options(request, query, table.options)
        chosen = choose_format(request, request.query_params.get("format"))
        pool: PoolName = "stored" if is_stored(table, options) else "results"
        return await deliver_table(
            request, job, name, chosen, lambda: [backend.results.table(job, name, options)], pool
        )


def _add_job_table(router: APIRouter, address: Address, table: JobTable) -> None:
    @router.get(f"/{table.name}", **documentation(table.name, [table.description], [table.row]))
    async def get_table(
        request: Request,
        job: Annotated[Job, address.job],
        query: Annotated[FormatChoice, Query()],
        backend: TheBackend,
    ) -> Response:
        chosen = choose_format(request, query.format)
        return await deliver_table(
            request, job, table.name, chosen, lambda: [table.read(backend.results, job)], "stored"
        )
