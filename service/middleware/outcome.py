"""Gives each request an id, safe headers, one line in the log, and an answer to any error."""

import logging
import secrets
import time
from dataclasses import dataclass

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from runtime.logs import labelled
from service.errors import problem, refusal

log = logging.getLogger(__name__)

_HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "same-origin",  # an address may hold a read-only key
    "Cache-Control": "private, no-cache",
}


@dataclass
class OutcomeMiddleware:
    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        request_id, started, status = secrets.token_hex(8), time.perf_counter(), None

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                MutableHeaders(scope=message).update({**_HEADERS, "X-Request-Id": request_id})
            await send(message)

        with labelled(request=request_id):
            try:
                await self.app(scope, receive, send_with_headers)
            except ClientDisconnect:
                pass
            except Exception as error:
                if status is not None:
                    raise  # breaks the connection, so that half a table cannot pass for a whole
                response = refusal(error)
                if response is None:
                    log.exception("The request failed")
                    response = problem(500, f"An internal error; see {request_id} in the log.")
                await response(scope, receive, send_with_headers)
            finally:
                _log_request(scope, status, time.perf_counter() - started)


def _log_request(scope: Scope, status: int | None, seconds: float) -> None:
    """The route's pattern stands for the address, which may hold a key, a name or data."""
    pattern = getattr(scope.get("route"), "path", "-")
    job_id = scope.get("path_params", {}).get("job_id")
    with labelled(**({"job": job_id} if job_id and status != 404 else {})):
        log.info("%s %s %s %.0f ms", scope["method"], pattern, status, 1000 * seconds)
