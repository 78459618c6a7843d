"""Who is asking, and whether they may. Every path needs a key unless it is listed here."""

import base64
import ipaddress
import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from models.registry import KINDS, predictions_of
from service.middleware.proxy import is_proxied, own_path
from store import keys
from store.database import Database

KEYLESS_OWNER = "default"
DOCS_ASSETS = "/docs/assets"
PUBLIC_PATHS = ("/healthz", "/readyz", "/docs", "/openapi.json")

_OPERATOR_PATHS = ("/metrics",)
_PREDICTIONS = {name for kind in KINDS.values() for name in predictions_of(kind)}


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


@dataclass
class AccessMiddleware:
    """Runs before the body is read, so that a stranger cannot make the server parse one."""

    app: ASGIApp
    database: Database
    is_bound_to_loopback: bool

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and not _is_public(path := own_path(scope)):
            request = Request(scope)
            _check_origin(request)
            request.state.owner = await run_in_threadpool(self._owner, request)
            if "\0" in path:  # no id or name has one, and PostgreSQL would not look for it
                raise HTTPException(404, "There is nothing at this address.")
        await self.app(scope, receive, send)

    def _owner(self, request: Request) -> str:
        from_header = _secret_in(request.headers.get("Authorization", ""))
        secret = from_header or request.query_params.get("key")
        key = keys.find(self.database, secret) if secret else None
        if key is None:
            if self.is_bound_to_loopback and not keys.any_ever_created(self.database):
                _check_is_local(request)
                return KEYLESS_OWNER
            raise _unauthorised(secret)
        if not from_header and not key.read_only:
            raise HTTPException(
                403, "Only a read-only key may go in the address. Send this one as a header."
            )
        if key.read_only and not _only_reads(request):
            raise HTTPException(403, "This key is read-only.")
        if own_path(request.scope) in _OPERATOR_PATHS and not key.is_operator:
            raise HTTPException(
                403,
                "This covers all owners, so it needs an operator's key. "
                "`bayesd keys create --owner NAME --read-only --operator` makes one.",
            )
        request.state.key = key
        return key.owner


def _is_public(path: str) -> bool:
    return path in PUBLIC_PATHS or path.startswith(f"{DOCS_ASSETS}/")


def _only_reads(request: Request) -> bool:
    last_step = request.scope["path"].rpartition("/")[2]
    return request.method in ("GET", "HEAD") or (
        request.method == "POST" and last_step in _PREDICTIONS
    )


def _secret_in(authorization: str) -> str | None:
    scheme, _, credentials = authorization.partition(" ")
    if scheme.lower() == "basic":
        try:
            return base64.b64decode(credentials).decode().partition(":")[2]
        except ValueError:
            return None
    return credentials.strip() if scheme.lower() == "bearer" else None


def _unauthorised(secret: str | None) -> HTTPException:
    cause = "This key is unknown or revoked." if secret else "A key is needed."
    return HTTPException(
        401,
        f"{cause} Send one as `Authorization: Bearer KEY`, or as the password of Basic auth. "
        "`bayesd keys create --owner NAME` makes one.",
        {"WWW-Authenticate": 'Basic realm="bayesd"'},
    )


def _check_is_local(request: Request) -> None:
    """A foreign name for this server means DNS rebinding, or a proxy that opens it to others."""
    try:
        host = urlsplit(f"//{request.headers.get('Host', '')}").hostname
    except ValueError:
        host = None
    if is_proxied(request) or not is_loopback(host):
        raise HTTPException(
            403,
            "Without keys, this server answers only to the Host localhost or 127.0.0.1, and not "
            "through a proxy or by HTTP/1.0. `bayesd keys create --owner NAME` makes a key.",
        )


def _check_origin(request: Request) -> None:
    """Browsers send stored Basic credentials along with any site's form."""
    if request.method not in ("GET", "HEAD") and not _is_same_origin(request):
        raise HTTPException(403, "Requests from another web origin may not change anything.")


def _is_same_origin(request: Request) -> bool:
    """The browser's own word counts first: a proxy may have changed `Host`, or dropped its port."""
    if site := request.headers.get("Sec-Fetch-Site"):
        return site in ("same-origin", "none")
    if "Origin" not in request.headers:
        return True
    origin = request.headers["Origin"].partition("://")[2]
    return request.headers.get("Host") in (origin, re.sub(r":\d+$", "", origin))
