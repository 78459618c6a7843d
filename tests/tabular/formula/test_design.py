import formulaic
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from tabular.formula.design import build_design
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
        ".",
    ],
)
def test_columns_and_names_equal_formulaics_own(right):
    expected = formulaic.model_matrix(f"y ~ {right}", FRAME, context={"sqrt": np.sqrt}).rhs
    built = design(f"y ~ {right}")
    assert sorted(built.terms) == sorted(expected.columns)
    assert_allclose(built.matrix, expected[built.terms].to_numpy(float), atol=1e-12)


@pytest.mark.parametrize("rows", [[5], [0, 3, 6]])
def test_new_rows_use_the_training_centres_bases_and_levels(rows):
    built = design("y ~ center(x) + scale(z) + poly(x, 2):g + C(n)")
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
    assert build_design("x + g", FRAME, Limits(), response=False).response is None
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
        design(formula, FRAME.assign(x=column))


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
