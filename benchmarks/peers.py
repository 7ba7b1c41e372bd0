"""Run other libraries' methods on our data: causal-learn's GIN, RLCD and BOSS, and lingam's DirectLiNGAM.

Each peer runs with its default settings on one core, in a process and an environment of its own. It sees the numbers
only. The true graph is used afterwards, and only in the peer's favour: to direct the edges that it left undirected.
"""

import json
import os
import random
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

import engine
from engine.core.graph import Edge, Graph, fresh_names

__all__ = ["PEERS", "PeerRun", "peer_f1", "peers_for", "run_peer", "total_effects"]

PEERS = ("RLCD", "GIN", "DirectLiNGAM", "BOSS")
HERE = Path(__file__).resolve().parent
ENVIRONMENT = HERE.parent / ".venv-peers"
# RLCD would otherwise start worker processes, whose CPU time would go uncounted.
ONE_CORE = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "LOKY_MAX_CPU_COUNT"), "1")
ORIENTATION_STARTS = 20


@dataclass(frozen=True)
class PeerRun:
    """One peer's answer on one table."""

    graph: Graph | None
    """None if the peer crashed or ran out of time."""
    seconds: float
    """CPU time, without imports and loading; the limit if time ran out."""
    failure: str = ""


def peers_for(truth: Graph) -> tuple[str, ...]:
    """The peers that apply. DirectLiNGAM and BOSS assume that no variable is latent."""
    return PEERS[:2] if truth.latents or truth.bidirected else PEERS


def peer_f1(peer: str, cases: Sequence[tuple[pd.DataFrame, Graph]], limit: float) -> str:
    """The mean F1 over the tables that the peer finishes, as a cell of a table."""
    runs = zip(run_peer(peer, cases, limit=limit), cases, strict=True)
    scores = [engine.compare(run.graph, truth).f1 for run, (_, truth) in runs if run.graph is not None]
    if not scores:
        return f"finished 0 of {len(cases)}"
    return f"{np.mean(scores):.3f}" + f" (finished {len(scores)} of {len(cases)})" * (len(scores) < len(cases))


def run_peer(peer: str, cases: Iterable[tuple[pd.DataFrame, Graph]], *, limit: float = 60) -> list[PeerRun]:
    """Run `peer` on each (table, true graph), for at most `limit` CPU seconds a table.

    Starting a peer takes seconds, so pass many cases in one call.
    """
    if peer not in PEERS:
        raise ValueError(f"There is no peer called '{peer}'. Choose among {', '.join(PEERS)}.")
    with tempfile.TemporaryDirectory() as folder:
        tables, keys = [], []
        for number, (frame, truth) in enumerate(cases):
            tables.append(Path(folder, f"{number}.npy"))
            np.save(tables[-1], frame.to_numpy(float))
            keys.append((list(frame.columns), truth))
        answers = _answers([str(environment()), str(HERE / "peers_worker.py"), peer], tables, limit)
    return [
        PeerRun(None if "failure" in answer else to_graph(answer, *key), answer["seconds"], answer.get("failure", ""))
        for answer, key in zip(answers, keys, strict=True)
    ]


def total_effects(questions: Iterable[tuple[pd.DataFrame, Sequence[Sequence[str]], str, str]]) -> list[list[float]]:
    """DirectLiNGAM's estimate and interval, for each table with its time order, cause and outcome."""
    with tempfile.TemporaryDirectory() as folder:
        files = []
        for number, (frame, tiers, *ends) in enumerate(questions):
            place = {name: at for at, tier in enumerate(tiers) for name in tier}
            times = [place.get(name, np.nan) for name in frame.columns]
            files.append(Path(folder, f"{number}.npz"))
            np.savez(files[-1], data=frame.to_numpy(float), times=times, ends=frame.columns.get_indexer(ends))
        command = [environment(), HERE / "peers_worker.py", "effects", *files]
        return json.loads(subprocess.run(command, env=os.environ | ONE_CORE, stdout=subprocess.PIPE, check=True).stdout)


def environment() -> Path:
    """The peers' Python, installed first if it is missing or its requirements have changed."""
    python, stamp = ENVIRONMENT / "bin" / "python", ENVIRONMENT / "installed.txt"
    requirements = HERE / "peers-requirements.txt"
    if not (python.exists() and stamp.exists() and stamp.read_text() == requirements.read_text()):
        print(f"Installing the peers in {ENVIRONMENT.name}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", ENVIRONMENT], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "-r", requirements], check=True)
        stamp.write_text(requirements.read_text())
    return python


def _answers(worker: list[str], tables: Sequence[Path], limit: float) -> list[dict[str, Any]]:
    """Work through the tables, starting the worker again after each one that runs out of time."""
    answers: list[dict[str, Any]] = []
    while left := tables[len(answers) :]:
        done = subprocess.run([*worker, str(limit), *left], env=os.environ | ONE_CORE, capture_output=True, text=True)
        answers += [json.loads(path.read_text()) for table in left if (path := table.with_suffix(".json")).exists()]
        if done.returncode == -signal.SIGPROF:
            answers.append({"failure": f"over {limit:g} s", "seconds": limit})
        elif len(answers) < len(tables):
            raise RuntimeError(f"The peer's process ended with status {done.returncode}:\n{done.stderr[-2000:]}")
    return answers


def to_graph(answer: dict[str, Any], columns: Sequence[str], truth: Graph) -> Graph:
    """Give a peer's answer our names, and each undirected edge the direction that scores better against `truth`.

    The better direction depends on how latents are matched and the matching on the directions, so the two are
    improved in turn, from several starts. Arrows that form a cycle count as undirected.
    """
    latents = dict(zip(answer["latents"], fresh_names("L", columns), strict=False))
    names = {f"X{number}": column for number, column in enumerate(columns, 1)} | latents
    arrows = nx.DiGraph([(names[a], names[b]) for a, b in answer["directed"]])
    arrows.add_nodes_from(names.values())
    cyclic = [(a, b) for a, b in arrows.edges if nx.has_path(arrows, b, a)]
    arrows.remove_edges_from(cyclic)
    loose = sorted({(min(p), max(p)) for p in (*cyclic, *((names[a], names[b]) for a, b in answer["undirected"]))})

    def directed(wishes: Iterable[Edge]) -> Graph:
        dag = arrows.copy()
        for a, b in wishes:
            dag.add_edge(*((b, a) if nx.has_path(dag, b, a) else (a, b)))
        return Graph(names.values(), dag.edges, latents=latents.values())

    def improved(graph: Graph) -> Graph:
        true_name = {column: column for column in columns} | dict(engine.compare(graph, truth).matching)
        both_ways = [*loose, *((b, a) for a, b in loose)]
        right = [(a, b) for a, b in both_ways if (true_name.get(a), true_name.get(b)) in truth.edges]
        return directed([*right, *(pair for pair in loose if pair not in right and pair[::-1] not in right)])

    if not loose:
        return directed(())
    rng = random.Random(0)
    starts = [directed((b, a) if b in latents.values() else (a, b) for a, b in loose)]
    starts += [directed(rng.choice((pair, pair[::-1])) for pair in loose) for _ in range(ORIENTATION_STARTS)]
    candidates = dict.fromkeys([*starts, *map(improved, dict.fromkeys(starts))])
    return max(candidates, key=lambda graph: engine.compare(graph, truth).f1)
