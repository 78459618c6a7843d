"""Names beside points, such that no name covers another name or a point."""

from collections.abc import Sequence

import numpy as np
from matplotlib.collections import LineCollection

from report.charts import INK, Values
from report.drawing.canvas import Box, text_width
from report.drawing.frame import Frame

_LABEL_SIZE = 8
_POINT_RADIUS = 4.0
_DISTANCES = (5, 8, 13, 20, 28, 38, 50, 64, 80)
_ANGLES = np.linspace(0, 2 * np.pi, 24, endpoint=False)
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_ALONG_LINE = np.linspace(0.1, 0.95, 12)[:, None, None]


def name_points(frame: Frame, places: Values, labels: Sequence[str], avoided: Values) -> None:
    """`labels` belong to the first `places`. `avoided` are lines, as (lines, ends, 2)."""
    sizes = np.array([(text_width(label, _LABEL_SIZE) + 3, 10) for label in labels])
    points = frame.to_canvas.transform(places)
    lines = frame.to_canvas.transform(avoided.reshape(-1, 2)).reshape(-1, 2, 2)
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
