"""Handing noises to sources, on exact noises."""

import itertools

import numpy as np
import pytest

from engine import Graph, crl
from engine.crl.linear import correlations, residuals, standardised
from engine.crl.methods import arrange
from engine.crl.structure import Structure

# b could trade places with c's noise at no cost in likelihood, and a multiple of o could be added to d.
GRAPH = Graph(edges=[("u", "a"), ("a", "c"), ("b", "c"), ("o", "d")], latents=["a", "b", "d"])
STRUCTURE = Structure.of(GRAPH)


def places(names):
    return [GRAPH.nodes.index(name) for name in names]


@pytest.fixture(scope="module")
def sources():
    z = standardised(crl.generate(GRAPH, 3000).sources.to_numpy())
    to_noises = np.eye(6)
    for node, parents in enumerate(map(list, STRUCTURE.parents)):
        to_noises[node, parents] = -np.linalg.lstsq(z[:, parents], z[:, node], rcond=None)[0]
    return z, to_noises


@pytest.mark.parametrize("slots", ["abd", "dba", "bda", "acd", "cdb"])
def test_every_source_gets_its_own_noise_back_wherever_it_began(sources, slots):
    z, to_noises = sources
    scramble = np.eye(6)
    scramble[STRUCTURE.hidden] = to_noises[places(slots)]
    back = np.linalg.inv(scramble)
    owners = dict(zip("abdc", itertools.chain(slots, set("abcd") - set(slots)), strict=True))
    unmixing = to_noises[places(owners.get(name, name) for name in GRAPH.nodes)] @ back
    found = z @ scramble.T @ arrange.assign(STRUCTURE, z @ scramble.T, unmixing, np.tile(back, (5, 1, 1)), {}).T
    assert np.abs(correlations(z, found).diagonal()).min() > 0.99


def test_straightening_follows_the_convention_only_where_the_graph_leaves_a_choice(sources):
    z, _ = sources
    a, d, o, u = places("adou")
    mixing = np.eye(6)  # under which right angles would have half of u in a, and half of o in d
    mixing[a, u] = mixing[d, o] = 0.5
    matrix = arrange.straighten(STRUCTURE, z, np.tile(mixing, (5, 1, 1)))
    assert matrix[d, o] / matrix[d, d] == pytest.approx(0.5, abs=0.05)
    assert abs(matrix[a, u]) < 0.05
    np.testing.assert_allclose(residuals(z @ matrix[[a]].T / matrix[a, a] - z[:, [a]], z[:, [u]]), 0, atol=1e-9)
