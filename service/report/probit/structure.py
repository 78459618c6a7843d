"""The two figures of a market's structure: the heat map and the map."""

import numpy as np
import pandas as pd

from service.report.charts import Heatmap, Map, Values
from service.report.outline import Picture, Source
from tabular.messages import InputError, listed
from tabular.spec import free_name


def heatmap(source: Source) -> Picture:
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


def item_map(source: Source) -> Picture:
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
    given = source.job.model["item_attributes"]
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
