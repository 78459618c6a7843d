"""The report of a job that ignores the response: what its prior expects, beside the data."""

import numpy as np

from models.evaluation.draws import blocks
from models.reporting.outline import Picture, Plot, Source, first_of
from report.charts import PALE, RED, SKY, Band, Grid, Line, Mark, Panel, RowChart, RowGroup, Values
from report.page import Section
from sampler.diagnostics.series import at_most

_DATA_SETS, _ROWS = 200, 1000
_MOST_ITEMS = 40
_PERCENTILES = np.linspace(1, 99, 50)

SECTION = Section(
    "findings",
    "Findings",
    [
        "This job ignores the response. Everything here describes the prior, and nothing is a "
        "finding about the data.",
        "A sound prior allows data like yours, and rules out what is absurd. Judge it by what you "
        "knew beforehand, and do not tune it to match the data.",
    ],
)


def _expectations(source: Source) -> Picture:
    fit, observed = source.fit, source.fit.problem.observed
    rows, draws = observed.sample(_ROWS), at_most(fit.pooled, _DATA_SETS).astype(float)
    responses, generator = observed.at(rows)[:_MOST_ITEMS], np.random.default_rng(0)
    simulated = np.concatenate(
        [
            fit.problem.predictive(draws[at], rows).rvs(random_state=generator)[:, :_MOST_ITEMS]
            for at in blocks(len(draws), len(observed.names) * len(rows))
        ]
    )
    draw = _shares if observed.is_binary else _percentiles
    chart, caption, _ = draw(source, responses, simulated)
    return Picture(chart, caption + first_of(len(rows), len(observed), "rows, chosen at random"))


def _shares(source: Source, responses: Values, simulated: Values) -> Picture:
    names, is_answered = source.fit.problem.observed.names, ~np.isnan(responses)
    answered = np.maximum(is_answered.sum(axis=1), 1)
    shares = 100 * np.nansum(responses, axis=1) / answered
    expected = 100 * (simulated * is_answered).sum(axis=2) / answered
    lower, upper = np.percentile(expected, [5, 95], axis=0)
    labels = [source.short(name) for name in names[:_MOST_ITEMS]]
    group = RowGroup(labels, shares, [f"{share:.0f}%" for share in shares], (lower, upper))
    caption = (
        "Each dot is the share of yeses in the data. Its line holds that share in 90% of the data "
        "sets simulated from the prior."
    )
    caption += first_of(len(labels), len(names), "items")
    return Picture(RowChart([group], "Share of yeses (%)"), caption)


def _percentiles(source: Source, responses: Values, simulated: Values) -> Picture:
    each = np.percentile(simulated[:, 0], _PERCENTILES, axis=1, method="nearest")
    least, low, high, most = np.percentile(each, [5, 25, 75, 95], axis=1, method="nearest")
    marks: list[Mark] = [
        Band(_PERCENTILES, least, most, PALE, "90% of the prior's data sets"),
        Band(_PERCENTILES, low, high, SKY, "50% of them"),
        Line(_PERCENTILES, np.nanpercentile(responses[0], _PERCENTILES), RED, "The data"),
    ]
    caption = (
        "The response from its lowest to its highest values, in the data and in data sets "
        "simulated from the prior. If the data's line looks flat, the prior is far wider."
    )
    return Picture(
        Grid([Panel(marks, "", "Percentile", source.short(source.outcome(None)))]), caption
    )


PRIOR_PLOT = Plot("prior", "What the prior expects", _expectations)
