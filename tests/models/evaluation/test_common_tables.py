from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from models.evaluation.summary import fit_convergence
from models.problem import Fit
from models.variables import Dimension, Variable
from sampler.diagnostics.convergence import Convergence
from sampler.diagnostics.summaries import geweke_z
from tabular.limits import Limits
from tabular.messages import InputError, LimitError
from tests.sampler.diagnostics.chains import autoregressive
from tests.support.fits import table

pytestmark = pytest.mark.filterwarnings("error")

KIND = SimpleNamespace(tables=())


def fit_of(draws, **fields):
    labels = [f"b{position}" for position in range(draws.shape[2])]
    beta = Variable("beta", "coefficient", (Dimension.of("term", labels),), is_bare=True)
    return Fit(SimpleNamespace(variables=(beta,)), draws, **fields)


@pytest.fixture
def fit():
    """b0 is constant, b1 skewed, b2 sticky, and seven more are independent."""
    draws = autoregressive(0, (4, 1000, 10))
    draws[..., 0] = 0.1
    draws[..., 1] = np.exp(draws[..., 1])
    draws[..., 2] = autoregressive(0.9, (4, 1000), seed=1)
    return fit_of(draws.astype(np.float32))


def test_summary_describes_the_pooled_draws(fit):
    summary = table(KIND, fit, "summary", level=0.8, interval="eti")
    pooled = fit.pooled.astype(float)
    assert_allclose(summary["mean"], pooled.mean(axis=0))
    assert_allclose(summary["sd"], pooled.std(axis=0, ddof=1))
    assert_allclose(
        summary[["lower", "median", "upper"]].T, np.quantile(pooled, [0.1, 0.5, 0.9], 0)
    )


def test_the_default_interval_of_a_skewed_parameter_is_the_narrower(fit):
    narrowest = table(KIND, fit, "summary").loc[1]
    equal_tails = table(KIND, fit, "summary", interval="eti").loc[1]
    assert narrowest.upper - narrowest.lower < 0.9 * (equal_tails.upper - equal_tails.lower)


def test_diagnostics_put_the_worst_first_and_the_undefined_last(fit):
    diagnostics = table(KIND, fit, "diagnostics")
    worst, constant = diagnostics.iloc[0], diagnostics.iloc[-1]
    assert (worst.parameter, constant.parameter) == ("b2", "b0")
    assert worst.ess_per_draw == worst.ess_bulk / 4000
    assert worst.thin_by == round(4000 / worst.ess_bulk)
    assert worst.geweke_z == max(geweke_z(fit.draws)[:, 2], key=abs)
    assert set(diagnostics["thin_by"][1:-1]) == {1}
    assert constant["ess_bulk":].isna().all()


@pytest.mark.parametrize("name", ["summary", "diagnostics"])
def test_convergence_already_known_is_used(fit, name):
    fit.memo[fit_convergence] = Convergence(*np.full((3, 10), 7.0))
    assert set(table(KIND, fit, name)["rhat"]) == {7}


@pytest.mark.parametrize("name", ["trace", "autocorrelation", "geweke"])
def test_chain_tables_show_the_eight_worst_unless_told(fit, name):
    worst = table(KIND, fit, "diagnostics")["parameter"][:8].tolist()
    assert table(KIND, fit, name)["parameter"].unique().tolist() == worst
    chosen = table(KIND, fit, name, parameter=["b9", "b0", "b9"])
    assert chosen["parameter"].unique().tolist() == ["b9", "b0"]
    assert not chosen.iloc[:, :3].duplicated().any()
    with pytest.raises(InputError, match=r"no parameter 'slope'.*'b0', 'b1'"):
        table(KIND, fit, name, parameter=["b1", "slope"])


def test_each_row_belongs_to_its_parameter_and_chain(fit):
    def rows(name, **options):
        frame = table(KIND, fit, name, parameter=["b5", "b2"], **options)
        return frame.query("parameter == 'b2' and chain == 1")

    chain = fit.draws[1, :, 2].astype(float)
    trace = rows("trace", thin=10)
    assert_array_equal(trace["draw"], range(0, 1000, 10))
    assert_array_equal(trace["value"], chain[::10])
    assert_allclose(trace["running_mean"].iloc[3], chain[:31].mean())
    centred = chain - chain.mean()
    lag_one = centred[1:] @ centred[:-1] / (centred @ centred)
    assert_allclose(rows("autocorrelation", max_lag=1)["autocorrelation"], [1, lag_one])
    geweke = rows("geweke").set_index("start")["z"]
    assert_array_equal(geweke.index, range(0, 500, 25))
    assert_allclose(geweke[50], geweke_z(chain[None, 50:, None]).item())


def test_too_many_parameters_are_refused(fit):
    small = fit_of(fit.draws, limits=Limits(max_rows=5000))
    with pytest.raises(LimitError, match="fewer parameters"):
        table(KIND, small, "trace", parameter=["b1", "b2"])


@pytest.mark.parametrize("name", ["summary", "diagnostics", "trace", "autocorrelation", "geweke"])
@pytest.mark.parametrize("shape", [(1, 1, 1), (2, 3, 2), (1, 4, 1), (1, 101, 2)], ids=str)
def test_the_shortest_runs_have_every_table(name, shape):
    assert table(KIND, fit_of(autoregressive(0, shape)), name)["parameter"].nunique() == shape[2]


def test_huge_options_are_harmless(fit):
    assert len(table(KIND, fit, "trace", thin=10**30)) == 8 * 4
    assert len(table(KIND, fit, "autocorrelation", max_lag=10**30)) == 8 * 4 * 1000
