"""Asking about an effect in Chromium: with marks in Draw, and of a table in Explore data."""

import re
from urllib.parse import quote

from playwright.sync_api import expect

from tests.browser.exploring import button, choose


def press(app, name):
    button(app, name).click()
    app.settle()


def lit(canvas):
    return {edge: drawn["look"]["verdict"] for edge, drawn in canvas.edges().items() if "verdict" in drawn["look"]}


def test_marks_light_the_paths_and_a_set_is_judged(app):
    graph = "dag { age -> {quit weight_change}  quit -> exercise -> weight_change  quit -> weight_change }"
    page, canvas = app.open(f"draw?table=nhefs&graph={quote(graph)}").page, app.canvas("draw")
    for node, mark in (("quit", "Cause"), ("weight_change", "Outcome")):
        canvas.click(node)
        press(app, mark)
    expect(page.get_by_text("To find the effect of quit on weight_change, adjust for age.")).to_be_visible()
    app.until(lambda: lit(canvas).get(("age", "quit")) == "biasing")
    assert lit(canvas)["quit", "exercise"] == "causal"
    assert "quit [exposure]" in page.get_by_role("textbox", name="The graph as text").input_value()

    canvas.click("exercise")
    press(app, "Adjust for")
    expect(page.get_by_text("exercise lies on a causal path")).to_be_visible()
    app.screenshot("draw-effect")
    press(app, "Undo")
    canvas.click("age")
    press(app, "Adjust for")
    expect(page.get_by_text("Adjusting for age blocks every biasing path.")).to_be_visible()
    app.until(lambda: ("age", "quit") not in lit(canvas))

    page.reload()
    press(app, "Estimate it from the table")
    expect(page.get_by_text("adjusted for age, as the graph calls for")).to_be_visible()
    app.settle()
    app.screenshot("effect-own")


def test_the_sample_opens_on_its_answer(app):
    page = app.open("explore?table=nhefs&explore.view=effect").page
    expect(page.get_by_text("Changing quitting from no to yes raises weight gain (kg) by")).to_be_in_viewport()
    app.settle()
    app.screenshot("effect-sample")


def test_an_answer_about_the_order_narrows_the_interval_and_can_be_taken_back(app):
    page = app.open("explore?explore.view=effect").page
    choose(app, "If we change", "textual")
    choose(app, "what happens to", re.compile("^speed$"))
    expect(page.get_by_text("Does textual come before speed?")).to_be_visible()
    app.settle()
    app.screenshot("effect-question")
    press(app, "Yes")
    expect(page.get_by_text("Does visual come before textual?")).to_be_visible()
    app.settle()
    press(app, "No, after it")
    expect(page.get_by_text("raises speed")).to_be_visible()
    app.settle()
    app.screenshot("effect-answered")
    page.get_by_role("button", name="textual comes before visual").first.click()
    expect(page.get_by_text("Does visual come before textual?")).to_be_visible()
    app.settle()
    choose(app, "If we change", re.compile("^speed$"))
    expect(page.get_by_text("is both the cause and the outcome")).to_be_visible()
