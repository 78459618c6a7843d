import itertools

import matplotlib
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

from report.charts import Grid, Heading, Heatmap, Line, Map, Panel, Points, RowChart, RowGroup
from report.drawing.image import STYLE, draw

HEADING = Heading("A title", "A description", "A warning", "Among people of the same " + "W" * 60)


def names(count):
    return [f"Highland Smoked…Reserve {number}" for number in range(count)]


def a_map(count):
    generator = np.random.default_rng(0)
    places, clusters = generator.normal(size=(count, 2)), np.arange(count) % 5
    return Map(names(count), places, places - 0.2, places + 0.2, ("One", "Two"), clusters)


def rows(labels, values):
    figures = [f"{value:,.1f}" for value in values]
    return RowChart(
        [RowGroup(labels, values, figures, (0.9 * values, 1.1 * values), "Term")], "Size"
    )


def lines(offset, scale):
    x = offset + scale * np.arange(10.0)
    return Grid([Panel([Line(x, x, label="Line")], "W" * 28, "x", "y")] * 3, columns=2, height=80)


def named_points():
    x, y = np.random.default_rng(0).normal(size=(2, 10)) / [[50], [1]]
    points = Points(x, y, names=[f"row {number}" for number in range(1000, 1010)])
    return Grid.of([Panel([points], x_levels=levels) for levels in (["a", "b"], names(9))])


CHARTS = {
    "named points": named_points(),
    "map of 2": a_map(2),
    "map of 21": a_map(21),
    "map of 169": a_map(169),
    "heat map of 2": Heatmap(names(2), np.eye(2), np.ones(2)),
    "heat map of 100": Heatmap(names(100), np.eye(100), np.arange(100) // 7),
    "rows": rows(names(40), np.linspace(1, 1e7, 40)),
    "wide rows": rows(["W" * 28 + "\n" + "M" * 28] * 3, np.arange(3.0)),
    "far from zero": lines(1e9, 0.01),
    "tiny": lines(0, 1e-20),
    "constant": lines(3, 0),
}


def text_boxes(chart):
    with matplotlib.rc_context(STYLE):
        figure = draw(chart, HEADING)
        figure.set_dpi(288)
        renderer = FigureCanvasAgg(figure).get_renderer()
        texts = [*figure.texts, *(text for legend in figure.legends for text in legend.texts)]
        figure.draw(renderer)
        return figure, [(each.get_text(), each.get_window_extent(renderer)) for each in texts]


@pytest.mark.parametrize("name", CHARTS)
def test_no_text_overlaps_or_is_cut_off(name):
    figure, boxes = text_boxes(CHARTS[name])
    for text, box in boxes:
        assert figure.bbox.contains(*box.min), text
        assert figure.bbox.contains(*box.max), text
    for (text, box), (other, other_box) in itertools.combinations(boxes, 2):
        assert not box.padded(-1).overlaps(other_box.padded(-1)), (text, other)


def test_a_small_map_names_every_item():
    _, boxes = text_boxes(a_map(21))
    assert set(names(21)) <= {text for text, _ in boxes}
