"""Whether the defaults recover known parameters from ordinary small surveys, through HTTP."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from benchmarks import datasets
from benchmarks.figure import Figure
from benchmarks.harness import embedded, timed
from tests.support.server import Server

# Respondents, items, covariates, and how many surveys of that shape.
_SHAPES = [
    (60, 5, 0, 60),
    (60, 10, 3, 10),
    (60, 25, 6, 3),
    (100, 5, 6, 20),
    (150, 15, 6, 4),
    (200, 12, 3, 8),
    (300, 8, 5, 12),
    (400, 25, 0, 4),
    (1000, 5, 2, 30),
    (1000, 25, 6, 2),
]


def _survey(
    generator: np.random.Generator, rows: int, items: int, covariates: int
) -> tuple[pd.DataFrame, dict[str, float]]:
    """Two factors, rates from 50% down to 3%, and as the first covariate a category of 5%."""
    region = generator.permutation(np.arange(rows) * 20 // rows).clip(max=7)
    columns: dict[str, Any] = {"region": np.array([*"cbbbbbba"])[region]} if covariates else {}
    columns |= {f"x{at}": generator.standard_normal(rows) for at in range(1, covariates)}
    frame = pd.DataFrame(columns, index=range(rows))
    design = pd.get_dummies(frame, drop_first=True, dtype=float) if covariates else frame
    terms = [f"region[T.{name[-1]}]" if name.startswith("region") else name for name in design]
    slopes = generator.normal(0, 0.35, (items, len(terms)))
    intercepts = ndtri(np.geomspace(0.5, 0.03, items))
    loadings = generator.uniform([-0.2, -0.5], [0.75, 0.5], (items, 2))
    correlations = loadings @ loadings.T
    np.fill_diagonal(correlations, 1)
    errors = generator.multivariate_normal(np.zeros(items), correlations, rows)
    names = [f"item{at}" for at in range(items)]
    picks = pd.DataFrame(intercepts + design.to_numpy() @ slopes.T + errors > 0, columns=names)
    truth = {}
    for at, name in enumerate(names):
        coefficients = zip(["Intercept", *terms], [intercepts[at], *slopes[at]], strict=True)
        truth |= {f"beta[{name}, {term}]": value for term, value in coefficients}
        truth |= {f"rho[{name}, {other}]": correlations[at, to] for to, other in enumerate(names)}
    return picks.astype(int).join(frame), truth


def _fit(server: Server, frame: pd.DataFrame, covariates: list[str]) -> tuple[float, Any]:
    model = {"kind": "probit", "covariates": " + ".join(covariates) or None}
    dataset = server.client.upload(frame.to_csv(index=False))
    return timed(server.client.fit, {"dataset": dataset, "model": model, "sampling": {"seed": 1}})


def _recovery(server: Server, rows: int, items: int, covariates: int, surveys: int) -> Figure:
    generator = np.random.default_rng([rows, items, covariates])
    summaries, seconds, succeeded = [], [], 0
    for _ in range(surveys):
        frame, truth = _survey(generator, rows, items, covariates)
        spent, job = _fit(server, frame, list(frame)[items:])
        summary = pd.DataFrame(server.client.table(job, "summary"))
        summaries.append(summary.assign(truth=summary.parameter.map(truth.__getitem__)))
        seconds.append(spent)
        succeeded += job["status"] == "succeeded"
    found = pd.concat(summaries).eval("covers = (lower <= truth) & (truth <= upper)")
    by_kind = (100 * found.groupby("kind").covers.mean()).to_dict()
    error = np.sqrt((found.query("kind == 'correlation'").eval("mean - truth") ** 2).mean())
    detail = (
        "coefficients {coefficient:.1f}%, correlations {correlation:.1f}%".format(**by_kind)
        + f" with an error of {error:.2f}; {succeeded} of {surveys} succeeded"
        + f", the slowest in {max(seconds):.1f} s"
    )
    name = f"{rows:,} × {items} + {covariates}: 95% intervals cover"
    return Figure(name, 100 * found.covers.mean(), "%", at_least=93, detail=detail)


def run() -> Iterator[Figure]:
    with embedded() as server:
        for shape in _SHAPES:
            yield _recovery(server, *shape)
        if datasets.has_reference_data():
            plots = datasets.eucalypts()
            spent, job = _fit(server, plots.frame(), list(plots.covariates))
            yield Figure("Eucalypts, 458 × 12 + 7", spent, "s", at_most=20, detail=job["status"])
