import io
from pathlib import Path

import networkx as nx
import pytest

from engine import Graph, InputError, parse_graph, read_graph
from engine.formats import ChoiceNeeded, limits, load_graph


def graph(edges="", latents="", pairs="", lone=""):
    """A graph built without any reader: graph("a>b b>c", latents="a", pairs="a~c")."""
    return Graph(
        lone.split(),
        [edge.split(">") for edge in edges.split()],
        latents=latents.split(),
        bidirected=[pair.split("~") for pair in pairs.split()],
    )


READS = {
    "dagitty": [
        ("dag { a -> b <- c }", graph("a>b c>b")),
        ("a->b;b->c", graph("a>b b>c")),
        ("dag G { x -> {a -> b} }", graph("x>a x>b a>b")),
        ("dag{{p [latent]} -> {a b} q}", graph("p>a p>b", "p", lone="q")),
        ('dag { bb="0,0,1,1" a [u] b [exposure,pos="1,2"] a -> b [pos="3,3"] a <-> b }', graph("a>b", "a", "a~b")),
        ("dag { self-esteem -> IL-6->x }", graph("self-esteem>IL-6 IL-6>x")),
        ("dag { Größe -> 身高 → हिंदी }", graph("Größe>身高 身高>हिंदी")),
        ("dag { e\u0301 -> a  \u00e9 -> b }", graph("é>a é>b")),
        ('# why\ndag { "a\\"b" -> "x~y" // so\n /* c -> d */ }', graph('a"b>x~y')),
        ("dag { “a b” -> c }", Graph(edges=[("a b", "c")])),
        ("dag { graph -> dag }", graph("graph>dag")),
        ("digraph { L [latent] a <- L -> b }", graph("L>a L>b", "L")),
        ("library(dagitty)\ng <- dagitty('dag { a -> \"b\" }')\nplot(g)", graph("a>b")),
        ("```r\ndag { a -> b }\n```", graph("a>b")),
        ("a\n{b c} -> d", graph("b>d c>d", lone="a")),
        ("dag {}", Graph()),
    ],
    "dagitty-old": [
        (
            "a E @0,1\nb%20c U\nd 1\n\na b%20c @1,1 d\nd a",
            Graph([], [("a", "b c")], latents=["b c"], bidirected=["ad"]),
        ),
        ("a 1\nb 1\nc O\n\n0 1 0\n0 0 0\n1 1 0\n", graph("a>b c>a c>b")),
    ],
    "lavaan": [
        ("f =~ a + b\ng =~ c + d", graph("f>a f>b g>c g>d", "f g", "f~g")),
        ("f =~ a + b; g =~ c + d; f ~~ 0*g", graph("f>a f>b g>c g>d", "f g")),
        ("f =~ a; g =~ b; h =~ c; h ~ f", graph("f>a g>b h>c f>h", "f g h", "f~g")),
        ("f =~ a; g =~ b; h =~ f + g", graph("f>a g>b h>f h>g", "f g h")),
        ("y + z ~ a +\n # note\n b\n + c ! note", graph("a>y b>y c>y a>z b>z c>z")),
        ('f =~ NA*a + start(0)*b + equal("f=~a")*c + -1e+3*d + c(0, 1)*e + 0?g', graph("f>a f>b f>c f>d f>e f>g", "f")),
        ("f =~ 0*a + 0.0*b + c(0, 0)*c + d", graph("f>d", "f", lone="a b c")),
        ("a ~~ a + b; a ~ 1; b | t1 + t2; b ~*~ b; k := 2*m; m > 0; m == n", graph(pairs="a~b")),
        ("c <~ 1*a + b", graph("a>c b>c", "c")),
        ('efa("e")*f + efa("e")*g =~ a', graph("f>a g>a", "f g", "f~g")),
        ("model <- '\n 能力 =~ 数学 + `x-1`\n'\nfit <- cfa(model)", graph("能力>数学 能力>x-1", "能力")),
    ],
    "tetrad": [
        ("Graph Nodes:\n(L);a-1;[S]\n\nGraph Edges:\n1. L --> a-1\n2. S <-> L", graph("L>a-1", "L", "L~S")),
        ("Graph Nodes:\na b\nc\n\nGraph Edges:\n1. a <-- b dd nl", graph("b>a", lone="c")),
        ("Graph Nodes:\na,b\nGraph Edges:\n1. a --> b [a <-- b pd]:0.2;[no edge]:0.1 pd nl", graph("a>b")),
        ("Graph Nodes:\na;b\n\nGraph Edges:\n\nGraph Attributes:\nScore: -1", graph(lone="a b")),
        ("Graph Nodes:\nmy a;my b\n\nGraph Edges:\n1. my a --> my b", Graph(edges=[("my a", "my b")])),
    ],
    "dot": [
        ("digraph G { rankdir=LR; node [shape=box; color=red]; a -> b -> c [label=2] }", graph("a>b b>c")),
        ("strict digraph { subgraph cluster_0 { a:n -> {b c} } /* x -> y */ }", graph("a>b a>c")),
        ('digraph { "[\'L1\']" -> "a:b"; x [label=<<b>y -- z</b>>] }', graph("['L1']>a:b", lone="x")),
        ("digraph { mode [shape=box] }", graph(lone="mode")),
        ("digraph { a-b -> हिंदी; nodes -> subgraphs }", graph("a-b>हिंदी nodes>subgraphs")),
        ("digraph { a -> b [dir=both, arrowtail=none, arrowhead=normal]; a -> c [dir=back] }", graph("a>b c>a")),
        ("digraph { a -> b; edge [dir=both]; b -> c; c -> d [style=invis] }", graph("a>b", pairs="b~c", lone="d")),
        ('digraph { 0 [label=age]; 1 [label="pay"]; 0 -> 1 }', graph("age>pay")),
        ('digraph { u [observed="no", label="Unseen"]; u -> a }', graph("u>a", "u")),
    ],
    "edge list": [
        ("source,target\na,b\nb,c", graph("a>b b>c")),
        ("My edges\n\n;To;From;weight\n1;b;a;0,5\n2;c;a;0", graph("a>b", lone="c")),
        ("a,b\nb,c\n", graph("a>b b>c")),
        ("1 2\n2 3\n", graph("1>2 2>3")),
        ("a,<->,b\nc,->,d", graph("c>d", pairs="a~b")),
    ],
    "json": [('{"latents": ["L1"], "edges": [["L1", "a"]]}', graph("L1>a", "L1"))],
}


