"""The built-in examples: a file, and the model form as it starts out for that file."""

from importlib.resources import as_file, files
from typing import NamedTuple

from service.backend import Backend
from service.intake import store_file
from store.datasets import StoredDataset
from tabular.reading.options import ReadOptions

_FOLDER = files("examples")


class Example(NamedTuple):
    title: str
    description: str
    file: str
    fields: list[tuple[str, str]]

    def store(self, backend: Backend, owner: str) -> StoredDataset:
        with as_file(_FOLDER / self.file) as path:
            return store_file(backend, owner, path, ReadOptions())


EXAMPLES = {
    "scotch": Example(
        "Scotch survey",
        "Which of 21 brands do the same people buy? 2,218 respondents.",
        "scotch.csv",
        [
            ("name", "scotch-example"),
            ("item_attributes", (_FOLDER / "scotch_brands.csv").read_text("utf-8")),
        ],
    ),
    "line": Example(
        "Straight line",
        "A regression on 20 points, with a symmetric prior on the slope.",
        "line.csv",
        [
            ("name", "line-example"),
            ("formula", "y ~ center(x)"),
            ("term", "Intercept"),
            ("prior", "normal(0, 100)"),
            ("term", "center(x)"),
            ("prior", "-1.5 * log(1 + value**2)"),
            ("term", "sigma"),
            ("prior", "jeffreys"),
        ],
    ),
}
