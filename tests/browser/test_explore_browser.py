"""The "Explore data" page in Chromium, from its opening to the downloaded report."""

from xml.etree import ElementTree

from playwright.sync_api import expect

from tests.browser.exploring import button, click_link, downloaded, press, see, view


def test_from_the_opening_to_the_report(app, tmp_path):
    page, canvas = app.open("explore?explore.resamples=10").page, app.canvas("explore")
    expect(
        page.get_by_text("Three abilities lie behind these nine tests: visual, textual and speed.")
    ).to_be_in_viewport()
    expect(canvas.surface).to_be_in_viewport(ratio=1)
    app.settle()
    assert canvas.surface.evaluate("surface => surface.view.network.getScale()") > 0.9

    click_link(app, "visual", "Straight and curved capitals")
    see(app, "Its standardised weight is 0.38")
    see(app, "The probability of a direct link is")
    press(app, "Forbid it")
    see(app, "You said: visual and Straight and curved capitals have no direct link")
    assert len(canvas.edges()) == 12
    press(app, "Undo: forbid a link")
    app.until(lambda: len(canvas.edges()) == 13)

    page.get_by_text("Save", exact=True).click()
    saved = ElementTree.fromstring(downloaded(app, "SVG"))
    assert {"0.38", "Word meaning"} < set(saved.itertext())

    view(app, "GIN tests")
    see(app, "✓ Holds")
    page.locator("[data-cell='0 6']").click()
    expect(page.get_by_role("alert").filter(has_text="✗ Rejected")).to_contain_text("·Speeded addition")
    view(app, "Would it come back?")
    press(app, "Resample")
    see(app, "of 10 resamples had 3 hidden causes")
    view(app, "The graph")
    press(app, "Can the two schools be compared?")
    see(app, "but not by sums")

    view(app, "Report")
    (report := tmp_path / "report.html").write_text(downloaded(app, "Download the report"), encoding="utf-8")
    page.goto(report.as_uri())
    for text in ("85.306", "of 10 resamples", "Pasteur", "visual =~ x1 + x2 + x3", "engine.discover(", "Rosseel"):
        expect(page.locator("body")).to_contain_text(text)
    in_report = ElementTree.fromstring(page.locator(".picture svg").first.evaluate("svg => svg.outerHTML"))
    assert [part.attrib for part in in_report.iterfind(".//{*}ellipse")] == [
        part.attrib for part in saved.iterfind(".//{*}ellipse")
    ]


def test_the_published_algorithms_slip_opens_in_the_stepper(app):
    app.open("explore")
    press(app, "Why does the published PO-LiNGAM algorithm fail here?")
    button(app, "Watch step 1").click()
    see(app, "it is placed as a leaf under x3")
    expect(app.page.locator(".count")).to_contain_text("Step 1 of")


def test_resampling_shows_progress_and_can_be_cancelled(app):
    page = app.open("explore?explore.part=stability&explore.resamples=2000").page
    button(app, "Resample").click()
    expect(page.get_by_text("of 2,000 resamples done")).to_be_visible()
    button(app, "Cancel").click()
    expect(page.get_by_text("Cancelled.")).to_be_visible()
    expect(button(app, "Resample")).to_be_enabled()
