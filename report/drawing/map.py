"""Named points in a plane, with their intervals."""

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.colors import Normalize, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from report.charts import GREY, INK, PALETTE, Heading, Map, Values
from report.drawing.canvas import MARGIN, WIDTH, Box, Canvas, size_to_fit
from report.drawing.frame import Frame, span, x_scale, y_scale
from report.drawing.labels import name_points
from report.text import as_precise_as

_MARKERS = "os^DvP"  # one fewer than the colours, so that 42 clusters all differ
_MOST_KEYS = 16
_MOST_LABELS = 50
_FAINT, _UNCLUSTERED = "#d5d9de", "#9aa3ad"
_LEFT, _BELOW, _BAR = 52, 36, 32


def draw_map(chart: Map, heading: Heading) -> Figure:
    width = 2 * WIDTH if chart.is_crowded else WIDTH
    height = 620 if chart.is_crowded else 380 if len(chart.labels) > 8 else 240
    box = Box(_LEFT, 4 if chart.attribute is None else _BAR, width - _LEFT - 14, height)
    canvas = Canvas(heading, width, box.top + box.height + _BELOW, _key(chart))
    ends = np.stack([chart.places, chart.lower, chart.upper, 0 * chart.places])
    x = x_scale(span([ends[..., 0]], 0.08), box.width)
    y = y_scale(span([ends[..., 1]]), box.height)
    frame = Frame(canvas, box, x, y)
    frame.segments(x.limits[0], 0, x.limits[1], 0, color=_FAINT, linewidth=0.8, zorder=0)
    frame.segments(0, y.limits[0], 0, y.limits[1], color=_FAINT, linewidth=0.8, zorder=0)
    colours = _cluster_points(frame, chart) if chart.attribute is None else _shade(frame, chart)
    crosses = _crosses(chart)
    alpha = 0.12 if chart.is_crowded else 0.3
    frame.segments(*crosses.reshape(-1, 4).T, color=np.tile(colours, (2, 1)), lw=1.4, alpha=alpha)
    # In a crowd, no name could keep clear of the crosses.
    _name_items(frame, chart, crosses[:0] if chart.is_crowded else crosses)
    x_label, y_label = chart.axis_labels
    size = min(size_to_fit(x_label, box.width), size_to_fit(y_label, box.height))
    canvas.text(box.left + box.width / 2, box.top + box.height + 26, x_label, size, ha="center")
    canvas.text(MARGIN + 5, box.top + box.height / 2, y_label, size, ha="center", rotation=90)
    return canvas.figure


def _colour(cluster: int) -> str:
    return PALETTE[(cluster - 1) % len(PALETTE)] if cluster else _UNCLUSTERED


def _cluster_marks(cluster: int, places: Values) -> Line2D:
    return Line2D(
        places[:, 0],
        places[:, 1],
        linestyle="",
        marker=_MARKERS[(cluster - 1) % len(_MARKERS)] if cluster else "o",
        color=_colour(cluster),
        markersize=6,
        markeredgecolor="white",
        markeredgewidth=0.5,
        zorder=3,
    )


def _key(chart: Map) -> dict[str, Artist]:
    if chart.attribute is not None or not 0 < chart.colours.max() <= _MOST_KEYS:
        return {}
    nowhere = np.empty((0, 2))
    return {
        f"Cluster {each}" if each else "In no cluster": _cluster_marks(each, nowhere)
        for each in np.unique(chart.colours)
    }


def _cluster_points(frame: Frame, chart: Map) -> Values:
    for cluster in np.unique(chart.colours):
        frame.add(_cluster_marks(cluster, chart.places[chart.colours == cluster]))
    colours: Values = to_rgba_array([_colour(cluster) for cluster in chart.colours])
    return colours


def _shade(frame: Frame, chart: Map) -> Values:
    """Colour the points by the attribute. Those without it are hollow."""
    limits, ramp = span([chart.colours], 0), colormaps["viridis"]
    colours: Values = ramp(Normalize(*limits)(chart.colours))
    is_unknown = np.isnan(chart.colours)
    for (x, y), colour, is_hollow in zip(chart.places, colours, is_unknown, strict=True):
        face = "white" if is_hollow else colour
        frame.add(Line2D([x], [y], marker="o", mfc=face, mec=INK, mew=0.5, ms=6, zorder=3))
    labels = [as_precise_as(limit, *limits) for limit in limits]
    frame.canvas.colour_bar(Box(_LEFT, 2, 100, 8), ramp, labels)
    name = f"{chart.attribute}{' (hollow: unknown)' if is_unknown.any() else ''}"
    frame.canvas.text(_LEFT + 110, 6, name, size_to_fit(name, frame.box.width - 110))
    return np.where(is_unknown[:, None], to_rgba_array(GREY), colours)


def _crosses(chart: Map) -> Values:
    """(lines, ends, 2): each point's interval across, and then each one's interval upwards."""
    (x, y), (left, bottom), (right, top) = chart.places.T, chart.lower.T, chart.upper.T
    return np.hstack([[left, y, right, y], [x, bottom, x, top]]).T.reshape(-1, 2, 2)


def _name_items(frame: Frame, chart: Map, crosses: Values) -> None:
    """The items far from the origin say most, so they are named first."""
    order = np.argsort(-np.hypot(*chart.places.T), kind="stable")
    labels = [chart.labels[item] for item in order[:_MOST_LABELS]]
    name_points(frame, chart.places[order], labels, crosses)
