"""Each row of docs/lessons/auxiliaries.md: do what it says, and see what it promises."""

import numpy as np
from playwright.sync_api import expect

from tests.browser.exploring import button, downloaded, press, see

PLAN = "auxiliaries"


def answer(app, *auxiliaries):
    for name in auxiliaries:
        app.canvas("auxiliaries").click(name)
    app.page.get_by_text("Hide the answer").click()


def test_an_auxiliary_parts_the_sources_and_a_collider_ties_them(app, row):
    follow = row("0-10")
    follow()
    for _ in range(8):
        app.page.get_by_role("slider").press("ArrowRight")
        app.settle()
    see(app, "✓ Uncorrelated in both kinds of home")
    expect(app.page.get_by_test_id("stSliderThumbValue")).to_have_text("40°")
    follow()
    see(app, "With nothing fixed: correlation 0.6")
    app.canvas("learn-collider").click("upbringing")
    see(app, "Talent and effort are independent")
    app.canvas("learn-collider").click("prizes")
    see(app, "fixed: correlation −0.")


def test_four_groups_and_then_three(app, row):
    follow = row("10-17")
    for groups in ("4 groups", "3 groups"):
        follow()
        answer(app, *(name for name, node in app.canvas("auxiliaries").nodes().items() if name == "u"))
        see(app, groups)


def test_the_ball_is_blocked_from_below_and_bounces_from_above(app, row):
    follow = row("17-30")
    follow()
    said = ""
    while (following := app.page.get_by_role("button", name="Next ›")).is_enabled():
        following.click()
        app.settle()
        said += app.page.get_by_test_id("stMain").inner_text().partition("The four rules")[0]
    assert "goes up from z1 to z4" in said
    assert "bounces back up" not in said
    follow()


def test_the_jet_is_a_collider(app, row):
    follow = row("30-37")
    for _ in range(3):
        follow()
    see(app, "can be recovered only as a block")


def test_a_collider_can_be_the_best_choice(app, row):
    follow = row("37-48")
    follow()
    app.page.locator(".saving summary").first.click()
    assert "G1" not in downloaded(app, "SVG")
    answer(app, "m")
    for words in ("3 groups", "This is the best choice.", "What should I measure next?"):
        see(app, words)


def test_the_collider_blends_the_estimates(app, row):
    follow, off_the_diagonal = row("48-60"), []
    for _ in range(2):
        follow()
        press(app, "Start")
        expect(button(app, "Download recovered sources")).to_be_visible(timeout=300_000)
        app.settle()
        heatmap = app.page.locator(".st-key-plot-train-heatmap .chart").evaluate("chart => chart.data[0].z")
        off_the_diagonal.append(np.fliplr(heatmap).diagonal().max())
    assert off_the_diagonal[0] < 0.2 < off_the_diagonal[1]
