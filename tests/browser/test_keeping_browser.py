import re
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from explorer.shell import workspace_file
from tests.browser.driver import Canvas


def expect_state(app, step, summary):
    expect(app.page.locator(".count")).to_contain_text(f"Step {step} of")
    expect(app.page.locator(".summary")).to_contain_text(summary)


def test_work_survives_page_changes_and_a_reload_and_stays_in_its_tab(app):
    app.open()
    app.screenshot("home")
    app.go("Step through")
    expect_state(app, 0, "5,000 rows")
    for _ in range(3):
        app.page.get_by_role("button", name="Next").click()
    app.settle()
    canvas = Canvas(app, app.page.locator(".slide .surface"))
    x, y = canvas.point("Workload")
    app.page.mouse.move(x, y)
    app.page.mouse.down()
    app.page.mouse.move(x - 90, y + 10, steps=5)
    app.page.mouse.up()
    app.settle()
    dragged = canvas.point("Workload")
    assert dragged[0] < x - 50

    app.go("Auxiliaries")
    app.go("Step through")
    expect_state(app, 3, "5,000 rows")
    assert canvas.point("Workload") == pytest.approx(dragged, abs=3)

    other = app.context.new_page()
    other.goto(f"{app.url}/step_through")
    expect(other.locator(".count")).to_contain_text("Step 0 of")
    other.close()

    expect(app.page).to_have_url(re.compile(r"step_through\?example=exam_week&source=samples&step=3$"))
    app.page.reload()
    expect_state(app, 3, "5,000 rows")


def test_a_saved_file_restores_the_work_and_a_bad_one_keeps_it(new_app):
    first = new_app().open("step_through?example=case1&source=samples&rows=700&step=2")
    first.page.get_by_role("button", name="Save and share").click()
    link = f"{first.url}/step_through?example=case1&rows=700&source=samples&step=2"
    expect(first.page.get_by_test_id("stCode")).to_have_text(link)
    with first.page.expect_download() as download:
        first.page.get_by_role("button", name="Save workspace").click()
    saved = download.value.path().read_bytes()
    assert workspace_file.loaded(saved).workspace.example == "case1"

    second = new_app().open("step_through?example=case3&step=1")
    second.page.get_by_role("button", name="Save and share").click()
    upload = second.page.locator("input[type=file]")
    upload.set_input_files({"name": "cut.json", "mimeType": "application/json", "buffer": saved[:-30]})
    expect(second.page.get_by_text("Your work is as it was")).to_be_visible()
    expect_state(second, 1, "exact tests")
    upload.set_input_files({"name": "whole.json", "mimeType": "application/json", "buffer": saved})
    expect_state(second, 2, "700 rows")
    expect(second.page.locator("[class*='st-key-stepper-example'] input")).to_have_value(re.compile("Case 1"))


def test_a_bad_link_is_explained_in_plain_text(app):
    name = "<b>x</b> **a** :red[b] :smile: www.c.test $d$ ![e](f) a -> b"
    app.open(f"step_through?example={quote(name)}")
    message = app.page.get_by_test_id("stAlert")
    expect(message).to_contain_text("This link could not be opened")
    assert name in message.text_content().replace("\u2060", "")
    assert not message.get_by_test_id("stMarkdownContainer").locator("p *").count()
    assert not app.page.locator(".count").count()
    app.page.get_by_role("button", name="Go on without the link").click()
    expect_state(app, 0, "5,000 rows")
