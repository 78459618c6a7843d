"""A probit's report: its findings in sentences, and which figures and tables go with them."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from models.coefficient_prior import Scales
from models.probit.plots import (
    PLOTS,
    among,
    clear_clusters,
    clear_pairs,
    has_pairs,
    tied_attributes,
)
from models.reporting.outline import SUMMARY, Listing, Outline, Source, records
from report.text import counted, estimate, joined, named

_STABLE = 0.7
_MOST_CLUSTERS, _MOST_MEMBERS = 16, 12
_OPPOSITE = 0.1  # the least size of a plain correlation whose other sign is worth a sentence


def _findings(source: Source) -> Iterator[str]:
    yield _rates(source)
    if has_pairs(source):
        yield from _pairs(source)
    if len(source.table("correlations")) > 1 and len(clear_pairs(source)):
        yield from _clusters(source)
        yield _components(source)
    if has_pairs(source):
        yield _reach(source)


def _rates(source: Source) -> str:
    table, count = source.table("rates"), len(source.fit.problem.observed)
    whose = " of those who answered" * bool((table["answered"] < count).any())

    def picked(rate: float) -> str:
        names = table["item"][table["observed"] == rate]
        each = "each " * (len(names) > 1)
        return f"{'are' if each else 'is'} {joined(map(named, names), 3)} ({each}{rate:.1%}{whose})"

    sentence = f"The survey has {counted(count, 'respondent')} and {counted(len(table), 'item')}."
    most, least = table["observed"].max(), table["observed"].min()
    if most == least:
        return f"{sentence} {'Each' if len(table) > 1 else 'It'} was picked by {most:.1%}{whose}."
    return f"{sentence} The most picked {picked(most)}, and the least {picked(least)}."


def _pairs(source: Source) -> Iterator[str]:
    table, clear = source.table("correlations"), clear_pairs(source)
    together, apart = clear[clear["mean"] > 0], clear[clear["mean"] < 0]
    if clear.empty:
        yield among(source, "the data shows no two items to be clearly related.", named)
    for pairs, relation in ((together, "go together"), (apart, "are picked apart")):
        for row in records(pairs[:1]):
            clause = (
                f"{named(row.item)} and {named(row.item2)} {relation}"
                f"{' most strongly' * (len(pairs) > 1)}, with a latent correlation of "
                f"{estimate(row.mean, row.lower, row.upper)}."
            )
            yield among(source, clause, named) + _overall(source, row)
    above, below = (table["lower"] > 0).sum(), (table["upper"] < 0).sum()
    if len(table) > 1 and above + below:
        yield (
            f"Of {len(table):,} pairs, the 95% interval is wholly above 0 for {above:,} and wholly "
            f"below 0 for {below:,}. Allowing for chance among so many, {len(clear):,} "
            f"{'is' if len(clear) == 1 else 'are'} clear."
        )


def _overall(source: Source, row: Any) -> str:
    """Covariates can turn a pair's sign, which a reader who knows the plain counts must be told."""
    is_turned = pd.notna(row.tetrachoric) and row.tetrachoric * row.mean < 0
    if not (
        source.fit.problem.observed.predictors and is_turned and abs(row.tetrachoric) > _OPPOSITE
    ):
        return ""
    relation = "go together" if row.tetrachoric > 0 else "are picked apart"
    return f" Over all respondents they {relation}, with a correlation of {row.tetrachoric:.2f}."


def _has_clusters(source: Source) -> bool:
    return has_pairs(source) and bool(clear_clusters(source)["cluster"].any())


def _clusters(source: Source) -> Iterator[str]:
    groups = list(clear_clusters(source).query("cluster > 0").groupby("cluster"))
    for number, group in groups[:_MOST_CLUSTERS]:
        clause = f"cluster {number} holds {joined(map(named, group['item']), _MOST_MEMBERS)}."
        doubt = " Its members change from draw to draw." * bool(group["stability"].mean() < _STABLE)
        yield among(source, clause, named) + doubt
    if len(groups) > _MOST_CLUSTERS:
        yield f"The table `clusters` has {len(groups) - _MOST_CLUSTERS:,} more."


