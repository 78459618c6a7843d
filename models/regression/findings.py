"""A regression's report: its findings in sentences, and the figures and tables that follow."""

from collections.abc import Iterator

import numpy as np

from models.regression.plots import PLOTS, clearest_coefficients, fitted_values
from models.reporting.checks import deviations
from models.reporting.outline import SUMMARY, Listing, Outline, Source, excludes_zero, records
from report.text import counted, estimate, joined, named
from tabular.formula.design import INTERCEPT

_MOST_COEFFICIENTS = 5
_ENTANGLED = 0.95


def findings(source: Source) -> Iterator[str]:
    yield _fit(source)
    yield from _coefficients(source)
    for sigma in records(source.table("summary").query("kind == 'sigma'")):
        yield (
            "The standard deviation of the errors, sigma, is "
            f"{estimate(sigma.mean, sigma.lower, sigma.upper)}."
        )
    for pair in records(source.table("correlations")[:1]):
        if abs(pair.mean) > _ENTANGLED:
            yield (
                f"The data can hardly tell {named(pair.parameter)} from {named(pair.parameter2)}: "
                f"their draws have a correlation of {pair.mean:.3f}."
            )
    yield _checks(source)


def _fit(source: Source) -> str:
    problem = source.fit.problem
    response = problem.response
    sentence = f"{named(source.model['formula'])} was fitted to {counted(len(response), 'row')}"
    total = np.sum((response - response.mean()) ** 2)
    left = np.sum((response - fitted_values(source, slice(None))) ** 2)
    if not problem.design.encoder.predictors or not left < total:
        return f"{sentence}."
    return (
        f"{sentence}, in which it accounts for {1 - left / total:.1%} of the variance of "
        f"{named(problem.response_name)}."
    )


def _coefficients(source: Source) -> Iterator[str]:
    table = source.table("summary").iloc[clearest_coefficients(source)]
    slopes = table[table["term"] != INTERCEPT]
    if len(slopes) > _MOST_COEFFICIENTS:
        yield (
            f"The 95% interval excludes 0 for {excludes_zero(slopes).sum():,} of the "
            f"{len(slopes):,} coefficients other than the intercept. The clearest follow."
        )
    shown = (table if slopes.empty else slopes)[:_MOST_COEFFICIENTS]
    for row, is_clear in zip(records(shown), excludes_zero(shown), strict=True):
        sign = f"clearly {'positive' if row.lower > 0 else 'negative'}"
        yield (
            f"The coefficient of {named(row.term)} is {estimate(row.mean, row.lower, row.upper)}: "
            f"{sign if is_clear else 'not clearly different from 0'}."
        )


def _checks(source: Source) -> str:
    table = source.table("checks").dropna()
    outside = table["statistic"][np.abs(deviations(table)) > 1]
    if outside.empty:
        return f"The data look like the model's own in all {len(table)} predictive checks."
    return (
        f"The data fall outside the model's 95% range in {len(outside)} of {len(table)} "
        f"predictive checks: {joined(outside, 10)}."
    )


OUTLINE = Outline(
    "Regression", findings, PLOTS, (SUMMARY, Listing("correlations", rows=10), Listing("checks"))
)
