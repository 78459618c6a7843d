"""Users' text stays text. Any dialog, policy violation or outside request fails a test."""

import pandas as pd
from playwright.sync_api import expect

from tests.browser import steps
from tests.support.requests import SCOTCH

# Short enough for a figure to show them whole.
HOSTILE = [
    "<script>alert(1)</script>",
    '"><svg onload=alert(2)>',
    "</text><b id=x>{{ 7*7 }}",
    "$a_b$ &amp; 'c'",
]
INJECTED = "#x, [onload], script:text('alert(')"


def assert_stays_text(page, texts):
    shown = page.locator(":root").text_content()
    assert [text for text in texts if text not in shown] == []
    assert page.locator(INJECTED).count() == 0


def test_hostile_names_stay_text_in_the_pages_the_report_and_a_plot(page):
    survey = pd.read_csv(SCOTCH).iloc[:300, :4].set_axis(HOSTILE, axis=1)
    steps.upload(page, survey.assign(comment=HOSTILE[1]).to_csv(index=False))
    assert_stays_text(page, HOSTILE)

    steps.fill(page, {"Job name": HOSTILE[1], "Covariates": f"`{HOSTILE[0]}`"})
    assert steps.press(page, "Fit the model") == 422
    assert HOSTILE[0] in steps.message(page)
    assert_stays_text(page, HOSTILE)

    steps.fill(page, {"Covariates": ""})
    steps.fit(page)
    job = steps.shown_job(page)
    assert (job["name"], job["model"]["items"]) == (HOSTILE[1], HOSTILE)
    assert_stays_text(page, HOSTILE[:2])

    results = f"/v1/jobs/{job['id']}"
    for address, texts in [
        ("/", HOSTILE[:2]),
        (f"{results}/report", HOSTILE),
        (f"{results}/plots/rates.svg", HOSTILE),
    ]:
        assert "default-src 'none'" in page.goto(address).headers["content-security-policy"]
        assert_stays_text(page, texts)


def test_the_api_docs_render_from_this_server_alone(page):
    page.get_by_role("link", name="API", exact=True).click()
    expect(page.get_by_text("Submit Job")).to_be_visible()


def test_no_page_is_wider_than_a_phone(visit, keyless):
    page = visit(keyless, width=360)

    def overflow():
        return page.evaluate("document.documentElement.scrollWidth - innerWidth")

    survey = pd.read_csv(SCOTCH).iloc[:300, :3].add_suffix("_unbroken" * 20)
    steps.upload(page, survey.to_csv(index=False))
    assert overflow() <= 0
    steps.fill(page, {"Job name": "n" * 200})
    steps.fit(page)
    assert overflow() <= 0
    page.goto("/")
    assert overflow() <= 0
