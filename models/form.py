"""A kind of model's part of the form on a dataset's page."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import pandas as pd

from tabular.limits import Limits
from tabular.spec import Spec

Position: TypeAlias = Callable[[str | None], str]


class Fields(Protocol):
    """What a browser sent. A name may come several times."""

    def get(self, key: str, default: str, /) -> str: ...

    def getlist(self, key: str, /) -> Sequence[str]: ...


class Form:
    """A text box for each field of the spec. A kind may override any part of this.

    All kinds share one HTML form, so no two may use the same name for a field.
    """

    title = ""  # default: the kind's name
    summary = ""
    template = ""  # a Jinja file's path under models/. It sees `form`, `columns` and `parts`

    def __init__(self, spec: type[Spec]) -> None:
        self._fields = {name: each for name, each in spec.model_fields.items() if name != "kind"}
        self._prefix = f"{spec.__name__}."

    def guess(self, frame: pd.DataFrame, limits: Limits) -> tuple[float, list[tuple[str, str]]]:
        """How many of the columns suit this kind, and the fields to start from."""
        return 0, []

    def context(self, fields: Fields) -> dict[str, Any]:
        """What else the template needs. It sees this as `own`."""
        return {"fields": self._fields, "prefix": self._prefix}

    def read(self, fields: Fields, columns: Mapping[str, str], limits: Limits) -> dict[str, Any]:
        """The `model` that a script would have sent, but for its `kind`.

        `columns` are the dataset's names by position. A form names them by position, since
        browsers rewrite line breaks in the values they send.
        """
        typed = {name: fields.get(self._prefix + name, "").strip() for name in self._fields}
        return {name: field_value(text) for name, text in typed.items() if text}

    def fill(self, model: dict[str, Any], position: Position) -> list[tuple[str, str]]:
        """The inverse of `read`. It takes out of `model` what it has a field for.

        `model` lacks the fields that have their defaults. `position` gives a column's.
        """
        return [(self._prefix + name, field_text(model.pop(name))) for name in list(model)]

    def describe(self, model: dict[str, Any]) -> str:
        """A job's model in a line."""
        return ", ".join(f"{name}: {model[name]}" for name in self._fields if model.get(name))


def field_text(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)


def field_value(text: str) -> Any:
    """Typed text as a field's value: arrays and objects are JSON, and the spec reads the rest."""
    if not text.startswith(("[", "{")):
        return text
    try:
        return json.loads(text)
    except ValueError:
        return text
