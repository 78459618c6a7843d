"""`probability`: the chance of a combination of answers, given others."""

from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field

from models.probit.answers import check_items
from models.probit.estimates import ProbitFit, observed_rates, population
from models.probit.integration import (
    Probability,
    RowNumber,
    affordable_effort,
    integrator_for,
    probability_frame,
    summarise,
)
from models.probit.problem import ProbitProblem, respondents_in
from models.table import LevelOptions, Prediction
from sampler.probit.posterior import MISSING
from sampler.probit.results.integrator import Estimate, distinct_rows
from sampler.protocol import Array
from tabular.messages import InputError
from tabular.spec import Name, Spec

Answers = dict[str, int]


class ProbabilityQuestion(Spec):
    all: list[Name] = Field([], description="Items that must all be picked")
    any: list[Name] = Field([], description="Items of which at least one must be picked")
    none: list[Name] = Field([], description="Items that must not be picked")
    given: dict[Name, Annotated[int, Field(ge=0, le=1)]] = Field(
        {}, description="Answers that are known, as 1 or 0"
    )

    @property
    def named(self) -> set[str]:
        return {*self.all, *self.any, *self.none, *self.given}


class ProbabilityRow(Probability, RowNumber):
    pass


def probability(
    fit: ProbitFit, frame: pd.DataFrame | None, question: ProbabilityQuestion, options: LevelOptions
) -> pd.DataFrame:
    problem = fit.problem
    _check(problem, question)
    covariates, answers = np.ones((1, 1)), _as_rows(problem, [{}])
    if frame is not None:
        covariates, answers = problem.read_rows(frame)
    cells = len(answers) * len(ProbabilityRow.model_fields)
    fit.limits.check("max_prediction_cells", cells, "Send fewer rows at a time.")
    # What the question says about an item replaces what a row says.
    is_named = np.array([item in question.named for item in problem.items])
    answers = np.where(is_named, _as_rows(problem, [question.given]), answers)
    cases = _as_rows(problem, _disjoint_cases(fit, question))
    if len(answers) and (cases != MISSING).any():
        summary = _integrate(fit, cases, answers, None if frame is None else covariates, options)
    else:
        summary = np.full((3, len(answers)), float(len(cases)))  # certain, or impossible
    return probability_frame({"row": np.arange(len(answers))}, summary)


def _check(problem: ProbitProblem, question: ProbabilityQuestion) -> None:
    for field, names in question:
        check_items(problem.all_items, field, list(names))
    if not (question.all or question.any or question.none):
        raise InputError("There is nothing to work out. Name items in `all`, `any` or `none`.")
    for item, answer in question.given.items():
        if problem.constant_items.get(item, answer) != answer:
            raise InputError(
                f"No respondent has {answer} for {item!r}, so the fit cannot say what follows "
                "from that. Leave it out of `given`."
            )


def _disjoint_cases(fit: ProbitFit, question: ProbabilityQuestion) -> list[Answers]:
    """The event as sets of further answers that exclude each other, so their chances add up.

    `any` becomes: the first; not the first, but the second; and so on. Subtracting the chance of
    none instead would lose a small probability in the error of a large one.
    """
    settled = fit.problem.constant_items | question.given
    required = dict.fromkeys(question.all, 1) | dict.fromkeys(question.none, 0)
    if any(required[item] == 0 for item in question.all) or any(
        settled.get(item, answer) != answer for item, answer in required.items()
    ):
        return []
    base = {item: answer for item, answer in required.items() if item not in settled}
    settled |= required
    if not question.any or any(settled.get(item) == 1 for item in question.any):
        return [base]
    rates = dict(zip(fit.problem.items, observed_rates(fit), strict=True))
    options = sorted(set(question.any) - set(settled), key=lambda item: (-rates[item], item))
    return [base | dict.fromkeys(options[:at], 0) | {item: 1} for at, item in enumerate(options)]


def _as_rows(problem: ProbitProblem, answers: list[Answers]) -> Array:
    rows = [[each.get(item, MISSING) for item in problem.items] for each in answers]
    return np.array(rows, np.int8).reshape(-1, len(problem.items))


def _integrate(
    fit: ProbitFit, cases: Array, given: Array, covariates: Array | None, options: LevelOptions
) -> Array:
    """With no covariates, the one answer is for the fitted respondents as a whole."""
    items = np.flatnonzero((cases != MISSING).any(axis=0) | (given != MISSING).any(axis=0))
    cases = cases[:, items]
    rows = distinct_rows(np.ones((1, 1)) if covariates is None else covariates, given[:, items])
    added = np.append(np.count_nonzero(cases != MISSING, axis=1), 0)
    known = np.add.outer(np.count_nonzero(rows.answers != MISSING, axis=1), added)
    effort = affordable_effort(fit, len(items), known, known)
    integrator = integrator_for(fit, items, effort)

    def estimate(answers: Array, own: Array) -> Estimate:
        joint = np.ascontiguousarray(np.where(cases[:, None] == MISSING, answers, cases[:, None]))
        if covariates is None:
            return integrator.event(joint, answers, population(fit), pooled=True)
        return integrator.event(joint, answers, own, pooled=False)

    return summarise(estimate, rows, effort.draws, options.level)[:, rows.positions]


PROBABILITY = Prediction(
    name="probability",
    description="The probability that `all`, `any` and `none` hold together, given `given` and a "
    "row's answers to other items. With no rows, for the fitted respondents as a whole.",
    row=ProbabilityRow,
    compute=probability,
    numbered=respondents_in,
    question=ProbabilityQuestion,
)
