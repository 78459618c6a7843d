"""Fit one regression with PyMC and nutpie. Run as a script, by an interpreter that has both.

python pymc_peer.py CASE DATA.npz DRAWS RESULT.npz
"""

import sys
import time

import numpy as np
import nutpie
import pymc as pm


def build(case: str, matrix: np.ndarray, response: np.ndarray) -> pm.Model:
    """The priors are those of the same case in regression.py."""
    with pm.Model() as model:
        beta = pm.Flat("beta", shape=matrix.shape[1])
        sigma = pm.HalfFlat("sigma")
        log_priors = {
            "line": -0.5 * (beta[0] / 100) ** 2
            - 1.5 * pm.math.log(1 + beta[1] ** 2)
            - pm.math.log(sigma),
            "kidiq": -pm.math.log(1 + (sigma / 2.5) ** 2),
            "mesquite": 0 * sigma,
            "laplace": -abs(beta[1:]).sum() / 0.1 - pm.math.log(sigma),
        }
        pm.Potential("prior", log_priors[case])
        pm.Normal("y", matrix @ beta, sigma, observed=response)
    return model


def main(case: str, data: str, draws: str, result: str) -> None:
    arrays = np.load(data)
    options = {"draws": int(draws), "chains": 4, "seed": 1, "progress_bar": False}
    # Our server is warm when it is timed, so this process gets to be as well.
    first = nutpie.compile_pymc_model(build(case, arrays["matrix"], arrays["response"]))
    nutpie.sample(first, **options | {"draws": 10})
    started = time.perf_counter()
    compiled = nutpie.compile_pymc_model(build(case, arrays["matrix"], arrays["response"]))
    posterior = nutpie.sample(compiled, **options).posterior
    wall_seconds = time.perf_counter() - started
    # The same run again on one core, with nothing timed but the sampler.
    started = time.process_time()
    nutpie.sample(compiled, **options, cores=1, save_warmup=False, return_raw_trace=True)
    cpu_seconds = time.process_time() - started
    stacked = np.dstack([posterior["beta"].values, posterior["sigma"].values])
    np.savez(result, draws=stacked, wall_seconds=wall_seconds, cpu_seconds=cpu_seconds)


if __name__ == "__main__":
    main(*sys.argv[1:])
