"""Run one peer on saved tables, inside .venv-peers: peers_worker.py PEER CPU_SECONDS TABLE.npy...

Each answer is written beside its table as JSON, with columns called X1, X2, ... and latents L1, L2, ...
The process is ended by SIGPROF when a table takes longer than the limit.
With `effects QUESTION.npz...` it prints DirectLiNGAM's total effects.
"""

import json
import random
import resource
import signal
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

MEMORY_BYTES = 4 << 30
RESAMPLES = 30

Answer = dict[str, list[Any]]


def from_causal_learn(graph: Any) -> Answer:
    answer: Answer = {"directed": [], "undirected": []}
    for edge in graph.get_graph_edges():
        ends = edge.get_endpoint1().name, edge.get_endpoint2().name
        pair = [edge.get_node1().get_name(), edge.get_node2().get_name()]
        kind = "directed" if set(ends) == {"TAIL", "ARROW"} else "undirected"
        answer[kind].append(pair[::-1] if ends == ("ARROW", "TAIL") else pair)
    return answer | {"latents": [node.get_name() for node in graph.get_nodes() if node.get_name().startswith("L")]}


def load(peer: str) -> Callable[[Any], Answer]:
    """Import a peer, and give a function that runs it with its default settings."""
    if peer == "RLCD":
        from causallearn.search.HiddenCausal.RLCD import RLCD

        return lambda data: from_causal_learn(RLCD(data).G)
    if peer == "BOSS":
        from causallearn.search.PermutationBased.BOSS import boss

        return lambda data: from_causal_learn(boss(data, verbose=False))
    if peer == "GIN":
        from causallearn.search.HiddenCausal.GIN.GIN import GIN

        return lambda data: from_causal_learn(GIN(data)[0])
    from lingam import DirectLiNGAM

    def direct_lingam(data: Any) -> Answer:
        children, parents = np.nonzero(DirectLiNGAM().fit(data).adjacency_matrix_)
        edges = [[f"X{parent + 1}", f"X{child + 1}"] for parent, child in zip(parents, children, strict=True)]
        return {"directed": edges, "undirected": [], "latents": []}

    return direct_lingam


def total_effect(data: Any, times: Any, ends: Any) -> list[float]:
    """Zero if the outcome comes first in DirectLiNGAM's order, as in its own bootstrap."""
    from lingam import DirectLiNGAM

    def estimate(rows: Any) -> float:
        known = None if np.isnan(times).all() else np.where(times[:, None] < times, 0, -1)
        model = DirectLiNGAM(prior_knowledge=known).fit(rows)
        cause, outcome = map(list(model.causal_order_).index, ends)
        return float(model.estimate_total_effect(rows, *ends)) if cause < outcome else 0.0

    value, rng = estimate(data), np.random.default_rng(0)
    half = 1.96 * np.std([estimate(rng.choice(data, len(data))) for _ in range(RESAMPLES)], ddof=1)
    return [value, value - half, value + half]


def main(peer: str, limit: str, *tables: str) -> None:
    run = load(peer)
    # A small run first, so that what the peer imports lazily stays out of its time.
    rng = np.random.default_rng(0)
    run(rng.exponential(size=(100, 1)) + rng.exponential(size=(100, 4)))
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    for table in map(Path, tables):
        data = np.load(table)
        random.seed(0)  # BOSS shuffles
        signal.setitimer(signal.ITIMER_PROF, float(limit))
        start = time.process_time()
        try:
            answer: dict[str, Any] = run(data)
        except Exception as error:  # a peer's crash is a result of the benchmark
            answer = {"failure": f"{type(error).__name__}: {error}"}
        seconds = time.process_time() - start
        signal.setitimer(signal.ITIMER_PROF, 0)
        table.with_suffix(".json").write_text(json.dumps(answer | {"seconds": seconds}))


if __name__ == "__main__":
    if sys.argv[1] == "effects":
        print(json.dumps([total_effect(**np.load(file)) for file in sys.argv[2:]]))
    else:
        main(*sys.argv[1:])
