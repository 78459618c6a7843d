"""Named points in a plane, with their intervals. No name covers another name or a point."""

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from report.charts import GREY, INK, PALETTE, Heading, Map, Values
from report.drawing.canvas import MARGIN, WIDTH, Box, Canvas, size_to_fit, text_width
from report.drawing.frame import Frame, span, x_scale, y_scale
from report.text import as_precise_as

_MARKERS = "os^DvP"  # one fewer than the colours, so that 42 clusters all differ
_MOST_KEYS = 16
_MOST_LABELS = 50
_FAINT = "#d5d9de"
_LABEL_SIZE = 8
_LEFT, _BELOW, _BAR = 52, 36, 32
_POINT_RADIUS = 4.0
_DISTANCES = (5, 8, 13, 20, 28, 38, 50, 64, 80)
_ANGLES = np.linspace(0, 2 * np.pi, 24, endpoint=False)
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_ALONG_LINE = np.linspace(0.1, 0.95, 12)[:, None, None]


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
    _name_points(frame, chart, crosses[:0] if chart.is_crowded else crosses)
    x_label, y_label = chart.axis_labels
    canvas.text(box.left + box.width / 2, box.top + box.height + 26, x_label, ha="center")
    canvas.text(MARGIN + 5, box.top + box.height / 2, y_label, ha="center", rotation=90)
    return canvas.figure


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


def _cluster_points(frame: Frame, chart: Map) -> Values:
    for cluster in np.unique(chart.colours):
        frame.add(_cluster_marks(cluster, chart.places[chart.colours == cluster]))
    colours: Values = to_rgba_array(PALETTE)[(chart.colours - 1) % len(PALETTE)]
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


def _name_points(frame: Frame, chart: Map, crosses: Values) -> None:
    """The items far from the origin say most, so they are named first."""
    order = np.argsort(-np.hypot(*chart.places.T), kind="stable")
    labels = [chart.labels[item] for item in order[:_MOST_LABELS]]
    sizes = np.array([(text_width(label, _LABEL_SIZE) + 3, 10) for label in labels])
    points = frame.to_canvas.transform(chart.places[order])
    lines = frame.to_canvas.transform(crosses.reshape(-1, 2)).reshape(-1, 2, 2)
    centres = _place_labels(points, sizes, frame.box, lines)
    leaders = []
    for label, point, centre, size in zip(labels, points, centres, sizes, strict=False):
        if np.isnan(centre).any():
            continue
        # Anchored at the end nearest its point, a name stays beside it in a narrower font.
        tip = point.clip(centre - size / 2, centre + size / 2)
        side = int(np.sign(point[0] - tip[0]))
        x, anchor = centre[0] + side * (size[0] / 2 - 1.5), ("center", "right", "left")[side]
        frame.canvas.text(x, centre[1], label, _LABEL_SIZE, ha=anchor)
        if (distance := np.hypot(*(tip - point))) > 7:
            leaders.append([point + (tip - point) * 3 / distance, tip])
    frame.canvas.add(LineCollection(leaders, colors=INK, linewidths=0.4))


def _place_labels(points: Values, sizes: Values, box: Box, lines: Values) -> Values:
    """The centre of each label within the box, or NaN where there is no room.

    `sizes` belong to the first `points`, and earlier ones choose first. Labels would rather not
    cover `lines`, which are (lines, ends, 2).
    """
    centres = np.full(sizes.shape, np.nan)
    corner, area = np.array(box[:2]), np.array(box[2:])
    strokes = (lines[:, 0] + _ALONG_LINE * (lines[:, 1] - lines[:, 0])).reshape(-1, 2)
    # Everything in the way is a rectangle: centres, and half-sizes.
    taken, reach = points, np.full(points.shape, _POINT_RADIUS)
    leaders = np.empty((0, 2))
    for index, (point, half) in enumerate(zip(points, sizes / 2, strict=False)):
        tips, options, cost = _options(point, half)
        is_free = (np.abs(options - corner - area / 2) <= area / 2 - half).all(axis=1)
        is_free &= ~_overlaps(options, taken, reach + half).any(axis=-1)
        if not is_free.any():
            continue
        tips, options, cost = tips[is_free], options[is_free], cost[is_free]
        paths = point + _ALONG_LINE * (tips - point)
        labels = slice(len(points), None)
        crossings = _overlaps(paths, taken[labels], reach[labels]).any(axis=0).sum(axis=-1)
        covered = _overlaps(options, leaders, half).any(axis=-1)
        # A name right beside another point would be read as that point's.
        others = np.delete(points, index, axis=0)
        neighbours = _overlaps(options, others, half + 2 * _POINT_RADIUS).any(axis=-1)
        struck = _overlaps(options, strokes, half - 1).sum(axis=-1).clip(max=8)
        best = np.argmin(cost + 24 * (crossings + covered) + 12 * neighbours + struck)
        centres[index] = options[best]
        taken, reach = np.vstack([taken, options[best]]), np.vstack([reach, half])
        leaders = np.vstack([leaders, paths[:, best]])
    return centres


def _options(point: Values, half: Values) -> tuple[Values, Values, Values]:
    """On rings around the point: where a label touches the ring, its centre, and its cost."""
    distances = np.repeat(_DISTANCES, len(_DIRECTIONS))
    directions = np.tile(_DIRECTIONS, (len(_DISTANCES), 1))
    tips = point + distances[:, None] * directions
    outwards = np.clip(directions * [4, 1.5], -1, 1)
    return tips, tips + outwards * half, distances + 2 * np.abs(directions[:, 1])


def _overlaps(places: Values, centres: Values, reach: Values) -> Values:
    """(..., rectangles): whether each place is within reach of each centre."""
    across = np.abs(places[..., None, 0] - centres[:, 0]) < reach[..., 0]
    is_within: Values = across & (np.abs(places[..., None, 1] - centres[:, 1]) < reach[..., 1])
    return is_within
