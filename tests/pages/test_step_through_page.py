import json

import pandas as pd
import pytest

import engine
from engine import Graph, samples
from engine.teaching.storyboard import with_true_names
from explorer.shell.workspace import Workspace
from explorer.study import StudyTable
from tests.explorer.study.test_study import survey
from tests.pages.exploring import on_table, words_on


def searched(page):
    assert page.session_state["jobs"]["stepper"].wait(120)
    assert not page.run().exception
    return page


def current_slide(page):
    (widget,) = searched(page).get("bidi_component")
    data = json.loads(widget.proto.json)["data"]
    return data["slides"][str(data["index"])]


def test_a_simulation_past_the_budget_is_refused_before_it_is_drawn(open_page, monkeypatch):
    monkeypatch.delattr("explorer.stepper.run.simulate")
    wide = Graph(edges=[("L", f"x{number}") for number in range(900)], latents="L")
    page = open_page("step_through", Workspace(wide, settings={"source": "samples", "rows": 200_000}))
    assert "the limit for a job is" in page.error[0].value


def test_it_opens_on_the_published_algorithm_and_rows_unless_a_link_names_a_graph(open_page):
    assert current_slide(open_page("step_through", Workspace(chosen=True)))["summary"] == "As published · exact tests"
    shown = current_slide(open_page("step_through"))
    assert (shown["index"], shown["summary"].split(",")[0]) == (0, "As published · 5")
    assert shown["intro"] == samples.example("exam_week").teaches
    assert engine.discover_with_oracle(samples.example("exam_week").graph, mode="paper").steps[1].action == "leaf"


def test_the_settings_reach_the_search(open_page):
    settings = {"source": "samples", "rows": "800", "noise": "laplace", "seed": "4", "alpha": "0.02", "step": "999"}
    page = open_page("step_through", Workspace(settings=settings, chosen=True))
    frame = engine.simulate(samples.example("case2").graph, 800, noise="laplace", seed=4)
    expected = engine.discover(frame, mode="paper", alpha=0.02)
    shown = current_slide(page)
    named = with_true_names(expected, samples.example("case2").graph)
    assert {(edge["from"], edge["to"]) for edge in shown["scene"]["edges"]} == set(named.graph.edges)
    assert page.session_state["workspace"].settings["step"] == shown["index"] == len(expected.steps) - 1


def test_the_result_stays_on_show_when_a_setting_changes_and_another_graph_starts_over(open_page):
    page = searched(open_page("step_through", Workspace(settings={"source": "samples", "step": 999})))
    page.session_state["stepper.settings"] = True
    page.run().segmented_control("setting.mode").set_value("best").run()
    shown = current_slide(page)
    assert (shown["phase"], shown["summary"].split(" · ")[0]) == ("Result", "Best estimate")
    page.selectbox("stepper.example").set_value("case1").run()
    assert current_slide(page)["index"] == 0


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Workspace(graph=Graph()), "The graph is empty"),
        (lambda: Workspace(graph=Graph(latents=["L"])), "no measured node"),
        (
            lambda: on_table(
                StudyTable(name="t", frame=pd.DataFrame({"a": range(99), "flat": 1.0}), columns=("a", "flat")),
                settings={"source": "table"},
            ),
            "flat",
        ),
    ],
)
def test_unusable_input_is_explained_and_the_controls_stay(open_page, make, words):
    page = searched(open_page("step_through", make()))
    assert words in page.error[0].value
    assert page.selectbox[0].value is not None


def test_a_dial_and_a_pinned_run_come_from_a_link(open_page):
    settings = {"dial": "confound", "dial_at": "X2,X5", "pinned": '{"source": "exact"}', "step": "99"}
    page = open_page("step_through", Workspace(settings=settings, chosen=True))
    assert page.session_state["jobs"]["stepper.pinned"].wait(120)
    shown = current_slide(page)
    assert ("X2 and X5 confounded" in shown["summary"], "confounded" in shown["beside"]["summary"]) == (True, False)
    assert shown["beside"]["parting"] == 2


def test_moves_that_fit_no_column_are_reported(open_page):
    assert "do not fit" in open_page("step_through", Workspace(settings={"moves": "0.leaf.99"})).error[0].value


def test_a_surveys_long_questions_have_their_short_names(open_page):
    page = searched(open_page("step_through", on_table(survey(), settings={"source": "table"})))
    assert "I slept well" in words_on(page)
    assert "Thinking of last week" not in words_on(page)
