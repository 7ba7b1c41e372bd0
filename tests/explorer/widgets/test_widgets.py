"""The Python half of the canvas and of the widgets' channel."""

from itertools import combinations

import pytest
from streamlit.runtime.scriptrunner import StopException

from engine import Graph
from engine.drawing.layout import layered, node_width
from explorer.widgets.canvas import EdgeStyle, Group, NodeStyle, scene, screen_places
from explorer.widgets.components import _Inbox, asset_path, style_sheet

GRAPH = Graph(edges=[("L", "a"), ("L", "b")], latents=["L"], bidirected=[("b", "a")])


def test_a_scene_has_shapes_styles_and_edges_that_only_a_style_names():
    drawn = scene(
        GRAPH,
        nodes={"a": NodeStyle(color=0, label="x" * 100)},
        edges={("a", "b"): EdgeStyle(verdict="missing"), ("a", "gone"): EdgeStyle()},
        pairs={("b", "a"): EdgeStyle(label="0.3")},
        groups=[Group(["L", "gone"]), Group(["gone"])],
    )
    nodes = {node["id"]: node for node in drawn["nodes"]}
    assert (nodes["L"]["shape"], nodes["a"]["shape"], nodes["a"]["look"]) == ("circle", "box", {"color": 0})
    assert len(nodes["a"]["label"]) == 32
    assert nodes["L"]["y"] < nodes["a"]["y"]
    edges = {(edge["from"], edge["to"], edge["twoHeaded"]): edge for edge in drawn["edges"]}
    assert set(edges) == {("L", "a", False), ("L", "b", False), ("a", "b", False), ("a", "b", True)}
    assert (edges["a", "b", False]["look"], edges["a", "b", True]["label"]) == ({"verdict": "missing"}, "0.3")
    assert [group["members"] for group in drawn["groups"]] == [["L"]]


def test_moving_a_node_moves_it_in_the_scene():
    places = {"L": (0, 0), "a": (-100, 100), "b": (100, 100)}
    first, second = (scene(GRAPH.replace(positions=places | {"L": (x, 0)})) for x in (0, 40))
    assert [node["x"] for drawn in (first, second) for node in drawn["nodes"] if node["id"] == "L"] == [0, 40]


def test_an_empty_graph_has_a_scene():
    assert scene(Graph())["nodes"] == []


def test_events_arrive_once_each_even_when_a_run_is_stopped():
    inbox, seen, stops = _Inbox(), [], [StopException()]

    def handle(event):
        if event == "b" and stops:
            raise stops.pop()
        seen.append(event)

    with pytest.raises(StopException):
        inbox.deliver([(1, "a"), (2, "b")], handle)
    assert inbox.deliver([(1, "a"), (2, "b"), (3, "c")], handle)
    assert not inbox.deliver([(3, "c")], handle)
    assert seen == ["a", "b", "c"]


def test_the_libraries_are_where_the_app_looks_for_them():
    assert asset_path("vis-network.min.js").is_file()
    assert asset_path("plotly.min.js").is_file()
    assert ".legend" in style_sheet("stepper")
    assert "@import" not in style_sheet("stepper")


def test_a_very_wide_graph_is_folded_to_fit_a_screen():
    graph = Graph(edges=[(f"F{item // 6}", f"item{item}") for item in range(120)])
    places = screen_places(graph)
    assert max(x for x, _ in places.values()) < max(x for x, _ in layered(graph).values()) / 3
    assert all(places[tail][1] < places[head][1] for tail, head in graph.edges)
    for a, b in combinations(places, 2):
        assert places[a][1] != places[b][1] or abs(places[a][0] - places[b][0]) > (node_width(a) + node_width(b)) / 2
