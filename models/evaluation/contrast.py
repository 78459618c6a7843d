"""`contrast`: the difference in expected response between two sets of rows, pair by pair."""

from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field

from models.evaluation.draws import Change, blocks, describe, expected, outcome_labels
from models.problem import Fit
from models.table import LevelOptions, Prediction
from sampler.diagnostics.series import at_most
from tabular.messages import InputError, listed
from tabular.reading.columns import blanked_like
from tabular.reading.inline import read_inline
from tabular.reading.options import CellOptions
from tabular.spec import Spec

_FEWEST_DRAWS, _MOST_DRAWS = 500, 4000
_WORK = 2 * 10**7  # in cells, past which fewer draws are used
_CELLS_FOR_A_ROW = 25  # of a prediction, whose limit this shares: about the same work


class ContrastQuestion(Spec):
    versus: list[Any] | dict[str, Any] | None = Field(
        None,
        description="The rows to subtract, as in `data`: one for each of those, or one for all",
    )


class _Pair(BaseModel):
    row: int = Field(description="The position among the rows sent, from 0")
    item: str | None = Field(description="A probit's item")
    category: str | None = Field(description="The answer whose probability differs, if ordinal")


class ContrastRow(Change, _Pair):
    pass


def contrast(
    fit: Fit[Any], rows: pd.DataFrame | None, question: ContrastQuestion, options: LevelOptions
) -> pd.DataFrame:
    if rows is None or question.versus is None:
        raise InputError("Send rows as `data` or `dataset`, and those to subtract as `versus`.")
    reading = CellOptions().with_text(fit.problem.text_columns)
    versus = read_inline(question.versus, fit.limits, reading).frame
    versus = blanked_like(versus, fit.problem.observed.frame)
    if len(versus) not in (1, len(rows)):
        raise InputError(
            f"`versus` has {len(versus):,} rows. Send one, or one for each of the {len(rows):,}."
        )
    paired = versus.take(np.arange(len(rows)) % len(versus))
    _refuse_other_differences(fit, rows, paired)
    outcomes = outcome_labels(fit)
    cells = len(rows) * len(outcomes)
    fit.limits.check("max_prediction_cells", cells * _CELLS_FOR_A_ROW, "Send fewer rows at a time.")
    count = np.clip(_WORK // max(cells, 1), _FEWEST_DRAWS, _MOST_DRAWS)
    draws = at_most(fit.pooled, int(count)).astype(float)
    for whole in rows, versus:
        expected(fit, draws[:1], whole)  # so that a refusal names the row by its place in the whole
    parts = [pd.DataFrame(columns=list(Change.model_fields), dtype=float)]
    for block in blocks(len(rows), len(draws) * len(outcomes)):
        with np.errstate(over="ignore", invalid="ignore"):
            first, second = (expected(fit, draws, each.take(block)) for each in (rows, paired))
            changes = (first - second).mT.reshape(len(draws), -1)
            parts.append(pd.DataFrame(describe(changes, options.level, "eti")))
    labels = pd.DataFrame({"row": np.arange(len(rows))}).merge(outcomes, how="cross")
    return labels.join(pd.concat(parts, ignore_index=True))


def _refuse_other_differences(fit: Fit[Any], rows: pd.DataFrame, versus: pd.DataFrame) -> None:
    """A difference that the expected response ignores would pass for an effect of 0."""
    used = list(fit.problem.observed.frame.columns)
    if not used:
        raise InputError("This model has no predictors, so every row has the same expectation.")
    for name in fit.problem.input_columns:
        first, second = (
            each[name].astype("str").fillna("").tolist() if name in each else None
            for each in (rows, versus)
        )
        if name not in used and first != second:
            predictors = [each.name for each in fit.problem.observed.predictors]
            raise InputError(
                f"The rows differ in {name!r}, but a contrast is between values of the "
                f"predictors, {listed(predictors)}. Use `predict` for each set of rows."
            )


CONTRAST = Prediction(
    name="contrast",
    description="The expected response of each row, less that of its row in `versus`.",
    row=ContrastRow,
    compute=contrast,
    question=ContrastQuestion,
)
