"""What `discover` must find with `indicators_only`, on Holzinger-Swineford and on questionnaires."""

import pytest

from benchmarks.questionnaire import simulate_questionnaire
from benchmarks.real_data import clusters, disguised, grouped
from engine import Graph, discover, samples
from tests.chance import usually


def claimed_orders(found):
    return [edge for edge in found.graph.edges if edge[1] in found.graph.latents and edge not in found.undetermined]


@pytest.mark.parametrize("seed", range(3))
def test_holzinger_swineford_in_disguise_gives_three_factors_in_no_order(seed):
    frame, truth = disguised(seed)
    found = discover(frame, indicators_only=True)
    x9 = truth.children("speed")[-1]
    assert {frozenset(cluster) for cluster in clusters(found.graph)} in (
        {frozenset(cluster) for cluster in clusters(graph)}
        for graph in (truth, truth.replace(edges=[*truth.edges, ("visual", x9)]))
    )
    assert len(found.graph.latents) == 3
    assert not any(found.graph.children(name) for name in frame)
    assert claimed_orders(found) == []


def test_a_questionnaire_gives_five_traits_without_clutter():
    def right(seed):
        frame, truth = simulate_questionnaire(seed=200 + seed)
        found = discover(frame, indicators_only=True)
        assert claimed_orders(found) == []
        return grouped(found.graph, truth) and sum(len(found.graph.parents(name)) for name in frame) <= 27

    assert usually(right)


def test_the_judge_of_groupings_refuses_merged_and_split_factors():
    truth = samples.table("holzinger_swineford").model
    merged = Graph(edges=[("g", name) for name in truth.measured], latents="g")
    split = truth.replace(edges=[*truth.edges[1:], ("extra", "x1")], latents=[*truth.latents, "extra"])
    assert (grouped(truth, truth), grouped(merged, truth), grouped(split, truth)) == (True, False, False)
