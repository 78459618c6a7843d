"""The worst parameter's bulk ESS per CPU-second, warm-up included: ours and bayesm's."""

import os
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.figure import Figure
from sampler.diagnostics.convergence import convergence
from sampler.probit.posterior import ProbitPosterior
from sampler.probit.sampler import ProbitSampler
from sampler.protocol import Draws

_BAYESM_WARMUP = 0.05  # of its draws
_LEAST_ESS = 10


class Speed(NamedTuple):
    ess: float
    seconds: float
    run: str

    @property
    def ess_per_second(self) -> float:
        return self.ess / self.seconds

    def __str__(self) -> str:
        return f"ESS {self.ess:,.0f} in {self.seconds:.1f} s ({self.run})"


def _worst_ess(draws: Draws) -> float:
    return float(convergence(draws).ess_bulk.min())


def run_chain(sampler: ProbitSampler, seed: int, draws: int) -> Draws:
    generator, warmup = np.random.default_rng(seed), sampler.default_warmup
    return sampler.advance(sampler.start(generator, warmup), generator, warmup + draws)[warmup:]


@threadpool_limits.wrap(1)
def our_speed(posterior: ProbitPosterior, draws: int) -> Speed:
    # So few respondents call for every move, so this compiles them all.
    tiny = posterior._replace(answers=posterior.answers[:5], design=posterior.design[:5])
    run_chain(ProbitSampler(tiny), 0, 1)
    started, sampler = time.process_time(), ProbitSampler(posterior)
    chains = np.stack([run_chain(sampler, seed, draws) for seed in range(4)])
    seconds = time.process_time() - started
    return Speed(_worst_ess(chains), seconds, f"4 × {draws:,} draws")


def bayesm_speed(posterior: ProbitPosterior, seconds: float, ess_per_draw: float = 0) -> Speed:
    """One chain of about `seconds`, with the published prior and one BLAS thread.

    A short run understates a slow chain's worst ESS, which would flatter us. So bayesm is credited
    with at least the `ess_per_draw` of a long run, where one is known, and with at least 10.
    """
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(Path(folder, "answers.csv"), posterior.answers, "%d", ",")
        np.savetxt(Path(folder, "design.csv"), posterior.design, delimiter=",")
        command = ["Rscript", str(Path(__file__).with_name("bayesm.R")), folder, str(seconds)]
        one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
        spent, blas = subprocess.check_output(command, env=one_thread, text=True).splitlines()
        draws = np.fromfile(Path(folder, "draws.bin"))
    draws = draws.reshape(1, -1, ProbitSampler(posterior).parameter_count)
    kept = draws[:, int(_BAYESM_WARMUP * draws.shape[1]) :]
    library = "OpenBLAS" if "openblas" in blas else Path(blas).name
    measured = _worst_ess(kept)
    credited = max(measured, ess_per_draw * draws.shape[1], _LEAST_ESS)
    run = f"{draws.shape[1]:,} draws, {library}"
    if credited > measured:
        run += f", credited for a measured {measured:.0f}"
    return Speed(credited, float(spent), run)


def comparison(name: str, ours: Speed, bayesm: Speed, at_least: float) -> Figure:
    return Figure(
        f"{name}: worst ESS per CPU-second",
        ours.ess_per_second / bayesm.ess_per_second,
        "× bayesm",
        at_least=at_least,
        detail=f"{ours}; bayesm {bayesm}",
    )
