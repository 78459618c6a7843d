"""Predictions, groups and checks of the families, and their answers on awkward data."""

import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

from models.evaluation.review import review
from models.probit.kind import PROBIT
from models.regression.kind import REGRESSION
from sampler.diagnostics.convergence import convergence
from tabular.messages import InputError
from tests.models.regression.helpers import assert_moments, fit, grid_moments, standard_error
from tests.support.fits import fit_model, predict, table


def grouped(rows=400, levels=20, seed=0):
    generator = np.random.default_rng(seed)
    x, g = generator.normal(size=rows), np.arange(rows) % levels
    effects = generator.normal(0, 0.7, levels)
    frame = pd.DataFrame({"x": x, "g": g, "t": generator.uniform(1, 4, rows), "n": 10})
    return frame, 0.3 + 0.6 * x + effects[g], generator


def responses(family, predictor, generator):
    chance, rate = special.expit(predictor), np.exp(predictor)
    return {
        "gaussian": lambda: generator.normal(predictor),
        "student_t": lambda: predictor + generator.standard_t(4, len(predictor)),
        "bernoulli": lambda: generator.binomial(1, chance),
        "binomial": lambda: generator.binomial(10, chance),
        "poisson": lambda: generator.poisson(rate),
        "negative_binomial": lambda: generator.negative_binomial(2, 2 / (2 + rate)),
        "ordinal": lambda: np.digitize(generator.logistic(predictor), [-1, 0.5, 2]) + 1,
    }[family]()


FAMILIES = [
    "gaussian",
    "student_t",
    "bernoulli",
    "binomial",
    "poisson",
    "negative_binomial",
    "ordinal",
]


@pytest.fixture(scope="module", params=FAMILIES)
def fitted(request):
    frame, predictor, generator = grouped()
    frame["y"] = responses(request.param, predictor + np.log(frame.t), generator)
    trials = "n" if request.param == "binomial" else None
    return fit("y ~ x + offset(log(t)) + (1 | g)", frame, family=request.param, trials=trials)


def test_data_from_the_model_gives_back_its_parameters_and_no_warning(fitted):
    summary = table(REGRESSION, fitted, "summary").set_index("parameter")
    found = summary.loc[["x", "sd[g, Intercept]"]]
    assert (abs(found["mean"] - [0.6, 0.7]) < 3.5 * found["sd"]).all()
    assert table(REGRESSION, fitted, "checks").p_value.between(0.002, 0.998).all()
    assert [*REGRESSION.review(fitted), *review(fitted)] == []


def test_groups_are_the_effects_of_the_summary(fitted):
    groups, summary = table(REGRESSION, fitted, "groups"), table(REGRESSION, fitted, "summary")
    assert groups.loc[3, ["group", "level", "term", "n"]].tolist() == ["g", "3", "Intercept", 20]
    columns = ["mean", "sd", "lower", "upper"]
    assert_allclose(groups[columns], summary[summary.kind == "group_effect"][columns])
    assert not table(REGRESSION, fitted, "correlations").parameter2.str.startswith("effect").any()


def test_simulated_responses_agree_with_the_predictions(fitted):
    rows = {"x": [1, 1, 1], "t": 2, "n": 5, "g": ["3", "new", None]}
    answer = predict(REGRESSION, fitted, "predict", rows)
    simulated = predict(REGRESSION, fitted, "simulate", rows, {"samples": 4000})
    values = simulated.y.to_numpy().reshape(4000, 3)
    if "category" in answer:
        values = (values[:, :, None] == answer.category[:4].astype(int).to_numpy()).reshape(
            4000, -1
        )
    error = np.sqrt((values.var(axis=0) + answer.mean_sd**2) / 4000)
    assert (abs(values.mean(axis=0) - answer["mean"]) < 4.5 * error).all()
    assert (
        ((answer.lower.to_numpy() <= values) & (values <= answer.upper.to_numpy())).mean(0) > 0.93
    ).all()
    known, unseen, blank = answer.groupby("row").mean_sd.sum()
    assert known < unseen == blank


def test_an_effect_is_on_the_responses_scale():
    frame, predictor, generator = grouped()
    frame["y"] = responses("binomial", predictor, generator)
    fitted = fit("y ~ x + (1 | g)", frame, family="binomial", trials="n")
    draws = fitted.pooled
    chances = special.expit(
        draws[:, :1] + draws[:, 1:2] * frame.x.to_numpy() + draws[:, 3 + frame.g]
    )
    exact = draws[:, 1] * (chances * (1 - chances)).mean(axis=1)
    (effect,) = table(REGRESSION, fitted, "effects").itertuples()
    assert effect.mean == pytest.approx(exact.mean(), abs=0.2 * exact.std())
    with pytest.raises(InputError, match="lack 'n'"):
        predict(REGRESSION, fitted, "predict", {"x": [1]})


def test_a_new_level_has_the_groups_covariance_and_its_rows_share_it():
    frame, _, generator = grouped(levels=40)
    effects = generator.multivariate_normal([0, 0], [[4, 1.6], [1.6, 1]], 40)[frame.g]
    frame["y"] = generator.normal(effects[:, 0] + effects[:, 1] * frame.x, 0.3)
    fitted = fit("y ~ x + (x | g)", frame)
    a, b, sigma, first, second, correlation = fitted.pooled[:, :6].T
    variance = np.var(a + 2 * b) + np.mean(
        first**2 + 4 * second**2 + 4 * first * second * correlation
    )
    answer = predict(REGRESSION, fitted, "predict", {"x": [2]})
    assert answer.mean_sd[0] ** 2 == pytest.approx(variance, rel=0.1)
    rows = {"x": 2, "g": ["p", "p", "q"]}
    values = predict(REGRESSION, fitted, "simulate", rows, {"samples": 4000}).y.to_numpy()
    covariance = np.cov(values.reshape(-1, 3).T)
    assert_allclose(covariance[0] / variance, [1 + np.mean(sigma**2) / variance, 1, 0], atol=0.12)


