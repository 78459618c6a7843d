"""`simulate`: new sets of answers, each from its own posterior draw."""

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field

from models.probit.estimates import ProbitFit
from models.probit.problem import respondents_in
from models.table import Options, Prediction, SimulationQuestion
from sampler.probit.results.simulate import simulate_answers
from tabular.spec import free_name

_BLOCK_CELLS = 2**20
_PAIRS_PER_CELL = 20  # setting up a sample takes about as long as sending items²/20 cells


class SimulatedRow(BaseModel):
    """After `sample` and `row` comes one column of 1 and 0 for each item."""

    model_config = ConfigDict(extra="allow")

    sample: int = Field(description="From 0. `sample_` if an item is itself called `sample`")
    row: int = Field(description="From 0. `row_` if an item is itself called `row`")


def simulate(
    fit: ProbitFit, frame: pd.DataFrame | None, question: SimulationQuestion, _: Options
) -> pd.DataFrame:
    problem, layout, samples = fit.problem, fit.problem.layout, question.samples
    covariates = problem.covariates if frame is None else problem.read_rows(frame)[0]
    rows = len(covariates)
    cells = max(rows * (len(problem.all_items) + 2), layout.items**2 // _PAIRS_PER_CELL, 1)
    fit.limits.check("max_prediction_cells", samples * cells, "Ask for fewer samples or rows.")

    generator = np.random.default_rng(question.seed)
    chosen = generator.integers(len(fit.pooled), size=samples)
    answers = np.empty((layout.items, samples, rows), np.int8)
    step = max(1, _BLOCK_CELLS // (layout.items * (rows + layout.items)))
    for start in range(0, samples, step):
        draws = fit.pooled[chosen[start : start + step]]
        picked = simulate_answers(layout, draws, covariates, generator)
        answers[:, start : start + step] = picked.swapaxes(0, 1)

    columns = dict(zip(problem.items, answers.reshape(layout.items, -1), strict=True))
    for item, answer in problem.constant_items.items():
        columns[item] = np.full(samples * rows, answer, np.int8)
    return pd.DataFrame(
        {
            free_name("sample", columns): np.arange(samples).repeat(rows),
            free_name("row", columns): np.tile(np.arange(rows), samples),
            **{item: columns[item] for item in problem.all_items},
        }
    )


SIMULATE = Prediction(
    name="simulate",
    description="Simulated answers for the rows' covariates, or for the fitted respondents'.",
    row=SimulatedRow,
    compute=simulate,
    numbered=respondents_in,
    question=SimulationQuestion,
    options=Options,
)
