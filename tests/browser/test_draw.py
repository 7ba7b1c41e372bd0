import re

from playwright.sync_api import expect

from engine import Graph, parse_graph
from tests.browser.driver import Canvas


class Drawing:
    def __init__(self, app):
        self.app, self.page, self.canvas = app, app.page, app.canvas("draw")
        self.text = self.page.get_by_role("textbox", name="The graph as text")

    def press(self, label):
        self.page.get_by_role("button", name=label, exact=True).click()
        self.app.settle()

    def spot(self, across, down):
        box = self.canvas.surface.bounding_box()
        return box["x"] + across * box["width"], box["y"] + down * box["height"]

    def drag(self, start, end):
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=5)
        self.page.mouse.up()

    def connect(self, tail, head):
        self.drag(self.canvas.point(tail), self.canvas.point(head))

    def type(self, text):
        self.text.fill(text)
        self.text.press("Control+Enter")
        self.app.settle()

    def graph(self):
        """The graph of the text pane, which must be that of the canvas."""
        self.app.settle()
        graph = parse_graph(self.text.input_value())
        assert set(self.canvas.nodes()) == set(graph.nodes)
        assert set(self.canvas.edges()) == {*graph.edges, *graph.bidirected}
        return graph


def test_a_graph_drawn_with_the_mouse_is_found_by_the_search(app):
    draw = Drawing(app.open("draw"))
    draw.press("New")
    draw.press("◯ Latent")
    app.page.mouse.click(*draw.spot(0.5, 0.2))
    draw.press("▢ Measured")
    for across in (0.2, 0.4, 0.6, 0.8):
        app.page.mouse.click(*draw.spot(across, 0.65))
    app.settle()
    draw.press("→ Edge")
    draw.connect("L1", "X1")
    expect(app.page.get_by_text("L1 has only X1 as a pure child and needs 1 more")).to_be_visible()
    app.settle()
    assert draw.canvas.nodes()["L1"]["look"]["badge"] == "+1"
    app.screenshot("draw-short")
    for name in ("X2", "X3"):
        draw.connect("L1", name)
    draw.canvas.click("L1")
    draw.canvas.click("X4")
    assert draw.graph() == parse_graph("L1 [latent] L1 -> {X1 X2 X3 X4}")
    expect(app.page.get_by_text("It returns exactly this graph")).to_be_visible()

    draw.connect("X1", "L1")
    expect(app.page.get_by_role("status").filter(has_text="cycle: X1 → L1 → X1")).to_be_visible()
    assert len(draw.graph().edges) == 4
    app.screenshot("draw-cycle")

    draw.press("Step through it")
    app.page.get_by_role("slider", name="Step").press("End")
    found = Canvas(app, app.page.locator(".slide .surface"))
    expect(found.surface).to_have_attribute("aria-label", re.compile("5 nodes and 4 edges"))
    assert set(found.edges()) == {("L1", f"X{number}") for number in range(1, 5)}
    app.go("Draw")
    assert len(draw.graph().edges) == 4


def test_nodes_and_edges_are_edited_and_undone(app):
    draw = Drawing(app.open("draw?graph=dag{a->b->c}"))
    start = draw.graph()

    target = draw.spot(0.8, 0.5)
    before = draw.canvas.point("a")
    draw.drag(draw.canvas.point("b"), target)
    app.settle()
    moved = draw.canvas.point("b")
    assert moved[0] > before[0] + 100
    assert draw.canvas.point("a") == before

    app.page.mouse.dblclick(*moved)
    app.page.get_by_label("New name").fill("<b>x</b> **y**")
    app.page.keyboard.press("Enter")
    name = "<b>x</b> **y**"
    assert draw.graph() == start.renamed({"b": name})
    assert draw.canvas.nodes()[name]["label"] == name
    assert draw.canvas.point(name) == moved

    draw.canvas.click("a")
    draw.press("Make latent")
    assert draw.graph().latents == ("a",)
    app.screenshot("draw-selected")

    (x1, y1), (x2, y2) = draw.canvas.point(name), draw.canvas.point("c")
    app.page.mouse.click((x1 + x2) / 2, (y1 + y2) / 2)
    draw.press("Reverse")
    assert set(draw.graph().edges) == {("a", name), ("c", name)}

    draw.press("↔ Edge")
    draw.connect("a", "c")
    assert draw.graph().bidirected == (("a", "c"),)
    draw.press("Move")
    draw.canvas.click(name)
    app.page.keyboard.press("Delete")
    last = Graph(latents=["a"], bidirected=[("a", "c")])
    assert draw.graph() == last

    for _ in range(6):
        app.page.keyboard.press("Control+z")
    assert draw.graph() == start
    assert draw.canvas.point("b")[0] == before[0]
    expect(app.page.get_by_role("button", name="Undo")).to_be_disabled()
    for _ in range(6):
        app.page.keyboard.press("Control+Shift+z")
    assert draw.graph() == last


def test_no_gesture_of_a_quick_burst_is_lost(app):
    draw = Drawing(app.open("draw?example=case1"))
    draw.press("▢ Measured")
    for number in range(8):
        app.page.mouse.click(*draw.spot(0.05, 0.08 + 0.12 * number))
    assert len(draw.graph().nodes) == 14


def test_text_and_files_reach_the_canvas_and_a_download_holds_them(new_app):
    app = new_app(dark=True)
    draw = Drawing(app.open("draw?example=case_a"))
    expect(app.page.get_by_text("It finds 5 of the 13 edges")).to_be_visible()
    app.settle()
    app.screenshot("draw-case-a")
    draw.type("f =~ x1 + x2 + x3\ng =~ x4 + x5 + x6")
    assert draw.graph().bidirected == (("f", "g"),)
    app.screenshot("draw-lavaan")

    draw.type("dag { a -> b -> c -> a }")
    expect(app.page.get_by_text("The graph has a cycle: a → b → c → a")).to_be_visible()
    assert "f" in draw.canvas.nodes()
    app.screenshot("draw-bad-text")

    app.page.get_by_role("button", name="Load a file").click()
    matrix = {"name": "b.csv", "mimeType": "text/csv", "buffer": b";Q 1;b\nQ 1;0;0\nb;0,7;0\n"}
    app.page.locator(".st-key-draw-file input").set_input_files(matrix)
    expect(app.page.get_by_text("Which way does this matrix point?")).to_be_visible()
    app.screenshot("draw-matrix")
    draw.press("From column to row")
    assert draw.graph() == Graph(edges=[("Q 1", "b")])
    app.screenshot("draw-loaded")

    app.page.get_by_role("button", name="Download").click()
    app.page.get_by_text("lavaan", exact=True).click()
    expect(app.page.get_by_text("lavaan cannot spell 'Q 1', so it is written 'Q_1'")).to_be_visible()
    app.screenshot("draw-download")
    with app.page.expect_download() as download:
        app.page.get_by_role("button", name="Save as lavaan").click()
    assert download.value.path().read_text(encoding="utf-8") == "# Q_1 stands for Q 1\nb ~ Q_1\nQ_1 ~~ Q_1\n"
