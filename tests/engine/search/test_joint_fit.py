"""The misfit that refinement climbs on."""

import numpy as np
import pytest

import engine
from engine import Graph, samples
from engine.search.climb import cumulants
from engine.search.climb.changes import Changes
from engine.search.climb.cumulants import Covariances, Cumulants
from engine.search.climb.dag import Dag
from engine.search.climb.fitting import first_guess, fit_jointly
from engine.search.climb.kernels.misfit import evaluate, quadratic
from engine.search.columns import Columns, standard
from tests.chance import usually


def read(frame):
    return Columns(tuple(frame), standard(frame.to_numpy().T))


def fitted(graph, frame, cumulants=True):
    reading, at = read(frame), {name: i for i, name in enumerate((*frame, *graph.latents))}
    data = Cumulants(reading) if cumulants else Covariances(reading.correlation, reading.rows)
    dag = Dag(frame.shape[1], frozenset((at[a], at[b]) for a, b in graph.edges))
    return data, fit_jointly(data, dag, first_guess(data, dag))[0]


def test_on_covariances_alone_it_is_the_fitters_likelihood():
    graph = samples.example("case2").graph
    frame = engine.simulate(graph, 800, kind="modest")
    (data, fit), reference = fitted(graph, frame, cumulants=False), engine.fit(graph, frame)
    at = {name: i for i, name in enumerate((*frame, *graph.latents))}
    weights = [abs(fit.solution.weights[at[child], at[parent]]) for parent, child in reference.weights]
    assert fit.chi2 == fit.misfit
    assert fit.joint == pytest.approx(fit.solution.joint)
    if not reference.negative_variances:  # which the search does not allow
        assert fit.chi2 == pytest.approx(reference.chi2, abs=0.2)
        assert weights == pytest.approx(np.abs(list(reference.weights.values())), abs=0.03)
    among_columns = [i for i, edge in enumerate(fit.dag.listed) if max(edge) < data.columns]
    assert among_columns
    assert fit.wald[among_columns] == pytest.approx(Changes(fit.solution).drop[among_columns], rel=1e-3)


def test_an_edge_that_does_no_work_is_idle():
    truth = Graph(edges=[("a", "b"), ("b", "c")])
    frame = engine.simulate(truth, 3000, kind="modest")[["a", "b", "c"]]
    _, fit = fitted(truth.replace(edges=[*truth.edges, ("a", "c")]), frame)
    assert fit.pruned(13.0)[0].edges == {(0, 1), (1, 2)}
    assert fitted(truth, frame)[1].pruned(13.0)[0] is None


def test_a_graphs_key_ignores_the_numbers_of_its_latents():
    def key(upper, lower, *more):
        return Dag(4, frozenset([(upper, lower), (upper, 0), (upper, 1), (lower, 2), (lower, 3), *more])).key

    assert key(4, 5) == key(9, 7) != key(4, 5, (0, 1)) != key(4, 5, (1, 0))


def test_stored_tensors_and_rows_give_the_same_contractions(monkeypatch):
    x = read(engine.simulate(samples.example("case1").graph, 2000, noise="exponential"))
    v = np.random.default_rng(0).standard_normal((6, 3))
    stored = Cumulants(x).contract(v)
    monkeypatch.setattr(cumulants, "_TENSOR_COLUMNS", 0)
    assert Cumulants(x).contract(v) == pytest.approx(stored, rel=1e-3, abs=1e-3)


def test_the_slope_is_the_misfits_derivative():
    graph = samples.example("case2").graph
    data, fit = fitted(graph, engine.simulate(graph, 3000, noise="exponential"))
    outline, theta = fit.dag.outline, fit.theta * np.linspace(0.97, 1.03, len(fit.theta))

    def at(theta):
        return evaluate(data.moments, outline, theta)

    slope, _ = quadratic(data.moments, outline, at(theta))
    numeric = [(at(theta + h).misfit - at(theta - h).misfit) / 2e-6 for h in 1e-6 * np.eye(len(theta))]
    assert -2 * slope == pytest.approx(numeric, rel=1e-3, abs=0.05)


@pytest.mark.parametrize(
    ("noise", "low", "high"), [("uniform", 30, np.inf), ("exponential", 30, np.inf), ("gaussian", -8, 8)]
)
def test_only_non_gaussian_noise_tells_an_edge_from_its_reverse(noise, low, high):
    edge = Graph(edges=[("a", "b")])

    def lead(seed):
        frame = engine.simulate(edge, 5000, noise=noise, seed=seed)
        return fitted(Graph(edges=[("b", "a")]), frame)[1].misfit - fitted(edge, frame)[1].misfit

    assert usually(lambda seed: low < lead(seed) < high)
