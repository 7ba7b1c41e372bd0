"""The Model view in Chromium: change a model, undo that, set two side by side, and find them again after a reload."""

from playwright.sync_api import expect

from tests.browser.exploring import downloaded, press, see, type_model, view


def test_a_model_is_improved_compared_and_kept(app):
    page = app.open("explore?explore.view=model").page
    summary = page.get_by_test_id("stDataFrame").first
    see(app, "“Textbook” fits only moderately")
    app.screenshot("fit-opening")

    press(app, "More")
    press(app, "Make a copy")
    see(app, "“Textbook 2” fits only moderately")
    view(app, "What to change")
    see(app, "χ² falls by 36.411")
    press(app, "Add this")
    see(app, "CFI 0.967")
    view(app, "Compare models")
    expect(summary).to_contain_text("32.923 (1)")
    app.screenshot("fit-changed")
    press(app, "Undo: edit Textbook 2")
    see(app, "By BIC, “The found graph” does best.")

    view(app, "The model")
    type_model(app, "visual =~ x1 + a*x2 + a*x3\ntextual =~ x4 + x5 + x6\nspeed =~ x7 + x8 + x9")
    view(app, "Reliability")
    assert downloaded(app, "Download factor scores").startswith("row,id,school,visual,textual,speed\n1,1,Pasteur,")

    view(app, "Estimates")
    page.reload()
    expect(summary).to_contain_text("87.971")
