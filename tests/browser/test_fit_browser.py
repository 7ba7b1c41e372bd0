"""The Fit view in Chromium: change a model, undo that, set two side by side, and find them again after a reload."""

from playwright.sync_api import expect


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def test_a_model_is_improved_compared_and_kept(app):
    page = app.open("explore?explore.view=fit").page
    box, summary = page.get_by_role("textbox", name="The model, in lavaan"), page.get_by_test_id("stDataFrame").first
    expect(summary).to_contain_text("85.306")
    app.screenshot("fit-opening")

    button(page, "Copy").click()
    expect(page.get_by_role("textbox", name="Name")).to_have_value("Textbook 2")
    app.settle()
    page.get_by_role("radio", name="What to change").click()
    expect(page.get_by_text("χ² falls by 36.411")).to_be_visible()
    button(page, "Add this and refit").first.click()
    expect(summary).to_contain_text("32.923 (1)")
    assert box.input_value().endswith("visual =~ x9\n")
    app.screenshot("fit-changed")
    button(page, "Undo the last change").click()
    expect(summary).not_to_contain_text("52.382")
    app.settle()

    box.fill("visual =~ x1 + a*x2 + a*x3\ntextual =~ x4 + x5 + x6\nspeed =~ x7 + x8 + x9")
    button(page, "Fit it").click()
    expect(summary).to_contain_text("87.971")
    app.settle()
    page.get_by_role("radio", name="Reliability").click()
    with page.expect_download() as download:
        button(page, "Download factor scores").click()
    assert download.value.path().read_text().startswith("row,id,school,visual,textual,speed\n1,1,Pasteur,")

    app.settle()
    page.reload()
    expect(summary).to_contain_text("87.971")
