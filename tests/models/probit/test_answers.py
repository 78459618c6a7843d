import json

import numpy as np
import pandas as pd
import pytest

from models.probit.prepare import prepare
from models.probit.spec import ProbitSpec
from tabular.limits import Limits
from tabular.messages import InputError, LimitError
from tests.support.files import (
    FORMS,
    as_statistics,
    as_xls,
    both_readings,
    note_codes,
    read,
    rows_of,
)
from tests.support.surveys import assert_same_posterior, labelled, note, prepared, respelled, survey

JOINED = {"column": "picks"}
LONG = {"id": "who", "column": "pick"}


@pytest.fixture(scope="module")
def scotch(examples):
    return pd.read_csv(examples / "scotch.csv")


def joined(frame, separator=";"):
    picks = [separator.join(frame.columns[row == 1]) for row in frame.to_numpy()]
    return pd.DataFrame({"picks": picks})


def as_lists(frame, write):
    return pd.DataFrame(
        {"picks": [write(list(frame.columns[row == 1])) for row in frame.to_numpy()]}
    )


def one_row_per_pick(frame):
    who, pick = np.nonzero(frame.to_numpy())
    return pd.DataFrame({"who": [f"r{number}" for number in who], "pick": frame.columns[pick]})


def melted(frame):
    rows = frame.rename(index="r{}".format).reset_index(names="who").melt("who", var_name="pick")
    return rows[rows.pop("value") == 1]


@pytest.mark.parametrize("form", ["csv", "margins", "parquet"])
@pytest.mark.parametrize(
    ("rewrite", "items"),
    [
        (lambda frame: respelled(frame, "Yes", "No"), None),
        (lambda frame: respelled(frame, "x", None), None),
        (lambda frame: respelled(frame, 1, None), None),
        (labelled, None),
        (lambda frame: labelled(frame, lambda name: name.replace(" ", ".")), None),
        (lambda frame: labelled(frame, lambda name: f"Brand {name[::-1]}"), None),
        (lambda frame: frame.reset_index(names=""), None),
        (joined, JOINED),
        (lambda frame: joined(frame, ", "), JOINED | {"separator": ","}),
        (lambda frame: as_lists(frame, repr), JOINED),
        (lambda frame: as_lists(frame, json.dumps), JOINED | {"separator": ","}),
        (lambda frame: as_lists(frame, lambda picks: f"{{{','.join(picks)}}}"), JOINED),
        (lambda frame: respelled(frame, "x", None).assign(consent="Yes"), None),
        (one_row_per_pick, LONG),
        (melted, LONG),
    ],
)
def test_every_form_of_scotch_is_the_same_problem(scotch, rewrite, items, form):
    frame = read(FORMS[form](rewrite(scotch))).frame
    problem = prepare(ProbitSpec(items=items), frame, Limits())
    assert_same_posterior(problem, prepare(ProbitSpec(), scotch, Limits()))
    again = prepare(ProbitSpec.model_validate_json(problem.spec.model_dump_json()), frame, Limits())
    assert_same_posterior(again, problem)
    assert (again.spec, again.notes) == (problem.spec, problem.notes)


@pytest.mark.parametrize("stray_row", ["empty", "sums"])
def test_a_workbook_with_titles_an_unnamed_id_and_a_stray_row_is_the_same(scotch, stray_row):
    header, *rows = rows_of(scotch.reset_index(names=""))
    last = [len(rows), *(scotch.sum().tolist() if stray_row == "sums" else [])]
    titles = [["Scotch survey"], ["1 = bought", "0 = did not"], [None, *range(1, 22)]]
    workbook = as_xls({"Sheet1": [*titles, header, *rows, last]})
    frame = (both_readings(workbook)[0] if stray_row == "sums" else read(workbook)).frame
    assert_same_posterior(prepare(ProbitSpec(), frame, Limits()), prepared(scotch))


@pytest.mark.parametrize(
    ("yes", "no"),
    [
        ("Yes", "no"),
        (" Y ", "N"),
        ("TRUE", "false"),
        ("T", "F"),
        ("1.0", "0.0"),
        ("yes", "0"),
        ("Checked", "UNCHECKED"),
        ("Selected", "Not  selected "),
        ("Mentioned", "Not mentioned"),
        (True, False),
    ],
)
def test_each_spelling_is_the_same_as_one_and_zero(yes, no):
    assert_same_posterior(prepared(respelled(survey(), yes, no)), prepared(survey()))


