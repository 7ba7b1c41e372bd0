import re

from playwright.sync_api import expect

from engine import parse_graph, simulate
from tests.browser.driver import Canvas


def test_a_semicolon_csv_is_previewed_corrected_and_searched(app):
    frame = simulate(parse_graph('L [latent] L -> {Größe "**b**" c d}'), 2000, seed=1).round(4)
    frame.iloc[:3, 2] = -999
    frame.insert(0, "ID", range(1, 2001))
    frame["Ort"] = "Köln"
    text = "Umfrage 2024\r\n\r\n" + frame.to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n")
    page = app.open("step_through?source=table").page
    page.get_by_role("button", name="Upload").click()
    menu = page.get_by_test_id("stPopoverBody")

    def upload(name, data):
        menu.locator("input[type=file]").set_input_files({"name": name, "mimeType": "text/csv", "buffer": data})

    upload("umfrage.csv", text.encode("cp1252"))
    expect(menu).to_contain_text("4 of 6 columns chosen, 1,997 of 2,000 rows complete")
    for words in (
        "Windows-1252 text, separated by semicolons",
        "decimal mark is a comma",
        "as ids: 'ID'",
        "If it is a real value",
    ):
        expect(menu).to_contain_text(words)
    app.settle()
    app.screenshot("upload-preview")
    expect(menu.get_by_role("button", name="Download as CSV")).to_have_count(0)

    menu.get_by_text("Missing-value codes").click()
    codes = menu.get_by_role("combobox", name="Codes that mean missing")
    # A list of options closes when its surroundings scroll, so let the section finish unfolding first.
    expect(menu.get_by_role("combobox", name="Encoding")).to_be_visible()
    page.wait_for_function("() => document.getAnimations().every((a) => a.playState !== 'running')")
    codes.scroll_into_view_if_needed()
    app.settle()
    codes.fill("-999")
    page.get_by_role("option", name="-999", exact=True).click()
    expect(menu).not_to_contain_text("If it is a real value")
    expect(menu).to_contain_text("3 of 2,000 rows will be dropped for missing values in 'c'")
    app.settle()
    app.screenshot("upload-options")

    upload("broken.csv", b"a,b\n1,2\n3,4,5\n6,7")
    expect(menu).to_contain_text(re.compile("Line 3 has 3 cells.*'umfrage.csv' is still in use"))
    app.screenshot("upload-failed")
    page.mouse.click(1350, 750)
    expect(menu).to_be_hidden()
    app.settle()

    page.get_by_role("slider", name="Step").press("End")
    found = Canvas(app, app.page.locator(".slide .surface"))
    expect(found.surface).to_have_attribute("aria-label", re.compile("5 nodes and 4 edges"))
    assert set(found.edges()) == {("L1", name) for name in ("Größe", "**b**", "c", "d")}
