"""Answers for new rows."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field

from models.counts import read_whole_numbers
from models.regression.families import Family, Ordinal
from models.regression.linear_predictor import Inputs, new_inputs
from models.regression.problem import RegressionFit, RegressionProblem
from models.table import LevelOptions, Options, Prediction, SimulationQuestion
from sampler.cancellation import stop_if_cancelled
from sampler.diagnostics.series import at_most
from sampler.protocol import Array
from sampler.regression.predictive import Forecast, forecast
from tabular.formula.columns import Columns, as_numbers
from tabular.messages import InputError, listed
from tabular.spec import free_name

_BLOCK_CELLS = 2**18
_CELLS, _FEWEST_DRAWS = 40_000_000, 400


class PredictedRow(BaseModel):
    """An ordinal response has a row for each `category`, which describes whether it is given."""

    model_config = ConfigDict(extra="allow")

    row: int = Field(description="The position among the rows sent, from 0")
    mean: float = Field(description="The expected response, on the scale of the left-hand side")
    mean_sd: float = Field(description="The expected response's uncertainty")
    mean_lower: float
    mean_upper: float
    sd: float | None = Field(description="A new observation's uncertainty; null if it is infinite")
    lower: float
    upper: float


class SimulatedRow(BaseModel):
    """After these comes the response."""

    model_config = ConfigDict(extra="allow")

    sample: int = Field(description="The simulated data set, from 0")
    row: int = Field(description="The position among the rows sent, or else in the fitted data")


def _inputs(problem: RegressionProblem, rows: pd.DataFrame) -> Inputs:
    positions, name = Columns.of_new_rows(rows, problem.required_columns).rows, problem.spec.trials
    trials = None if name is None else read_whole_numbers(rows, name, "trials", positions)
    return new_inputs(problem.design, rows)._replace(trials=trials)


@np.errstate(all="ignore")
def _predict(
    fit: RegressionFit, rows: pd.DataFrame | None, _question: object, options: LevelOptions
) -> pd.DataFrame:
    problem, categories = fit.problem, fit.problem.observed.categories
    if rows is None:
        if needed := problem.required_columns:
            raise InputError(
                f"Send rows to predict, as `data` or `dataset`, with {listed(needed)}."
            )
        rows = pd.DataFrame(index=range(1))
    each = max(len(categories), 1)
    cells = len(rows) * each * len(PredictedRow.model_fields)
    fit.limits.check("max_prediction_cells", cells, "Send the rows in several requests.")
    inputs = _inputs(problem, rows)
    if problem.spec.is_linear(problem.design):
        answer = forecast(fit.pooled, inputs.matrix, options.level, inputs.offset)
    else:
        draws = at_most(fit.pooled, max(_CELLS // max(len(rows) * each, 1), _FEWEST_DRAWS))
        blocks = [
            np.empty((len(Forecast._fields), 0)),
            *_forecasts(problem, draws, inputs, options.level),
        ]
        answer = Forecast(*np.hstack(blocks))
    spread = answer.mean_sd if problem.spec.family == "student_t" else answer.sd
    _check_finite((answer.mean + spread)[::each])
    table = pd.DataFrame({"row": np.arange(len(rows)).repeat(each), **answer._asdict()}, copy=False)
    if categories:
        table["category"] = pd.array(list(categories) * len(rows), dtype="str")
    return table.replace({"sd": {np.inf: np.nan}})


def _forecasts(
    problem: RegressionProblem, draws: Array, inputs: Inputs, level: float
) -> Iterator[Array]:
    """For each block of rows, the fields of a `Forecast`."""
    generator, height = np.random.default_rng(0), max(_BLOCK_CELLS // len(draws), 1)
    for start in range(0, len(inputs.matrix), height):
        stop_if_cancelled()
        family = problem.distribution(draws, inputs.take(slice(start, start + height)))
        parts = family.categories() if isinstance(family, Ordinal) else [family]
        described = [_describe(part, level, generator) for part in parts]
        yield np.stack(described, axis=-1).reshape(len(Forecast._fields), -1)


def _describe(family: Family, level: float, generator: np.random.Generator) -> Array:
    means, tails = family.mean()[:, 0], [(1 - level) / 2, (1 + level) / 2]
    # A quantile that is one of the values is a whole number, if they are.
    new = np.quantile(family.rvs(generator)[:, 0].T, tails, axis=1, method="inverted_cdf")
    variance = means.var(axis=0)
    sd = np.sqrt(variance + family.var()[:, 0].mean(axis=0))
    line = np.quantile(means.T, tails, axis=1)
    return np.vstack([means.mean(axis=0), np.sqrt(variance), line, sd, new])


@np.errstate(all="ignore")
def _simulate(
    fit: RegressionFit, rows: pd.DataFrame | None, question: SimulationQuestion, _options: Options
) -> pd.DataFrame:
    problem, name = fit.problem, fit.problem.response_name
    positions = problem.design.rows if rows is None else np.arange(len(rows))
    cells = 3 * question.samples * max(len(positions), 1)
    fit.limits.check("max_prediction_cells", cells, "Ask for fewer samples, or send fewer rows.")
    inputs = problem.inputs if rows is None else _inputs(problem, rows)
    generator = np.random.default_rng(question.seed)
    chosen = generator.integers(len(fit.pooled), size=question.samples)
    height = max(_BLOCK_CELLS // max(len(positions), fit.pooled.shape[1]), 1)
    blocks = []
    for block in np.split(chosen, range(height, len(chosen), height)):
        stop_if_cancelled()
        family = problem.distribution(fit.pooled[block], inputs, generator)
        _check_finite(family.mean().sum(axis=(0, 1)))
        blocks.append(family.rvs(generator).ravel())
    columns = {
        free_name("sample", [name]): np.repeat(np.arange(question.samples), len(positions)),
        free_name("row", [name]): np.tile(positions, question.samples),
        name: _as_answers(np.concatenate(blocks), problem.levels),
    }
    return pd.DataFrame(columns, copy=False)


def _as_answers(values: Array, levels: list[str]) -> object:
    """As the data has them: levels that are numbers come as numbers."""
    if not levels:
        return values
    answers = pd.Series(levels, dtype="str")
    return (
        answers if np.isnan(numbers := as_numbers(answers)).any() else pd.Series(numbers)
    ).array[values]


def _check_finite(by_row: Array) -> None:
    if not np.isfinite(by_row).all():
        raise InputError(
            f"The prediction for data row {np.isfinite(by_row).argmin() + 1} is too large to "
            "compute. Check that row's values."
        )


PREDICT = Prediction(
    name="predict",
    description="The expected response and a new observation at each row, each with its interval.",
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
