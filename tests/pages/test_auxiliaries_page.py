import re

import pytest

from engine import Graph, samples
from explorer.auxiliaries import marks
from explorer.shell.workspace import Workspace
from explorer.text import plain

VIEWS = ("choose", "ball", "paths")


def on(graph, view="choose", auxiliaries=None, **settings):
    workspace = Workspace(graph, auxiliaries=auxiliaries)
    workspace.settings = {f"aux.{name}": value for name, value in {"view": view, **settings}.items()}
    return workspace


FIG_1C = samples.example("crl_fig1c").graph


def test_a_fresh_tab_opens_on_the_best_choice_for_the_collider_example(open_page):
    page = open_page("auxiliaries")
    assert page.session_state["workspace"].example == "crl_fig1c"
    assert page.success[0].value == plain("This is the best choice.")
    assert {example.title for example in samples.examples("crl")} == set(page.selectbox[0].options)


def badges(page):
    return set(re.findall(r'"badge": "(\w+)"', page.get("bidi_component")[0].proto.json))


@pytest.mark.parametrize("view", VIEWS)
def test_a_hidden_answer_is_nowhere_on_the_page_until_it_is_shown(open_page, view):
    workspace = on(FIG_1C, view)
    workspace.load_example("crl_fig1c")
    marks.choose(workspace, ["z4"])
    page = open_page("auxiliaries", workspace)
    page.toggle[0].set_value(True).run()
    assert badges(page) == set()
    assert not page.success
    assert page.selectbox[0].options[1:] == [f"Example {number}" for number in range(1, 7)]
    assert page.caption[0].value == "Work it out from the graph."
    page.toggle[0].set_value(False).run()
    assert badges(page) == {"aux", "G1", "G2"}


def test_with_the_answer_hidden_a_click_marks_that_node_alone(open_page):
    workspace = on(FIG_1C, hide=True)
    marks.cycle(workspace, "z2")
    assert (workspace.auxiliaries, badges(open_page("auxiliaries", workspace))) == (("z2",), {"aux"})


@pytest.mark.parametrize(("latents", "cure"), [((), "as unobserved"), (("a", "b"), "as observed")])
def test_a_graph_without_both_kinds_of_source_is_told_what_to_mark(open_page, latents, cure):
    page = open_page("auxiliaries", on(Graph(edges=[("a", "b")], latents=latents)))
    assert f"Mark at least one node {cure}" in page.error[0].value
    assert page.button[0].disabled


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize(
    ("graph", "auxiliaries"),
    [
        (Graph(), None),
        (Graph(["a"]), ("a",)),
        (Graph(latents=["a"]), None),
        (Graph(["u"], latents=["a", "b"], bidirected=[("a", "b")]), ()),
    ],
)
def test_every_view_has_something_to_say_on_a_degenerate_graph(open_page, graph, auxiliaries, view):
    page = open_page("auxiliaries", on(graph, view, auxiliaries))
    assert [*page.info, *page.error, *page.warning, *page.success]


def test_the_ball_shows_the_rule_of_its_move(open_page):
    page = open_page("auxiliaries", on(FIG_1C, "ball", ("z2", "z4"), step=2))
    assert "bounces back up to z1 and z3" in page.info[0].value
    assert any("**▶ Given, ball from a parent" in block.value for block in page.markdown)


def test_changing_what_is_given_changes_the_paths(open_page):
    page = open_page("auxiliaries", on(FIG_1C, "paths"))
    assert "z1 and z3 are independent" in page.success[0].value
    assert len(page.radio[0].options) == 2
    page.button_group(key="aux.given").set_value(["z2", "z4"]).run()
    assert "z1 and z3 are dependent" in page.warning[0].value
    assert page.radio[0].options == ["z1 → z2 ← z3"]


def test_names_stay_text(open_page):
    graph = Graph(edges=[("a", "**m**"), ("b", "**m**")], latents=["a", "b"])
    page = open_page("auxiliaries", on(graph, auxiliaries=()))
    assert plain("**m**") in page.warning[0].value
    assert "Using no auxiliary would do better" in page.info[0].value
