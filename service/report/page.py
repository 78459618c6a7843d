"""The report's HTML."""

import functools
import json
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, NamedTuple

from markupsafe import Markup, escape

from sampler.plan import MAX_RHAT
from service.report.outline import Source
from service.report.text import NAME_END, NAME_START, counted, visible, with_code
from store.checkpoints import DrawsShape
from store.job import Job, Status

if TYPE_CHECKING:
    from jinja2 import Template

# No script runs and nothing is fetched. Styles are inline because matplotlib writes them so.
POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
    "base-uri 'none'; form-action 'none'"
)
_WIDE = 480  # points


class Figure(NamedTuple):
    name: str
    caption: str
    svg: str

    @property
    def width(self) -> float:
        return float(self.svg.split(' width="', 1)[1].split("pt", 1)[0])


def write_page(source: Source, **parts: Any) -> str:
    """`parts` are the title, findings, figures, mixing (its figures) and tables."""
    job = source.job
    return _template().render(
        job=job,
        is_converged=job.status == Status.SUCCEEDED,
        verdict=_verdict(source),
        notes=[note["message"] for note in job.notes if note["code"] != "unconverged"],
        finished=datetime.fromtimestamp(job.finished_at or 0, UTC),
        request=list(_request_lines(job)),
        policy=POLICY,
        wide=_WIDE,
        **parts,
    )


def _verdict(source: Source) -> str:
    job, table = source.job, source.table("diagnostics")
    if job.status != Status.SUCCEEDED:
        return " ".join(note["message"] for note in job.notes if note["code"] == "unconverged")
    shape, ess = DrawsShape.of(job), table[["ess_bulk", "ess_tail"]].min().min()
    return (
        f"Over {counted(len(table), 'parameter')} and {counted(shape.chains, 'chain')} of "
        f"{shape.draws:,} draws, the smallest effective sample size is {ess:,.0f} (the target is "
        f"{job.sampling['target_ess']:,}) and the largest R-hat is {table['rhat'].max():.3f} "
        f"(the limit is {MAX_RHAT})."
    )


def _request_lines(job: Job) -> Iterator[str]:
    """The request as JSON, with a line for each of the model's fields."""
    dumps = functools.partial(json.dumps, ensure_ascii=False)
    fields = [f"  {dumps(name)}: {dumps(value)}" for name, value in job.model.items()]
    yield f'{{"dataset": {dumps(job.dataset)},'
    yield ' "model": {'
    yield from (f"{field}," for field in fields[:-1])
    yield f"{fields[-1]}}},"
    yield f' "sampling": {dumps(job.sampling)}}}'


def _with_names(sentence: str) -> Markup:
    return escape(sentence).replace(NAME_START, Markup("<bdi>")).replace(NAME_END, Markup("</bdi>"))


def _inline(svg: str) -> Markup:
    """Inside HTML an SVG needs no namespaces, which are addresses."""
    root, body = svg.split(">", 1)
    return Markup(re.sub(r' xmlns(:\w+)?="[^"]*"', "", root) + ">" + body)


@functools.cache
def _template() -> "Template":
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("service.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: visible(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"with_names": _with_names, "with_code": with_code, "inline": _inline}
    return environment.get_template("report.html")