@pytest.mark.parametrize(("format", "text", "expected"), [(f, *case) for f, cases in READS.items() for case in cases])
def test_each_format_is_detected_and_read(format, text, expected):
    found = load_graph(text.encode())
    assert (found.format, found.graph) == (format, expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no graph here"),
        ("hello world", "does not look like a graph"),
        ("x,y\n0.5,1.5\n0.25,2.5\n3.5,1.0", "does not look like a graph"),
        ("dag { a -> b -> c -> a }", "cycle: a → b → c → a"),
        ("dag {\na -> a }", "Line 2: 'a' has an edge to itself"),
        ("pdag {\n\na -- a }", "Line 3: 'a' has an edge to itself"),
        ("pdag { a -> b -> a  b -- c }", "cycle"),
        ("pag { a @-> b }", "circle mark"),
        ("dag { a -> b", "close the '{' of line 1"),
        ("diagraph { a -> b; }", "'diagraph' is no keyword. Write digraph."),
        ("dga G\n{ a -> b }", "Write dag."),
        ("strict digrph { a -> b }", "Write digraph."),
        ("model { a -> b }", "Begin with dag"),
        ("dag { latent L; L -> a }", "Write L [latent]"),
        ("digraph a -> b", "in braces"),
        ("digraph {\nndoe [shape=box]; a -> b }", "Line 2: 'ndoe' is no keyword. Write node"),
        ("digraph { subgraf cluster_0 { a -> b } }", "Write subgraph"),
        ("Graph Node:\na;b\n\nGraph Edges:\n1. a --> b", "begins with the line 'Graph Nodes:'"),
        ("ab := a*b", "does not look like a graph"),
        ("m <- '\n# f =~ a + b\n'", "does not look like a graph"),
        ("dag { // a -> b\n}", "Nothing in"),
        ("{ }", "Nothing in"),
        ("library(lavaan)\nfit <- cfa(m, d)", "no whole model"),
        ("m <- 'f =~ a + b", "quote is closed"),
        ("m <- paste('f =~ a +', more)", "from parts"),
        ("graph [ node [ id 0 ] node [ id 1 ] edge [ source 0 target 1 ] ]", "directed 1"),
        ("graph [ directed 1 node [ id 0 ] edge [ source 0 target 1 ] ]", "undefined target"),
        ("<graphml><graph", "cannot be read as GraphML"),
        ("dag { a -> }", "name is expected"),
        ('dag { "a -> b }', "never closed"),
        ("dag { a - b }", "'- b }' cannot be read"),
        ("dag { a，b -> c }", "holds the sign"),
        ("dag { a -> b [latent] }", "follows an edge"),
        ("dag { a -> b } dag { c }", "after the graph's closing brace"),
        ('dag { a [pos="nan,1"] }', "not two numbers"),
        ("dag { node [shape=box] }", "is DOT"),
        ("a 1\nb 1\n\na c", "Line 4: 'c' is not among the nodes"),
        ("a 1\nb 1\n\n0 1", "needs 2 rows"),
        ("f =~ self-esteem + b", "hyphen"),
        ("f =~ a b", "not one name"),
        ("f =~ a +", "name is missing"),
        ("f =~ a\nb", "Line 2: 'b' has no operator"),
        ("y ~ a:b", "interaction"),
        ("level: 1\nf =~ a", "several groups or levels"),
        ("a ~ b\nb ~ a", "cycle"),
        ("Graph Nodes:\na;b\n\nGraph Edges:\n1. a o-o b", "Line 5: The edge 'a o-o b' has a circle mark"),
        ("Graph Nodes:\na;b\n\nGraph Edges:\n1. a o-> b", "circle mark"),
        ("Graph Nodes:\na;b\n\nGraph Edges:\n1. a --> c", "'c' is not among the nodes"),
        ("Graph Nodes:\na;b", "ends before 'Graph Edges:'"),
        ("digraph { a -- b }", "undirected"),
        ("digraph { a -> b [dir=both, arrowtail=odot] }", "circle mark"),
        ("digraph {\na -> b\nc -> ;\n}", "Line 3"),
        (",a,b\na,0,1\nb,1,0", "an entry each way"),
        (",a,b\na,1,0\nb,0.3,1", "diagonal"),
        (",a,b\na,0,NA\nb,0,0", "Line 2 has 'NA'"),
        (",a,b\na,0,1\nc,0,0", "Check 'b' and 'c'"),
        (",a,b\na,0,1\nb,0,0\nc,0,0", "Make it square"),
        ("from,to\n", "no edges"),
        ('{"version": 2, "edges": []}', "not of version 1"),
        ('{"edges": ["ab"]}', "pairs of names"),
    ],
)
def test_a_refusal_names_its_cause(text, message):
    with pytest.raises(InputError) as error:
        parse_graph(text)
    assert message in str(error.value)


