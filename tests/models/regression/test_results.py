import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import stats

from models.regression.kind import REGRESSION
from tabular.limits import Limits
from tabular.messages import InputError, LimitError
from tests.models.regression.helpers import assert_moments, fit, simulated
from tests.support.fits import predict, table

NEW = {"x": [-20, 119]}


def test_predictions_on_the_line_are_the_exact_ones(line_fit):
    answer = predict(REGRESSION, line_fit, "predict", NEW)
    error = 4.5 * 6.584 / np.sqrt(len(line_fit.pooled) / 2)
    assert_allclose(answer["mean"], [18.707, 79.041], atol=error)
    assert_allclose(answer.mean_sd, [5.627, 6.584], atol=error)
    assert_allclose(answer.sd, [12.179, 12.649], atol=error)


@pytest.mark.parametrize("level", [0.5, 0.95])
def test_intervals_under_improper_priors_are_students(line, level):
    fitted = fit("y ~ scale(x)", line, draws=20_000)
    answer = predict(REGRESSION, fitted, "predict", NEW, level=level)
    slope, intercept = np.polyfit(line.x, line.y, 1)
    variance = ((line.y - intercept - slope * line.x) ** 2).sum() / 18
    x = np.array(NEW["x"])
    leverage = 1 / 20 + (x - line.x.mean()) ** 2 / (19 * line.x.var())
    tail = (1 - level) / 2
    error = 4.5 * np.sqrt(tail * (1 - tail) / (len(fitted.pooled) / 2))
    for prefix, spread in [("mean_", leverage), ("", 1 + leverage)]:
        exact = stats.t(18, intercept + slope * x, np.sqrt(variance * spread))
        assert_allclose(exact.cdf(answer[f"{prefix}lower"]), tail, atol=error)
        assert_allclose(exact.sf(answer[f"{prefix}upper"]), tail, atol=error)


def test_a_rows_answer_is_the_same_alone(line_fit):
    together = predict(REGRESSION, line_fit, "predict", {"x": np.linspace(-20, 5000, 50)})
    alone = predict(REGRESSION, line_fit, "predict", {"x": [5000]})
    assert_allclose(alone.iloc[0, 1:], together.iloc[-1, 1:], rtol=1e-6)


def test_an_ill_conditioned_fit_keeps_the_lines_uncertainty(reference_data):
    frame = pd.read_csv(reference_data / "regression" / "filip.csv")
    fitted = fit("y ~ poly(x, 10, raw=True)", frame)
    lines = fitted.pooled[:, :-1] @ fitted.problem.design.matrix.T
    answer = predict(REGRESSION, fitted, "predict", frame)
    assert_allclose(answer.mean_sd, lines.std(axis=0, ddof=1), rtol=1e-5)


def test_predicting_never_holds_rows_by_draws(line):
    fitted = fit("y ~ x", line)
    tracemalloc.start()
    predict(REGRESSION, fitted, "predict", {"x": np.arange(5000)})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 5000 * len(fitted.pooled) / 20


def test_only_a_fit_with_no_predictors_predicts_without_rows(line, line_fit):
    assert len(predict(REGRESSION, fit("y ~ 1", line), "predict", None)) == 1
    with pytest.raises(InputError, match="with 'x'"):
        predict(REGRESSION, line_fit, "predict", None)


def test_a_prediction_that_overflows_is_refused(line_fit):
    with pytest.raises(InputError, match="data row 2"):
        predict(REGRESSION, line_fit, "predict", {"x": [1, 1e300]})


@pytest.mark.parametrize("name", ["predict", "simulate"])
def test_a_prediction_past_the_limit_is_refused(line_fit, name):
    with pytest.raises(LimitError, match="MAX_PREDICTION_CELLS"):
        predict(REGRESSION, replace(line_fit, limits=Limits(max_prediction_cells=5)), name, NEW)


def test_simulated_responses_follow_the_predictive_distribution(line_fit):
    answer = predict(REGRESSION, line_fit, "simulate", NEW, {"samples": 8000})
    responses = answer.pivot_table("y", "sample", "row").to_numpy()
    assert_moments(responses[None], [18.707, 79.041], [12.179, 12.649])


def test_the_seed_decides_a_simulation(line_fit):
    first, again, other = (
        predict(REGRESSION, line_fit, "simulate", NEW, {"seed": seed}) for seed in (0, 0, 1)
    )
    assert_frame_equal(first, again)
    assert (first.y != other.y).all()


def test_simulating_the_fitted_rows_keeps_their_positions_and_the_responses_name(line):
    frame = line.assign(row=line.y.mask(line.index == 0))
    answer = predict(REGRESSION, fit("row ~ x", frame), "simulate", None)
    assert list(answer.columns) == ["sample", "row_", "row"]
    assert list(answer.row_) == list(range(1, 20))


def test_correlations_are_those_of_the_draws(line):
    fitted = fit("y ~ x", line)
    matrix = table(REGRESSION, fitted, "correlation-matrix").set_index("name")
    assert_allclose(matrix, np.corrcoef(fitted.pooled.T))
    strongest = table(REGRESSION, fitted, "correlations", top=1)
    assert strongest[["parameter", "parameter2"]].to_numpy().tolist() == [["Intercept", "x"]]


def test_checks_pass_on_data_from_the_model():
    frame = simulated(2500, 2)
    frame["y"] += 1e6
    fitted = fit("y ~ .", frame, draws=100)
    checks = table(REGRESSION, fitted, "checks").set_index("statistic")
    observed = [*frame.y.agg(["mean", "std", "min", "max"]), stats.skew(frame.y)]
    assert_allclose(checks.observed[:5], observed)
    assert checks.p_value.between(0.005, 0.995).all()
    assert not REGRESSION.review(fitted)


def test_checks_and_a_note_show_skewed_errors():
    frame = simulated(300, 2, effect=10)
    frame["y"] += np.random.default_rng(1).exponential(3, 300)
    fitted = fit("y ~ .", frame)
    checks = table(REGRESSION, fitted, "checks").set_index("statistic")
    assert checks.p_value["residual_skew"] < 0.001
    assert [note.code for note in REGRESSION.review(fitted)] == ["misfit"]


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_statistics_that_one_row_leaves_undefined_are_null():
    fitted = fit("y ~ 1", pd.DataFrame({"y": [2.0]}), {"sigma": "half_normal(1)"})
    checks = table(REGRESSION, fitted, "checks").set_index("statistic")
    assert checks.loc[["sd", "skew"]].isna().all(axis=None)
    assert not REGRESSION.review(fitted)


@pytest.mark.parametrize(
    ("rows", "fixed"),
    [(2, ["skew", "residual_skew", "residual_kurtosis"]), (3, ["residual_kurtosis"]), (4, [])],
)
def test_statistics_that_the_number_of_rows_fixes_are_null(rows, fixed):
    checks = table(REGRESSION, fit("y ~ 1", simulated(rows, 1)), "checks")
    assert list(checks.statistic[checks.p_value.isna()]) == fixed
