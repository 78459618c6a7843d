"""Limits on a request's body, enforced as it arrives."""

import json
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from functools import partial
from typing import Any

from fastapi import Request, Response
from fastapi.routing import APIRoute
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from service.backend import Backend
from tabular.limits import Limits
from tabular.messages import InputError
from tabular.reading.inline import refuse_hollow

_SMALL_BODY = 2**16


def _limited(scope: Scope, receive: Receive, check: Callable[[int], None]) -> Receive:
    check(int(Headers(scope=scope).get("Content-Length", 0)))
    size = 0

    async def receive_within_limit() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        check(size)
        return message

    return receive_within_limit


@dataclass
class BodyLimitMiddleware:
    app: ASGIApp
    limits: Limits

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            receive = _limited(scope, receive, self._check)
        await self.app(scope, receive, send)

    def _check(self, size: int) -> None:
        self.limits.check("max_upload_bytes", size, "Parquet files are far smaller than text.")


async def _wait_for_room(request: Request, backend: Backend) -> None:
    """Parsed JSON is many times its size, so an owner has only so much of it in progress."""
    size = int(request.headers.get("Content-Length", 0))
    if "Transfer-Encoding" in request.headers:  # of unknown size: a few may go at once
        size = backend.settings.max_json_bytes // 8
    if size > _SMALL_BODY:
        await backend.json_bytes.hold(size)


class _JsonRequest(Request):
    async def json(self) -> Any:
        """A large body is parsed on its owner's share."""
        parse = partial(json.loads, body := await self.body())
        backend: Backend = self.app.state.backend
        return await backend.heavy(parse) if len(body) > _SMALL_BODY else parse()


class JsonRoute(APIRoute):
    """Reads a body as JSON whatever its content type, since `curl -d` calls everything a form."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_as_json(request: Request) -> Response:
            backend: Backend = request.app.state.backend
            limits = backend.settings
            advice = "Upload the table to /v1/datasets, and pass its id as `dataset`."
            MutableHeaders(scope=request.scope)["Content-Type"] = "application/json"
            receive = _limited(
                request.scope,
                request.receive,
                lambda size: limits.check("max_json_bytes", size, advice),
            )
            request = _JsonRequest(request.scope, receive)
            await _wait_for_room(request, backend)
            refuse_hollow(await request.body())  # FastAPI would turn a refusal into a bare 400
            try:
                return await handle(request)
            except HTTPException as error:
                if error.status_code == 400:
                    raise InputError("The body is not JSON in UTF-8.") from error
                raise

        return handle_as_json
