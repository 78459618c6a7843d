"""From a file to its results, as a person would go."""

import io
import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.browser import steps
from tests.support.requests import LINE, LINE_MODEL, SCOTCH, line_job

BRANDS = pd.read_csv(SCOTCH).iloc[:300, :4]
PICKS = [["tea"], ["tea", "coffee"], ["coffee"], ["cocoa"], ["tea", "cocoa"], ["coffee", "cocoa"]]


@pytest.fixture(params=["keyless", "keyed"])
def either_page(request, visit):
    server = request.getfixturevalue(request.param)
    return visit(server, getattr(server, "key", None))


def test_a_survey_goes_from_upload_to_report(either_page):
    page = either_page
    steps.upload(page, BRANDS.to_csv(index=False))
    expect(page.get_by_text("300 rows and 4 columns")).to_be_visible()
    page.get_by_role("button", name="Tick none").click()
    for brand in BRANDS.columns[:3]:
        page.get_by_role("checkbox", name=brand).check()
    steps.fit(page)
    assert steps.shown_job(page)["model"]["items"] == list(BRANDS.columns[:3])
    assert "Chivas Regal" in steps.open_report(page)


def test_measurements_go_from_upload_to_report(either_page):
    page = either_page
    steps.upload(page, LINE)
    prior = {"Term 1": "x", "Prior 1": "normal(0, 5)", "Lower bound 1": "0"}
    steps.fill(page, {"Formula": "y ~ x", **prior})
    steps.fit(page)
    used = steps.shown_job(page)["model"]["priors"]["x"]
    assert (used["dist"], used["lower"]) == ("normal(0, 5)", 0)
    assert "y ~ x" in steps.open_report(page)


def test_a_file_dropped_in_a_corner_of_the_zone_is_read(page):
    zone = page.locator(".drop").bounding_box()
    drag = {
        "x": zone["x"] + 20,
        "y": zone["y"] + 20,
        "data": {"items": [], "files": [str(LINE)], "dragOperationsMask": 1},
    }
    devtools = page.context.new_cdp_session(page)
    for step in ("dragEnter", "dragOver", "drop"):
        devtools.send("Input.dispatchDragEvent", {"type": step, **drag})
    expect(page.get_by_text("20 rows and 2 columns")).to_be_visible()


def test_the_scotch_example_has_the_attributes_of_the_ticked_brands(page):
    steps.press(page, "Scotch survey")
    page.get_by_role("checkbox", name="Usher's").uncheck()
    steps.fit(page)
    model = steps.shown_job(page)["model"]
    assert len(model["items"]) == 20
    assert model["item_attributes"]["price"]["Chivas Regal"] == 21.99


def test_the_line_example_equals_the_same_job_through_the_api(page, keyless):
    steps.press(page, "Straight line")
    steps.unfold(page, "Sampling")
    steps.fill(page, {"Seed": "1"})
    steps.fit(page)
    job, api = steps.shown_job(page), keyless.client
    assert job["model"]["formula"] == LINE_MODEL["formula"]
    assert api.table(job, "summary") == api.table(api.fit(line_job()), "summary")


def test_picks_joined_in_one_cell_take_a_count_and_covariates(page, keyless):
    rows = [f"{'|'.join(picks)},{age},5" for picks in PICKS for age in (20, 40, 60)]
    steps.upload(page, "\n".join(["drinks,age,people", *rows]))
    page.get_by_label("Yes/no items").check()
    page.get_by_label("Joined in one cell").check()
    steps.choose(page, {"What was picked": "drinks", "Respondents per row": "people"})
    steps.fill(page, {"Between picks": "|", "Covariates": "age"})
    steps.fill(page, {"Options to look for": "coffee\ntea\n"})
    steps.fit(page)
    job = steps.shown_job(page)
    rates = keyless.client.table(job, "rates")
    assert [(row["item"], row["answered"]) for row in rates] == [("coffee", 90), ("tea", 90)]
    assert job["model"]["covariates"] == "age"


def test_one_row_per_pick(page, keyless):
    rows = [f"b{basket},{pick}" for basket, picks in enumerate(PICKS * 5) for pick in picks]
    steps.upload(page, "\n".join(["basket,product", *rows]))
    page.get_by_label("One row per pick").check()
    steps.choose(page, {"What was picked": "product", "Whose pick it is": "basket"})
    steps.fit(page)
    rates = keyless.client.table(steps.shown_job(page), "rates")
    assert {(row["answered"], row["observed"]) for row in rates} == {(30, 0.5)}


