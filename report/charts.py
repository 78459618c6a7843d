"""What a figure shows, as plain arrays and text: all that crosses to the drawing process."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

from numpy.typing import NDArray

Values: TypeAlias = NDArray[Any]
ImageFormat: TypeAlias = Literal["svg", "png"]

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, PINK, SKY, RED = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#cc79a7",
    "#56b4e9",
    "#d55e00",
)
INK, GREY, PALE = "#1c2430", "#66707c", "#cfe4f3"
PALETTE = (BLUE, ORANGE, GREEN, PINK, SKY, RED, INK)


@dataclass(frozen=True)
class Line:
    x: Values
    y: Values
    colour: str = BLUE
    label: str = ""
    width: float = 1.4
    is_dashed: bool = False


@dataclass(frozen=True)
class Points:
    x: Values
    y: Values
    colour: str = BLUE
    label: str = ""
    interval: tuple[Values, Values] | None = None  # of y
    is_faint: bool = False
    names: Sequence[str] = ()  # of the first points


@dataclass(frozen=True)
class Band:
    x: Values
    lower: Values
    upper: Values
    colour: str = PALE
    label: str = ""


@dataclass(frozen=True)
class ReferenceLine:
    """A level or rising line for reference, across the whole panel."""

    intercept: float = 0
    slope: float = 0
    label: str = ""


@dataclass(frozen=True)
class Regions:
    """Where a density on a grid is above each level, widest first."""

    x: Values
    y: Values
    density: Values
    levels: Values
    labels: tuple[str, str]


Mark: TypeAlias = Line | Points | Band | ReferenceLine | Regions


@dataclass(frozen=True)
class Panel:
    marks: Sequence[Mark]
    title: str = ""
    x_label: str = ""
    y_label: str = ""
    x_includes: tuple[float, ...] = ()
    y_includes: tuple[float, ...] = ()
    has_y_scale: bool = True
    has_whole_x: bool = False
    x_levels: Sequence[str] = ()  # what 0, 1, 2, ... stand for


@dataclass(frozen=True)
class Grid:
    panels: Sequence[Panel]
    columns: int = 1
    height: float = 230  # of a panel, in points
    shares_x: bool = False

    @classmethod
    def of(cls, panels: Sequence[Panel]) -> "Grid":
        """One large panel, or small ones in pairs."""
        return cls(panels, columns=2, height=230 if len(panels) == 1 else 120)


@dataclass(frozen=True)
class RowGroup:
    """Labelled rows on one scale. A label may have several lines."""

    labels: list[str]
    values: Values
    figures: list[str]  # printed beside each row
    interval: tuple[Values, Values] | None = None
    title: str = ""


@dataclass(frozen=True)
class RowChart:
    """`bars` start at 0. `deviations` are in half-widths of an expected range, from its middle."""

    groups: Sequence[RowGroup]
    x_label: str
    style: Literal["dots", "bars", "deviations"] = "dots"
    shows_zero: bool = True


@dataclass(frozen=True)
class Heatmap:
    labels: list[str]
    correlations: Values
    clusters: Values  # numbers from 1, or 0 for an item in none


@dataclass(frozen=True)
class Map:
    """Named points. Each array of places is (points, 2)."""

    labels: list[str]
    places: Values
    lower: Values
    upper: Values
    axis_labels: tuple[str, str]
    colours: Values  # cluster numbers as in a heat map, or else the attribute's values
    attribute: str | None = None

    @property
    def is_crowded(self) -> bool:
        return len(self.labels) > 30


Chart: TypeAlias = Grid | RowChart | Heatmap | Map


class Heading(NamedTuple):
    title: str
    description: str  # for readers who cannot see the figure
    warning: str = ""
    subtitle: str = ""  # what the figure must not be read without
