import formulaic
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from tabular.formula.design import build_design
from tabular.formula.predictors import Predictor, predictor_frame, predictors_of
from tabular.limits import Limits
from tabular.messages import InputError, LimitError
from tabular.reading.inline import read_inline

GENERATOR = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "y": GENERATOR.normal(size=24),
        "x": GENERATOR.uniform(1, 9, 24),
        "z": GENERATOR.normal(size=24),
        "g": list("abc") * 8,
        "h": list("uv") * 12,
        "n": np.array([1, 2, 100, 100] * 6, dtype=np.int8),
    }
)


def design(formula, frame=FRAME, **limits):
    return build_design(formula, frame, Limits(**limits), response=True)


@pytest.mark.parametrize(
    "right",
    [
        "x",
        "1",
        "0 + x",
        "x - 1",
        "(x + I(z - 1)) * g - 1",
        "x * z",
        "g",
        "0 + g + h",
        "g * h",
        "g:h",
        "g / x",
        "x:g",
        "(x + z + g) ** 2",
        "center(x) + scale(z)",
        "log(x) + exp(z) + sqrt(x)",
        "I(x ** 2 - z / 3)",
        "scale(log(x)):h",
        "poly(x, 3) * h",
        "C(n)",
        "C(g, Treatment('b')) * x",
        "C(n, Treatment(100))",
        "bs(x, df=5)",
        "bs(log(x), df=4, degree=2):h",
        "I(x > 5) + I(z <= 0):x",
        ".",
    ],
)
def test_columns_and_names_equal_formulaics_own(right):
    expected = formulaic.model_matrix(
        f"y ~ {right}", FRAME, context={"sqrt": np.sqrt, "I": lambda x: 1.0 * x}
    ).rhs
    built = design(f"y ~ {right}")
    assert sorted(built.terms) == sorted(expected.columns)
    assert_allclose(built.matrix, expected[built.terms].to_numpy(float), atol=1e-12)


@pytest.mark.parametrize("rows", [[5], [0, 3, 6]])
def test_new_rows_use_the_training_centres_bases_and_levels(rows):
    built = design(
        "y ~ center(x) + scale(z) + poly(x, 2):g + C(n) + bs(z, 5) + cr(x, df=4) + I(g != 'c')"
    )
    new = FRAME.iloc[rows].drop(columns="y").reset_index(drop=True).astype({"n": float})
    assert_allclose(built.apply(new), built.matrix[rows])


@pytest.mark.parametrize("level", ["01", "10%", "$5", "TRUE", "1.50"])
@pytest.mark.parametrize("batch", [1, 2])
def test_a_category_that_looks_like_a_value_is_found_in_any_batch(level, batch):
    built = design("y ~ g", FRAME.assign(g=[level, "b", "c"] * 8))
    rows = read_inline({"g": [level, "b"][:batch]}, Limits()).frame
    assert built.apply(rows).tolist() == [[1, 0, 0], [1, 1, 0]][:batch]


@pytest.mark.parametrize(
    "expression", ["(x - 5)^2", "x^(1/2)", "(x / n)^2", "-x^2", "2 * x^2 + z", "x^-1", "(x^2)^3"]
)
def test_a_caret_is_a_power_whatever_the_brackets(expression):
    expected = FRAME.eval(expression.replace("^", "**"))
    built = design(f"I({expression}) ~ 0 + I({expression})")
    assert_allclose(built.matrix[:, 0], expected)
    assert_allclose(built.response, expected)


@pytest.mark.parametrize(
    "cells",
    [
        [f"{n} kg" for n in range(48)],
        [f"CHF {n}.50" for n in range(48)],
        [*map(str, range(23)), *["refused"] * 25],
    ],
)
def test_measurements_among_words_are_categories_only_if_asked(cells):
    frame = pd.DataFrame({"y": np.arange(48.0), "w": cells})
    with pytest.raises(InputError, match=r"number is needed in column 'w'.*C\(\)"):
        design("y ~ w", frame)
    assert len(design("y ~ C(w)", frame).terms) == len(set(cells))


