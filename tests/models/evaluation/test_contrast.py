"""Differences in expected response between rows that the user gives."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

from models.probit.kind import PROBIT
from models.regression.kind import REGRESSION
from tabular.messages import InputError
from tests.support.fits import fit_model, fit_regression, predict


@pytest.fixture(scope="module")
def frame():
    x, errors, more = np.random.default_rng(0).normal(size=(3, 200))
    return pd.DataFrame({"x": x, "y": x + errors, "a": 1 * (x > errors), "b": 1 * (more > x)})


def test_a_regression_s_contrast_is_the_difference_of_its_lines(frame):
    fit = fit_regression("y ~ x + I(x**2)", frame)
    found = predict(REGRESSION, fit, "contrast", {"x": [2, 1]}, {"versus": [{"x": 1}]}, level=0.9)
    exact = fit.pooled[:, 1] + 3 * fit.pooled[:, 2]
    expected = exact.mean(), *np.quantile(exact, [0.05, 0.95]), exact.std(ddof=1), 1
    np.testing.assert_allclose(found.iloc[0, 3:].astype(float), expected)
    assert found.iloc[1, 3:].tolist() == [0] * 5


def test_a_probit_has_a_contrast_for_each_row_and_item(frame):
    fit = fit_model(PROBIT, {"covariates": "x", "items": ["a", "b"]}, frame, draws=200)
    found = predict(PROBIT, fit, "contrast", {"x": [1, 2]}, {"versus": {"x": [0, -1]}})
    assert found[["row", "item"]].values.tolist() == [[0, "a"], [0, "b"], [1, "a"], [1, "b"]]
    chances = ndtr(fit.problem.layout.coefficients(fit.pooled) @ [[1, 1, 1, 1], [1, 2, 0, -1]])
    exact = (chances[..., :2] - chances[..., 2:]).mean(axis=0).T
    np.testing.assert_allclose(found["mean"], exact.ravel(), atol=1e-6)
    with pytest.raises(InputError, match="differ in 'a'"):
        predict(PROBIT, fit, "contrast", {"x": [1], "a": [1]}, {"versus": [{"x": 1, "a": 0}]})


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ({}, "as `versus`"),
        ({"versus": {"x": [1, 2]}}, "has 2 rows"),
        ({"versus": {"z": [1]}}, "lack 'x'"),
        ({"versus": {"x": [1, 2, None]}}, "data row 3"),
    ],
)
def test_rows_that_cannot_be_paired_are_refused(frame, question, message):
    with pytest.raises(InputError, match=message):
        predict(REGRESSION, fit_regression("y ~ x", frame), "contrast", {"x": [1, 2, 3]}, question)
