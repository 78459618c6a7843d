"""A figure laid out by arithmetic, in points from the top left, so that it is drawn only once."""

import functools
import math
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import Colormap
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.ft2font import LoadFlags
from matplotlib.transforms import Affine2D

from report.charts import INK, RED, Heading, Values

WIDTH = 380  # at which the text is still legible on a phone
FONT = 9
MARGIN = 6
_LINE = 15


class Box(NamedTuple):
    left: float
    top: float
    width: float
    height: float


@functools.cache
def _advance(character: str) -> float:
    """In ems. A browser may draw a character that our font lacks, at up to about this width."""
    font = get_font(findfont(FontProperties()))
    if not font.get_char_index(ord(character)):
        return 1.2 if unicodedata.east_asian_width(character) == "W" else 0.8
    font.set_size(100, 72)
    return font.load_char(ord(character), LoadFlags.NO_HINTING).linearHoriAdvance / 65536 / 100


def text_width(text: str, size: float = FONT) -> float:
    return size * max(sum(map(_advance, line)) for line in text.split("\n"))


def widest(texts: Iterable[str], size: float = FONT) -> float:
    return max((text_width(text, size) for text in texts), default=0)


def size_to_fit(text: str, room: float) -> float:
    return min(FONT, room / max(text_width(text, 1), 1))


class Canvas:
    """The heading and the key, and under them a body of the given size."""

    def __init__(
        self, heading: Heading, width: float, height: float, key: Mapping[str, Artist] | None = None
    ) -> None:
        key = key or {}
        columns = max(1, int(width // (widest(key) + 3.2 * FONT)))
        above_key = 24 + _LINE * (bool(heading.warning) + bool(heading.subtitle))
        header = above_key + _LINE * math.ceil(len(key) / columns) + 4
        self.width, self._height = width, height
        self.figure = Figure((width / 72, (header + height) / 72), dpi=72)
        self.transform = (
            Affine2D().scale(1, -1).translate(0, height).scale(1 / 72) + self.figure.dpi_scale_trans
        )
        self.text(MARGIN, 12 - header, heading.title, size=11, weight="bold")
        if heading.warning:
            self.text(MARGIN, 28 - header, heading.warning, weight="bold", color=RED)
        if heading.subtitle:
            size = size_to_fit(heading.subtitle, 0.94 * width)
            self.text(MARGIN, above_key - 11 - header, heading.subtitle, size)
        if key:
            self.figure.legend(
                list(key.values()),
                list(key),
                loc="upper left",
                ncols=columns,
                bbox_to_anchor=(MARGIN, above_key - header + 2),
                bbox_transform=self.transform,
            )

    def text(self, x: float, y: float, text: str, size: float = FONT, **style: Any) -> None:
        """One line, centred on `y`."""
        style = {"color": INK, "va": "center_baseline", "rotation_mode": "anchor", **style}
        self.figure.text(x, y, text, size=size, transform=self.transform, **style)

    def add(self, artist: Artist) -> None:
        artist.set_transform(self.transform)
        self.figure.add_artist(artist)

    def axes(self, box: Box) -> Axes:
        """Bare axes, for what only axes can draw: images and contours."""
        width, height = self.figure.get_size_inches() * 72
        bottom = self._height - box.top - box.height
        place = (box.left / width, bottom / height, box.width / width, box.height / height)
        axes = self.figure.add_axes(place, autoscale_on=False)
        axes.set_axis_off()
        return axes

    def image(self, box: Box, pixels: Values) -> None:
        self.axes(box).imshow(pixels, aspect="auto", interpolation="none", extent=(0, 1, 0, 1))

    def colour_bar(self, box: Box, colours: Colormap, labels: list[str]) -> None:
        """A strip, with its labels evenly spaced under it."""
        self.image(box, colours(np.linspace(0, 1, 128)[None], bytes=True))
        places = box.left + np.linspace(0, box.width, len(labels))
        for x, label in zip(places, labels, strict=True):
            self.text(x, box.top + box.height + 8, label, ha="center")
