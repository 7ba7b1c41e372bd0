from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from engine import homework


@pytest.mark.own_seed
def test_homework_is_set_done_opened_again_and_marked(app):
    page, assignment = app.page, homework.Assignment(("separation",), count=1, hand_in=True)
    app.open("homework?homework.view=set&homework.topics=separation&homework.count=1&homework.hand_in=true")
    app.open(link := page.locator("code").inner_text().removeprefix(f"{app.url}/"))
    page.get_by_label("Your name, then Enter", exact=True).fill("Student 1")
    page.keyboard.press("Enter")
    (asked,) = homework.questions(assignment, "Student 1")
    page.get_by_text(asked.options[asked.answer].text, exact=True).click()
    save = page.get_by_role("button", name="Save my 1 of 1 answers")
    expect(save).to_be_visible()
    app.open(link)
    with page.expect_download() as download:
        save.click()
    assert "Right" not in page.get_by_test_id("stMain").inner_text()

    page.get_by_text("Mark a class").click()
    files = {"second.json": download.value.path().read_bytes(), "cut.json": b'{"format'}
    files["first.json"] = homework.handed_in(assignment, "Student 1", {}, datetime(2020, 1, 1, tzinfo=UTC))
    page.locator("input[type=file]").set_input_files(
        [{"name": name, "mimeType": "application/json", "buffer": data} for name, data in files.items()]
    )
    for words in ("cut.json: Not marked", "Set aside as earlier: first.json", "1 mark, with a mean of 100%"):
        expect(page.get_by_text(words)).to_be_in_viewport(ratio=1)
    app.screenshot("homework-marks")
    with page.expect_download() as marks:
        page.get_by_role("button", name="Download the marks").click()
    assert "Student 1,1,1,100" in marks.value.path().read_text(encoding="utf-8")
