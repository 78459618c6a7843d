"""The survey beside surveys simulated from the posterior: the table `checks`, and its notes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field

from models.probit.estimates import ProbitFit, pairwise
from models.problem import once_per_fit
from models.table import LevelOptions, Table
from sampler.diagnostics.series import at_most, evenly_spaced
from sampler.diagnostics.summaries import interval
from sampler.probit.results.simulate import ReplicateCounts, count_replicates, surprise
from sampler.protocol import Array
from tabular.messages import Note

_SURVEYS = 200
_WORST_PAIRS = 10
_SPARSE_TAIL = 0.01  # of the respondents
# A clear misfit is beyond chance, even among thousands of pairs, and large enough to matter.
_CLEAR_SURPRISE = 4.5
_CLEAR_RATIO = 1.1
_ROUNDING = 1e-8
_LITTLE_VARIANCE = 0.03  # of a latent, left once the others are known
_SEE = "See the table `checks`."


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
def _tallies(fit: ProbitFit) -> ReplicateCounts:
    problem = fit.problem
    draws = evenly_spaced(fit.pooled, _SURVEYS)
    return count_replicates(problem.layout, draws, problem.answers, problem.covariates)


CHECKS = Table(
    name="checks",
    description="Posterior predictive checks: picks per respondent, and the worst-fitting pairs.",
    row=CheckRow,
    compute=checks,
    options=LevelOptions,
)


def review(fit: ProbitFit) -> list[Note]:
    checks = _pick_misfits, _pair_misfits, _indefinite_tetrachorics, _near_singularity
    return [note for check in checks for note in check(fit)]


def _pick_misfits(fit: ProbitFit) -> list[Note]:
    nothing, *others = pick_checks(fit)
    respondents = len(fit.problem.answers)
    notes = []
    if nothing.is_misfit:
        message = (
            f"The model expects {nothing.expected / respondents:.1%} of respondents to pick "
            f"nothing, but {nothing.observed / respondents:.1%} did."
        )
        if nothing.observed == 0:
            message += (
                " If the data holds only people who picked something, the correlations are "
                "probably lower here than among people at large."
            )
        notes.append(Note(code="misfit_no_picks", message=f"{message} {_SEE}"))
    if misfits := [check for check in others if check.is_misfit]:
        # Too few at 0 picks must show as too many just above, so a misfit tail is the real news.
        tails = [check for check in misfits if check.is_tail]
        worst = max(tails or misfits, key=lambda check: abs(check.surprise))
        message = f"The number of picks per respondent does not fit: {_contrast(worst)}. {_SEE}"
        notes.append(Note(code="misfit_picks", message=message))
    return notes


def _pair_misfits(fit: ProbitFit) -> list[Note]:
    if not (misfits := [check for check in pair_checks(fit) if check.is_misfit]):
        return []
    message = f"Not every pair of items fits. At worst, {_contrast(misfits[0])}. {_SEE}"
    return [Note(code="misfit_pairs", message=message)]


def _contrast(check: Check) -> str:
    expected = f"{check.expected:,.0f}" if check.expected >= 10 else f"{check.expected:.2f}"
    return (
        f"the model expects {expected} respondents with {check.statistic}, "
        f"and the data has {check.observed:,}"
    )


def _indefinite_tetrachorics(fit: ProbitFit) -> list[Note]:
    layout, correlations = fit.problem.layout, pairwise(fit).tetrachoric
    if np.isnan(correlations).any():
        return []
    matrix = layout.matrices(np.append(np.zeros(layout.coefficient_count), correlations))
    if (smallest := np.linalg.eigvalsh(matrix)[0]) > _ROUNDING:
        return []
    message = (
        f"The pairwise tetrachoric matrix is not positive definite (smallest eigenvalue "
        f"{smallest:.2g}), so no population has all of those correlations at once. "
        "Use the posterior `mean`, which is always a valid correlation matrix."
    )
    return [Note(code="tetrachoric_not_positive_definite", message=message)]


def _near_singularity(fit: ProbitFit) -> list[Note]:
    if fit.problem.layout.terms == 1 or fit.problem.posterior.prior.is_identified:
        return []
    values, vectors = np.linalg.eigh(fit.problem.layout.matrices(at_most(fit.pooled, 16)))
    precisions = (vectors**2 / np.maximum(values, _ROUNDING)[:, None]).sum(axis=-1)
    if np.median(1 / precisions) > _LITTLE_VARIANCE:
        return []
    message = (
        "The correlation matrix is nearly singular: most items' latents follow from the others'. "
        "With several covariates and few respondents `edwards_allenby` does this by itself, which "
        "exaggerates the correlations and makes the chains very slow. Unless the items really are "
        "near copies, refit with the default prior."
    )
    return [Note(code="near_singular", message=message)]
