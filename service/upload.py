"""A file in a request, as the whole body or in a form, saved to disk as it arrives."""

import asyncio
import contextlib
import os
import tempfile
import threading
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from fastapi import Request
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import Field, File, FormParser, parse_options_header
from starlette.datastructures import ImmutableMultiDict

from service.schemas import LONGEST_LABEL
from tabular.limits import MIB
from tabular.messages import InputError

_FORM = "multipart/form-data"
_ONE_FILE = "The form must hold one file, in the field `file`: use -F file=@PATH."


class Upload(NamedTuple):
    path: Path
    fields: ImmutableMultiDict[str, str]  # a form's texts
    name: str | None = None  # what a form calls the file, made fit to show


@contextlib.asynccontextmanager
async def received(request: Request) -> AsyncIterator[Upload]:
    media_type, parameters = parse_options_header(request.headers.get("Content-Type"))
    folder = tempfile.TemporaryDirectory(prefix="bayesd-")
    try:
        if media_type.lower() == _FORM.encode():
            yield await _save_form(request, parameters.get(b"boundary"), folder.name)
        else:
            yield await _save_body(request, Path(folder.name, "upload"))
    finally:
        threading.Thread(target=folder.cleanup).start()  # a large file is slow to delete


async def _save_body(request: Request, path: Path) -> Upload:
    with path.open("wb") as file:
        await _pass_on(request, file.write)
    return Upload(path, ImmutableMultiDict())


async def _save_form(request: Request, boundary: bytes | None, folder: str) -> Upload:
    """Starlette would put the file in one with no name, which we would then have to copy."""
    paths: list[Path] = []
    names: list[str] = []
    fields: list[tuple[str, str]] = []

    def keep_file(file: File) -> None:
        if paths or file.field_name != b"file":
            raise InputError(_ONE_FILE)
        if file.in_memory:
            file.flush_to_disk()
        file.close()
        paths.append(Path(os.fsdecode(file.actual_file_name or b"")))
        names.append((file.file_name or b"").decode(errors="replace"))

    def keep_field(field: Field) -> None:
        fields.append(((field.field_name or b"").decode(), (field.value or b"").decode()))

    config = {"UPLOAD_DIR": folder, "UPLOAD_DELETE_TMP": False}
    limits = {"MAX_FIELDS": 1000, "MAX_FIELD_SIZE": MIB // 16}
    try:
        parser = FormParser(_FORM, keep_field, keep_file, boundary=boundary, config=config | limits)
        await _pass_on(request, parser.write)
    except (FormParserError, UnicodeError) as error:
        raise InputError(f"The form cannot be read ({error}). {_ONE_FILE}") from None
    if not paths:
        raise InputError(_ONE_FILE)
    name = "".join(each for each in names[0] if each >= " ")[:LONGEST_LABEL]
    return Upload(paths[0], ImmutableMultiDict(fields), name or None)


async def _pass_on(request: Request, write: Callable[[bytes], object]) -> None:
    """A thread writes each megabyte while the next one arrives."""
    with ThreadPoolExecutor(1) as writer:
        batch: list[bytes] = []
        size, written = 0, writer.submit(_write_all, write, [])
        async for chunk in request.stream():
            batch.append(chunk)
            size += len(chunk)
            if size >= MIB:
                await asyncio.wrap_future(written)
                batch, size, written = [], 0, writer.submit(_write_all, write, batch)
        await asyncio.wrap_future(written)
        _write_all(write, batch)


def _write_all(write: Callable[[bytes], object], chunks: list[bytes]) -> None:
    for chunk in chunks:
        write(chunk)
