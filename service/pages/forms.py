"""What a browser sent in a form, and the API's refusals of it, in the same words, in a page."""

import hashlib
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Annotated

from fastapi import Depends, Request, Response
from pydantic import BaseModel
from starlette.datastructures import Headers, ImmutableMultiDict
from starlette.types import ASGIApp, Receive, Scope, Send

from service.backend import Backend, TheBackend
from service.errors import STATUSES, ProblemDetails, refusal
from service.middleware.proxy import own_path
from service.pages.rendering import go_to, render, request_state

Fields = ImmutableMultiDict[str, str]

_FIELDS_BESIDE_COLUMNS = 1000
Page = Callable[[ProblemDetails], Response]


async def read_fields(request: Request, backend: TheBackend) -> Fields:
    form = await request.form(max_fields=backend.settings.max_columns + _FIELDS_BESIDE_COLUMNS)
    return Fields([(name, text) for name, text in form.multi_items() if isinstance(text, str)])


Typed = Annotated[Fields, Depends(read_fields)]


def filled_in(fields: Mapping[str, str], model: type[BaseModel]) -> dict[str, str]:
    """What was typed for a model's fields. A blank leaves the default."""
    return {name: text for name in model.model_fields if (text := fields.get(name, "").strip())}


def idempotency_key(form: Fields) -> str | None:
    """The same for a page's form that is sent twice unchanged, as by a double click."""
    if "token" not in form:
        return None
    return "form-" + hashlib.sha256(ascii(form.multi_items()).encode()).hexdigest()


async def attempt(backend: Backend, action: Awaitable[str], form_page: Page) -> Response:
    """Go to the address that a form's action gives, or show the form again with the refusal."""
    try:
        return go_to(await action)
    except tuple(STATUSES) as error:
        return await backend.heavy(partial(refused, error, form_page))


def refused(error: Exception, page: Page) -> Response:
    """Show a refusal in `page`. A fault of the program is raised again."""
    answer = refusal(error)
    if answer is None:
        raise error
    response = page(ProblemDetails.model_validate_json(bytes(answer.body)))
    response.status_code = answer.status_code
    for name, value in answer.headers.items():
        response.headers.setdefault(name, value)
    return response


@dataclass
class RefusalPageMiddleware:
    """For refusals that no form is there to show: a missing key, an unknown job, a huge file."""

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request_state.set(scope.setdefault("state", {}))
        if not _wants_page(scope):
            return await self.app(scope, receive, send)
        try:
            await self.app(scope, receive, send)
        except Exception as error:  # noqa: BLE001
            response = refused(error, lambda problem: render("refusal.html", refusal=problem))
            await response(scope, receive, send)


def _wants_page(scope: Scope) -> bool:
    return (
        scope["type"] == "http"
        and not own_path(scope).startswith("/v1/")
        and "text/html" in Headers(scope=scope).get("Accept", "")
    )
