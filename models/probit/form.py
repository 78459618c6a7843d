"""The probit's part of the model form."""

import contextlib
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from models.form import Fields, Form
from models.probit.spellings import as_text
from models.probit.wide import read_wide
from report.text import counted
from tabular.limits import Limits
from tabular.messages import InputError, LimitError
from tabular.reading.files import read_file
from tabular.reading.options import ReadOptions


class ProbitForm(Form):
    title = "Yes/no items"
    summary = "Which answers go together: a multivariate probit"
    template = "probit/form.html"

    def guess(self, frame: pd.DataFrame, limits: Limits) -> tuple[float, list[tuple[str, str]]]:
        """Tick the items that the API would take."""
        items: list[str] = []
        with contextlib.suppress(InputError, LimitError):  # submitting the form gives the reason
            items = read_wide(None, frame, [], limits).items
        return len(items), [("items", str(frame.columns.get_loc(item))) for item in items]

    def read(self, fields: Fields, columns: Mapping[str, str], limits: Limits) -> dict[str, Any]:
        items = _items(fields, columns)
        unticked = set(columns.values()) - set(items) if isinstance(items, list) else set()
        return {
            "items": items,
            "covariates": fields.get("covariates", "").strip() or None,
            "count": columns.get(fields.get("count", "")),
            "blanks": fields.get("blanks", "") or None,
            "item_attributes": _attributes(fields.get("item_attributes", ""), unticked, limits),
        }

    def describe(self, model: dict[str, Any]) -> str:
        items = model["items"]
        names = items["options"] if isinstance(items, dict) else items
        return f"{counted(len(names), 'item')}: {', '.join(names[:20])}"


def _items(form: Fields, columns: Mapping[str, str]) -> list[str] | dict[str, Any] | None:
    def chosen(field: str, meaning: str) -> str:
        if form.get(field, "") not in columns:
            raise InputError(f"Choose the column that says {meaning}.")
        return columns[form.get(field, "")]

    layout = form.get("layout", "")
    if layout not in ("joined", "long"):
        ticked = set(form.getlist("items"))
        return [name for position, name in columns.items() if position in ticked] or None
    options = [option for line in form.get("options", "").splitlines() if (option := line.strip())]
    picks = {"column": chosen("picks", "what was picked"), "options": options or None}
    if layout == "long":
        return picks | {"id": chosen("respondent", "whose pick a row is")}
    return picks | {"separator": form.get("separator", "") or ";"}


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
