"""Lists come newest first, with the next page in a Link header."""

from typing import Any, Protocol, TypeVar

from fastapi import Request, Response
from pydantic import BaseModel, Field, model_validator


class Page(BaseModel):
    limit: int = Field(100, ge=1, le=1000)
    before: int | None = Field(None, ge=0, lt=2**63, description="Set by the `next` link")

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: dict[str, Any]) -> dict[str, Any]:
        """A dashboard sends a filter that nobody has set as `?name=`."""
        return {name: value for name, value in given.items() if value != ""}


class _Numbered(Protocol):
    @property
    def number(self) -> int: ...


Entry = TypeVar("Entry", bound=_Numbered)


def one_page(entries: list[Entry], page: Page, request: Request, response: Response) -> list[Entry]:
    """`entries` holds one more than the limit if there is a next page."""
    if len(entries) > page.limit:
        following = request.url.include_query_params(before=entries[page.limit - 1].number)
        response.headers["Link"] = f'<{following}>; rel="next"'
    return entries[: page.limit]
