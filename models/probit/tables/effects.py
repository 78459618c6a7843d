"""The table `effects`: how much each covariate moves each item's probability."""

import itertools
from collections.abc import Iterator

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field

from models.probit.estimates import ProbitFit, some_respondents
from models.problem import mean_draw, once_per_fit
from models.table import IntervalOptions, Table
from sampler.diagnostics.intervals import interval
from sampler.diagnostics.series import at_most
from sampler.probit.results.averages import AVERAGED_DRAWS, Contrast, Products, average_effects
from sampler.protocol import Array
from tabular.formula.columns import Columns
from tabular.formula.factors import Categories, Factor


class EffectRow(BaseModel):
    item: str
    term: str
    mean: float = Field(
        description="The change in probability, averaged over the respondents: from 0 to 1 for a "
        "0/1 term, from the first level for a category, and per unit for any other term"
    )
    lower: float = Field(description="The credible interval's lower end")
    upper: float = Field(description="The credible interval's upper end")


def effects(fit: ProbitFit, options: IntervalOptions) -> pd.DataFrame:
    terms, draws = _effect_draws(fit)
    lower, upper = interval(draws, options.level, options.interval)
    return pd.DataFrame(
        {
            "item": pd.array([item for item in fit.problem.items for _ in terms], dtype="str"),
            "term": pd.array(terms * len(fit.problem.items), dtype="str"),
            "mean": draws.mean(axis=0).ravel(),
            "lower": lower.ravel(),
            "upper": upper.ravel(),
        }
    )


@once_per_fit
def _effect_draws(fit: ProbitFit) -> tuple[list[str], Array]:
    """The names of the effects, and their draws: (draws, items, effects)."""
    problem, layout = fit.problem, fit.problem.layout
    if problem.design is None:
        return [], np.empty((1, layout.items, 0))
    encoder, rows = problem.design.encoder, some_respondents(fit)
    columns = Columns(problem.predictors.take(rows), np.arange(len(rows)))
    names, contrasts = [], []
    values: list[Array] = []
    positions: dict[str, range] = {}
    for key, factor in encoder.factors.items():
        own = factor.encode(columns, False)
        positions[key] = range(len(values), len(values) + own.shape[1])
        values += list(own.T)
        for labels, contrast in _contrasts(factor, own, positions[key], problem.terms):
            names += labels
            contrasts.append(contrast)
    recipes = [
        recipe
        for block in encoder.blocks
        for recipe in itertools.product(
            *(positions[key][key in block.reduced :] for key in block.factors)
        )
    ]
    coefficients = at_most(layout.coefficients(fit.pooled), AVERAGED_DRAWS).astype(float)
    design = Products(problem.covariates[rows], values, recipes)
    mean = layout.coefficients(mean_draw(fit))
    return names, average_effects(coefficients, mean, design, contrasts)


def _contrasts(
    factor: Factor, values: Array, positions: range, terms: list[str]
) -> Iterator[tuple[list[str], Contrast]]:
    labels = factor.labels(False)
    if isinstance(factor, Categories):
        # With no intercept the first level has a term too, and the others are labelled like it.
        labels = labels[1:] if labels[0] in terms else factor.labels(True)
        yield labels, Contrast(positions[1:], positions[0], is_discrete=True)
    else:
        for label, position, column in zip(labels, positions, values.T, strict=True):
            is_flag = bool(((column == 0) | (column == 1)).all())
            yield [label], Contrast(range(position, position + 1), None, is_flag)


EFFECTS = Table(
    name="effects",
    description="Each covariate's average marginal effect on each item's probability.",
    row=EffectRow,
    compute=effects,
    options=IntervalOptions,
)
