"""What a browser sent in a form."""

from collections.abc import Mapping
from typing import Annotated

from fastapi import Depends, Request
from pydantic import BaseModel
from starlette.datastructures import ImmutableMultiDict

from service.backend import TheBackend

Fields = ImmutableMultiDict[str, str]

_FIELDS_BESIDE_COLUMNS = 1000


async def read_fields(request: Request, backend: TheBackend) -> Fields:
    form = await request.form(max_fields=backend.settings.max_columns + _FIELDS_BESIDE_COLUMNS)
    return Fields([(name, text) for name, text in form.multi_items() if isinstance(text, str)])


Typed = Annotated[Fields, Depends(read_fields)]


def filled_in(fields: Mapping[str, str], model: type[BaseModel]) -> dict[str, str]:
    """What was typed for a model's fields. A blank leaves the default."""
    return {name: text for name in model.model_fields if (text := fields.get(name, "").strip())}
