"""The table `groups`: each level's own effects."""

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field

from models.regression.problem import RegressionFit
from models.table import IntervalOptions, Table
from sampler.diagnostics.summaries import interval, moments


class GroupRow(BaseModel):
    group: str = Field(description="What stands after the bar of the group term")
    level: str
    term: str
    n: int = Field(description="How many rows the level has in the fit")
    mean: float = Field(description="How far the level departs from the term's coefficient")
    sd: float | None
    lower: float = Field(description="The credible interval's lower end")
    upper: float = Field(description="The credible interval's upper end")


def _groups(fit: RegressionFit, options: IntervalOptions) -> pd.DataFrame:
    problem = fit.problem
    rows = [
        (term.grouping.name, level, name, count)
        for term in problem.design.group_terms
        for level, count in zip(term.grouping.levels, np.bincount(term.codes), strict=True)
        for name in term.encoder.terms
    ]
    types = {"group": "str", "level": "str", "term": "str", "n": "int64"}
    table = pd.DataFrame(rows, columns=list(types)).astype(types)
    effects = fit.pooled[:, len(problem.labels) :]
    lower, upper = interval(effects, options.level, options.interval)
    mean, sd, _ = moments(effects[None])
    return table.assign(mean=mean, sd=sd, lower=lower, upper=upper)


GROUPS = Table(
    name="groups",
    description="Each level's effects in each group term. Empty if the formula has none.",
    row=GroupRow,
    compute=_groups,
    options=IntervalOptions,
    stored=True,
)
