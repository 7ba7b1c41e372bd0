"""The command as people run it: on their own computer after an update, and for a class on a network."""

import contextlib
import hashlib
import os
import re
import shutil
import sqlite3
import subprocess
import time
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from explorer.service.config import Config
from explorer.service.shelf import Standing
from explorer.service.store import DAY, Store
from tests.browser.driver import COMMAND, App, Server
from tests.browser.exploring import button
from tests.explorer.shell.test_keeping import KEPT


@pytest.fixture
def started(browser):
    """Start a server, and give it with a way to open new browsers on it."""
    with contextlib.ExitStack() as stack:

        def start(*options, **environment):
            server = Server((*COMMAND, *options), **environment).start()
            stack.callback(server.kill)

            def new_browser():
                stack.callback((app := App(browser, server.url)).close)
                return app

            return server, new_browser

        yield start


def see(app, text):
    expect(app.page.get_by_text(text).first).to_be_visible()


def addresses(said):
    return re.findall(r"http://\S+", said)


def last_seen(folder, days_ago):
    with contextlib.closing(sqlite3.connect(folder / "work.sqlite")) as db, db:
        db.execute("UPDATE owners SET seen = ?", (time.time() - days_ago * DAY,))


def test_on_ones_own_computer_old_work_waits_and_the_command_leads_back_to_it(started, tmp_path):
    shutil.copy(KEPT / "work-v1-runs.sqlite", tmp_path / "work.sqlite")
    last_seen(tmp_path, 400)
    server, new_browser = started(HIDDEN_CAUSES_DATA=str(tmp_path))
    (address,) = addresses(server.said)

    other = new_browser().open("draw?graph=dag{tea->sleep}")
    other.go("My work")
    see(other, "From a link")
    assert not re.search("Experiment on|Other work", other.page.locator("body").inner_text())

    again = subprocess.run(
        [*COMMAND, "--no-browser"], env=os.environ | server.environment, capture_output=True, text=True
    )
    assert (again.returncode, addresses(again.stdout), "running already" in again.stdout) == (0, [address], True)

    app = new_browser().open(f"my_work?{urlsplit(address).query}")
    expect(app.page).not_to_have_url(re.compile("key="))
    with app.context.expect_page() as switched:
        app.page.get_by_role("link", name="Switch to it").click()
    expect(switched.value.get_by_text("made by an earlier version")).to_have_count(8)

    app.context.clear_cookies()
    app.page.goto(address)
    app.settle()
    app.go("My work")
    app.screenshot("earlier-runs")
    run = app.page.locator("[class*='st-key-my_work-run']").filter(has_text="2,000 rows")
    run.get_by_role("button", name="Open").first.click()
    see(app, "Recovery (conditional MCC) is 0.632")
    expect(app.page.get_by_role("dialog").locator(".js-plotly-plot")).to_have_count(4)
    app.screenshot("earlier-figures")
    button(app, "Open its settings").click()
    see(app, "The app has been updated since your run")
    app.screenshot("earlier-offer")

    def on_disk():
        return b"".join(path.read_bytes() for path in tmp_path.iterdir())

    app.go("My work")
    assert b"mine.csv" in on_disk()
    button(app, "Forget my work").click()
    button(app, "Delete everything").click()
    see(app, "Your work has been deleted")
    assert (b"mine.csv" in on_disk(), b"tea" in on_disk()) == (False, True)


def test_a_class_needs_the_key_and_only_its_work_expires_or_has_a_quota(started, tmp_path):
    tokens = {"student": "s" * 43, "lecturer": "l" * 43}
    store = Store(Config(folder=tmp_path))
    for (title, token), standing in zip(tokens.items(), (Standing.GUEST, Standing.LOCAL), strict=True):
        store.visit(owner := hashlib.sha256(token.encode()).hexdigest(), standing)
        store.put(owner, "model", "old", {"version": 1, "title": f"The {title}'s model", "text": "", "earlier": []})
    store.close()
    last_seen(tmp_path, 31)
    environment = {"HIDDEN_CAUSES_DATA": str(tmp_path), "STREAMLIT_SERVER_BASE_URL_PATH": "/causes"}
    server, new_browser = started("--host", "0.0.0.0", **environment)
    guests, own = (urlsplit(address) for address in addresses(server.said))
    assert guests.path == "/causes/"

    def ask(method, path, **headers):
        with contextlib.closing(HTTPConnection("127.0.0.1", own.port)) as connection:
            connection.request(method, f"/causes/{path}", headers=headers)
            return connection.getresponse()

    paths = ("", "?key=", "?key=wrong", "?work=x", "_stcore/host-config", "_stcore/upload_file/a/b", "media/a.csv")
    assert {ask(method, path).status for path in paths for method in ("GET", "PUT")} == {403}
    cookies = ask("GET", f"?{guests.query}", **{"X-Forwarded-Proto": "https"}).headers.get_all("set-cookie")
    assert [cookie.partition("; Path=")[2] for cookie in cookies] == ["/causes; HttpOnly; SameSite=Lax; Secure"] * 2
    stream, name = f"ws://127.0.0.1:{own.port}/causes/_stcore/stream", cookies[1].partition("=")[0]
    good = {"Cookie": cookies[1].partition(";")[0]}
    with connect(stream, additional_headers=good, proxy=None) as accepted:
        assert accepted.response.status_code == 101
    for headers in ({}, {"Cookie": f"{name}=."}, {"Cookie": good["Cookie"].replace("=.", f"={owner}.")}):
        with pytest.raises(InvalidStatus, match="403"), connect(stream, additional_headers=headers, proxy=None):
            pass

    student = new_browser()
    student.context.add_cookies([{"name": "hidden_causes_work", "value": tokens["student"], "url": server.url}])
    student.page.goto(f"{server.url}/draw?example=case1")
    student.screenshot("key")
    student.page.get_by_label("Key").fill(guests.query.removeprefix("key=").upper())
    button(student, "Open").click()
    student.settle()
    expect(student.page).to_have_url(re.compile(f"draw\\?example=case1.*&{guests.query}$"))
    student.go("My work")
    see(student, re.compile("30 days after your last visit.* of 500 MB"))
    assert "'s model" not in student.page.locator("body").inner_text()

    lecturer = new_browser().open(f"my_work?{own.query}")
    see(lecturer, "The lecturer's model")
    see(lecturer, "of 20,000 MB")
    lecturer.open("homework?homework.view=set")
    link = lecturer.page.locator("code").filter(has_text="homework?").inner_text()
    assert (urlsplit(link).netloc, guests.query in link, own.query in link) == (guests.netloc, True, False)
    student.context.clear_cookies()
    student.page.goto(link.replace(guests.netloc, own.netloc))
    see(student, "Your name")
