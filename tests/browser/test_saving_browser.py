"""Work survives a reload, a cut connection and a killed server, and stays in its browser."""

import re
import sys

import psutil
import pytest
from playwright.sync_api import expect

from engine import parse_graph, simulate
from tests.browser import exploring
from tests.browser.driver import App, Server
from tests.browser.exploring import button, choose_file, view

CSV = simulate(parse_graph("L [latent] L -> {salary debt rent}"), 600, seed=1).round(3).to_csv(index=False)
SUMMARY = "One hidden cause lies behind these three columns"

# The server's command line, with one change: it is killed halfway through saving a table called "fatal.csv".
DYING = """
import os, sys
from explorer.cli import main
from explorer.service.shelf import Shelf
make_room = Shelf._make_room
def dying(shelf, owner, record):
    if "fatal.csv" in shelf._db.execute("SELECT content FROM records WHERE id = ?", (record,)).fetchone()[0]:
        os.kill(os.getpid(), 9)
    make_room(shelf, owner, record)
Shelf._make_room = dying
main()
"""


@pytest.fixture
def own_server(browser, tmp_path):
    """A server that the test may kill, and one browser's tab on it."""
    server = Server((sys.executable, "-c", DYING), HIDDEN_CAUSES_DATA=str(tmp_path / "data")).start()
    app = App(browser, server.url)
    yield server, app
    app.close()
    server.kill()
    assert not app.problems


def see(app, text):
    expect(app.page.get_by_text(text).first).to_be_visible()


def upload(app, name="wages.csv", text=CSV):
    exploring.upload(app, name, text)
    see(app, SUMMARY)
    app.screenshot("upload-saved")


def test_an_upload_survives_a_reload_and_a_second_browser_sees_none_of_it(new_app):
    app = new_app().open("explore")
    upload(app)
    expect(app.page).to_have_url(re.compile("upload="))
    link, (token,) = app.page.url, [c for c in app.context.cookies() if c["name"] == "hidden_causes_work"]
    assert token["httpOnly"]
    assert token["value"] not in link
    app.page.reload()
    see(app, SUMMARY)
    view(app, "Table", "Rows, and where they come from")
    see(app, "Missing-value codes")

    other = new_app().open(link.removeprefix(f"{app.url}/"))
    see(other, "The table that this link is about is not here")
    other.screenshot("missing-table")
    assert not re.search("wages|salary|Holzinger", other.page.locator("body").inner_text())
    other.go("My work")
    assert "wages" not in other.page.locator("body").inner_text()

    app.go("My work")
    see(app, "wages.csv")
    button(app, "Forget my work").click()
    button(app, "Delete everything").click()
    see(app, "Each table that you upload or work on appears here")
    app.page.goto(link)
    see(app, "The table that this link is about is not here")


def test_a_cut_connection_a_kill_and_a_full_disk_lose_nothing_that_was_finished(own_server):
    server, app = own_server
    page, lines, cut = app.page, [], []

    def relay(line):
        if cut:
            line.close()
        else:
            lines.append((line, line.connect_to_server()))

    page.route_web_socket(re.compile("_stcore/stream"), relay)
    page.goto(f"{app.url}/explore")
    upload(app)
    page.goto(f"{app.url}/train?example=crl_fig1c&train.graph-prior.steps=50000&train.graph-prior.starts=1")
    page.get_by_role("combobox", name="Data").click()
    page.get_by_role("option", name="The paper's Gaussian data").click()
    expect(page).to_have_url(re.compile("train.data=paper"))
    button(app, "Start").click()
    status = page.get_by_text("of 50,000")

    def step():
        return int(re.search(r"step ([\d,]+)", status.inner_text())[1].replace(",", ""))

    app.until(lambda: step() > 0)
    cut.append(True)
    for end in lines[-1]:
        end.close()
    expect(button(app, "Pause")).to_be_disabled()
    before = step()
    cut.clear()
    app.until(lambda: step() > before)

    workers, before = psutil.Process(server.process.pid).children(recursive=True), step()
    server.kill()
    app.until(lambda: not any(p.is_running() and p.status() != "zombie" for p in workers))
    server.start()
    see(app, "The app was restarted before this ended")
    expect(button(app, "Download model")).to_be_visible()
    assert step() >= before
    expect(page.get_by_role("combobox", name="Data")).to_have_value("The paper's Gaussian data")
    app.screenshot("interrupted")
    button(app, "Run again").click()
    expect(button(app, "Pause")).to_be_visible()
    expect(status).to_be_visible()
    button(app, "Stop").click()
    expect(status).to_contain_text("Stopped")

    page.get_by_test_id("stTopNavLink").filter(has_text="My work").click()
    see(app, "Interrupted")
    app.screenshot("my-work")
    page.locator("[class*='st-key-my_work-study']").get_by_role("button", name="Open").first.click()
    see(app, SUMMARY)
    expect(page).to_have_url(re.compile("upload="))
    choose_file(app, "fatal.csv", CSV)
    app.until(lambda: server.process.poll() is not None)
    server.start()
    page.reload()
    see(app, SUMMARY)

    if hasattr(psutil, "RLIMIT_FSIZE"):  # no file may grow, as on a full disk
        psutil.Process(server.process.pid).rlimit(psutil.RLIMIT_FSIZE, (0, 0))
        upload(app, "later.csv", CSV.replace("rent", "food"))
        see(app, "Your latest work is not saved")
        app.screenshot("unsaved")
        page.reload()
        expect(page.locator("[class*='st-key-explore-table'] input")).to_have_value("later.csv")
        see(app, SUMMARY)
        app.until(lambda: "food" in app.canvas("explore").nodes())
