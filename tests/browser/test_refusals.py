"""A refusal is shown in the page, with the API's status, and what was typed stays."""

import pytest
from playwright.sync_api import expect

from tests.browser import steps
from tests.support.requests import LINE, line_job

SURVEY = "tea,coffee\n" + "1,0\n0,1\n1,1\n0,0\n" * 5
HTML = {"Accept": "text/html"}


def test_a_bad_file_gets_its_message(page):
    assert steps.upload(page, "") == 422
    assert "empty" in steps.message(page)


def test_a_file_past_the_limit_gets_its_message(page):
    assert steps.upload(page, "x,y\n" + "1,2\n" * 300_000) == 413
    assert "BAYESD_MAX_UPLOAD_BYTES" in steps.message(page)


def test_an_ambiguous_file_can_be_sent_again_with_options(page):
    content = "x\ty\n1,200\t3\n2,500\t4\n"
    assert steps.upload(page, content) == 422
    assert "decimal" in steps.message(page)
    steps.choose_file(page, content)
    steps.choose(page, {"Decimal mark": "Comma: 1.234,5"})
    steps.fill(page, {"Row of names": "first"})
    assert steps.press(page, "Read the file") == 422
    assert "header_row" in steps.message(page)

    steps.choose_file(page, content)
    steps.fill(page, {"Row of names": "1"})
    assert steps.press(page, "Read the file") == 200
    assert page.get_by_role("cell").all_inner_texts() == ["1.2", "3", "2.5", "4"]


def test_a_refused_regression_keeps_what_was_typed(page):
    steps.upload(page, LINE)
    typed = {"Formula": "y ~ z", "Term 1": "z", "Prior 1": "flat", "Job name": '"mine"'}
    steps.fill(page, typed)
    assert steps.press(page, "Fit the model") == 422
    assert "'z', which is not a column" in steps.message(page)
    expect(page.get_by_role("alert")).to_be_in_viewport()
    assert {label: page.get_by_label(label, exact=True).input_value() for label in typed} == typed


def test_blanks_that_could_mean_two_things_are_asked_about(page):
    steps.upload(page, "id,tea,coffee,cocoa\n" + "a,1,,1\nb,,1,\nc,1,1,\nd,,,\n" * 5)
    page.get_by_role("checkbox", name="cocoa").uncheck()
    assert steps.press(page, "Fit the model") == 422
    assert "blanks" in page.get_by_role("alert").locator("code").all_inner_texts()
    steps.choose(page, {"A blank means": "No"})
    steps.fit(page)
    model = steps.shown_job(page)["model"]
    assert (model["items"], model["blanks"]) == (["tea", "coffee"], "no")


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        ({"layout": "long", "picks": "0"}, "whose pick"),
        ({"layout": "joined", "picks": "9"}, "what was picked"),
        ({"item_attributes": "item\nte"}, "facts about the items"),
        ({"item_attributes": "item,price\ntea,1\ntea,2"}, "one row for each item"),
        ({"item_attributes": "item\tprice\ntea\tdear"}, "dear"),
        ({"item_attributes": "item\tprice\nmilk\t1"}, "not an item"),
        ({"seed": "-1"}, "sampling.seed"),
        ({"kind": "regression", "formula": "tea ~ coffee", "prior": "flat"}, "needs a term"),
        ({"kind": "regression", "term": ["a", "a"], "prior": ["flat"] * 2}, "two priors"),
    ],
)
def test_a_wrong_model_form_names_the_cause(keyless, form, cause):
    api = keyless.client
    response = api.post(f"/datasets/{api.upload(SURVEY.encode())}", data=form, headers=HTML)
    assert response.status_code == 422
    assert cause in response.text.partition('role="alert"')[2].partition("</p>")[0]


def test_cancelling_a_moment_too_late_shows_the_results(keyless):
    job = keyless.client.fit(line_job())
    response = keyless.client.post(f"/jobs/{job['id']}/cancel", headers=HTML)
    assert response.status_code == 409
    assert "Open the report" in response.text


def test_an_unknown_job_is_a_page_but_the_api_keeps_to_problem_details(page):
    assert page.goto("/jobs/gone").status == 404
    assert "There is no job" in steps.message(page)
    assert page.goto("/v1/jobs/gone").json()["status"] == 404


def test_a_browser_without_a_key_is_asked_for_one(keyed):
    response = keyed.client.get("/", headers=HTML)
    assert response.status_code == 401
    assert response.headers["WWW-Authenticate"].startswith("Basic")
    assert response.headers["Content-Type"].startswith("text/html")


def test_a_read_only_key_may_look_but_not_upload(visit, keyed):
    page = visit(keyed, keyed.reader)
    assert steps.upload(page, LINE) == 403
    assert "read-only" in steps.message(page)
