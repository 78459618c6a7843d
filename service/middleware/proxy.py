"""Working behind a reverse proxy: telling that there is one, and living under its sub-path."""

import re
from contextvars import ContextVar
from dataclasses import dataclass

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tabular.messages import InputError

_PROXY_HEADERS = ("forwarded", "via", "x-real-ip", "x-forwarded-")
_PREFIX = re.compile(r"(/[A-Za-z0-9_~-][A-Za-z0-9._~-]*)*")
_OWN_LINK = re.compile(r'\b((?:href|action|data-address)="|content="\d+; url=)/')

_prefix = ContextVar("prefix", default="")


def is_proxied(request: Request) -> bool:
    """As far as can be told. nginx long spoke HTTP/1.0 by default, as no usual client does."""
    has_header = any(name.startswith(_PROXY_HEADERS) for name in request.headers)
    return has_header or request.scope["http_version"] == "1.0"


def own_path(scope: Scope) -> str:
    """The request's path without the proxy's prefix."""
    path: str = scope["path"].removeprefix(_prefix.get())
    return path


def with_prefixed_links(html: str) -> str:
    """Users' text is escaped in a page, so only our own attributes match."""
    return _OWN_LINK.sub(rf"\1{prefix}/", html) if (prefix := _prefix.get()) else html


@dataclass
class PrefixMiddleware:
    """A proxy that serves us under a sub-path takes it off, and names it in X-Forwarded-Prefix.

    The header changes only the addresses in the sender's own answer, so anybody may send it.
    """

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        prefix = Headers(scope=scope).get("X-Forwarded-Prefix", "").rstrip("/")
        if not _PREFIX.fullmatch(prefix):
            raise InputError("X-Forwarded-Prefix must be a plain path, such as /bayesd.")
        _prefix.set(prefix)
        scope.update(root_path=prefix, path=prefix + scope["path"])

        async def send_with_prefix(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                if headers.get("Location", "").startswith("/"):
                    headers["Location"] = prefix + headers["Location"]
            await send(message)

        return await self.app(scope, receive, send_with_prefix if prefix else send)
