import pytest

from engine import InputError, parse_graph, samples
from engine.polingam import identifiability
from explorer.draw.editor import Editor
from explorer.draw.edits import edited, retyped
from explorer.draw.verdict import ask_oracle
from explorer.shell.workspace import Workspace

GRAPH = parse_graph('a [pos="0,0"] b [pos="0,100"] c [pos="100,100"]  a -> b -> c  a -> c  a <-> b')


@pytest.mark.parametrize(
    ("event", "message"),
    [
        ({"type": "connect", "nodes": ["c", "b"], "twoHeaded": False}, "cycle: c → b → c"),
        ({"type": "reverse", "nodes": ["a", "c"]}, "cycle: c → a → b → c"),
        ({"type": "rename", "nodes": ["a"], "name": "b"}, "Two nodes would be named 'b'"),
        ({"type": "rename", "nodes": ["a"], "name": "  "}, "empty name"),
    ],
)
def test_refused_gestures(event, message):
    with pytest.raises(InputError, match=message):
        edited(GRAPH, event)


def test_deleting_one_kind_of_edge_leaves_the_other():
    no_pair = edited(GRAPH, {"type": "delete", "nodes": ["a", "b"], "twoHeaded": True})
    no_arrow = edited(GRAPH, {"type": "delete", "nodes": ["a", "b"], "twoHeaded": False})
    assert no_pair == parse_graph("a -> b -> c  a -> c")
    assert no_arrow == parse_graph("b -> c  a -> c  a <-> b")


def test_a_gesture_on_a_deleted_node_does_not_bring_it_back():
    assert edited(GRAPH, {"type": "connect", "nodes": ["a", "gone"], "twoHeaded": False}) is GRAPH


def test_typing_keeps_places_even_through_a_renaming():
    graph = retyped(GRAPH, parse_graph("z -> c  a -> z"))
    assert (graph.nodes, graph.positions) == (("a", "z", "c"), {"a": (0, 0), "z": (0, 100), "c": (100, 100)})
    assert retyped(GRAPH, parse_graph("x -> y")).positions == {}


def test_undo_returns_to_the_example_and_a_new_edit_ends_redo():
    current = Workspace()
    state = Editor(current, (current.graph, current.example, current.graph_id))
    state.handle({"type": "delete", "nodes": ["X1"]})
    assert (current.example, "X1" in state.text) == (None, False)
    state.handle({"type": "undo"})
    assert (current.example, current.graph) == ("case2", samples.example("case2").graph)
    state.handle({"type": "toggle", "nodes": ["X1"]})
    state.handle({"type": "redo"})
    assert "X1" in current.graph.latents


@pytest.mark.parametrize(
    ("name", "condition", "lost", "edges_found"),
    [("case_a", "a", ("L1",), 5), ("case_b", "a", ("L1", "L2"), 5), ("case_c", "b", (), 19)],
)
def test_appendix_b_cases_lose_what_the_paper_says_and_invent_nothing(name, condition, lost, edges_found):
    graph = samples.example(name).graph
    assert all(f"(condition {condition})" in problem for problem in identifiability(graph).problems or [""])
    outcome = ask_oracle(graph)
    assert (outcome.lost, len(outcome.right), outcome.extra, outcome.invented) == (lost, edges_found, (), ())
    assert not outcome.exact


def test_there_is_one_cause_and_a_second_press_takes_a_mark_off():
    graph = GRAPH
    for name, mark in (("a", "exposure"), ("b", "exposure"), ("a", "adjusted"), ("c", "adjusted"), ("a", "adjusted")):
        graph = edited(graph, {"type": "mark", "nodes": [name], "mark": mark})
    assert graph.marks == {"b": "exposure", "c": "adjusted"}


def test_weights_follow_edits_and_undo_into_the_text():
    graph = parse_graph("a -> b [beta=2]  b -> c [beta=3]")
    editor = Editor(Workspace(graph), (graph, None, ""))
    editor.handle({"type": "rename", "nodes": ["a"], "name": "x"})
    editor.handle({"type": "reverse", "nodes": ["b", "c"]})
    assert parse_graph(editor.text).weights == {("x", "b"): 2, ("c", "b"): 3}
    editor.change(editor.present[0].replace(weights={}))
    assert "beta" not in editor.text
    editor.handle({"type": "undo"})
    assert "x -> b [beta=2]" in editor.text