@pytest.mark.parametrize("items", [None, ["tea", "milk", "jam"]])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda jam: jam + 1, r"'2' in column 'jam'.*coded 1/2"),
        (lambda jam: (jam + 1).mask(jam.index == 199, 9), "'2' in column 'jam'"),
        (lambda jam: 2 * jam - 1, "'-1' in column 'jam'"),
        (lambda jam: jam.mask(jam.index == 7, 99), "'99' in column 'jam', data row 8"),
        (lambda jam: jam.mask(jam.index > 40, 99), "'99' in column 'jam'"),
        (lambda jam: jam.astype(str).mask(jam.index == 7, "maybe"), "'maybe' in column 'jam'"),
    ],
)
def test_a_miscoded_item_is_refused_and_never_dropped(items, change, message):
    frame = survey()
    with pytest.raises(InputError, match=message):
        prepared(frame.assign(jam=change(frame["jam"])), items=items)


def test_other_columns_are_left_out_with_a_note():
    others = {
        "id": range(200),
        "sex": ["F"] * 190 + ["M"] * 10,
        "region": ["N", "S"] * 100,
        "children": [0, 1, 2, 3] * 50,
        "stars": [1, 2, 3, 4, 5] * 40,
        "wave": "spring",
        "remark": ["no", "fine", "too long", "thanks"] + [None] * 196,
        "empty": None,
    }
    problem = prepared(survey().assign(**others))
    assert problem.items == ["tea", "milk", "jam"]
    assert all(repr(name) in note(problem, "unused_columns") for name in others)


def test_a_lone_remark_among_ticks_is_no_item():
    problem = prepared({"a": ["x", None, "x"], "b": [None, "x", "x"], "why": ["fine", None, None]})
    assert problem.items == ["a", "b"]


def test_a_stray_text_among_labels_is_refused_and_the_item_not_dropped():
    ticks = labelled(survey()).set_axis(["Q1", "Q2", "Q3"], axis=1)
    ticks.loc[4, "Q2"] = "maybe"
    with pytest.raises(InputError, match="'maybe' in column 'Q2', data row 5"):
        prepared(ticks, blanks="no")


def test_rs_na_among_picks_is_a_blank_unless_it_is_shown_to_be_an_option():
    cells = ["a;b", "NA", "a", "b"]
    problem = prepared({"picks": cells}, items=JOINED, blanks="no_if_answered")
    assert (problem.all_items, len(problem.answers)) == (["a", "b"], 3)
    with pytest.raises(InputError, match="`blanks`"):
        prepared({"who": [1, 1, 2, 3], "pick": ["a", "b", "NA", "a"]}, items=LONG)
    assert "NA" in prepared({"picks": [*cells, "a;NA"]}, items=JOINED).all_items
    assert "NA" in prepared({"picks": cells}, items=JOINED | {"options": ["a", "NA"]}).all_items


def test_blanks_beside_explicit_noes_are_missing():
    problem = prepared({"a": ["Yes", "NA", "No", None], "b": [0, 1, None, None]})
    assert problem.answers.tolist() == [[1, 0], [-1, 1], [0, -1]]
    assert problem.answered == {"a": 2, "b": 2}
    assert "1 of 4 rows" in note(problem, "unanswered_rows")


@pytest.mark.parametrize(
    ("data", "items"),
    [
        ({"a": ["x", None, None], "b": [None, "x", None]}, None),
        ({"picks": ["a", "b", None]}, JOINED),
        ({"who": [1, 2, 3], "pick": ["a", "b", None]}, LONG),
    ],
)
def test_rows_with_no_tick_need_blanks_to_be_set(data, items):
    with pytest.raises(InputError, match=r"1 of 3 respondents picked nothing.*`blanks`"):
        prepared(data, items=items)
    assert prepared(data, items=items, blanks="no").answers.tolist() == [[1, 0], [0, 1], [0, 0]]
    assert prepared(data, items=items, blanks="no_if_answered").answers.tolist() == [[1, 0], [0, 1]]


def test_tick_boxes_beside_a_yes_no_question_need_blanks_to_be_set():
    frame = respelled(survey(), "x", None).assign(member=[1, 0] * 100)
    with pytest.raises(InputError, match=r"only ticks and blanks, but 'member'.*`blanks`"):
        prepared(frame)


def test_an_empty_tick_box_is_an_item_that_nobody_picked():
    problem = prepared({"a": ["x", None], "b": [None, None], "c": [None, "x"]})
    assert (problem.all_items, problem.constant_items) == (["a", "b", "c"], {"b": 0})


