"""A probit's figures."""

import numpy as np
import pandas as pd

from models.reporting.checks import CHECKS_PLOT
from models.reporting.outline import Picture, Plot, Source, first_of, interval_of, records
from report.charts import (
    BLUE,
    GREY,
    ORANGE,
    Grid,
    Heatmap,
    Line,
    Map,
    Panel,
    Points,
    ReferenceLine,
    RowChart,
    RowGroup,
    Values,
)
from report.text import as_precise_as
from tabular.messages import InputError, listed
from tabular.spec import free_name

_MOST_BARS = 40
_MOST_PAIRS = 12
_MOST_POINTS = 1500
_MOST_COMPONENTS = 30
_MOST_SETS = 6
_MOST_TERMS = 6
_MOST_EFFECTS = 48


def _rates(source: Source) -> Picture:
    table = source.table("rates")
    shown = table.sort_values("observed", ascending=False, kind="stable")[:_MOST_BARS]
    group = RowGroup(
        [source.short(item) for item in shown["item"]],
        100 * shown["observed"].to_numpy(),
        [f"{rate:.1%}" for rate in shown["observed"]],
        interval_of(shown, 100),
    )
    caption = "Bars are the observed rates, and lines the model's 95% intervals."
    caption += first_of(len(shown), len(table), "items, the most picked")
    return Picture(RowChart([group], "Picked by (%)", "bars"), caption)


def _fit(source: Source) -> Picture:
    table = source.table("rates")
    observed, implied = (100 * table[name].to_numpy() for name in ("observed", "implied"))
    marks = ReferenceLine(slope=1), Points(observed, implied, interval=interval_of(table, 100))
    panel = Panel(marks, "", "Observed rate (%)", "Implied by the model (%)", (0,), (0,))
    caption = "One point for each item, with its 95% interval. A good fit lies on the dashed line."
    return Picture(Grid([panel]), caption)


def _top_correlations(source: Source) -> Picture:
    table, short = source.table("correlations"), source.short
    shown = table[:_MOST_PAIRS].sort_values("mean", ascending=False, kind="stable")
    labels = [f"{short(row.item)}\n{short(row.item2)}" for row in records(shown)]
    means = shown["mean"].to_numpy()
    group = RowGroup(labels, means, [f"{mean:z.2f}" for mean in means], interval_of(shown))
    caption = (
        "Posterior means and 95% intervals. Above 0, the two items tend to be picked together."
    )
    caption += first_of(len(shown), len(table), "pairs, the strongest")
    return Picture(RowChart([group], "Latent correlation"), caption)


def _scree(source: Source) -> Picture:
    table = source.table("components")
    shown = table[:_MOST_COMPONENTS]
    x, y = shown["component"].to_numpy(), shown["eigenvalue"].to_numpy()
    marks = (
        ReferenceLine(1, label="Kaiser line"),
        Line(x, y, GREY, width=0.6),
        Points(x, y, label="Eigenvalue", interval=interval_of(shown)),
    )
    panel = Panel(marks, "", "Component", "Eigenvalue", y_includes=(0,), has_whole_x=True)
    caption = (
        "The variance along each principal component of the correlations, with its 95% interval. "
        "A component above the Kaiser line explains more than one item's worth."
    )
    return Picture(Grid([panel]), caption + first_of(len(shown), len(table), "components"))


