"""The "Explore data" page in Chromium, from its opening to the downloaded report."""

from playwright.sync_api import expect

from engine import samples


def view(app, name):
    app.page.get_by_role("radio", name=name, exact=True).click()
    app.settle()


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def test_from_the_opening_to_the_report(app, tmp_path):
    page = app.open("explore?explore.view=overview&explore.resamples=10").page
    expect(page.locator("[class*='explore-histograms']").get_by_text("x4 Paragraph comprehension")).to_be_visible()

    view(app, "GIN tests")
    expect(page.get_by_text("✓ Holds")).to_be_visible()
    grid = page.locator("[class*='explore-pairs'] .nsewdrag").bounding_box()
    page.mouse.click(grid["x"] + grid["width"] * 6.5 / 9, grid["y"] + grid["height"] * 0.5 / 9, delay=50)
    expect(page.get_by_role("alert").filter(has_text="✗ Rejected")).to_contain_text("·x7")

    view(app, "Models")
    card = page.locator(".st-key-explore-indicators")
    button(card, "Check stability").click()
    expect(card.get_by_text("how often a cluster or link came back")).to_be_visible()
    app.settle()
    edges = app.canvas("explore.indicators").edges()
    (textual,) = {tail for tail, head in edges if head in ("x4", "x5", "x6")}
    assert "in 100% of resamples." in edges[textual, "x5"]["title"]
    assert app.canvas("explore.indicators").nodes()[textual]["look"]["badge"] == "100%"

    view(app, "Groups")
    expect(page.get_by_text("One graph, fitted to each group.")).to_be_visible()

    view(app, "Report")
    expect(page.get_by_text("Groups by school")).to_be_visible()
    with page.expect_download() as download:
        button(page, "Download the report").click()
    assert download.value.suggested_filename == "holzinger_swineford_report.html"
    download.value.save_as(report := tmp_path / "report.html")

    page.goto(report.as_uri())
    for text in (
        "85.306",
        "of 10 resamples",
        "Pasteur",
        "visual =~ x1 + x2 + x3",
        "indicators_only=True",
        "x2 Cubes",
        "Rosseel",
    ):
        expect(page.locator("body")).to_contain_text(text)
    expect(page.locator(".picture svg")).to_have_count(5)


def test_resampling_shows_progress_and_can_be_cancelled(app):
    page = app.open("explore?explore.view=stability&explore.resamples=2000").page
    button(page, "Resample").click()
    expect(page.get_by_text("of 2,000 resamples done")).to_be_visible()
    button(page, "Cancel").click()
    expect(page.get_by_text("Cancelled.")).to_be_visible()
    expect(button(page, "Resample")).to_be_enabled()


def test_an_uploads_result_opens_in_the_editor_and_the_stepper(app, tmp_path):
    frame = samples.table("second_order_skewed").frame.iloc[:, :6].add_prefix("my ")
    frame.to_csv(path := tmp_path / "mine.csv", index=False)
    page = app.open("explore?explore.view=models").page
    page.get_by_test_id("stPopoverButton").filter(has_text="Upload").click()
    page.get_by_test_id("stPopoverBody").locator("input[type=file]").set_input_files(path)
    expect(page.get_by_text("6 of 6 columns in use")).to_be_attached()
    page.keyboard.press("Escape")
    view(app, "Overview")
    view(app, "Models")
    expect(page.get_by_text("6 of 6 columns in use")).to_be_visible()

    card = page.locator(".st-key-explore-plain")
    app.settle()
    button(card, "Edit").click()
    expect(page).to_have_title("Draw · Hidden Causes")
    app.go("Explore data")
    expect(button(page.locator(".st-key-explore-own"), "Edit")).to_be_visible()
    app.settle()
    assert app.canvas("explore.own").edges().keys() == app.canvas("explore.plain").edges().keys()
    assert "my X1" in app.canvas("explore.own").nodes()

    button(card, "Step through").click()
    expect(page).to_have_title("Step through · Hidden Causes")
    expect(page.get_by_role("combobox", name="Table")).to_have_value("mine.csv")
