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


def model_box(app):
    return app.page.get_by_test_id("stTextArea").get_by_role("textbox")


def type_model(app, text):
    model_box(app).fill(text)
    press(app, "Fit it")


def downloaded(app, name):
    with app.page.expect_download() as download:
        button(app, name).click()
    return download.value.path().read_text(encoding="utf-8-sig")
