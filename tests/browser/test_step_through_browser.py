import re
from itertools import pairwise

import pytest
from playwright.sync_api import expect

import engine
from engine import Graph, samples
from explorer.shell import links
from explorer.shell.workspace import Workspace
from explorer.stepper.request import Request
from explorer.stepper.run import carried_out
from tests.browser.driver import Canvas

CASE2 = samples.example("case2").graph
STEPS = carried_out(Request(graph=CASE2, search={"mode": "paper"})).found.steps


def stepper(app, query="example=case2"):
    app.open(f"step_through?{query}")
    app.page.locator(".why").wait_for()
    app.settle()
    return Canvas(app, app.page.locator(".slide .surface"))


def press(app, name):
    app.page.get_by_role("button", name=name).click()


def found_edges(canvas):
    return {edge for edge, drawn in canvas.edges().items() if not drawn["look"].get("leak")}


def expect_step(app, index):
    expect(app.page.locator(".slide")).to_have_attribute("data-index", str(index))


def test_walk_case2_to_the_end_and_back(app):
    canvas, places = stepper(app), {}
    canvas.surface.evaluate("surface => { surface.first = true }")
    walk = [*(("Next", index) for index in range(1, len(STEPS))), *(("Back", i) for i in range(len(STEPS) - 2, -1, -1))]
    for button, index in walk:
        step = STEPS[index]
        press(app, button)
        expect_step(app, index)
        expect(app.page.locator(".why")).to_have_text(step.why)
        nodes = {name: node for name, node in canvas.nodes().items() if not node["look"].get("ghost")}
        assert (set(nodes), found_edges(canvas)) == (set(step.graph.nodes), set(step.graph.edges))
        active = {name for unit in step.active_after for name in unit.members}
        assert {name for name, node in nodes.items() if node["look"].get("active")} == active
        assert {name for name, node in nodes.items() if node["look"].get("changed")} == step.changed_nodes
        for name in ("X1", "X8", *step.graph.latents):
            point = canvas.point(name)
            assert point == pytest.approx(places.setdefault(name, point), abs=1)
        for part in (".player", ".slide header", ".slide figure", ".slide aside > :last-child"):
            expect(app.page.locator(part)).to_be_in_viewport(ratio=1)
        app.screenshot(f"case2-{index:02}")
    assert STEPS[-1].graph == CASE2
    assert canvas.surface.evaluate("surface => surface.first"), "the canvas was mounted afresh"
    assert app.page.get_by_test_id("stMain").evaluate("main => main.scrollHeight <= main.clientHeight")


def test_it_opens_simply_and_shows_more_when_asked(app):
    stepper(app, "")
    press(app, "Next")
    expect(app.page.locator(".scatter canvas")).to_be_in_viewport(ratio=1)
    assert app.page.locator(".stepper :is(.player, aside, .tools) button:visible").all_inner_texts() == [
        "‹ Back",
        "Next ›",
    ]
    press(app, "Show more")
    for tool, part in (("Pseudocode", ".listing"), ("Rivals", "button.test"), ("Overrule", ".overrule")):
        expect(app.page.locator(part)).to_have_count(0)
        app.page.get_by_test_id("stPopoverBody").get_by_text(tool, exact=True).click()
        expect(app.page.locator(part).first).to_be_attached()
    expect(app.page).to_have_url(re.compile("show=code,rivals,overrule"))


def test_jumps_slider_keys_and_play(app):
    stepper(app, "example=case2&show=timeline")
    app.page.get_by_title("Jump to Phase II, Iteration 1").click()
    expect_step(app, [step.phase for step in STEPS].index("II"))
    press(app, "Iteration 2")
    expect_step(app, second := [step.iteration for step in STEPS].index(2))
    for _ in range(4):
        app.page.keyboard.press("ArrowLeft")
    expect_step(app, second - 4)
    app.page.get_by_label("Step", exact=True).fill(str(len(STEPS) - 3))
    expect_step(app, len(STEPS) - 3)
    press(app, "1×")
    press(app, "2×")
    press(app, "Play")
    expect_step(app, len(STEPS) - 1)
    expect(app.page.get_by_role("button", name="Replay")).to_be_visible()


def test_samples_show_their_evidence_and_their_first_mistake(new_app):
    app = new_app(dark=True)
    found = carried_out(Request(graph=CASE2, sampling={"rows": 300}, search={"mode": "paper"})).found
    first = engine.polingam.first_mistake(found, CASE2)
    canvas = stepper(app, "example=case2&source=samples&rows=300&step=99&show=rivals")
    assert not any("verdict" in edge["look"] for edge in canvas.edges().values())
    press(app, "Compare with the true graph")
    expect(app.page.locator(".score")).to_contain_text(f"F1 {engine.compare(found.graph, CASE2).f1:.2f}")
    press(app, "Jump to the first mistake")
    expect_step(app, first)
    expect(app.page.locator(".mark")).to_contain_text("The first mistake")
    expect(app.page.locator(".scatter canvas")).to_be_in_viewport(ratio=1)
    app.screenshot("samples-dark")
    app.page.locator(".tests button").last.click()
    tagged = {name for name, node in canvas.nodes().items() if "Y" in node["look"].get("badge", "")}
    assert tagged == set(found.steps[first].rivals[-1].test.y)


