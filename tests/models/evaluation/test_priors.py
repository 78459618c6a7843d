"""Priors that fight the data, or decide the result."""

import numpy as np
import pandas as pd
import pytest

from models.evaluation.priors import prior_findings
from models.probit.kind import PROBIT
from models.regression.kind import REGRESSION
from tests.support.fits import fit_model, fit_regression, notes_of, table


def diagnoses(fit):
    return prior_findings(fit).set_index("parameter").diagnosis.to_dict()


def line(generator, slope, rows=100):
    """Least squares gives exactly this slope, with a standard error near 1/√rows."""
    x, errors = generator.normal(size=(2, rows))
    x -= x.mean()
    return pd.DataFrame({"x": x, "y": slope * x + errors - x * (x @ errors) / (x @ x)})


def test_a_bound_against_the_data_is_a_conflict(reference_data):
    frame = pd.read_csv(reference_data / "faults/prior_against_data.csv")
    fit = fit_regression("y ~ x", frame, priors={"x": "half_normal(1)"})
    assert diagnoses(fit) == {"x": "conflict"}
    assert prior_findings(fit).data_estimate[0] == pytest.approx(-0.46, abs=0.005)
    assert list(notes_of(fit)) == ["prior_conflict"]
    assert "'x' near -0.46" in notes_of(fit)["prior_conflict"]


def test_no_buyers_among_six_leaves_the_coefficient_to_the_prior(reference_data):
    frame = pd.read_csv(reference_data / "faults/zero_of_six.csv")
    fit = fit_model(PROBIT, {"covariates": "region"}, frame)
    assert diagnoses(fit) == {"beta[buy, region[T.B]]": "matters"}
    assert list(notes_of(fit)) == ["prior_matters"]


@pytest.mark.parametrize(
    ("prior", "expected"),
    [
        ({}, {}),
        ({"beta_variance": [[100, 1e-3], [100, 100]]}, {"beta[a, x]": "conflict"}),
        ({"df": 300, "scale": 300}, {"rho[a, b]": "conflict"}),
    ],
)
def test_a_probit_s_priors_are_checked_too(generator, prior, expected):
    x, shared = generator.normal(size=(2, 600, 1))
    answers = 1 * (x + 2 * shared > generator.normal(size=(600, 2)))
    frame = pd.DataFrame(answers, columns=["a", "b"]).assign(x=x)
    fit = fit_model(PROBIT, {"covariates": "x", "prior": prior}, frame, draws=400)
    assert diagnoses(fit) == expected


@pytest.mark.parametrize(
    ("slope", "priors", "expected"),
    [
        (1, {}, {}),
        (1, {"*": "normal(0, 10)", "sigma": "half_normal(5)"}, {}),
        (1, {"x": "half_normal(1)"}, {}),
        (1, {"x": "normal(0, 0.1)"}, {"x": "conflict"}),
        (1, {"x": "normal(0, 0.001)"}, {"x": "conflict"}),
        (1, {"x": "uniform(2, 3)"}, {"x": "conflict"}),
        (1, {"sigma": "uniform(0, 0.5)"}, {"sigma": "conflict"}),
        (1, {"sigma": "half_normal(0.03)"}, {"sigma": "conflict"}),
        (1, {"x": "normal(1, 0.03)"}, {"x": "matters"}),
        (0, {"x": "half_normal(1)"}, {"x": "matters"}),
        (0.1, {"x": "half_normal(1)"}, {"x": "matters"}),
    ],
)
def test_only_the_parameter_whose_prior_is_at_fault_is_named(generator, slope, priors, expected):
    assert diagnoses(fit_regression("y ~ x", line(generator, slope), priors=priors)) == expected


def test_a_conflict_is_seen_from_a_sample_of_many_rows(generator):
    frame = line(generator, -0.2, rows=50_000)
    assert diagnoses(fit_regression("y ~ x", frame, priors={"x": "half_normal(1)"})) == {
        "x": "conflict"
    }
    assert diagnoses(fit_regression("y ~ x", frame, priors={"x": "normal(0, 1)"})) == {}


def test_priors_alone_tell_collinear_terms_apart(generator):
    frame = line(generator, 1).eval("z = x")
    fit = fit_regression("y ~ x + z", frame, priors={"*": "normal(0, 2)"})
    assert diagnoses(fit) == {"x": "matters", "z": "matters"}


@pytest.mark.parametrize(
    ("prior", "is_sensitive", "diagnosis"),
    [
        ("normal(0, 10)", [False, True], ""),
        ("normal(0, 0.1)", [True, True], "prior_conflict"),
        ("normal(1, 0.01)", [True, False], "prior_matters"),
    ],
)
def test_power_scaling_tells_a_conflict_from_a_strong_prior(
    generator, prior, is_sensitive, diagnosis
):
    fit = fit_regression("y ~ x", line(generator, 1), priors={"x": prior})
    row = table(REGRESSION, fit, "sensitivity").fillna("").set_index("parameter").loc["x"]
    assert [row.prior > 0.05, row.likelihood > 0.05] == is_sensitive
    assert row.diagnosis == diagnosis


@pytest.mark.parametrize(
    ("priors", "expected"),
    [
        ({}, {}),
        ({"x": "half_normal(1)"}, {"x": "conflict"}),
        ({"sd": "half_normal(0.05)"}, {"sd[g, Intercept]": "conflict"}),
    ],
)
def test_a_model_with_group_terms_is_checked_too(generator, priors, expected):
    frame = line(generator, -1, rows=200).assign(g=np.arange(200) % 20)
    frame["y"] += generator.normal(0, 2, 20)[frame.g]
    assert diagnoses(fit_regression("y ~ x + (1 | g)", frame, priors=priors)) == expected


def test_a_long_tailed_prior_that_the_data_leaves_alone_is_no_conflict(generator):
    frame = pd.DataFrame({"y": generator.poisson(3, 200)})
    fit = fit_regression("y ~ 1", frame, family="negative_binomial")
    assert diagnoses(fit) == {"shape": "matters"}
