import os

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.driver import QUIET_FLAGS, App, find_chromium, serving
from tests.plans import ROWS


@pytest.fixture(scope="package")
def browser():
    with sync_playwright() as playwright:
        path = find_chromium(playwright)
        if path is None:
            reason = (
                "No Chromium was found. Install it, set CHROMIUM to its path, or run `playwright install chromium`."
            )
            (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
        chromium = playwright.chromium.launch(executable_path=path, args=QUIET_FLAGS)
        yield chromium
        chromium.close()


@pytest.fixture(scope="session")
def server():
    """The app's address: $HIDDEN_CAUSES_URL, or a server that all the tests share."""
    if url := os.environ.get("HIDDEN_CAUSES_URL"):
        yield url.rstrip("/")
    else:
        with serving() as url:
            yield url


@pytest.fixture
def new_app(browser, request):
    """Open further tabs. The test fails if any had a script error or sent a request off this computer."""
    apps = []

    def make(dark=False):
        apps.append(App(browser, request.getfixturevalue("server"), dark=dark))
        return apps[-1]

    yield make
    for app in apps:
        app.close()
    assert not [problem for app in apps for problem in app.problems]


@pytest.fixture
def app(new_app):
    return new_app()


@pytest.fixture
def row(app, request):
    """Takes the minutes of a row of the module's `PLAN`. Gives a function that opens its next link, as promised."""
    left = []

    def follow():
        link, promised = left.pop(0)
        app.page.goto(f"{app.url}/{link}")
        expect(app.page.get_by_text(promised).first).to_be_visible()
        app.settle()

    def begin(minutes):
        left.extend(ROWS[request.module.PLAN][minutes])
        return follow

    yield begin
    assert not left, "the test did not open every link of its row"
