"""A tangle that stands for a unit of two latents can be replaced by that unit in one edit."""

import itertools

import pytest

from engine.search.climb.dag import Dag
from engine.search.climb.moves import links
from engine.search.climb.tangles import doublings

CHILDREN = (1, 2, 3, 4)


def dag(edges):
    return Dag(5, frozenset(edges))


def reached(start):
    made = (edit.apply(start, itertools.count(20)) for edit in doublings(start))
    return {graph.key for graph in made if graph}


@pytest.mark.parametrize(
    ("tangle", "above"),
    [
        (itertools.combinations(CHILDREN, 2), []),
        ({(0, 5), *links([5], CHILDREN), (1, 2), (3, 4)}, [0]),
        ({(0, 5), (5, 6), *links([5], (1, 2)), *links([6], (3, 4))}, [0]),
        (links([5], (1, 2, 3)) | links([6], (2, 3, 4)), []),
    ],
    ids=["a clique", "edges among a latent's children", "nested latents", "overlapping latents"],
)
def test_the_unit_takes_the_tangles_place_and_keeps_its_parent(tangle, above):
    unit = dag(links(above, (5, 6)) | links((5, 6), CHILDREN))
    assert unit.key in reached(dag(tangle))


@pytest.mark.parametrize(
    "edges", [links([5], (1, 2, 3)), itertools.pairwise(range(5))], ids=["three children", "chain"]
)
def test_no_unit_is_offered_where_it_could_not_be_identified(edges):
    assert not reached(dag(edges))
