"""Any graph, written in a text format and read again, is the same graph."""

import itertools

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from engine import Graph
from engine.formats import limits, load_graph, write_graph

WORDS = [
    *("dag", "graph", "digraph", "subgraph", "strict", "node", "edge", "Node", "latent", "bb", "u", "label", "pos"),
    *("NA", "if", "c", "start", "group", "level", "efa", "v_1", "1", "0", "1e5", "-1", "1.", "n1", "pd", "dd"),
    *("Graph Nodes:", "Graph Edges:", "Latent Nodes:", "Undetermined:", "direction undetermined"),
    *("->", "<-", "<->", "--", "-->", "o-o", "=~", "~~", "//", "/*", "*/", "```", "'''", "&lt;", "\\N", "\\n"),
    *("m <- '", "library(", "sem(", "> ", "R>", "dag {", "é", "e\u0301", "身高", "हिंदी", "😀", "\u212b", "ǅ"),
]
SIGNS = " \t\n\r\0\x1a\x85\xa0\u2028\u200b\ufeff\u0301\"'`\\{}[]()<>;:,=+-*~#!%&@|._→“”„‘’˜∼−"
pieces = st.sampled_from(WORDS) | st.sampled_from(SIGNS) | st.sampled_from("ab_") | st.characters(exclude_categories=())
names = st.one_of(
    st.sampled_from(WORDS),
    st.lists(pieces, min_size=1, max_size=4).map("".join),
    st.builds(lambda name: (name * limits.NAME_LENGTH)[: limits.NAME_LENGTH], pieces),
).filter(str.strip)


@st.composite
def graphs(draw):
    """A graph, and those of its edges that are undetermined."""

    def some(items):
        return draw(st.lists(st.sampled_from(items), unique=True, max_size=6)) if items else []

    nodes = draw(st.lists(names, unique=True, max_size=6))
    pairs = list(itertools.combinations(draw(st.permutations(nodes)), 2))
    edges = some(pairs)
    return Graph(nodes, edges, latents=some(nodes), bidirected=some(pairs)), some(edges)


@pytest.mark.parametrize("format", ["dagitty", "lavaan", "dot", "tetrad", "json"])
@given(graphs())
@example((Graph(), []))
@example((Graph(["```"]), []))
@example((Graph(["\0", "\x7f", "_", "\ud800"], [("é", "e\u0301")]), [("é", "e\u0301")]))
@example((Graph(["." * limits.NAME_LENGTH, "a" * 300, "a" * 301]), []))
def test_a_written_graph_reads_back_the_same(format, drawn):
    graph, undetermined = drawn
    export = write_graph(graph, format, undetermined=undetermined)
    found, new = load_graph(export.data), export.renamed
    assert (found.format, found.graph) == (format, graph.renamed(new))
    assert set(found.undetermined) == {(new.get(a, a), new.get(b, b)) for a, b in undetermined}


@pytest.mark.parametrize("format", ["dagitty", "dot", "tetrad", "json"])
def test_only_what_no_reader_takes_is_renamed(format):
    longest = "a" * limits.NAME_LENGTH
    renamed = write_graph(Graph(["é", "e\u0301", "\0", "身高", longest, longest + "b"]), format).renamed
    assert renamed == {"e\u0301": "é_2", "\0": "_", longest + "b": longest[:-10] + "_2"}
