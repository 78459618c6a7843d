"""Codes that look like numbers, and labels that look like blanks, keep their meaning."""

import pandas as pd
import pytest

from models.probit.prepare import prepare
from models.probit.spec import ProbitSpec
from tabular.formula.design import build_design
from tabular.limits import Limits
from tabular.messages import InputError
from tests.support.files import FORMS, note_codes, read, rows_of
from tests.support.surveys import as_read, assert_same_posterior, note, prepared, survey

VERSIONS = ["1.1", "1.10", "1.2", "10", "2"]
LONG = {"id": "who", "column": "pick"}


def column(cells, form="csv", **options):
    frame = pd.DataFrame({"y": range(len(cells)), "v": cells})
    return read(FORMS[form](frame), **options)


def categories(frame):
    return build_design("y ~ 0 + C(v)", frame, Limits(), response=True)


@pytest.mark.parametrize("form", FORMS)
def test_codes_of_equal_value_stay_apart_in_every_form(form):
    dataset = column(VERSIONS, form)
    assert "codes" in note_codes(dataset)
    design = categories(dataset.frame)
    assert design.terms == [f"C(v)[{level}]" for level in ["1.1", "1.10", "1.2", "2", "10"]]
    assert "'1.1', '1.10'" in design.notes[0].message


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["02134", "10001", "NA"], ["02134", "10001", None]),
        (["01.1", "10.2"], ["01.1", "10.2"]),
        (["1.1", "1.10", "2", "2.0"], ["1.1", "1.10", "2", "2"]),
        (["1,1", "1,10"], ["1.1", "1.10"]),
        (["2.50", "3.10"], [2.5, 3.1]),
        (["1", "1.0", "1.00"], [1, 1, 1]),
        ([".5", "0.5", "0"], [0.5, 0.5, 0]),
        (["2.5", "2.50", "-1.5"], [2.5, 2.5, -1.5]),
        (["1.1", "1.10", "-99"], ["1.1", "1.10", "-99"]),
        ([".00", "1.5", "1.50"], [".00", "1.5", "1.50"]),
        (["-100000000000000001", "5"], ["-100000000000000001", "5"]),
        (["0.1", "0.10000000000000000"], [0.1, 0.1]),
    ],
)
def test_only_what_a_value_would_spoil_stays_text(cells, expected):
    frame = column(cells).frame
    assert [None if pd.isna(cell) else cell for cell in frame["v"]] == expected


def test_codes_are_still_numbers_where_a_number_is_meant():
    frame = column(["01", "2.5", "2.50", "0.30000000000000004"]).frame
    design = build_design("v ~ 0 + v", frame, Limits(), response=True)
    assert design.response.tolist() == design.matrix[:, 0].tolist() == [1, 2.5, 2.5, 0.1 + 0.2]
    assert note_codes(design) == ["text_as_numbers"]


@pytest.mark.parametrize("form", ["csv", "json records", "parquet", "xlsx"])
def test_the_option_keeps_a_column_as_written(form):
    cells = ["1,3", "2.50", "NA"]
    assert rows_of(column(cells, form, text="v").frame)[1:] == [[0, "1,3"], [1, "2.50"], [2, None]]
    with pytest.raises(InputError, match=r"`text` names 'a, b'.*columns are 'y', 'v'"):
        column(cells, form, text='v, "a, b"')


def test_a_new_row_that_could_be_either_code_is_refused():
    design = categories(column(VERSIONS).frame)
    with pytest.raises(InputError, match=r"could be any of '1.1', '1.10'.*`text`"):
        design.apply(read("v\n1.10\n").frame)
    assert design.apply(read("v\n1.10\n2.0\n", text="v").frame).argmax(axis=1).tolist() == [1, 3]
    assert design.apply(read("v\n1.2\n").frame).argmax(axis=1).tolist() == [2]


@pytest.mark.parametrize(("fitted", "new"), [(["07", "10"], 7), ([7, 10], "07")])
def test_a_code_is_found_with_or_without_its_leading_zeros(fitted, new):
    assert categories(column(fitted).frame).apply(as_read({"v": [new]})).tolist() == [[1, 0]]


def test_ids_and_picks_keep_their_zeros():
    problem = prepared({"who": ["1.1", "1.10", "1.1"], "pick": ["007", "7", "7"]}, items=LONG)
    assert (problem.all_items, problem.answers.tolist()) == (["007", "7"], [[1], [0]])
    with pytest.raises(InputError, match="7 could be the option '007' or '7'"):
        problem.read_rows(as_read({"pick": [7]}))


