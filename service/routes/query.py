"""What the API's routes share about a request's query: no unknown names, and paging."""

import difflib
from collections.abc import Callable, Collection, Coroutine
from typing import Any, Protocol, TypeVar

from fastapi import Request, Response, params
from fastapi.dependencies.utils import get_flat_params
from fastapi.routing import APIRoute
from pydantic import BaseModel, Field, model_validator

from service.middleware.body import JsonRoute
from tabular.messages import InputError, listed

_MOST_NAMED = 5


def refuse_unknown(request: Request, known: Collection[str], advice: str = "") -> None:
    """A misspelt parameter that was ignored would get the answer to another question.

    `key` may go with any request, and names that start with `_` are for defeating caches.
    """
    unknown = [
        name
        for name in request.query_params
        if name not in known and name != "key" and not name.startswith("_")
    ]
    if unknown:
        faults = [_no_such_parameter(name[:200], known) for name in unknown[:_MOST_NAMED]]
        takes = f"It takes {listed(list(known), 25)}." if known else "It takes none."
        raise InputError(" ".join([*faults, takes, advice]).strip())


def _no_such_parameter(name: str, known: Collection[str]) -> str:
    by_folded = {each.casefold(): each for each in known}
    nearest = difflib.get_close_matches(name.casefold(), by_folded, n=1)
    hint = f": did you mean {by_folded[nearest[0]]!r}?" if nearest else "."
    return f"This address has no query parameter {name!r}{hint}"


class StrictRoute(APIRoute):
    """Refuses a query parameter that the route does not declare."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        known = [
            parameter.alias
            for parameter in get_flat_params(self.dependant)
            if not isinstance(parameter.field_info, params.Path | params.Header)
        ]

        async def handle_known(request: Request) -> Response:
            refuse_unknown(request, known)
            return await handle(request)

        return handle_known


class StrictJsonRoute(StrictRoute, JsonRoute):
    pass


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
