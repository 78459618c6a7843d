"""Rates, effects, checks and reach when respondents differ."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

from models.probit.kind import PROBIT
from tabular.messages import InputError
from tests.support.fits import fit_model, table


def mean_change(fit, frame, before, after):
    """Each draw's mean change in probability between two edits of the data: (draws, items)."""
    coefficients = fit.problem.layout.coefficients(fit.pooled[::2])
    first, second = (
        ndtr(coefficients @ fit.problem.read_rows(frame.assign(**edit))[0].T).mean(axis=2)
        for edit in (before, after)
    )
    return second - first


def assert_summarises(rows, value, draws):
    """To within the Monte Carlo error of a few hundred draws."""
    sd = draws.std(axis=0)
    assert (np.abs(rows[value] - draws.mean(axis=0)) < 0.2 * sd).all()
    for end, quantile in ("lower", 0.025), ("upper", 0.975):
        assert (np.abs(rows[end] - np.quantile(draws, quantile, axis=0)) < 0.6 * sd).all()


def test_implied_rates_average_over_those_who_answered(shoppers):
    problem = shoppers.problem
    chances = ndtr(problem.layout.coefficients(shoppers.pooled[::2]) @ problem.covariates.T)
    expected = chances.mean(axis=2, where=problem.answers.T >= 0)
    rates = table(PROBIT, shoppers, "rates", interval="eti")
    assert_summarises(rates[:4], "implied", expected)
    assert rates.observed.between(rates.lower, rates.upper).all()


def test_constant_items_keep_their_rates(shoppers):
    rates = table(PROBIT, shoppers, "rates").set_index("item")
    assert rates.loc["bread"].tolist() == [1500, 1, 1, 1, 1]
    assert rates.loc["caviar"].tolist() == [1500, 0, 0, 0, 0]


@pytest.mark.parametrize(
    "formula",
    [
        "age + member + region",
        "0 + region + age + member",
        "age * member + region * age",
        "region / age + member",
        "age + age:region + age:member",
    ],
)
def test_effects_are_the_changes_that_editing_the_data_would_make(shoppers_frame, formula):
    frame = shoppers_frame[["age", "member", "region", "coffee", "jam"]][:1200]
    fit = fit_model(PROBIT, {"covariates": formula}, frame, chains=2, draws=400)
    effects = table(PROBIT, fit, "effects", interval="eti")
    edits = {
        "age": ({"age": frame.age - 0.5}, {"age": frame.age + 0.5}),
        "member": ({"member": 0}, {"member": 1}),
        "west]": ({"region": "east"}, {"region": "west"}),
    }
    assert effects.term.nunique() == 4
    for term, (before, after) in edits.items():
        rows = effects[effects.term.str.endswith(term)]
        assert_summarises(rows, "mean", mean_change(fit, frame, before, after))


def test_data_from_the_model_passes_its_checks_despite_missing_answers(shoppers):
    assert PROBIT.review(shoppers) == []
    assert table(PROBIT, shoppers, "checks").p_value.between(0.005, 0.995).all()


def test_a_pair_that_a_fixed_correlation_cannot_fit_is_named(shoppers_frame):
    independent = {"df": 1e6, "scale": 1e6}
    frame = shoppers_frame[["coffee", "jam"]].assign(toast=shoppers_frame.jam)
    fit = fit_model(PROBIT, {"prior": independent}, frame, chains=1, draws=200)
    notes = {note.code: note.message for note in PROBIT.review(fit)}
    assert "both jam and toast" in notes["misfit_pairs"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"include": ["jam"], "exclude": ["tea", "milk, whole"]}, ["coffee + jam"]),
        ({"include": ["jam, tea"]}, ["tea + jam"]),
        ({"include": ["caviar"], "exclude": ["tea,coffee", "milk, whole"]}, ["jam + caviar"]),
        ({"include": ["caviar", "bread"]}, ["bread + caviar"]),
    ],
)
def test_reach_keeps_to_what_is_included_and_excluded(shoppers, options, expected):
    assert table(PROBIT, shoppers, "reach", size=2, **options)["items"].tolist() == expected


def test_an_item_that_everybody_picked_reaches_everybody(shoppers):
    reach = table(PROBIT, shoppers, "reach", size=2, include=["bread"])
    assert (reach[["reach", "lower", "observed"]] == 1).all(axis=None)
    assert reach.prob_best.tolist() == [0.25] * 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"include": ["teas"]}, "'teas'.*'tea', 'coffee'"),
        ({"include": ["tea"], "exclude": ["tea"]}, "both name 'tea'"),
        ({"include": ["tea,jam"], "size": 1}, "Raise `size`"),
        ({"exclude": ["tea,jam,coffee", "milk, whole"]}, "no item"),
        ({"size": 40}, "Lower `size`"),
    ],
)
def test_reach_refuses_what_it_cannot_do(shoppers, options, message):
    with pytest.raises(InputError, match=message):
        table(PROBIT, shoppers, "reach", **options)


def test_the_coal_miners_agree_with_maximum_likelihood(reference_data):
    frame = pd.read_csv(reference_data / "probit/coalminers_grouped.csv")
    spec = {"covariates": "I((age - 42) / 5)", "count": "count"}
    fit = fit_model(PROBIT, spec, frame, chains=2, draws=300)
    summary = table(PROBIT, fit, "summary")
    errors = summary["mean"] - [-1.279, 0.2734, -0.881, 0.1846, 0.7707]
    assert (errors.abs() < 4 * summary.mcse + 5e-4).all()  # and the figures' own rounding
    assert table(PROBIT, fit, "correlations").sd[0] == pytest.approx(0.0088, rel=0.2)
    assert table(PROBIT, fit, "rates").answered.tolist() == [18_282] * 2