def test_an_option_with_leading_zeros_is_picked_by_its_number():
    problem = prepared({"who": [1, 2], "pick": [7, 12]}, items=LONG | {"options": ["007", "012"]})
    assert problem.answers.tolist() == [[1, 0], [0, 1]]


def test_joined_codes_that_read_as_decimals_can_be_kept():
    frame = read('id,picks\n1,"1,10"\n2,2\n3,"1,2"\n', text="picks").frame
    spec = ProbitSpec(items={"column": "picks", "separator": ","})
    assert sorted(prepare(spec, frame, Limits()).items) == ["1", "10", "2"]


@pytest.mark.parametrize("ids", [[2.02401e11, 2.02402e11], ["2.02401E+11", "r1"], [1.5, 2.5]])
def test_ids_that_may_have_merged_are_refused(ids):
    with pytest.raises(InputError, match="would be one respondent"):
        prepared({"who": ids, "pick": ["a", "b"]}, items=LONG)


def test_a_respondents_rows_may_write_one_number_in_two_ways():
    data = {"who": [1, 1, 2, 3], "pick": ["a", "b", "a", "b"], "x": ["2.5", "2.50", "3", "1"]}
    assert prepared(data, items=LONG, covariates="x").covariates[:, 1].tolist() == [2.5, 3, 1]


@pytest.mark.parametrize("new", [True, "TRUE", 1])
def test_true_is_found_where_a_blank_made_it_one(new):
    design = categories(column([True, False, None]).frame)
    assert design.apply(as_read({"v": [new]})).tolist() == [[0, 1]]


def test_an_unanswered_item_is_not_ticked_by_a_remark_beside_it():
    frame = read("a,b,c,note\n1,0,NA,late\n0,1,NA,\n1,1,NA,\n0,0,NA,\n").frame
    assert prepare(ProbitSpec(), frame, Limits()).all_items == ["a", "b"]


def ticked(names, labels, blank=None):
    columns = zip(names, labels, survey().to_numpy().T, strict=True)
    return pd.DataFrame(
        {name: [label if pick else blank for pick in picks] for name, label, picks in columns}
    )


@pytest.mark.parametrize("form", ["csv", "semicolons", "json records", "xlsx"])
@pytest.mark.parametrize(
    ("names", "labels", "blank"),
    [
        (["EU", "Asia", "NA"], ["EU", "Asia", "NA"], None),
        (["Q - Tea", "Q - Jam", "Q - N/A"], ["Tea", "Jam", "N/A"], None),
        (["Q - Tea", "Q - Jam", "Q - N/A"], ["Tea", "Jam", "N/A"], "NA"),
        (["Q - Tea", "Q - Jam", "Q - No"], ["Tea", "Jam", "No"], None),
        (["Q_1", "Q_2", "Q_3"], ["Tea", "Jam", "N/A"], None),
    ],
)
def test_a_label_that_looks_like_a_blank_or_a_no_is_a_tick(names, labels, blank, form):
    frame = read(FORMS[form](ticked(names, labels, blank))).frame
    problem = prepare(ProbitSpec(blanks="no"), frame, Limits())
    assert_same_posterior(problem, prepared(survey().set_axis(names, axis=1)))
    assert repr(names[2]) in note(problem, "label_ticks")
    assert problem.read_rows(as_read({names[2]: [labels[2]]}))[1].tolist() == [[-1, -1, 1]]
    listed = prepare(ProbitSpec(items=names, blanks="no"), frame, Limits())
    assert_same_posterior(listed, problem)


@pytest.mark.parametrize(
    "data",
    [
        ticked(["tea", "jam", "why"], ["tea", "jam", "n/a"]),
        ticked(["tea", "jam", "why"], ["x", "x", "n/a"]),
        ticked(["Q_1", "Q_2", "why"], ["Tea", "Jam", "NA"], blank="NA"),
        ticked(["Q_1", "Q_2", "why"], ["Tea", "Jam", "n/a"]),
        ticked(["Q_1", "Q_2", "why"], ["Tea", "Jam", "-"]),
    ],
)
def test_any_other_marker_is_a_blank(data):
    assert prepared(data, blanks="no").constant_items == {"why": 0}


def test_codes_are_found_however_late_they_come():
    rows = "".join(f"{number / 7},1.{number % 9 + 1},{number + 10}\n" for number in range(40_000))
    dataset = read(f"y,version,shop\n{rows}0.5,1.10,007\n")
    assert dataset.frame.iloc[-1].tolist() == [0.5, "1.10", "007"]
    assert note_codes(dataset) == ["codes"]
