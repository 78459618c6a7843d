"""Requests to a server, sent again for as long as an outage lasts."""

import io
import json
import time
import uuid
from collections.abc import Mapping
from typing import IO, Any
from urllib.parse import quote

import httpx
import pandas as pd

from bayesd.errors import BayesdError, RefusalError

_CONNECT_SECONDS = 10
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 2.0
_OUTAGE_STATUSES = (502, 503, 504)
_OUTAGE_ERRORS = (httpx.NetworkError, httpx.TimeoutException, httpx.RemoteProtocolError)


class Connection:
    def __init__(
        self, url: str, key: str | None, *, outage_seconds: float = 120, **httpx_options: Any
    ) -> None:
        self.url, self._outage_seconds = url, outage_seconds
        headers = {"Authorization": f"Bearer {key.strip()}"} if key else None
        try:
            self._http = httpx.Client(base_url=url, headers=headers, **httpx_options)
        except httpx.InvalidURL as error:
            raise BayesdError(f"Cannot reach {url}: {error}") from error

    def close(self) -> None:
        self._http.close()

    def request(
        self,
        method: str,
        path: str,
        query: Mapping[str, Any] | None = None,
        *,
        into: IO[bytes] | None = None,
        seconds: float | None = None,
        retry: bool = True,
        **content: Any,
    ) -> httpx.Response:
        """The successful answer, whose body is written `into` a file if there is one.

        A server that is silent for `seconds` counts as down.
        """
        request = self._http.build_request(
            method,
            f"/v1/{path}",
            params={name: value for name, value in (query or {}).items() if value is not None},
            timeout=httpx.Timeout(seconds, connect=_CONNECT_SECONDS),
            **content,
        )
        give_up, pause = None, _FIRST_PAUSE
        while True:
            try:
                return self._send(request, into)
            except (httpx.TransportError, RefusalError) as error:
                give_up = give_up or time.monotonic() + self._outage_seconds
                if retry and _is_outage(error) and time.monotonic() < give_up:
                    time.sleep(pause)
                    pause = min(2 * pause, _LONGEST_PAUSE)
                elif isinstance(error, RefusalError):
                    raise
                else:
                    raise BayesdError(f"Cannot reach {self.url}: {error}") from error

    def start_job(self, path: str, body: Mapping[str, Any]) -> dict[str, Any]:
        """Every retry carries the same key, so one job starts even if an answer is lost."""
        headers = {"Idempotency-Key": str(uuid.uuid4())}
        job: dict[str, Any] = self.request(
            "POST", path, content=as_json(body), headers=headers
        ).json()
        return job

    def table(
        self, path: str, query: Mapping[str, Any], body: Mapping[str, Any] | None = None
    ) -> pd.DataFrame:
        """By GET, or by POST if there is a body."""
        method, content = ("GET", None) if body is None else ("POST", as_json(body))
        file = io.BytesIO()
        self.request(method, path, {**query, "format": "parquet"}, into=file, content=content)
        return pd.read_parquet(file)

    def _send(self, request: httpx.Request, into: IO[bytes] | None) -> httpx.Response:
        response = self._http.send(request, stream=True)
        try:
            if into is None or not response.is_success:
                response.read()
            else:
                into.seek(0)  # an earlier try may have broken off
                into.truncate()
                into.writelines(response.iter_bytes())
        finally:
            response.close()
        if not response.is_success:
            raise _refusal(response)
        return response


def as_json(body: Mapping[str, Any]) -> str:
    return json.dumps(body, default=_plain)


def in_path(text: str) -> str:
    """Dots are escaped too, since `..` would be a step back."""
    return quote(text, safe="").replace(".", "%2E")


def _plain(value: Any) -> Any:
    """NumPy's and pandas' numbers and arrays, as JSON has them."""
    if not hasattr(value, "tolist"):
        raise TypeError(f"A {type(value).__name__} cannot be sent: use numbers, text and lists.")
    return value.tolist()


def _is_outage(error: Exception) -> bool:
    if isinstance(error, RefusalError):
        return error.status in _OUTAGE_STATUSES
    return isinstance(error, _OUTAGE_ERRORS)


def _refusal(response: httpx.Response) -> RefusalError:
    if response.headers.get("Content-Type") == "application/problem+json":
        error = RefusalError(response.json()["detail"])
    else:
        error = RefusalError(
            f"{response.url} answered {response.status_code}. Is it a bayesd server?"
        )
    error.status = response.status_code
    return error
