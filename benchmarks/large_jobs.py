"""Large and awkward probit jobs under the defaults, through HTTP. Each takes minutes."""

from collections.abc import Iterator

from benchmarks import datasets
from benchmarks.figure import Figure
from benchmarks.harness import (
    MB,
    download,
    embedded,
    seconds,
    share_outside_sweeps,
    slowest_table,
    timed,
    watching_memory,
)

_OUTCOME = "{status}: {draws:,} draws, worst ESS {min_ess:,.0f}, worst R-hat {max_rhat:.4f}"


def run() -> Iterator[Figure]:
    yield from _fit("100,000 × 50", datasets.market(100_000, 50))
    if datasets.has_reference_data():
        yield from _fit("Groceries, 9,835 × 169", datasets.groceries())


def _fit(name: str, survey: datasets.Survey) -> Iterator[Figure]:
    covariates = " + ".join(survey.covariates) or None
    model = {"kind": "probit", "covariates": covariates}
    with embedded() as server:
        with watching_memory(server) as memory:
            dataset = server.client.upload(survey.frame().to_csv(index=False))
            request = {"dataset": dataset, "model": model, "sampling": {"seed": 1}}
            spent, job = timed(server.client.fit, request)
        detail = _OUTCOME.format(status=job["status"], **job["progress"])
        yield Figure(name, spent / 60, "min", at_most=15, detail=detail)
        yield Figure("… peak memory", memory.peak / MB, "MB", at_most=3000)
        share = 100 * share_outside_sweeps(server, job)
        yield Figure("… set-up, diagnostics and storage", share, "% of the job", at_most=25)
        spent, table = slowest_table(server, job)
        yield Figure(f"… the slowest table (`{table}`)", spent, "s")
        yield Figure("… the report", seconds(download, server, f"/v1/jobs/{job['id']}/report"), "s")
