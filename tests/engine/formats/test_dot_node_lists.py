"""DOT's `a, b` stands for each of its nodes, at an edge's ends and before attributes."""

import pytest

from engine import Graph, InputError, parse_graph
from engine.formats import load_graph


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("a, b -> c", Graph(edges=["ac", "bc"])),
        ("a -> b,c", Graph(edges=["ab", "ac"])),
        ("a, b -> c, d -> e", Graph(edges=["ac", "ad", "bc", "bd", "ce", "de"])),
        ("x, a, s, e -> y", Graph(edges=["xy", "ay", "sy", "ey"])),
        ("a, b c -> d, e f", Graph("abf", ["cd", "ce"])),
        ("a, b -> {c, d}", Graph(edges=["ac", "ad", "bc", "bd"])),
        ("a -> b, c [dir=both, color=red]", Graph(bidirected=["ab", "ac"])),
        ("a -> c; a, b [shape=oval, latent=true]", Graph(edges=["ac"], latents="ab")),
        ("a; node [latent=true]; a, b -> c", Graph(edges=["ac", "bc"], latents="bc")),
        ("a:n, b:p:sw, c:e -> d:w", Graph(edges=["ad", "bd", "cd"])),
        ("a /* x, y */ , // z, [\n b -> c", Graph(edges=["ac", "bc"])),
        ('"a, b", "c" + "]", <d> -> e', Graph(edges=[("a, b", "e"), ("c]", "e"), "de"])),
        ("1, 2 -> 0", Graph(edges=["10", "20"])),
        ('rankdir=LR a, b -> c [label="], x", color=red]', Graph(edges=["ac", "bc"])),
        ("a, nodes [shape=box]", Graph(["a", "nodes"])),
    ],
)
def test_a_list_stands_for_each_of_its_nodes(body, expected):
    found = load_graph(f"digraph {{ {body} }}".encode())
    assert (found.format, found.graph) == ("dot", expected)


@pytest.mark.parametrize("statement", ["c, -> d", "c -> d,", "c,, d", "c, size=3", "size=3, c", "c, {d} -> e"])
def test_a_stray_comma_is_refused_by_its_line(statement):
    with pytest.raises(InputError, match="Line 4: The DOT statement"):
        parse_graph(f"digraph {{\na, /*\n*/ b;\n{statement};\n}}")


def test_lists_count_towards_the_limit_on_edges():
    tails, heads = (",".join(f"{letter}{number}" for number in range(480)) for letter in "ab")
    with pytest.raises(InputError, match="10,000 edges"):
        parse_graph(f"digraph {{ {tails} -> {heads} }}")


@pytest.mark.parametrize("marks", ["u", 'pos="1,2", u', "exposure, latent"])
def test_dagittys_marks_still_tell_it_from_dot(marks):
    found = load_graph(f"digraph {{ a [{marks}] a -> b }}".encode())
    assert (found.format, found.graph) == ("dagitty", Graph(edges=["ab"], latents="a"))
