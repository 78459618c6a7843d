"""Large and awkward probit jobs under the defaults, through HTTP. Each takes minutes."""

from collections.abc import Iterator

from benchmarks import datasets
from benchmarks.figure import Figure
from benchmarks.harness import MB, embedded, share_outside_sweeps, timed, watching_memory


def run() -> Iterator[Figure]:
    yield from fit_survey("100,000 × 50", datasets.market(100_000, 50))
    if datasets.has_reference_data():
        yield from fit_survey("Groceries, 9,835 × 169", datasets.groceries())
        yield from fit_survey("Eucalypts, 458 × 12 with 7 covariates", datasets.eucalypts())


def fit_survey(name: str, survey: datasets.Survey) -> Iterator[Figure]:
    with embedded() as server, watching_memory(server) as memory:
        dataset = server.client.upload(survey.frame().to_csv(index=False).encode())
        covariates = " + ".join(survey.covariates) or None
        model = {"kind": "probit", "items": list(survey.items), "covariates": covariates}
        request = {"dataset": dataset, "model": model, "sampling": {"seed": 1}}
        spent, job = timed(server.client.fit, request)
        share = share_outside_sweeps(server, job)
    detail = "{status}: {draws:,} draws, worst ESS {min_ess:,.0f}, worst R-hat {max_rhat:.4f}"
    detail = detail.format(status=job["status"], **job["progress"])
    yield Figure(name, spent / 60, "min", at_most=15, detail=detail)
    yield Figure("… peak memory", memory.peak / MB, "MB", at_most=3000)
    yield Figure("… set-up, diagnostics and storage", 100 * share, "% of the job", at_most=25)
