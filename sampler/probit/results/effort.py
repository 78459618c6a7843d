"""How many draws and points a request gets: the most that keep it quick."""

from typing import NamedTuple

import numpy as np

from sampler.compiled.lanes import WIDTH
from sampler.probit.layout import Layout
from sampler.protocol import Array


class Effort(NamedTuple):
    """All are multiples of WIDTH but `points`, which is a power of two."""

    draws: int
    points: int  # for each draw
    anchor_points: int  # for the posterior mean


EFFORTS = (
    Effort(2048, 128, 2**17),
    Effort(1024, 64, 2**14),
    Effort(512, 32, 2**12),
    Effort(256, 32, 2**11),
    Effort(128, 32, 2**11),
)

# Work is in evaluations of Φ, which take about a nanosecond.
_WORK_BUDGET = 3e8
_MOST_CELLS = 2**24  # in any one array


def work(effort: Effort, known: Array, wanted: Array | int) -> float:
    """The work of rows with `known` answers, and `wanted` items in all."""
    products = known * (wanted - known / 2)
    per_point = 3 * known + (wanted - known) + products / 16
    per_draw = 12 * wanted + products * (3 + known / 3) / 16
    points = (effort.draws + WIDTH) * effort.points + effort.anchor_points
    return float(
        np.sum(effort.draws * per_draw + np.where(known, points, effort.draws) * per_point)
    )


def choose_effort(layout: Layout, known: Array, wanted: Array | int) -> Effort:
    for effort in EFFORTS:
        points = max(effort.draws * effort.points, effort.anchor_points)
        cells = max(effort.draws * layout.parameter_count, points * max(layout))
        if cells <= _MOST_CELLS and work(effort, known, wanted) <= _WORK_BUDGET:
            return effort
    return EFFORTS[-1]
