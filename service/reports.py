"""Finished jobs' reports and figures: made when first asked for, and then kept."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

import pandas as pd

from models.registry import KINDS
from models.reporting import contents
from models.reporting.chains import CHAIN_PLOTS
from models.reporting.outline import Listing, Plot, Source
from report.charts import Heading, ImageFormat
from report.page import Excerpt, Figure, Report, excerpt
from report.process import DrawingProcess
from report.text import counted
from runtime.cache import Cache
from sampler.plan import MAX_RHAT
from service.results import Results, find_table
from store.checkpoints import DrawsShape
from store.errors import NotFoundError
from store.job import Job, Status
from tabular.messages import listed

_CACHE_BYTES = 32 * 2**20
_WARNING = "UNCONVERGED: do not rely on this figure."


class Reports:
    def __init__(self, results: Results) -> None:
        self._results = results
        self._process = DrawingProcess()
        self._pages = Cache[bytes](_CACHE_BYTES, len)
        self._images = Cache[bytes](_CACHE_BYTES, len)

    def page(self, job: Job) -> bytes:
        return self._pages.get(job.id, lambda: self._report(job).html().encode())

    def plots(self, job: Job) -> list[Plot]:
        return [*_plots(job, self._source(job)), *CHAIN_PLOTS]

    def image(self, job: Job, name: str, image_format: ImageFormat, colour: str | None) -> bytes:
        def draw() -> bytes:
            source = self._source(job, colour)
            plots = {plot.name: plot for plot in (*_plots(job, source), *CHAIN_PLOTS)}
            if name not in plots:
                raise NotFoundError(
                    f"This job has no plot {name!r}, but {listed(list(plots), 30)}."
                )
            _, image = self._start(job, source, plots[name], image_format)
            return image()

        return self._images.get((job.id, name, image_format, colour), draw)

    def close(self) -> None:
        self._process.close()

    def _source(self, job: Job, colour: str | None = None) -> Source:
        def load_table(name: str, options: dict[str, Any]) -> pd.DataFrame:
            return self._results.table(job, name, find_table(job, name).options(**options))

        return Source(
            job.model,
            [note["code"] for note in job.notes],
            lambda: self._results.fit(job),
            load_table,
            colour,
        )

    def _start(
        self, job: Job, source: Source, plot: Plot, image_format: ImageFormat
    ) -> tuple[str, Callable[[], bytes]]:
        """The figure's caption, and a call that waits for its image."""
        chart, caption, subtitle = plot.build(source)
        warning = "" if job.status == Status.SUCCEEDED else _WARNING
        heading = Heading(plot.title, caption, warning, subtitle)
        return caption, self._process.draw(chart, heading, image_format)

    def _report(self, job: Job) -> Report:
        """Each figure is drawn while the tables of the next ones, and the text, are computed."""
        source, outline = self._source(job), KINDS[job.kind].outline
        plots = _plots(job, source)
        # Those of the chains go first: they are the quickest to compute and the slowest to draw.
        started = {plot: self._start(job, source, plot, "svg") for plot in (*CHAIN_PLOTS, *plots)}
        sections = contents.sections(outline, source)
        tables = [_excerpt(job, source, listing) for listing in contents.listings(outline, source)]
        figures = {
            plot: Figure(plot.name, caption, image().decode())
            for plot, (caption, image) in started.items()
        }
        return Report(
            title=outline.title or job.kind.capitalize(),
            job_name=job.name,
            job_id=job.id,
            extends=job.extends,
            version=job.version,
            finished=datetime.fromtimestamp(job.finished_at or 0, UTC),
            request={"dataset": job.dataset, "model": job.model, "sampling": job.sampling},
            is_converged=job.status == Status.SUCCEEDED,
            verdict=_verdict(job, source.table("diagnostics")),
            notes=[note["message"] for note in job.notes if note["code"] != "unconverged"],
            sections=sections,
            figures=[figures[plot] for plot in plots],
            chain_figures=[figures[plot] for plot in CHAIN_PLOTS],
            tables=[table for table in tables if table.rows],
        )


def _plots(job: Job, source: Source) -> list[Plot]:
    return contents.plots(KINDS[job.kind].outline, source)


def _excerpt(job: Job, source: Source, listing: Listing) -> Excerpt:
    table = source.table(listing.table, **listing.options or {})
    names = listing.columns.split() or list(table.columns)
    columns = [name for name in names if table[name].notna().any()]
    description = find_table(job, listing.table).description
    return excerpt(listing.table, description, table, columns, listing.rows)


def _verdict(job: Job, table: pd.DataFrame) -> str:
    if job.status != Status.SUCCEEDED:
        return " ".join(note["message"] for note in job.notes if note["code"] == "unconverged")
    shape, ess = DrawsShape.of(job), table[["ess_bulk", "ess_tail"]].min().min()
    return (
        f"Over {counted(len(table), 'parameter')} and {counted(shape.chains, 'chain')} of "
        f"{shape.draws:,} draws, the smallest effective sample size is {ess:,.0f} (the target is "
        f"{job.sampling['target_ess']:,}) and the largest R-hat is {table['rhat'].max():.3f} "
        f"(the limit is {MAX_RHAT})."
    )