def test_listed_options_may_contain_the_separator():
    data = {"picks": ["Fish, chips, Tea", "None", "tea , Fish.", "my own", "Fish,chips"]}
    items = JOINED | {"separator": ",", "options": ["Fish", "Fish, chips", "Tea", "None"]}
    problem = prepared(data, items=items)
    assert problem.answers.tolist() == [
        [0, 1, 1, 0],
        [0, 0, 0, 1],
        [1, 0, 1, 0],
        [0, 0, 0, 0],
        [0, 1, 0, 0],
    ]
    assert "'my own'" in note(problem, "write_ins")


@pytest.mark.parametrize(("write_ins", "error"), [(100, InputError), (400, LimitError)])
def test_many_write_ins_are_refused_with_the_way_to_choose(write_ins, error):
    data = {"picks": ["a", "b"] + [f"a;own {number}" for number in range(write_ins)] + ["b"]}
    with pytest.raises(error, match=r"items\.options"):
        prepared(data, items=JOINED)
    assert prepared(data, items=JOINED | {"options": ["a", "b"]}).items == ["a", "b"]


def test_rows_of_picks_keep_each_respondents_covariates():
    data = {"who": [5, 5, 3, 9], "pick": [10, 20, 20, 10], "age": [30, None, 40, 55]}
    problem = prepared(data, items=LONG, covariates="age")
    assert problem.items == ["10", "20"]
    assert problem.answers.tolist() == [[1, 1], [0, 1], [1, 0]]
    assert problem.covariates[:, 1].tolist() == [30, 40, 55]
    assert "missing_rows" not in note_codes(problem)


@pytest.mark.parametrize(
    ("data", "spec", "message"),
    [
        ({"tea": [1, 0]}, {"items": ["Tee"]}, "no such column. Choose from 'tea'"),
        ({"green tea": [1, 0]}, {"items": ["Green.Tea"]}, "Did you mean 'green tea'"),
        ({"a": [1, 0]}, {"items": ["a", "a"]}, "more than once"),
        ({"a": [1, 0]}, {"items": ["a"], "covariates": "a"}, "one role"),
        ({"a": [1, 0], "b": [None, None]}, {"items": ["a", "b"]}, "Nobody in the fit answered 'b'"),
        ({"a": [1, 0]}, {"covariates": "."}, "leaves no item"),
        ({"a": [1], "b": [0]}, {}, "No item varies"),
        ({"a": [1.5, 2.5]}, {}, "no yes/no column"),
        ([{}], {}, "empty"),
        ({"picks": ["a", "b", "a, b"]}, {"items": JOINED}, "`items.separator` to ','"),
        ({"picks": ["1,3", "2"]}, {"items": JOINED}, "`text`"),
        ({"picks": ["1,1", "1,10"]}, {"items": JOINED | {"separator": ","}}, "two picks"),
        ({"picks": ["1/2/10", "1/20/11"]}, {"items": JOINED | {"separator": "/"}}, "as dates"),
        ({"a": [2, 10, 7, 1, 3]}, {"items": ["a"]}, "ratings from 1 to 10"),
        ({"a": [1, 0, -99]}, {"items": ["a"]}, "'-99' in column 'a'.*`missing`"),
        ({"a": ["Selected", "Not selected"], "b": ["Refused", "Not selected"]}, {}, "'Refused'"),
        (
            {"picks": ["a", "a, b"]},
            {"items": JOINED | {"options": ["a", "b"]}},
            "`items.separator`",
        ),
        ({"ok": ["Yes"] * 3, "a": ["x", None, None], "b": [None, "x", None]}, {}, "Set `blanks`"),
        ({"a": ["✓", "X", None], "b": ["X", "✓", "X"]}, {}, "'X' in column 'a'"),
        ({"a": [1, 0, 1], "b": ["1. Yes", "0. No", "1. Yes"]}, {}, "'1. Yes' in column 'b'"),
        ({"a": [1, 0, 1, 0], "b": [1, 2, 7, 9]}, {}, "'2' in column 'b'"),
        (
            {"a": [1, 0] * 3, "b": ["Yes", "No", "No", "Refused", "Unsure", "Not asked"]},
            {},
            "'Refused'",
        ),
        (
            {"m1": ["a", "b", "a"], "m2": ["b", "c", None], "m3": ["c", None, None]},
            {},
            "a pick each",
        ),
        ({"picks": ["a (b; c)", "d"]}, {"items": JOINED}, "half of an option"),
        ({"who": [1.1, 1.10], "pick": ["a", "b"]}, {"items": LONG}, "1.1 and 1.10"),
        (
            {"done": [1, 0, 1, 1, 1], "a": [1, 1, 1, 1, None], "b": [1, None, None, 1, None]},
            {},
            "only ticks and blanks",
        ),
        ({"picks": ["a"]}, {"items": JOINED | {"options": ["a", "A"]}}, "more than once"),
        ({"who": [1, None], "pick": ["a", "b"]}, {"items": LONG}, "data row 2 is blank"),
        (
            {"who": [1, 1, 2], "pick": ["a", "b", "a"], "age": [30, 31, 40]},
            {"items": LONG, "covariates": "age"},
            "'31' in column 'age', data row 2 differs",
        ),
    ],
)
def test_answers_that_cannot_be_read_are_refused_with_the_cause(data, spec, message):
    with pytest.raises(InputError, match=message):
        prepared(data, **spec)


