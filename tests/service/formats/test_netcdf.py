"""The NetCDF export, as ArviZ opens it."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from models.variables import parameters
from sampler.diagnostics.convergence import convergence
from sampler.diagnostics.summaries import interval, moments
from service.formats.netcdf import Export, write_netcdf
from tabular.limits import Limits
from tests.models.test_variables import VARIABLES
from tests.sampler.diagnostics.chains import autoregressive
from tests.support.requests import line_job, small_probit_job
from tests.support.server import refusal

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")

BOTH = "log_likelihood,posterior_predictive"


@pytest.fixture
def opened(tmp_path):
    def open_bytes(content):
        import arviz

        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.nc"
        path.write_bytes(content)
        return arviz.from_netcdf(path)

    return open_bytes


@pytest.fixture
def exported(api, opened):
    def export(job, **params):
        answer = api.get(f"/v1/jobs/{job['id']}/draws", params={"format": "netcdf", **params})
        assert answer.is_success, answer.text
        return opened(answer.content)

    return export


def flat(dataset):
    return np.concatenate([array.values.ravel() for array in dataset.data_vars.values()])


def effective_parameters(data):
    """ArviZ 1, which needs Python 3.12, renamed this and the plot below."""
    import arviz

    return getattr(arviz.loo(data), "p_loo" if arviz.__version__ < "1" else "p")


def predictive_plot(data):
    import arviz

    if arviz.__version__ < "1":
        return arviz.plot_ppc(data, num_pp_samples=10)
    return (
        arviz.plot_ppc_dist(data, num_samples=10, backend="matplotlib").viz["figure"].item().axes[0]
    )


def test_each_variable_is_an_array_and_arviz_finds_our_diagnostics(opened):
    import arviz

    count = len(parameters(VARIABLES))
    draws = autoregressive(0.7, (3, 501, count)).astype(np.float32)
    blocks = [
        (chain, at, draws[chain, at : at + 200]) for chain in range(3) for at in (0, 200, 400)
    ]
    export = Export(VARIABLES, range(count), 3, range(0, 1002, 2), lambda: blocks, pd.DataFrame())
    data = opened(b"".join(write_netcdf(export, Limits())))

    assert list(data.posterior) == ["beta", "sd_g", "cor_g", "effect_g", "cutpoint", "nu"]
    assert_array_equal(data.posterior["draw"], 2 * np.arange(501))
    assert_array_equal(data.posterior["effect_g"].sel(level_g="b", term_g="x"), draws[..., 9])
    ours = convergence(draws)
    assert_allclose(flat(arviz.ess(data)), ours.ess_bulk, rtol=1e-9)
    assert_allclose(flat(arviz.rhat(data)), ours.rhat, rtol=1e-9)
    assert_allclose(flat(arviz.mcse(data)), moments(draws).mcse, rtol=1e-9)
    assert_array_equal(flat(arviz.hdi(data, 0.9)), np.ravel(interval(np.vstack(draws), 0.9), "F"))


def test_arviz_summarises_a_probit_under_the_same_labels(api, scotch, exported):
    import arviz

    data, summary = exported(scotch), pd.DataFrame(api.table(scotch, "summary"))
    assert set(data) == {"posterior", "sample_stats", "observed_data"}
    theirs = arviz.summary(data, round_to="none")
    assert theirs.index.tolist() == summary["parameter"].tolist()
    assert_allclose(theirs["ess_bulk"], summary["ess_bulk"], rtol=1e-6)
    assert_allclose(theirs["r_hat"], summary["rhat"], rtol=1e-6)
    pairs = (summary["item"] + ", " + summary["item2"]).dropna()
    assert data.posterior["pair"].values.tolist() == pairs.tolist()
    assert data.observed_data["y"].dims == ("observation", "item")


def test_a_regression_gives_arviz_its_summary_predictive_check_and_loo(api, exported):
    import arviz

    request = line_job()
    request["data"]["y"][3] = None
    job, rows = api.fit(request), pd.DataFrame(request["data"]).dropna()
    data = exported(job, groups=BOTH)
    sigma = arviz.summary(data, var_names=["sigma"], round_to="none")["mean"]["sigma"]
    assert sigma == pytest.approx(api.table(job, "summary")[-1]["mean"])
    assert data.observed_data["row"].values.tolist() == rows.index.tolist()
    assert_array_equal(data.observed_data["y"], rows["y"])

    design = np.column_stack([np.ones(len(rows)), rows["x"] - rows["x"].mean()])
    mean, sd = data.posterior["beta"].values @ design.T, data.posterior["sigma"].values[..., None]
    assert_allclose(data.log_likelihood["y"], stats.norm.logpdf(rows["y"], mean, sd), rtol=1e-9)
    errors = (data.posterior_predictive["y"].values - mean) / sd
    assert stats.kstest(errors.ravel(), "norm").pvalue > 1e-4
    assert 2 < effective_parameters(data) < 4  # three parameters
    assert len(predictive_plot(data).lines) > 10


@pytest.mark.parametrize("has_gaps", [False, True])
def test_a_probit_gives_arviz_its_predictive_check_and_loo(api, exported, has_gaps):

    request = small_probit_job()
    answers = pd.DataFrame(request["data"], dtype=float)
    if has_gaps:
        answers.iloc[5, 0] = np.nan
        request["data"][answers.columns[0]][5] = None
    data = exported(api.fit(request), groups=BOTH, thin=2)
    assert_array_equal(data.observed_data["y"], answers)
    simulated = data.posterior_predictive["y"]
    assert_array_equal(simulated[-1, -1].isnull(), answers.isna())
    assert_allclose(simulated.mean(["chain", "draw", "observation"]), answers.mean(), atol=0.01)
    assert 7 < effective_parameters(data) < 13  # ten parameters
    assert predictive_plot(data).lines


def test_each_chains_acceptance_is_in_a_table_and_in_the_file(api, line, exported):
    table = pd.DataFrame(api.table(line, "sample-stats")).set_index("chain")
    assert table["acceptance_rate"].between(0.2, 1).tolist() == [True] * 4
    assert table["acceptance_rate"].is_unique
    assert table["non_finite"].tolist() == [0] * 4
    for name, array in exported(line).sample_stats.items():
        assert_array_equal(array, table.pop(name))
    assert table.empty


def test_chosen_parameters_bring_only_their_part_of_a_variable(api, scotch, exported):
    wanted = "beta[Macallan, Intercept]"
    posterior = exported(scotch, parameter=wanted, thin=50).posterior
    assert list(posterior) == ["beta"]
    draws = pd.DataFrame(api.table(scotch, "draws", parameter=wanted, thin=50))
    assert_array_equal(posterior["beta"].values.ravel(), draws[wanted])
    assert posterior["item"].values.tolist() == ["Macallan"]


@pytest.mark.parametrize("name", ["a/b 威士忌", "chain", "row", "."])
def test_any_name_can_be_exported(api, exported, name):
    data = {name: [0, 1, 1, 0, 1, 0]}
    job = api.fit({"data": data, "model": {"kind": "probit"}, "sampling": {"draws": 10}})
    export = exported(job, groups=BOTH)
    assert export.posterior["item"].values.tolist() == [name]
    assert list(export.observed_data) == list(export.posterior_predictive)
    assert flat(export.observed_data).tolist() == data[name]


def test_groups_that_are_too_large_or_unknown_are_refused(api):
    data = np.random.default_rng(0).normal(size=(40_000, 1)).round(2).tolist()
    job = api.fit({"data": data, "model": {"kind": "regression", "formula": "item1 ~ 1"}})
    address = f"/v1/jobs/{job['id']}/draws"
    assert "thin=3" in refusal(api.get(f"{address}?format=netcdf&groups={BOTH}"), 413)
    assert "'log_likelihood'" in refusal(api.get(f"{address}?format=netcdf&groups=prior"), 422)
    assert "format=netcdf" in refusal(api.get(f"{address}?groups={BOTH}"), 422)
