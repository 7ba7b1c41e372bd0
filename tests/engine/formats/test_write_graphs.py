import io
import itertools
import random
import shutil
import subprocess
from xml.etree import ElementTree

import pandas as pd
import pytest
from PIL import Image

from engine import Graph, InputError, parse_graph
from engine.formats import load_graph, to_csv, to_svg, write_graph

TEXT_FORMATS = ["dagitty", "lavaan", "dot", "tetrad", "json"]
AWKWARD = [
    "<b>x</b>",
    "**a**",
    'a"b',
    "=1+1",
    "a b",
    "a_b",
    "a-b",
    "身高",
    "हिंदी",
    "a\\",
    '\\"',
    "a&lt;b",
    "node",
    "dag",
]
AWKWARD += ["1", "NA", "(L)", "a;b", "#1", "x~y", "a -> b", "a:b", "{", "😀", "it's", "-->", "Graph Nodes:", "pd", "//"]
SVG = "{http://www.w3.org/2000/svg}"


def random_graph(rng):
    invented = ("".join(rng.choices("ab1 _.-\\\"'<>{}[];,=#~*é", k=rng.randint(1, 5))) for _ in range(3))
    nodes = list(dict.fromkeys([*rng.sample(AWKWARD, rng.randint(1, 5)), *filter(str.strip, invented), "x", "y"]))
    rng.shuffle(nodes)
    pairs = list(itertools.combinations(nodes, 2))
    return Graph(
        nodes,
        [pair for pair in pairs if rng.random() < 0.25],
        latents=[name for name in nodes if rng.random() < 0.3],
        bidirected=[pair for pair in pairs if rng.random() < 0.08],
        positions={name: (rng.gauss(0, 9), rng.randint(-5, 5)) for name in nodes if rng.random() < 0.7},
    )


@pytest.mark.parametrize("names", [(">a", "b"), ("R>a", "+b~"), ("='a", "b~c", "it's")])
def test_tetrads_bare_names_are_not_taken_for_pasted_code(names):
    graph = Graph(edges=itertools.pairwise(names), latents=names[:1])
    assert load_graph(write_graph(graph, "tetrad").data).graph == graph


@pytest.mark.parametrize("format", TEXT_FORMATS)
def test_round_trips_hold(format):
    rng = random.Random(format)
    for _ in range(25 if format == "dot" else 150):
        graph = random_graph(rng)
        doubtful = [edge for edge in graph.edges if rng.random() < 0.3]
        export = write_graph(graph, format, undetermined=doubtful)
        back, new = load_graph(export.data), export.renamed
        assert (back.format, back.graph) == (format, graph.renamed(new)), export.text
        assert set(back.undetermined) == {(new.get(a, a), new.get(b, b)) for a, b in doubtful}
        if format in ("dagitty", "dot", "json"):
            assert (new, back.graph.nodes, back.graph.positions) == ({}, graph.nodes, graph.positions)


def mangled(text, rng):
    for _ in range(rng.randint(1, 4)):
        start = rng.randrange(len(text) + 1)
        end = start + rng.choice([0, 0, 1, 3, 12, len(text)])
        scrap = rng.choice(
            ["", text[start:end] * 2, *"{}[]()\"'\\\n\r\0;,=~*+-<>@#:01\ud800", "->", "--", "1e999", "\n\n"]
        )
        text = text[:start] + scrap + text[end:]
    return text


@pytest.mark.parametrize("format", [*TEXT_FORMATS, "other"])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_mangled_text_gives_a_graph_or_an_input_error(format):
    rng = random.Random(format)
    others = ["a 1 @0,1\nb U\nc E\n\na b @1,1 c\nb c", "from,to,weight\na,b,1\nb,c,2", ",a,b\na,0,1\nb,0,0", "0 1\n0 0"]
    refused = 0
    for _ in range(60 if format == "dot" else 500):
        text = rng.choice(others) if format == "other" else write_graph(random_graph(rng), format).text
        try:
            graph = parse_graph(mangled(text, rng), matrix="row-to-column")
        except InputError:
            refused += 1
        else:
            assert parse_graph(write_graph(graph).text) == graph
    assert refused > 20


def test_lavaan_is_told_not_to_add_covariances():
    graph = parse_graph("dag { {f g} [latent] f -> {a b} g -> c f -> y <- x w -> z }")
    lines = write_graph(graph, "lavaan").text.splitlines()
    assert {"f =~ a + b + y", "g =~ c", "y ~ x", "z ~ w", "f ~~ 0*g", "x ~~ 0*w"} <= set(lines)


def test_names_that_lavaan_cannot_spell_are_mapped_and_shown():
    export = write_graph(Graph(["a b", "a_b", "a-b", "1st", "=1+1", "if", "Größe"]), "lavaan")
    assert export.renamed == {"a b": "a_b_2", "a-b": "a_b_3", "1st": "v_1st", "=1+1": "v_1_1", "if": "v_if"}
    assert "# a_b_2 stands for a b" in export.text
    assert export.notes[0] == "lavaan cannot spell 'a b', so it is written 'a_b_2'."


