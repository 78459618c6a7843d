"""Places for the names of points, such that no name covers another name or a point."""

import numpy as np

from service.report.charts import Values
from service.report.drawing.sheet import Box

_POINT_RADIUS = 4.0
_DISTANCES = (5, 8, 13, 20, 28, 38, 50, 64, 80)
_ANGLES = np.linspace(0, 2 * np.pi, 24, endpoint=False)
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_ALONG_LINE = np.linspace(0.1, 0.95, 12)[:, None, None]


def place_labels(points: Values, sizes: Values, box: Box, lines: Values) -> Values:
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
