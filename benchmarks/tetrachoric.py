"""The pairwise tetrachoric matrix of Scotch, beside R's `psych::tetrachoric`."""

import subprocess
import time
import timeit
from collections.abc import Iterator

import numpy as np

from benchmarks.datasets import scotch
from benchmarks.figure import Figure
from sampler.probit.pairs import count_pairs, tetrachoric

_REPEATS = 5

# On one core, and unsmoothed so that the estimates compare. Prints CPU seconds, then the pairs.
_PSYCH = f"""
options(mc.cores = 1)
answers <- as.matrix(read.csv(file("stdin")))
estimate <- function() psych::tetrachoric(answers, smooth = FALSE)$rho
rho <- estimate()
seconds <- min(replicate({_REPEATS}, sum(system.time(estimate())[1:2])))
cat(seconds, rho[lower.tri(rho)])
"""


def run() -> Iterator[Figure]:
    items = scotch().items
    answers = items.to_numpy(np.int8)
    timer = timeit.Timer(lambda: tetrachoric(count_pairs(answers)), timer=time.process_time)
    ours = min(timer.repeat(_REPEATS, number=10)) / 10
    printed = subprocess.check_output(
        ["Rscript", "-e", _PSYCH], input=items.to_csv(index=False), text=True, timeout=100
    )
    theirs, *estimates = map(float, printed.split())
    gap = np.abs(tetrachoric(count_pairs(answers)) - estimates).max()
    yield Figure(
        "Tetrachoric matrix of Scotch, against psych",
        theirs / ours,
        "× faster",
        at_least=20,
        detail=f"{1000 * ours:.1f} ms against {1000 * theirs:.0f} ms; largest difference {gap:.1g}",
    )
