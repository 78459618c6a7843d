"""A dataset's page: how it was read, and the form that fits a model to it."""

import json
from typing import Annotated, Any

import pandas as pd
from fastapi import APIRouter, Depends, Response

from models.form import field_value
from models.registry import KINDS, forms
from models.sampling import Sampling
from runtime.problems import load_frame
from service import submission
from service.backend import Owner, TheBackend
from service.errors import ProblemDetails, narrowed
from service.pages.forms import Fields, Typed, attempt, filled_in, idempotency_key
from service.pages.home import EXAMPLES
from service.pages.rendering import go_to, render
from service.schemas import JobRequest
from store import datasets, jobs
from store.datasets import StoredDataset
from store.job import Job
from tabular.limits import Limits
from tabular.messages import InputError, listed

router = APIRouter(prefix="/datasets/{dataset_id}")

_ROWS_SHOWN, _JOBS_SHOWN = 5, 50


def _own_dataset(dataset_id: str, backend: TheBackend, owner: Owner) -> StoredDataset:
    return datasets.get(backend.database, owner, dataset_id)


OwnDataset = Annotated[StoredDataset, Depends(_own_dataset)]


def _first_guess(frame: pd.DataFrame, limits: Limits) -> list[tuple[str, str]]:
    guesses = {name: form.guess(frame, limits) for name, form in forms().items()}
    best = max(guesses, key=lambda name: guesses[name][0])
    return [("kind", best), *(field for _, fields in guesses.values() for field in fields)]


def _fields_like(job: Job, dataset: StoredDataset) -> list[tuple[str, str]]:
    """The form as it would have been filled in for this job, on a dataset that may be another."""
    positions = {column["name"]: str(at) for at, column in enumerate(dataset.columns)}
    absent = []

    def position(name: str | None) -> str:
        if name is not None and name not in positions:
            absent.append(name)
        return positions.get(name, "")

    spec = KINDS[job.kind].spec.model_validate(job.model)
    others = spec.model_dump(mode="json", exclude_defaults=True, exclude={"kind"})
    # Another model of the same data should not take over a dashboard unasked.
    fields = [("kind", job.kind), ("name", (job.name or "") * (job.dataset != dataset.id))]
    fields += forms()[job.kind].fill(others, position)
    if others:
        fields.append(("others", json.dumps(others, ensure_ascii=False)))
    if absent:
        fields.append(("notice", f"This data lacks {listed(absent)}, which the earlier job used."))
    return fields


def _job_request(form: Fields, dataset: StoredDataset, limits: Limits) -> JobRequest:
    """The request that a script would have sent."""
    columns = {str(position): column["name"] for position, column in enumerate(dataset.columns)}
    kind = form.get("kind", next(iter(forms())))
    model = forms()[kind].read(form, columns, limits) if kind in forms() else {}
    others = field_value(form.get("others", "").strip() or "{}")
    if not isinstance(others, dict):
        raise InputError('Write the other fields as a JSON object, such as {"count": "n"}.')
    request = {
        "name": form.get("name", "").strip() or None,
        "dataset": dataset.id,
        "model": {"kind": kind, **model, **others},
        "sampling": filled_in(form, Sampling),
    }
    return narrowed(JobRequest, request)


def _as_shown(cell: Any) -> str:
    return "" if pd.isna(cell) else f"{cell:.15g}" if isinstance(cell, float) else str(cell)


def _page(
    dataset: StoredDataset,
    frame: pd.DataFrame,
    form: Fields,
    refusal: ProblemDetails | None = None,
    like: str = "",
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
        like=like,
    )


@router.get("")
async def show_dataset(
    dataset: OwnDataset, backend: TheBackend, example: str = "", like: str = ""
) -> Response:
    def page() -> Response:
        frame = load_frame(backend.database, dataset.id)
        if like:
            fields = _fields_like(jobs.get(backend.database, dataset.owner, like), dataset)
        else:
            given = EXAMPLES[example].fields if example in EXAMPLES else []
            fields = _first_guess(frame, backend.settings) + given
        return _page(dataset, frame, Fields(fields), like=like)

    return await backend.heavy(page)


@router.post("")
async def fit_model(dataset: OwnDataset, form: Typed, backend: TheBackend) -> Response:
    def submit() -> str:
        request = _job_request(form, dataset, backend.settings)
        job = submission.submit(backend, dataset.owner, request, idempotency_key(form))
        return f"/jobs/{job.id}"

    def form_page(refusal: ProblemDetails) -> Response:
        return _page(dataset, load_frame(backend.database, dataset.id), form, refusal)

    return await attempt(backend, backend.heavy(submit), form_page)


@router.post("/delete")
def delete_dataset(dataset: OwnDataset, backend: TheBackend) -> Response:
    database = backend.database
    if using := jobs.newest(database, dataset.owner, limit=_JOBS_SHOWN, dataset=dataset.id):
        latest = jobs.latest_among(database, [job.id for job in using])
        page = render("in_use.html", dataset=dataset, jobs=using, latest=latest)
        page.status_code = 409
        return page
    datasets.delete(database, dataset.owner, dataset.id)
    return go_to("/")
