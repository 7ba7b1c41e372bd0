"""How results print, show themselves in a notebook, and save their pictures."""

from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import engine
from engine import Graph, InputError, samples
from engine.formats import Panel, charts
from engine.formats.picture import drawn

GRAPH = engine.parse_graph('F [latent] F -> {"<b>a</b>" b c d}')


def result(kind):
    frame = engine.simulate(GRAPH, 500)
    if kind == "flow":
        graph = samples.example("crl_fig1a").graph
        sources = engine.simulate(graph.replace(latents=()), 300)
        return engine.crl.train(graph, sources.to_numpy(), sources[list(graph.measured)], steps=2, starts=1)
    makers = {
        "graph": lambda: GRAPH,
        "discovery": lambda: engine.discover(frame),
        "fit": lambda: engine.fit(GRAPH, frame),
    }
    return (makers | {"effect": lambda: engine.effect(GRAPH, frame, "F", "<b>a</b>")})[kind]()


@pytest.mark.parametrize("kind", ["graph", "discovery", "fit", "effect", "flow"])
def test_a_result_is_one_line_and_a_picture(kind, tmp_path):
    found = result(kind)
    assert len(repr(found)) < 250
    assert "\n" not in repr(found)
    shown = found._repr_html_()
    assert ElementTree.fromstring(shown).find("{*}svg") is not None
    assert "<b>a</b>" not in shown
    for suffix, start in ((".svg", b"<svg"), (".PNG", b"\x89PNG"), (".pdf", b"%PDF")):
        found.figure().save(path := tmp_path / f"figure{suffix}")
        assert path.read_bytes().startswith(start)
    with pytest.raises(InputError, match="End the name in"):
        found.figure().save(tmp_path / "figure.jpg")


def test_a_large_graph_still_prints_as_one_line():
    assert len(repr(samples.example("appendix_d").graph)) < 200


def test_a_fits_picture_has_its_weights():
    fit = result("fit")
    assert all(f">{weight:z.2f}<" in fit.figure().svg for weight in fit.weights.values())


@pytest.mark.parametrize(("factors", "items"), [(3, 3), (3, 5), (5, 5)])
def test_no_arrowhead_of_a_survey_lies_in_a_box(factors, items):
    edges = [(f"F{f}", f"I often feel this way, part {f}{i}") for f in range(factors) for i in range(items)]
    graph = Graph(edges=[*edges, ("F0", edges[-1][1])], latents=[f"F{f}" for f in range(factors)])
    drawing = drawn(Panel.of_result(graph))
    tips = np.array([head.split('"')[1].split()[0].split(",") for head in drawing.heads], float)
    assert len(tips) == len(graph.edges)
    assert not (np.abs(tips[:, None] - drawing.centres) < drawing.radii).all(axis=2).any()


def test_factors_in_no_claimed_order_share_a_layer():
    between = [("L1", "L2"), ("L2", "L3")]
    graph = Graph(edges=[*((f"L{n // 3 + 1}", f"x{n}") for n in range(9)), *between], latents=["L1", "L2", "L3"])
    for undetermined, layers in ((between, 1), ((), 3)):
        places = Panel.of_result(graph, undetermined=undetermined).places()
        assert len({places[name][1] for name in graph.latents}) == layers


def test_histograms_give_each_step_of_a_scale_its_own_bar():
    counts, edges = charts.bins(np.array([1.0, 2, 2, 3, 5, 5, 5]))
    assert (counts.tolist(), edges[0]) == ([1, 2, 1, 0, 3], 0.5)


@pytest.mark.parametrize("count", [1, 3, 60])
def test_charts_keep_names_as_text(count):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(99, count))).add_prefix('<a href="x">\x00')
    for figure in (charts.heatmap(frame.corr(), "<about>"), charts.histograms(frame)):
        assert '<a href="x"> 0' in "".join(ElementTree.fromstring(figure.svg).itertext())