def _components(source: Source) -> str:
    table = source.table("components")
    clause = f"the first component holds {table['share'][0]:.0%} of the latent variance"
    if (kept := int(table["kaiser"].sum())) > 1:
        share = table["cumulative_share"][kept - 1]
        clause += f", and the {kept} above the Kaiser line hold {share:.0%}"
    for row in records(tied_attributes(source)):
        clause += (
            f". Component {row.component} is tied to the items' {named(row.attribute)} "
            f"(correlation {row.correlation:.2f})"
        )
    return among(source, f"{clause}.", named)


def _reach(source: Source) -> str:
    best, *others = records(source.table("reach"))
    sentence = (
        f"{named(best.items)} reaches {best.reach:.1%} of respondents "
        f"(95% interval {best.lower:.1%} to {best.upper:.1%})"
    )
    if not others:
        return f"{sentence}."
    compared = "any set of its size" if best.exhaustive else "the sets that a greedy search found"
    return (
        f"{sentence}, the most of {compared}. It is the best in {best.prob_best:.0%} of draws. "
        "A set that is picked as the best tends to do less well among new people."
    )


def _checks(source: Source) -> Iterator[str]:
    if not has_pairs(source):
        return  # one item's rate always fits
    subjects = {
        "the number of picks per respondent": {"misfit_no_picks", "misfit_picks"},
        "how often each pair is picked": {"misfit_pairs"},
    }
    failed = [words for words, codes in subjects.items() if codes & set(source.note_codes)]
    if failed:
        yield f"Simulated surveys differ clearly from the data in {joined(failed)}."
    if passed := [words for words in subjects if words not in failed]:
        yield f"Simulated surveys do not clearly differ from the data in {joined(passed)}."


def _priors(source: Source) -> Iterator[str]:
    prior, items = source.model["prior"], len(source.fit.problem.observed.names)
    yield _coefficient_prior(prior, has_covariates=bool(source.fit.problem.observed.predictors))
    if items == 1:
        return
    if prior["df"] == items + 1 and not isinstance(prior["scale"], list):
        yield "Each correlation, taken alone, is as likely anywhere between −1 and 1."
    else:
        scale = "the request's scale matrix" if isinstance(prior["scale"], list) else "a mean of 0"
        yield (
            f"The correlations are those of an inverse-Wishart prior with {prior['df']:g} degrees "
            f"of freedom and {scale}. The more degrees of freedom, the firmer it is."
        )


def _coefficient_prior(prior: dict[str, Any], *, has_covariates: bool) -> str:
    mean, variance = (
        f"{value:g}" if isinstance(value, int | float) else "as in the request"
        for value in (prior["beta_mean"], prior["beta_variance"])
    )
    start = f"On the probit scale, each item's coefficients have a normal prior with mean {mean}"
    if prior["beta_variance"] is None:
        scales = Scales()
        spread = f"{start}. Its standard deviation is {scales.intercept} for the intercept"
        if not has_covariates:
            return f"{spread}, which allows nearly any rate."
        return (
            f"{spread} at the covariates' means, 1 for the effect of one standard deviation of a "
            f"number, and {scales.difference} for the difference between two levels."
        )
    units = "in the data's units" if prior["units"] == "data" else "centred and scaled"
    sentence = f"{start} and variance {variance}" + f", for covariates {units}" * has_covariates
    if prior["form"] == "edwards_allenby":
        return (
            f"{sentence}. As in Edwards and Allenby's model, that is before each item's utility "
            "is scaled to a variance of 1, so it is not the prior of the numbers shown here."
        )
    return f"{sentence}."


OUTLINE = Outline(
    "Multivariate probit",
    _findings,
    PLOTS,
    listings=(
        Listing("rates", rows=300),
        Listing("correlations", "item item2 mean lower upper pearson tetrachoric n_both"),
        Listing("clusters", "item cluster stability", 300, applies=_has_clusters),
        Listing("components", rows=10),
        Listing("attributes", options={"components": 2}),
        Listing("reach", "items reach lower upper observed prob_best"),
        Listing("checks", rows=60),
        SUMMARY._replace(rows=25),
    ),
    checks=_checks,
    priors=_priors,
    printed=(
        Listing("rates", rows=30),
        Listing("correlations", "item item2 mean lower upper n_both", 15),
    ),
)
