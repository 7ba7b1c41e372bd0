"""Each row of docs/lessons/holzinger-swineford.md: do what it says, and see what it promises."""

import re

from playwright.sync_api import expect

from tests.browser.exploring import click_link, press, see, view
from tests.browser.test_plan_algorithm import pick

PLAN = "holzinger-swineford"


def p_value(app):
    return float(re.search(r"p = (\S+)", app.page.locator(".facts .reason").inner_text())[1])


def test_the_columns_form_blocks_and_are_nearly_gaussian(app, row):
    follow = row("0-8")
    follow()
    see(app, "columns with a cause in common form a block")
    see(app, "1 clearly non-Gaussian")


def test_a_clear_weight_has_a_modest_probability(app, row):
    follow = row("8-18")
    follow()
    click_link(app, "visual", "Straight and curved capitals")
    see(app, "Its standardised weight is 0.38")
    see(app, re.compile(r"The probability of a direct link is [3-7]\d%"))
    view(app, "How it was found")
    see(app, "found by exploratory factor analysis")


def test_one_false_leaf_is_overruled_and_another_comes(app, row):
    follow = row("18-32")
    follow()
    assert p_value(app) > 0.1
    press(app, "Pin this run")
    press(app, "Overrule: do not place this leaf")
    see(app, "They first differ at step 1")
    press(app, "Next ›")
    expect(app.page.locator(".why")).to_contain_text("it is placed as a leaf under x8")
    app.screenshot("pinned")


def test_the_tests_are_against_each_ability(app, row):
    follow = row("32-42")
    follow()
    found = []
    for clicks, cluster in (("", "x4, x5 and x6"), ("456789", "x7, x8 and x9"), ("789123", "x1, x2 and x3")):
        pick(app, *(f"x{number}" for number in clicks))
        see(app, f"The tests are against it: “{cluster}")
        found.append(p_value(app))
    assert max(found[:2]) < 0.001
    follow()


def test_the_abilities_come_back_only_under_an_assumption(app, row):
    def share():
        press(app, "Resample")
        see(app, "of 20 resamples had 3 hidden causes")
        return int(re.search(r"(\d+)% of 20", app.page.get_by_test_id("stMain").inner_text())[1])

    follow = row("42-52")
    follow()
    assert share() <= 60
    view(app, "What I know")
    app.page.get_by_text("No column causes anything").click()
    app.settle()
    view(app, "Would it come back?")
    assert share() >= 80


def test_two_tests_would_mislead_a_comparison_of_sums(app, row):
    follow = row("52-60")
    follow()
    see(app, "Lozenges and Speeded addition work differently")
    see(app, "Can the groups' averages be compared?")
