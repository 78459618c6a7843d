"""`predict`: each item's probability, given a row's covariates and its known answers."""

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field

from models.probit.estimates import ProbitFit
from models.probit.integration import (
    Probability,
    RowNumber,
    affordable_effort,
    integrator_for,
    probability_frame,
    summarise,
)
from models.probit.problem import respondents_in
from models.table import LevelOptions, Prediction
from sampler.probit.posterior import MISSING
from sampler.probit.results.integrator import distinct_rows
from sampler.protocol import Array
from tabular.messages import InputError, listed
from tabular.spec import Spec


class _Item(BaseModel):
    item: str = Field(description="An item that the row does not answer")


class PredictRow(Probability, _Item, RowNumber):
    pass


def predict(
    fit: ProbitFit, frame: pd.DataFrame | None, _: Spec, options: LevelOptions
) -> pd.DataFrame:
    problem = fit.problem
    covariates, answers = problem.read_rows(pd.DataFrame(index=[0]) if frame is None else frame)
    is_fitted = np.array([item not in problem.constant_items for item in problem.all_items])
    is_shown = np.ones((len(answers), len(is_fitted)), bool)
    is_shown[:, is_fitted] = answers == MISSING
    has_constants = frame is not None and set(problem.constant_items) <= set(frame.columns)
    if len(answers) and has_constants and not (answers == MISSING).any():
        raise InputError(
            f"Every row answers every item, so nothing is left to predict. Leave out the columns "
            f"of the items that you want predicted, from among {listed(problem.items)}."
        )
    cells = int(is_shown.sum()) * len(PredictRow.model_fields)
    fit.limits.check("max_prediction_cells", cells, "Send fewer rows at a time.")

    rows, items = np.nonzero(is_shown)
    constants = np.array([problem.constant_items.get(item, np.nan) for item in problem.all_items])
    summary = np.tile(constants[items], (3, 1))
    if (open_rows := np.flatnonzero((answers == MISSING).any(axis=1))).size:
        summary[:, is_fitted[items]] = _unknown(
            fit, covariates[open_rows], answers[open_rows], options.level
        )
    names = pd.array(problem.all_items, dtype="str").take(items)
    return probability_frame({"row": rows, "item": names}, summary)


def _unknown(fit: ProbitFit, covariates: Array, answers: Array, level: float) -> Array:
    """(3, missing answers), row by row."""
    rows, items = distinct_rows(covariates, answers), answers.shape[1]
    known = np.count_nonzero(rows.answers != MISSING, axis=1)
    effort = affordable_effort(fit, items, known, items)
    integrator = integrator_for(fit, np.arange(items), effort)
    sent, missing = np.nonzero(answers == MISSING)
    return summarise(integrator.chances, rows, effort.draws, level)[
        :, rows.positions[sent], missing
    ]


PREDICT = Prediction(
    name="predict",
    description="The probability of each item that a row does not answer, given its covariates "
    "and the answers that it has.",
    row=PredictRow,
    compute=predict,
    numbered=respondents_in,
)
