"""The draws, streamed from the database block by block."""

from collections.abc import Iterator
from functools import partial
from typing import Annotated, Literal, get_args

import numpy as np
import pandas as pd
from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field, field_validator

from models.evaluation.summary import parameter_positions
from models.variables import labels
from service.backend import Backend, TheBackend
from service.delivery import choose_format, deliver, deliver_table
from service.formats import FORMATS, Format, netcdf
from service.routes.results import Address, documentation
from store.checkpoints import DrawsShape
from store.errors import ConflictError
from store.job import Job
from tabular.messages import InputError

_MEDIA_TYPES = {name: each.media_type for name, each in FORMATS.items()} | {
    "netcdf": netcdf.MEDIA_TYPE
}
_DESCRIPTION = "Every kept draw, with a column for each parameter. ArviZ opens the NetCDF file."


class DrawRow(BaseModel):
    model_config = ConfigDict(extra="allow")

    chain: int = Field(description="From 0")
    draw: int = Field(description="From 0, among the chain's kept draws")


class DrawsQuery(BaseModel):
    parameter: list[str] = Field([], description="Labels from `summary`. Default: all")
    thin: int = Field(1, ge=1, le=10**9, description="Send one draw in this many")
    format: Literal["json", "csv", "xlsx", "parquet", "netcdf"] | None = None
    groups: list[Literal[netcdf.Pointwise, "posterior", "observed_data", "sample_stats"]] = Field(
        [], description="For NetCDF: groups to add. It always has the last three"
    )

    @field_validator("groups", mode="before")
    @classmethod
    def _split_at_commas(cls, given: list[str]) -> list[str]:
        return [name.strip() for names in given for name in names.split(",") if name.strip()]


def draws_routes(address: Address) -> APIRouter:
    router = address.router()

    @router.get("/draws", **documentation("draws", [_DESCRIPTION], [DrawRow], [netcdf.MEDIA_TYPE]))
    async def get_draws(
        request: Request,
        job: Annotated[Job, address.job],
        query: Annotated[DrawsQuery, Query()],
        backend: TheBackend,
    ) -> Response:
        chosen = choose_format(request, query.format, _MEDIA_TYPES)
        if chosen == "netcdf":
            chunks = partial(_netcdf, backend, job, query)
            return await deliver(request, job, netcdf.MEDIA_TYPE, chunks, filename="draws.nc")
        if query.groups:
            raise InputError("Only a NetCDF file has `groups`. Add format=netcdf.")
        frames = partial(_frames, backend, job, query, FORMATS[chosen])
        return await deliver_table(request, job, "draws", chosen, frames)

    return router


def _frames(
    backend: Backend, job: Job, query: DrawsQuery, chosen: Format
) -> Iterator[pd.DataFrame]:
    names, shape = labels(backend.results.variables(job)), DrawsShape.of(job)
    positions = parameter_positions(names, query.parameter or names)
    columns = pd.Index(names)[positions]
    chosen.check_size(shape.chains * len(range(0, shape.draws, query.thin)), 2 + len(columns))
    for chain, first, block in backend.results.blocks(job, query.thin):
        frame = pd.DataFrame(block[:, positions], columns=columns, copy=False)
        frame.insert(0, "draw", query.thin * np.arange(first, first + len(block)))
        frame.insert(0, "chain", chain)
        yield frame


def _netcdf(backend: Backend, job: Job, query: DrawsQuery) -> Iterator[bytes]:
    results, shape = backend.results, DrawsShape.of(job)
    variables = results.variables(job)
    names = labels(variables)
    pointwise = [group for group in get_args(netcdf.Pointwise) if group in query.groups]
    try:
        problem = results.problem(job)
    except ConflictError:  # the draws always open
        if pointwise:
            raise
        problem = None
    export = netcdf.Export(
        variables=variables,
        wanted=parameter_positions(names, query.parameter or names),
        chains=shape.chains,
        draws=range(0, shape.draws, query.thin),
        blocks=partial(results.blocks, job, query.thin),
        sample_stats=results.sample_stats(job).set_index("chain"),
        problem=problem,
        pointwise=pointwise,
        seed=job.sampling["seed"],
    )
    return netcdf.write_netcdf(export, backend.settings)
