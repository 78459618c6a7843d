"""Each example on /docs runs as it is shown."""

import pytest
from playwright.sync_api import expect

from service.openapi import JOBS, PREDICTIONS

pytestmark = pytest.mark.slow


class Operation:
    def __init__(self, page, method, path):
        self._page = page
        summary = page.locator(f'.opblock-summary-path[data-path="{path}"]')
        self.block = page.locator(f".opblock-{method}").filter(has=summary)
        self.block.locator(".opblock-summary-control").click()
        self.block.get_by_role("button", name="Try it out").click()

    def fill(self, parameter, value):
        self.block.locator(f'tr[data-param-name="{parameter}"] input').fill(value)

    def choose(self, example):
        self.block.locator(".examples-select select").first.select_option(example)

    def execute(self):
        with self._page.expect_response(lambda response: "/v1/" in response.url) as answer:
            self.block.get_by_role("button", name="Execute").click()
        assert answer.value.ok, answer.value.text()
        expect(self.block.locator(".live-responses-table")).to_be_visible()
        return answer.value.json()


@pytest.fixture
def docs(page):
    page.goto("/docs")
    return page


@pytest.fixture(scope="module")
def jobs(keyless):
    return {name: keyless.client.fit(example["value"]) for name, example in JOBS.items()}


def test_the_example_jobs_succeed_and_extend(docs, keyless):
    submit = Operation(docs, "post", "/v1/jobs")
    for example in JOBS:
        submit.choose(example)
        job = keyless.client.finish(submit.execute())
        assert job["status"] == "succeeded"
    extend = Operation(docs, "post", "/v1/jobs/{job_id}/extend")
    extend.fill("job_id", job["id"])
    assert extend.execute()["extends"] == job["id"]


@pytest.mark.parametrize("name", PREDICTIONS)
def test_a_predictions_examples_run_by_post_and_by_get(docs, jobs, name):
    answers = {}
    for method in ("post", "get"):
        operation = Operation(docs, method, f"/v1/latest/{{name}}/{name}")
        for example in PREDICTIONS[name]:
            if example != "drinks":
                operation.choose(example)
                operation.fill("name", example)
            rows = operation.execute()
            assert rows
            assert answers.setdefault(example, rows) == rows


def test_tables_open_with_their_defaults(docs, jobs):
    assert len(Operation(docs, "get", "/v1/latest/{name}/trace").execute()) >= 32_000
    correlations = Operation(docs, "get", "/v1/latest/{name}/correlations")
    correlations.fill("name", "line")  # which takes fewer options than a probit
    assert correlations.execute()
