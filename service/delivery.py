"""Sending results: the choice of format, ETags, file names and streaming."""

import hashlib
import re
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping
from typing import Literal
from urllib.parse import quote

import pandas as pd
from fastapi import Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from service import VERSION
from service.backend import Backend
from service.formats import FORMATS
from service.pools import PoolName
from store.job import Job

_JOB_NAME_CHARACTERS = 50
_BYTES_IN_A_PART = 2**20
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
    pool: PoolName = "results",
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
        headers["Content-Disposition"] = _attachment(job, filename)
    backend: Backend = request.app.state.backend
    await backend.pools[pool].open_answers.hold()
    stream = _lazily(chunks)
    # Refusals come before the first bytes, while they can still set the status.
    opening = await backend.heavy(lambda: _next_part(stream), pool)
    if len(opening) < _BYTES_IN_A_PART:
        return Response(opening, headers=headers, media_type=media_type)

    async def parts(part: bytes) -> AsyncIterator[bytes]:
        while part:
            yield part
            part = await backend.heavy(lambda: _next_part(stream), pool)

    body = parts(b"" if request.method == "HEAD" else opening)
    return StreamingResponse(body, headers=headers, media_type=media_type)


def _attachment(job: Job, filename: str) -> str:
    """The job's name goes first, as its words alone, so that any file system takes it."""
    words = re.findall(r"\w+", (job.name or "")[:_JOB_NAME_CHARACTERS])
    name = "-".join([*words, filename])
    if name.isascii():
        return f'attachment; filename="{name}"'
    return f"attachment; filename=\"{filename}\"; filename*=UTF-8''{quote(name)}"


def _lazily(chunks: Callable[[], Iterator[bytes]]) -> Iterator[bytes]:
    yield from chunks()


def _next_part(stream: Iterator[bytes]) -> bytes:
    """Only the last part is short."""
    chunks, size = [], 0
    while size < _BYTES_IN_A_PART and (chunk := next(stream, None)) is not None:
        chunks.append(chunk)
        size += len(chunk)
    return b"".join(chunks)


async def deliver_table(
    request: Request,
    job: Job,
    name: str,
    format_name: str,
    frames: Callable[[], Iterable[pd.DataFrame]],
    pool: PoolName = "results",
) -> Response:
    chosen = FORMATS[format_name]
    filename = None if format_name == "json" else f"{name}.{chosen.extension}"
    return await deliver(
        request,
        job,
        chosen.media_type,
        lambda: chosen.write(frames()),
        filename=filename,
        pool=pool,
    )
