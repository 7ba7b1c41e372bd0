"""Wide tables, which are grouped level by level."""

import numpy as np
import pytest

from benchmarks.graphs import hierarchy
from engine import Graph, InputError, compare, discover, simulate
from engine.search import discovery
from engine.search.confidence import choice
from engine.search.readings import Hierarchy, Network, RankNetwork
from tests.chance import usually, weighted

TREE = hierarchy((3, 4, 4))


def with_edges(graph, *edges):
    return graph.replace(edges=[*graph.edges, *edges])


@pytest.fixture
def too_wide(monkeypatch):
    monkeypatch.setattr(discovery, "MOST_COLUMNS", 45)
    monkeypatch.setattr(choice, "READINGS", (Network, RankNetwork, Hierarchy))


@pytest.mark.parametrize(
    "truth",
    [
        TREE,
        hierarchy((2, 5, 5)),
        with_edges(TREE, ("L", "a"), ("L_0", "b"), ("L_0", "c")),
        with_edges(TREE, ("X1", "a"), ("X1", "b"), ("cause", "L")),
        with_edges(TREE, ("L_2_3", "X1"), ("L_0_1", "X20")),
        TREE.replace(nodes=[*TREE.nodes, "alone"]),
    ],
    ids=["balanced", "root of two", "mixed levels", "measured causes", "cross-loadings", "unrelated column"],
)
def test_a_hierarchy_is_found_whole_with_its_directions(truth, too_wide):
    def whole(seed):
        found = discover(simulate(truth, 10_000, seed=seed))
        assert found.steps[-1].graph == found.graph
        right = found.method == "hierarchy" and compare(found.graph, truth).f1 == 1
        return right and (found.links.direction > 0.85).mean() > 0.9

    assert usually(whole)


def test_gaussian_noise_gives_the_groups_and_no_arrow_among_latents():
    def right(seed):
        found = discover(simulate(TREE, 5000, kind="modest", noise="gaussian", seed=seed))
        return compare(found.graph, TREE).f1 > 0.95 and all(head in TREE.measured for _, head in found.grounds)

    assert usually(right)


def test_a_long_chain_of_columns_is_found(too_wide):
    chain = Graph(edges=[(f"X{i}", f"X{i + 1}") for i in range(41)])

    def right(seed):
        found = discover(simulate(chain, 3000, kind="modest", seed=seed))
        links = set(map(frozenset, found.graph.edges)) & set(map(frozenset, chain.edges))
        return not found.graph.latents and len(links) > 0.9 * len(chain.edges)

    assert usually(right)


def test_unrelated_columns_get_no_edge():
    assert not discover(simulate(Graph([f"X{i}" for i in range(45)]), 2000, kind="modest")).graph.edges


def test_a_table_too_wide_for_the_phases_is_refused_only_by_them(too_wide):
    with pytest.raises(InputError, match="the phases alone take at most 45"):
        discover(simulate(TREE, 500), mode="paper")


def test_what_is_no_tree_is_joined_in_its_best_order(too_wide):
    weights = {(f"X{i - back}", f"X{i}"): 0.4 for i in range(3, 48) for back in (1, 3)}
    frame, truth = weighted(weights, noise="exponential")
    found = discover(frame)
    assert not found.graph.latents
    assert set(map(frozenset, found.graph.edges)) >= set(map(frozenset, truth.edges[4:-4]))


def test_knowledge_is_obeyed_at_any_width(too_wide):
    frame = simulate(with_edges(TREE, ("X1", "a"), ("X1", "b")), 3000)
    found = discover(frame, required=[("X2", "X9")], tiers=[["a"], ["X1"]])
    assert ("X2", "X9") in found.graph.edges
    assert "a" not in found.graph.descendants(["X1"])


def test_ratings_are_grouped_despite_their_misfit(too_wide):
    found = discover(simulate(TREE, 4000, kind="ratings"))
    groups = {frozenset(set(TREE.children(name)) & set(TREE.measured)) for name in TREE.latents}
    recovered = [frozenset(found.graph.children(name)) in groups for name in found.graph.latents]
    assert np.sum(recovered) == 12
    assert set(found.grounds.values()) <= {"indicators"}