def test_an_offset_moves_a_linear_models_predictions_and_checks():
    frame, predictor, generator = grouped()
    frame["y"] = generator.normal(predictor + 10 * frame.t)
    fitted, net = fit("y ~ x + offset(10 * t)", frame), fit("I(y - 10 * t) ~ x", frame)
    assert_allclose(fitted.draws, net.draws)
    ours, theirs = (
        predict(REGRESSION, each, "predict", {"x": [1], "t": 3}) for each in (fitted, net)
    )
    assert_allclose((ours - theirs).loc[0, ["mean", "lower", "sd"]], [30, 30, 0], atol=1e-6)
    assert table(REGRESSION, fitted, "checks").p_value.between(0.002, 0.998).all()


@pytest.mark.parametrize(
    ("family", "change", "statistic", "words"),
    [
        ("poisson", lambda y, u, x: y * (u > 0.3), "zeros", "is 0 in"),
        ("poisson", lambda y, u, x: np.round(y * 2 * u), "dispersion", "overdispersed"),
        (
            "bernoulli",
            lambda y, u, x: u < 0.15 + 0.7 * (x > 0),
            "calibration[0.6, 0.7]",
            "calibrated",
        ),
    ],
)
def test_checks_and_a_note_show_the_wrong_family(family, change, statistic, words):
    frame, _, generator = grouped(rows=3000)
    counts = generator.poisson(np.exp(2 + 0.3 * frame.x))
    frame["y"] = change(counts, generator.random(3000), frame.x)
    fitted = fit("y ~ x", frame, family=family, draws=100)
    assert table(REGRESSION, fitted, "checks").set_index("statistic").p_value[statistic] < 0.01
    assert any(words in note.message for note in REGRESSION.review(fitted))


def test_a_one_item_probit_equals_a_bernoulli_regression_under_their_defaults():
    frame, predictor, generator = grouped(rows=40, levels=3)  # few enough for the priors to matter
    frame["y"] = (generator.normal(predictor) > 0) | (frame.g == 2)
    ours = fit("y ~ x + C(g)", frame, family="bernoulli", link="probit", draws=4000).draws
    theirs = fit_model(PROBIT, {"items": ["y"], "covariates": "x + C(g)"}, frame, draws=4000).draws
    pooled = theirs.reshape(-1, 4)
    assert_moments(ours, pooled.mean(0), pooled.std(0), convergence(theirs).ess_bulk.min())


def test_separation_under_the_default_prior_has_its_exact_posterior():
    frame = pd.DataFrame({"d": [0] * 10 + [1] * 6, "y": [0, 1] * 5 + [0] * 6})
    a, b = np.meshgrid(np.linspace(-6, 6, 400), np.linspace(-16, 8, 400))
    log_prior = stats.norm.logpdf(a + b * 6 / 16, 0, 4.25) + stats.norm.logpdf(b, 0, 2.55)
    log_chances = special.log_expit([a, -a, -a - b])
    expected = grid_moments(log_prior + np.tensordot([5, 5, 6], log_chances, 1), a, b)
    assert_moments(fit("y ~ d", frame, family="bernoulli", draws=4000).draws, *expected)


def test_a_count_gives_the_posterior_of_repeated_rows():
    frame = pd.DataFrame({"d": [0, 0, 0, 1, 1, 1], "y": [1, 2, 3] * 2, "n": [9, 4, 0, 2, 5, 8]})
    counted = fit("y ~ d", frame, family="ordinal", count="n", draws=2000).draws
    repeated = fit(
        "y ~ d", frame.loc[frame.index.repeat(frame.n)], family="ordinal", seed=2, draws=2000
    ).draws
    error = np.hypot(standard_error(counted), standard_error(repeated))
    assert (abs((counted - repeated).mean(axis=(0, 1))) < 4.5 * error).all()


@pytest.mark.parametrize(
    ("family", "grouping"),
    [
        *itertools.product(
            ["gaussian", "bernoulli", "poisson"], ["two levels", "a level of one row"]
        ),
        ("poisson", "a level for each row"),
    ],
)
def test_awkward_groups_with_a_true_sd_of_zero_give_sound_answers(family, grouping):
    frame, _, generator = grouped(rows=200)
    frame["y"] = responses(family, 0.3 + 0.6 * frame.x, generator)
    frame["g"] = {
        "two levels": frame.index % 2,
        "a level of one row": np.r_[99, frame.g[1:]],
        "a level for each row": frame.index,
    }[grouping]
    summary = table(REGRESSION, fit("y ~ x + (1 | g)", frame, family=family, draws=2000), "summary")
    slope = summary.set_index("parameter").loc["x"]
    assert abs(slope["mean"] - 0.6) < 3.5 * slope["sd"]
    assert summary.rhat.max() < 1.1


@pytest.mark.parametrize("family", ["poisson", "negative_binomial"])
def test_counts_in_the_millions_give_sound_answers(family):
    frame, predictor, generator = grouped()
    frame["y"] = responses(family, 15 + predictor, generator)
    summary = table(REGRESSION, fit("y ~ x + (1 | g)", frame, family=family), "summary")
    assert abs(summary["mean"][1] - 0.6) < 3.5 * summary["sd"][1]
    assert summary.rhat.max() < 1.02
