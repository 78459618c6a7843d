"""Every refusal as RFC 9457 problem details."""

import errno
import itertools
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any, TypeVar

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, ValidationError
from starlette.exceptions import HTTPException

from models.registry import KINDS
from store.errors import (
    UNAVAILABLE,
    ConflictError,
    DiskFullError,
    NotFoundError,
    QueueFullError,
    QuotaError,
)
from tabular.messages import InputError, LimitError, listed

Model = TypeVar("Model", bound=BaseModel)

MEDIA_TYPE = "application/problem+json"
STATUSES: dict[type[Exception], int] = {
    NotFoundError: 404,
    ConflictError: 409,
    LimitError: 413,
    InputError: 422,
    QueueFullError: 429,
    QuotaError: 507,
    DiskFullError: 507,
}
_MOST_FAULTS = 5
_UNION_MEMBERS = {*KINDS, "float", "str", "constrained-str", "columns", "joined", "long"}
_ROUTER_DETAILS = {
    "Not Found": "There is nothing at this address. /docs lists the routes, and "
    "GET /v1/jobs/{id}/tables a job's tables.",
    "Method Not Allowed": "This address does not take this method. /docs lists those it takes.",
}


class ProblemDetails(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str = Field(description="The cause, and the way out")


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    printable = detail.encode(errors="backslashreplace").decode()
    body = ProblemDetails(title=HTTPStatus(status).phrase, status=status, detail=printable)
    retry = {"Retry-After": "5"} if status in (429, 503) else {}
    return Response(body.model_dump_json(), status, {**retry, **(headers or {})}, MEDIA_TYPE)


def narrowed(model: type[Model], given: Mapping[str, Any]) -> Model:
    """Check what FastAPI could not: a form, or a request whose model depends on its job."""
    try:
        return model.model_validate(given)
    except ValidationError as error:
        faults = [{**fault, "loc": ("request", *fault["loc"])} for fault in error.errors()]
        raise InputError(describe(faults)) from error


def describe(faults: Sequence[Mapping[str, Any]]) -> str:
    """Pydantic's findings, in the words of the request."""
    first = faults[:_MOST_FAULTS]
    # A value with the type of one member of a union need not be told of the others.
    inner = [_path(fault) for fault in first if not fault["type"].endswith("_type")]
    outer = {path[:depth] for path in inner for depth in range(len(path) + 1)}
    telling = [
        each for each in first if not (each["type"].endswith("_type") and _path(each) in outer)
    ]
    return " ".join(dict.fromkeys(map(_describe_fault, telling)))


def _path(fault: Mapping[str, Any]) -> tuple[str, ...]:
    """Pydantic also lists where the value came from, and which member of a union it tried."""
    steps = list(map(str, fault["loc"]))
    named = (
        step
        for before, step in itertools.pairwise(steps)
        if before == "priors" or not (step in _UNION_MEMBERS or "[" in step)
    )
    return tuple(named) or (steps[0],)


def _describe_fault(fault: Mapping[str, Any]) -> str:
    if fault["type"] == "json_invalid":
        return f"The body is not JSON: {fault['ctx']['error']} at character {fault['loc'][-1]}."
    message = str(fault["msg"]).removeprefix("Value error, ").rstrip(".")
    if fault["type"] == "extra_forbidden":
        message = "There is no such field"
    elif fault["type"] in ("union_tag_not_found", "union_tag_invalid"):
        message = f"Set `kind` to one of {listed(list(KINDS))}"
        message += f" (got {fault['ctx']['tag']!r:.80})" if "tag" in fault["ctx"] else ""
    elif isinstance(value := fault.get("input"), str | int | float):
        message += f" (got {value!r:.80})"
    return f"`{'.'.join(_path(fault))}`: {message}."


def refusal(error: Exception) -> Response | None:
    """The answer to an error that is no fault of the program."""
    if isinstance(error, HTTPException):
        detail = _ROUTER_DETAILS.get(error.detail, error.detail)
        return problem(error.status_code, detail, error.headers)
    if isinstance(error, RequestValidationError):
        return problem(422, describe(error.errors()))
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        error = DiskFullError()  # of a scratch file
    for kind, status in STATUSES.items():
        if isinstance(error, kind):
            return problem(status, str(error))
    if isinstance(error, UNAVAILABLE):
        return problem(503, "The database is unavailable. Try again shortly.")
    return None


def leave_errors_to_middleware(app: FastAPI) -> None:
    """Errors from routes and from middleware then take the same way out."""

    async def pass_on(_: Request, error: Exception) -> Response:
        raise error

    app.add_exception_handler(HTTPException, pass_on)
    app.add_exception_handler(RequestValidationError, pass_on)
