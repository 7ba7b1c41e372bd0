"""What a user does on the "Explore data" page."""

from playwright.sync_api import expect


def button(app, name):
    return app.page.get_by_role("button", name=name, exact=True)


def press(app, name):
    """The first button whose name holds this."""
    app.page.get_by_role("button", name=name).first.click()
    app.settle()


def see(app, text):
    expect(app.page.get_by_text(text).first).to_be_visible()
    app.settle()


def view(app, *names):
    for name in names:
        app.page.get_by_role("radio", name=name, exact=True).click()
        app.settle()


def choose(app, label, text):
    app.page.get_by_role("combobox", name=label).click()
    app.page.get_by_role("option", name=text).first.click()
    app.settle()


def choose_file(app, name, text, menu="Upload"):
    app.settle()
    button(app, menu).first.click()
    box = app.page.get_by_test_id("stPopoverBody").locator("input[type=file]")
    expect(box).to_be_attached()
    app.settle()
    box.set_input_files({"name": name, "mimeType": "text/plain", "buffer": text.encode()})


def upload(app, name, text, title="", menu="Upload"):
    choose_file(app, name, text, menu)
    expect(app.page.get_by_role("combobox", name="Study")).to_have_value(title or name)
    expect(app.page.get_by_test_id("stPopoverBody")).to_have_count(0)
    app.settle()


def click_link(app, latent, column):
    """Click an edge of the found graph, near the side of the stacked box that it ends at."""
    canvas = app.canvas("explore")
    (x1, y1), (x2, y2) = canvas.point(latent), canvas.point(column)
    half = "({view}, name) => view.network.body.nodes[name].shape.width * view.network.getScale() / 2"
    app.page.mouse.click(0.2 * x1 + 0.8 * (x2 - canvas.surface.evaluate(half, column)), 0.2 * y1 + 0.8 * y2)


def model_box(app):
    return app.page.get_by_test_id("stTextArea").get_by_role("textbox")


def type_model(app, text):
    model_box(app).fill(text)
    press(app, "Fit it")


def downloaded(app, name):
    with app.page.expect_download() as download:
        button(app, name).click()
    return download.value.path().read_text(encoding="utf-8-sig")
