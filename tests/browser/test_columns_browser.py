from playwright.sync_api import expect

from tests.browser.exploring import upload, view
from tests.pages.test_columns_view import WORDS, survey_file

HEADER, ROW = 35, 28


def test_codes_and_words_are_typed_into_the_columns_view(app):
    page = app.open("explore").page
    upload(app, "mine.csv", survey_file())
    view(app, "Table")
    main, grids = page.get_by_test_id("stMain"), page.get_by_test_id("stDataFrame")
    expect(main).to_contain_text("Counted as missing: 9")
    app.screenshot("columns-before")

    def cell(grid, column, row):
        return grids.nth(grid).get_by_test_id(f"glide-cell-{column}-{row}")

    def select(grid, row):
        """The grid is a canvas, which gives no sign of when it takes clicks or has stopped moving."""
        grids.nth(grid).scroll_into_view_if_needed()
        area = grids.nth(grid).bounding_box()
        page.mouse.click(area["x"] + 20, area["y"] + HEADER + ROW * row + ROW / 2, delay=100)
        page.wait_for_timeout(1000)
        return cell(grid, 0, row).get_attribute("aria-selected") == "true"

    def enter(grid, column, row, text):
        app.until(lambda: app.reruns.state == "answered")
        expect(cell(grid, column, row)).to_be_attached()
        app.until(lambda: select(grid, row))
        for place in range(column + 1):
            if place:
                page.keyboard.press("ArrowRight")
            expect(cell(grid, place, row)).to_have_attribute("aria-selected", "true")
        page.keyboard.press("Enter")
        box = page.locator(".gdg-input")
        box.fill(text)
        box.press("Enter", delay=100)
        expect(cell(grid, column, row)).to_have_text(text)

    enter(0, 4, 0, "9")
    expect(main).not_to_contain_text("Counted as missing: 9")
    expect(cell(0, 7, 0)).to_have_text("4")
    for row in range(len(WORDS)):
        enter(1, 1, row, str(WORDS.index(cell(1, 0, row).text_content()) + 1))
        page.wait_for_timeout(500)
    expect(main).to_contain_text("answers in words are read as numbers")
    app.screenshot("columns-after")
    view(app, "Report", "The same in Python")
    expect(page.get_by_test_id("stCode")).to_contain_text("missing={'my a': ['9']}")
    expect(page.get_by_test_id("stCode")).to_contain_text("'Wow': 5")
