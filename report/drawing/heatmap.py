"""A correlation matrix, with its clusters outlined."""

from itertools import pairwise

import numpy as np
from matplotlib import colormaps
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from report.charts import INK, Heading, Heatmap
from report.drawing.canvas import FONT, MARGIN, WIDTH, Box, Canvas, widest

_COLOURS = "RdBu"  # red against blue, which colour-blind readers can tell apart
_SMALLEST_CELL, _LARGEST_CELL = 9, 60
_CELL_WITH_NUMBER = 28
_BAR = 32


def draw_heatmap(chart: Heatmap, heading: Heading) -> Figure:
    count = len(chart.labels)
    size = FONT if count <= 16 else 8 if count <= 30 else 7
    gutter = MARGIN + widest(chart.labels, size) + 4
    cell = float(np.clip((WIDTH - gutter - MARGIN) / count, _SMALLEST_CELL, _LARGEST_CELL))
    box = Box(gutter, _BAR, cell * count, cell * count)
    canvas = Canvas(heading, max(WIDTH, gutter + box.width + MARGIN), _BAR + box.height + gutter)
    bar = Box(min(gutter, WIDTH - 170), 2, 150, 8)
    canvas.colour_bar(bar, colormaps[_COLOURS], ["−1", "−0.5", "0", "0.5", "1"])
    _draw_cells(canvas, box, chart)
    middles = [cell * (place + 0.5) for place in range(count)]
    for middle, label in zip(middles, chart.labels, strict=True):
        canvas.text(box.left - 4, box.top + middle, label, size, ha="right")
        under = box.top + box.height + 4
        canvas.text(box.left + middle, under, label, size, ha="right", rotation=90)
    if cell >= _CELL_WITH_NUMBER:
        for (row, column), value in np.ndenumerate(chart.correlations):
            x, y = box.left + middles[column], box.top + middles[row]
            colour = "white" if abs(value) > 0.6 else INK
            canvas.text(x, y, f"{value:z.2f}".replace("-", "−"), 8, ha="center", color=colour)
    return canvas.figure


def _draw_cells(canvas: Canvas, box: Box, chart: Heatmap) -> None:
    count = len(chart.labels)
    # Several pixels to a cell keep its edges sharp in viewers that smooth images.
    repeats = max(1, 400 // count)
    pixels = colormaps[_COLOURS]((chart.correlations + 1) / 2, bytes=True)
    canvas.image(box, pixels.repeat(repeats, axis=0).repeat(repeats, axis=1))
    starts = np.r_[0, np.flatnonzero(np.diff(chart.clusters)) + 1]
    edges = np.r_[starts, count] * box.width / count
    squares = np.array([[(a, a), (a, b), (b, b), (b, a)] for a, b in pairwise(edges)])
    squares = squares[chart.clusters[starts] > 0] + (box.left, box.top)
    canvas.add(PolyCollection(list(squares), facecolors="none", edgecolors=INK, linewidths=1.1))
