"""Leave-one-out against exact answers and refits, and the comparison of models."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import logsumexp

from models.evaluation.loo import Candidate, compare
from models.probit.kind import PROBIT
from models.problem import Fit
from models.regression.kind import REGRESSION
from tabular.limits import Limits
from tabular.messages import InputError, LimitError
from tests.support.fits import fit_model, fit_regression, table


def loo(fit, kind=REGRESSION):
    return table(kind, fit, "loo").iloc[0]


def compared(**fits):
    candidates = [Candidate(name, None, "data", True, fit) for name, fit in fits.items()]
    return compare(candidates).set_index("job")


@pytest.fixture
def frame(generator):
    x, z = generator.normal(size=(2, 80))
    return pd.DataFrame({"x": x, "z": z, "y": 10 + x + generator.normal(size=80)})


def test_a_linear_model_equals_its_exact_leave_one_out(frame):
    fit = fit_model(REGRESSION, {"formula": "y ~ x + z"}, frame)
    design = np.c_[np.ones(80), frame[["x", "z"]]]
    hat = design @ np.linalg.pinv(design)
    residuals, leverage = frame.y - hat @ frame.y, np.diag(hat)
    variances = (residuals @ residuals - residuals**2 / (1 - leverage)) / 76
    exact = stats.t.logpdf(residuals / (1 - leverage), 76, 0, np.sqrt(variances / (1 - leverage)))
    found, rows = loo(fit), table(REGRESSION, fit, "influence").sort_values("row")
    assert found.elpd == pytest.approx(exact.sum(), abs=0.15)
    assert found.se == pytest.approx(np.sqrt(80) * exact.std(ddof=1), rel=0.02)
    assert (found.n, found.n_high_k, pd.isna(found.warning)) == (80, 0, True)
    np.testing.assert_allclose(rows.elpd, exact, atol=0.04)
    np.testing.assert_allclose(rows.leverage, leverage, rtol=0.1)


def test_a_wild_row_comes_first_and_its_pareto_k_is_said_plainly(frame):
    frame.loc[0, "x"], frame.loc[9, ["x", "y"]] = np.nan, [12, 0]
    fit = fit_regression("y ~ x", frame)
    assert table(REGRESSION, fit, "influence", top=1).query("pareto_k > 0.7").row.tolist() == [9]
    assert "unreliable" in loo(fit).warning
    assert "1 of 79" in compared(a=fit, b=fit_regression("y ~ x + z", frame)).warning["a"]


def pattern_log_probability(draws, pattern):
    signs = 2 * np.array(pattern) - 1
    logs = []
    for draw in draws:
        matrix = np.eye(3)
        matrix[np.triu_indices(3, 1)] = matrix[np.tril_indices(3, -1)] = draw[3:]
        normal = stats.multivariate_normal(cov=matrix * np.outer(signs, signs), abseps=1e-4, seed=0)
        logs.append(normal.logcdf(signs * draw[:3]))
    return np.array(logs)


PATTERNS = pd.DataFrame(
    [[*np.unravel_index(at, (2, 2, 2)), n] for at, n in enumerate([20, 6, 5, 4, 7, 2, 3, 13])],
    columns=["a", "b", "c", "n"],
)


def test_a_respondent_s_likelihood_is_that_of_the_whole_pattern():
    fit = fit_model(PROBIT, {"count": "n"}, PATTERNS, chains=1, draws=40)
    draws, starts = fit.pooled.astype(float), np.r_[0, PATTERNS.n.cumsum()[:-1]]
    exact = [pattern_log_probability(draws, pattern) for pattern in PATTERNS.values[:, :3]]
    errors = fit.problem.log_likelihood(draws, starts).T - exact
    assert np.abs(errors).max() < 0.05
    assert np.abs(errors.mean(axis=1)).max() < 0.005


def test_a_probit_agrees_with_refits_that_leave_out_each_pattern():
    fit = fit_model(PROBIT, {"count": "n"}, PATTERNS)
    found = table(PROBIT, fit, "influence").sort_values("row").elpd.to_numpy()
    refitted = []
    for at, start in enumerate(np.r_[0, PATTERNS.n.cumsum()[:-1]]):
        rest = PATTERNS.assign(n=PATTERNS.n - (PATTERNS.index == at))
        draws = fit_model(PROBIT, {"count": "n"}, rest, seed=at).pooled.astype(float)
        logs = fit.problem.log_likelihood(draws, np.array([start]))
        refitted.append(logsumexp(logs, b=1 / len(logs)))
    np.testing.assert_allclose(found, refitted, atol=0.06)
    assert loo(fit, PROBIT).elpd == pytest.approx(PATTERNS.n @ refitted, abs=0.5)
    assert loo(fit, PROBIT).n == 60


@pytest.mark.parametrize("seed", range(3))
def test_the_true_covariate_is_preferred_and_a_useless_one_is_not(seed):
    generator = np.random.default_rng(seed)
    x, noise, shared = generator.normal(size=(3, 300, 1))
    latents = x * [0.6, -0.5, 0.4, 0] + 0.7 * shared + generator.normal(size=(300, 4))
    frame = pd.DataFrame(1 * (latents > 0.3)).add_prefix("item").assign(x=x, noise=noise)
    models = {"none": "1", "true": "x", "useless": "noise", "both": "x + noise"}
    found = compared(
        **{
            name: fit_model(PROBIT, {"covariates": covariates}, frame, chains=2, draws=250)
            for name, covariates in models.items()
        }
    )
    assert found.elpd["true"] > max(found.elpd["none"], found.elpd["useless"]) + 15
    assert found.elpd_diff["true"] >= -found.diff_se["true"]
    assert found.elpd.is_monotonic_decreasing
    assert found.weight[["true", "both"]].sum() > 0.8


def test_stacking_shares_the_weight_between_models_that_each_know_half(frame):
    frame["y"] = np.where(frame.index % 2, 5 * frame.x, 5 * frame.z) + frame.y - frame.x
    fits = {name: fit_regression(f"y ~ {name}", frame) for name in ("x", "z")}
    first, second = (
        np.exp(table(REGRESSION, fit, "influence").sort_values("row").elpd.to_numpy())
        for fit in fits.values()
    )
    grid = np.linspace(0, 1, 1001)[:, None]
    best = grid[np.log(grid * first + (1 - grid) * second).sum(axis=1).argmax(), 0]
    assert 0.1 < best < 0.9
    assert compared(**fits).weight[["x", "z"]].tolist() == pytest.approx([best, 1 - best], abs=2e-3)


@pytest.mark.parametrize(
    ("formula", "reason"),
    [
        ("log(y) ~ x", r"different responses, 'y' and 'log\(y\)'"),
        ("y ~ complete", "different rows, 79 and 80"),
        ("y ~ z", "different rows of the dataset"),
    ],
)
def test_other_rows_or_another_scale_are_refused_with_the_reason(frame, formula, reason):
    frame["complete"] = frame.x
    frame.loc[0, "x"] = frame.loc[1, "z"] = np.nan
    with pytest.raises(InputError, match=reason):
        compared(a=fit_regression("y ~ x", frame), b=fit_regression(formula, frame))


def test_probits_need_the_same_items_in_any_order_and_no_density_beside_them():
    def probit(*items):
        return fit_model(PROBIT, {"items": list(items)}, frame, chains=1, draws=500)

    frame = PATTERNS.loc[PATTERNS.index.repeat(PATTERNS.n)].reset_index(drop=True)
    assert compared(a=probit("a", "b"), b=probit("b", "a")).elpd_diff.min() > -1
    with pytest.raises(InputError, match="same items"):
        compared(a=probit("a", "b"), b=probit("a", "c"))
    with pytest.raises(InputError, match="density"):
        compared(a=probit("a"), b=fit_regression("a ~ 1", frame))


def test_too_much_work_is_refused_and_too_few_draws_are_unreliable(frame):
    fit = fit_regression("y ~ x", frame)
    with pytest.raises(LimitError, match="sample of the rows"):
        loo(Fit(fit.problem, fit.draws, Limits(max_prediction_cells=2000)))
    for draws in 1, 10:
        short = Fit(fit.problem, fit.draws[:1, :draws])
        assert loo(short).n_high_k == 80
        assert len(table(REGRESSION, short, "sensitivity")) == 3


def test_wells_is_as_published(reference_data):
    model = json.loads((reference_data / "families/wells.json").read_text())["model"]
    frame = pd.read_csv(reference_data / "families/wells.csv")
    logged = json.loads(json.dumps(model).replace("arsenic", "log(arsenic)"))
    fits = {
        "plain": fit_model(REGRESSION, model, frame),
        "log": fit_model(REGRESSION, logged, frame),
    }
    plain, found = loo(fits["plain"]), compared(**fits)
    assert [plain.elpd, plain.se, plain.p_loo] == pytest.approx([-1968.5, 15.6, 3.2], abs=0.3)
    assert found.elpd["log"] == pytest.approx(-1952.3, abs=0.3)
    assert found.loc["plain", ["elpd_diff", "diff_se"]].tolist() == pytest.approx(
        [-16.3, 4.4], abs=0.3
    )


def test_roaches_is_as_published_and_its_poisson_fit_warns(reference_data):
    model = json.loads((reference_data / "families/roaches.json").read_text())["model"]
    frame = pd.read_csv(reference_data / "families/roaches.csv")
    priors = {key: prior for key, prior in model["priors"].items() if key != "shape"}
    found = compared(
        poisson=fit_model(REGRESSION, model | {"family": "poisson", "priors": priors}, frame),
        negative_binomial=fit_model(REGRESSION, model, frame),
    )
    assert found.iloc[0][["elpd", "se"]].tolist() == pytest.approx([-895.6, 37.8], abs=1)
    assert found.elpd["poisson"] == pytest.approx(-6248, rel=0.01)
    assert found.n_high_k["poisson"] >= 5  # 17 as published, but the count varies much by run
    assert "unreliable" in found.warning["poisson"]
