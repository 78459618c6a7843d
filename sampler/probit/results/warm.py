"""Compiles the kernels behind a probit's results, so that no request waits for the compiler."""

import numpy as np

from sampler.compiled.lanes import WIDTH
from sampler.probit.layout import Layout
from sampler.probit.posterior import MISSING
from sampler.probit.results.averages import cdf_in_place
from sampler.probit.results.coverage import count_in_all
from sampler.probit.results.integrator import EFFORTS, Integrator


def compile_result_kernels() -> None:
    cdf_in_place(np.zeros(1, np.float32))
    count_in_all(np.zeros((1, 1), np.uint64), np.zeros((1, 1), np.int64))
    integrator = Integrator(Layout(2, 1), np.zeros((WIDTH, 3)), np.zeros(3), EFFORTS[-1])
    # A row with no answers needs no quasi-random points, whose library is slow to import.
    integrator.chances(np.full((1, 2), MISSING, np.int8), np.ones((1, 1)))
