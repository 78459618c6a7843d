import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from models.coefficient_prior import default_covariance, default_root
from tabular.formula.design import build_design
from tabular.limits import Limits

GENERATOR = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "x": GENERATOR.uniform(20, 70, 200),
        "z": GENERATOR.normal(3, 2, 200),
        "g": ["a"] * 150 + ["b"] * 47 + ["c"] * 3,
        "h": list("uuuv") * 49 + list("uuuu"),  # nobody is in both c and v
        "d": [1, 1] + [0] * 198,
    }
)


def design(formula, frame=FRAME):
    return build_design(formula, frame, Limits(), response=False)


def implied(formula, frame=FRAME):
    """The prior covariance of the rows' linear predictors."""
    built = design(formula, frame)
    root = np.linalg.solve(default_root(built).T, built.matrix.T)
    return root.T @ root


def test_main_effects_are_independent_and_have_the_stated_scales():
    built = design("x + d + g")
    assert built.terms == ["Intercept", "x", "d", "g[T.b]", "g[T.c]"]
    contrasts = np.vstack([built.matrix.mean(axis=0), np.eye(5)[1:]])
    expected = np.diag([2.5, 1 / FRAME.x.std(ddof=0), 1.5, 1.5, 1.5]) ** 2
    expected[3, 4] = expected[4, 3] = 1.5**2 / 2  # so c less b has an sd of 1.5 too
    assert_allclose(contrasts @ default_covariance(built) @ contrasts.T, expected, atol=1e-12)


def test_an_intercept_alone():
    assert_allclose(default_covariance(design("1")), [[2.5**2]])


@pytest.mark.parametrize(
    ("formula", "term", "sd"),
    [
        ("g * h", "g[T.c]:h[T.v]", 1.5 * 1.5),
        ("d * h", "d:h[T.v]", 1.5 * 1.5),
        ("x * d", "x:d", 1.5 / FRAME.x.std(ddof=0)),
        ("x * z", "x:z", 1 / FRAME.x.std(ddof=0) / FRAME.z.std(ddof=0)),
    ],
)
def test_an_interaction_is_scaled_by_its_factors_however_rare_its_cell(formula, term, sd):
    built = design(formula)
    assert np.diag(default_covariance(built))[built.terms.index(term)] == pytest.approx(sd**2)


@pytest.mark.parametrize(
    "formula", ["x + d + g", "g * h * x", "d * x * z", "g / x", "poly(x, 3) * d"]
)
def test_baselines_units_and_origins_change_nothing(formula):
    recoded = FRAME.assign(
        x=FRAME.x * -1e4 + 1e9,
        z=FRAME.z / 1000 - 5,
        g=FRAME.g.map({"a": "z", "b": "y", "c": "x"}),
        h=FRAME.h.map({"u": 1, "v": 0}),
        d=7 - 5 * FRAME.d,
    )
    assert_allclose(implied(formula, recoded), implied(formula), atol=1e-6)


@pytest.mark.parametrize(
    ("formula", "same"),
    [
        ("0 + g + x", "g + x"),
        ("0 + g:h", "g * h"),
        ("g / x", "g * x"),
        ("C(d) * scale(x)", "d * x"),
        ("x + I(x**2)", "poly(x, 2)"),
        ("(I(x**2) + x) * g", "poly(x, 2, raw=True) * g"),
        ("x + x:I(x**2) + I(x**2)", "poly(x, 3)"),
    ],
)
def test_two_ways_to_write_one_model_have_one_prior(formula, same):
    assert_allclose(implied(formula), implied(same), atol=1e-8)


@pytest.mark.parametrize("formula", ["0 + x", "x:z", "x:g", "x + I(2 * x)", "x + I(0 * x + 4)"])
def test_a_restricted_or_collinear_formula_keeps_the_predictor_near_unit_scale(formula):
    assert np.linalg.eigvalsh(default_covariance(design(formula))).min() > 0
    assert 0.5 < np.sqrt(np.diag(implied(formula)).mean()) < 5
