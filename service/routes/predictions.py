"""One route for each prediction that a model kind defines."""

from collections.abc import Callable
from typing import Annotated, Any

import pandas as pd
from fastapi import APIRouter, Body, Query, Request, Response
from pydantic import BaseModel, Field

from models.registry import KINDS
from models.table import Prediction
from models.variables import parameters
from service.backend import Backend, TheBackend
from service.delivery import FormatChoice, choose_format, deliver_table
from service.errors import narrowed
from service.intake import read_rows
from service.results import find_prediction
from service.routes.addresses import Address
from service.routes.tables import given_options
from service.routes.variants import by_name, documentation, merged
from service.schemas import Label, Rows
from store import datasets
from store.job import Job

_BY_GET = (
    "Without `dataset`, the rows are query parameters named after the columns, repeated for "
    "several rows: `?x=1&x=2`. Write `data.level=` for a column that is named like an option."
)


class _RowsChoice(FormatChoice):
    dataset: Label | None = Field(None, description="The id of an uploaded dataset of new rows")


def prediction_routes(address: Address) -> APIRouter:
    router = address.router()
    predictions = (each for kind in KINDS.values() for each in kind.predictions)
    for name, variants in by_name(predictions).items():
        _add_post(router, address, name, variants)
        if not any(each.question.model_fields for each in variants):
            _add_get(router, address, name, variants)
    return router


def _add_post(router: APIRouter, address: Address, name: str, variants: list[Prediction]) -> None:
    query_model = merged("PredictionQuery", FormatChoice, (each.options for each in variants))
    body_model = merged(f"{name.title()}Request", Rows, (each.question for each in variants))
    descriptions, rows = [each.description for each in variants], [each.row for each in variants]

    @router.post(f"/{name}", **documentation(name, descriptions, rows))
    async def post_prediction(
        request: Request,
        job: Annotated[Job, address.job],
        query: Annotated[query_model, Query()],  # type: ignore[valid-type]
        body: Annotated[body_model | None, Body()] = None,  # type: ignore[valid-type]
    ) -> Response:
        sent: Rows = body or Rows()
        question = sent.model_dump(exclude_unset=True, exclude=set(Rows.model_fields))
        return await _predict(request, job, name, query, question, lambda: sent)


def _add_get(router: APIRouter, address: Address, name: str, variants: list[Prediction]) -> None:
    """For Power Query, which cannot POST with credentials."""
    query_model = merged("PredictionQuery", _RowsChoice, (each.options for each in variants))
    descriptions, rows = [each.description for each in variants], [each.row for each in variants]

    @router.get(f"/{name}", **documentation(name, [*descriptions, _BY_GET], rows))
    async def get_prediction(
        request: Request,
        job: Annotated[Job, address.job],
        query: Annotated[query_model, Query()],  # type: ignore[valid-type]
        backend: TheBackend,
    ) -> Response:
        def sent() -> Rows:
            if dataset := request.query_params.get("dataset"):
                return Rows(dataset=dataset)
            reserved = {"key", *query_model.model_fields}
            return Rows(data=_columns_in_query(backend, job, request, reserved) or [{}])

        return await _predict(request, job, name, query, {}, sent)


def _columns_in_query(
    backend: Backend, job: Job, request: Request, reserved: set[str]
) -> dict[str, list[str]]:
    """Parameters that name no column are ignored: BI tools add their own."""
    known = {
        each["name"] for each in datasets.get(backend.database, job.owner, job.dataset).columns
    }
    known |= set(parameters(backend.results.variables(job))["item"].dropna())
    spellings = {name: name for name in known - reserved} | {f"data.{name}": name for name in known}
    sent = request.query_params
    columns = {spellings[name]: sent.getlist(name) for name in sent if name in spellings}
    count = max(map(len, columns.values()), default=0)
    return {name: cells * count if len(cells) == 1 else cells for name, cells in columns.items()}


async def _predict(
    request: Request,
    job: Job,
    name: str,
    query: BaseModel,
    asked: dict[str, Any],
    sent: Callable[[], Rows],
) -> Response:
    backend: Backend = request.app.state.backend
    prediction = find_prediction(job, name)
    given = given_options(request, query)
    options, question = narrowed(prediction.options, given), narrowed(prediction.question, asked)

    def frames() -> list[pd.DataFrame]:
        rows = read_rows(backend, job, sent())
        return [prediction.compute(backend.results.fit(job), rows, question, options)]

    chosen = choose_format(request, given.get("format"))
    return await deliver_table(request, job, name, chosen, frames)
