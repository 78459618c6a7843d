"""A probit's figures."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from models.evaluation.priors import prior_findings
from models.reporting.checks import CHECKS_PLOT
from models.reporting.outline import Picture, Plot, Source, first_of, interval_of, is_clear, records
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
from report.text import joined
from tabular.messages import InputError, listed
from tabular.spec import free_name

_MOST_BARS = 40
_MOST_PAIRS = 12
_MOST_POINTS = 1500
_MOST_COMPONENTS = 30
_MOST_SETS = 6
_CLEAR_P_VALUE = 0.01
_MOST_ITEMS = 0.75


def clear_pairs(source: Source) -> pd.DataFrame:
    """The correlations that stand out from chance, and not because of the prior."""
    table = source.table("correlations")
    summary = source.table("summary")
    doubtful = summary[summary["parameter"].isin(prior_findings(source.fit)["parameter"])]
    pairs = table.set_index(["item", "item2"]).index
    return table[is_clear(table) & ~pairs.isin(doubtful.set_index(["item", "item2"]).index)]


def clear_clusters(source: Source) -> pd.DataFrame:
    """The table `clusters`, with 0 for an item that goes clearly with none of its cluster."""
    table, together = source.table("clusters"), clear_pairs(source).query("mean > 0")
    cluster = table.set_index("item")["cluster"]
    inside = together[together["item"].map(cluster) == together["item2"].map(cluster)]
    table = table.assign(is_loose=~table["item"].isin([*inside["item"], *inside["item2"]]))
    table = table.sort_values(["cluster", "is_loose"], kind="stable")
    return table.assign(cluster=table["cluster"].mask(table["is_loose"], 0))


def tied_attributes(source: Source) -> pd.DataFrame:
    """For each of the first two components, the attribute that follows it best, if one does."""
    table = source.table("attributes")
    clear = table[(table["component"] <= 2) & (table["p_value"] < _CLEAR_P_VALUE)]
    return clear.sort_values(["component", "p_value"]).drop_duplicates("component")


def among(source: Source, clause: str, spell: Callable[[str], str] | None = None) -> str:
    """A sentence about correlations, which hold only once the covariates are allowed for."""
    names = [(spell or source.short)(each.name) for each in source.fit.problem.observed.predictors]
    if names:
        return f"Among people of the same {joined(names, 6)}, {clause}"
    return clause[0].upper() + clause[1:]


def _subtitle(source: Source) -> str:
    return among(source, " ").rstrip(", ")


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
    caption = (
        "One point for each item, with its 95% interval, which should touch the dashed line. "
        "Each item has its own coefficients, so even a poor model tends to pass this."
    )
    return Picture(Grid([panel]), caption)


def _top_correlations(source: Source) -> Picture:
    table, short = source.table("correlations"), source.short
    shown = table[:_MOST_PAIRS].sort_values("mean", ascending=False, kind="stable")
    labels = [f"{short(row.item)}\n{short(row.item2)}" for row in records(shown)]
    means = shown["mean"].to_numpy()
    group = RowGroup(labels, means, [f"{mean:z.2f}" for mean in means], interval_of(shown))
    caption = "Posterior means and 95% intervals. "
    caption += among(source, "two items above 0 tend to be picked together.")
    if len(table) > 1:
        caption += " Of many unrelated pairs, up to one in twenty has an interval that misses 0."
    caption += first_of(len(shown), len(table), "pairs, the strongest")
    return Picture(RowChart([group], "Latent correlation"), caption, _subtitle(source))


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
        "A component above the Kaiser line explains more than one item's worth, which chance alone "
        "gives to some."
    )
    caption += first_of(len(shown), len(table), "components")
    return Picture(Grid([panel]), caption, _subtitle(source))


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
    if source.fit.problem.observed.predictors:
        caption += (
            " Both ignore the covariates, so they can differ from the posterior even in sign."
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


def _heatmap(source: Source) -> Picture:
    pairs, clusters = source.table("correlations"), clear_clusters(source)
    items = pd.Index(clusters["item"])
    first, second = (items.get_indexer(pd.Index(pairs[name])) for name in ("item", "item2"))
    matrix = np.eye(len(items))
    matrix[first, second] = matrix[second, first] = pairs["mean"].to_numpy()
    chart = Heatmap(list(map(source.short, items)), matrix, clusters["cluster"].to_numpy())
    caption = "Posterior mean latent correlations, with similar items side by side. "
    if clear_pairs(source).empty:
        caption += "No pair stands out from chance, so the colours may be noise."
    else:
        caption += among(source, "blue pairs tend to be picked together, and red pairs apart.")
        caption += " Each cluster is outlined." * bool(clusters["cluster"].any())
    return Picture(chart, caption, _subtitle(source))


def _map(source: Source) -> Picture:
    loadings = source.table("loadings")
    leading = loadings[loadings["component"] <= 2]
    items = list(leading["item"].unique())
    labels = list(map(source.short, items))
    places, lower, upper = (
        leading[name].to_numpy(float).reshape(2, -1).T for name in ("loading", "lower", "upper")
    )
    first, second = (_axis_label(source, number) for number in (1, 2))
    attribute, colours = _colouring(source, items)
    chart = Map(labels, places, lower, upper, (first, second), colours, attribute)
    caption = (
        "Each item's weight in the two strongest patterns in the answers; the crosses are "
        "95% intervals. "
    )
    if clear_pairs(source).empty:
        caption += "No pair of items stands out from chance, so the places may be noise."
    else:
        caption += among(
            source,
            "items that lie far out in the same direction tend to be picked together. The map "
            "says little about items near the centre.",
        )
    if chart.is_crowded:
        caption += " Where there is no room for every name, the outer items are named first."
    return Picture(chart, caption, _subtitle(source))


def _axis_label(source: Source, component: int) -> str:
    share = source.table("components")["share"][component - 1]
    label = f"Component {component} ({share:.0%} of the variance)"
    loadings = source.table("loadings").query("component == @component")
    for row in records(tied_attributes(source).query("component == @component")):
        return (
            f"{label}: {'higher' if row.correlation > 0 else 'lower'} {source.short(row.attribute)}"
        )
    if (loadings["lower"] > 0).mean() >= _MOST_ITEMS:
        return f"{label}: picking many items"
    return label


def _colouring(source: Source, items: list[str]) -> tuple[str | None, Values]:
    """The attribute's name, or None for clusters, and each item's value."""
    given = source.model["item_attributes"]
    cluster = free_name("cluster", given)
    if source.colour in (None, cluster):
        return None, clear_clusters(source).set_index("item")["cluster"][items].to_numpy()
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


PLOTS = (
    Plot("rates", "How often each item is picked", _rates),
    Plot("top-correlations", "The strongest correlations", _top_correlations, has_pairs),
    Plot("heatmap", "Which items go together", _heatmap, has_pairs),
    Plot("map", "The map of the items", _map, has_pairs),
    Plot("scree", "How many dimensions matter", _scree, has_pairs),
    Plot("estimators", "Simpler estimators against the posterior", _estimators, has_pairs),
    Plot("reach", "The sets that reach the most people", _reach),
    Plot("fit", "Observed and implied rates", _fit),
    CHECKS_PLOT,
)
