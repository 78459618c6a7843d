"""The probit sampler on Scotch: beside bayesm, on two cores, and with 100 times the rows."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import datasets
from benchmarks.figure import Figure
from benchmarks.probit_speed import Speed, bayesm_speed, comparison, our_speed, run_chain
from sampler.probit.sampler import ProbitSampler

_BAYESM_ESS_PER_DRAW = 0.0033  # its worst on Scotch, over 55,000 draws


@cache
def bayesm_on_scotch() -> Speed:
    return bayesm_speed(
        datasets.scotch().posterior(), seconds=60, ess_per_draw=_BAYESM_ESS_PER_DRAW
    )


def _nanoseconds_per_cell(survey: datasets.Survey, sweeps: int) -> float:
    sampler, generator = ProbitSampler(survey.posterior()), np.random.default_rng(0)
    state = sampler.start(generator, sampler.default_warmup)
    sampler.advance(state, generator, sampler.default_warmup)
    started = time.process_time()
    sampler.advance(state, generator, sweeps)
    return 1e9 * (time.process_time() - started) / (sweeps * survey.items.size)


def _wall_seconds(sampler: ProbitSampler, threads: int) -> float:
    started = time.perf_counter()
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(lambda seed: run_chain(sampler, seed, 1000), range(4)))
    return time.perf_counter() - started


def run() -> Iterator[Figure]:
    scotch = datasets.scotch()
    ours = our_speed(scotch.posterior(), 2000)
    with threadpool_limits(1):
        one, two = (_wall_seconds(ProbitSampler(scotch.posterior()), threads) for threads in (1, 2))
        small = _nanoseconds_per_cell(scotch, 1000)
        large = _nanoseconds_per_cell(datasets.market(220_000, 21), 32)
    yield comparison("Scotch", ours, bayesm_on_scotch(), at_least=1200)
    yield Figure(
        "Scotch: sampling on two cores",
        one / two,
        "× one core",
        at_least=1.8,
        detail=f"{two:.2f} s against {one:.2f} s",
    )
    yield Figure(
        "220,000 × 21: time per cell and sweep",
        large / small,
        "× Scotch's",
        at_most=1.5,
        detail=f"{large:.1f} ns against {small:.1f} ns",
    )
