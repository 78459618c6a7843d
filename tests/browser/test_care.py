"""The pages guard against slips, and spare people from typing things twice."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.browser import steps
from tests.support.requests import LINE, endless_job, line_job

RANDOM = np.random.default_rng(0)
SURVEY = pd.DataFrame(RANDOM.integers(2, size=(80, 3)), columns=["tea", "coffee", "cocoa"]).assign(
    age=RANDOM.integers(18, 80, 80),
    income=RANDOM.integers(900, 5000, 80),
    region=["east", "west"] * 40,
    people=RANDOM.integers(1, 4, 80),
)
PICKS = SURVEY[["tea", "coffee", "cocoa"]].apply(lambda row: ";".join(row.index[row > 0]), axis=1)


def ticked(page):
    return page.locator(".ticks label:has(:checked)").all_inner_texts()


def test_a_double_click_starts_one_job_and_going_back_another(page, keyless):
    steps.press(page, "Straight line")
    steps.fill(page, {"Job name": "once"})
    fields = page.evaluate("new URLSearchParams(new FormData(document.forms[1])).toString()")
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    assert keyless.client.post(page.url, content=fields, headers=form).status_code == 303
    page.get_by_role("button", name="Fit the model").dblclick()
    steps.wait_for(page, "succeeded")
    assert len(keyless.client.read("/v1/jobs", name="once")) == 1
    page.go_back()
    steps.fill(page, {"Job name": "once"})
    steps.fit(page)
    assert len(keyless.client.read("/v1/jobs", name="once")) == 2


def test_the_job_that_dashboards_follow_is_marked_and_warns_before_deletion(page, keyless):
    old, new = (keyless.client.fit(line_job("tracker")) for _ in range(2))
    page.reload()
    for job, is_followed in ((old, False), (new, True)):
        entry = page.get_by_role("listitem").filter(has=page.locator(f"a[href$='{job['id']}']"))
        entry.get_by_text("Delete", exact=True).click()
        assert ("dashboards follow this" in entry.inner_text()) == is_followed
        assert ("will lose these results" in entry.inner_text()) == is_followed


def test_data_in_use_lists_its_jobs_by_name(page):
    steps.press(page, "Straight line")
    steps.fill(page, {"Job name": "keeps the data"})
    steps.fit(page)
    expect(page.locator(".lead")).to_contain_text("line.csv: 20 rows and 2 columns")
    page.goto("/")
    page.locator("#datasets").get_by_text("Delete", exact=True).first.click()
    assert steps.press(page, "Delete for good") == 409
    expect(page.get_by_role("link", name="keeps the data")).to_be_visible()


@pytest.mark.parametrize(
    "model",
    [
        {
            "kind": "probit",
            "items": ["tea", "cocoa"],
            "covariates": "region",
            "count": "people",
            "prior": {"form": "edwards_allenby", "beta_mean": [[0, 1], [2, 3]], "df": 9},
            "item_attributes": {"price": {"tea": 2.5, "cocoa": 3}},
        },
        {"kind": "probit", "items": {"column": "picks"}, "blanks": "no"},
        {
            "kind": "regression",
            "formula": "tea ~ age + (1 | region)",
            "family": "bernoulli",
            "link": "probit",
            "count": "people",
            "priors": {"age": {"log_density": "-abs(value)", "lower": -1}},
        },
    ],
    ids=["columns", "joined", "regression"],
)
def test_a_refit_with_new_data_has_the_same_model_and_name(page, keyless, model):
    def plain(model):
        """The form always writes a prior as an object."""
        priors = model.get("priors", {}).items()
        blank = dict.fromkeys(["log_density", "lower", "upper"])
        named = {key: {"dist": each, **blank} for key, each in priors if isinstance(each, str)}
        return model | {"priors": dict(priors) | named}

    wave = SURVEY.assign(picks=PICKS)
    dataset = keyless.client.upload(wave.to_csv(index=False))
    request = {"name": "waves", "dataset": dataset, "model": model, "sampling": {"draws": 10}}
    first = keyless.client.fit(request)
    page.goto(f"/jobs/{first['id']}")
    steps.upload(page, wave.iloc[5:, ::-1].to_csv(index=False))
    assert steps.press(page, "Fit the model") == 200, steps.message(page)
    second = steps.shown_job(page)
    assert (second["name"], second["dataset"] == dataset) == ("waves", False)
    assert plain(second["model"]) == plain(first["model"])


def test_a_refit_names_the_columns_that_the_new_data_lacks(page, keyless):
    model = {"kind": "probit", "items": ["tea", "coffee", "cocoa"]}
    job = keyless.client.fit({"data": SURVEY.to_dict("list"), "model": model})
    page.goto(f"/jobs/{job['id']}")
    steps.upload(page, SURVEY.drop(columns="coffee").to_csv(index=False))
    expect(page.get_by_text("This data lacks 'coffee'")).to_be_visible()
    steps.fit(page)
    assert steps.shown_job(page)["model"]["prior"]["df"] == 3


@pytest.mark.parametrize(
    ("odd", "reason"),
    [({"gender": [1, 2] * 40}, "gender"), ({"juice": ["Don't know", *"10" * 39, "1"]}, "know")],
)
def test_a_survey_with_a_doubtful_column_opens_as_a_survey_and_says_why(page, odd, reason):
    steps.upload(page, SURVEY.drop(columns="people").assign(**odd).to_csv(index=False))
    expect(page.get_by_label("Yes/no items")).to_be_checked()
    assert [name.strip() for name in ticked(page)] == ["tea", "coffee", "cocoa"]
    assert reason in page.locator(".notice").inner_text()
    steps.fit(page)


def test_joined_picks_are_recognised(page):
    frame = SURVEY[["age", "income"]].assign(drinks=PICKS)[PICKS != ""]
    steps.upload(page, frame.to_csv(index=False))
    steps.fit(page)
    assert steps.shown_job(page)["model"]["items"]["column"] == "drinks"


@pytest.mark.parametrize("text", ["-log(sigma)", '{"log_density": "-log(value)"}'])
def test_a_log_density_is_taken_as_people_write_it(page, text):
    steps.upload(page, LINE)
    steps.fill(page, {"Formula": "y ~ x", "Term 1": "sigma", "Prior 1": text})
    steps.fit(page)
    assert steps.shown_job(page)["model"]["priors"]["sigma"]["log_density"] == "-log(value)"


def test_a_good_file_after_a_refused_one_is_read_at_once(page):
    assert steps.upload(page, "") == 422
    assert steps.upload(page, LINE) == 200
    expect(page.get_by_role("alert")).to_have_count(0)


def test_running_longer_with_untouched_fields_adds_draws(page, keyless):
    job = keyless.client.fit(line_job())
    page.goto(f"/jobs/{job['id']}")
    steps.unfold(page, "Run longer")
    steps.press(page, "Extend the job")
    steps.wait_for(page, "succeeded")
    assert steps.shown_job(page)["progress"]["draws"] > 1.5 * job["progress"]["draws"]


def test_extending_with_untouched_fields_lifts_the_limit_that_stopped_the_job(page, keyless):
    request = endless_job()
    job = keyless.client.fit(request | {"sampling": request["sampling"] | {"max_seconds": 0.3}})
    page.goto(f"/jobs/{job['id']}")
    steps.press(page, "Extend the job")
    assert steps.shown_job(page)["sampling"]["max_seconds"] >= 1.2


def test_a_running_jobs_page_says_when_the_server_does_not_answer(page, keyless):
    job = keyless.client.submit(endless_job())
    page.goto(f"/jobs/{job['id']}")
    outage = page.get_by_text("The server does not answer")
    page.context.set_offline(True)
    try:
        expect(outage).to_be_visible()
        page.context.set_offline(False)
        expect(outage).to_be_hidden()
    finally:
        page.context.set_offline(False)
        keyless.client.post(f"/v1/jobs/{job['id']}/cancel")


def test_the_pages_say_whose_key_it_is_and_what_it_allows(visit, keyed):
    page = visit(keyed, keyed.key)
    steps.press(page, "Straight line")
    steps.fit(page)
    assert "north" in page.locator("nav").inner_text()
    assert "The addresses need a key" in page.locator("main").inner_text()
    assert "Your key is read-only" not in page.locator("main").inner_text()
    assert "Your key is read-only" in visit(keyed, keyed.reader).locator("main").inner_text()


def test_what_if_gives_the_apis_prediction_and_the_report_links_back(page, keyless):
    model = {"kind": "probit", "items": ["tea", "coffee"], "covariates": "age + region"}
    job = keyless.client.fit({"data": SURVEY.to_dict("list"), "model": model})
    page.goto(f"/v1/jobs/{job['id']}/report")
    page.get_by_role("link", name=job["id"]).click()
    page.get_by_role("link", name="What if").click()
    steps.fill(page, {"age": "old"})
    assert steps.press(page, "Predict") == 422
    steps.fill(page, {"age": "30", "tea": "1"})
    steps.choose(page, {"region": "west"})
    assert steps.press(page, "Predict") == 200
    [expected] = keyless.client.table(job, "predict", age=30, region="west", tea=1)
    cells = page.get_by_role("cell").all_inner_texts()
    assert cells[0] == "coffee"
    assert float(cells[1]) == pytest.approx(list(expected.values())[2], abs=0.001)
