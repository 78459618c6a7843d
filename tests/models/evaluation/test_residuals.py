"""The checks for a wrong shape, a wrong family and rows that are not independent."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from models.evaluation.residuals import residual_points
from models.probit.kind import PROBIT
from models.regression.kind import REGRESSION
from tests.support.fits import fit_model, fit_regression, notes_of, table


def test_a_hidden_curve_is_traced_to_its_predictor(reference_data):
    frame = pd.read_csv(reference_data / "faults/hidden_curve.csv")
    fit = fit_regression("sales ~ price + temp + shop", frame)
    notes = notes_of(fit)
    assert list(notes) == ["misfit_shape"]
    assert "'temp'" in notes["misfit_shape"]
    assert "'price'" not in notes["misfit_shape"]
    worst = table(REGRESSION, fit, "residual-checks").iloc[0]
    assert (worst.predictor, worst.pattern, worst.is_misfit) == ("temp", "curve", True)
    assert notes_of(fit_regression("sales ~ price + poly(temp, 2) + shop", frame)) == {}


def test_a_u_shape_in_a_probit_is_seen(reference_data):
    frame = pd.read_csv(reference_data / "faults/u_shape.csv")
    assert "'x'" in notes_of(fit_model(PROBIT, {"covariates": "x"}, frame))["misfit_shape"]
    assert notes_of(fit_model(PROBIT, {"covariates": "I(abs(x) > 1)"}, frame)) == {}


def test_the_one_curved_item_is_named_despite_missing_answers(generator):
    x = generator.normal(size=1500)
    latents = generator.normal(size=(1500, 6)) + np.c_[x**2 - 1, np.tile(x[:, None] / 2, 5)]
    answers = np.where(generator.random(latents.shape) < 0.2, np.nan, latents > 0)
    frame = pd.DataFrame(answers, columns=list("abcdef")).assign(x=x)
    fit = fit_model(PROBIT, {"covariates": "x", "blanks": "missing"}, frame, draws=200)
    assert "'x', for 'a'." in notes_of(fit)["misfit_shape"]
    points = residual_points(fit, "b", "x")
    assert sorted(points.row) == list(frame.index[frame.b.notna()])
    assert (points.value == x[points.row]).all()
    assert stats.kstest(points.residual, "norm").pvalue > 0.001


@pytest.mark.parametrize("culprit", ["x", "group"])
def test_a_changing_spread_is_traced_to_its_predictor(generator, culprit):
    x, group = generator.normal(size=400), generator.choice(list("abc"), 400)
    sd = np.exp(x / 2) if culprit == "x" else 1 + 2 * (group == "b")
    frame = pd.DataFrame({"x": x, "group": group, "y": x + generator.normal(0, sd)})
    checks = table(REGRESSION, fit_regression("y ~ x + group", frame), "residual-checks")
    misfits = checks[checks.is_misfit].dropna(subset="predictor")
    assert misfits[["predictor", "pattern"]].values.tolist() == [[culprit, "spread"]]


def test_a_missing_interaction_shows_against_the_fitted_value(generator):
    x = generator.normal(size=(300, 8))
    frame = pd.DataFrame(x).add_prefix("x")
    frame["y"] = x.sum(axis=1) + 0.05 * x.sum(axis=1) ** 2 + generator.normal(size=300)
    assert "the fitted value" in notes_of(fit_regression("y ~ .", frame))["misfit_shape"]


def test_a_clear_but_trifling_curve_is_no_misfit(generator):
    x = generator.normal(size=20_000)
    frame = pd.DataFrame({"x": x, "y": x + 0.04 * x**2 + generator.normal(size=len(x))})
    checks = table(REGRESSION, fit_regression("y ~ x", frame), "residual-checks")
    assert checks.p_value.min() < 1e-6
    assert not checks.is_misfit.any()


def test_rows_sorted_by_the_response_make_no_pattern_among_ties(generator):
    x = generator.integers(3, size=600)
    frame = pd.DataFrame({"x": x, "y": x + generator.normal(size=600)}).sort_values("y")
    assert notes_of(fit_regression("y ~ x", frame)) == {}


def repeated_measures(generator, name, sd):
    person = np.repeat(np.arange(40), 5)
    x = generator.normal(size=40)[person]
    y = x + generator.normal(0, sd, 40)[person] + generator.normal(size=200)
    return pd.DataFrame({name: person, "x": x, "y": y})


@pytest.mark.parametrize("name", ["id", "Subject", "patient_no", "customerID", "mouse"])
def test_an_unused_id_that_repeats_is_named(generator, name):
    frame = repeated_measures(generator, name, sd=1)
    assert f"{name!r}" in notes_of(fit_regression("y ~ x", frame))["repeated_ids"]
    fit = fit_model(PROBIT, {"items": ["y"], "covariates": "x"}, frame.assign(y=1 * (frame.y > 0)))
    assert "repeated_ids" in notes_of(fit)


def test_other_unused_columns_are_no_repeated_ids(generator):
    frame = repeated_measures(generator, "batch", sd=0).assign(id=range(200), paid=[0, 1] * 100)
    assert notes_of(fit_regression("y ~ x", frame)) == {}
    frame = repeated_measures(generator, "id", sd=1)
    assert "repeated_ids" not in notes_of(fit_regression("y ~ C(id)", frame))


def test_a_row_that_counts_many_times_does_not_repeat_its_id():
    frame = pd.DataFrame({"id": range(4), "a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "n": 25})
    assert notes_of(fit_model(PROBIT, {"items": ["a", "b"], "count": "n"}, frame)) == {}


def test_a_yes_or_no_response_under_normal_errors_is_named_as_such(generator):
    x = generator.normal(size=300)
    frame = pd.DataFrame({"x": x, "bought": 1 * (2 * x > generator.normal(size=300))})
    notes = notes_of(fit_regression("bought ~ x", frame))
    assert list(notes) == ["binary_response"]
    assert "'bought' is always 0 or 1" in notes["binary_response"]
