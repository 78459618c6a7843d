"""Panels of lines, points, bands and regions."""

import math

import numpy as np
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from report.charts import (
    BLUE,
    GREY,
    PALE,
    SKY,
    Band,
    Grid,
    Heading,
    Line,
    Mark,
    Panel,
    Points,
    ReferenceLine,
    Regions,
    Values,
)
from report.drawing.canvas import MARGIN, WIDTH, Box, Canvas, size_to_fit, widest
from report.drawing.frame import Frame, Scale, level_scale, span, x_scale, y_scale
from report.drawing.labels import name_points

_TEXT = 15  # the height of a title or a label
_RIGHT = 14
_REGION_COLOURS = (PALE, SKY)
_MOST_KEYS = 8


def draw_grid(grid: Grid, heading: Heading) -> Figure:
    panels, columns = grid.panels, min(grid.columns, len(grid.panels))
    y_scales = [_y_scale(panel, grid.height) for panel in panels]
    gutter = MARGIN + max(map(_gutter, panels, y_scales))
    cell = max(WIDTH / columns, gutter + _RIGHT + 110)
    above = 4 + _TEXT * any(panel.title for panel in panels)
    x_axis = _TEXT + 4 + _TEXT * any(panel.x_label for panel in panels)
    pitch = above + grid.height + (4 if grid.shares_x else x_axis)
    height = pitch * math.ceil(len(panels) / columns) + x_axis * grid.shares_x
    key = {label: handle for each in panels for mark in each.marks for label, handle in _key(mark)}
    canvas = Canvas(heading, cell * columns, height, key if len(key) <= _MOST_KEYS else None)
    for index, (panel, y) in enumerate(zip(panels, y_scales, strict=True)):
        row, column = divmod(index, columns)
        box = Box(column * cell + gutter, row * pitch + above, cell - gutter - _RIGHT, grid.height)
        has_x_axis = not grid.shares_x or index == len(panels) - 1
        _draw_panel(canvas, box, panel, y, has_x_axis)
        _label_panel(canvas, box, panel, gutter, has_x_axis)
    return canvas.figure


def _gutter(panel: Panel, y: Scale) -> float:
    return widest(y.labels) + 7 + _TEXT * bool(panel.y_label)


def _y_scale(panel: Panel, height: float) -> Scale:
    values = [values for mark in panel.marks for values in _extent(mark)[1:]]
    scale = y_scale(span([*values, panel.y_includes]), height)
    return scale if panel.has_y_scale else scale.unlabelled()


def _draw_panel(canvas: Canvas, box: Box, panel: Panel, y: Scale, has_x_axis: bool) -> None:
    limits = span([*(_extent(mark)[0] for mark in panel.marks), panel.x_includes], 0.03)
    x = x_scale(limits, box.width, is_whole=panel.has_whole_x)
    if panel.x_levels:
        x = level_scale(panel.x_levels, box.width)
    frame = Frame(canvas, box, x if has_x_axis else x.unlabelled(), y)
    for mark in panel.marks:
        _draw_mark(frame, mark)


def _label_panel(canvas: Canvas, box: Box, panel: Panel, gutter: float, has_x_axis: bool) -> None:
    edge = box.left - gutter + MARGIN
    if panel.title:
        canvas.text(edge, box.top - 10, panel.title, size_to_fit(panel.title, gutter + box.width))
    if panel.y_label:
        size, middle = size_to_fit(panel.y_label, box.height + 30), box.top + box.height / 2
        canvas.text(edge + 5, middle, panel.y_label, size, ha="center", rotation=90)
    if panel.x_label and has_x_axis:
        size, middle = size_to_fit(panel.x_label, box.width + 20), box.left + box.width / 2
        canvas.text(middle, box.top + box.height + 25, panel.x_label, size, ha="center")


def _extent(mark: Mark) -> tuple[Values, ...]:
    """The x values that must be in view, and then the y values."""
    match mark:
        case Line():
            return mark.x, mark.y
        case Points():
            return mark.x, mark.y, *(mark.interval or ())
        case Band():
            return mark.x, mark.lower, mark.upper
        case Regions():
            is_inside = mark.density >= mark.levels[0] / 2
            return mark.x[is_inside], mark.y[is_inside]
        case ReferenceLine():
            return np.empty(0), np.array([] if mark.slope else [mark.intercept])


def _draw_mark(frame: Frame, mark: Mark) -> None:
    match mark:
        case Line():
            frame.add(_line(mark))
        case Points():
            if mark.interval:
                lower, upper = mark.interval
                frame.segments(
                    mark.x, lower, mark.x, upper, color=mark.colour, linewidth=1, alpha=0.6
                )
            frame.add(_points(mark))
            if mark.names:
                name_points(
                    frame, np.column_stack([mark.x, mark.y]), mark.names, np.empty((0, 2, 2))
                )
        case Band():
            frame.band(mark.x, mark.lower, mark.upper, mark.colour)
        case Regions():
            axes, surface = frame.canvas.axes(frame.box), (mark.x, mark.y, mark.density)
            axes.contourf(*surface, [*mark.levels, np.inf], colors=_REGION_COLOURS)
            axes.contour(*surface, mark.levels, colors=BLUE, linewidths=0.8)
            axes.set(xlim=frame.x.limits, ylim=frame.y.limits)
        case ReferenceLine():
            ends = np.array(frame.x.limits)
            if mark.slope:
                ends = ends.clip(*(np.array(frame.y.limits) - mark.intercept) / mark.slope)
            frame.add(_reference_line(mark, ends))


def _line(mark: Line) -> Line2D:
    return Line2D(
        mark.x, mark.y, color=mark.colour, lw=mark.width, ls="--" if mark.is_dashed else "-"
    )


def _points(mark: Points) -> Line2D:
    is_small = mark.is_faint or len(mark.x) > 60
    return Line2D(
        mark.x,
        mark.y,
        color=mark.colour,
        linestyle="",
        marker="o",
        markersize=2.6 if is_small else 4.5,
        markeredgewidth=0,
        alpha=0.45 if mark.is_faint else 1,
    )


def _reference_line(mark: ReferenceLine, ends: Values) -> Line2D:
    heights = mark.intercept + mark.slope * ends
    return Line2D(ends, heights, color=GREY, linewidth=0.8, linestyle="--", zorder=1.5)


def _key(mark: Mark) -> list[tuple[str, Artist]]:
    match mark:
        case Regions():
            pairs = zip(mark.labels, _REGION_COLOURS, strict=True)
            return [(label, Patch(facecolor=colour, edgecolor=BLUE)) for label, colour in pairs]
        case _ if not mark.label:
            return []
        case Line():
            handle = _line(mark)
            handle.set_linewidth(1.6)
            return [(mark.label, handle)]
        case Points():
            return [(mark.label, _points(mark))]
        case Band():
            return [(mark.label, Patch(color=mark.colour))]
        case ReferenceLine():
            return [(mark.label, _reference_line(mark, np.zeros(2)))]
