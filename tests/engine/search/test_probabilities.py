"""The probabilities of links and arrows, and what must never change a result."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import hypergeom, norm

from benchmarks import fit_search, simulator
from benchmarks.probabilities import NOISES
from engine import Graph, compare, discover, simulate
from engine.polingam import CLAIMED, GROUNDS
from engine.search.climb.dag import Dag
from engine.search.climb.equivalence import Pattern
from engine.search.climb.permutation import OrderSearch
from engine.search.columns import Columns
from engine.search.confidence import weights
from engine.search.confidence.leanings import entropy, leanings
from engine.search.parts import Dependence
from tests.chance import usually, weighted

CHAIN = Graph(edges=[("a", "b"), ("b", "c"), ("c", "d")])
KINDS = ["modest", "messy", "gaps", "mixed"]


def small(kind, seed=0):
    """The first table of this kind that is quick to search."""
    tables = (simulator.table(kind, 1000 * seed + k)[0] for k in range(1000))
    return next(frame.iloc[:800] for frame in tables if 4 <= frame.shape[1] <= 7 and frame.nunique().min() > 1)


def same(found, other):
    columns = ["link", "direction"]
    return (found.graph.edges, found.graph.bidirected, found.grounds) == (
        other.graph.edges,
        other.graph.bidirected,
        other.grounds,
    ) and np.allclose(found.links[columns].astype(float), other.links[columns].astype(float), atol=1e-3)


@pytest.mark.parametrize("kind", KINDS)
def test_each_edge_has_a_row_and_is_claimed_just_where_it_is_sure(kind):
    found = discover(small(kind))
    links = found.links
    assert list(links) == ["from", "to", "link", "direction", "ground"]
    assert list(zip(links["from"], links["to"], strict=True)) == list(found.graph.edges)
    assert set(links.ground) <= {*GROUNDS.values(), "nothing"}
    for edge, belief in found.beliefs.items():
        assert 0 < belief.link < 1
        assert 0 <= belief.reverse <= belief.direction <= 1 - belief.reverse + 1e-9
        assert (edge not in found.undetermined) == (belief.direction >= CLAIMED)


@pytest.mark.parametrize("kind", KINDS)
def test_the_order_of_the_rows_changes_nothing(kind):
    frame = small(kind, 1)
    assert same(discover(frame), discover(frame.sample(frac=1, random_state=np.random.default_rng(0))))


@pytest.mark.parametrize("kind", KINDS)
def test_an_unrelated_column_changes_nothing(kind):
    frame = small(kind, 2)
    found = discover(frame)
    # One such column in a hundred looks related by chance, and then it is not unrelated in these rows.
    columns = (pd.Series(np.random.default_rng(seed).lognormal(size=len(frame)), frame.index) for seed in range(9))
    wider = (frame.assign(other=column) for column in columns)
    assert same(found, discover(next(one for one in wider if {"other"} in Dependence(Columns.of(one), True).parts())))


def test_unrelated_parts_are_each_read_in_their_own_way():
    factor = Graph(edges=[("F", name) for name in "wxyz"], latents=["F"])

    def apart(seed):
        first, second = simulate(CHAIN, 2000, seed=seed), simulate(factor, 2000, seed=seed + 100)
        found = discover(first.join(second))
        assert found.steps[-1].graph == found.graph
        assert not any("\0" in step.why for step in found.steps)
        return set(found.graph.edges) == {*discover(first).graph.edges, *discover(second).graph.edges}

    assert usually(apart)


@pytest.mark.parametrize("noise", NOISES)
def test_pure_noise_seldom_shows_dependence(noise):
    frames = (pd.DataFrame(NOISES[noise](np.random.default_rng(seed), (1000, 10))).astype(float) for seed in range(60))
    assert sum(len(Dependence(Columns.of(frame), True).parts()) < 10 for frame in frames) <= 6


@pytest.mark.parametrize("meetings", range(1, 8))
def test_two_rare_events_are_related_only_if_the_exact_test_says_so(meetings):
    frame = pd.DataFrame({"a": np.arange(2000) < 10, "b": (np.arange(2000) - 10 + meetings) % 2000 < 10}).astype(float)
    exact = hypergeom.sf(meetings - 1, 2000, 10, 10)
    related = len(Dependence(Columns.of(frame), True).parts()) == 1
    assert related == (exact < 1e-4)


def test_entropy_is_that_of_the_distribution():
    shares = (np.arange(5000) + 0.5) / 5000
    assert entropy(3 * shares) == pytest.approx(np.log(3), abs=0.02)
    assert entropy(norm.ppf(shares)) == pytest.approx(norm.entropy(), abs=0.05)


@pytest.mark.parametrize("effect", [lambda x, e: np.tanh(2 * x) + 0.2 * e, lambda x, e: x + np.exp(0.6 * x) * e])
def test_bends_and_changing_spread_lean_from_cause_to_effect(effect):
    x, noise = np.random.default_rng(0).standard_normal((2, 4000))
    forward, backward = leanings(x, effect(x, noise), []), leanings(effect(x, noise), x, [])
    assert forward["lean of bends"] == pytest.approx(-backward["lean of bends"])
    assert forward["lean of bends"] > 1


def test_a_margin_is_what_the_best_graph_without_the_link_or_the_direction_loses():
    correlation = np.array([[1, 0, 0.5], [0, 1, 0.5], [0.5, 0.5, 1]])
    margins = OrderSearch(correlation, 1000, 10, 8).margins(Dag(3, frozenset({(0, 2), (1, 2)})))
    # Reversing an arrow of the collider takes one more edge. Without the link, its parents must be joined.
    assert margins[0, 2][1] == pytest.approx(10)
    assert margins[0, 2][0] > 100
    chain = OrderSearch(np.array([[1, 0.5], [0.5, 1]]), 1000, 10, 8).margins(Dag(2, frozenset({(0, 1)})))
    assert chain[0, 1] == pytest.approx((-1000 * np.log(0.75) - 10, 0), abs=1e-6)


def test_no_edge_of_a_long_chain_has_a_margin_of_direction_unless_knowledge_directs_it():
    correlation = 0.9 ** np.abs(np.subtract.outer(range(8), range(8)))
    chain = Dag(8, frozenset((i, i + 1) for i in range(7)))
    assert not any(margin for _, margin in OrderSearch(correlation, 1000, 10, 8).margins(chain).values())
    margins = OrderSearch(correlation, 1000, 10, 8, required=[(3, 4)]).margins(chain)
    assert {edge for edge, (_, margin) in margins.items() if margin > 1} == {(3, 4), (4, 5), (5, 6), (6, 7)}


def test_wishes_are_followed_as_far_as_they_make_no_new_collider():
    pattern = Pattern([(0, 1), (1, 2), (2, 3)])
    assert pattern.preferring([], [(1, 0), (2, 3), (2, 1)]) == {(1, 0), (2, 1), (2, 3)}
    assert pattern.preferring([], [(0, 1), (3, 2), (2, 1)]) == {(0, 1), (1, 2), (2, 3)}


def test_what_the_user_specified_is_certain_and_the_phases_give_no_probabilities():
    frame = weighted(dict.fromkeys(CHAIN.edges, 1), rows=1000)[0]
    links = discover(frame, required=[("d", "a")]).links.set_index(["from", "to"])
    assert links.loc["d", "a"].tolist() == [1, 1, "what you specified"]
    assert discover(frame, mode="paper").links[["link", "direction"]].isna().all(axis=None)


def test_the_links_of_a_category_have_probabilities_and_lean_no_way():
    frame = simulate(CHAIN, 1500, kind="modest")
    region = np.random.default_rng(0).integers(3, size=1500)
    found = discover(frame.assign(d=frame.d + region, region=np.array(["north", "south", "west"])[region]))
    (belief,) = (one for edge, one in found.beliefs.items() if set(edge) == {"region", "d"})
    assert belief.link > 0.7
    assert belief.direction == belief.reverse


def test_a_wide_sparse_graph_gets_no_latents():
    def right(seed):
        truth = simulator.dag(np.random.default_rng(seed), 90)
        found = discover(simulate(truth, 2000, kind="modest", seed=seed)).graph
        return not found.latents and compare(found, truth).f1 > 0.85

    assert usually(right)


def test_every_fitted_term_is_made_of_features_that_the_search_computes():
    records = [fit_search.searched("scales", 0), fit_search.searched("dense", 0)]
    known = {
        name for *_, readings in records for *_, edges in readings.values() for one in edges.values() for name in one
    }
    for name in ("merits", "forecasts", "edges"):
        terms = pd.read_csv(weights.FOLDER / f"{name}.csv", index_col=0).index
        assert {feature for term in terms for feature in term.split(weights.TIMES)} <= known


def test_the_fit_recovers_the_weights_of_a_logistic_model():
    rng = np.random.default_rng(0)
    edges = pd.DataFrame(rng.standard_normal((20_000, 3)), columns=list("abc"), dtype=np.float32)
    edges["_y"] = (rng.logistic(size=20_000) < edges.a - 2 * edges.b * edges.c).astype(float)
    found = fit_search.logistic(edges, "_y", np.ones(20_000), ["a", "b"], ["c"], terms=2)
    assert found.to_dict() == pytest.approx({"a": 1, "b * c": -2}, abs=0.15)
