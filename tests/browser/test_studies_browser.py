"""The ways in which work on one table could be lost to another, each tried in Chromium, and then a restart."""

import json
import re

import numpy as np
import pytest
from playwright.sync_api import expect

from engine import parse_graph, simulate
from tests.browser.driver import App, Server
from tests.browser.exploring import button, choose, downloaded, model_box, press, see, type_model, upload, view

MINE, OTHER, THEIRS = "f =~ wage + debt + rent + food", "rent ~ wage", "debt ~ wage + food"


def table(seed):
    frame = simulate(parse_graph("L [latent] L -> {wage debt rent food}"), 420, seed=seed).round(3)
    return frame.mask(np.arange(frame.size).reshape(frame.shape) % 13 == 0).to_csv(index=False)


@pytest.fixture
def own_server(browser, tmp_path):
    """A server that the test may kill, with one user's tab on it and a colleague's."""
    server = Server(HIDDEN_CAUSES_DATA=str(tmp_path / "data")).start()
    apps = App(browser, server.url), App(browser, server.url)
    yield server, *apps
    for app in apps:
        app.close()
    server.kill()
    assert not [problem for app in apps for problem in app.problems]


def begin(app, text, title, first, model):
    upload(app, "study.csv", text, title)
    see(app, "behind these four columns")
    view(app, "What I know")
    expect(app.page.get_by_role("combobox", name="Then")).to_have_count(0)
    choose(app, "Time order", first)
    app.page.keyboard.press("Escape")
    view(app, "Model")
    see(app, "“The found graph”")
    type_model(app, model)
    see(app, "“My model”")


def expect_work(app, title, first, model):
    choose(app, "Study", re.compile(f"^{title}$"))
    view(app, "Graph", "What I know")
    expect(app.page.get_by_test_id("stMultiSelect").first).to_contain_text(first)
    view(app, "Model")
    expect(model_box(app)).to_have_value(model)


def test_no_work_is_lost_to_other_work_or_to_a_restart(own_server):
    server, app, colleague = own_server
    page = app.open("explore").page
    begin(app, table(1), "study.csv", "wage", MINE)

    # A typo, and a deletion
    type_model(app, "f =~ wage + dept")
    see(app, "no column 'dept'. Did you mean 'debt'?")
    see(app, "“My model” fits")
    press(app, "Back to the last good text")
    press(app, "More")
    press(app, "Delete this model")
    see(app, "“The found graph”")
    press(app, "Undo: delete My model")
    expect(model_box(app)).to_have_value(MINE)

    # The same rows in every view, and a name in every table
    view(app, "Compare models")
    expect(page.get_by_test_id("glide-cell-1-0")).to_have_text("420")
    expect(page.get_by_test_id("glide-cell-1-1")).to_have_text("420")
    view(app, "Graph")
    app.canvas("explore").click("Hidden 1")
    page.get_by_role("textbox", name="Its name").fill("Means")
    page.keyboard.press("Enter")
    see(app, "behind these four columns: Means")
    view(app, "All links")
    expect(page.get_by_test_id("glide-cell-0-0")).to_contain_text("Means")
    scores = downloaded(app, "Download factor scores").splitlines()
    assert (scores[0], len(scores)) == ("row,Means", 421)

    # Editing shows no column in the address, and a pasted graph goes beside the saved one
    button(app, "Edit in Draw").click()
    expect(page).to_have_url(re.compile(r"draw\?drawing=\w{12}&upload=\w{12}(&explore\.part=links)?$"))
    text = page.get_by_role("textbox", name="The graph as text")
    expect(text).to_have_value(re.compile("Means"))
    app.settle()
    text.fill("dag { wage -> tax }")
    text.press("Control+Enter")
    app.until(lambda: "tax" in app.canvas("draw").nodes())
    app.go("Explore data")

    # A second file of the same name
    begin(app, table(2), "study.csv 2", "food", OTHER)

    # A colleague's work on the first table, who has another study as well
    colleague.open("explore")
    upload(colleague, "private.csv", table(3).replace("wage", "secret"))
    begin(colleague, table(1), "study.csv", "rent", THEIRS)
    press(colleague, "Save and share")
    file = downloaded(colleague, "Save workspace")
    assert not re.search("secret|private", file)
    assert [model["text"] for model in json.loads(file)["study"]["work"]["models"]] == [THEIRS]
    upload(app, "theirs.json", file, "study.csv 3", menu="Save and share")

    for restart in (False, True):
        if restart:
            server.kill()
            server.start()
            app.open("explore")
        expect_work(app, "study.csv", "wage", MINE)
        expect_work(app, "study.csv 2", "food", OTHER)
        expect_work(app, "study.csv 3", "rent", THEIRS)
    choose(app, "Study", re.compile("^study.csv$"))
    view(app, "Graph")
    see(app, "behind these four columns: Means")
    press(app, "Undo: rename Hidden 1")
    see(app, "shows most clearly in")
    page.get_by_test_id("stTopNavLink").filter(has_text="My work").click()
    for graph in ("5 nodes · 4 edges", "2 nodes · 1 edge"):
        expect(page.get_by_text(graph)).to_be_visible()