@pytest.mark.parametrize(
    ("new", "message"),
    [
        ({"x": [1, 2], "g": ["a", "zebra"]}, "column 'g', data row 2.*'zebra'"),
        ({"x": [1]}, "lack 'g'"),
        ({"x": [1, np.nan], "g": ["a", "a"]}, "column 'x', data row 2"),
        ({"x": ["ten"], "g": ["a"]}, "column 'x', data row 1.*'ten'"),
    ],
)
def test_bad_new_rows_are_refused_by_name(new, message):
    with pytest.raises(InputError, match=message):
        design("y ~ x + g").apply(pd.DataFrame(new))


@pytest.mark.parametrize(
    "name", ["Sepal.Length", "C", "I", "log", "scale", "lambda", "_1", "True", "größe", "आयु", "2nd"]
)
def test_any_word_can_name_a_column(name):
    built = design(f"y ~ {name} + log({name})", FRAME.rename(columns={"x": name}))
    assert built.terms[:2] == ["Intercept", name]
    assert_allclose(built.matrix[:, 2], np.log(FRAME.x))


@pytest.mark.parametrize("name", ["unit price", "a ~ b", "it's (new)", "=1+1", "0", ".", "a\\"])
def test_back_quotes_take_any_name(name):
    built = design(f"y ~ `{name}` + I(`{name}`^2 + 1)", FRAME.rename(columns={"x": name}))
    assert built.terms[1] == name
    assert_allclose(built.matrix[:, 2], FRAME.x**2 + 1)


def test_a_column_called_intercept_keeps_apart_from_the_intercept():
    built = design("y ~ Intercept", FRAME.rename(columns={"x": "Intercept"}))
    assert built.terms == built.encoder.groups == ["Intercept", "Intercept_"]


def test_a_column_that_is_a_term_is_held_once():
    built = design("y ~ x + poly(z, 2)")
    frame = predictor_frame(built)
    assert np.shares_memory(frame.x.to_numpy(), built.matrix)
    assert_allclose(frame, FRAME[["y", "x", "z"]])


def test_small_integers_do_not_overflow():
    assert design("y ~ I(n * n)").matrix[:, 1].max() == 10_000


def test_rows_with_a_blank_in_a_used_column_are_left_out_and_counted():
    frame = FRAME.assign(x=FRAME.x.mask(FRAME.index < 2), z=np.nan)
    built = design("y ~ center(x)", frame)
    assert built.rows.tolist() == list(range(2, 24))
    assert built.variables == ["y", "x"]
    assert built.matrix[:, 1].mean() == pytest.approx(0)
    assert "2 of 24 rows" in built.notes[0].message


def test_covariates_need_no_response():
    assert build_design("x + g", FRAME, Limits(), response=False).outcome is None
    with pytest.raises(InputError, match="right-hand side"):
        build_design("y ~ x", FRAME, Limits(), response=False)


