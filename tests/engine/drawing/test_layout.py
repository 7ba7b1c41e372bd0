import itertools

import numpy as np
import pytest

from engine import Graph, parse_graph, samples
from engine.drawing.layout import NODE_HEIGHT, layered, node_width, placed


def overlapping(points):
    return [
        (a, b)
        for (a, (ax, ay)), (b, (bx, by)) in itertools.combinations(points.items(), 2)
        if abs(ax - bx) < (node_width(a) + node_width(b)) / 2 and abs(ay - by) < NODE_HEIGHT
    ]


@pytest.mark.parametrize("example", samples.examples(), ids=lambda example: example.name)
def test_causes_stand_above_effects_and_nodes_apart(example):
    points = layered(example.graph)
    assert all(points[tail][1] < points[head][1] for tail, head in example.graph.edges)
    assert not overlapping(points)


def test_a_long_edge_passes_beside_the_node_that_it_skips():
    points = {name: np.array(point) for name, point in layered(parse_graph("a -> b -> c  a -> c")).items()}
    assert abs((points["a"] + points["c"]) / 2 - points["b"])[0] > node_width("b") / 2


def test_pixels_are_kept_and_a_new_node_finds_a_free_spot():
    given = {"L": (0, 0), "a": (0, 100), "b": (70, 100)}
    points = placed(Graph(edges=[("L", "a"), ("L", "b"), ("L", "a long name")], positions=given))
    assert {name: points[name] for name in given} == given
    assert points["a long name"][1] == 100
    assert not overlapping(points)


def test_dagittys_small_units_are_scaled_up_in_the_same_arrangement():
    points = placed(parse_graph('dag { Exposure [pos="0.1,0.2"] Outcome [pos="0.4,0.2"] Z [pos="0.25,0.1"] }'))
    assert points["Exposure"][0] < points["Z"][0] < points["Outcome"][0]
    assert points["Z"][1] < points["Exposure"][1] == points["Outcome"][1]
    assert not overlapping(points)
