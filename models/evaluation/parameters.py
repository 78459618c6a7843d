"""How tables name parameters, and how requests choose among them."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from pydantic import BaseModel, Field

from models.problem import Fit
from tabular.messages import InputError, listed


class ParameterRow(BaseModel):
    parameter: str = Field(description="The parameter's unique label")
    kind: str = Field(description="What it measures, such as `coefficient` or `correlation`")
    item: str | None = Field(description="A probit coefficient's item, or a correlation's first")
    item2: str | None = Field(description="A correlation's second item")
    term: str | None = Field(description="A coefficient's term")


def with_identifiers(fit: Fit[Any], **columns: Any) -> pd.DataFrame:
    """One row for each parameter: its identifiers, then `columns`."""
    return fit.parameters.assign(**columns)


def parameter_positions(labels: Sequence[str], wanted: Sequence[str]) -> list[int]:
    """Where each wanted label is among the draws' columns, in the order asked, once each."""
    positions = {label: position for position, label in enumerate(labels)}
    if unknown := [label for label in wanted if label not in positions]:
        raise InputError(
            f"This job has no parameter {listed(unknown)}. Its parameters are "
            f"{listed(list(labels))}; the table `summary` lists them all."
        )
    return [positions[label] for label in dict.fromkeys(wanted)]
