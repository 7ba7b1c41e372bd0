"""The best estimate on tables like those that people own."""

import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from benchmarks.real_data import clusters
from engine import Graph, InputError, compare, discover, samples, simulate
from engine.search.climb.equivalence import Pattern
from engine.search.climb.permutation import OrderSearch
from engine.search.climb.tree import latent_tree
from engine.search.columns import Columns
from engine.search.confidence import choice
from engine.search.readings import Measurement, RankNetwork
from engine.simulation import KINDS
from tests.chance import usually, weighted

COLLIDER = Graph(edges=[("a", "c"), ("b", "c"), ("c", "d")])
CHAIN = Graph(edges=[("a", "b"), ("b", "c"), ("c", "d")])
FACTORS = Graph(edges=[("f", "g"), *((name, f"{name}{i}") for name in "fg" for i in range(3))], latents="fg")


def skeleton(graph):
    return {frozenset(edge) for edge in (*graph.edges, *graph.bidirected)}


def population(edges, size, weight=0.6):
    weights = np.zeros((size, size))
    for parent, child in edges:
        weights[child, parent] = weight + 0.03 * parent
    total = np.linalg.inv(np.eye(size) - weights)
    cov = total @ total.T
    return cov / np.sqrt(np.outer(cov.diagonal(), cov.diagonal()))


def dags(count):
    for seed in range(count):
        rng = np.random.default_rng(seed)
        yield [pair for pair in itertools.combinations(range(5), 2) if rng.random() < 0.45]


def colliders(edges):
    return {(frozenset((a, b)), child) for a, child, b in Pattern(edges).colliders}


def test_compelled_arrows_are_those_that_every_equivalent_dag_shares():
    pairs = list(itertools.combinations(range(5), 2))
    for edges in (edges for count in range(len(pairs) + 1) for edges in itertools.combinations(pairs, count)):
        orders = itertools.permutations(range(5))
        others = {tuple(edge if at[edge[0]] < at[edge[1]] else edge[::-1] for edge in edges) for at in orders}
        equivalent = [set(other) for other in others if colliders(other) == colliders(edges)]
        pattern = Pattern(edges)
        assert pattern.compelled == set.intersection(*equivalent)
        for edge in set(edges) - pattern.compelled:
            assert edge not in pattern.turned(edge)
            assert pattern.turned(edge) in equivalent


def test_the_permutation_search_finds_the_equivalence_class_from_the_worst_order():
    for edges in dags(20):
        found, misfit = OrderSearch(population(edges, 5), 1e6, 10, 8).run(range(4, -1, -1))
        assert {frozenset(edge) for edge in found} == {frozenset(edge) for edge in edges}
        assert colliders(sorted(found)) == colliders(edges)
        assert misfit == pytest.approx(10 * len(edges), abs=1e-3)


def test_a_latent_tree_is_recovered_from_its_exact_correlations():
    edges = [(7, 0), (7, 1), (7, 8), (8, 2), (8, 3), (3, 4), (7, 9), (9, 5), (9, 6)]
    found = latent_tree(population(edges, 10)[:7, :7], 10**6, itertools.count(7))
    graphs = [nx.Graph(list(tree)) for tree in (found, edges)]
    for graph in graphs:
        nx.set_node_attributes(graph, {node: min(node, 7) for node in graph}, "column")
    assert nx.is_isomorphic(*graphs, node_match=dict.__eq__)


@pytest.mark.parametrize("kind", list(KINDS)[1:])
def test_kinds_of_table_share_one_model(kind):
    modest, other = (simulate(FACTORS, 4000, kind=name, seed=1) for name in ("modest", kind))
    assert modest.std().to_numpy() == pytest.approx(1, abs=0.08)
    # The most uneven cut into two levels, 15% against 85%, leaves a rank correlation of 0.62.
    assert (modest.corrwith(other, method="spearman") > (0.6 if kind == "mixed" else 0.7)).all()
    assert other.equals(modest) == (kind == "modest")
    assert other.isna().mean(axis=None) == pytest.approx(0.1 * (kind == "gaps"), abs=0.01)


