"""Answers for new rows."""

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field

from models.regression.problem import RegressionFit
from models.table import LevelOptions, Options, Prediction, SimulationQuestion
from sampler.protocol import Array
from sampler.regression.predictive import forecast, simulate
from tabular.messages import InputError, listed
from tabular.spec import free_name


class PredictedRow(BaseModel):
    row: int = Field(description="The position among the rows sent, from 0")
    mean: float = Field(description="The regression line here, on the scale of the left-hand side")
    mean_sd: float = Field(description="The line's uncertainty")
    mean_lower: float
    mean_upper: float
    sd: float = Field(description="A new observation's uncertainty: the line's, and the errors'")
    lower: float
    upper: float


class SimulatedRow(BaseModel):
    """After these comes the response."""

    model_config = ConfigDict(extra="allow")

    sample: int = Field(description="The simulated data set, from 0")
    row: int = Field(description="The position among the rows sent, or else in the fitted data")


def _predict(
    fit: RegressionFit, rows: pd.DataFrame | None, _question: object, options: LevelOptions
) -> pd.DataFrame:
    design = fit.problem.design
    if rows is None:
        if needed := design.encoder.predictors:
            raise InputError(
                f"Send rows to predict, as `data` or `dataset`, with {listed(needed)}."
            )
        rows = pd.DataFrame(index=range(1))
    cells = len(rows) * len(PredictedRow.model_fields)
    fit.limits.check("max_prediction_cells", cells, "Send the rows in several requests.")
    with np.errstate(all="ignore"):
        answer = forecast(fit.pooled, design.apply(rows), options.level)
    _check_finite(answer.mean + answer.sd)
    return pd.DataFrame({"row": np.arange(len(rows)), **answer._asdict()}, copy=False)


def _simulate(
    fit: RegressionFit, rows: pd.DataFrame | None, question: SimulationQuestion, _options: Options
) -> pd.DataFrame:
    design, name = fit.problem.design, fit.problem.response_name
    positions = design.rows if rows is None else np.arange(len(rows))
    cells = 3 * question.samples * max(len(positions), 1)
    fit.limits.check("max_prediction_cells", cells, "Ask for fewer samples, or send fewer rows.")
    matrix = design.matrix if rows is None else design.apply(rows)
    with np.errstate(all="ignore"):
        responses = simulate(fit.pooled, matrix, question.samples, question.seed)
        _check_finite(responses.sum(axis=0))
    columns = {
        free_name("sample", [name]): np.repeat(np.arange(question.samples), len(positions)),
        free_name("row", [name]): np.tile(positions, question.samples),
        name: responses.ravel(),
    }
    return pd.DataFrame(columns, copy=False)


def _check_finite(by_row: Array) -> None:
    if not np.isfinite(by_row).all():
        raise InputError(
            f"The prediction for data row {np.isfinite(by_row).argmin() + 1} is too large to "
            "compute. Check that row's values."
        )


PREDICT = Prediction(
    name="predict",
    description="The regression line and a new observation at each row, each with its interval.",
    row=PredictedRow,
    compute=_predict,
)
SIMULATE = Prediction(
    name="simulate",
    description="New responses for the rows sent, or else for the fitted rows.",
    row=SimulatedRow,
    compute=_simulate,
    question=SimulationQuestion,
    options=Options,
)
