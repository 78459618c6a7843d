"""A regression's report: its findings in sentences, and the figures and tables that follow."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from models.evaluation.priors import prior_findings
from models.regression.named_priors import named_prior
from models.regression.plots import PLOTS, coefficient_rows, fitted_values
from models.reporting.checks import deviations
from models.reporting.outline import SUMMARY, Listing, Outline, Source, records
from report.text import counted, estimate, joined, named
from tabular.formula.design import INTERCEPT

_ENTANGLED = 0.95
_MOST_PARAMETERS, _MOST_PRIORS = 8, 20
# By a parameter's kind.
_MEANINGS = {
    "sigma": "the scale of the errors",
    "nu": "the errors' degrees of freedom",
    "shape": "for which a smaller value means more spread than a Poisson's",
    "group_sd": "the standard deviation between the groups",
    "group_correlation": "the correlation of those two effects among the groups",
}
_PRIORS = {
    "flat": "a flat prior, under which every value is as likely as any other",
    "jeffreys": "Jeffreys' prior, under which every order of magnitude is as likely as any other",
    "symmetric_slope": "a prior under which every angle of the line is about as likely",
}


def _findings(source: Source) -> Iterator[str]:
    yield _fit(source)
    table = source.table("summary")
    table = table[~table["parameter"].isin(prior_findings(source.fit)["parameter"])]
    if not source.fit.problem.observed.predictors:
        for row in records(table[table["parameter"] == INTERCEPT]):
            yield f"The intercept is {estimate(row.mean, row.lower, row.upper)}."
    for row in records(table[table["kind"].isin(_MEANINGS)][:_MOST_PARAMETERS]):
        value = estimate(row.mean, row.lower, row.upper)
        yield f"{named(row.parameter)}, {_MEANINGS[row.kind]}, is {value}."
    slopes = set(table["term"][table["kind"] == "group_sd"]) - {INTERCEPT}
    varying = table[(table["kind"] == "coefficient") & table["term"].isin(slopes)]
    for row in records(varying[:_MOST_PARAMETERS]):
        yield (
            f"Over all groups, seen or not, the coefficient of {named(row.term)} averages "
            f"{estimate(row.mean, row.lower, row.upper)}."
        )
    yield from _entangled(source)


def _fit(source: Source) -> str:
    observed = source.fit.problem.observed
    sentence = (
        f"{named(source.model['formula'])} was fitted to {counted(len(observed), 'observation')}."
    )
    if observed.is_discrete or not observed.predictors:
        return sentence
    response = observed.responses[0]
    total = np.sum((response - response.mean()) ** 2)
    left = np.sum((response - fitted_values(source, np.arange(len(observed)))) ** 2)
    if not left < total:
        return sentence
    return (
        f"{sentence} Among them it accounts for {1 - left / total:.1%} of the variance of "
        f"{named(source.outcome(None))}."
    )


def _entangled(source: Source) -> Iterator[str]:
    """Only of different predictors: one's own terms are tied by the choice of its origin."""
    predictors = source.fit.problem.observed.predictors
    users = {
        row.parameter: {each.name for each in predictors if row.term in each.terms}
        for row in records(coefficient_rows(source))
    }
    table = source.table("correlations")
    for pair in records(table[table["mean"].abs() > _ENTANGLED]):
        first, second = users.get(pair.parameter), users.get(pair.parameter2)
        if first and second and not first & second:
            yield (
                f"The data can hardly tell {named(pair.parameter)} from {named(pair.parameter2)}: "
                f"their draws have a correlation of {pair.mean:.3f}."
            )
            return


def _checks(source: Source) -> Iterator[str]:
    table = source.table("checks").dropna()
    outside = table["statistic"][np.abs(deviations(table)) > 1]
    sentence = f"Of {len(table)} statistics of all the rows taken together (the figure `checks`), "
    if outside.empty:
        yield sentence + "each lies within the 95% range of data simulated from the model."
    else:
        yield (
            f"{sentence}{len(outside)} {'lies' if len(outside) == 1 else 'lie'} outside the 95% "
            f"range of data simulated from the model: {joined(map(named, outside), 10)}."
        )


def _priors(source: Source) -> Iterator[str]:
    priors = dict(source.model["priors"])
    others = priors.pop("*", None)
    for key, prior in list(priors.items())[:_MOST_PRIORS]:
        yield f"{named(key)} has {_in_words(prior)}."
    if len(priors) > _MOST_PRIORS:
        yield f"The request at the end has {len(priors) - _MOST_PRIORS:,} more priors."
    if not set(coefficient_rows(source)["parameter"]) <= set(priors):
        default = (
            "the default prior: a normal one that follows its term's scale, and doubts only very "
            "large effects"
        )
        subject = "Any other coefficient" if set(priors) - {"sigma"} else "Each coefficient"
        yield f"{subject} has {_in_words(others) if others else default}."


def _in_words(prior: str | dict[str, Any]) -> str:
    given: dict[str, Any] = {"dist": prior} if isinstance(prior, str) else prior
    lower, upper = [given.get("lower")], [given.get("upper")]
    if (text := given.get("dist")) is None:
        words = f"a prior with the log-density {named(given['log_density'])}"
    else:
        words = _PRIORS.get(text.strip(), f"the prior {named(text)}")
        if text.strip() not in _PRIORS and "lkj" not in text:
            built = named_prior(text, "The prior")
            lower, upper = [*lower, built.lower], [*upper, built.upper]
            if built.normal:
                words = "a normal prior with mean {:g} and standard deviation {:g}".format(
                    *built.normal
                )
    limits = [
        f"{side} {tightest(bounds):g}"
        for side, tightest, ends in (("below", max, lower), ("above", min, upper))
        if (bounds := [end for end in ends if end is not None and np.isfinite(end)])
    ]
    return f"{words}, with no value allowed {' or '.join(limits)}" if limits else words


OUTLINE = Outline(
    "Regression",
    _findings,
    PLOTS,
    listings=(SUMMARY, Listing("correlations", rows=10), Listing("checks")),
    checks=_checks,
    priors=_priors,
)