def test_predicting_marks_the_answer(app):
    index = [step.action for step in STEPS].index("cluster")
    canvas = stepper(app, f"example=case2&predict=1&step={index}")
    expect(app.page.get_by_role("button", name="Next")).to_be_disabled()
    assert not found_edges(canvas)
    press(app, STEPS[index].tests[0].statement.text)
    expect(app.page.locator(".mark")).to_contain_text("Right")
    assert set(canvas.edges()) == STEPS[index].changed_edges
    press(app, "Next")
    press(app, "None of these")
    expect(app.page.locator(".mark")).to_contain_text("Not so")
    expect(app.page.locator(".tally")).to_have_text("1 of 2 right")


def test_an_upload_is_searched(app):
    stepper(app, "source=table&show=timeline")
    frame = engine.simulate(Graph(edges=[("rain", "mud"), ("mud", "slips")]), 2000)
    press(app, "Upload")
    file = {"name": "mine.csv", "mimeType": "text/csv", "buffer": frame.to_csv(index=False).encode()}
    app.page.locator("input[type=file]").set_input_files(file)
    expect(app.page.locator(".active .chip")).to_have_text(["mud", "rain", "slips"])
    app.page.keyboard.press("Escape")
    press(app, "done")
    expect(app.page.locator(".phase")).to_have_text("Result")
    assert set(Canvas(app, app.page.locator(".surface")).edges()) == {("rain", "mud"), ("mud", "slips")}


def test_odd_names_stay_text_here_and_in_the_offline_slide_show(app, tmp_path):
    names = ["<b>x</b>", "**a**", 'a"b', "=1+1", "__proto__"]
    graph = Graph(edges=pairwise(names))
    steps = engine.discover_with_oracle(graph, mode="paper").steps
    canvas = stepper(app, links.query(Workspace(graph=graph)))
    assert {node["label"] for node in canvas.nodes().values()} == set(names)
    press(app, "Export")
    with app.page.expect_download() as download:
        press(app, "Save as a slide show")
    download.value.save_as(tmp_path / "steps.html")

    app.context.route(re.compile("^http"), lambda route: route.abort())
    app.page.goto((tmp_path / "steps.html").as_uri())
    expect(app.page.locator(".active .chip")).to_have_count(len(names))
    assert set(app.page.locator(".active .chip").all_inner_texts()) == set(names)
    for step in steps[1:]:
        press(app, "Next")
        expect(app.page.locator(".why")).to_have_text(step.why)
    assert set(canvas.edges()) == set(graph.edges)
    app.screenshot("slide-show")
    app.page.reload()
    expect_step(app, len(steps) - 1)
    assert len(re.findall(rb"/Type /Page\b", app.page.pdf(prefer_css_page_size=True))) == len(steps)


def test_a_change_made_while_the_scripts_load_is_drawn(app):
    held = []
    app.page.route("**/vis-network.min.js", lambda route: held.append(route))
    with app.page.expect_request("**/vis-network.min.js"):
        app.page.goto(f"{app.url}/step_through")
    press(app, "Show more")
    app.page.get_by_text("The true graph").click()
    expect(app.page).to_have_url(re.compile("truth=true"))
    held[0].continue_()
    app.settle()
    expect(app.page.locator(".score")).to_contain_text("F1 1.00")


def test_a_move_is_made_against_the_tests_beside_a_pinned_run_and_undone(app):
    canvas = stepper(app, "example=case2&show=moves,pin")
    press(app, "Pin this run")
    expect(app.page.locator(".beside .surface")).to_be_visible()
    app.settle()
    canvas = Canvas(app, canvas.surface.first)
    canvas.click("X8")
    canvas.click("X7")
    expect(app.page.locator(".move .mark")).to_contain_text("Not true, and the tests are against it")
    press(app, "Apply it anyway")
    expect(app.page.locator(".why")).to_contain_text("Your move, against the tests")
    press(app, "Undo my changes")
    expect(app.page.locator(".why")).to_have_text(STEPS[1].why)


def test_a_latent_is_renamed_in_place_and_the_picture_saved(app):
    canvas = stepper(app, "example=case2&step=99")
    app.page.mouse.dblclick(*canvas.point("L1"))
    app.page.get_by_label("New name for L1").fill("Mood")
    app.page.keyboard.press("Enter")
    expect(app.page.locator(".result")).to_contain_text("Mood")
    app.settle()
    app.page.locator(".saving summary").click()
    with app.page.expect_download() as download:
        press(app, "TikZ")
    assert "{Mood}" in download.value.path().read_text(encoding="utf-8")


def test_a_chart_is_saved_as_a_pdf(app):
    app.open("learn_auxiliaries?learn_auxiliaries.stop=collider")
    app.page.locator(".chart + .saving summary").first.click()
    with app.page.expect_download() as download:
        press(app, "PDF")
    assert download.value.path().read_bytes().startswith(b"%PDF")
