"""What the routes of a job's results share: their two addresses, and their schemas.

One route serves every kind's table of the same name, so those kinds' schemas are merged.
"""

import functools
import operator
from collections.abc import Iterable
from typing import Annotated, Any, NamedTuple

from fastapi import APIRouter, Depends, Request
from pydantic import BaseModel, Field, create_model

from service.backend import Owner, TheBackend
from service.errors import Model, narrowed
from service.formats import FORMATS
from service.results import Definition, with_results
from service.routes.query import StrictJsonRoute
from store import jobs
from store.job import Job


def _by_id(job_id: str, backend: TheBackend, owner: Owner) -> Job:
    return with_results(jobs.get(backend.database, owner, job_id))


def _by_name(name: str, backend: TheBackend, owner: Owner) -> Job:
    return jobs.latest(backend.database, owner, name)


class Address(NamedTuple):
    prefix: str
    tag: str
    job: Any  # a dependency that gives the finished job

    def router(self) -> APIRouter:
        return APIRouter(prefix=self.prefix, tags=[self.tag], route_class=StrictJsonRoute)


ADDRESSES = (
    Address("/v1/jobs/{job_id}", "results", Depends(_by_id)),
    Address("/v1/latest/{name:path}", "latest", Depends(_by_name)),
)


def by_name(definitions: Iterable[Definition]) -> dict[str, list[Definition]]:
    groups: dict[str, list[Definition]] = {}
    for definition in dict.fromkeys(definitions):
        groups.setdefault(definition.name, []).append(definition)
    return groups


def merged(name: str, base: type[BaseModel], models: Iterable[type[BaseModel]]) -> Any:
    """A model that accepts what any of these does."""
    fields: dict[str, Any] = {}
    models = list(models)
    for model in models:
        for field_name, field in model.model_fields.items():
            earlier, _ = fields.get(field_name, (field.annotation, None))
            annotation = earlier | field.annotation
            if all(field_name in other.model_fields for other in models):
                fields[field_name] = (annotation, field)
            else:  # with no default: /docs would send it, and the other kinds refuse it
                described = Field(description=field.description)
                fields[field_name] = (Annotated[annotation, described, *field.metadata], None)
    return create_model(name, __base__=base, **fields)


def given_options(request: Request, query: BaseModel, options: type[Model]) -> Model:
    """One kind's options, from only what the client sent, since each kind has its own defaults."""
    return narrowed(options, query.model_dump(include=set(request.query_params), by_alias=True))


def documentation(
    name: str,
    descriptions: Iterable[str],
    rows: Iterable[type[BaseModel]],
    more_media_types: Iterable[str] = (),
) -> dict[str, Any]:
    """The OpenAPI fields of a route that answers with a table."""
    files = [each.media_type for each in FORMATS.values() if each.extension != "json"]
    row: Any = functools.reduce(operator.or_, rows)
    return {
        "name": name,
        "summary": name,
        "description": "\n\n".join(dict.fromkeys(descriptions)),
        "responses": {
            200: {"model": list[row], "content": file_content(*files, *more_media_types)},
            304: {"description": "Unchanged since the ETag in `If-None-Match`"},
        },
    }


def file_content(*media_types: str) -> dict[str, Any]:
    return {each: {"schema": {"type": "string", "format": "binary"}} for each in media_types}
