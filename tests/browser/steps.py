"""What a person does on the pages."""

from pathlib import Path


def choose_file(page, content):
    content = content.read_bytes() if isinstance(content, Path) else content.encode()
    page.get_by_label("Drop a file").set_input_files(
        {"name": "data.csv", "mimeType": "text/csv", "buffer": content}
    )


def upload(page, content):
    """Choosing a file sends it. Returns the answer's status."""
    with page.expect_navigation() as navigation:
        choose_file(page, content)
    return navigation.value.status


def press(page, name):
    """Press a button that leads to another page. Returns the answer's status."""
    with page.expect_navigation() as navigation:
        page.get_by_role("button", name=name).click()
    return navigation.value.status


def unfold(page, summary):
    page.locator("summary", has_text=summary).click()


def fill(page, fields):
    for label, text in fields.items():
        page.get_by_label(label, exact=True).fill(text)


def choose(page, fields):
    for label, option in fields.items():
        page.get_by_label(label, exact=True).select_option(label=option)


def wait_for(page, status):
    page.locator(f".status.{status}").wait_for()


def fit(page):
    assert press(page, "Fit the model") == 200, message(page)
    wait_for(page, "succeeded")


def message(page):
    return page.get_by_role("alert").inner_text()


def shown_job(page):
    """The job on the page, as the API gives it."""
    return page.request.get(f"/v1/jobs/{page.url.rpartition('/')[2]}").json()


def open_report(page):
    with page.expect_navigation() as navigation:
        page.get_by_role("link", name="Open the report").click()
    assert navigation.value.status == 200
    return page.locator("body").inner_text()