def test_a_yes_no_question_does_not_push_out_boxes_ticked_by_labels():
    ticks = labelled(survey()).set_axis(["Q1", "Q2", "Q3"], axis=1)
    with pytest.raises(InputError, match=r"'Q1', 'Q2', 'Q3' look like tick boxes.*`items`"):
        prepared(ticks.assign(member=[1, 0] * 100))


def test_quoted_picks_in_a_list_may_hold_anything():
    cells = [repr(["it's", "a, b [c]"]), json.dumps(["Süd", "it's"]), '{"a, b [c]",Süd}']
    problem = prepared({"picks": cells}, items=JOINED | {"separator": ","})
    assert (problem.items, problem.answers.sum()) == (["it's", "a, b [c]", "Süd"], 6)


@pytest.mark.parametrize("items", [None, ["q1", "q2", "q3"]])
@pytest.mark.parametrize("no", ["Not selected", "Unchecked", "Not {}"])
def test_a_label_beside_not_selected_is_a_tick(no, items):
    picks = survey()
    texts = {name: picks[name].map({1: name, 0: no.format(name)}) for name in picks}
    problem = prepared(pd.DataFrame(texts).set_axis(["q1", "q2", "q3"], axis=1), items=items)
    assert problem.answers.tolist() == picks.to_numpy().tolist()


def test_the_text_beside_an_other_box_of_the_same_name_is_no_item():
    other = "Travel? - Other (please specify)"
    rows = "1,Bus,,\n2,Bus,Other (please specify),ferry\n3,,Other (please specify),ferry\n"
    frame = read(f"id,Travel? - Bus,{other},{other}\n{rows}").frame
    assert prepare(ProbitSpec(), frame, Limits()).items == ["Travel? - Bus", other]


def test_a_missing_code_among_picks_is_no_item_and_no_answer():
    text, spec = "id,picks\n1,-99\n2,Bus;Tram\n3,Bus;-99\n4,Tram\n", ProbitSpec(items=JOINED)
    with pytest.raises(InputError, match=r"-99 in column 'picks'.*`missing`"):
        prepare(spec, read(text).frame, Limits())
    problem = prepare(spec, read(text, missing="-99").frame, Limits())
    assert (problem.all_items, problem.answers.tolist()) == (
        ["Bus", "Tram"],
        [[1, 1], [1, 0], [0, 1]],
    )
    assert "-99" in prepare(spec, read(text, missing="none").frame, Limits()).all_items
    with pytest.raises(InputError, match="`blanks`"):  # an empty cell may still mean none of these
        prepare(spec, read(f"{text}5,\n", missing="-99").frame, Limits())


def test_a_few_write_ins_with_another_separator_call_for_options():
    data = {"picks": ["Bus,Tram", "Bus", "Tram"] * 999 + ["Bus;Tram"] * 3}
    with pytest.raises(InputError, match=r"write-in.*`items\.options`") as refusal:
        prepared(data, items=JOINED | {"separator": ","})
    assert "separator" not in str(refusal.value)


@pytest.mark.parametrize("options", [None, ["a", "x" * 1001]])
def test_a_pick_with_too_long_a_name_is_refused(options):
    with pytest.raises(LimitError, match="BAYESD_MAX_NAME_LENGTH"):
        prepared({"picks": ["a", "x" * 1001]}, items=JOINED | {"options": options})


def test_labelled_answers_from_spss_are_items_beside_dates_and_categories():
    frame = (2 - survey()).assign(day=pd.Timestamp("2024-01-31"), size=[2, 1] * 100)
    labels = {name: {1: "Yes", 2: "No"} for name in survey()}
    labels["size"] = {1: "Small", 2: "Large"}
    frame = read(as_statistics(frame, "sav", variable_value_labels=labels)).frame
    problem = prepare(ProbitSpec(covariates="size"), frame, Limits())
    assert problem.answers.tolist() == survey().to_numpy().tolist()
    assert problem.terms == ["Intercept", "size[T.Large]"]
    assert prepare(ProbitSpec(items={"column": "size"}), frame, Limits()).items == [
        "Large",
        "Small",
    ]
