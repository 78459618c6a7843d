import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from models.regression.kind import REGRESSION
from models.variables import parameters
from sampler.regression.reduction import triangle
from sampler.regression.sweep import TRIAL_SWEEPS
from tabular.limits import Limits
from tabular.messages import InputError
from tests.models.regression.helpers import LINE_PRIORS, assert_moments, fit, prepare, simulated

WAMPLER = pd.DataFrame({"x": range(21), "y": [sum(x**k for k in range(6)) for x in range(21)]})


@pytest.mark.parametrize("rows", [30, 200_000])
def test_collinear_columns_under_flat_priors_are_refused_by_name(rows):
    frame = simulated(rows, 3).assign(x2=lambda frame: 2 * frame.x1, three=0.3)
    with pytest.raises(InputError, match="improper: 'x1', 'x2' are collinear"):
        prepare("y ~ x0 + x1 + x2", frame)
    with pytest.raises(InputError, match="improper: 'Intercept', 'three' are collinear"):
        prepare("y ~ x0 + three", frame)


def test_one_proper_prior_mends_collinearity():
    frame = simulated(30, 2).assign(x1=lambda frame: 2 * frame.x0)
    draws = fit("y ~ .", frame, {"x1": "laplace(3, 2)"}).draws
    assert_moments(draws[..., 2:3], [3], [2 * 2**0.5])


@pytest.mark.parametrize(
    ("rows", "priors", "message"),
    [
        (4, {}, "4 rows are too few.*'Intercept', 'x0', 'x1', 'x2'"),
        (3, {"sigma": "half_normal(1)"}, "3 rows are too few"),
        (5, {"sigma": "flat"}, "5 rows are too few.*'sigma'"),
        (4, {"*": "normal(0, 1)"}, "no more rows than coefficients.*Give 'sigma' a proper prior"),
    ],
)
def test_too_few_rows_for_improper_priors_are_refused(rows, priors, message):
    with pytest.raises(InputError, match=message):
        prepare("y ~ .", simulated(rows, 3), priors)


def test_barely_enough_rows_get_a_note():
    assert [note.code for note in prepare("y ~ .", simulated(5, 3)).notes] == ["heavy_tails"]
    assert not prepare("y ~ .", simulated(7, 3)).notes


@pytest.mark.parametrize("sigma", ["jeffreys", "flat", "half_normal(1)", "gamma(2, 1)"])
def test_an_exact_fit_is_refused_if_sigma_can_collapse(sigma):
    with pytest.raises(InputError, match=r"improper.*exactly"):
        prepare("y ~ poly(x, 5, raw=True)", WAMPLER, {"sigma": sigma})


def test_the_response_among_its_own_terms_is_named():
    with pytest.raises(InputError, match="'y', is on both sides"):
        prepare("y ~ y + x", WAMPLER)


@pytest.mark.parametrize("rows", [10, 300_000])
@pytest.mark.parametrize("response", ["0 * x0", "0.1 + 0 * x0", "0.7 + x0 / 3"])
def test_an_exact_fit_is_found_at_any_size(rows, response):
    with pytest.raises(InputError, match=r"improper.*exactly"):
        prepare("y ~ x0", simulated(rows, 1).eval(f"y = {response}"))


@pytest.mark.parametrize("sigma", ["inverse_gamma(2, 1)", {"dist": "jeffreys", "lower": 0.01}])
def test_an_exact_fit_is_sampled_if_sigma_is_kept_from_zero(sigma):
    draws = fit("y ~ poly(x, 5, raw=True)", WAMPLER, {"sigma": sigma}).draws[..., :-1]
    assert_moments(draws, np.ones(6), draws.std(axis=(0, 1)))


def test_an_exact_fit_that_the_bounds_rule_out_is_proper():
    slopes = fit("y ~ x", WAMPLER.eval("y = 2 * x"), {"x": "uniform(0, 1)"}).pooled[:, 1]
    assert 0.8 < np.median(slopes) < slopes.max() <= 1


