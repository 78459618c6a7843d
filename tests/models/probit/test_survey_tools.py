"""Answers as survey tools export them."""

import pytest

from models.probit.prepare import prepare
from models.probit.spec import ProbitSpec
from tabular.limits import Limits
from tests.support.files import read
from tests.support.surveys import labelled, prepared, respelled, survey


def test_an_option_code_is_a_tick():
    assert prepared({"Q1_1": [1, None], "Q1_2": [None, 2]}).answers.tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize("items", [None, ["tea", "gin", "milk", "jam"]])
def test_boxes_may_be_ticked_by_their_place_in_the_question(items):
    picks = survey()
    boxes = picks.where(picks == 1) * [1, 3, 4]
    boxes.insert(1, "gin", None)
    problem = prepared(boxes.assign(wave=2), items=items, blanks="no")
    assert problem.all_items == ["tea", "gin", "milk", "jam"]
    assert problem.answers.tolist() == picks.to_numpy().tolist()


def exported(headings, before, after=""):
    """The survey's rows that have a pick, ticked by their labels, as a survey tool writes them."""
    picks = survey().query("tea + milk + jam > 0")
    ticks = labelled(picks).to_csv(header=False, index=False).splitlines()
    rows = [f"{before(number)},{row}{after}" for number, row in enumerate(ticks)]
    return read("\n".join([*headings, *rows])).frame, picks.to_numpy()


@pytest.mark.parametrize("own", [False, True])
def test_a_qualtrics_export_gives_its_items_alone(own):
    headings = [
        "Status,Finished," * own + "ResponseId,Q1_1,Q1_2,Q1_3",
        "Response Type,Finished," * own + "Response ID,Which? - tea,Which? - milk,Which? - jam",
        ",".join(['"{""ImportId"":""a""}"'] * (4 + 2 * own)),
    ]
    frame, picks = exported(headings, lambda number: f"0,{number % 9 > 0}," * own + f"R_{number}")
    assert prepare(ProbitSpec(), frame, Limits()).answers.tolist() == picks.tolist()


def test_a_surveymonkey_export_is_named_by_its_options():
    headings = [
        "Respondent ID,Collector ID,Email Address,First Name,Last Name,Which?,,,,Age,Why?,",
        ",,,,,tea,milk,jam,Other,Response,Price,Other",
    ]
    frame, picks = exported(headings, lambda number: f"{1000 + number},555,,,", ",,old,,")
    assert list(frame)[-4:] == ["Which? - Other", "Age", "Price", "Why? - Other"]
    problem = prepare(ProbitSpec(), frame.iloc[:, :8], Limits())
    assert (problem.all_items, problem.answers.tolist()) == (["tea", "milk", "jam"], picks.tolist())


def test_a_survey_tools_empty_columns_are_no_boxes():
    boxes = respelled(survey(), 1, None)
    extras = {"ResponseId": "r", "RecipientEmail": None, "Q1_4_TEXT": ["own", "own"] + [None] * 198}
    assert prepared(boxes.assign(**extras), blanks="no").all_items == list(boxes)


@pytest.mark.parametrize(
    ("sign", "own"), [("ResponseId", "Q_RelevantIDDuplicate"), ("record_id", "drinks_complete")]
)
def test_a_survey_tools_flags_are_no_items(sign, own):
    data = survey().assign(**{sign: range(200), own: [0, 1] * 100})
    assert prepared(data).all_items == ["tea", "milk", "jam"]
