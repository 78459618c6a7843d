"""A dataset's page: how it was read, and the form that fits a model to it."""

import contextlib
from typing import Annotated

import pandas as pd
from fastapi import APIRouter, Depends, Response

from models.probit.spellings import as_text
from models.probit.wide import read_wide
from models.regression.named_priors import NAMED_PRIORS, signature
from models.sampling import Sampling
from runtime.problems import load_frame
from service import submission
from service.backend import Owner, TheBackend
from service.errors import ProblemDetails
from service.pages.examples import EXAMPLES
from service.pages.fields import Fields, Typed, filled_in
from service.pages.model_form import PriorRow, job_request, prior_rows
from service.pages.refusals import attempt
from service.pages.rendering import go_to, render
from store import datasets
from store.datasets import StoredDataset
from tabular.limits import Limits
from tabular.messages import InputError, LimitError

router = APIRouter(prefix="/datasets/{dataset_id}")

_ROWS_SHOWN = 5
_SPARE_PRIOR_ROWS = 12


def _own_dataset(dataset_id: str, backend: TheBackend, owner: Owner) -> StoredDataset:
    return datasets.get(backend.database, owner, dataset_id)


OwnDataset = Annotated[StoredDataset, Depends(_own_dataset)]


def _first_guess(frame: pd.DataFrame, limits: Limits) -> list[tuple[str, str]]:
    """Tick the items that the API would take, and offer a regression for measurements."""
    items: list[str] = []
    with contextlib.suppress(InputError, LimitError):  # submitting the form gives the reason
        items = read_wide(None, frame, [], limits).items
    measurements = (frame.head(1000).select_dtypes("number").nunique() > 3).sum()
    kind = "regression" if measurements > 1 and measurements >= len(items) else "probit"
    return [("kind", kind), *(("items", str(frame.columns.get_loc(item))) for item in items)]


def _page(
    dataset: StoredDataset, frame: pd.DataFrame, form: Fields, refusal: ProblemDetails | None = None
) -> Response:
    rows = frame.head(_ROWS_SHOWN).itertuples(index=False, name=None)
    return render(
        "dataset.html",
        dataset=dataset,
        columns=list(enumerate(frame.columns)),
        rows=[["" if pd.isna(value) else as_text(value) for value in row] for row in rows],
        form=form,
        priors=prior_rows(form) + [PriorRow()] * _SPARE_PRIOR_ROWS,
        families=[signature(name) for name in NAMED_PRIORS],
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
        request = job_request(form, dataset, backend.settings)
        return f"/jobs/{submission.submit(backend, dataset.owner, request).id}"

    def form_page(refusal: ProblemDetails) -> Response:
        return _page(dataset, load_frame(backend.database, dataset.id), form, refusal)

    return await attempt(backend, backend.heavy(submit), form_page)


@router.post("/delete")
def delete_dataset(dataset_id: str, backend: TheBackend, owner: Owner) -> Response:
    datasets.delete(backend.database, owner, dataset_id)
    return go_to("/")
