import itertools
import random

import pytest

from benchmarks.graphs import hierarchy
from engine import Graph, compare, parse_graph

TRUTH = parse_graph("dag { L [latent] M [latent] L -> M  L -> {a b}  M -> {c d} }")


def test_latents_match_whatever_their_names():
    score = compare(TRUTH.renamed({"L": "M", "M": "L"}), TRUTH)
    assert (score.f1, score.ordering_rate, score.latent_error, score.matching) == (1, 1, 0, {"M": "L", "L": "M"})


def test_a_reversed_edge_is_one_extra_and_one_missing():
    score = compare(parse_graph("dag { P [latent] Q [latent] Q -> P  P -> {a b}  Q -> {c d} }"), TRUTH)
    assert (score.extra, score.missing, len(score.right)) == ((("Q", "P"),), (("L", "M"),), 4)
    assert (score.f1, score.ordering_rate) == pytest.approx((0.8, 4 / 7))


def test_a_surplus_latents_edges_count_as_false():
    score = compare(TRUTH.replace(edges=[*TRUTH.edges, ("N", "a"), ("N", "d")], latents="LMN"), TRUTH)
    assert (score.precision, score.recall, score.latent_error) == pytest.approx((5 / 7, 1, 0.5))


def test_a_deep_hierarchy_matches_itself():
    truth = hierarchy((2, 2, 2, 2, 3))
    names = random.Random(0).sample(truth.latents, len(truth.latents))
    assert compare(truth.renamed(dict(zip(truth.latents, names, strict=True))), truth).f1 == 1


@pytest.mark.parametrize("seed", range(30))
def test_the_matching_equals_brute_force(seed):
    rng = random.Random(seed)

    def draw(latents):
        nodes = rng.sample([*latents, *"abc"], len(latents) + 3)
        return Graph(nodes, [e for e in itertools.combinations(nodes, 2) if rng.random() < 0.4], latents=latents)

    found, truth = draw("PQRS"), draw("KLMNO")
    namings = (dict(zip("PQRS", names, strict=True)) for names in itertools.permutations("KLMNO", 4))
    assert len(compare(found, truth).right) == max(len(set(found.renamed(n).edges) & set(truth.edges)) for n in namings)
