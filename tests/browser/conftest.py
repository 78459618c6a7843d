import functools

import pytest
from playwright.sync_api import expect, sync_playwright

from store import keys
from store.database import Database
from tests.support.programs import program
from tests.support.server import Server

_QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]
_PATIENCE_MILLISECONDS = 120_000


# The package's scope, because Playwright keeps an event loop running until it stops.
@pytest.fixture(scope="package")
def browser():
    chromium = program("chromium")
    expect.set_options(timeout=_PATIENCE_MILLISECONDS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=_QUIET)


@pytest.fixture(scope="package")
def keyless(tmp_path_factory):
    with Server(data_dir=tmp_path_factory.mktemp("keyless"), max_upload_bytes=10**6) as server:
        yield server


@pytest.fixture(scope="package")
def keyed(tmp_path_factory):
    """A server that needs its `key`, or the read-only `reader`."""
    folder = tmp_path_factory.mktemp("keyed")
    with Server(data_dir=folder) as server:
        database = Database(f"sqlite:///{folder}/bayesd.db")
        server.key = keys.create(database, "north")
        server.reader = keys.create(database, "north", read_only=True)
        yield server


@pytest.fixture(scope="package")
def faults():
    return []


@pytest.fixture(scope="package")
def tab(browser, faults):
    """A watched tab for each server, key and kind of browser. Opening one is slow, so they stay."""

    def keep_inside(route):
        faults.append(f"A request to {route.request.url}")
        route.abort()

    def note_violation(message):
        if "Content Security Policy" in message.text:
            faults.append(message.text)

    @functools.cache
    def open_tab(server, key, **options):
        page = browser.new_page(
            base_url=server.url,
            http_credentials=key and {"username": "anyone", "password": key},
            permissions=["clipboard-read"],
            **options,
        )
        page.set_default_timeout(_PATIENCE_MILLISECONDS)
        page.context.route(lambda url: not url.startswith(f"{server.url}/"), keep_inside)
        page.on("console", note_violation)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        return page

    return open_tab


@pytest.fixture
def visit(tab, faults):
    """Opens a server's first page. The test fails on any misbehaviour of what it then sees."""

    def open_first_page(server, key=None, width=1280, **options):
        page = tab(server, key, **options)
        page.set_viewport_size({"width": width, "height": 720})
        page.goto("/")
        return page

    faults.clear()
    yield open_first_page
    assert not faults


@pytest.fixture
def page(visit, keyless):
    return visit(keyless)
