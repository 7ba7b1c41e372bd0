import sys

import numpy as np

import engine
from benchmarks import peers
from engine import Graph

TRUTH = Graph(edges=[("P", "a"), ("P", "b"), ("P", "Q"), ("Q", "c"), ("Q", "L1")], latents=["P", "Q"])
COLUMNS = ["c", "a", "L1", "b"]


def test_undirected_edges_get_their_better_direction_and_arrows_stay():
    answer = {
        "latents": ["L1", "L2"],
        "directed": [["X2", "L2"]],
        "undirected": [["X4", "L2"], ["L1", "L2"], ["X1", "L1"], ["L1", "X3"]],
    }
    graph = peers.to_graph(answer, COLUMNS, TRUTH)
    assert set(graph.edges) == {("a", "L3"), ("L3", "b"), ("L3", "L2"), ("L2", "c"), ("L2", "L1")}
    assert engine.compare(graph, TRUTH).recall == 4 / 5


def test_a_cycle_in_an_answer_is_undone_in_the_peers_favour():
    truth = Graph(edges=[("a", "b"), ("b", "c"), ("a", "c")])
    answer = {"latents": [], "directed": [["X1", "X2"], ["X2", "X3"], ["X3", "X1"]], "undirected": []}
    assert peers.to_graph(answer, ["a", "b", "c"], truth) == truth


def test_direct_lingam_applies_only_without_latents():
    assert peers.peers_for(TRUTH) == ("RLCD", "GIN")
    assert "DirectLiNGAM" in peers.peers_for(Graph(edges=[("a", "b")]))


STAND_IN = """
import sys
from benchmarks import peers_worker

def peer(data):
    while data[0, 0] == 1:
        pass
    return {"directed": [], "undirected": [], "latents": [1 // int(data[0, 0])]}

peers_worker.load = lambda name: lambda data: peer(data) if len(data) == 1 else None
peers_worker.main("stand-in", *sys.argv[1:])
"""


def test_a_slow_or_crashing_table_does_not_lose_the_others(tmp_path, monkeypatch):
    monkeypatch.chdir(peers.HERE.parent)
    tables = [tmp_path / f"{number}.npy" for number in range(4)]
    for table, value in zip(tables, (2, 1, 0, 2), strict=True):
        np.save(table, [[value]])
    answers = peers._answers([sys.executable, "-c", STAND_IN], tables, 0.2)
    assert [answer.get("failure", "").split(":")[0] for answer in answers] == [
        "",
        "over 0.2 s",
        "ZeroDivisionError",
        "",
    ]