def test_filling_keeps_what_was_seen_and_the_correlations():
    whole, gappy = (Columns.of(simulate(FACTORS, 8000, kind=kind)) for kind in ("modest", "gaps"))
    at = [whole.names.index(name) for name in gappy.names]
    assert np.corrcoef(gappy.filled) == pytest.approx(whole.correlation[np.ix_(at, at)], abs=0.025)
    seen = np.isfinite(gappy.values[0])
    assert np.corrcoef(gappy.values[0, seen], gappy.filled[0, seen])[0, 1] == pytest.approx(1)


def test_a_table_with_no_whole_row_is_searched():
    frame = simulate(FACTORS, 6000, kind="modest")
    frame = frame.mask(np.arange(6000)[:, None] % 6 == np.arange(6))
    found = discover(frame)
    assert sorted(map(sorted, clusters(found.graph))) == sorted(map(sorted, clusters(FACTORS)))
    assert found.frame.equals(frame)
    assert found.tested.notna().all(axis=None)


def test_columns_that_are_never_seen_together_are_named():
    frame = simulate(CHAIN, 400)
    frame.loc[:199, "a"] = frame.loc[200:, "d"] = np.nan
    with pytest.raises(InputError, match="'a' and 'd' are both filled in on only 0 rows"):
        discover(frame)


def test_a_distorted_column_gets_its_curve_and_the_others_get_none():
    def straightened(seed):
        frame = simulate(FACTORS, 8000, kind="modest", seed=seed)
        found = discover(frame.assign(f0=np.exp(frame.f0), g1=np.exp(frame.g1)))
        return (
            (found.method, [curve.column for curve in found.transforms]) == ("straightened", ["f0", "g1"])
            and any(step.action == "transform" for step in found.steps)
            and all(np.corrcoef(np.log(c.given[1:-1]), c.used[1:-1])[0, 1] > 0.995 for c in found.transforms)
            and sorted(map(sorted, clusters(found.graph))) == sorted(map(sorted, clusters(FACTORS)))
        )

    assert usually(lambda seed: discover(simulate(FACTORS, 8000, kind="modest", seed=seed)).transforms == ())
    assert usually(straightened)


def test_a_hidden_cause_of_two_columns_is_a_two_headed_edge():
    truth = Graph(edges=[("a", "b"), ("d", "c")], bidirected=[("b", "c")])
    weights = dict.fromkeys([*truth.edges, ("h", "b"), ("h", "c")], 1)
    assert usually(lambda seed: discover(weighted(weights, ["h"], seed=seed)[0]).graph == truth)


@pytest.mark.parametrize(
    ("truth", "tiers", "grounds"),
    [
        (COLLIDER, [], ["collider"] * 3),
        (CHAIN, [], ["non-Gaussianity"] * 3),
        (CHAIN, [["a"], ["b"]], ["knowledge", "implied", "implied"]),
    ],
)
def test_each_arrow_names_its_ground(truth, tiers, grounds):
    expected = dict(zip(truth.edges, grounds, strict=True))
    assert usually(lambda seed: discover(simulate(truth, 3000, seed=seed), tiers=tiers).grounds == expected)


def test_in_gaussian_data_only_colliders_and_knowledge_direct_an_edge():
    def found(truth, seed, **options):
        return discover(simulate(truth, 3000, kind="modest", noise="gaussian", seed=seed), **options)

    def grounds(result):
        return {edge: belief.ground for edge, belief in result.beliefs.items()}

    assert usually(lambda seed: found(CHAIN, seed).grounds == {})
    # The search finds these graphs on only some of the tables: benchmarks/hard_cases.py measures that.
    assert any(grounds(found(COLLIDER, seed)) == dict.fromkeys(COLLIDER.edges, "collider") for seed in range(20))
    known = dict(zip(CHAIN.edges, ["knowledge", "implied", "implied"], strict=True))
    assert any(grounds(found(CHAIN, seed, tiers=[["a"], ["b"]])) == known for seed in range(20))


