"""DAGitty's `graph [bb="..."]` sets the canvas, and is no node."""

import pytest

from engine import Graph, InputError, parse_graph
from engine.formats import load_graph

BOX = 'graph [bb="-3,-0.5,2,1.2"]'
BODY = 'L [latent,pos="1,2"]\nL -> {a b}\na <-> b\nc'


@pytest.mark.parametrize(
    "text",
    [
        f"dag {{\n{BOX}\n{BODY}\n}}",
        f"dag {{ {BODY} {BOX} }}",
        f'dag G {{ graph[bb="0,0,1,1"][rankdir=LR]; {BODY} }}',
        f"digraph {{\n{BOX}\n{BODY}\n}}",
        f"{BOX}\n{BODY}",
        f"{BOX}\n{{a b}} <- L\n{BODY}",
        f"dag {{ L -> {{ {BOX} a }} {BODY} }}",
        f"g <- dagitty('dag {{\n{BOX}\n{BODY}\n}}')",
    ],
)
def test_the_box_changes_nothing(text):
    found = load_graph(text.encode())
    assert (found.format, found.graph) == ("dagitty", Graph("c", ["La", "Lb"], latents="L", bidirected=["ab"]))
    assert (found.graph.positions, found.losses) == ({"L": (1, 2)}, ())
    assert not [note for note in found.notes if "bb" in note]


def test_a_box_without_a_header_is_no_header():
    assert parse_graph(f"{BOX}\n{{a b}} -> c", format="dagitty") == Graph(edges=["ac", "bc"])
    assert load_graph(f"{BOX}\n{{a b}} -> c".encode()).format == "dagitty"


def test_a_box_alone_is_an_empty_graph():
    assert parse_graph(f"dag {{\n{BOX}\n}}") == Graph()


def test_a_node_may_still_be_named_graph():
    found = parse_graph(f'dag {{ {BOX} "graph" [latent] graph -> a }}')
    assert found == Graph(edges=[("graph", "a")], latents=["graph"])


@pytest.mark.parametrize("marks", ["latent", 'pos="1,2"', 'bb="0,0,1,1", exposure'])
def test_a_nodes_marks_are_not_dropped_as_settings(marks):
    with pytest.raises(InputError, match=r"Line 2: .* put the name in quotes"):
        parse_graph(f"dag {{\ngraph [{marks}]\ngraph -> a }}")
