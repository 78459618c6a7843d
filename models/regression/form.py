"""The regression's part of the model form."""

import re
from collections.abc import Mapping
from itertools import zip_longest
from typing import Any, NamedTuple

import pandas as pd

from models.form import Fields, Form
from models.regression.families import FAMILIES
from models.regression.named_priors import NAMED_PRIORS, signature
from tabular.limits import Limits
from tabular.messages import InputError

_SPARE_PRIOR_ROWS = 12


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
            density = "log_density" if re.search(r"\bvalue\b", row.prior) else "dist"
            bounds = {"lower": row.lower or None, "upper": row.upper or None}
            priors[row.term] = {density: row.prior, **bounds}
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

    def describe(self, model: dict[str, Any]) -> str:
        family = model.get("family", "gaussian")
        return str(model["formula"]) + ("" if family == "gaussian" else f" ({family})")


def _prior_rows(fields: Fields) -> list[_PriorRow]:
    """The rows in which anything was typed."""
    rows = zip_longest(*map(fields.getlist, _PriorRow._fields), fillvalue="")
    return [row for cells in rows if any(row := _PriorRow(*map(str.strip, cells)))]
