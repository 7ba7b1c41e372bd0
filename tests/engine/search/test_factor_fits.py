"""The search's quick fits, against `engine.fit`, against refitting, and against models whose answer is known."""

import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from engine import Graph, fit, simulate
from engine.search.climb.changes import Changes, free_parameters
from engine.search.climb.cumulants import Covariances
from engine.search.climb.dag import Dag
from engine.search.climb.fitting import fit_factors
from engine.search.climb.kernels.misfit import evaluate, quadratic
from engine.search.climb.structure import Structure
from engine.sem.fitter.normal import NormalLoss
from engine.sem.model.layout import Layout
from engine.sem.model.table import Parameter, ParameterTable
from engine.sem.observed.moments import Moments
from tests.chance import usually

TWO_FACTORS = Structure(6, 2, ((6, 0), (6, 1), (6, 2), (7, 3), (7, 4), (7, 5), (6, 7)))


def population(structure, weights):
    """The correlations of the measured nodes, when every residual has variance 1."""
    b = np.zeros((structure.size, structure.size))
    for (parent, child), weight in zip(structure.edges, weights, strict=True):
        b[child, parent] = weight
    total = np.linalg.inv(np.eye(structure.size) - b)
    cov = total @ total.T
    spread = np.sqrt(cov.diagonal())
    return (cov / spread / spread[:, None])[: structure.measured, : structure.measured], b * spread / spread[:, None]


def correlated(structure):
    """With the factors' covariance in place of the edge between them."""
    return replace(structure, edges=tuple(edge for edge in structure.edges if edge != (6, 7)), covariances=((6, 7),))


def in_text(structure, cov, rows):
    lines = [f"n{factor} =~ n{column}" for factor, column in structure.edges]
    lines += [f"n{a} ~~ n{b}" for a, b in structure.covariances]
    names = [f"n{column}" for column in range(len(cov))]
    return fit("\n".join(lines), covariance=pd.DataFrame(cov, names, names), rows=rows)


@pytest.mark.parametrize("case", range(25))
def test_the_compiled_likelihood_is_the_fitters_on_any_graph_and_at_any_values(case):
    rng = np.random.default_rng(case)
    columns, latents = int(rng.integers(2, 9)), int(rng.integers(4))
    order = rng.permutation(columns + latents).tolist()
    dag = Dag(columns, frozenset(pair for pair in itertools.combinations(order, 2) if rng.random() < 0.4))
    structure, cov = dag.structure, np.corrcoef(rng.normal(size=(columns, columns + 20)))
    theta = np.append(rng.normal(0, 0.6, len(dag.edges)), rng.uniform(0.1, 1, structure.size))
    data = Covariances(cov, 300).moments
    compiled = evaluate(data, dag.outline, theta)
    slope, curvature = quadratic(data, dag.outline, compiled)

    names = [f"n{node:02}" for node in range(structure.size)]
    rows = [Parameter(names[child], "~", names[parent]) for parent, child in structure.edges]
    rows += [Parameter(name, "~~", name) for name in names]
    layout = Layout(ParameterTable(tuple(rows), tuple(names[:columns]), tuple(names[columns:])), np.ones(columns))
    point = NormalLoss(Moments(300, np.zeros(columns), cov), None).at(layout, theta / layout.half)
    every, half = np.arange(len(rows)), layout.half
    assert compiled.chi2 == pytest.approx(point.misfit, rel=1e-9)
    assert slope * half == pytest.approx(point.slope(every), rel=1e-7, abs=1e-7)
    assert curvature * half * half[:, None] == pytest.approx(point.expected(every), rel=1e-7, abs=1e-7)


@pytest.mark.parametrize("weights", [(1, -0.7, 0.8, 1.2, 0.6, -1, 0.5), (40, 30, -0.3, 2, 0.5, 9, 12)])
def test_population_weights_are_recovered_even_when_correlations_near_one(weights):
    cov, truth = population(TWO_FACTORS, weights)
    quick, full = fit_factors(correlated(TWO_FACTORS), cov, 5000), in_text(correlated(TWO_FACTORS), cov, 5000)
    assert (quick.chi2 < 0.2, full.chi2 < 1e-6, full.converged) == (True, True, True)
    assert np.abs(quick.weights[:6]) == pytest.approx(np.abs(truth[:6]), abs=5e-3)
    assert np.abs(list(full.weights.values())) == pytest.approx(np.abs(truth[:6]).sum(axis=1), abs=1e-5)


def test_score_and_wald_statistics_predict_the_change_in_chi2():
    wider = replace(TWO_FACTORS, edges=(*TWO_FACTORS.edges, (6, 3)))
    cov, truth = population(wider, (1, 1, 1, 1, 1, 1, 0.5, 0.1))
    narrow = correlated(TWO_FACTORS)
    small, large = (fit_factors(structure, cov, 5000) for structure in (narrow, correlated(wider)))
    statistic, weight = Changes(small).add
    assert small.chi2 > 5
    assert statistic[3, 6] == pytest.approx(small.chi2, rel=0.05)
    assert abs(weight[3, 6]) == pytest.approx(truth[3, 6], rel=0.05)
    assert statistic[0, 6] == 0
    assert Changes(large).drop[6] == pytest.approx(small.chi2, rel=0.08)
    paired = in_text(replace(narrow, covariances=((4, 5),)), cov, 5000)
    assert Changes(small).add_covariance[0][4, 5] == pytest.approx(small.chi2 - paired.chi2, rel=0.05)


def test_a_warm_start_follows_renumbered_and_new_latents():
    cov, _ = population(TWO_FACTORS, (1, -0.7, 0.8, 1.2, 0.6, -1, 0.5))
    first = fit_factors(correlated(TWO_FACTORS), cov, 5000)
    swapped = Structure(6, 2, ((7, 0), (7, 1), (7, 2), (6, 3), (6, 4), (6, 5)), ((6, 7),))
    assert fit_factors(swapped, cov, 5000, first, (7, 6)).weights[:6, :5:-1] == pytest.approx(
        first.weights[:6, 6:], abs=1e-3
    )
    single = fit_factors(Structure(6, 1, tuple((6, column) for column in range(6))), cov, 5000)
    assert single.chi2 > 500
    assert fit_factors(correlated(TWO_FACTORS), cov, 5000, single).chi2 < 0.2


def test_latents_that_share_their_children_lose_one_parameter_to_rotation():
    graph = Graph(edges=[(latent, f"x{i}") for latent in "AB" for i in range(6)], latents="AB")
    structure = Structure(6, 2, tuple(itertools.product((6, 7), range(6))))
    assert free_parameters(structure) == 12 + 6 - 1
    assert free_parameters(TWO_FACTORS) == 7 + 6

    def idle(seed):
        found = fit_factors(correlated(structure), simulate(graph, 3000, seed=seed).corr().to_numpy(), 3000)
        return found.chi2 < 15 and Changes(found).drop.max() < 0.01

    assert usually(idle)


def test_no_variance_goes_below_zero():
    cov = np.array([[1, 0.8, 0.8], [0.8, 1, 0.5], [0.8, 0.5, 1]])
    held = fit_factors(Structure(3, 1, ((3, 0), (3, 1), (3, 2))), cov, 100)
    assert 0 <= held.residuals[0, 0] < 0.01
    assert held.chi2 == pytest.approx(-100 * np.log(np.linalg.det(cov) / 0.36**2), abs=0.2)