@pytest.mark.parametrize(
    "text", [",a,b\na,0,0.7\nb,０,0%", "a;b;\n0;0,7;\n0;0;", '"a" "b"\n"a" 0 1\n"b" 0 0', ",b,a\na,1,\nb,,"]
)
def test_a_matrix_is_read_only_once_its_direction_is_given(text):
    with pytest.raises(ChoiceNeeded, match="Which way") as error:
        parse_graph(text)
    assert error.value.option == "matrix"
    assert parse_graph(text, matrix="row-to-column") == graph("a>b")
    assert parse_graph(text, matrix="column-to-row") == graph("b>a")


def test_a_bare_matrix_gets_numbered_names():
    assert parse_graph("0 0 0\n3 0 0\n0 -1 0", matrix="column-to-row") == graph("X1>X2 X2>X3")


def test_an_unknown_first_line_of_an_edge_list_is_asked_about():
    text = "Ursache,Wirkung\na,b"
    with pytest.raises(ChoiceNeeded, match="a header or an edge"):
        parse_graph(text)
    assert parse_graph(text, header=True) == graph("a>b")
    assert parse_graph(text, header=False) == graph("Ursache>Wirkung a>b")


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("f =~ a; g =~ b", "correlated: 'f ~~ g'"),
        ("y ~ a + b", "would also correlate these predictors or final outcomes: 'a ~~ b'"),
        ("f =~ 1*a + k*b", "Dropped for 'f =~ a' and 'f =~ b'"),
        ("dag { a [latnet] }", "'latnet'. For a hidden cause, write [latent]"),
        ("dag { a [outcome, adjusted] }", "'a' is marked as outcome, and not also as adjusted"),
        ("digraph { a -> b }", "Say which are latent"),
        ("from,to\nMood,a\nmood,b", "'Mood' and 'mood' are spelled nearly alike"),
    ],
)
def test_what_was_assumed_is_noted(text, note):
    assert any(note in line for line in load_graph(text.encode()).notes)


