"""Prometheus metrics, read from the database at each scrape."""

import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from store import counters, queue
from store.counters import Count
from store.database import Database
from store.job import UNFINISHED, WITH_RESULTS, Status


@dataclass
class JobMetrics(Collector):
    database: Database

    def collect(self) -> Iterator[Metric]:
        waiting = queue.backlog(self.database)
        running = queue.backlog(self.database, Status.RUNNING)
        totals = counters.read(self.database)
        outcomes = [status.value for status in Status if status not in UNFINISHED]
        retries = list(counters.REQUEUED)
        yield GaugeMetricFamily("bayesd_queue_depth", "Queued jobs", waiting.jobs)
        yield GaugeMetricFamily(
            "bayesd_queue_age_seconds",
            "The longest wait in the queue",
            waiting.oldest_seconds,
        )
        yield GaugeMetricFamily("bayesd_jobs_running", "Running jobs", running.jobs)
        yield _counter("bayesd_jobs_finished", "Finished jobs", "status", outcomes, totals)
        yield _counter("bayesd_job_retries", "Jobs put back in the queue", "cause", retries, totals)
        yield _durations([total for total in totals if total.event in WITH_RESULTS])


def _counter(name: str, meaning: str, label: str, events: list[str], totals: list[Count]) -> Metric:
    family = CounterMetricFamily(name, meaning, labels=[label])
    for event in events:
        family.add_metric([event], sum(total.events for total in totals if total.event == event))
    return family


def _durations(totals: list[Count]) -> Metric:
    counts: Counter[int] = Counter()
    for total in totals:
        counts[total.bucket] += total.events
    bounds = [floatToGoString(bound) for bound in counters.BUCKET_SECONDS]  # type: ignore[no-untyped-call]
    cumulative = itertools.accumulate(counts[bucket] for bucket in range(len(bounds)))
    return HistogramMetricFamily(
        "bayesd_job_duration_seconds",
        "From first start to finish, of jobs with results",
        buckets=list(zip(bounds, cumulative, strict=True)),
        sum_value=sum(total.seconds for total in totals),
    )