def test_tiers_are_obeyed_even_through_other_nodes():
    frame = simulate(CHAIN, 2000)
    graph = discover(frame, tiers=[["d"], ["a"]]).graph
    assert "d" not in graph.descendants(["a"])
    assert nx.is_connected(graph.expanded().to_networkx().to_undirected())
    assert any("against the tiers" in text for text in discover(frame, mode="paper", tiers=[["d"], ["a"]]).warnings)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tiers": ["a", "b"]}, "not a list of columns"),
        ({"tiers": [["a"], ["z"]]}, "'z'"),
        ({"tiers": [["a"], ["b", "a"]]}, "'a' is in two tiers"),
        ({"tiers": [["a"], ["c"]], "required": [("c", "b"), ("b", "a")]}, "c → a, against the tiers"),
    ],
)
def test_bad_tiers_are_named(options, message):
    with pytest.raises(InputError, match=message):
        discover(simulate(CHAIN, 100), **options)


@pytest.mark.parametrize("link", [np.square, lambda x: np.cos(4 * x)])
def test_dependence_without_correlation_is_a_link_with_no_arrow(link):
    rng = np.random.default_rng(0)
    x = np.linspace(-1, 1, 1000)
    found = discover(pd.DataFrame({"x": x, "y": link(x) + rng.normal(0, 0.1, 1000), "z": rng.random(1000)}))
    parts = nx.weakly_connected_components(found.graph.expanded().to_networkx())
    assert sorted(sorted(part & set("xyz")) for part in parts) == [["x", "y"], ["z"]]
    assert found.grounds == {}


def test_a_near_function_is_joined_to_its_parts():
    def joined(seed):
        frame = simulate(CHAIN, 20_000, kind="modest", seed=seed)
        graph = discover(frame.assign(total=(frame.a + frame.d).round(1))).graph
        return skeleton(graph) == skeleton(CHAIN) | {frozenset(("total", name)) for name in "ad"}

    assert usually(joined)


def test_concrete_has_its_strength_as_an_effect():
    found = discover(samples.table("concrete").frame)
    for setting in ("cement", "age"):
        assert found.beliefs[setting, "strength"].direction > 3 * found.beliefs[setting, "strength"].reverse
    assert not found.graph.children("strength")


def test_no_linear_graph_fits_the_diamonds():
    frame = samples.table("diamonds").frame
    assert np.polyfit(np.log(frame.length), np.log(frame.weight), 1)[0] == pytest.approx(3, abs=0.05)
    assert "approximate" in [warning.code for warning in discover(frame).warnings]


def test_holzinger_swineford_gives_three_abilities_with_no_option():
    sample = samples.table("holzinger_swineford")
    found = discover(sample.frame[list(sample.columns)])
    loadings = dict.fromkeys(found.graph.edges, "indicators")
    assert (found.method, found.graph.latents, found.grounds) == ("measurement", ("L1", "L2", "L3"), loadings)
    assert sorted(map(sorted, clusters(found.graph))) == [
        ["x1", "x2", "x3", "x9"],
        ["x4", "x5", "x6"],
        ["x7", "x8", "x9"],
    ]
    assert any("indicators of factors" in text for text in found.warnings)


def test_facets_sit_under_their_traits_and_a_total_under_its_items(monkeypatch):
    monkeypatch.setattr(choice, "READINGS", (RankNetwork, Measurement))
    facets = [(trait, f"{trait}{i}") for trait in "AB" for i in range(4)]
    items = [(facet, f"{facet}_{i}") for _, facet in facets for i in range(4)]
    truth = Graph(edges=[*facets, *items], latents=["A", "B", *(facet for _, facet in facets)])
    parts = [f"A0_{i}" for i in range(4)]

    def with_a_total(seed):
        frame = simulate(truth, 3000, kind="ratings", seed=seed)
        graph = discover(frame.assign(mean=frame[parts].mean(axis=1).round(1))).graph
        return sorted(graph.parents("mean")) == parts and compare(graph.without(["mean"]), truth).f1 == 1

    assert usually(
        lambda seed: compare(discover(simulate(truth, 3000, kind="ratings", seed=seed)).graph, truth).f1 == 1
    )
    assert usually(with_a_total)


@pytest.mark.parametrize("seed", range(4))
def test_latents_are_numbered_without_gaps_and_every_change_is_a_step(seed):
    found = discover(simulate(samples.example("case3").graph, 600, kind="modest", seed=seed))
    assert set(found.graph.latents) == {f"L{i + 1}" for i in range(len(found.graph.latents))}
    assert found.steps[-2].graph == found.graph
    assert set(found.grounds).isdisjoint(found.undetermined)
    assert {*found.grounds, *found.undetermined} == set(found.graph.edges)