def test_latents_can_be_named_for_formats_that_lack_them():
    found = load_graph(b"digraph { u -> a }", latents=["u"])
    assert (found.graph, found.notes) == (graph("u>a", "u"), ())
    with pytest.raises(InputError, match="no node 'v'"):
        parse_graph("digraph { u -> a }", latents=["v"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_files_are_read_in_their_encoding(tmp_path, encoding):
    path = tmp_path / "g.txt"
    path.write_bytes("dag {\r\nGröße -> b\r\n}".encode(encoding))
    assert read_graph(path) == read_graph(str(path)) == read_graph(io.BytesIO(path.read_bytes())) == graph("Größe>b")


def test_errors_name_the_file(tmp_path):
    with pytest.raises(InputError, match=r"^absent\.dag: The file cannot be opened"):
        read_graph(tmp_path / "absent.dag")
    with pytest.raises(InputError, match="not text"):
        read_graph(b"\x89PNG\r\n\x1a\n\0\0")


def test_version_1_of_the_json_still_reads():
    found = load_graph(Path(__file__).parent / "stored" / "graph_v1.json")
    assert found.graph == graph("L>a L>b", "L", "b~身高")
    assert (found.graph.positions, found.undetermined) == ({"L": (0.5, -2)}, (("L", "b"),))


@pytest.mark.parametrize(
    "text",
    [
        "pdag { b -- a  a -> c }",
        "digraph { b -> a [dir=none]; a -> c }",
        "digraph { b -> a [arrowhead=none, arrowtail=none]; a -> c }",
        "graph { b -- a; a -- c [dir=forward] }",
        "Graph Nodes:\na;b;c\n\nGraph Edges:\n1. b --- a\n2. a --> c",
        "from,type,to\nb,--,a\na,->,c",
        # As earlier releases wrote them:
        "dag { b -> a [undetermined]  a -> c }",
        'digraph { "b" -> "a" [style=dashed, label="?", undetermined=true]; "a" -> "c"; }',
        "Graph Nodes:\na;b;c\n\nGraph Edges:\n1. b --- a\n2. a --> c\n\nGraph Attributes:\nUndetermined: b --> a\n",
        "a ~ b  # direction undetermined\nc ~ a",
    ],
)
def test_an_undirected_edge_is_undetermined_and_leans_as_written(text):
    found = load_graph(text.encode())
    assert (found.graph, found.undetermined) == (graph("b>a a>c"), (("b", "a"),))
    with pytest.warns(UserWarning, match="this one was chosen: from b to a"):
        parse_graph(text)


@pytest.mark.parametrize(
    ("text", "arrows", "links"),
    [("a -- b -- c -- a", "", 3), ("a -> b -> c -- a", "a>b b>c", 1), ("a -- b -- a", "", 1)],
)
def test_undirected_edges_never_close_a_cycle(text, arrows, links):
    found = load_graph(f"pdag {{ {text} }}".encode())
    assert len(found.undetermined) == links
    assert set(found.graph.edges) == {*graph(arrows).edges, *found.undetermined}


def names(prefix, count, joint=" "):
    return joint.join(f"{prefix}{number}" for number in range(count))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a -> b " * limits.GRAPH_BYTES, "longer than the limit"),
        (f"dag {{ {names('a', limits.NODES + 1)} }}", "1,000 nodes"),
        (f"dag {{ {{{names('a', 400)}}} -> {{{names('b', 400)}}} }}", "10,000 edges"),
        (f"{names('a', 400, '+')} ~ {names('b', 400, '+')}", "10,000 edges"),
        ("dag " + "{" * 5000, "nested more than"),
        ("digraph " + "{" * 5000, "too deeply nested"),
        ('{"edges": ' + "[" * 100_000, "nested too deeply"),
        (f"dag {{ {'a' * 201} }}", "over 200 characters"),
    ],
    ids=lambda value: value[:20],
)
def test_limits(text, message):
    with pytest.raises(InputError, match=message):
        parse_graph(text)


