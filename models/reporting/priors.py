"""Each posterior beside its prior, and beside the data alone where the prior is in question."""

from collections.abc import Iterator

import numpy as np

from models.evaluation.priors import prior_findings
from models.problem import mean_draw
from models.reporting.outline import Picture, Plot, Source, clarity, first_of, records
from report.charts import BLUE, GREEN, RED, Band, Grid, Line, Mark, Panel, Values
from report.text import as_precise_as, joined, named
from sampler.diagnostics.series import at_most

_MOST_PARAMETERS = 12
_MOST_DRAWS = 40_000
_POINTS = 80


def prior_sentences(source: Source) -> Iterator[str]:
    found = prior_findings(source.fit)
    conflicts, others = (found[found["diagnosis"] == each] for each in ("conflict", "matters"))
    if len(conflicts):
        sentence = (
            f"The prior and the data disagree about {joined(map(named, conflicts['parameter']))}."
        )
        for row in records(conflicts.dropna(subset="data_estimate")[:1]):
            value, error = (
                as_precise_as(each, 0, row.data_se) for each in (row.data_estimate, row.data_se)
            )
            sentence += (
                f" To a first approximation, the data alone puts {named(row.parameter)} near "
                f"{value}, with a standard error of {error}."
            )
        yield sentence
    if len(others):
        yield (
            f"The prior does much to decide {joined(map(named, others['parameter']))}: another "
            "prior would give another answer."
        )


def _posterior(source: Source) -> Picture:
    table = source.table("summary")
    flagged = prior_findings(source.fit).set_index("parameter")
    is_flagged = table["parameter"].isin(flagged.index)
    is_conflict = table["parameter"].map(flagged["diagnosis"]) == "conflict"
    is_wanted = is_flagged | (table["item"].isna() & (table["kind"] != "group_effect"))
    order = np.lexsort((-clarity(table), table["kind"] != "sigma", ~is_flagged, ~is_conflict))
    panels = []
    for at in np.sort(order[is_wanted.to_numpy()[order]][:_MOST_PARAMETERS]):
        label = table["parameter"][at]
        alone = flagged.reindex([label])[["data_estimate", "data_se"]].to_numpy(float)[0]
        marks = _marks(source, at, *alone)
        panels.append(Panel(marks, source.short.within(label), has_y_scale=False))
    caption = (
        "Each parameter's draws, and its prior's shape when the other parameters are at their "
        "means. All are scaled to one height: the flatter the prior, the less it moves the answer."
    )
    if flagged["data_estimate"].notna().any():
        caption += " Where the prior is in question, the green curve is what the data alone says."
    which = "those whose prior is in question" if is_flagged.any() else "the farthest from 0"
    caption += first_of(len(panels), len(table), f"parameters, starting with {which}")
    return Picture(Grid(panels, columns=2, height=80), caption)


def _marks(source: Source, at: int, estimate: float, error: float) -> list[Mark]:
    """`estimate` and `error` are from the data alone, or NaN."""
    x, heights = _histogram(at_most(source.fit.pooled[:, at], _MOST_DRAWS).astype(float))
    low, high = np.fmin(x[0], estimate - 3 * error), np.fmax(x[-1], estimate + 3 * error)
    points = np.union1d(np.linspace(low, high, _POINTS), np.linspace(x[0], x[-1], _POINTS // 4))
    draws = np.tile(mean_draw(source.fit), (len(points), 1))
    draws[:, at] = points
    with np.errstate(all="ignore"):
        log_prior = source.fit.problem.log_prior(draws)
        prior = np.exp(log_prior - np.nanmax(log_prior))
        alone = np.exp(-0.5 * ((points - estimate) / error) ** 2)
    return [
        Band(x, np.zeros(len(x)), heights, label="Posterior"),
        Line(x, heights, BLUE, width=0.8),
        Line(points, prior, RED, "Prior", is_dashed=True),
        *([Line(points, alone, GREEN, "The data alone")] if error > 0 else []),
    ]


def _histogram(draws: Values) -> tuple[Values, Values]:
    """Its outline, with a greatest height of 1."""
    low, near, first, third, far, high = np.quantile(draws, [0.001, 0.02, 0.25, 0.75, 0.98, 0.999])
    # Heavy tails would squeeze the bulk into one bin, but a second mode must stay in view.
    low, high = max(low, near - 3 * (third - first)), min(high, far + 3 * (third - first))
    edges = np.linspace(low, high, int(np.clip(len(draws) ** 0.5 / 1.6, 4, 60)) + 1)
    counts = np.histogram(draws, edges)[0]
    return edges.repeat(2)[1:-1], (counts / max(counts.max(), 1)).repeat(2)


def _applies(source: Source) -> bool:
    """A model of many items has too many parameters to show, but for those in question."""
    return bool(source.table("summary")["item"].isna().any() or len(prior_findings(source.fit)))


POSTERIOR_PLOT = Plot("posterior", "Posteriors and priors", _posterior, _applies)
