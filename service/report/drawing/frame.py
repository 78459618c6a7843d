"""A box on a sheet with two scales. Axes would double the time that a small panel takes."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon
from matplotlib.transforms import Bbox, BboxTransform
from numpy.typing import ArrayLike

from service.report.charts import GREY
from service.report.drawing.scales import Scale
from service.report.drawing.sheet import Box, Sheet

_TICK = 2.5


class Frame:
    def __init__(self, sheet: Sheet, box: Box, x: Scale, y: Scale) -> None:
        self.sheet, self.box, self.x, self.y = sheet, box, x, y
        limits = Bbox(np.column_stack([x.limits, y.limits]))
        place = Bbox.from_bounds(box.left, box.top + box.height, box.width, -box.height)
        self.to_sheet = BboxTransform(limits, place)
        self._draw_scales()

    def add(self, artist: Artist) -> None:
        artist.set_transform(self.to_sheet + self.sheet.transform)
        self.sheet.figure.add_artist(artist)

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
            self.sheet.text(x, bottom + 10, label, ha="center", color=GREY)
        for y, label in zip(
            bottom - height * self.y.fraction(self.y.ticks), self.y.labels, strict=True
        ):
            strokes.append([(left - _TICK, y), (left, y)])
            self.sheet.text(left - 5, y, label, ha="right", color=GREY)
        self.sheet.add(LineCollection(strokes, colors=GREY, linewidths=0.6))
