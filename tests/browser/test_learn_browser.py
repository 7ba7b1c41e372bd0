from playwright.sync_api import expect

from tests.browser.exploring import press, see

CONTROLS = ":is(a, button, input, select, textarea, summary):not([data-testid=stSkipToContent]):visible"


def test_the_lesson_opens_simply_and_keeps_her_place_and_her_answers(app):
    page = app.open().page
    press(app, "Start here")
    see(app, "what lies behind these numbers")
    assert page.locator(CONTROLS).count() <= 8
    menus = page.get_by_test_id("stTopNav").locator(CONTROLS).all()
    titles = [menu.inner_text().strip() for menu in sorted(menus, key=lambda menu: menu.bounding_box()["x"])]
    assert titles == ["Learn the algorithm", "Explore data", "Try auxiliaries", "My work"]
    press(app, "Begin")
    page.get_by_text("It keeps shrinking.").click()
    press(app, "Just tell me")
    see(app, "✕ Not so.")

    app.open("?example=case1")
    press(app, "Continue the lesson: Cancel a hidden cause")
    see(app, "✕ Not so.")
    press(app, "Contents")
    press(app, "Start again")
    press(app, "Begin")
    see(app, "Cancel a cause that nobody measured")
    expect(page.get_by_text("✕ Not so.")).to_have_count(0)


def test_a_link_to_the_stop_on_colliders_opens_the_lesson_that_has_it(app):
    app.page.goto(f"{app.url}/learn?learn.stop=collider&learn.fixed=upbringing")
    see(app, "Talent and effort are independent")
    app.go("Lesson")
    see(app, "what lies behind these numbers")