def _estimators(source: Source) -> Picture:
    table = source.table("correlations")
    shown = table[:: -(-len(table) // _MOST_POINTS)]
    means, values = shown["mean"].to_numpy(), shown[["pearson", "tetrachoric"]].to_numpy(float)
    everything = np.r_[0, means, values.ravel()]
    shared = np.nanmin(everything), np.nanmax(everything)
    panels = [
        Panel(
            (ReferenceLine(slope=1), Points(means, column, colour, is_faint=len(shown) > 60)),
            title,
            "Posterior mean",
            x_includes=shared,
            y_includes=shared,
        )
        for column, title, colour in zip(
            values.T, ("Pearson", "Pairwise tetrachoric"), (ORANGE, BLUE), strict=True
        )
    ]
    caption = (
        "One point for each pair; on the dashed line, the estimator agrees with the posterior. "
        "Pearson's correlation of yes/no answers is pulled towards 0, and a pairwise tetrachoric "
        "is noisy for rare items."
    )
    caption += first_of(len(shown), len(table), "pairs, from strong to weak")
    return Picture(Grid(panels, columns=2, height=150), caption)


def _reach(source: Source) -> Picture:
    shown = source.table("reach")[:_MOST_SETS]
    labels = [source.short.within(items, 100).replace(" + ", "\n+ ") for items in shown["items"]]
    reach = shown["reach"].to_numpy()
    group = RowGroup(labels, 100 * reach, [f"{x:.1%}" for x in reach], interval_of(shown, 100))
    caption = "The share who pick at least one item of each set, with its 95% interval."
    if not shown["exhaustive"].all():
        caption += " The sets were found by a greedy search, which may miss a better one."
    return Picture(RowChart([group], "Reach (%)", shows_zero=False), caption)


def clearest_first(effects: pd.DataFrame) -> pd.DataFrame:
    """By distance from 0 in interval widths, which does not depend on a term's units."""
    clarity = effects["mean"].abs() / (effects["upper"] - effects["lower"])
    return effects.iloc[np.argsort(-clarity.to_numpy(), kind="stable")]


def _effects(source: Source) -> Picture:
    table = clearest_first(source.table("effects"))
    terms = table["term"].unique()[:_MOST_TERMS]
    groups = []
    for term in terms:
        shown = table[table["term"] == term][: _MOST_EFFECTS // len(terms)]
        shown = shown.sort_values("mean", ascending=False, kind="stable")
        means, interval = 100 * shown["mean"].to_numpy(), interval_of(shown, 100)
        labels = [source.short(item) for item in shown["item"]]
        figures = list(map(as_precise_as, means, *interval))
        groups.append(RowGroup(labels, means, figures, interval, source.short.within(term)))
    caption = (
        "The average change in each item's probability, with its 95% interval: per unit of a "
        "number, or from the first level of a category."
    )
    count = sum(len(group.labels) for group in groups)
    caption += first_of(count, len(table), "effects, the clearest")
    return Picture(RowChart(groups, "Change in percentage points"), caption)


def _heatmap(source: Source) -> Picture:
    clusters, pairs = source.table("clusters"), source.table("correlations")
    items = pd.Index(clusters["item"])
    first, second = (items.get_indexer(pd.Index(pairs[name])) for name in ("item", "item2"))
    matrix = np.eye(len(items))
    matrix[first, second] = matrix[second, first] = pairs["mean"].to_numpy()
    chart = Heatmap(list(map(source.short, items)), matrix, clusters["cluster"].to_numpy())
    caption = (
        "Posterior mean latent correlations, with similar items side by side and each cluster "
        "outlined. Blue pairs tend to be picked together, and red pairs apart."
    )
    return Picture(chart, caption)


def _map(source: Source) -> Picture:
    loadings = source.table("loadings")
    leading = loadings[loadings["component"] <= 2]
    items = list(leading["item"].unique())
    places, lower, upper = (
        leading[name].to_numpy(float).reshape(2, -1).T for name in ("loading", "lower", "upper")
    )
    first, second = (
        f"Component {number} ({share:.0%} of the variance)"
        for number, share in enumerate(source.table("components")["share"][:2], start=1)
    )
    attribute, colours = _colouring(source, items)
    chart = Map(
        list(map(source.short, items)), places, lower, upper, (first, second), colours, attribute
    )
    caption = (
        "Each item's loadings on the first two components; the crosses are 95% intervals. "
        "Items that lie close together are picked by the same people."
    )
    if chart.is_crowded:
        caption += " Where there is no room for every name, the outer items are named first."
    return Picture(chart, caption)


def _colouring(source: Source, items: list[str]) -> tuple[str | None, Values]:
    """The attribute's name, or None for clusters, and each item's value."""
    given = source.model["item_attributes"]
    cluster = free_name("cluster", given)
    if source.colour in (None, cluster):
        return None, source.table("clusters").set_index("item")["cluster"][items].to_numpy()
    if source.colour == "rate":
        return "rate", source.table("rates").set_index("item")["observed"][items].to_numpy(float)
    if source.colour in given:
        values = [given[source.colour].get(item, np.nan) for item in items]
        return source.short(str(source.colour)), np.array(values, float)
    raise InputError(
        f"The map cannot be coloured by {source.colour!r}. "
        f"`colour` is one of {listed([cluster, 'rate', *given], 30)}."
    )


def has_pairs(source: Source) -> bool:
    return len(source.table("correlations")) > 0


def has_effects(source: Source) -> bool:
    return source.fit.problem.design is not None and len(source.table("effects")) > 0


PLOTS = (
    Plot("rates", "How often each item is picked", _rates),
    Plot("top-correlations", "The strongest correlations", _top_correlations, has_pairs),
    Plot("heatmap", "Which items go together", _heatmap, has_pairs),
    Plot("map", "The map of the items", _map, has_pairs),
    Plot("scree", "How many dimensions matter", _scree, has_pairs),
    Plot("estimators", "Simpler estimators against the posterior", _estimators, has_pairs),
    Plot("effects", "What the covariates change", _effects, has_effects),
    Plot("reach", "The sets that reach the most people", _reach),
    Plot("fit", "Observed and implied rates", _fit),
    CHECKS_PLOT,
)
