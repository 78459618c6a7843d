"""What the parts of a request, and the names in them, have in common."""

from collections.abc import Collection
from typing import Annotated, TypeAlias

from pydantic import AfterValidator, BaseModel, ConfigDict

# A column or an item in a request. Tables lose the spaces around their names too.
Name: TypeAlias = Annotated[str, AfterValidator(str.strip)]


class Spec(BaseModel):
    """Any part of a request's body."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


def free_name(wanted: str, taken: Collection[str]) -> str:
    """A name for one of our own columns that makes way for the user's: `name`, then `name_`."""
    while wanted in taken:
        wanted += "_"
    return wanted
