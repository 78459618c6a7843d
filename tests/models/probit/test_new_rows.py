import pytest
from numpy.testing import assert_allclose

from tabular.messages import InputError
from tests.support.surveys import as_read, heights, prepared, survey

BASKETS = {"who": [1, 1, 2, 3, 3], "pick": ["tea", "jam", "milk", "tea", "own"]}


def known(problem, rows):
    return problem.read_rows(as_read(rows))[1].tolist()


def test_an_empty_row_knows_nothing():
    covariates, answers = prepared(survey()).read_rows(as_read([{}]))
    assert (covariates.tolist(), answers.tolist()) == ([[1]], [[-1, -1, -1]])


def test_known_answers_take_any_spelling_and_skip_constant_items():
    problem = prepared(survey().assign(milk=0))
    rows = [{"jam": "Yes", "milk": 1, "id": 1}, {"tea": 0, "jam": None, "town": "Ely"}]
    assert known(problem, rows) == [[-1, 1], [0, -1]]


def test_covariates_keep_the_fitted_centre():
    problem = prepared(survey().assign(height=heights()), covariates="center(height)")
    covariates, _ = problem.read_rows(as_read([{"height": "2"}]))
    assert_allclose(covariates, [[1, 2 - heights().mean()]])


def test_joined_picks_are_known_and_the_rest_is_open():
    problem = prepared({"picks": ["tea;jam", "jam", "tea"]}, items={"column": "picks"})
    assert known(problem, [{"picks": "Jam"}, {"picks": "tea", "jam": 0}, {}]) == [
        [-1, 1],
        [1, 0],
        [-1, -1],
    ]


def test_rows_of_picks_become_one_row_per_id():
    items = {"id": "who", "column": "pick", "options": ["tea", "milk", "jam"]}
    problem = prepared(BASKETS, items=items)
    rows = {"who": [9, 4, 9, 9], "pick": ["tea", "milk", "jam", "own"]}
    assert known(problem, rows) == [[1, -1, 1], [-1, 1, -1]]
    with pytest.raises(InputError, match=r"'teas'.*Did you mean 'tea'"):
        known(problem, [{"pick": "teas"}])


def test_a_label_is_a_tick_only_if_the_fit_saw_it():
    problem = prepared({"q1": ["Tea", None, "Tea"], "q2": [None, "Jam", "Jam"]})
    assert known(problem, [{"q1": "tea"}]) == [[1, -1]]
    with pytest.raises(InputError, match="'maybe' in column 'q1'"):
        known(problem, [{"q1": "maybe"}, {}])


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"Milk": 1}, "Did you mean 'milk'"),
        ({"tea": 1, "cocoa": "no"}, "column 'cocoa', data row 1 is for no item"),
        ({"tea": 2}, "'2' in column 'tea'"),
    ],
)
def test_an_answer_is_never_ignored(row, message):
    with pytest.raises(InputError, match=message):
        known(prepared(survey()), [row])


@pytest.mark.parametrize(
    ("data", "items", "row"),
    [
        (BASKETS, {"id": "who", "column": "pick"}, {"product": "Tea"}),
        ({"picks": ["1;2", "2", "1"]}, {"column": "picks"}, {"Picks": 1}),
        (survey(), None, {"drinks": "tea;milk"}),
    ],
)
def test_picks_under_another_name_are_refused(data, items, row):
    with pytest.raises(InputError, match="seems to hold picks"):
        known(prepared(data, items=items), [row])


def test_an_array_of_picks_suits_any_separator():
    items = {"column": "picks", "separator": ","}
    problem = prepared({"picks": ["tea,jam", "jam", "tea"]}, items=items)
    assert known(problem, [{"picks": ["tea", "jam"]}]) == [[1, 1]]
