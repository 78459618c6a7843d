"""The table `effects`: how much each covariate moves each item's probability."""

import itertools
from collections.abc import Iterator

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field

from analysis.formula.design import Encoder
from analysis.memo import once_per_fit
from analysis.probit.estimates import ProbitFit, mean_draw, population
from analysis.table import IntervalOptions, Table
from sampler.diagnostics.intervals import interval
from sampler.probit.results.averages import AVERAGED_DRAWS, Contrast, average_effect
from sampler.probit.results.subsets import at_most
from sampler.protocol import Array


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
    """The terms that have an effect of their own, and its draws: (draws, items, terms)."""
    problem, layout = fit.problem, fit.problem.layout
    if problem.design is None:
        return [], np.empty((1, layout.items, 0))
    products = _products(problem.design.encoder)
    contrasts = list(_contrasts(problem.design.encoder, problem.covariates, products))
    coefficients = at_most(layout.coefficients(fit.pooled), AVERAGED_DRAWS).astype(float)
    mean = layout.coefficients(mean_draw(fit))
    draws = np.empty((len(coefficients), layout.items, len(contrasts)))
    for index, contrast in enumerate(contrasts):
        draws[..., index] = average_effect(coefficients, mean, population(fit), contrast, products)
    return [problem.terms[contrast.raised] for contrast in contrasts], draws


def _labels(encoder: Encoder) -> list[tuple[str, ...]]:
    """The factors' labels that each column multiplies. The intercept has none."""
    return [
        labels
        for block in encoder.blocks
        for labels in itertools.product(
            *(encoder.factors[key].labels(key in block.reduced) for key in block.factors)
        )
    ]


def _products(encoder: Encoder) -> dict[int, list[int]]:
    """The interactions whose factors are all columns too."""
    labels = _labels(encoder)
    plain = {parts[0]: column for column, parts in enumerate(labels) if len(parts) == 1}
    return {
        column: [plain[part] for part in parts]
        for column, parts in enumerate(labels)
        if len(parts) > 1 and plain.keys() >= set(parts)
    }


def _contrasts(
    encoder: Encoder, covariates: Array, products: dict[int, list[int]]
) -> Iterator[Contrast]:
    own = [column for column, parts in enumerate(_labels(encoder)) if parts]
    for _, group in itertools.groupby(own, encoder.groups.__getitem__):
        columns = [column for column in group if column not in products]
        values = covariates[:, columns]
        totals = values.sum(axis=1)
        if ((values == 0) | (values == 1)).all() and (totals <= 1).all():
            # With no intercept, a category's first level has a column too.
            baseline = columns[0] if len(columns) > 1 and totals.all() else None
            yield from (Contrast(c, columns, baseline, True) for c in columns if c != baseline)
        else:
            yield from (Contrast(column, [column], None, False) for column in columns)


EFFECTS = Table(
    name="effects",
    description="Each covariate's average marginal effect on each item's probability.",
    row=EffectRow,
    compute=effects,
    options=IntervalOptions,
)