@pytest.mark.parametrize(
    ("formula", "value", "message"),
    [
        ("y ~ log(x)", 0.0, r"log\(x\).*column 'x', data row 4"),
        ("log(x) ~ z", -1.0, "column 'x', data row 4"),
        ("y ~ center(x)", np.inf, "column 'x', data row 4"),
        ("y ~ x", "n/a?", r"column 'x', data row 4.*'n/a\?'"),
        ("x ~ z", "oops", "column 'x', data row 4.*'oops'"),
        ("y ~ poly(x, 3, raw=True)", 1e200, "data row 4"),
        ("g ~ x", 1.0, "column 'g', data row 2"),
    ],
)
def test_a_bad_cell_is_named_by_its_row_in_the_data(formula, value, message):
    cells = [None, *FRAME.x[1:3], value, *FRAME.x[4:]]
    column = pd.Series(cells, dtype="str" if isinstance(value, str) else float)
    with pytest.raises(InputError, match=message):
        _ = design(formula, FRAME.assign(x=column)).response


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ I(__import__('os'))",
        "y ~ print(x)",
        "print(y) ~ x",
        "y ~ np.log(x)",
        "y ~ x.T",
        "y ~ I((x).T)",
        "y ~ x[0]",
        "y ~ {x}",
        "y ~ I(lambda: x)",
        "y ~ I(x if x else z)",
        "y ~ log(x)(z)",
        "y ~ log(x, out=z)",
        "y ~ I(9**9**9)",
        "y ~ I(x + 9**9**9)",
        "y ~ 9**9**9",
        "y ~ (x + z)**99999",
        "y ~ poly(x, 999999999)",
        "y ~ poly(n, 3)",
        "y ~ " + "(" * 500 + "x" + ")" * 500,
        "y ~ I(" + "-" * 5000 + "x)",
        "y ~ " + "x + " * 9000 + "x",
        "y ~ x + x**2",
        "y ~ log(x)^2",
        "y ~ x + (z - 1)",
        "y ~ (0 + x) * z",
        "y ~ x | g",
        "y ~ 'a'",
        "y ~ I(x + 'a')",
        "y ~ I('a' == 'a')",
        "y ~ bs(x)",
        "y ~ bs(x, df=2)",
        "y ~ bs(x, 5, df=5)",
        "y ~ bs(n, df=3)",
        "y ~ cr(x, df=999)",
        "y ~ C(g, Sum)",
        "y ~ 2:x",
        "y + z ~ x",
        "y ~ x ~ z",
        "y ~ x z",
        "y ~ 0",
        "y ~",
        "x",
        "",
    ],
    ids=lambda formula: formula[:30],
)
def test_anything_outside_the_language_is_refused(formula):
    with pytest.raises(InputError):
        design(formula)


@pytest.mark.parametrize("right", [".**8", "*".join(f"x{k}" for k in range(40)), "id", "g:id"])
def test_a_wide_formula_is_refused_before_it_is_built(right):
    columns = {f"x{k}": 1.0 for k in range(40)}
    frame = FRAME.assign(id=[f"person {k}" for k in range(24)], **columns)
    with pytest.raises(LimitError, match="limit"):
        design(f"y ~ {right}", frame, max_coefficients=20)


PIECES = [*"xzg012.+-*/:^(),=`~ ", "**", "I(", "C(", "poly(", "scale(", "log(", "raw=", "True"]
PIECES += ["bs(", "cr(", "df=", "4", "'a'", "==", "<", "|", "(1|", "offset(", "Treatment("]


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=8), min_size=10, max_size=10))
def test_any_text_gives_a_finite_design_or_a_refusal(formulas):
    for pieces in formulas:
        try:
            built = design("y ~ " + "".join(pieces))
        except (InputError, LimitError):
            continue
        assert np.isfinite(built.matrix).all()


def test_categories_that_differ_only_in_spelling_get_a_note():
    (note,) = design("y ~ g + h", FRAME.assign(g=["North", "north.", "South"] * 8)).notes
    assert note.message.startswith("'North', 'north.' in column 'g' are separate")


def test_a_new_category_is_not_taken_for_an_equal_number():
    built = design("y ~ g", FRAME.assign(g=["1.1", "beta", "rc"] * 8))
    with pytest.raises(InputError, match=r"not seen.*'1.10'"):
        built.apply(pd.DataFrame({"g": ["1.10", "beta", "rc"]}))


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ scale(poly(x, 2))", r"poly\(x, 2\) makes several columns"),
        ("y ~ x, z", r"joined by \+, not by commas"),
        ("y ~ x > 5", r"comparison goes inside I\(\)"),
        ("y ~ C(g, Treatment('d'))", "'d', which is not in .* 'a', 'b', 'c'"),
        ("y ~ I(g == 'A')", "'A', which is not in"),
        ("y ~ I(g > 'a')", "no order"),
        ("y ~ x:(1 | g)", "added on its own"),
        ("y ~ x - offset(z)", "added on its own"),
        ("y ~ (1 | log(x))", "cannot stand after the bar"),
    ],
)
def test_a_refusal_names_its_cause(formula, message):
    with pytest.raises(InputError, match=message):
        design(formula)


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("log10(x)", np.log10(FRAME.x)),
        ("log2(x)", np.log2(FRAME.x)),
        ("log1p(abs(z))", np.log1p(FRAME.z.abs())),
        ("I(n==2)", FRAME.n == 2),
        ("I(3 < x <= 6)", FRAME.x.between(3, 6)),
        ("I((x > 5) * (x - 5))", (FRAME.x - 5).clip(lower=0)),
        ("I(-(x > z))", -1.0 * (FRAME.x > FRAME.z)),
        ('I("b" == g)', FRAME.g == "b"),
        ("I((z > 0) == TRUE)", FRAME.z > 0),
        ("factor(h)", FRAME.h == "v"),
        ("as.factor(h)", FRAME.h == "v"),
        ("C(h, Treatment(reference='v'))", FRAME.h == "u"),
    ],
)
def test_a_term_has_its_everyday_meaning(term, expected):
    assert_allclose(design(f"y ~ {term}").matrix[:, 1], expected)


