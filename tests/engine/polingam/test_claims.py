"""What a search says of each edge, in words."""

import pytest

from engine import Graph
from engine.core import chosen
from engine.polingam import Belief, Claims, Discovery, renamed

EDGE = "L", "b"
BLANK = Discovery(graph=Graph(edges=[EDGE], latents=["L"]), steps=())


@pytest.mark.parametrize(
    ("belief", "cells"),
    [
        (Belief(1.0, 1.0, 0.0, "collider"), ["over 99%", "over 99%", "colliders"]),
        (Belief(0.9, 1.0, 0.0, "knowledge"), ["90%", "100%", "what you specified"]),
        (Belief(0.0, 0.949, 0.0, "collider"), ["under 1%", "leans to b, 94%", "colliders"]),
        (Belief(0.5, 0.4, 0.3), ["50%", "leans to b, 40%", "nothing"]),
    ],
)
def test_only_what_was_specified_is_certain(belief, cells):
    assert list(Claims.of(BLANK.believing({EDGE: belief})).cells(EDGE).values()) == cells


def test_an_undetermined_link_is_described_both_ways_and_without_an_arrow():
    claims = Claims.of(BLANK.believing({EDGE: Belief(0.8, 0.62, 0.25, "collider")}))
    assert (claims.leanings, claims.grounds) == ({EDGE: 0.62}, {})
    assert claims.described(EDGE) == (
        "L — b. Probability of a direct link: 80%. Undetermined: it leans to b, 62% (to L, 25%). "
        "Its leaning rests on colliders."
    )


def test_the_phases_give_no_probabilities():
    loose, sure = Claims.of(BLANK.grounded({})), Claims.of(BLANK.grounded({EDGE: "collider"}))
    assert (loose.leanings, loose.described(EDGE)) == ({EDGE: None}, "L — b. Undetermined: it leans to b.")
    assert sure.described(EDGE) == "L → b. Its direction rests on colliders."


def test_probabilities_follow_a_latents_new_name():
    found, names = BLANK.believing({EDGE: Belief(0.8, 0.62, 0.25)}), {"L": "mood"}
    assert Claims.of(renamed(found, names)) == Claims.of(found).renamed(names)
    assert Claims.of(found).renamed(names).leanings == {("mood", "b"): 0.62}


def test_a_long_list_of_chosen_directions_is_cut_short():
    edges = [("a", name) for name in "bcde"]
    assert chosen(edges, most=3).endswith("these were chosen: from a to b, from a to c and 2 more.")
    assert chosen(edges, most=None).endswith("and from a to e.")
    assert not chosen([])
