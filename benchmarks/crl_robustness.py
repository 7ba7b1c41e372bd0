"""The graph-prior flow's worst runs away from its own generator, and whether the measure of trust flags bad runs.

python -m benchmarks.crl_robustness [PART ...] [--seeds N] [--graphs N]

The parts are leaky, leaky-curved, classes, classes-ill, random and hard. The last adds runs that should fail, or
nearly, so that the measure of trust has some to flag. Sources that `undecided` names beforehand are left out of a run's
score and of its flag. The exit status is 1 if a target is missed.
"""

import argparse
import itertools
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import networkx as nx
import numpy as np

from benchmarks.crl_recovery import FIRST_SEED, ROWS, warm_up
from engine import Graph, crl, samples, select_auxiliaries
from engine.core.arrays import Array
from engine.crl import study, trust
from engine.crl.trust import undecided

TARGETS = {"leaky": 0.97, "leaky-curved": 0.93, "classes": 0.97, "classes-ill": 0.0, "random": 0.93, "hard": 0.0}
BAD, GOOD = 0.85, 0.95
HARD: list[tuple[str, int, dict[str, Any]]] = [
    ("paper", 3000, {"steps": 600}),
    ("leaky-curved", 1000, {}),
    ("default", 500, {}),
    ("leaky", ROWS, {"steps": 300}),
]


class Run(NamedTuple):
    score: float
    flagged: bool
    seconds: float


def random_graph(seed: int) -> Graph:
    """5 to 8 connected sources. Every group is single, and some observed collider of hidden sources is not selected."""
    rng = np.random.default_rng(seed)
    names = [f"z{number}" for number in range(1, 6 + seed % 4)]
    while True:
        hidden = {str(name) for name in rng.choice(names, rng.integers(len(names) // 2, len(names) - 1), replace=False)}
        edges = [edge for edge in itertools.combinations(names, 2) if rng.random() < 0.45 and not hidden >= set(edge)]
        graph = Graph(names, edges, latents=hidden)
        selection = select_auxiliaries(graph)
        unselected = set(graph.measured) - set(selection.selected)
        if (
            nx.is_weakly_connected(graph.to_networkx())
            and len(selection.groups) == len(hidden)
            and any(len(hidden.intersection(graph.parents(name))) > 1 for name in unselected)
            and any(hidden.intersection(graph.children(name)) for name in selection.selected)
        ):
            return graph


def ill_conditioned(seed: int) -> Callable[[Array], Array]:
    """Three leaky layers whose matrices are uniform at random, and only better conditioned than three in four.

    That is how Khemakhem et al. (2020) draw theirs. Ours for the process "classes" have a condition number below 3.
    """

    def mix(x: Array) -> Array:
        drawn = np.random.default_rng(seed).uniform(-1, 1, (1000, x.shape[1], x.shape[1]))
        drawn /= np.linalg.norm(drawn, axis=1, keepdims=True)
        for matrix in drawn[np.linalg.cond(drawn) < np.percentile(np.linalg.cond(drawn), 25)][:3]:
            x = np.maximum(x @ matrix, 0.2 * x @ matrix)
        return x

    return mix


def cases(part: str, seeds: int, graphs: int) -> Iterator[tuple[crl.Data, int, dict[str, Any]]]:
    figure, labelled = (samples.example(name).graph for name in ("crl_fig1a", "crl_classes"))
    count = {"random": graphs, "hard": 2 * seeds}.get(part, seeds)
    for place, seed in enumerate(range(FIRST_SEED, FIRST_SEED + count)):
        if part == "random":
            yield crl.generate(random_graph(seed), ROWS, seed=seed), seed, {}
        elif part == "hard":
            process, rows, options = HARD[place % len(HARD)]
            yield crl.generate(figure, rows, process=process, seed=seed), seed, options
        elif part.startswith("classes"):
            mixing = None if part == "classes" else ill_conditioned(seed)
            yield crl.generate(labelled, ROWS, process="classes", seed=seed, mixing=mixing), seed, {}
        else:
            yield crl.generate(figure, ROWS, process=part, seed=seed), seed, {}


def measure(data: crl.Data, seed: int, options: dict[str, Any]) -> Run | None:
    """None if the graph leaves every hidden source open."""
    graph, start = data.graph, time.process_time()
    if not (kept := [name for name in graph.latents if name not in undecided(graph)]):
        print(f"seed {seed}: every source is declared open", file=sys.stderr)
        return None
    *_, last = study.watch(data, seed=seed, live=False, **options)
    assert last.scores
    places = [last.scores.sources.index(name) for name in kept]
    agreement = min(last.model.checks.agreement[last.scores.matched[place]] for place in places)
    score = float(last.scores.conditional_matrix.diagonal()[places].mean())
    run = Run(score, agreement < trust.TRUSTED, time.process_time() - start)
    test = study.split(data)[1]
    given_all = crl.score(test.sources, last.model.encode(test.x), last.model.groups, graph.measured).conditional_mcc
    print(
        f"seed {seed}: {score:.3f} on {len(kept)} of {len(graph.latents)} sources ({last.scores.conditional_mcc:.3f} "
        f"on all, {given_all:.3f} with all observed ones regressed out), floor {last.floor[1]:.2f}, "
        f"agreement {agreement:.3f}, {last.step} steps, {run.seconds:.0f} s",
        file=sys.stderr,
    )
    return run


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--graphs", type=int, default=20)
    args = parser.parse_args()
    if unknown := set(args.parts) - set(TARGETS):
        parser.error(f"there is no part {', '.join(unknown)}; choose among {', '.join(TARGETS)}")
    warm_up()

    print("| part | runs | worst | median | target | CPU s |\n" + "|---" * 6 + "|")
    every, met = [], True
    for part in args.parts or TARGETS:
        runs = [run for case in cases(part, args.seeds, args.graphs) if (run := measure(*case))]
        scores, seconds = [run.score for run in runs], statistics.median(run.seconds for run in runs)
        cells = f"{len(runs)} | {min(scores):.3f} | {statistics.median(scores):.3f} | {TARGETS[part]} | {seconds:.0f}"
        print(f"| {part} | {cells} |", flush=True)
        every += runs
        met &= min(scores) >= TARGETS[part]
    bad, good = [run.flagged for run in every if run.score < BAD], [run.flagged for run in every if run.score > GOOD]
    print(f"Flagged: {sum(bad)} of {len(bad)} runs below {BAD}, and {sum(good)} of {len(good)} above {GOOD}.")
    return int(not (met and sum(bad) >= 0.9 * len(bad) and sum(good) <= 0.1 * len(good)))


if __name__ == "__main__":
    sys.exit(main())
