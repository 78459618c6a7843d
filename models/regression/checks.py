"""Whether the data look like data that the model would make."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field

from models.problem import mean_draw, once_per_fit
from models.regression.families import Bernoulli, Family, Gaussian, Ordinal
from models.regression.problem import RegressionFit, RegressionProblem
from models.table import LevelOptions, Table
from sampler.diagnostics.series import at_most
from sampler.protocol import Array
from sampler.regression.replication import Tally, describe
from tabular.messages import Note

_OF_RESPONSE = ("mean", "sd", "min", "max", "skew")
_OF_RESIDUALS = ("sd", "min", "max", "skew", "kurtosis")
_BLOCK_CELLS = 2**17
_CELLS, _FEWEST_DRAWS, _MOST_DRAWS = 20_000_000, 100, 2000
_CHANCES = np.array([0, 0.01, 0.05, *np.arange(1, 10) / 10, 0.95, 0.99, 1])
_FEWEST_IN_A_BIN = 10

# A note needs a misfit that chance does not reach, and that is large enough to matter.
_REVIEWED_DRAWS, _REVIEWED_ROWS = 50, 5000
_DEVIATIONS = 4
_LEAST_DISPERSION, _LEAST_SHARE = 1.3, 0.04


class Check(BaseModel):
    statistic: str = Field(description="Of the response, or of the residuals in units of sigma")
    observed: float | None = Field(
        description="In the data; if it depends on the parameters, the posterior mean"
    )
    expected: float | None = Field(description="The mean over replicated data")
    lower: float | None
    upper: float | None
    p_value: float | None = Field(
        description="The share of replicates larger than observed, with ties counted half. "
        "Near 0 or 1 is a misfit"
    )


class _Comparison(NamedTuple):
    """A statistic under each draw."""

    observed: Array
    replicated: Array


def _replicates(
    problem: RegressionProblem, draws: Array, positions: Array
) -> Iterator[tuple[Family, Array, Array]]:
    """For each block of rows: its distribution, its responses, and new ones under each draw."""
    generator, height = np.random.default_rng(0), max(_BLOCK_CELLS // len(draws), 1)
    for block in np.split(positions, range(height, len(positions), height)):
        family = problem.predictive(draws, block)
        yield family, problem.response[block], family.rvs(generator)[:, 0]


@np.errstate(all="ignore")
def _compare(problem: RegressionProblem, draws: Array, positions: Array) -> dict[str, _Comparison]:
    response = problem.response[positions]
    new = Tally(len(draws), float(response.mean()))
    residuals = Tally(len(draws)), Tally(len(draws))
    sums: dict[str, Array] = {}
    for family, values, replicated in _replicates(problem, draws, positions):
        new.add(replicated)
        if isinstance(family, Gaussian):
            for tally, each in zip(residuals, (values, replicated[:, None]), strict=True):
                tally.add(family.errors(each)[:, 0])
        else:
            for name, parts in _discrete_sums(problem, family, values, replicated):
                sums[name] = sums.get(name, 0) + np.array(np.broadcast_arrays(*parts), float)
    names = ("mean",) if problem.spec.family == "bernoulli" else _OF_RESPONSE
    old, statistics = describe(response), new.statistics()
    found = {name: _Comparison(old[name], statistics[name]) for name in names}
    if not problem.observed.is_discrete:
        pair = [tally.statistics() for tally in residuals]
        return found | {
            f"residual_{name}": _Comparison(pair[0][name], pair[1][name]) for name in _OF_RESIDUALS
        }
    for name, (observed, replicated, counts) in sums.items():
        if not name.startswith("calibration") or counts.mean() >= _FEWEST_IN_A_BIN:
            found[name] = _Comparison(*(np.array([observed, replicated]) / counts)[:, counts > 0])
    return found


def _discrete_sums(
    problem: RegressionProblem, family: Family, values: Array, replicated: Array
) -> Iterator[tuple[str, tuple[Array, Array, Array | int]]]:
    """Each statistic is an average: its sum in the data, its sum when replicated, and its count."""
    if isinstance(family, Ordinal):
        for code, level in enumerate(problem.levels):
            sums = (values == code).sum(), (replicated == code).sum(axis=1)
            yield f"share[{level}]", (*sums, len(values))
        return
    means = family.mean()[:, 0]
    if problem.spec.family != "bernoulli":
        yield "zeros", ((values == 0).sum(), (replicated == 0).sum(axis=1), len(values))
        variances = family.var()[:, 0]
        weights = np.where(variances > 0, 1 / variances, 0)
        old, new = (np.vecdot((each - means) ** 2, weights) for each in (values, replicated))
        yield "dispersion", (old, new, (variances > 0).sum(axis=1))
    if isinstance(family, Bernoulli):
        # Each draw bins the rows by its own chances. Their posterior means have seen the answers.
        width = len(_CHANCES) - 1
        bins = np.searchsorted(_CHANCES[1:-1], family.chance[:, 0])
        bins += width * np.arange(len(bins))[:, None]
        old, new, counts = (
            np.bincount(bins.ravel(), np.broadcast_to(each, bins.shape).ravel(), width * len(bins))
            for each in (values, replicated, family.trials)
        )
        for at in range(width):
            name = f"calibration[{_CHANCES[at]:g}, {_CHANCES[at + 1]:g}]"
            yield name, (old[at::width], new[at::width], counts[at::width])


@once_per_fit
def _comparisons(fit: RegressionFit) -> dict[str, _Comparison]:
    rows = len(fit.problem.response)
    draws = at_most(fit.pooled, min(max(_CELLS // rows, _FEWEST_DRAWS), _MOST_DRAWS))
    return _compare(fit.problem, draws, np.arange(rows))


@np.errstate(invalid="ignore")
def _checks(fit: RegressionFit, options: LevelOptions) -> pd.DataFrame:
    tails = [(1 - options.level) / 2, (1 + options.level) / 2]
    rows = [
        (
            name,
            observed.mean(),
            replicated.mean(),
            *np.quantile(replicated, tails),
            np.heaviside(replicated - observed, 0.5).mean(),
        )
        for name, (observed, replicated) in _comparisons(fit).items()
    ]
    return pd.DataFrame(rows, columns=list(Check.model_fields)).replace([np.inf, -np.inf], np.nan)


def review(fit: RegressionFit) -> list[Note]:
    """Say so if the family is clearly the wrong one."""
    if fit.problem.spec.family in ("student_t", "ordinal"):
        return []
    messages = _normality(fit) if fit.problem.spec.family == "gaussian" else _discrete_misfits(fit)
    return [Note(code="misfit", message=message) for message in messages]


def _normality(fit: RegressionFit) -> Iterator[str]:
    problem = fit.problem
    fitted = problem.distribution(mean_draw(fit)[None], problem.inputs).mean()[0, 0]
    shape = describe(problem.response - fitted)
    skew, kurtosis, rows = shape["skew"].item(), shape["kurtosis"].item(), len(problem.response)
    if abs(skew) > max(4 * (6 / rows) ** 0.5, 0.5) or kurtosis > max(8 * (24 / rows) ** 0.5, 1):
        yield (
            f"The residuals are not normal: their skew is {skew:.2g} and their excess kurtosis "
            f"{kurtosis:.2g}. Intervals for new observations may mislead. Look for outliers, "
            "transform the response, or choose another family, such as student_t."
        )


def _discrete_misfits(fit: RegressionFit) -> Iterator[str]:
    problem, draws = fit.problem, at_most(fit.pooled, _REVIEWED_DRAWS)
    if len(draws) < _REVIEWED_DRAWS:
        return
    clear = {
        name: (float(observed.mean()), float(replicated.mean()))
        for name, (observed, replicated) in _compare(
            problem, draws, problem.observed.sample(_REVIEWED_ROWS)
        ).items()
        if abs((observed - replicated).mean()) > _DEVIATIONS * replicated.std()
    }
    observed, expected = clear.get("dispersion", (0, 0))
    if observed > _LEAST_DISPERSION * expected:
        advice = "Use negative_binomial, or add" if problem.spec.family == "poisson" else "Add"
        yield (
            f"The response is overdispersed: it varies {observed / expected:.3g} times as much as "
            f"the model allows, so the intervals are too narrow. {advice} a group term for what "
            "the rows share, or for each row."
        )
    observed, expected = clear.get("zeros", (0, 0))
    if abs(observed - expected) > _LEAST_SHARE:
        yield (
            f"The response is 0 in {observed:.0%} of the rows, where the model expects "
            f"{expected:.0%}. Choose another family, or model whether it is 0 on its own."
        )
    bins = [each for name, each in clear.items() if name.startswith("calibration")]
    observed, expected = max(bins, key=lambda each: abs(each[0] - each[1]), default=(0, 0))
    if abs(observed - expected) > _LEAST_SHARE and "dispersion" not in clear:
        yield (
            f"The probabilities are not calibrated: where the model expects {expected:.0%} to be "
            f"yes, {observed:.0%} are. Add a curve or an interaction, or try the other link."
        )


CHECKS = Table(
    name="checks",
    description="Posterior predictive checks of the response, and of what its family assumes.",
    row=Check,
    compute=_checks,
    options=LevelOptions,
)
