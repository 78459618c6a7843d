"""Sending results: the choice of format, ETags, file names and streaming."""

import hashlib
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Literal

import pandas as pd
from fastapi import Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from service import VERSION
from service.backend import Backend, Lane
from service.formats import FORMATS
from store.job import Job

_BYTES_SENT_WHOLE = 2**20
_MEDIA_TYPES = {name: each.media_type for name, each in FORMATS.items()}


class FormatChoice(BaseModel):
    format: Literal["json", "csv", "xlsx", "parquet"] | None = Field(
        None, description="Default: what `Accept` asks for, or else JSON"
    )


def choose_format(
    request: Request, asked: str | None, media_types: Mapping[str, str] = _MEDIA_TYPES
) -> str:
    if asked:
        return asked
    names = {media_type: name for name, media_type in media_types.items()}
    ranges = [
        part.replace(" ", "").split(";") for part in request.headers.get("Accept", "").split(",")
    ]
    # A quality has at most one digit before its point, so qualities sort as text.
    ranges.sort(key=lambda fields: next((f for f in fields if f[:2] == "q="), "q=1"), reverse=True)
    return next((names[fields[0]] for fields in ranges if fields[0] in names), "json")


async def deliver(
    request: Request,
    job: Job,
    media_type: str,
    chunks: Callable[[], Iterator[bytes]],
    *,
    filename: str | None = None,
    headers: Mapping[str, str] | None = None,
    lane: Lane = "results",
) -> Response:
    """Send a finished job's bytes, which never change, or 304 if the client has them."""
    headers = {**(headers or {}), "Vary": "Accept", "X-Job-Id": job.id, "X-Job-Status": job.status}
    if request.method != "POST":
        identity = ascii((VERSION, job.id, request.scope["path"], request.url.query, media_type))
        tag = f'"{hashlib.sha256(identity.encode()).hexdigest()[:32]}"'
        headers["ETag"] = f"W/{tag}"
        if tag in request.headers.get("If-None-Match", ""):
            return Response(status_code=304, headers=headers)
    if filename:
        headers["Content-Disposition"] = f'attachment; filename="{filename}"'
    backend: Backend = request.app.state.backend
    # Refusals come before the first bytes, while they can still set the status.
    opening, rest = await backend.heavy(lambda: _open(chunks()), lane)
    if rest is None:
        return Response(opening, headers=headers, media_type=media_type)
    body = [] if request.method == "HEAD" else itertools.chain([opening], rest)
    return StreamingResponse(body, headers=headers, media_type=media_type)


def _open(chunks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes] | None]:
    opening = bytearray()
    for chunk in chunks:
        opening += chunk
        if len(opening) > _BYTES_SENT_WHOLE:
            return bytes(opening), chunks
    return bytes(opening), None


async def deliver_table(
    request: Request,
    job: Job,
    name: str,
    format_name: str,
    frames: Callable[[], Iterable[pd.DataFrame]],
) -> Response:
    chosen = FORMATS[format_name]
    filename = None if format_name == "json" else f"{name}.{chosen.extension}"
    return await deliver(
        request, job, chosen.media_type, lambda: chosen.write(frames()), filename=filename
    )
