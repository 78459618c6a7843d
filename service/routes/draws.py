"""The draws, streamed from the database block by block."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from models.evaluation.parameters import parameter_positions
from sampler.protocol import Draws
from service.backend import TheBackend
from service.delivery import choose_format, deliver, deliver_table
from service.formats import FORMATS, NETCDF_MEDIA_TYPE, write_netcdf
from service.routes.results import Address, documentation
from store.checkpoints import DrawsShape
from store.job import Job

_MEDIA_TYPES = {name: each.media_type for name, each in FORMATS.items()} | {
    "netcdf": NETCDF_MEDIA_TYPE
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


def draws_routes(address: Address) -> APIRouter:
    router = address.router()

    @router.get("/draws", **documentation("draws", [_DESCRIPTION], [DrawRow], [NETCDF_MEDIA_TYPE]))
    async def get_draws(
        request: Request,
        job: Annotated[Job, address.job],
        query: Annotated[DrawsQuery, Query()],
        backend: TheBackend,
    ) -> Response:
        labels = await backend.heavy(lambda: backend.results.labels(job), "results")
        positions = parameter_positions(labels, query.parameter or labels)
        labels = [labels[position] for position in positions]
        shape = DrawsShape.of(job)
        sent = range(0, shape.draws, query.thin)
        blocks = backend.results.blocks(job, positions, query.thin)
        chosen = choose_format(request, query.format, _MEDIA_TYPES)
        if chosen == "netcdf":
            chunks = write_netcdf(labels, shape.chains, sent, blocks)
            return await deliver(
                request, job, NETCDF_MEDIA_TYPE, lambda: chunks, filename="draws.nc"
            )
        FORMATS[chosen].check_size(shape.chains * len(sent), 2 + len(labels))
        frames = _frames(blocks, labels, query.thin)
        return await deliver_table(request, job, "draws", chosen, lambda: frames)

    return router


def _frames(
    blocks: Iterable[tuple[int, int, Draws]], labels: list[str], thin: int
) -> Iterator[pd.DataFrame]:
    columns = pd.Index(labels)
    for chain, first, block in blocks:
        frame = pd.DataFrame(block, columns=columns, copy=False)
        frame.insert(0, "draw", thin * np.arange(first, first + len(block)))
        frame.insert(0, "chain", chain)
        yield frame
