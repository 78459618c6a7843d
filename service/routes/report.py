"""The report, and each of its figures."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel

from report.charts import ImageFormat
from report.page import POLICY
from service.backend import TheBackend
from service.delivery import deliver
from service.routes.results import Address, file_content
from store.job import Job

_HEADERS = {"Content-Security-Policy": POLICY}
_MEDIA_TYPES: dict[ImageFormat, str] = {"svg": "image/svg+xml", "png": "image/png"}
_COLOUR = Query(description="For `map`: `cluster` (the default), `rate` or an item attribute")


class PlotEntry(BaseModel):
    name: str
    title: str


def report_routes(address: Address) -> APIRouter:
    router = address.router()

    @router.get("/report", **_answers_with("text/html"))
    async def report(
        request: Request, job: Annotated[Job, address.job], backend: TheBackend
    ) -> Response:
        """One self-contained HTML page: the verdict, findings, figures and tables."""
        return await deliver(
            request,
            job,
            "text/html",
            lambda: iter([backend.reports.page(job)]),
            headers=_HEADERS,
            pool="figures",
        )

    @router.get("/plots")
    async def list_plots(job: Annotated[Job, address.job], backend: TheBackend) -> list[PlotEntry]:
        """The figures that this job has."""
        plots = await backend.heavy(lambda: backend.reports.plots(job), "results")
        return [PlotEntry(name=plot.name, title=plot.title) for plot in plots]

    for image_format in _MEDIA_TYPES:
        _add_plot(router, address, image_format)
    return router


def _add_plot(router: APIRouter, address: Address, image_format: ImageFormat) -> None:
    media_type = _MEDIA_TYPES[image_format]

    @router.get(
        f"/plots/{{plot}}.{image_format}", name=f"plot_{image_format}", **_answers_with(media_type)
    )
    async def get_plot(
        request: Request,
        job: Annotated[Job, address.job],
        plot: str,
        backend: TheBackend,
        colour: Annotated[str | None, _COLOUR] = None,
    ) -> Response:
        """One of the report's figures. `plots` lists them."""
        return await deliver(
            request,
            job,
            media_type,
            lambda: iter([backend.reports.image(job, plot, image_format, colour or None)]),
            headers=_HEADERS,
            pool="figures",
        )


def _answers_with(media_type: str) -> dict[str, Any]:
    return {
        "response_class": Response,
        "responses": {
            200: {"content": file_content(media_type)},
            304: {"description": "Unchanged since the ETag in `If-None-Match`"},
        },
    }