@pytest.mark.parametrize(
    ("format", "mark"),
    [
        ("dagitty", "a -- b\n"),
        ("lavaan", "b ~ a  # direction undetermined\n"),
        ("dot", '"a" -> "b" [dir=none, style=dashed, label="leans to b"'),
        ("tetrad", "1. a --- b\n2. b --> c\n"),
        ("json", '"undetermined": [["a", "b"]]'),
        ("svg", "stroke-dasharray"),
        ("tikz", r"\draw[-, undetermined]"),
    ],
)
def test_undetermined_edges_are_marked(format, mark):
    graph = parse_graph("a -> b -> c")
    assert write_graph(graph, format, undetermined=[("a", "b")]).text.count(mark) == 1
    assert mark not in write_graph(graph, format).text


def test_only_a_pdag_holds_undetermined_edges():
    graph = parse_graph("a -> b")
    assert [write_graph(graph, undetermined=edges).text.split()[0] for edges in ((), graph.edges)] == ["dag", "pdag"]


@pytest.mark.parametrize(("place", "way"), [((200, 0), "→"), ((0, 200), "↓"), ((-200, -200), "↖"), ((200, -200), "↗")])
def test_a_picture_gives_an_undetermined_edge_its_leaning_and_no_arrowhead(place, way):
    graph = Graph(edges=[("a", "b")], positions={"a": (0, 0), "b": place})
    picture = ElementTree.fromstring(write_graph(graph, "svg", undetermined={("a", "b"): 0.62}).text)
    assert not list(picture.iter(f"{SVG}polygon"))
    assert f"{way} 62%" in [text.text for text in picture.iter(f"{SVG}text")]
    assert write_graph(graph, "tikz", undetermined={("a", "b"): 0.62}).text.isascii()


def test_lavaan_says_which_directions_it_chose():
    export = write_graph(parse_graph("a -> b -> c"), "lavaan", undetermined=[("b", "c")])
    said = "lavaan needs a direction for each undetermined link, so this one was chosen: from b to c."
    assert (export.notes, export.text.splitlines()[0]) == ((said,), f"# {said}")


def test_svg_holds_names_as_text():
    graph = Graph(AWKWARD, [("<b>x</b>", "=1+1")], latents=["<b>x</b>"], bidirected=[("1", "NA")])
    picture = ElementTree.fromstring(to_svg(graph, labels={("<b>x</b>", "=1+1"): "<0.5"}))
    assert [text.text for text in picture.iter(f"{SVG}text")] == [*AWKWARD, "<0.5"]
    assert [len(list(picture.iter(SVG + tag))) for tag in ("ellipse", "path", "polygon", "b")] == [1, 2, 3, 0]


def test_png_shows_the_graph_and_its_marks():
    graph = parse_graph("L [latent] L -> a")
    plain, marked = (
        Image.open(io.BytesIO(write_graph(graph, "png", undetermined=doubtful).data)).convert("RGB")
        for doubtful in ([], graph.edges)
    )
    colours = {colour: count for count, colour in plain.getcolors(10_000)}
    assert colours[0xEA, 0xE1, 0xF6] > 5000  # the latent's fill
    assert marked.height > plain.height > plain.width  # the legend; the cause above its effect


@pytest.mark.parametrize("positions", [{"a": (0, 0), "b": (9e11, 0)}, {"a": (1, 1), "b": (1, 1)}, {}])
def test_pictures_stay_a_sane_size(positions):
    for graph in (Graph(edges=[("a", "b")], positions=positions), Graph()):
        assert max(Image.open(io.BytesIO(write_graph(graph, "png").data)).size) <= 16_000


def test_an_unknown_format_is_refused():
    with pytest.raises(InputError, match="cannot be written as 'gif'"):
        write_graph(Graph(), "gif")


def test_csv_cannot_run_formulas_and_keeps_numbers():
    frame = pd.DataFrame({"=1+1": [-1.5, 2], "é": ["@SUM(A1)", "-3"]}, index=pd.Index(["+a", "b"], name="-n"))
    assert to_csv(frame, index=True) == "\ufeff'-n,'=1+1,é\n'+a,-1.5,'@SUM(A1)\nb,2.0,-3\n".encode()
    assert to_csv(frame[["=1+1"]]) == b"'=1+1\n-1.5\n2.0\n"
    assert frame.iloc[0, 1] == "@SUM(A1)"


def test_tetrad_text_lists_a_latent_for_tetrad_and_for_causal_learn():
    """causal-learn takes the one line under each heading of nodes, and must find every edge's ends there."""
    lines = write_graph(parse_graph("L [latent] L -> {a b}"), "tetrad").text.splitlines()
    under = [lines[at + 1].split(";") for at, line in enumerate(lines) if line.split()[1:2] == ["Nodes:"]]
    assert sorted(itertools.chain(*under)) == ["L", "a", "b"]
    assert lines[lines.index("Graph Nodes:") :][:4] == ["Graph Nodes:", "a;b", "(L)", ""]


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_graphviz_draws_each_name_as_it_is():
    names = [*AWKWARD, "% fat", "%5", "a\\nb", "\\N"]
    drawn = subprocess.run(["dot", "-Tsvg"], input=write_graph(Graph(names), "dot").data, capture_output=True)
    assert [text.text for text in ElementTree.fromstring(drawn.stdout).iter(f"{SVG}text")] == names


def test_names_that_other_programs_misread_are_spelled_for_them():
    assert 'label="% fat"' in write_graph(Graph(["% fat"]), "dot").text
    renamed = write_graph(Graph(["e\u0301", "q\u0303", "ชื่อ", "क्षमा", "हिंदी"]), "lavaan").renamed
    assert renamed == {"e\u0301": "é", "q\u0303": "q", "ชื่อ": "ชือ", "क्षमा": "कषमा"}
