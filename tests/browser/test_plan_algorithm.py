"""Each row of docs/lessons/algorithm.md: do what it says, and see what it promises."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.driver import Canvas
from tests.browser.exploring import press, see

PLAN = "algorithm"
pytestmark = pytest.mark.own_seed


@pytest.fixture(autouse=True)
def without_animation(app):
    app.page.emulate_media(reduced_motion="reduce")


def vote(app, option):
    app.page.get_by_text(option, exact=True).click()
    app.settle()


def every_omega(app):
    """What each side of the figure then says."""
    for button in app.page.get_by_role("button", name="Try every ω").all():
        button.click()
    expect(app.page.locator(".verdict").filter(has_text="Still depends")).to_have_count(0)
    app.settle()
    return [text[0] for text in app.page.locator(".verdict").all_inner_texts()]


def pick(app, *units):
    for unit in units:
        app.page.locator(".move .chip").filter(has_text=unit).click()
        app.settle()


def f1(app):
    app.settle()
    return float(re.search(r"F1 (\S+)", app.page.locator(".score").first.inner_text())[1])


def test_a_hidden_cause_is_cancelled_by_hand(app, row):
    follow = row("0-6")
    follow()
    vote(app, "It vanishes at just one ω.")
    expect(app.page.get_by_text("✓ Right.")).to_have_count(0)
    box, mouse = app.page.get_by_role("slider").bounding_box(), app.page.mouse
    mouse.move(box["x"] + 8, box["y"] + box["height"] / 2)
    mouse.down()
    mouse.move(box["x"] + 0.655 * box["width"], box["y"] + box["height"] / 2, steps=5)
    mouse.up()
    expect(app.page.locator(".formula")).to_contain_text(re.compile(r"ω = 1\.3"))
    see(app, "ω = 4/3 cancels it")
    expect(app.page.get_by_role("button", name="Continue")).to_be_in_viewport(ratio=1)


def test_only_gaussian_noise_passes_both_ways(app, row):
    follow = row("6-13")
    for option, signs in (("Only for Recall → Grade.", ["✓", "✕"]), ("Both ways.", ["✓", "✓"])):
        follow()
        vote(app, option)
        assert every_omega(app) == signs
        see(app, "✓ Right.")


def test_one_test_finds_a_leaf_a_cluster_and_a_merge(app, row):
    follow = row("13-23")
    follow()
    vote(app, "Pulse, with the parent Cortisol")
    assert every_omega(app) == ["✕"]
    see(app, "still depends on Cortisol itself")
    for option, edge in (
        ("Grade, with the parent Recall", ("Recall", "Grade")),
        ("Reading and Puzzles", ("Focus", "Recall")),
        ("Focus, with the parent Stress", ("Stress", "Focus")),
        ("H1 and H2", ("H1", "Worry")),
    ):
        if edge[1] != "Grade":
            follow()
        vote(app, option)
        assert edge not in app.canvas("learn-so-far").edges()
        assert every_omega(app) == ["✓"]
        see(app, "✓ Right.")
        assert edge in app.canvas("learn-so-far").edges()
        for last in (app.page.get_by_role("button", name="Continue"), app.page.locator(".key")):
            expect(last).to_be_in_viewport(ratio=1)


def test_the_whole_run_finds_both_latents(app, row):
    follow = row("23-27")
    follow()
    while (following := app.page.get_by_role("button", name="Next ›")).is_enabled():
        following.click()
    expect(app.page.locator(".why")).to_contain_text("2 latents and 9 edges")


def test_a_leaf_waits_until_its_latent_parent_is_found(app, row):
    follow = row("27-37")
    follow()
    canvas = Canvas(app, app.page.locator(".slide .surface"))
    leaks = {ends: edge["look"]["color"] for ends, edge in canvas.edges().items() if edge["look"].get("leak")}
    assert {(canvas.nodes()[tail]["label"], head) for tail, head in leaks} == {("L2", "X8"), ("L2", "X5")}
    assert "red" not in leaks.values()
    follow()
    pick(app, "X7", "X8", "X5", "X6")
    press(app, "Apply it")
    press(app, "A leaf and its parents")
    pick(app, "X8", "X7", "L2")
    see(app, "✓ True, and the tests allow it: “X8 is a leaf under X7 and L2”")


def test_the_papers_loops_go_a_test_at_a_time(app, row):
    follow = row("37-42")
    follow()
    press(app, "One more test")
    see(app, "Test 9 of")
    while app.page.locator(".phase").inner_text() != "Phase III":
        press(app, "Next ›")
    expect(app.page.locator(".surrogates td")).to_have_text(
        ["L1", *[re.compile("X[234]")] * 2, "L2", *[re.compile("X[56]")] * 2]
    )


def test_overruling_the_mistake_mends_the_run_and_an_earlier_one_spoils_it(app, row):
    follow = row("42-53")
    follow()
    see(app, "X7 is a parent of X8")
    press(app, "Pin this run")
    assert f1(app) == 0.73
    press(app, "Overrule: do not make this cluster")
    see(app, "You overruled that")
    assert f1(app) == 1
    expect(app.page.locator(".test")).to_contain_text("A mix of X7 and X8")
    press(app, "Restore")
    expect(app.page.locator(".why")).to_contain_text("placed under a new latent")
    assert f1(app) == 0.73
    press(app, "Back")
    press(app, "Back")
    press(app, "Overrule: do not make this cluster")
    see(app, "They first differ at step 2")
    assert f1(app) == 0.44


def test_a_confounder_defeats_exact_tests_and_each_dial_turns(app, row):
    follow = row("53-60")
    follow()
    assert f1(app) < 0.5
    press(app, "Break it")
    for dial, summary in (
        ("Make a node's noise Gaussian", "Gaussian"),
        ("Weaken an edge", "weak"),
        ("Bend an edge", "bent"),
    ):
        vote(app, dial)
        expect(app.page.locator(".summary")).to_contain_text(summary)
        expect(app.page.locator(".phase")).to_have_text("Result")
