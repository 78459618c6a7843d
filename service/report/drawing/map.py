"""Named points in a plane, with their intervals."""

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from service.report.charts import GREY, INK, PALETTE, Heading, Map, Values
from service.report.drawing.labels import place_labels
from service.report.drawing.scales import apply_scales, span, x_scale, y_scale
from service.report.drawing.sheet import MARGIN, WIDTH, Box, Sheet, text_width
from service.report.text import as_precise_as

_MARKERS = "os^DvP"  # one fewer than the colours, so that 42 clusters all differ
_MOST_KEYS = 16
_MOST_LABELS = 70
_LABEL_SIZE = 8
_LEFT, _BELOW, _BAR = 52, 36, 32


def draw_map(chart: Map, heading: Heading) -> Figure:
    is_crowded = len(chart.labels) > 30
    width = 2 * WIDTH if is_crowded else WIDTH
    height = 620 if is_crowded else 380 if len(chart.labels) > 8 else 240
    box = Box(_LEFT, 4 if chart.attribute is None else _BAR, width - _LEFT - 14, height)
    sheet = Sheet(heading, width, box.top + box.height + _BELOW, _key(chart))
    ends = np.stack([chart.places, chart.lower, chart.upper, 0 * chart.places])
    x = x_scale(span([ends[..., 0]], 0.08), box.width)
    y = y_scale(span([ends[..., 1]]), box.height)
    axes = sheet.axes(box)
    apply_scales(axes, x, y)
    axes.axhline(0, color="#d5d9de", linewidth=0.8, zorder=0)
    axes.axvline(0, color="#d5d9de", linewidth=0.8, zorder=0)
    colours = (
        _cluster_points(axes, chart) if chart.attribute is None else _shade(sheet, axes, chart)
    )
    _draw_intervals(axes, chart, colours)
    across, up = x.fraction(chart.places[:, 0]), y.fraction(chart.places[:, 1])
    _name_points(sheet, box, chart, np.column_stack([across * box.width, (1 - up) * box.height]))
    x_label, y_label = chart.axis_labels
    sheet.text(box.left + box.width / 2, box.top + box.height + 26, x_label, ha="center")
    sheet.text(MARGIN + 5, box.top + box.height / 2, y_label, ha="center", rotation=90)
    return sheet.figure


def _cluster_marks(cluster: int, places: Values) -> Line2D:
    return Line2D(
        places[:, 0],
        places[:, 1],
        linestyle="",
        marker=_MARKERS[(cluster - 1) % len(_MARKERS)],
        color=PALETTE[(cluster - 1) % len(PALETTE)],
        markersize=6,
        markeredgecolor="white",
        markeredgewidth=0.5,
        zorder=3,
    )


def _key(chart: Map) -> dict[str, Artist]:
    if chart.attribute is not None or chart.colours.max() > _MOST_KEYS:
        return {}
    nowhere = np.empty((0, 2))
    return {f"Cluster {each}": _cluster_marks(each, nowhere) for each in np.unique(chart.colours)}


def _cluster_points(axes: Axes, chart: Map) -> Values:
    for cluster in np.unique(chart.colours):
        axes.add_line(_cluster_marks(cluster, chart.places[chart.colours == cluster]))
    colours: Values = to_rgba_array(PALETTE)[(chart.colours - 1) % len(PALETTE)]
    return colours


def _shade(sheet: Sheet, axes: Axes, chart: Map) -> Values:
    """Colour the points by the attribute. Those without it are hollow."""
    low, high = span([chart.colours], 0)
    ramp = colormaps["viridis"]
    colours: Values = ramp(Normalize(low, high)(chart.colours))
    is_unknown = np.isnan(chart.colours)[:, None]
    faces = np.where(is_unknown, to_rgba_array("white"), colours)
    axes.scatter(*chart.places.T, 32, faces, edgecolors=INK, linewidths=0.5, zorder=3)
    sheet.colour_bar(
        Box(_LEFT, 2, 120, 8), ramp, [as_precise_as(x, low, high) for x in (low, high)]
    )
    sheet.text(_LEFT + 130, 6, str(chart.attribute))
    return np.where(is_unknown, to_rgba_array(GREY), colours)


def _draw_intervals(axes: Axes, chart: Map, colours: Values) -> None:
    (x, y), (left, bottom), (right, top) = chart.places.T, chart.lower.T, chart.upper.T
    axes.hlines(y, left, right, colors=colours, linewidth=1.6, alpha=0.25)
    axes.vlines(x, bottom, top, colors=colours, linewidth=1.6, alpha=0.25)


def _name_points(sheet: Sheet, box: Box, chart: Map, points: Values) -> None:
    """The items far from the origin say most, so they are named first."""
    order = np.argsort(-np.hypot(*chart.places.T), kind="stable")
    sizes = np.array([(text_width(label, _LABEL_SIZE) + 3, 10) for label in chart.labels])[order]
    sizes[_MOST_LABELS:] = np.inf
    points, corner = points[order], np.array([box.left, box.top])
    with np.errstate(invalid="ignore"):
        centres = place_labels(points, sizes, np.array([box.width, box.height]))
    leaders = []
    for item, point, centre, size in zip(
        order, points + corner, centres + corner, sizes, strict=True
    ):
        if np.isnan(centre).any():
            continue
        # Anchored at the end nearest its point, a name stays beside it in a narrower font.
        tip = point.clip(centre - size / 2, centre + size / 2)
        side = int(np.sign(point[0] - centre[0])) if tip[0] != point[0] else 0
        x, anchor = centre[0] + side * (size[0] / 2 - 1.5), ("center", "right", "left")[side]
        sheet.text(x, centre[1], chart.labels[item], _LABEL_SIZE, ha=anchor)
        if (distance := np.hypot(*(tip - point))) > 6:
            leaders.append([point + (tip - point) * 3 / distance, tip])
    sheet.add(LineCollection(leaders, colors=GREY, linewidths=0.5))
