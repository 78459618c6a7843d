"""From the model form to the request that a script would have sent.

The form names columns by position, since browsers rewrite line breaks in the values they send.
"""

import re
import tempfile
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from models.probit.spellings import as_text
from models.sampling import Sampling
from service.errors import narrowed
from service.pages.fields import Fields, filled_in
from service.schemas import JobRequest
from store.datasets import StoredDataset
from tabular.limits import Limits
from tabular.messages import InputError
from tabular.reading.files import read_file
from tabular.reading.options import ReadOptions


class PriorRow(NamedTuple):
    term: str = ""
    prior: str = ""
    lower: str = ""
    upper: str = ""


def prior_rows(form: Fields) -> list[PriorRow]:
    """The rows in which anything was typed."""
    rows = zip_longest(*map(form.getlist, PriorRow._fields), fillvalue="")
    return [row for cells in rows if any(row := PriorRow(*map(str.strip, cells)))]


def job_request(form: Fields, dataset: StoredDataset, limits: Limits) -> JobRequest:
    columns = {str(position): column["name"] for position, column in enumerate(dataset.columns)}
    is_regression = form.get("kind") == "regression"
    request = {
        "name": form.get("name", "").strip() or None,
        "dataset": dataset.id,
        "model": _regression(form) if is_regression else _probit(form, columns, limits),
        "sampling": filled_in(form, Sampling),
    }
    return narrowed(JobRequest, request)


def _regression(form: Fields) -> dict[str, Any]:
    priors = {}
    for row in prior_rows(form):
        if not (row.term and row.prior):
            raise InputError("Each row of priors needs a term and a prior. Fill it in or clear it.")
        if row.term in priors:
            raise InputError(f"There are two priors for {row.term!r}. Keep one.")
        density = "log_density" if re.search(r"\bvalue\b", row.prior) else "dist"
        priors[row.term] = {
            density: row.prior,
            "lower": row.lower or None,
            "upper": row.upper or None,
        }
    return {"kind": "regression", "formula": form.get("formula", ""), "priors": priors}


def _probit(form: Fields, columns: dict[str, str], limits: Limits) -> dict[str, Any]:
    items = _items(form, columns)
    unticked = set(columns.values()) - set(items) if isinstance(items, list) else set()
    return {
        "kind": "probit",
        "items": items,
        "covariates": form.get("covariates", "").strip() or None,
        "count": columns.get(form.get("count", "")),
        "blanks": form.get("blanks") or None,
        "item_attributes": _attributes(form.get("item_attributes", ""), unticked, limits),
    }


def _items(form: Fields, columns: dict[str, str]) -> list[str] | dict[str, Any] | None:
    def chosen(field: str, meaning: str) -> str:
        if form.get(field) not in columns:
            raise InputError(f"Choose the column that says {meaning}.")
        return columns[form[field]]

    layout = form.get("layout")
    if layout not in ("joined", "long"):
        ticked = set(form.getlist("items"))
        return [name for position, name in columns.items() if position in ticked] or None
    options = [option for line in form.get("options", "").splitlines() if (option := line.strip())]
    picks = {"column": chosen("picks", "what was picked"), "options": options or None}
    if layout == "long":
        return picks | {"id": chosen("respondent", "whose pick a row is")}
    return picks | {"separator": form.get("separator") or ";"}


def _attributes(pasted: str, unticked: set[str], limits: Limits) -> dict[str, dict[str, Any]]:
    """Read cells pasted from a spreadsheet: items down the first column, facts in the others."""
    if not pasted.strip():
        return {}
    with tempfile.TemporaryDirectory(prefix="bayesd-") as folder:
        path = Path(folder, "attributes")
        path.write_bytes(pasted.strip("\r\n").encode())
        try:
            frame = read_file(path, ReadOptions(header_row=1), limits).frame
        except InputError as error:
            raise InputError(f"The facts about the items cannot be read. {error}") from error
    items = frame.pop(frame.columns[0]).map(as_text)
    if frame.empty or items.duplicated().any():
        raise InputError(
            "The facts about the items need a row of names, then one row for each item: "
            "its name, then its numbers."
        )
    facts = frame.set_index(items)[~items.isin(unticked).to_numpy()]
    return {str(name): cells.dropna().to_dict() for name, cells in facts.items()}  # type: ignore[misc]