@pytest.mark.parametrize("unit", [1e-30, 1e30])
def test_units_do_not_change_the_answer(line, unit):
    frame, priors = line.assign(y=line.y * unit), {"center(x)": f"laplace(0, {0.02 * unit})"}
    draws = fit("y ~ center(x)", frame, priors, draws=4000).draws / unit
    assert_moments(draws, [46.098, 0.0339, 16.602], [3.776, 0.0480, 3.091])


def test_values_too_large_to_square_are_refused(line):
    with pytest.raises(InputError, match="'x' are too large"):
        prepare("y ~ x", line.assign(x=line.x * 1e200))


def test_labels_make_way_for_sigma_chain_and_draw():
    frame = simulated(20, 4).set_axis(["sigma", "sigma_", "chain", "draw", "y"], axis=1)
    problem = prepare("y ~ .", frame, {"sigma__": "normal(1, 2)", "draw": "normal(3, 4)"})
    labels = ["Intercept", "sigma__", "sigma_", "chain_", "draw_", "sigma"]
    assert list(parameters(problem.variables).parameter) == labels
    assert list(parameters(problem.variables).term[1:-1]) == list(frame.columns[:-1])
    assert [prior.normal for prior in problem.priors.separate.values()] == [
        None,
        (1, 2),
        None,
        None,
        (3, 4),
        None,
    ]


def test_the_filled_in_spec_prepares_the_same_problem(line):
    first = prepare("y ~ x", line, {"x": {"dist": "cauchy(0, 1)", "lower": 0}})
    assert (first.spec.priors["*"], first.spec.priors["sigma"]) == ("flat", "jeffreys")
    stored = REGRESSION.spec.model_validate_json(first.spec.model_dump_json())
    second = REGRESSION.prepare(stored, line, Limits())
    assert (second.spec, second.priors.separate) == (first.spec, first.priors.separate)


@pytest.mark.parametrize("priors", [LINE_PRIORS, {"*": "laplace(0, 0.1)"}])
def test_a_resumed_chain_equals_an_uninterrupted_one(line, priors):
    def run(*pieces):
        generator = np.random.default_rng(0)
        state, draws = prepare("y ~ center(x)", line, priors).sampler.start(generator, 0), []
        for sweeps in pieces:
            state, generator = pickle.loads(pickle.dumps((state, generator)))
            sampler = prepare("y ~ center(x)", line, priors).sampler
            draws.append(sampler.advance(state, generator, sweeps))
        return np.vstack(draws)

    assert_array_equal(run(TRIAL_SWEEPS + 100), run(1, TRIAL_SWEEPS + 6, 93))


def test_equal_seeds_agree_and_no_two_chains_do(line):
    first, again, other = (fit("y ~ x", line, seed=seed, draws=5).draws for seed in (0, 0, 1))
    assert_array_equal(first, again)
    assert len(np.unique(np.vstack([first, other])[:, -1, 0])) == 8


def test_preparing_copies_the_data_only_once():
    frame = simulated(100_000, 20)
    prepare("y ~ .", frame[:100])
    tracemalloc.start()
    problem = prepare("y ~ .", frame)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.4 * frame.memory_usage().sum()
    upper = triangle(problem.design.matrix, problem.response)
    solution = np.linalg.solve(upper[:-1, :-1], upper[:-1, -1])
    np.testing.assert_allclose(solution, np.linalg.lstsq(problem.design.matrix, frame.y)[0])


def test_a_chain_stranded_in_a_negligible_mode_is_rescued_in_warm_up():
    frame = simulated(50_000, 1)
    frame["y"] += 1 - frame.x0
    priors = {"Intercept": "normal(0, 1e6)", "x0": "laplace(0, 1)"}
    sampler, generator = prepare("y ~ x0", frame, priors).sampler, np.random.default_rng(0)
    state = sampler.start(generator, warmup=1)
    state["point"][:], state["density"][:] = (1e6, np.log(1e6)), -2e6
    assert sampler.advance(state, generator, 1)[0, -1] == pytest.approx(1, abs=0.05)


def test_sigma_is_not_trapped_below_rounding_when_a_fit_can_be_exact():
    priors = {"*": "laplace(0, 1)", "sigma": "gamma(0.1, 1)"}
    sigmas = fit("y ~ .", simulated(2, 3), priors).draws[..., -1]
    assert (np.median(sigmas, axis=1) > 1e-9).all()
