import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sampler.diagnostics.convergence import convergence
from sampler.diagnostics.intervals import interval
from sampler.diagnostics.moments import moments
from service.formats import write_netcdf
from tests.sampler.diagnostics.chains import autoregressive

LABELS = ["cor[a/b, 威士忌]", "chain", "=1+1", " padded "]


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_arviz_opens_the_draws_and_finds_our_diagnostics(tmp_path):
    import arviz

    draws = autoregressive(0.7, (3, 501, len(LABELS))).astype(np.float32)
    blocks = (
        (chain, at, draws[chain, at : at + 200]) for chain in range(3) for at in (0, 200, 400)
    )
    path = tmp_path / "draws.nc"
    path.write_bytes(b"".join(write_netcdf(LABELS, 3, range(0, 1002, 2), blocks)))

    data = arviz.from_netcdf(path)
    assert data.posterior["parameter"].values.tolist() == LABELS
    assert_array_equal(data.posterior["draw"], 2 * np.arange(501))
    assert_array_equal(data.posterior["value"], draws)
    ours = convergence(draws)
    assert_allclose(arviz.ess(data)["value"], ours.ess_bulk, rtol=1e-9)
    assert_allclose(arviz.ess(data, method="tail")["value"], ours.ess_tail, rtol=1e-9)
    assert_allclose(arviz.rhat(data)["value"], ours.rhat, rtol=1e-9)
    assert_allclose(arviz.mcse(data)["value"], moments(draws).mcse, rtol=1e-9)
    assert_array_equal(arviz.hdi(data, 0.9)["value"].T, interval(np.concatenate(draws), 0.9))
