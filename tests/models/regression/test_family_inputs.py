"""What the families and group terms accept, and the priors that they get."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pydantic import ValidationError
from scipy import stats

from models.variables import labels
from tabular.messages import InputError, LimitError
from tests.models.regression.helpers import prepare

GENERATOR = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "x": GENERATOR.normal(50, 10, 60),
        "d": [0, 0, 1] * 20,
        "g": np.repeat(list("abcdef"), 10),
        "y": GENERATOR.normal(size=60),
        "yes": [0, 1] * 30,
        "k": GENERATOR.poisson(3, 60),
        "n": 20,
        "rating": ["Low", "High", "Medium", "High"] * 15,
    }
)
ORDINAL = {"family": "ordinal", "levels": ["Low", "Medium", "High"]}
BINOMIAL = {"family": "binomial", "trials": "n"}


def with_cell(column, value, row=4):
    cells = FRAME[column].tolist()
    cells[0], cells[row] = None, value  # rows are named as the data has them
    return FRAME.assign(**{column: cells, "x": FRAME.x.mask(FRAME.index == 0)})


@pytest.mark.parametrize(
    ("formula", "model", "column", "value", "cause"),
    [
        ("k ~ x", {"family": "poisson"}, "k", -1, "whole number"),
        ("k ~ x", {"family": "negative_binomial"}, "k", 2.5, "whole number"),
        ("k ~ x", BINOMIAL, "k", 21, "more successes than trials"),
        ("k ~ x", BINOMIAL, "n", None, "trials"),
        ("k ~ x", BINOMIAL, "n", 19.5, "trials"),
        ("k ~ x + offset(log(n))", {"family": "poisson"}, "n", 0, r"log\(n\)"),
        ("yes ~ x", {"family": "bernoulli"}, "yes", 2, "neither yes nor no"),
        ("k ~ x", {"family": "ordinal"}, "k", 2.5, "not a whole number"),
        ("rating ~ x", ORDINAL, "rating", "low", "not one of `levels`"),
    ],
)
def test_a_cell_that_the_family_cannot_have_is_named(formula, model, column, value, cause):
    with pytest.raises(InputError, match=f"column '{column}', data row 5") as refusal:
        prepare(formula, with_cell(column, value), **model)
    refusal.match(cause)


@pytest.mark.parametrize(
    ("formula", "model", "message"),
    [
        ("n ~ x", {"family": "poisson"}, "same in every row"),
        ("I(0 * n) ~ offset(d)", {"family": "poisson"}, "same in every row"),
        ("I(n > 0) ~ x", {"family": "bernoulli"}, "same in every row"),
        ("n ~ (1 | g)", {}, "same in every row"),
        ("n ~ x", BINOMIAL, "Every trial"),
        ("rating ~ x", {"family": "ordinal"}, "no order"),
        ("I(yes + 1) ~ x", {"family": "bernoulli"}, "Give `levels`"),
        ("rating ~ 0 + g", ORDINAL, "cut-points stand for"),
        ("k ~ k + x", {"family": "poisson"}, "both sides"),
        ("y ~ (1 | n)", {}, "one level"),
        ("y ~ (1 | x)", {}, "has one row"),
        ("y ~ (1 | g) + (x | g)", {}, "Two group terms"),
        ("d ~ (1 | d:g)", {}, "collapse"),
        ("I(k > 5) ~ 1", {"family": "student_t"}, "collapse"),
        ("k ~ x", {"family": "binomial", "trials": "N"}, "'N', which is not a column"),
        ("k ~ x", {"family": "poisson", "count": "y"}, "count in column 'y', data row 1"),
    ],
)
def test_a_model_that_the_data_cannot_fit_is_refused(formula, model, message):
    with pytest.raises(InputError, match=message):
        prepare(formula, FRAME, **model)


@pytest.mark.parametrize(
    "model",
    [
        {"family": "binomial"},
        {"family": "poisson", "trials": "n"},
        {"family": "poisson", "link": "logit"},
        {"levels": ["a", "b"]},
        {"family": "bernoulli", "levels": ["a", "b", "c"]},
        {"family": "ordinal", "levels": [1, "1"]},
    ],
)
def test_a_field_that_the_family_has_no_use_for_is_refused(model):
    with pytest.raises(ValidationError):
        prepare("k ~ x", FRAME, **model)


@pytest.mark.parametrize(
    ("cells", "levels"),
    [(["No", "YES"], None), ([False, True], None), ([2, 1], [2, 1]), (["m", "f"], ["m", "f"])],
)
def test_a_yes_is_the_last_of_the_levels_or_a_usual_spelling(cells, levels):
    problem = prepare("yes ~ x", FRAME.assign(yes=cells * 30), family="bernoulli", levels=levels)
    assert problem.response.tolist() == [0, 1] * 30


def test_an_ordinal_response_takes_the_files_order():
    frame = FRAME.assign(rating=pd.Categorical(FRAME.rating, ORDINAL["levels"], ordered=True))
    problem = prepare("rating ~ x + (d | g)", frame, family="ordinal")
    assert problem.response[:3].tolist() == [0, 2, 1]
    assert labels(problem.variables)[:8] == [
        "x",
        "cutpoint[Low|Medium]",
        "cutpoint[Medium|High]",
        "sd[g, Intercept]",
        "sd[g, d]",
        "cor[g, Intercept, d]",
        "effect[g, a, Intercept]",
        "effect[g, a, d]",
    ]


def test_categories_that_the_file_only_lists_are_not_taken_for_ordered():
    with pytest.raises(InputError, match="no order"):
        prepare("rating ~ x", FRAME.astype({"rating": "category"}), family="ordinal")


def test_a_few_tied_responses_suit_any_prior_on_nu():
    problem = prepare("k ~ x", FRAME, {"nu": "gamma(2, 0.1)"}, family="student_t")
    assert problem.labels[-1] == "nu"


def test_a_group_term_with_too_many_correlations_is_refused():
    with pytest.raises(LimitError, match=r"1,770 .* correlations"):
        prepare("y ~ (C(x) | g)", FRAME)


def test_a_count_repeats_its_row_before_anything_is_centred():
    counted = prepare("k ~ scale(x) + g", FRAME, family="poisson", count="d")
    repeated = prepare("k ~ scale(x) + g", FRAME[FRAME.d == 1], family="poisson")
    assert_allclose(counted.design.matrix, repeated.design.matrix)
    with pytest.raises(LimitError, match="MAX_ROWS"):
        prepare("k ~ x", FRAME.assign(n=10**6), family="poisson", count="n")


SEPARATED = FRAME.assign(
    yes=FRAME.yes | FRAME.d,
    k=FRAME.k * (1 - FRAME.d),
    rating=FRAME.rating.mask(FRAME.d == 1, "Low"),
)


@pytest.mark.parametrize(
    ("response", "model"),
    [
        ("yes", {"family": "bernoulli"}),
        ("k", {"family": "poisson"}),
        ("k", BINOMIAL),
        ("rating", ORDINAL),
    ],
)
def test_a_flat_prior_is_refused_under_separation_and_only_then(response, model):
    formula, flat = f"{response} ~ x + d", {"*": "flat"}
    with pytest.raises(InputError, match=r"'d' can predict 20 of the rows .* data row 3\."):
        prepare(formula, SEPARATED, flat, **model)
    prepare(formula, FRAME, flat, **model)
    prepare(formula, SEPARATED, flat | {"d": "cauchy(0, 2.5)"}, **model)
    wrong_way = {"dist": "flat", "upper" if response == "yes" else "lower": 0}
    prepare(formula, SEPARATED, flat | {"d": wrong_way}, **model)


def test_one_row_in_many_is_enough_to_end_separation():
    frame = pd.DataFrame({"x": 2000 + np.arange(20_001) / 1000, "y": np.arange(20_001) > 9000})
    with pytest.raises(InputError, match="separation"):
        prepare("y ~ x", frame, {"*": "flat"}, family="bernoulli")
    frame.loc[12_347, "y"] = False
    prepare("y ~ x", frame, {"*": "flat"}, family="bernoulli")


@pytest.mark.parametrize(
    ("formula", "model", "priors", "message"),
    [
        ("k ~ x + I(2 * x)", {"family": "poisson"}, {"*": "flat"}, "collinear"),
        ("k ~ x", {"family": "negative_binomial"}, {"shape": "flat"}, "endless 'shape'"),
        ("y ~ (1 | d)", {}, {"sd": "flat"}, r"too few levels .*sd\[d, Intercept\]"),
        ("y ~ (1 | g)", {}, {"sd": "jeffreys"}, "infinite mass around 0"),
        ("y ~ (x | g)", {}, {"cor": "normal(0, 1)"}, r"must be lkj\(eta\)"),
        ("y ~ (x | g)", {}, {"cor": "lkj(0)"}, "positive"),
        ("k ~ x", {"family": "poisson"}, {"sigma": "flat"}, "not in the model"),
        (
            "rating ~ x",
            {**ORDINAL, "levels": [*ORDINAL["levels"], "Top"]},
            {"cutpoint": "flat"},
            "improper",
        ),
    ],
)
def test_a_prior_that_cannot_work_is_refused(formula, model, priors, message):
    with pytest.raises(InputError, match=message):
        prepare(formula, FRAME, priors, **model)


def assert_log_prior(problem, independent):
    """`independent` gives the log-prior of each column of some points, up to a constant."""
    points = np.sort(GENERATOR.uniform(0.1, 0.9, (5, len(problem.labels))), axis=1)
    points[:, : len(problem.parameters.terms)] /= 100
    assert np.ptp(problem.log_prior(points) - independent(*points.T)) < 1e-8


def test_the_most_specific_key_wins_and_a_star_covers_coefficients_only():
    priors = {
        "*": "normal(0, 3)",
        "sd_": "laplace(0, 1)",
        "sd": "exponential(2)",
        "sd[g]": {"log_density": "-value**3"},
        "sd[g,sd]": "flat",
        "cor[g]": "lkj(3)",
    }
    problem = prepare(
        "k ~ sd + (sd | g) + (1 | d)", FRAME.assign(sd=FRAME.x), priors, family="poisson"
    )
    assert_log_prior(
        problem,
        lambda a, b, g0, g1, r, d: -(a**2) / 18 - b - g0**3 + 2 * np.log(1 - r**2) - 2 * d,
    )


X, D, NORMAL = FRAME.x.to_numpy(), FRAME.d.to_numpy(), stats.norm.logpdf


@pytest.mark.parametrize(
    ("response", "model", "centre", "sds"),
    [
        ("yes", {"family": "bernoulli", "link": "probit"}, 0, (2.5, 1, 1.5)),
        ("k", BINOMIAL, 0, (4.25, 1.7, 2.55)),
        ("k", {"family": "poisson"}, np.log(FRAME.k.mean()), (2.5, 2.5, 2.5)),
    ],
)
def test_the_default_coefficient_prior_has_the_links_scales(response, model, centre, sds):
    def of_the_others(a, x, d):
        at_means = a + x * X.mean() + d * D.mean()
        return NORMAL(at_means, centre, sds[0]) + NORMAL(d, 0, sds[2])

    formula = f"{response} ~ x + d"
    assert_log_prior(
        prepare(formula, FRAME, **model),
        lambda a, x, d: of_the_others(a, x, d) + NORMAL(x * X.std(), 0, sds[1]),
    )
    assert_log_prior(prepare(formula, FRAME, {"x": "flat"}, **model), of_the_others)
    assert_log_prior(
        prepare(formula, FRAME, {"Intercept": "flat", "x": "flat"}, **model),
        lambda a, x, d: NORMAL(d, 0, sds[2]),
    )


def test_cut_points_have_the_intercepts_default_and_stay_in_order():
    problem = prepare("rating ~ x", FRAME, **ORDINAL)
    assert_log_prior(
        problem,
        lambda x, *cuts: NORMAL(x * X.std(), 0, 1.7) + NORMAL(cuts, x * X.mean(), 4.25).sum(axis=0),
    )
    assert problem.log_prior(np.array([[0, 1, 0.5]])) == -np.inf


def test_the_defaults_are_written_into_the_spec_which_prepares_the_same_problem():
    problem = prepare("y ~ (x + d | g)", FRAME, {"sd[g, d]": "half_normal(1)"}, family="student_t")
    sd, spec = FRAME.y.std(), problem.spec.model_dump(exclude_none=True)
    assert spec["priors"] == {
        "*": "flat",
        "sigma": f"half_student_t(3, {sd:.3g})",
        "nu": {"dist": "gamma(2, 0.1)", "lower": 1},
        "sd[g, Intercept]": f"half_student_t(3, {sd:.3g})",
        "sd[g, x]": f"half_student_t(3, {sd / X.std():.3g})",
        "sd[g, d]": "half_normal(1)",
        "cor": "lkj(1)",
    }
    assert prepare(spec["formula"], FRAME, spec["priors"], family="student_t").spec == problem.spec


@pytest.mark.parametrize("apart", [[9], [8, 9], [-8]])
def test_a_code_apart_from_a_scale_is_not_taken_for_its_end(apart):
    frame = FRAME.assign(k=np.resize([1, 2, 3, 4, 5, *apart], 60))
    with pytest.raises(InputError, match=r"lie apart.*`missing`"):
        prepare("k ~ x", frame, family="ordinal")
    levels = sorted(set(frame.k))
    assert prepare("k ~ x", frame, family="ordinal", levels=levels).levels == list(map(str, levels))
