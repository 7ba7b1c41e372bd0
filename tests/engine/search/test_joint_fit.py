"""The misfit that refinement climbs on."""

import numpy as np
import pytest

import engine
from engine import Graph, samples
from engine.search import cumulants, fitting
from engine.search.cumulants import Cumulants
from engine.search.reading import Reading, standard
from engine.sem.ml import Structure, fit_ml


def read(frame):
    return Reading(tuple(frame), standard(frame.to_numpy().T))


def fitted(graph, frame):
    data = Cumulants(read(frame))
    structure = Structure.named(list(frame), graph.latents, graph.edges)
    start = fit_ml(structure, data.correlation, data.rows)
    return data, fitting.fit_jointly(data, structure, start.weights, start.residuals)[0]


def test_stored_tensors_and_rows_give_the_same_contractions(monkeypatch):
    x = read(engine.simulate(samples.example("case1").graph, 2000, noise="exponential"))
    v = np.random.default_rng(0).standard_normal((6, 3))
    stored = Cumulants(x).contract(v)
    monkeypatch.setattr(cumulants, "_TENSOR_COLUMNS", 0)
    assert Cumulants(x).contract(v) == pytest.approx(stored, rel=1e-3, abs=1e-3)


def test_the_slope_is_the_misfits_derivative():
    graph = samples.example("case2").graph
    data, fit = fitted(graph, engine.simulate(graph, 3000, noise="exponential"))
    layout, theta = fitting._Layout(fit.solution.structure), fit.theta * np.linspace(0.97, 1.03, len(fit.theta))
    slope, _ = fitting._Point(data, layout, theta).quadratic()
    steps = 1e-6 * np.eye(len(theta))
    numeric = [
        (fitting._Point(data, layout, theta + h).misfit - fitting._Point(data, layout, theta - h).misfit) / 2e-6
        for h in steps
    ]
    assert -2 * slope == pytest.approx(numeric, rel=1e-3, abs=0.05)


@pytest.mark.parametrize(
    ("noise", "low", "high"), [("uniform", 30, np.inf), ("exponential", 30, np.inf), ("gaussian", -8, 8)]
)
def test_only_non_gaussian_noise_tells_an_edge_from_its_reverse(noise, low, high):
    edge = Graph(edges=[("a", "b")])
    frame = engine.simulate(edge, 5000, noise=noise)
    assert low < fitted(Graph(edges=[("b", "a")]), frame)[1].misfit - fitted(edge, frame)[1].misfit < high
