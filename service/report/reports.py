"""Finished jobs' reports and figures: made when first asked for, and then kept."""

from collections.abc import Callable

import pandas as pd

from runtime.cache import Cache
from service.report.charts import Heading, ImageFormat
from service.report.listings import excerpt
from service.report.mixing import MIXING_PLOTS
from service.report.outline import Plot, Source
from service.report.outlines import DIAGNOSTICS, find_plot, outline_of, plots_of
from service.report.page import Figure, write_page
from service.report.studio import Studio
from service.results import Results
from store.job import Job, Status

_CACHE_BYTES = 32 * 2**20
_WARNING = "UNCONVERGED: do not rely on this figure."


class Reports:
    def __init__(self, results: Results, load_data: Callable[[str], pd.DataFrame]) -> None:
        self._results, self._load_data = results, load_data
        self._studio = Studio()
        self._pages = Cache[bytes](_CACHE_BYTES, len)
        self._images = Cache[bytes](_CACHE_BYTES, len)

    def page(self, job: Job) -> bytes:
        return self._pages.get(job.id, lambda: self._write(self._source(job)).encode())

    def plots(self, job: Job) -> list[Plot]:
        return plots_of(self._source(job))

    def image(self, job: Job, name: str, image_format: ImageFormat, colour: str | None) -> bytes:
        def draw() -> bytes:
            source = self._source(job, colour)
            _, image = self._start(source, find_plot(source, name), image_format)
            return image()

        return self._images.get((job.id, name, image_format, colour), draw)

    def close(self) -> None:
        self._studio.close()

    def _source(self, job: Job, colour: str | None = None) -> Source:
        return Source(job, self._results, lambda: self._load_data(job.dataset), colour)

    def _start(
        self, source: Source, plot: Plot, image_format: ImageFormat
    ) -> tuple[str, Callable[[], bytes]]:
        """The figure's caption, and a call that waits for its image."""
        chart, caption = plot.build(source)
        warning = "" if source.job.status == Status.SUCCEEDED else _WARNING
        return caption, self._studio.draw(
            chart, Heading(plot.title, caption, warning), image_format
        )

    def _write(self, source: Source) -> str:
        """Each figure is drawn while the tables of the next ones, and the text, are computed."""
        outline = outline_of(source.job)
        plots = [plot for plot in plots_of(source) if plot not in MIXING_PLOTS]
        # Those of the chains go first: they are the quickest to compute and the slowest to draw.
        started = {plot: self._start(source, plot, "svg") for plot in (*MIXING_PLOTS, *plots)}
        findings = list(outline.findings(source))
        tables = [excerpt(source, listing) for listing in (*outline.listings, DIAGNOSTICS)]
        figures = {
            plot: Figure(plot.name, caption, image().decode())
            for plot, (caption, image) in started.items()
        }
        return write_page(
            source,
            title=outline.title,
            findings=findings,
            figures=[figures[plot] for plot in plots],
            mixing=[figures[plot] for plot in MIXING_PLOTS],
            tables=[table for table in tables if table.rows],
        )
