"""One labelled row for each value: dots with intervals, bars, or deviations from a range."""

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from report.charts import BLUE, GREY, INK, PALE, RED, SKY, Heading, RowChart, RowGroup, Values
from report.drawing.canvas import MARGIN, WIDTH, Box, Canvas, size_to_fit, widest
from report.drawing.frame import Frame, Scale, span, x_scale

_LINE = 10.5
_GAP = 4
_TITLE = 16
_TICKS = 22
_NARROWEST_PLOT = 125
_FARTHEST = 4  # deviations beyond this are drawn at the edge
_DEVIATIONS = Scale((-4.4, 4.4), np.array([-3, 0, 3]), ["lower", "in range", "higher"])


def draw_rows(chart: RowChart, heading: Heading) -> Figure:
    groups = chart.groups
    left = MARGIN + widest(label for group in groups for label in group.labels) + 8
    right = MARGIN + widest(figure for group in groups for figure in group.figures) + 10
    width = max(WIDTH, left + _NARROWEST_PLOT + right)
    edges = [_row_edges(group) for group in groups]
    heights = [
        _TITLE * bool(group.title) + rows[-1] + _TICKS
        for group, rows in zip(groups, edges, strict=True)
    ]
    canvas = Canvas(heading, width, sum(heights) + _TITLE)
    for group, rows, bottom in zip(groups, edges, np.cumsum(heights) - _TICKS, strict=True):
        box = Box(left, bottom - rows[-1], width - left - right, rows[-1])
        _label_rows(canvas, box, group, rows)
        _draw_group(canvas, box, chart, group, (rows[:-1] + rows[1:]) / 2)
    half = widest([chart.x_label]) / 2 + MARGIN
    middle = min((left + width - right) / 2, width - half)
    canvas.text(max(middle, half), sum(heights) + 4, chart.x_label, ha="center")
    return canvas.figure


def _row_edges(group: RowGroup) -> Values:
    lines = [label.count("\n") + 1 for label in group.labels]
    gap = _GAP if max(lines) == 1 else 2 * _GAP
    return np.cumsum([0, *(count * _LINE + gap for count in lines)])


def _label_rows(canvas: Canvas, box: Box, group: RowGroup, edges: Values) -> None:
    if group.title:
        size = size_to_fit(group.title, 0.85 * canvas.width)
        canvas.text(MARGIN, box.top - 8, group.title, size, weight="bold")
    middles = box.top + (edges[:-1] + edges[1:]) / 2
    for middle, label, figure in zip(middles, group.labels, group.figures, strict=True):
        lines = label.split("\n")
        for number, line in enumerate(lines):
            y = middle + _LINE * (number - (len(lines) - 1) / 2)
            canvas.text(box.left - 8, y, line, ha="right")
        canvas.text(canvas.width - MARGIN, middle, figure, ha="right", color=GREY)
    rules = [[(MARGIN, y), (canvas.width - MARGIN, y)] for y in box.top + edges[1:-1]]
    canvas.add(LineCollection(rules, colors="#e6e9ed", linewidths=0.5, zorder=-1))


def _draw_group(
    canvas: Canvas, box: Box, chart: RowChart, group: RowGroup, middles: Values
) -> None:
    y = Scale((box.height, 0), np.empty(0), [])
    if chart.style == "deviations":
        _draw_deviations(Frame(canvas, box, _DEVIATIONS, y), group.values, middles)
        return
    limits = span([group.values, *(group.interval or ()), [0] * chart.shows_zero])
    frame = Frame(canvas, box, x_scale(limits, box.width), y)
    if chart.shows_zero:
        frame.segments(0, 0, 0, box.height, color=GREY, linewidth=0.8)
    if chart.style == "bars":
        frame.segments(0, middles, group.values, middles, color=SKY, linewidth=_LINE)
    else:
        frame.markers(group.values, middles, "o", BLUE)
    if group.interval:
        (lower, upper), colour = group.interval, INK if chart.style == "bars" else BLUE
        frame.segments(lower, middles, upper, middles, color=colour, linewidth=1.2)


def _draw_deviations(frame: Frame, values: Values, middles: Values) -> None:
    frame.band([-1, 1], *frame.y.limits, PALE)
    shown = values.clip(-_FARTHEST, _FARTHEST)
    for marker, colour, chosen in (
        ("o", BLUE, np.abs(values) <= 1),
        ("<", RED, values < -1),
        (">", RED, values > 1),
    ):
        frame.markers(shown[chosen], middles[chosen], marker, colour)
