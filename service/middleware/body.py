"""Limits on a request's body, enforced as it arrives."""

from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Any

from fastapi import Request, Response
from fastapi.routing import APIRoute
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tabular.limits import Limits
from tabular.messages import InputError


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


class JsonRoute(APIRoute):
    """Reads a body as JSON whatever its content type, since `curl -d` calls everything a form."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_as_json(request: Request) -> Response:
            limits: Limits = request.app.state.backend.settings
            advice = "Upload the table to /v1/datasets, and pass its id as `dataset`."
            MutableHeaders(scope=request.scope)["Content-Type"] = "application/json"
            receive = _limited(
                request.scope,
                request.receive,
                lambda size: limits.check("max_json_bytes", size, advice),
            )
            request = Request(request.scope, receive)
            await request.body()  # FastAPI would turn a refusal raised in here into a bare 400
            try:
                return await handle(request)
            except HTTPException as error:
                if error.status_code == 400:
                    raise InputError("The body is not JSON in UTF-8.") from error
                raise

        return handle_as_json