def test_a_quoted_level_may_hold_any_sign():
    level = "a ~ (b), `c` | _1^2"
    built = design(f"y ~ C(g, Treatment('{level}'))", FRAME.assign(g=["A", "B", level] * 8))
    assert built.terms[1:] == [f"C(g, Treatment({level!r}))[T.{each}]" for each in "AB"]


@pytest.mark.parametrize("spline", ["bs(x, df=6)", "cr(x, df=5)"])
def test_a_spline_is_of_full_rank_and_follows_a_curve_between_the_fitted_rows(spline):
    x = np.r_[np.zeros(100), np.linspace(0, 3, 100)]  # the ties would put knots on the boundary
    built = design(f"y ~ {spline}", pd.DataFrame({"x": x, "y": np.sin(x)}))
    solution, _, rank, _ = np.linalg.lstsq(built.matrix, built.response)
    assert rank == len(built.terms)
    new = pd.DataFrame({"x": [0.123, 1.5, 3.0, 3.05]})
    assert_allclose(built.apply(new) @ solution, np.sin(new.x), atol=0.005)


DATED = FRAME.assign(date=pd.to_datetime(["2021-03-01", "2021-01-01", "2022-01-01"] * 8))


def test_a_date_is_a_number_of_days_since_the_first_in_the_fit():
    built = design("y ~ date + I(date >= '2021-03-01')", DATED)
    assert built.matrix[:3, 1:].tolist() == [[59, 1], [0, 0], [365, 1]]
    (note,) = built.notes
    assert (note.code, "days since 2021-01-01" in note.message) == ("dates_as_days", True)
    texts = pd.DataFrame({"date": ["2020-12-31", "2021-03-02T12:00"]})
    for new in texts, texts.astype("datetime64[s]"):
        assert built.apply(new)[:, 1:].tolist() == [[-1, 0], [60.5, 1]]
    with pytest.raises(InputError, match="date is needed in column 'date', data row 1"):
        built.apply(pd.DataFrame({"date": [2021]}))


def test_a_date_is_not_compared_with_a_subtraction():
    with pytest.raises(InputError, match="date in quotes"):
        design("y ~ I(date > 2021-10-10)", DATED)


def test_the_difference_of_two_dates_is_a_duration():
    frame = DATED.assign(end=DATED.date + pd.to_timedelta(DATED.n, "D"))
    assert_allclose(design("y ~ I(end - date)", frame).matrix[:, 1], DATED.n)


def test_predictors_are_described_by_column_and_can_be_set_to_other_values():
    built = design("y ~ date + I(x > 5):z + C(n, Treatment(2)) + I(g == 'b')", DATED)
    assert [Predictor(*each[:5]) for each in predictors_of(built)] == [
        Predictor("date", "date", unit="day"),
        Predictor("n", "C(n, Treatment(2))", ("2", "1", "100")),
        Predictor("g", "g", ("a", "b", "c")),
        Predictor("x", "x", is_smooth=False),
        Predictor("z", "z"),
    ]
    *_, x, z = predictors_of(built)
    assert (x.terms, x.partners, x.is_straight) == (("I(x > 5):z",), ("z",), False)
    assert (z.terms, z.partners, z.is_straight) == (x.terms, ("x",), True)
    frame = predictor_frame(built)
    assert_allclose(built.apply(frame), built.matrix)
    changed = frame.take([0]).assign(date=-2.25, n="100", g="b", x=6.0, z=3.0)
    assert built.apply(changed).tolist() == [[1, -2.25, 0, 1, 1, 3]]


