import io
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

import engine
from engine import Graph, InputError, samples
from engine.drawing import framing
from engine.drawing.layout import NODE_HEIGHT, node_width
from engine.formats import Panel, figure, svg_as, to_svg
from engine.teaching.storyboard import step_panel, with_true_names
from explorer.cli import main


def factors(items, each, stem):
    latents = [f"L{number}" for number in range(-(-items // each))]
    edges = [(latents[number // each], f"{stem}{number}") for number in range(items)]
    return Graph(edges=[*edges, *((latents[0], name) for name in latents[1:])], latents=latents)


def texts(path):
    return [part.text for part in ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")]


@pytest.mark.parametrize("graph", [factors(24, 5, "SentenceCompletion"), factors(51, 6, "item_")])
def test_up_to_60_names_are_legible_on_a_laptop_and_on_a_page(graph):
    places = framing.fitted(graph, 820, 450)
    assert 15 * framing.zoom(places, 820, 450) >= 10
    for (a, (ax, ay)), (b, (bx, by)) in combinations(places.items(), 2):
        assert abs(ax - bx) >= (node_width(a) + node_width(b)) / 2 or abs(ay - by) >= NODE_HEIGHT
    picture = ElementTree.fromstring(to_svg(graph))
    points = 14 * min(482 / float(picture.get("width")), 700 / float(picture.get("height")))
    assert points >= 6.5


def test_found_latents_carry_their_true_names():
    truth = samples.example("appendix_d").graph
    found = with_true_names(engine.discover_with_oracle(truth, mode="paper"), truth)
    assert found.graph == truth
    assert all(step.active_after[-1].label in step.why for step in found.steps if step.action == "cluster")


def test_the_command_draws_a_step_and_the_phases(tmp_path):
    def draw(name, *more):
        return main(["figure", "case2", *more, "-o", str(tmp_path / name)])

    assert draw("step.svg", "--step", "2", "--label", "L1=Stress & strain") == 0
    assert {"Step 2: Phase II", "Stress & strain"} <= set(texts(tmp_path / "step.svg"))
    assert draw("phases.svg", "--phases", "--orientation", "right") == 0
    assert {"Start", "Phase II, iteration 1", "Result"} <= set(texts(tmp_path / "phases.svg"))
    assert (draw("a.pdf", "--step", "-1", "--rows", "2000", "--weights"), draw("a.png"), draw("a.tex")) == (0, 0, 0)
    assert (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")
    assert Image.open(tmp_path / "a.png").format == "PNG"
    assert (tmp_path / "a.tex").read_text(encoding="utf-8").count(r"\draw[->") == 11
    assert [draw("b.svg", "--step", "99"), draw("b.gif"), draw("b.svg", "--weights")] == [2, 2, 2]


@pytest.mark.parametrize("orientation", ["down", "right"])
@pytest.mark.parametrize("example", ["case2", "exam_week"])
def test_halos_lie_under_the_edges_and_arrowheads_are_clear_of_them(example, orientation):
    found = engine.discover_with_oracle(samples.example(example).graph, mode="paper")
    for index in (at for at, step in enumerate(found.steps) if step.changed_edges):
        panel = step_panel(found, index)
        parts = list(ElementTree.fromstring(figure([panel], "svg", orientation=orientation)).iter())
        halos = [part for part in parts if part.get("fill") == "#f4d3b5"]
        assert len(halos) == len(found.steps[index].changed_nodes)
        assert not any(part.tag.endswith("path") for part in parts[: parts.index(halos[-1])])
        heads = [part.get("points").split() for part in parts if part.tag.endswith("polygon")]
        corners = np.array([corner.split(",") for head in heads for corner in head], float)
        for halo in halos:
            box = {key: float(value) for key, value in halo.items() if key != "fill"}
            if "cx" in box:
                reach = np.hypot(*((corners - (box["cx"], box["cy"])) / (box["rx"], box["ry"])).T)
            else:
                half = np.array([box["width"], box["height"]]) / 2
                reach = np.abs((corners - (box["x"], box["y"]) - half) / half).max(axis=1)
            assert reach.min() > 1


def test_tikz_keeps_names_as_text():
    assert r"{\textbackslash{}input\{a\_b\}\%}" in figure([Panel(Graph([r"\input{a_b}%"]))], "tikz").decode()


def test_a_chart_is_converted_unless_it_refers_elsewhere():
    chart = '<svg xmlns="http://www.w3.org/2000/svg" width="40" height="20">{}</svg>'
    assert Image.open(io.BytesIO(svg_as(chart.format(""), "png"))).size == (120, 60)
    with pytest.raises(InputError, match="outside itself"):
        svg_as(chart.format('<image href="other.png"/>'), "pdf")
