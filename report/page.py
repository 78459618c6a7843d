"""The report's HTML, from plain text, drawn figures and tables."""

import functools
import json
import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

import jinja2
import pandas as pd
from markupsafe import Markup

from report.text import (
    NAME_END,
    NAME_START,
    as_precise_as,
    magnitude,
    one_line,
    to_place,
    visible,
    with_code,
)

# No script runs and nothing is fetched. Styles are inline because matplotlib writes them so.
POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
    "base-uri 'none'; form-action 'none'"
)
_WIDE = 480  # points
_WHOLE = ("ess_bulk", "ess_tail")
# These share the units of the row's interval.
_ESTIMATES = ("mean", "median", "sd", "lower", "upper", "observed", "expected")


class Figure(NamedTuple):
    name: str
    caption: str
    svg: str

    @property
    def width(self) -> float:
        return float(self.svg.split(' width="', 1)[1].split("pt", 1)[0])


class Section(NamedTuple):
    name: str
    title: str
    sentences: list[str]


class Excerpt(NamedTuple):
    """A table's first rows as text, with no more digits than mean something."""

    name: str
    description: str
    columns: dict[str, bool]  # whether each one holds numbers
    rows: list[list[str]]
    total: int


class Report(NamedTuple):
    title: str
    job_name: str | None
    job_id: str
    extends: str | None  # the id of the job whose chains this one continued
    version: str
    finished: datetime
    request: dict[str, Any]  # `dataset`, `model` and `sampling`
    is_converged: bool
    verdict: str
    notes: list[str]
    sections: list[Section]
    figures: list[Figure]
    chain_figures: list[Figure]
    tables: list[Excerpt]

    def html(self) -> str:
        lines = list(_request_lines(self.request))
        return _template().render(self._asdict(), request=lines, policy=POLICY, wide=_WIDE)


def excerpt(
    name: str, description: str, table: pd.DataFrame, columns: list[str], rows: int
) -> Excerpt:
    is_number = {each: not pd.api.types.is_string_dtype(table[each]) for each in columns}
    cells = [[_cell(row, each) for each in columns] for row in table[:rows].to_dict("records")]
    return Excerpt(name, description, is_number, cells, len(table))


def _cell(row: dict[Any, Any], name: str) -> str:
    match value := row[name]:
        case _ if pd.isna(value):
            return "–"
        case str():
            return one_line(value)
        case bool():
            return "yes" if value else "no"
        case _ if isinstance(value, int) or name in _WHOLE:
            return to_place(value, 0)
        case _ if name == "p_value" and 0 < value < 0.001:
            return "< 0.001"
        case _ if name == "mcse":
            return to_place(value, magnitude(value) - 1)
        case _ if name in _ESTIMATES and "lower" in row and not _is_small(row):
            return as_precise_as(value, row["lower"], row["upper"])
        case _:
            return to_place(value, -3)


def _is_small(row: dict[Any, Any]) -> bool:
    """Whether three decimals suit the row, as they do rates and correlations."""
    return bool(0.003 < row["upper"] - row["lower"] < 2 and abs(row["upper"]) < 100)


def _request_lines(request: dict[str, Any]) -> Iterator[str]:
    """The request as JSON, with a line for each of the model's fields."""
    dumps = functools.partial(json.dumps, ensure_ascii=False)
    fields = [f"  {dumps(name)}: {dumps(value)}" for name, value in request["model"].items()]
    yield f'{{"dataset": {dumps(request["dataset"])},'
    yield ' "model": {'
    yield from (f"{field}," for field in fields[:-1])
    yield f"{fields[-1]}}},"
    yield f' "sampling": {dumps(request["sampling"])}}}'


def _with_names(sentence: str) -> Markup:
    """Users' names are set apart, and only our own words are searched for code."""
    parts = re.split(f"{NAME_START}(.*?){NAME_END}", sentence)
    return Markup().join(
        Markup("<bdi>{}</bdi>").format(part) if at % 2 else with_code(part)
        for at, part in enumerate(parts)
    )


def _inline(svg: str) -> Markup:
    """Inside HTML an SVG needs no namespaces, which are addresses."""
    root, body = svg.split(">", 1)
    return Markup(re.sub(r' xmlns(:\w+)?="[^"]*"', "", root) + ">" + body)


@functools.cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: visible(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"with_names": _with_names, "with_code": with_code, "inline": _inline}
    return environment.get_template("report.html")