def test_dates_in_c_are_categories():
    built = design("y ~ C(date)", DATED)
    assert built.terms[1:] == ["C(date)[T.2021-03-01]", "C(date)[T.2022-01-01]"]
    assert built.apply(DATED[2:3]).tolist() == [[1, 0, 1]]


def test_dates_that_were_stored_as_text_stay_categories():
    built = design("y ~ date", DATED.astype({"date": "str"}))
    assert built.terms[1:] == ["date[T.2021-03-01]", "date[T.2022-01-01]"]


def test_ordered_categories_keep_their_order_and_the_first_present_is_the_baseline():
    frame = FRAME.assign(g=pd.Categorical(["9", "2", "5"] * 8, ["0", "5", "9", "2"], ordered=True))
    built = design("y ~ g + I(g >= '9'):x", frame)
    assert built.terms[1:3] == ["g[T.9]", "g[T.2]"]
    new = pd.DataFrame({"g": ["2", "5"], "x": 3})
    assert built.apply(new).tolist() == [[1, 0, 1, 3], [1, 0, 0, 0]]


@pytest.mark.parametrize(
    ("right", "expected"),
    [
        ("(1 | g)", [("g", ["Intercept"], True)]),
        ("(z | g) - 1 + x", [("g", ["Intercept", "z"], True)]),
        ("x + (0 + z + h || C(n))", [("n", ["z", "h[u]", "h[v]"], False)]),
        ("(1 | g/h) + x", [("g", ["Intercept"], True), ("g:h", ["Intercept"], True)]),
    ],
)
def test_group_terms_are_read_apart_from_the_others(right, expected):
    built = design(f"y ~ {right}")
    found = [(t.grouping.name, t.encoder.terms, t.is_correlated) for t in built.group_terms]
    assert found == expected
    assert set(built.terms) <= {"Intercept", "x"}


def test_offsets_add_up_and_a_dot_leaves_out_columns_with_other_roles():
    built = design("y ~ offset(log(x)) + . + (1 | g) + offset(-z)")
    assert built.terms == ["Intercept", "h[T.v]", "n"]
    assert_allclose(built.offset.values(built.columns), np.log(FRAME.x) - FRAME.z)


def test_new_rows_share_an_unseen_level_but_not_a_blank_one():
    (term,) = design("y ~ (1 | g:n)").group_terms
    assert [term.grouping.levels[code] for code in term.codes[:3]] == ["a:1", "b:2", "c:100"]
    new = pd.DataFrame({"g": ["b", "q", "q", "q", None, None], "n": [2.0, 1, 1, 2, 1, 1]})
    assert term.grouping.codes(new).tolist() == [term.codes[1], 9, 9, 10, 11, 12]
    assert term.grouping.codes(new[["n"]][:2]).tolist() == [9, 10]


@pytest.mark.parametrize(
    ("new", "words"),
    [
        ({"shop": ["East", "north"]}, "data row 2, which holds 'north', looks like 'North'"),
        ({"shop": ["2134"]}, "looks like '02134'"),
        ({"Shop": ["North"]}, "have the column 'Shop', and the fit has 'shop'"),
    ],
)
def test_a_misspelt_group_does_not_pass_for_a_new_level(new, words):
    frame = pd.DataFrame({"y": [1.0, 2, 4, 3], "shop": ["North", "02134"] * 2})
    (term,) = design("y ~ (1 | shop)", frame).group_terms
    with pytest.raises(InputError, match=words):
        term.grouping.codes(pd.DataFrame(new))


def test_true_and_false_are_their_levels_in_any_spelling():
    frame = pd.DataFrame({"y": [1.0, 2, 4, 3], "open": [True, False] * 2})
    (term,) = design("y ~ (1 | open)", frame).group_terms
    new = pd.DataFrame({"open": ["true", "FALSE", "1"]})
    assert term.grouping.codes(new).tolist() == [1, 0, 1]
