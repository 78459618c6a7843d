"""A probit's report: its findings in sentences, and which figures and tables go with them."""

from collections.abc import Iterator

from models.probit.plots import PLOTS, clearest_first, has_effects, has_pairs
from models.reporting.outline import SUMMARY, Listing, Outline, Source, excludes_zero, records
from report.text import counted, estimate, joined, named

_CLEAR_P_VALUE = 0.01
_STABLE = 0.7
_MOST_EFFECTS = 3


def findings(source: Source) -> Iterator[str]:
    yield _rates(source)
    if has_pairs(source):
        yield from _pairs(source)
        yield from _clusters(source)
        yield _components(source)
    if has_effects(source):
        yield from _effects(source)
    yield _reach(source)
    if not any(code.startswith("misfit") for code in source.note_codes):
        yield "Surveys simulated from the model show no clear misfit."


def _rates(source: Source) -> str:
    rates = records(source.table("rates").sort_values("observed", ascending=False, kind="stable"))
    most, least = (f"{named(row.item)} ({row.observed:.1%})" for row in (rates[0], rates[-1]))
    size = counted(len(source.fit.problem.answers), "respondent")
    if len(rates) == 1:
        return f"The survey has {size} and one item, {most}."
    return (
        f"The survey has {size} and {len(rates):,} items. "
        f"The most picked is {most}, and the least {least}."
    )


def _pairs(source: Source) -> Iterator[str]:
    table = source.table("correlations")
    clear = table[excludes_zero(table)]
    if clear.empty:
        yield "No two items are clearly related: every correlation's 95% interval includes 0."
        return
    together, apart = clear[clear["lower"] > 0], clear[clear["upper"] < 0]
    for pairs, relation in ((together, "go together"), (apart, "are picked apart")):
        for row in records(pairs[:1]):
            yield (
                f"{named(row.item)} and {named(row.item2)} {relation}"
                f"{' most strongly' * (len(pairs) > 1)}, with a latent correlation of "
                f"{estimate(row.mean, row.lower, row.upper)}."
            )
    if len(table) > 1:
        yield (
            f"Of {len(table):,} pairs, the 95% interval is wholly above 0 for {len(together):,} "
            f"and wholly below 0 for {len(apart):,}."
        )


def _clusters(source: Source) -> Iterator[str]:
    table = source.table("clusters")
    groups = [group for _, group in table.groupby("cluster")]
    if len(groups) == 1:
        return
    sentence = f"The items fall into {len(groups)} clusters"
    stable = [each for each in groups if len(each) > 1 and each["stability"].mean() >= _STABLE]
    if stable:
        best = max(stable, key=lambda group: group["stability"].mean())
        yield f"{sentence}. The most stable holds {joined(map(named, best['item']))}."
    else:
        yield f"{sentence}, but no group of them holds together from draw to draw."


def _components(source: Source) -> str:
    table, attributes = source.table("components"), source.table("attributes")
    sentence = f"The first component holds {table['share'][0]:.0%} of the latent variance"
    if (kept := int(table["kaiser"].sum())) > 1:
        share = table["cumulative_share"][kept - 1]
        sentence += f", and the {kept} above the Kaiser line hold {share:.0%}"
    clear = attributes[(attributes["component"] <= 2) & (attributes["p_value"] < _CLEAR_P_VALUE)]
    for row in records(clear.sort_values(["component", "p_value"]).drop_duplicates("component")):
        sentence += (
            f". Component {row.component} is tied to the items' {named(row.attribute)} "
            f"(correlation {row.correlation:.2f})"
        )
    return f"{sentence}."


def _effects(source: Source) -> Iterator[str]:
    table = source.table("effects")
    clear = clearest_first(table[excludes_zero(table)])
    if clear.empty:
        yield "No covariate has a clear effect: every effect's 95% interval includes 0."
    for row in records(clear.drop_duplicates("term")[:_MOST_EFFECTS]):
        yield (
            f"The clearest effect of {named(row.term)} is on {named(row.item)}: a change in "
            f"percentage points of {estimate(100 * row.mean, 100 * row.lower, 100 * row.upper)}."
        )


def _reach(source: Source) -> str:
    best, *others = records(source.table("reach"))
    sentence = (
        f"{named(best.items)} reaches {best.reach:.1%} of respondents "
        f"(95% interval {best.lower:.1%} to {best.upper:.1%})"
    )
    if not others:
        return f"{sentence}."
    compared = "any set of its size" if best.exhaustive else "the sets that a greedy search found"
    return f"{sentence}, the most of {compared}. It is the best in {best.prob_best:.0%} of draws."


OUTLINE = Outline(
    "Multivariate probit",
    findings,
    PLOTS,
    listings=(
        Listing("rates", rows=300),
        Listing("correlations", "item item2 mean lower upper pearson tetrachoric n_both"),
        Listing("clusters", "item cluster stability", 300),
        Listing("components", rows=10),
        Listing("attributes", options={"components": 2}),
        Listing("effects", rows=60),
        Listing("reach", "items reach lower upper observed prob_best"),
        Listing("checks", rows=60),
        SUMMARY._replace(rows=25),
    ),
    printed=(
        Listing("rates", rows=30),
        Listing("correlations", "item item2 mean lower upper n_both", 15),
    ),
)
