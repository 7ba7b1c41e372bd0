from xml.etree import ElementTree

import numpy as np

from tests.browser.driver import Canvas


def test_a_steps_figure_has_the_layout_on_the_screen_with_a_dragged_node(app):
    page = app.open("step_through?example=case2&step=2").page
    page.locator(".why").wait_for()
    app.settle()
    canvas = Canvas(app, page.locator(".slide .surface"))
    x, y = canvas.point("X1")
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x - 150, y + 20, steps=5)
    page.mouse.up()
    app.settle()
    assert canvas.point("X1")[0] < x - 100
    shown = canvas.surface.evaluate("surface => surface.view.network.getPositions()")
    page.get_by_role("button", name="Export").click()
    with page.expect_download() as download:
        page.get_by_test_id("stPopoverBody").get_by_role("button", name="SVG").click()
    texts = ElementTree.parse(download.value.path()).iter("{http://www.w3.org/2000/svg}text")
    drawn = {text.text: (float(text.get("x")), float(text.get("y"))) for text in texts}
    apart = [np.subtract(drawn[name], (point["x"], point["y"])) for name, point in shown.items()]
    assert np.ptp(apart, axis=0).max() < 5
