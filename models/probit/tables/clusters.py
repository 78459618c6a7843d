"""The table `clusters`: groups of items that are picked together."""

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field

from models.probit.estimates import ProbitFit, mean_components
from models.probit.item_names import names_at
from models.problem import mean_draw
from models.table import Options, Table
from sampler.diagnostics.series import at_most
from sampler.probit.results.clusters import cluster_items

_CLUSTERED_DRAWS = 200


class ClusterOptions(Options):
    clusters: int | None = Field(
        None, ge=1, description="How many clusters. Default: one for each eigenvalue above 1"
    )


class ClusterRow(BaseModel):
    item: str
    cluster: int = Field(description="Its number, from 1")
    order: int = Field(description="The item's place, from 1, with similar items side by side")
    stability: float = Field(
        description="The mean overlap (Jaccard) of the item's cluster with its cluster in a "
        "single draw: 1 if they are always the same"
    )


def clusters(fit: ProbitFit, options: ClusterOptions) -> pd.DataFrame:
    layout = fit.problem.layout
    count = options.clusters or max(1, int(mean_components(fit).kaiser.sum()))
    draws = layout.correlations(at_most(fit.pooled, _CLUSTERED_DRAWS))
    labels, order, stability = cluster_items(layout.correlations(mean_draw(fit)), draws, count)
    return pd.DataFrame(
        {
            "item": names_at(fit.problem.items, order),
            "cluster": labels[order] + 1,
            "order": np.arange(1, layout.items + 1),
            "stability": stability[order],
        }
    )


CLUSTERS = Table(
    name="clusters",
    description="Groups of items that go together, in the order of the heat map.",
    row=ClusterRow,
    compute=clusters,
    options=ClusterOptions,
)
