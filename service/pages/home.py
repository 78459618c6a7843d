"""The first page: take in a file or an example, and list what is already there."""

from functools import partial
from importlib.resources import as_file, files
from typing import Annotated, NamedTuple
from urllib.parse import quote

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel

from service.backend import Backend, Owner, TheBackend
from service.errors import ProblemDetails
from service.intake import store_file, store_upload
from service.pages.forms import Fields, Typed, attempt
from service.pages.rendering import go_to, render
from service.upload import received
from store import datasets, jobs
from store.datasets import StoredDataset
from tabular.messages import InputError, listed
from tabular.reading.options import ReadOptions

router = APIRouter()

_JOBS_SHOWN, _DATASETS_SHOWN = 15, 5
_FOLDER = files("examples")

Before = Annotated[int | None, Query(ge=0, lt=2**63)]


class Example(NamedTuple):
    """A file, and the model form as it starts out for that file."""

    title: str
    description: str
    file: str
    fields: list[tuple[str, str]]

    def store(self, backend: Backend, owner: str) -> StoredDataset:
        with as_file(_FOLDER / self.file) as path:
            return store_file(backend, owner, path, ReadOptions(), self.file)


EXAMPLES = {
    "scotch": Example(
        "Scotch survey",
        "Which of 21 brands do the same people buy? 2,218 respondents.",
        "scotch.csv",
        [
            ("name", "scotch-example"),
            ("item_attributes", (_FOLDER / "scotch_brands.csv").read_text("utf-8")),
        ],
    ),
    "line": Example(
        "Straight line",
        "A regression on 20 points, with a symmetric prior on the slope.",
        "line.csv",
        [
            ("name", "line-example"),
            ("formula", "y ~ center(x)"),
            ("term", "Intercept"),
            ("prior", "normal(0, 100)"),
            ("term", "center(x)"),
            ("prior", "-1.5 * log(1 + value**2)"),
            ("term", "sigma"),
            ("prior", "jeffreys"),
        ],
    ),
}


class _Place(BaseModel):
    """Where each list starts."""

    jobs_before: Before = None
    datasets_before: Before = None


def _page(
    backend: Backend,
    owner: str,
    place: _Place,
    form: Fields,
    like: str = "",
    refusal: ProblemDetails | None = None,
) -> Response:
    database = backend.database
    shown = jobs.newest(database, owner, limit=_JOBS_SHOWN + 1, before=place.jobs_before)
    return render(
        "home.html",
        examples=EXAMPLES,
        jobs=shown,
        latest=jobs.latest_among(database, [job.id for job in shown]),
        like=like,
        jobs_shown=_JOBS_SHOWN,
        datasets=datasets.newest(
            database, owner, limit=_DATASETS_SHOWN + 1, before=place.datasets_before
        ),
        datasets_shown=_DATASETS_SHOWN,
        form=form,
        refusal=refusal,
    )


@router.get("/")
def home(place: Annotated[_Place, Query()], backend: TheBackend, owner: Owner) -> Response:
    return _page(backend, owner, place, Fields())


@router.post("/")
async def upload_file(
    request: Request, backend: TheBackend, owner: Owner, like: str = ""
) -> Response:
    """`like` is the id of a job whose model the form should start from."""

    async def store() -> str:
        dataset = await store_upload(backend, owner, upload, ReadOptions())
        return f"/datasets/{dataset.id}" + (f"?like={quote(like, safe='')}" if like else "")

    async with received(request) as upload:
        again = partial(_page, backend, owner, _Place(), upload.fields, like)
        return await attempt(backend, store(), again)


@router.post("/examples")
async def open_example(form: Typed, backend: TheBackend, owner: Owner) -> Response:
    name = form.get("example", "")
    if name not in EXAMPLES:
        raise InputError(f"There is no example {name!r}, but {listed(list(EXAMPLES))}.")
    dataset = await backend.heavy(lambda: EXAMPLES[name].store(backend, owner))
    return go_to(f"/datasets/{dataset.id}?example={name}")
