"""The probit's part of the model form."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from models.form import Fields, Form, Position, field_text, field_value
from models.probit.spec import PriorSpec
from models.probit.spellings import as_text
from models.probit.wide import read_wide
from report.text import counted
from tabular.limits import Limits
from tabular.messages import InputError, LimitError
from tabular.reading.files import read_file
from tabular.reading.options import ReadOptions

_SCANNED_ROWS, _SCANNED_COLUMNS = 1000, 400
_MOST_JOINED_OPTIONS = 100


class ProbitForm(Form):
    title = "Yes/no items"
    summary = "Which answers go together: a multivariate probit"
    template = "probit/form.html"

    def guess(self, frame: pd.DataFrame, limits: Limits) -> tuple[float, list[tuple[str, str]]]:
        """Tick the items that the API would take. If it would take none, say why, and do better."""
        fields = []
        try:
            items = read_wide(None, frame, [], limits).items
        except (InputError, LimitError) as error:
            head = frame.iloc[:_SCANNED_ROWS, :_SCANNED_COLUMNS]
            items = [name for name in head.columns if _is_item(head, name, limits)]
            if len(items) < 2 and (joined := _joined_picks(head)):
                return joined
            fields = [("doubt", str(error))]
        return len(items), fields + [("items", str(frame.columns.get_loc(item))) for item in items]

    def context(self, fields: Fields) -> dict[str, Any]:
        return {"has_prior": bool(_prior(fields))}

    def read(self, fields: Fields, columns: Mapping[str, str], limits: Limits) -> dict[str, Any]:
        items = _items(fields, columns)
        unticked = set(columns.values()) - set(items) if isinstance(items, list) else set()
        return {
            "items": items,
            "covariates": fields.get("covariates", "").strip() or None,
            "count": columns.get(fields.get("count", "")),
            "blanks": fields.get("blanks", "") or None,
            "prior": _prior(fields),
            "item_attributes": _attributes(fields.get("item_attributes", ""), unticked, limits),
        }

    def fill(self, model: dict[str, Any], position: Position) -> list[tuple[str, str]]:
        items, prior = model.pop("items"), model.pop("prior", {})
        if isinstance(items, list):
            fields = [("items", position(name)) for name in items]
            if any(isinstance(value, list) for value in prior.values()):
                model["items"] = items  # arrays follow the items' order, which ticks do not keep
        else:
            fields = [
                ("layout", "long" if "id" in items else "joined"),
                ("picks", position(items["column"])),
                ("respondent", position(items.get("id"))),
                ("separator", items.get("separator", "")),
                ("options", "\n".join(items["options"])),
            ]
        # These were filled in for the earlier job, and must follow the new one's items.
        count = len(items if isinstance(items, list) else items["options"])
        usual = {"beta_mean": 0, "df": count + 1, "scale": 1}
        prior = {name: value for name, value in prior.items() if value != usual.get(name)}
        if not {"beta_mean", "beta_variance"} & set(prior):
            prior.pop("units", None)
        facts = pd.DataFrame(model.pop("item_attributes", {}))
        return [
            *fields,
            *((name, model.pop(name, "")) for name in ("covariates", "blanks")),
            *((f"prior.{name}", field_text(value)) for name, value in prior.items()),
            ("count", position(model.pop("count", None))),
            ("item_attributes", "" if facts.empty else facts.to_csv(index_label="item")),
        ]

    def describe(self, model: dict[str, Any]) -> str:
        items = model["items"]
        names = items["options"] if isinstance(items, dict) else items
        return f"{counted(len(names), 'item')}: {', '.join(names[:20])}"


def _is_item(frame: pd.DataFrame, name: str, limits: Limits) -> bool:
    try:
        read_wide([name], frame, [], limits)
    except (InputError, LimitError):
        return False
    return frame[name].nunique(dropna=False) > 1


def _joined_picks(frame: pd.DataFrame) -> tuple[float, list[tuple[str, str]]] | None:
    """The first column whose cells are many mixtures of a few options, with their number."""
    for position, (_, column) in enumerate(frame.items()):
        cells = column.dropna().unique() if column.dtype == "str" else []
        for separator in ";|,":
            options = {option.strip() for cell in cells for option in cell.split(separator)}
            if 1 < len(options) < min(len(cells), _MOST_JOINED_OPTIONS):
                fields = [("layout", "joined"), ("picks", str(position)), ("separator", separator)]
                return len(options), fields
    return None


def _prior(fields: Fields) -> dict[str, Any]:
    typed = {name: fields.get(f"prior.{name}", "").strip() for name in PriorSpec.model_fields}
    return {name: field_value(text) for name, text in typed.items() if text}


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
