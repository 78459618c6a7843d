"""Each kind's report. A kind that is not listed here gets the parts that all have."""

from service.report.mixing import MIXING_PLOTS
from service.report.outline import Listing, Outline, Plot, Source
from service.report.probit import findings as probit_findings
from service.report.probit import plots as probit_plots
from service.report.regression import findings as regression_findings
from service.report.regression import plots as regression_plots
from service.results import job_tables
from store.errors import NotFoundError
from store.job import Job
from tabular.messages import listed

_SUMMARY = "parameter mean sd lower upper mcse ess_bulk rhat"
DIAGNOSTICS = Listing("diagnostics", "parameter ess_bulk ess_tail rhat geweke_z thin_by", 10)

_OUTLINES = {
    "probit": Outline(
        "Multivariate probit",
        probit_findings.findings,
        probit_plots.PLOTS,
        (
            Listing("rates", rows=300),
            Listing("correlations", "item item2 mean lower upper pearson tetrachoric n_both"),
            Listing("clusters", "item cluster stability", 300),
            Listing("components", rows=10),
            Listing("attributes", options={"components": 2}),
            Listing("effects", rows=60),
            Listing("reach", "items reach lower upper observed prob_best"),
            Listing("checks", rows=60),
            Listing("summary", _SUMMARY, 25),
        ),
    ),
    "regression": Outline(
        "Regression",
        regression_findings.findings,
        regression_plots.PLOTS,
        (Listing("summary", _SUMMARY, 501), Listing("correlations", rows=10), Listing("checks")),
    ),
}


def outline_of(job: Job) -> Outline:
    stored = [name for name, table in job_tables(job).items() if table.stored]
    listings = tuple(Listing(name) for name in stored if name != DIAGNOSTICS.table)
    return _OUTLINES.get(job.kind) or Outline(job.kind.capitalize(), lambda _: (), (), listings)


def plots_of(source: Source) -> list[Plot]:
    plots = (*outline_of(source.job).plots, *MIXING_PLOTS)
    return [plot for plot in plots if plot.applies(source)]


def find_plot(source: Source, name: str) -> Plot:
    plots = {plot.name: plot for plot in plots_of(source)}
    if name not in plots:
        raise NotFoundError(f"This job has no plot {name!r}, but {listed(list(plots), 30)}.")
    return plots[name]
