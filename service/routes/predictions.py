"""Two routes for each prediction that a model kind defines: by POST, and by GET."""

from collections.abc import Callable
from typing import Annotated, Any, get_args, get_origin

import pandas as pd
from fastapi import APIRouter, Body, Query, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, Field
from starlette.datastructures import QueryParams

from models.registry import KINDS, predictions_of
from models.table import Prediction
from service.backend import Backend
from service.delivery import FormatChoice, choose_format, deliver_table
from service.errors import narrowed
from service.intake import read_rows
from service.results import find_prediction
from service.routes.query import refuse_unknown
from service.routes.results import Address, by_name, documentation, given_options, merged
from service.schemas import Label, Rows
from store.job import Job
from tabular.limits import Limits
from tabular.messages import InputError
from tabular.spec import free_name

_BY_GET = (
    "Without `dataset`, the rows are query parameters named after the columns, repeated for "
    "several rows: `?x=1&x=2`. Write `data.level=` for a column that is named like an option. "
    "The other fields of the POST's body are parameters too: `?all=a&all=b&given.c=1`."
)

_Sent = tuple[Rows, dict[str, Any]]  # the new rows, and the fields of the question


class _AnswerChoice(FormatChoice):
    echo: bool = Field(False, description="Repeat the columns of the rows that were sent")


class _RowsChoice(_AnswerChoice):
    dataset: Label | None = Field(None, description="The id of an uploaded dataset of new rows")


def prediction_routes(address: Address) -> APIRouter:
    router = address.router()
    predictions = (each for kind in KINDS.values() for each in predictions_of(kind).values())
    for name, variants in by_name(predictions).items():
        _add_post(router, address, name, variants)
        _add_get(router, address, name, variants)
    return router


def _add_post(router: APIRouter, address: Address, name: str, variants: list[Prediction]) -> None:
    query_model = merged("PredictionQuery", _AnswerChoice, (each.options for each in variants))
    body_model = merged(f"{name.title()}Request", Rows, (each.question for each in variants))
    descriptions, rows = [each.description for each in variants], [each.row for each in variants]

    @router.post(f"/{name}", **documentation(name, descriptions, rows))
    async def post_prediction(
        request: Request,
        job: Annotated[Job, address.job],
        query: Annotated[query_model, Query()],  # type: ignore[valid-type]
        body: Annotated[body_model | None, Body()] = None,  # type: ignore[valid-type]
    ) -> Response:
        prediction = find_prediction(job, name)
        refuse_unknown(request, [*prediction.options.model_fields, *_AnswerChoice.model_fields])
        sent: Rows = body or Rows()
        question = sent.model_dump(exclude_unset=True, exclude=set(Rows.model_fields))
        return await _predict(request, job, prediction, query, lambda: (sent, question))


def _add_get(router: APIRouter, address: Address, name: str, variants: list[Prediction]) -> None:
    """For Power Query, which cannot POST with credentials."""
    query_model = merged("PredictionQuery", _RowsChoice, (each.options for each in variants))
    descriptions, rows = [each.description for each in variants], [each.row for each in variants]

    async def get_prediction(
        request: Request,
        job: Annotated[Job, address.job],
        query: Annotated[query_model, Query()],  # type: ignore[valid-type]
    ) -> Response:
        prediction = find_prediction(job, name)
        return await _predict(
            request, job, prediction, query, lambda: _body_in_query(request, job, prediction)
        )

    router.add_api_route(
        f"/{name}",
        get_prediction,
        route_class_override=APIRoute,  # which parameters are known depends on the job
        **documentation(name, [*descriptions, _BY_GET], rows),
    )


def _body_in_query(request: Request, job: Job, prediction: Prediction) -> _Sent:
    backend: Backend = request.app.state.backend
    sent = request.query_params
    question, question_names = _question_in_query(sent, prediction.question)
    options = [*prediction.options.model_fields, *_RowsChoice.model_fields, *question_names]
    columns = {}  # by the name of the parameter that holds each
    for column in backend.results.fit(job).problem.input_columns:
        has_prefix = column in (*options, "key") or f"data.{column}" in sent
        columns[f"data.{column}" if has_prefix else column] = column
    refuse_unknown(request, [*columns, *options], "Only the model's own columns can be given.")
    data = {column: sent.getlist(name) for name, column in columns.items() if name in sent}
    if dataset := sent.get("dataset"):
        if data:
            raise InputError("Give the rows as `dataset` or as parameters, not both.")
        return Rows(dataset=dataset), question
    count = max(map(len, data.values()), default=0)
    data = {name: cells * count if len(cells) == 1 else cells for name, cells in data.items()}
    return Rows(data=data or None), question


def _question_in_query(
    sent: QueryParams, question: type[BaseModel]
) -> tuple[dict[str, Any], list[str]]:
    """The question's fields, and the parameters that may state them."""
    fields: dict[str, Any] = {}
    names = []
    for name, field in question.model_fields.items():
        container = get_origin(field.annotation)
        is_table = dict[str, Any] in get_args(field.annotation)
        if container is dict or is_table:
            read = sent.getlist if is_table else sent.get
            entries = [each for each in sent if each.startswith(f"{name}.")]
            if entries:
                fields[name] = {each.removeprefix(f"{name}."): read(each) for each in entries}
            names += entries or [f"{name}.NAME"]
        else:
            if name in sent:
                fields[name] = sent.getlist(name) if container is list else sent[name]
            names.append(name)
    return fields, names


async def _predict(
    request: Request,
    job: Job,
    prediction: Prediction,
    query: _AnswerChoice,
    body: Callable[[], _Sent],
) -> Response:
    backend: Backend = request.app.state.backend
    options = given_options(request, query, prediction.options)

    def frames() -> list[pd.DataFrame]:
        sent, asked = body()
        question, rows = narrowed(prediction.question, asked), read_rows(backend, job, sent)
        fit = backend.results.fit(job)
        answer = prediction.compute(fit, rows, question, options)
        if query.echo and rows is not None:
            # By position, since our `row` makes way for an item of that name.
            numbers = answer.iloc[:, list(prediction.row.model_fields).index("row")]
            answer = _echoed(answer, numbers, prediction.numbered(fit, rows), fit.limits)
        return [answer]

    chosen = choose_format(request, query.format)
    return await deliver_table(request, job, prediction.name, chosen, frames)


def _echoed(
    answer: pd.DataFrame, numbers: "pd.Series[int]", rows: pd.DataFrame, limits: Limits
) -> pd.DataFrame:
    """The answer, then the row that each of its lines is about. Long texts count by size."""
    row_bytes = max(8 * rows.size, int(rows.memory_usage(deep=True).sum()))
    repeats = max(numbers.value_counts(), default=0)
    cells = answer.size + repeats * row_bytes // 8
    limits.check("max_prediction_cells", cells, "Send fewer rows or columns, or leave out `echo`.")
    as_text = dict.fromkeys(rows.select_dtypes(["datetime", "category"]), "str")
    taken = {*answer, *rows}
    names = {name: free_name(name, taken) for name in rows.columns if name in answer}
    echo = rows.astype(as_text).rename(columns=names).take(numbers.to_numpy())
    return pd.concat([answer, echo.set_axis(answer.index)], axis=1)