def test_the_longest_chain_allowed_is_read():
    assert len(parse_graph(names("a", limits.NODES, " -> ")).edges) == limits.NODES - 1


@pytest.mark.parametrize(
    "text",
    [
        """# Anna's script\npath <- "~/my data.csv"\nd <- read.csv(path)\nm = '\nf =~ a + b\ng =~ c\n'""",
        'fit <- lavaan::cfa(data = d,\n  model = "f =~ a + b\\ng =~ c")\nsummary(fit)',
        "> library(lavaan)\nThis is lavaan's 0.6\n> m <- '\n+ f =~ a\n+  + b\n+ g =~ c\n+ '\n> cfa(m, d)\nIt's done",
        "m <- ' f =~ a + b\n+ g =~ c '",
        "> f =~ a + b\n> g =~ c",
        "models <- list(one = 'f =~ a + b; g =~ c')",
        "m <- c('f =~ a + b',\n 'g =~ c')",
        "m <- paste('f =~ a + b', 'g =~ c', sep = '\\n')",
        'm <- r"(f =~ a + b\ng =~ c)"',
        'import semopy\ndesc = """\nf =~ a + b\ng =~ c\n"""\nsemopy.Model(desc)',
        "```{r fit, echo=FALSE}\nm <- ‘f =~ a + b\ng =~ c’\n```",
        "f = ~ a + b\ng =  ~c\nf ~ ~ g",
    ],
)
def test_a_model_is_found_in_what_people_paste(text):
    assert parse_graph(text) == graph("f>a f>b g>c", "f g", "f~g")


def test_a_name_that_looks_like_a_call_is_a_name():
    assert parse_graph("from,to\ngrowth (2020),income").edges == (("growth (2020)", "income"),)


def test_what_a_script_sets_beside_its_model_is_not_dropped_silently():
    found = load_graph(b"m1 <- 'f =~ a + b'\nm2 <- 'g =~ c'\ncfa(m1, d, orthogonal = TRUE)")
    assert found.graph == graph("f>a f>b", "f")
    assert ["2 models" in found.losses[0], "'orthogonal'" in found.losses[1]] == [True, True]


@pytest.mark.parametrize(("format", "write"), [("gml", nx.generate_gml), ("graphml", nx.generate_graphml)])
def test_what_networkx_writes_is_read(format, write):
    network = nx.DiGraph([("u", "Größe"), ("u", "x ~ y")])
    network.add_nodes_from([("u", {"observed": "no"}), "alone"])
    found = load_graph("\n".join(write(network)).encode())
    assert (found.format, found.graph) == (format, Graph(["alone"], network.edges, latents=["u"]))


def test_gml_as_igraph_and_dowhy_write_it():
    igraph = 'Creator "igraph"\nVersion 1\ngraph\n[\n directed 1\n node [ id 0 name "a" ]\n node [ id 1 name "b" ]\n'
    assert parse_graph(igraph + "\n edge [ source 0 target 1 ]\n]") == graph("a>b")
    assert parse_graph('graph[directed 1node[id "a"]node[id "b"]edge[source "a" target "b"]]') == graph("a>b")


def test_a_graph_in_another_script_names_the_option_that_reads_it():
    data = "睡眠 -> 工作".encode("gbk")
    with pytest.raises(InputError, match="'encoding'"):
        read_graph(data)
    assert read_graph(data, encoding="gbk") == graph("睡眠>工作")
