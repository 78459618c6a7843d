"""An axis's limits and ticks, known before it is drawn so that its labels can be given room."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from service.report.charts import Values
from service.report.drawing.sheet import widest
from service.report.text import magnitude, to_place


class Scale(NamedTuple):
    limits: tuple[float, float]
    ticks: Values
    labels: list[str]

    def unlabelled(self) -> "Scale":
        return Scale(self.limits, np.empty(0), [])

    def fraction(self, values: Values) -> Values:
        return (values - self.limits[0]) / (self.limits[1] - self.limits[0])


def span(arrays: Iterable[ArrayLike], padding: float = 0.05) -> tuple[float, float]:
    """Limits around all finite values, which are apart even if the values are not."""
    values = np.concatenate([np.empty(0), *(np.ravel(each) for each in arrays)])
    values = values[np.isfinite(values)]
    low, high = (values.min(), values.max()) if len(values) else (0.0, 1.0)
    size = max(abs(low), abs(high))
    room = padding * (high - low) if high - low > 1e-12 * size else 0.1 * size or 1
    return float(low - room), float(high + room)


def y_scale(limits: tuple[float, float], length: float) -> Scale:
    return _scale(limits, max(4, int(length // 32)), is_whole=False)


def x_scale(limits: tuple[float, float], length: float, *, is_whole: bool = False) -> Scale:
    """As many ticks as have room for their labels."""
    scale = _scale(limits, max(5, int(length // 42)), is_whole=is_whole)
    gap = length * np.diff(scale.fraction(scale.ticks)).min(initial=1)
    step = int((widest(scale.labels) + 8) // gap) + 1
    # A label may overhang its axis by no more than the space between panels.
    ticks, labels = scale.ticks, scale.labels
    room = length * (0.5 - np.abs(scale.fraction(ticks) - 0.5)) + 14
    kept = [at for at, label in enumerate(labels) if widest([label]) / 2 <= room[at]][::step]
    return Scale(limits, ticks[kept], [labels[at] for at in kept])


def _scale(limits: tuple[float, float], intervals: int, *, is_whole: bool) -> Scale:
    locator = MaxNLocator(intervals, steps=[1, 2, 5, 10], integer=is_whole)
    ticks = np.asarray(locator.tick_values(*limits))
    place = magnitude(1.01 * (ticks[1] - ticks[0]))
    ticks = ticks[(ticks >= limits[0]) & (ticks <= limits[1])]
    return Scale(limits, ticks, [to_place(tick, place).replace("-", "−") for tick in ticks])
