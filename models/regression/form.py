"""The regression's part of the model form."""

import re
from collections.abc import Mapping
from itertools import zip_longest
from typing import Any, NamedTuple

import pandas as pd

from models.form import Fields, Form, Position, field_text, field_value
from models.regression.families import FAMILIES
from models.regression.named_priors import NAMED_PRIORS, signature
from tabular.limits import Limits
from tabular.messages import InputError

_SPARE_PRIOR_ROWS = 12
_USUAL_PRIORS = {"*": "flat", "sigma": "jeffreys"}


class _PriorRow(NamedTuple):
    term: str = ""
    prior: str = ""
    lower: str = ""
    upper: str = ""


class RegressionForm(Form):
    title = "Regression"
    summary = "How a number, a count, a yes/no or a rating depends on other columns"
    template = "regression/form.html"

    def guess(self, frame: pd.DataFrame, limits: Limits) -> tuple[float, list[tuple[str, str]]]:
        measurements = (frame.head(1000).select_dtypes("number").nunique() > 3).sum()
        return measurements + 0.5 if measurements > 1 else 0, []  # the half wins a tie

    def context(self, fields: Fields) -> dict[str, Any]:
        return {
            "priors": _prior_rows(fields) + [_PriorRow()] * _SPARE_PRIOR_ROWS,
            "named_priors": [signature(name) for name in [*NAMED_PRIORS, "lkj"]],
            "families": [(name, f"{each.suits}: {name}") for name, each in FAMILIES.items()],
        }

    def read(self, fields: Fields, columns: Mapping[str, str], limits: Limits) -> dict[str, Any]:
        priors = {}
        for row in _prior_rows(fields):
            if not (row.term and row.prior):
                raise InputError(
                    "Each row of priors needs a term and a prior. Fill it in or clear it."
                )
            if row.term in priors:
                raise InputError(f"There are two priors for {row.term!r}. Keep one.")
            bounds = {"lower": row.lower or None, "upper": row.upper or None}
            priors[row.term] = bounds | _density(row)
        levels = [line for line in fields.get("levels", "").splitlines() if line.strip()]
        return {
            "formula": fields.get("formula", ""),
            "family": fields.get("family", "gaussian"),
            "link": fields.get("link", "") or None,
            "trials": columns.get(fields.get("trials", "")),
            "count": columns.get(fields.get("regression.count", "")),
            "levels": levels or None,
            "priors": priors,
        }

    def fill(self, model: dict[str, Any], position: Position) -> list[tuple[str, str]]:
        priors = model.pop("priors", {})
        if "family" not in model and "|" not in model["formula"]:  # as filled in for a plain line
            priors = {key: each for key, each in priors.items() if each != _USUAL_PRIORS.get(key)}
        fields = [
            *((name, model.pop(name, "")) for name in ("formula", "family")),
            ("trials", position(model.pop("trials", None))),
            ("regression.count", position(model.pop("count", None))),
            ("levels", "\n".join(map(field_text, model.pop("levels", [])))),
            ("link", "probit" * (model.pop("link", None) == "probit")),
        ]
        for term, prior in priors.items():
            given = {"dist": prior} if isinstance(prior, str) else prior
            text = given.get("dist") or given["log_density"]
            row = term, text, field_text(given.get("lower")), field_text(given.get("upper"))
            fields += zip(_PriorRow._fields, row, strict=True)
        return fields

    def describe(self, model: dict[str, Any]) -> str:
        family = model.get("family", "gaussian")
        return str(model["formula"]) + ("" if family == "gaussian" else f" ({family})")


def _density(row: _PriorRow) -> dict[str, Any]:
    """A log-density may call its value by the term's own name, or come as the API would take it."""
    if isinstance(given := field_value(row.prior), dict):
        return given
    if row.prior.partition("(")[0].strip() in (*NAMED_PRIORS, "lkj"):
        return {"dist": row.prior}
    own_name = rf"(?<![\w.]){re.escape(row.term)}(?![\w(])"
    text = re.sub(own_name, "value", row.prior) if row.term[0].isalpha() else row.prior
    return {"log_density": text} if re.search(r"\bvalue\b", text) else {"dist": row.prior}


def _prior_rows(fields: Fields) -> list[_PriorRow]:
    """The rows in which anything was typed."""
    rows = zip_longest(*map(fields.getlist, _PriorRow._fields), fillvalue="")
    return [row for cells in rows if any(row := _PriorRow(*map(str.strip, cells)))]
