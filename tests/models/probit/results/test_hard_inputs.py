"""Every result of awkward data is a table, with nulls where a statistic is undefined."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

from models.probit.kind import PROBIT
from models.problem import Fit
from models.sampling import Sampling, make_plan
from sampler.run import Run
from tabular.limits import Limits
from tests.models.probit.results.oracles import orthant
from tests.support.fits import fit_model, predict, table

MAY_BE_NULL = {"pearson", "tetrachoric", "correlation", "p_value", "observed", "sd"}


def coins(rows, names):
    answers = np.random.default_rng(0).random((rows, len(names))) < 0.4
    return pd.DataFrame(answers.astype(float), columns=list(names))


def never_together():
    frame = coins(200, "abc")
    return frame.assign(a=frame.a[:100], b=frame.b[100:])


AWKWARD = {
    "one item": ({}, coins(50, "a")),
    "two items": ({}, coins(50, "ab")),
    "more items than rows": (
        {},
        pd.DataFrame(np.eye(3)[:, [0, 1, 2, 0, 1, 2]], columns=[*"abcdef"]),
    ),
    "duplicate and mirrored": ({}, coins(300, "ab").eval("c = a").eval("d = 1 - a")),
    "never answered together": ({}, never_together()),
    "picked once": ({}, coins(100, "ab").assign(c=np.arange(100) == 0)),
    "separated": ({"covariates": "x"}, coins(80, "ab").eval("x = a + index / 100")),
    "one item and a covariate": ({"covariates": "x"}, coins(80, "a").eval("x = index / 7")),
    "only an intercept": ({"covariates": "1"}, coins(80, "ab")),
    "our own names": ({}, coins(60, ["name", "row", "sample", "item", "row_"])),
    "flat attributes": (
        {"item_attributes": {"size": {"a": 1, "b": 1}, "no": {}}},
        coins(50, "abc"),
    ),
}


def converged_fit(spec, frame, most_sweeps):
    """Run as a job does by default, but give up after `most_sweeps` a chain."""
    problem = PROBIT.prepare(PROBIT.spec(**spec), frame, Limits())
    plan = make_plan(Sampling(seed=1, warmup=problem.sampler.default_warmup), problem, Limits())
    run = Run.start(problem.sampler, plan)
    for _ in range(most_sweeps // 1000):
        run.advance(1000)
        run.check_if_due()
        if run.is_finished:
            break
    assert run.is_converged
    return Fit(problem, run.draws)


def assert_all_results_work(fit, frame):
    first = fit.problem.items[0]
    rows = frame[:3].drop(columns=first)
    results = [table(PROBIT, fit, each.name) for each in PROBIT.tables] + [
        predict(PROBIT, fit, "predict", rows),
        predict(PROBIT, fit, "probability", rows, {"none": [first]}),
        predict(PROBIT, fit, "probability", None, {"any": fit.problem.items[:5]}),
        predict(PROBIT, fit, "simulate", rows, {"samples": 20}),
    ]
    for result in results:
        assert set(result.columns[result.isna().any()]) <= MAY_BE_NULL
        assert not np.isinf(result.select_dtypes("float")).any(axis=None)
        if "lower" in result:
            assert (result.lower <= result.upper).all()
    assert all(note.message for note in PROBIT.review(fit))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("case", AWKWARD)
def test_all_results_work(case):
    spec, frame = AWKWARD[case]
    assert_all_results_work(fit_model(PROBIT, spec, frame, chains=2, draws=200), frame)


@pytest.mark.filterwarnings("error")
def test_all_results_work_on_a_single_draw():
    frame = coins(50, "abc")
    assert_all_results_work(fit_model(PROBIT, {}, frame, chains=1, draws=1), frame)


@pytest.mark.slow
def test_all_results_work_on_169_items(reference_data):
    frame = pd.read_csv(reference_data / "probit/groceries.csv")[:2500]
    fit = fit_model(PROBIT, {}, frame, chains=1, draws=200)
    assert_all_results_work(fit, frame)
    assert not table(PROBIT, fit, "reach", size=8).exhaustive.any()


@pytest.mark.slow
def test_a_pair_never_answered_together_has_only_a_wide_posterior():
    fit = converged_fit({}, never_together(), most_sweeps=200_000)
    pair = table(PROBIT, fit, "correlations").set_index(["item", "item2"]).loc["a", "b"]
    assert np.isnan([pair.pearson, pair.tetrachoric]).all()
    assert pair.upper - pair.lower > 1.5


def test_items_with_our_column_names_overwrite_nothing():
    spec, frame = AWKWARD["our own names"]
    fit = fit_model(PROBIT, spec, frame, chains=1, draws=50)
    assert list(predict(PROBIT, fit, "simulate", [{}])) == ["sample_", "row__", *frame]
    assert list(table(PROBIT, fit, "correlation-matrix")) == ["name_", *frame]


def test_metres_and_millimetres_give_the_same_probabilities(shoppers_frame):
    found = []
    for unit in 1, 1000:
        frame = shoppers_frame[["age", "coffee", "jam"]][:300].eval(f"age = age * {unit}")
        fit = fit_model(PROBIT, {"covariates": "age"}, frame, chains=2)
        found.append(predict(PROBIT, fit, "predict", [{"age": 60 * unit, "jam": 1}]).iloc[0])
    # A tenth of the interval is several Monte Carlo errors.
    assert abs(found[0].probability - found[1].probability) < (found[0].upper - found[0].lower) / 10


@pytest.fixture
def eucalypts(reference_data):
    frame = pd.read_csv(reference_data / "probit/eucalypts.csv")
    return {"items": list(frame)[:12], "covariates": " + ".join(list(frame)[12:19])}, frame


def test_eucalypts_are_nearly_singular_under_the_published_prior_and_a_note_says_so(eucalypts):
    spec, frame = eucalypts
    fit = fit_model(
        PROBIT, spec | {"prior": {"form": "edwards_allenby"}}, frame, chains=2, draws=300
    )
    assert np.isfinite(fit.draws).all()
    assert "near_singular" in [note.code for note in PROBIT.review(fit)]


def test_eucalypts_converge_on_their_raw_covariates(eucalypts):
    fit = converged_fit(*eucalypts, most_sweeps=20_000)
    assert "near_singular" not in [note.code for note in PROBIT.review(fit)]
    rates = table(PROBIT, fit, "rates")
    assert rates.observed.between(rates.lower, rates.upper).all()
    assert len(table(PROBIT, fit, "effects")) == 12 * 7


def test_a_wide_posterior_gives_the_exact_mean_of_a_rare_conditional_probability():
    frame = pd.DataFrame({"a": [1, 0, 0], "b": [0, 1, 0], "n": [7, 5, 38]})
    fit = fit_model(PROBIT, {"count": "n"}, frame, draws=250)
    layout = fit.problem.layout
    exact = [
        orthant(draw[:2], layout.matrices(draw), [1, 1]) / ndtr(draw[0])
        for draw in fit.pooled.astype(float)
    ]
    asked = predict(PROBIT, fit, "probability", None, {"all": ["b"], "given": {"a": 1}})
    for found in asked, predict(PROBIT, fit, "predict", [{"a": 1}]):
        assert found.probability[0] == pytest.approx(np.mean(exact), 0.02)
