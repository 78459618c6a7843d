import dataclasses

import numpy as np
import pandas as pd
import pytest

from models.probit.kind import PROBIT
from tabular.limits import Limits
from tabular.messages import InputError, LimitError
from tests.models.probit.results.oracles import orthant, simulated_baskets
from tests.support.fits import predict, table

PERSON = {"age": 60, "member": 1, "region": "west"}
MILK = "milk, whole"


def ask(fit, rows=None, **question):
    return predict(PROBIT, fit, "probability", rows, question)


def test_an_empty_row_or_none_gives_the_plain_rates(scotch):
    rates = table(PROBIT, scotch, "rates", interval="eti")
    for rows in [{}], None:
        plain = predict(PROBIT, scotch, "predict", rows)
        np.testing.assert_allclose(plain.probability, rates.implied, rtol=0.002)
        np.testing.assert_allclose(plain.upper, rates.upper, rtol=0.02)


def test_predict_summarises_each_draws_conditional_probability(shoppers):
    layout, row = shoppers.problem.layout, pd.DataFrame([PERSON | {"tea": 0}])
    covariates = shoppers.problem.read_rows(row)[0][0]
    exact = []
    for draw in shoppers.pooled.astype(float):
        model = layout.coefficients(draw) @ covariates, layout.matrices(draw)
        exact.append(orthant(*model, [0, 1, -1, -1]) / orthant(*model, [0, -1, -1, -1]))
    found = predict(PROBIT, shoppers, "predict", row, level=0.8).set_index("item").loc["coffee"]
    expected = [np.mean(exact), *np.quantile(exact, [0.1, 0.9])]
    assert found[["probability", "lower", "upper"]].tolist() == pytest.approx(expected, 0.005)


def test_predict_lists_unanswered_and_constant_items_row_by_row(shoppers):
    full = PERSON | {"tea": 1, "coffee": 0, MILK: 1, "jam": 0}
    found = predict(PROBIT, shoppers, "predict", [full | {"jam": None}, full, full | {"jam": None}])
    assert found.groupby("row").item.agg(list).tolist() == [
        ["jam", "bread", "caviar"],
        ["bread", "caviar"],
        ["jam", "bread", "caviar"],
    ]
    assert found.probability.tolist()[1:5] == [1, 0, 1, 0]
    assert found.probability[0] == found.probability[5]


def test_rows_that_answer_every_item_are_told_which_columns_to_leave_out(scotch, scotch_frame):
    with pytest.raises(InputError, match=r"Leave out the columns .*'Chivas Regal'"):
        predict(PROBIT, scotch, "predict", scotch_frame[:3])


def test_a_few_rows_get_exactly_the_answers_that_each_gets_alone(shoppers):
    rows = [PERSON | {"tea": 1}, PERSON | {"age": 20, "jam": 0, "coffee": 1}, PERSON]
    together = predict(PROBIT, shoppers, "predict", rows)
    alone = pd.concat([predict(PROBIT, shoppers, "predict", [row]) for row in rows])
    np.testing.assert_allclose(together.probability, alone.probability, rtol=1e-6)


@pytest.mark.parametrize("age", [-1e300, -1e4, 1e4, 1e300])
def test_far_covariates_against_the_answers_give_probabilities(shoppers, age):
    rows = [PERSON | {"age": age, "tea": 1, MILK: 1}]
    for found in predict(PROBIT, shoppers, "predict", rows), ask(shoppers, rows, any=["jam"]):
        assert found[["probability", "lower", "upper"]].stack().between(0, 1).all()


@pytest.mark.parametrize("rows", [None, [PERSON]])
def test_probability_agrees_with_counting_simulated_baskets(shoppers, rows):
    covariates = shoppers.problem.covariates
    if rows:
        covariates = shoppers.problem.read_rows(pd.DataFrame(rows))[0].repeat(1500, axis=0)
    tea, coffee, milk, jam = simulated_baskets(shoppers, covariates, repeats=400).T
    shares = (tea & ~jam & (coffee | milk)).sum(axis=0) / tea.sum(axis=0)
    (found,) = ask(shoppers, rows, any=["coffee", MILK], none=["jam"], given={"tea": 1}).probability
    assert abs(found - shares.mean()) < 4 * shares.std() / np.sqrt(len(shares))


