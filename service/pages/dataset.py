"""A dataset's page: how it was read, and the form that fits a model to it."""

from typing import Annotated, Any

import pandas as pd
from fastapi import APIRouter, Depends, Response

from models.registry import forms
from models.sampling import Sampling
from runtime.problems import load_frame
from service import submission
from service.backend import Owner, TheBackend
from service.errors import ProblemDetails, narrowed
from service.pages.forms import Fields, Typed, attempt, filled_in
from service.pages.home import EXAMPLES
from service.pages.rendering import go_to, render
from service.schemas import JobRequest
from store import datasets
from store.datasets import StoredDataset
from tabular.limits import Limits

router = APIRouter(prefix="/datasets/{dataset_id}")

_ROWS_SHOWN = 5


def _own_dataset(dataset_id: str, backend: TheBackend, owner: Owner) -> StoredDataset:
    return datasets.get(backend.database, owner, dataset_id)


OwnDataset = Annotated[StoredDataset, Depends(_own_dataset)]


def _first_guess(frame: pd.DataFrame, limits: Limits) -> list[tuple[str, str]]:
    guesses = {name: form.guess(frame, limits) for name, form in forms().items()}
    best = max(guesses, key=lambda name: guesses[name][0])
    return [("kind", best), *(field for _, fields in guesses.values() for field in fields)]


def _job_request(form: Fields, dataset: StoredDataset, limits: Limits) -> JobRequest:
    """The request that a script would have sent."""
    columns = {str(position): column["name"] for position, column in enumerate(dataset.columns)}
    kind = form.get("kind", next(iter(forms())))
    model = forms()[kind].read(form, columns, limits) if kind in forms() else {}
    request = {
        "name": form.get("name", "").strip() or None,
        "dataset": dataset.id,
        "model": {"kind": kind, **model},
        "sampling": filled_in(form, Sampling),
    }
    return narrowed(JobRequest, request)


def _as_shown(cell: Any) -> str:
    return "" if pd.isna(cell) else f"{cell:.15g}" if isinstance(cell, float) else str(cell)


def _page(
    dataset: StoredDataset, frame: pd.DataFrame, form: Fields, refusal: ProblemDetails | None = None
) -> Response:
    rows = frame.head(_ROWS_SHOWN).itertuples(index=False, name=None)
    return render(
        "dataset.html",
        dataset=dataset,
        columns=list(enumerate(frame.columns)),
        rows=[[_as_shown(value) for value in row] for row in rows],
        form=form,
        sampling=Sampling(),
        has_sampling=bool(filled_in(form, Sampling)),
        refusal=refusal,
    )


@router.get("")
async def show_dataset(dataset: OwnDataset, backend: TheBackend, example: str = "") -> Response:
    def page() -> Response:
        frame = load_frame(backend.database, dataset.id)
        given = EXAMPLES[example].fields if example in EXAMPLES else []
        return _page(dataset, frame, Fields(_first_guess(frame, backend.settings) + given))

    return await backend.heavy(page)


@router.post("")
async def fit_model(dataset: OwnDataset, form: Typed, backend: TheBackend) -> Response:
    def submit() -> str:
        request = _job_request(form, dataset, backend.settings)
        return f"/jobs/{submission.submit(backend, dataset.owner, request).id}"

    def form_page(refusal: ProblemDetails) -> Response:
        return _page(dataset, load_frame(backend.database, dataset.id), form, refusal)

    return await attempt(backend, backend.heavy(submit), form_page)


@router.post("/delete")
def delete_dataset(dataset_id: str, backend: TheBackend, owner: Owner) -> Response:
    datasets.delete(backend.database, owner, dataset_id)
    return go_to("/")