def test_a_named_job_gives_a_workbook_and_addresses_that_follow_its_name(page, keyless):
    api = keyless.client
    steps.press(page, "Straight line")
    steps.fill(page, {"Job name": "Q1/Q2 sales?"})
    steps.fit(page)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the workbook").click()
    assert download.value.suggested_filename == "Q1-Q2-sales-workbook.xlsx"
    assert "summary" in pd.ExcelFile(download.value.path(), engine="calamine").sheet_names

    page.get_by_role("button", name="Copy the address of summary").click()
    address = page.evaluate("navigator.clipboard.readText()")
    assert address == f"{keyless.url}/v1/latest/Q1%2FQ2%20sales%3F/summary?format=csv"
    assert "sigma" in set(pd.read_csv(io.BytesIO(api.get(address).content))["parameter"])

    api.fit(line_job("Q1/Q2 sales?"))
    page.reload()
    own_address = page.get_by_label("Address of summary", exact=True).input_value()
    assert steps.shown_job(page)["id"] in own_address


def test_a_running_job_shows_progress_and_can_be_cancelled(page):
    steps.upload(page, BRANDS.to_csv(index=False))
    steps.unfold(page, "Sampling")
    steps.fill(page, {"Draws per chain": "1000000", "Keep one in": "1000", "Time limit": "120"})
    steps.press(page, "Fit the model")
    draws = page.locator("#progress dd").first
    expect(draws).not_to_have_text(draws.inner_text())
    expect(page.get_by_text(re.compile(r"About \d+ \w+ left"))).to_be_visible()
    steps.unfold(page, "Cancel the job")
    assert steps.shown_job(page)["status"] in ("queued", "running")
    steps.press(page, "Discard the draws")
    expect(page.get_by_text("This job has no results")).to_be_visible()
    assert steps.shown_job(page)["status"] == "cancelled"


def test_an_unconverged_job_says_so_and_can_be_extended(page, keyless):
    short = keyless.client.fit(line_job(draws=20))
    page.goto(f"/jobs/{short['id']}")
    expect(page.get_by_role("heading", name="Not converged")).to_be_visible()
    steps.fill(page, {"Effective draws": "many"})
    assert steps.press(page, "Extend the job") == 422
    expect(page.get_by_label("Effective draws")).to_have_value("many")
    steps.fill(page, {"Effective draws": "500"})
    steps.press(page, "Extend the job")
    steps.wait_for(page, "succeeded")
    longer = steps.shown_job(page)
    assert (longer["extends"], longer["sampling"]["target_ess"]) == (short["id"], 500)


def test_past_jobs_are_listed_in_pages_and_can_be_deleted(page, keyless):
    api = keyless.client
    oldest, *_ = [api.fit(line_job(f"past {number}.", draws=10)) for number in range(16)]
    page.reload()
    expect(page.get_by_role("link", name="past 0.")).to_have_count(0)
    page.get_by_role("link", name="Older jobs").click()
    entry = page.get_by_role("listitem").filter(has_text="past 0.")
    entry.get_by_text("Delete", exact=True).click()
    steps.press(page, "Delete for good")
    assert api.get(f"/v1/jobs/{oldest['id']}").status_code == 404


def test_data_can_be_deleted(page, keyless):
    dataset = keyless.client.upload(LINE)
    page.reload()
    page.locator("#datasets").get_by_text("Delete", exact=True).first.click()
    steps.press(page, "Delete for good")
    assert keyless.client.get(f"/v1/datasets/{dataset}").status_code == 404


def test_everything_works_without_javascript(visit, keyless):
    page = visit(keyless, java_script_enabled=False)
    steps.choose_file(page, BRANDS.to_csv(index=False))
    steps.press(page, "Read the file")
    steps.unfold(page, "Sampling")
    steps.fill(page, {"Draws per chain": "1000000", "Keep one in": "1000", "Time limit": "2"})
    steps.press(page, "Fit the model")
    steps.wait_for(page, "unconverged")
    expect(page.get_by_label("Address of rates", exact=True)).to_be_visible()