def test_any_and_none_add_up_to_one(scotch):
    items = scotch.problem.items
    total = ask(scotch, any=items).probability[0] + ask(scotch, none=items).probability[0]
    assert total == pytest.approx(1, abs=0.002)


def test_a_rows_answers_to_other_items_are_given_too(scotch):
    in_the_row = ask(scotch, [{"Macallan": 1, "Knockando": 0}], all=["Knockando"])
    assert in_the_row.equals(ask(scotch, all=["Knockando"], given={"Macallan": 1}))


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ({"all": ["tea"], "none": ["tea"]}, 0),
        ({"any": ["tea"], "none": ["tea"]}, 0),
        ({"all": ["tea"], "given": {"tea": 0}}, 0),
        ({"any": ["tea", "jam"], "given": {"tea": 1}}, 1),
        ({"all": ["tea", "caviar"]}, 0),
        ({"any": ["tea", "bread"], "none": ["caviar"]}, 1),
    ],
)
def test_what_logic_settles_is_exactly_0_or_1(shoppers, question, expected):
    assert ask(shoppers, **question).iloc[0].tolist() == [0, expected, expected, expected]


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ({}, "`all`, `any` or `none`"),
        ({"any": ["cocoa"]}, "`any` names 'cocoa'.*'tea', 'coffee'"),
        ({"all": ["tea"], "given": {"cocoa": 1}}, "`given` names 'cocoa'"),
        ({"all": ["tea"], "given": {"caviar": 1}}, "No respondent has 1 for 'caviar'"),
    ],
)
def test_a_question_that_has_no_answer_is_refused(shoppers, question, message):
    with pytest.raises(InputError, match=message):
        ask(shoppers, **question)


def test_simulated_answers_follow_the_model_and_the_seed(scotch):
    def simulate(**question):
        return predict(PROBIT, scotch, "simulate", [{}, {}], question)

    baskets = simulate(samples=10_000)
    expected = ask(scotch, all=["Glenlivet", "Glenfiddich"]).probability[0]
    both = baskets.Glenlivet & baskets.Glenfiddich
    assert abs(both.mean() - expected) < 4 * both.sem()
    assert baskets[["sample", "row"]][:3].to_numpy().tolist() == [[0, 0], [0, 1], [1, 0]]
    assert simulate(samples=50, seed=3).equals(simulate(samples=50, seed=3))
    assert not simulate(samples=50, seed=3).equals(simulate(samples=50, seed=4))


def test_simulating_with_no_rows_uses_the_fitted_respondents(shoppers, shoppers_frame):
    baskets = predict(PROBIT, shoppers, "simulate", None)
    assert (baskets.bread.min(), baskets.caviar.max()) == (1, 0)
    assert baskets.tea.corr(shoppers_frame.age) > 0.2


@pytest.mark.parametrize("name", ["predict", "probability", "simulate"])
def test_no_rows_give_an_empty_table(shoppers, shoppers_frame, name):
    question = {"all": ["tea"]} if name == "probability" else {}
    assert predict(PROBIT, shoppers, name, shoppers_frame[:0], question).empty


@pytest.mark.parametrize(
    ("name", "columns", "question"),
    [
        ("predict", slice(1), {}),  # too large an answer
        ("predict", slice(20), {}),  # too much work
        ("probability", slice(20), {"all": ["The Singleton"]}),
        ("simulate", slice(0), {"samples": 10**15}),
    ],
)
def test_a_prediction_past_the_limit_is_refused(scotch, scotch_frame, name, columns, question):
    limited = dataclasses.replace(scotch, limits=Limits(max_prediction_cells=20_000))
    with pytest.raises(LimitError, match="BAYESD_MAX_PREDICTION_CELLS"):
        predict(PROBIT, limited, name, scotch_frame.iloc[:, columns], question)
