"""The table `checks`: the survey beside surveys simulated from the posterior."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field

from models.probit.estimates import ProbitFit
from models.problem import once_per_fit
from models.table import LevelOptions, Table
from sampler.diagnostics.intervals import interval
from sampler.diagnostics.series import evenly_spaced
from sampler.probit.results.replicates import Tallies, surprise, tally_replicates
from sampler.protocol import Array

_SURVEYS = 200
_WORST_PAIRS = 10
_SPARSE_TAIL = 0.01  # of the respondents
# A clear misfit is beyond chance, even among thousands of pairs, and large enough to matter.
_CLEAR_SURPRISE = 4.5
_CLEAR_RATIO = 1.1


class CheckRow(BaseModel):
    statistic: str = Field(description="What is counted: respondents with these picks")
    observed: float = Field(description="The count in the data")
    expected: float = Field(description="Its mean over surveys simulated from the posterior")
    lower: float = Field(description="The lower end of the simulated counts' interval")
    upper: float = Field(description="The upper end of the simulated counts' interval")
    p_value: float = Field(
        description="The share of simulated counts above the observed one, ties counting half. "
        "Near 0 or 1 is a misfit"
    )


@dataclass(frozen=True, eq=False)
class Check:
    statistic: str
    counts: Array  # in the real survey, and then in each simulated one
    is_tail: bool = False

    @property
    def observed(self) -> int:
        return int(self.counts[0])

    @property
    def expected(self) -> float:
        return float(self.counts[1:].mean())

    @property
    def surprise(self) -> float:
        return float(surprise(self.counts))

    @property
    def is_misfit(self) -> bool:
        smaller, larger = sorted([self.observed, self.expected])
        return larger > _CLEAR_RATIO * smaller and abs(self.surprise) > _CLEAR_SURPRISE


def checks(fit: ProbitFit, options: LevelOptions) -> pd.DataFrame:
    found = [*pick_checks(fit), *pair_checks(fit)]
    counts = np.column_stack([check.counts for check in found]).astype(float)
    observed, simulated = counts[0], counts[1:]
    lower, upper = interval(simulated, options.level, "eti")
    return pd.DataFrame(
        {
            "statistic": [check.statistic for check in found],
            "observed": observed,
            "expected": simulated.mean(axis=0),
            "lower": lower,
            "upper": upper,
            "p_value": (1 + np.sign(simulated - observed).mean(axis=0)) / 2,
        }
    )


@once_per_fit
def pick_checks(fit: ProbitFit) -> list[Check]:
    """Respondents by their number of picks, from 0. In the sparse tail, by that number or more."""
    exactly = _tallies(fit).picks
    at_least = exactly[:, ::-1].cumsum(axis=1)[:, ::-1]
    expected = at_least[1:].mean(axis=0)
    tail = int(np.count_nonzero(expected >= _SPARSE_TAIL * expected[0]))
    end = int(np.count_nonzero((at_least[0] > 0) | (expected >= 0.5)))
    return [
        *(Check(f"{picks} pick{'s' * (picks != 1)}", exactly[:, picks]) for picks in range(tail)),
        *(Check(f"{picks} or more picks", at_least[:, picks], True) for picks in range(tail, end)),
    ]


@once_per_fit
def pair_checks(fit: ProbitFit) -> list[Check]:
    """Respondents who picked both of two items, for the pairs that fit worst, worst first."""
    both, items = _tallies(fit).pairs, fit.problem.items
    first, second = fit.problem.layout.pairs
    worst = np.argsort(-np.abs(surprise(both)), kind="stable")[:_WORST_PAIRS]
    return [
        Check(f"both {items[first[pair]]} and {items[second[pair]]}", both[:, pair])
        for pair in worst
    ]


@once_per_fit
def _tallies(fit: ProbitFit) -> Tallies:
    problem = fit.problem
    draws = evenly_spaced(fit.pooled, _SURVEYS)
    return tally_replicates(problem.layout, draws, problem.answers, problem.covariates)


CHECKS = Table(
    name="checks",
    description="Posterior predictive checks: picks per respondent, and the worst-fitting pairs.",
    row=CheckRow,
    compute=checks,
    options=LevelOptions,
)
