import json

import numpy as np
import pytest

from engine import Graph, InputError, parse_graph, simulate
from engine.formats import load_graph, write_graph
from explorer.service import Spec, codec

GRAPH = parse_graph("a -> b [beta=3]  c <- b [beta=-.2]  a -> c  a <-> d")
WEIGHTS = {("a", "b"): 3.0, ("b", "c"): -0.2}


def slopes(frame, child, *parents):
    causes = frame[list(parents)]
    return np.linalg.lstsq(causes - causes.mean(), frame[child], rcond=None)[0]


def test_weights_count_for_data_and_not_for_equality():
    plain = GRAPH.replace(weights={})
    assert (plain, hash(plain)) == (GRAPH, hash(GRAPH))
    assert not plain.same_model(GRAPH)
    assert not plain.identical(GRAPH)
    assert "weights" not in plain.to_dict()
    assert Spec(simulate, plain.bare()).key != Spec(simulate, GRAPH.bare()).key


def test_copies_keep_the_weights_of_the_edges_that_they_keep():
    packed = codec.pack(GRAPH).made()
    copies = GRAPH.bare(), GRAPH.expanded(), Graph(**json.loads(json.dumps(GRAPH.to_dict())))
    assert [copy.weights for copy in (*copies, codec.unpack(packed.root, packed.parts.get))] == [WEIGHTS] * 4
    assert GRAPH.renamed({"b": "x"}).weights == {("a", "x"): 3, ("x", "c"): -0.2}
    assert GRAPH.without(["c"]).weights == GRAPH.replace(edges=[("a", "b"), ("c", "b")]).weights == {("a", "b"): 3}


@pytest.mark.parametrize("weight", [np.nan, np.inf, "0.5", None, True, pytest.param(10**400, id="huge")])
def test_a_weight_is_a_finite_number(weight):
    with pytest.raises(InputError, match=r"weight of a → b is .* not a finite number"):
        GRAPH.replace(weights={("a", "b"): weight})


@pytest.mark.parametrize("weights", [{"ab": 1}, [1], 2])
def test_weights_go_by_edge(weights):
    with pytest.raises(InputError, match="tail and head"):
        GRAPH.replace(weights=weights)


def test_an_export_keeps_the_weights_or_says_that_it_does_not():
    graph = GRAPH.replace(weights={("a", "b"): 1e20, ("b", "c"): -1.5e-07, ("a", "c"): 0})
    for format in ("dagitty", "json"):
        export = write_graph(graph, format)
        assert (parse_graph(export.text).weights, export.notes) == (graph.weights, ())
    for format in ("lavaan", "dot", "tetrad", "svg"):
        assert "leaves out the weights of 'a → b', 'b → c' and 'a → c'" in write_graph(graph, format).notes[0]


@pytest.mark.parametrize(
    ("text", "kept", "why"),
    [
        ("a -> b  a <-> b [beta=1]", {}, "only an arrow"),
        ("a -> b [beta=big]", {}, "not a finite number"),
        ("a -> b [beta]", {}, "not a finite number"),
        ("a -> b [beta=0,5]", {}, "not a finite number"),
        ("digraph { a -> b [beta=inf] }", {}, "not a finite number"),
        ("a -> b [beta=1]  a -> b [beta=2]", {("a", "b"): 1}, "the weight 1 already"),
        ("a -> b -> c  c -- a [beta=1]", {}, "turned round"),
    ],
)
def test_a_beta_that_cannot_be_kept_is_reported(text, kept, why):
    found = load_graph(text.encode())
    assert found.graph.weights == kept
    assert why in found.losses[-1]


@pytest.mark.parametrize("kind", ["paper", "modest"])
def test_regression_recovers_given_weights_and_the_rest_is_drawn_as_before(kind):
    given, drawn = (simulate(g, 40_000, kind=kind, noise="uniform") for g in (GRAPH, GRAPH.replace(weights={})))
    assert slopes(given, "b", "a") == pytest.approx([3], abs=0.03)
    assert slopes(given, "c", "b", "a") == pytest.approx([-0.2, slopes(drawn, "c", "b", "a")[1]], abs=0.1)
    assert given[["a", "d"]].equals(drawn[["a", "d"]])


def test_weights_that_overflow_are_refused():
    with pytest.raises(InputError, match="smaller weights"):
        simulate(parse_graph("a -> b -> c [beta=1e200]"))
