"""The table `reach` (TURF): the sets of items from which most respondents pick at least one."""

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field

from models.probit.answers import check_items, names_at
from models.probit.estimates import ProbitFit, population
from models.probit.problem import ProbitProblem
from models.table import IntervalOptions, Table
from sampler.diagnostics.summaries import interval
from sampler.probit.results.reach import (
    Shortlist,
    bootstrap_reach,
    completed_surveys,
    observed_reach,
    shortlist_sets,
)
from sampler.probit.results.simulate import simulate_population
from sampler.protocol import Array
from tabular.messages import InputError, listed

_RUNNERS_UP = 90  # kept beyond `top`, as they may be best in some draws
_SEARCHED_RESPONDENTS = 2**16
_TIE = 1e-12


class ReachOptions(IntervalOptions):
    size: int = Field(
        3,
        ge=1,
        le=50,
        description="Items in a set. By default 3, or all of them if there are fewer",
    )
    top: int = Field(10, ge=1, le=200, description="How many of the best sets to show")
    include: list[str] = Field(
        [], description="Items that every set must have. Repeat it, or separate them by commas"
    )
    exclude: list[str] = Field(
        [], description="Items that no set may have. Repeat it, or separate them by commas"
    )


class ReachRow(BaseModel):
    rank: int = Field(description="From 1, by `reach`")
    items: str = Field(description="The set's items, joined by ` + `")
    reach: float = Field(description="The share of people who pick at least one of them")
    lower: float = Field(description="The credible interval's lower end")
    upper: float = Field(description="The credible interval's upper end")
    observed: float | None = Field(
        description="The share who did, of the respondents who answered all of these items"
    )
    prob_best: float = Field(
        description=f"The posterior probability of being best, among the leading `top` + "
        f"{_RUNNERS_UP} sets"
    )
    exhaustive: bool = Field(description="Whether every set was tried, or a greedy search was used")


def reach(fit: ProbitFit, options: ReachOptions) -> pd.DataFrame:
    problem = fit.problem
    include, exclude = _constraints(problem, options)
    generator = np.random.default_rng(0)
    surveys = completed_surveys(problem.posterior, fit.pooled, generator)
    sets, is_exhaustive = _shortlist(problem.items, surveys, include, exclude, options)
    simulated = simulate_population(problem.layout, fit.pooled, population(fit), generator)
    means, draws = bootstrap_reach(surveys, simulated, sets, generator)
    best = np.argsort(-means, kind="stable")[: options.top]
    observed = observed_reach(problem.answers, sets[best])
    constants = [item for item in include if item in problem.constant_items]
    if any(problem.constant_items[item] for item in constants):  # everybody picked it
        means[:] = draws[:] = observed[:] = 1
    is_best = draws >= draws.max(axis=0) - _TIE
    lower, upper = interval(draws[best].T, options.level, options.interval)
    members = [{*names_at(problem.items, items), *constants} for items in sets[best]]
    return pd.DataFrame(
        {
            "rank": np.arange(1, len(best) + 1),
            "items": [" + ".join(filter(each.__contains__, problem.all_items)) for each in members],
            "reach": means[best],
            "lower": lower,
            "upper": upper,
            "observed": observed,
            "prob_best": (is_best / is_best.sum(axis=0)).mean(axis=1)[best],
            "exhaustive": is_exhaustive,
        }
    )


def _constraints(problem: ProbitProblem, options: ReachOptions) -> tuple[list[str], list[str]]:
    include = _named_items(problem, "include", options.include)
    exclude = _named_items(problem, "exclude", options.exclude)
    if both := [item for item in include if item in exclude]:
        raise InputError(f"`include` and `exclude` both name {listed(both)}. Keep it in one.")
    if len(include) > options.size:
        raise InputError(
            f"`include` names {len(include)} items, but `size` is {options.size}. Raise `size`."
        )
    if not include and set(exclude) >= set(problem.items):
        raise InputError("`exclude` leaves no item to choose from. Exclude fewer.")
    available = len(problem.all_items) - len(exclude)
    if "size" in options.model_fields_set and options.size > available:
        raise InputError(
            f"`size` is {options.size}, but the items to choose from are {available}. Lower `size`."
        )
    return include, exclude


def _named_items(problem: ProbitProblem, field: str, values: list[str]) -> list[str]:
    """A value that is an item's name stays whole, commas and all."""
    parts = (
        part.strip()
        for value in values
        for part in ([value] if value.strip() in problem.answered else value.split(","))
    )
    names = list(dict.fromkeys(filter(None, parts)))
    check_items(problem.all_items, field, names)
    return names


def _shortlist(
    items: list[str], surveys: Array, include: list[str], exclude: list[str], options: ReachOptions
) -> Shortlist:
    included = np.flatnonzero([item in include for item in items])
    candidates = np.flatnonzero([item not in include and item not in exclude for item in items])
    respondents = min(surveys.shape[1], _SEARCHED_RESPONDENTS)
    picked = surveys[: _SEARCHED_RESPONDENTS // respondents, :respondents].reshape(-1, len(items))
    picked = np.pad(picked, [(0, -len(picked) % 64), (0, 0)]).T.copy()
    extra = min(options.size - len(include), len(candidates))
    return shortlist_sets(picked, included, candidates, extra, options.top + _RUNNERS_UP)


REACH = Table(
    name="reach",
    description="The sets of a given size that reach the most respondents (TURF).",
    row=ReachRow,
    compute=reach,
    options=ReachOptions,
    needs_data=True,
)
