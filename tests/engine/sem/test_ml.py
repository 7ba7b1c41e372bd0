"""The maximum-likelihood core, against refitting and against models whose answer is known."""

from dataclasses import replace

import numpy as np
import pytest
from engine.sem.ml import fit_ml

from engine import Graph, simulate
from engine.search.climb.changes import Changes, free_parameters
from engine.search.climb.structure import Structure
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


@pytest.mark.parametrize("weights", [(1, -0.7, 0.8, 1.2, 0.6, -1, 0.5), (40, 30, -0.3, 2, 0.5, 9, 12)])
def test_population_weights_are_recovered_even_when_correlations_near_one(weights):
    cov, truth = population(TWO_FACTORS, weights)
    found = fit_ml(TWO_FACTORS, cov, 5000, tolerance=1e-10)
    assert found.converged
    assert found.chi2 < 1e-6
    assert np.abs(found.weights) == pytest.approx(np.abs(truth), abs=1e-5)


def test_score_and_wald_statistics_predict_the_change_in_chi2():
    wider = replace(TWO_FACTORS, edges=(*TWO_FACTORS.edges, (6, 3)))
    cov, truth = population(wider, (1, 1, 1, 1, 1, 1, 0.5, 0.1))
    small, large = (fit_ml(structure, cov, 5000, tolerance=1e-8) for structure in (TWO_FACTORS, wider))
    statistic, weight = Changes(small).add
    assert small.chi2 > 5
    assert statistic[3, 6] == pytest.approx(small.chi2, rel=0.05)
    assert abs(weight[3, 6]) == pytest.approx(truth[3, 6], rel=0.05)
    assert statistic[0, 6] == 0
    assert Changes(large).drop[-1] == pytest.approx(small.chi2, rel=0.08)
    paired = fit_ml(replace(TWO_FACTORS, covariances=((4, 5),)), cov, 5000, tolerance=1e-8)
    assert Changes(small).add_covariance[0][4, 5] == pytest.approx(small.chi2 - paired.chi2, rel=0.05)


def test_a_warm_start_follows_renumbered_and_new_latents():
    cov, _ = population(TWO_FACTORS, (1, -0.7, 0.8, 1.2, 0.6, -1, 0.5))
    first = fit_ml(TWO_FACTORS, cov, 5000, tolerance=1e-8)
    swapped = Structure(6, 2, ((7, 0), (7, 1), (7, 2), (6, 3), (6, 4), (6, 5), (6, 7)))
    again = fit_ml(swapped, cov, 5000, start=first, origin=(7, 6))
    assert (again.iterations, round(again.chi2, 4)) == (0, 0)
    single = fit_ml(Structure(6, 1, tuple((6, column) for column in range(6))), cov, 5000)
    assert single.chi2 > 500
    assert fit_ml(TWO_FACTORS, cov, 5000, start=single).chi2 < 0.05


def test_latents_that_share_their_children_lose_one_parameter_to_rotation():
    graph = Graph(edges=[(latent, f"x{i}") for latent in "AB" for i in range(6)], latents="AB")
    structure = Structure.named(graph.measured, graph.latents, graph.edges)
    assert free_parameters(structure) == 12 + 6 - 1
    assert free_parameters(TWO_FACTORS) == 7 + 6

    def idle(seed):
        found = fit_ml(structure, simulate(graph, 3000, seed=seed).corr().to_numpy(), 3000)
        return found.converged and found.chi2 < 15 and Changes(found).drop.max() < 0.01

    assert usually(idle)


def test_variances_stay_at_zero_only_on_request():
    cov = np.array([[1, 0.8, 0.8], [0.8, 1, 0.5], [0.8, 0.5, 1]])
    structure = Structure(3, 1, ((3, 0), (3, 1), (3, 2)))
    free = fit_ml(structure, cov, 100, nonnegative=False, tolerance=1e-10)
    assert free.residuals[0, 0] == pytest.approx(1 - 0.8 * 0.8 / 0.5, abs=1e-5)
    held = fit_ml(structure, cov, 100, tolerance=1e-10)
    assert held.converged
    assert held.residuals[0, 0] == 0
    assert held.chi2 == pytest.approx(fit_ml(Structure(3, 0, ((0, 1), (0, 2))), cov, 100).chi2)


def test_the_cap_on_iterations_is_reported():
    cov, _ = population(TWO_FACTORS, (1, -0.7, 0.8, 1.2, 0.6, -1, 0.5))
    found = fit_ml(TWO_FACTORS, cov, 5000, max_iterations=1, tolerance=1e-10)
    assert (found.converged, found.iterations) == (False, 1)
