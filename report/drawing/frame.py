"""A box on a canvas with two scales, whose ticks are known before it is drawn.

That lets their labels be given room. Matplotlib's axes would double a small panel's time.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Bbox, BboxTransform
from numpy.typing import ArrayLike

from report.charts import GREY, Values
from report.drawing.canvas import Box, Canvas, widest
from report.text import magnitude, to_place

_TICK = 2.5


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


def level_scale(levels: Sequence[str], length: float) -> Scale:
    """A tick for each level, named if all of the names have room."""
    has_room = widest(levels) + 4 <= length / len(levels)
    labels = list(levels) if has_room else [""] * len(levels)
    return Scale((-0.5, len(levels) - 0.5), np.arange(len(levels)), labels)


def _scale(limits: tuple[float, float], intervals: int, *, is_whole: bool) -> Scale:
    locator = MaxNLocator(intervals, steps=[1, 2, 5, 10], integer=is_whole)
    ticks = np.asarray(locator.tick_values(*limits))
    place = magnitude(1.01 * (ticks[1] - ticks[0]))
    ticks = ticks[(ticks >= limits[0]) & (ticks <= limits[1])]
    return Scale(limits, ticks, [to_place(tick, place).replace("-", "−") for tick in ticks])


class Frame:
    def __init__(self, canvas: Canvas, box: Box, x: Scale, y: Scale) -> None:
        self.canvas, self.box, self.x, self.y = canvas, box, x, y
        limits = Bbox(np.column_stack([x.limits, y.limits]))
        place = Bbox.from_bounds(box.left, box.top + box.height, box.width, -box.height)
        self.to_canvas = BboxTransform(limits, place)
        self._draw_scales()

    def add(self, artist: Artist) -> None:
        artist.set_transform(self.to_canvas + self.canvas.transform)
        self.canvas.figure.add_artist(artist)

    def segments(
        self, x: ArrayLike, y: ArrayLike, x2: ArrayLike, y2: ArrayLike, **style: Any
    ) -> None:
        ends = np.stack(np.broadcast_arrays(x, y, x2, y2), axis=-1).reshape(-1, 2, 2)
        self.add(LineCollection(list(ends), capstyle="butt", **{"zorder": 2, **style}))

    def markers(self, x: ArrayLike, y: ArrayLike, marker: str, colour: str) -> None:
        self.add(Line2D(x, y, linestyle="", marker=marker, color=colour, ms=4.5, mew=0, zorder=3))

    def band(self, x: ArrayLike, lower: ArrayLike, upper: ArrayLike, colour: str) -> None:
        x, lower, upper = np.broadcast_arrays(x, lower, upper)
        outline = np.column_stack([np.r_[x, x[::-1]], np.r_[lower, upper[::-1]]])
        self.add(Polygon(outline, facecolor=colour, linewidth=0))

    def _draw_scales(self) -> None:
        left, top, width, height = self.box
        bottom = top + height
        strokes = [[(left, bottom), (left + width, bottom)]]
        if self.y.labels:
            strokes.append([(left, top), (left, bottom)])
        for x, label in zip(
            left + width * self.x.fraction(self.x.ticks), self.x.labels, strict=True
        ):
            strokes.append([(x, bottom), (x, bottom + _TICK)])
            self.canvas.text(x, bottom + 10, label, ha="center", color=GREY)
        for y, label in zip(
            bottom - height * self.y.fraction(self.y.ticks), self.y.labels, strict=True
        ):
            strokes.append([(left - _TICK, y), (left, y)])
            self.canvas.text(left - 5, y, label, ha="right", color=GREY)
        self.canvas.add(LineCollection(strokes, colors=GREY, linewidths=0.6))
