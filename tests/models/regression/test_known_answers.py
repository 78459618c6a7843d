import json

import numpy as np
import pandas as pd
import pytest

from tests.models.regression.helpers import LINE_PRIORS, assert_moments, fit

ROUNDING = np.array([5e-4, 5e-5, 5e-4])


@pytest.mark.parametrize(
    ("priors", "means", "sds"),
    [
        (LINE_PRIORS, [46.071, 0.4341, 10.634], [2.414, 0.0806, 1.893]),
        ({"center(x)": "laplace(0, 0.02)"}, [46.098, 0.0339, 16.602], [3.776, 0.0480, 3.091]),
        ({"center(x)": "uniform(0, 0.3)"}, [46.098, 0.2619, 11.837], [2.690, 0.0361, 2.139]),
    ],
)
def test_the_line_has_its_exact_posterior(line, priors, means, sds):
    draws = fit("y ~ center(x)", line, priors, draws=10_000).draws
    assert_moments(draws, means, sds, rounding=ROUNDING)


def test_the_comparison_notices_a_wrong_prior_on_sigma(line):
    draws = fit("y ~ center(x)", line, {**LINE_PRIORS, "sigma": "flat"}, draws=10_000).draws
    with pytest.raises(AssertionError):
        assert_moments(draws, [46.071, 0.4341, 10.634], [2.414, 0.0806, 1.893], rounding=ROUNDING)


def load(reference_data, name):
    reference = json.loads((reference_data / "regression" / f"{name}.json").read_text())
    frame = pd.read_csv(reference_data / "regression" / reference["data"])
    return reference, frame, pd.DataFrame(reference["parameters"])


@pytest.mark.parametrize(
    ("name", "priors"),
    [
        ("kidiq-kidscore_interaction", {"sigma": "half_cauchy(2.5)"}),
        ("mesquite-logmesquite", {"sigma": "flat"}),
        (
            "kilpisjarvi_mod-kilpisjarvi",
            {"Intercept": "normal(9.31290322580645, 100)", "x": "normal(0, 1/30)", "sigma": "flat"},
        ),
        ("sblrc-blr", {"*": "normal(0, 10)", "sigma": "half_normal(10)"}),
    ],
)
def test_posteriordb_references_are_reproduced(reference_data, name, priors):
    reference, frame, known = load(reference_data, name)
    fitted = fit(reference["formula"], frame, priors, draws=5000)
    assert fitted.problem.labels == list(known.term)
    assert_moments(fitted.draws, known["mean"], known.sd, reference["n_draws"])


@pytest.mark.parametrize("prior", ["flat", "normal(0, 1e12)", "cauchy(0, 1e12)"])
@pytest.mark.parametrize(
    ("name", "formula"),
    [("norris", "y ~ x"), ("longley", "y ~ ."), ("filip", "y ~ poly(x, 10, raw=True)")],
)
def test_nist_certified_values_are_reproduced(reference_data, name, formula, prior):
    reference, frame, known = load(reference_data, name)
    freedom = reference["residual_df"]
    draws = fit(formula, frame, {"*": prior}, draws=2500).draws
    assert_moments(draws[..., :-1], known.estimate, known.sd * np.sqrt(freedom / (freedom - 2)))
