"""The table `correlation-matrix`: one column of a kind's `correlations`, laid out as a square."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, create_model

from models.problem import Fit
from models.table import Options, Table
from tabular.spec import free_name

# What each value is for a name paired with itself. Any other has null there.
_DIAGONALS = {
    **dict.fromkeys(["mean", "lower", "upper", "prob_positive", "pearson", "tetrachoric"], 1.0),
    "sd": 0.0,
}


class MatrixRow(BaseModel):
    """After `name` comes one column for each name."""

    model_config = ConfigDict(extra="allow")

    name: str = Field(description="The row's name. `name_` if one of the names is itself `name`")


def correlation_matrix_table(
    correlations: Table,
    names: Callable[[Fit[Any]], Sequence[str]],
    diagonals: Mapping[str, Callable[[Fit[Any]], Any]] | None = None,
) -> Table:
    """The square form of `correlations`, whose first two columns name a pair and the rest values.

    `names` gives the rows in order. `diagonals` gives the diagonal of values that depend on the
    data, such as a count. The options are those of `correlations`, less `top`, and `value`.
    """
    first, second, *values = correlations.row.model_fields
    fields: dict[str, Any] = {
        name: (field.annotation, field)
        for name, field in correlations.options.model_fields.items()
        if name != "top"
    }
    shared = set(fields)
    fields["value"] = (
        Literal[tuple(values)],
        Field("mean", description="The column of `correlations` to show"),
    )

    def compute(fit: Fit[Any], options: Any) -> pd.DataFrame:
        value = options.value
        pairs = correlations.compute(
            fit, correlations.options(**options.model_dump(include=shared))
        )
        from_data = (diagonals or {}).get(value)
        diagonal = from_data(fit) if from_data else _DIAGONALS.get(value, np.nan)
        return _square(names(fit), pairs[first], pairs[second], pairs[value], diagonal)

    return Table(
        name="correlation-matrix",
        description="One column of `correlations` as a symmetric matrix.",
        row=MatrixRow,
        compute=compute,
        options=create_model("MatrixOptions", __base__=Options, **fields),
    )


def _square(
    names: Sequence[str], first: pd.Series, second: pd.Series, values: pd.Series, diagonal: Any
) -> pd.DataFrame:
    index = pd.Index(list(names), dtype="str")
    rows, columns = index.get_indexer(pd.Index(first)), index.get_indexer(pd.Index(second))
    matrix = np.full((len(index), len(index)), np.nan)
    matrix[rows, columns] = matrix[columns, rows] = values.to_numpy(float, na_value=np.nan)
    np.fill_diagonal(matrix, diagonal)
    square = pd.DataFrame(matrix, columns=index)
    if pd.api.types.is_integer_dtype(values):
        square = square.astype("Int64")
    return pd.concat([pd.DataFrame({free_name("name", index): index}), square], axis=1)
