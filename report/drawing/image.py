"""A chart as the bytes of an SVG or a PNG."""

import io
import re
import warnings
from html import escape
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from report.charts import INK, Chart, Grid, Heading, Heatmap, ImageFormat, Map, RowChart
from report.drawing.canvas import FONT
from report.drawing.grid import draw_grid
from report.drawing.heatmap import draw_heatmap
from report.drawing.map import draw_map
from report.drawing.rows import draw_rows

_PNG_DPI = 200
_PNG_LONGEST_SIDE = 5000
STYLE: Any = {
    "font.size": FONT,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "text.parse_math": False,  # a name with dollar signs is not a formula
    "text.color": INK,
    "svg.fonttype": "none",
    "legend.frameon": False,
    "legend.borderpad": 0,
    "legend.borderaxespad": 0,
    "legend.handlelength": 1.4,
    "legend.handletextpad": 0.5,
    "legend.columnspacing": 1.2,
}


def draw(chart: Chart, heading: Heading) -> Figure:
    match chart:
        case Grid():
            return draw_grid(chart, heading)
        case RowChart():
            return draw_rows(chart, heading)
        case Heatmap():
            return draw_heatmap(chart, heading)
        case Map():
            return draw_map(chart, heading)


def render(chart: Chart, heading: Heading, image_format: ImageFormat) -> bytes:
    """Not for threads: matplotlib's settings and fonts belong to the whole process."""
    # The salt keeps ids the same from run to run, and apart among the figures of one page.
    style = {**matplotlib.rcParamsDefault, **STYLE, "svg.hashsalt": heading.title}
    with matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = draw(chart, heading)
        return _svg(figure, heading) if image_format == "svg" else _png(figure, heading)


def _png(figure: Figure, heading: Heading) -> bytes:
    file = io.BytesIO()
    dpi = min(_PNG_DPI, _PNG_LONGEST_SIDE / figure.get_size_inches().max())
    metadata = {"Title": heading.title, "Description": heading.description, "Software": None}
    figure.savefig(file, format="png", dpi=dpi, metadata=metadata)
    return file.getvalue()


def _svg(figure: Figure, heading: Heading) -> bytes:
    """One element with a text alternative, which can stand alone or inside a page."""
    file = io.StringIO()
    metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
    figure.savefig(file, format="svg", metadata=metadata)
    root, body = file.getvalue().split("<svg", 1)[1].split(">", 1)
    body = re.sub(r'<g id="\w+"', "<g", body)  # these would repeat among a page's figures
    label = escape(" ".join(filter(None, [f"{heading.title}.", *heading[1:]])))
    return f'<svg role="img" aria-label="{label}"{root}>{body}'.encode()
