"""The graph-prior flow's worst runs away from its own generator, and whether the measure of trust flags bad runs.

python -m benchmarks.crl_robustness [PART ...] [--seeds N] [--graphs N]

The parts are leaky, leaky-curved, random and hard. The last adds runs that should fail, or nearly, so that the measure
of trust has some to flag. Sources that `undecided` names beforehand are left out of a run's score and of its flag.
The exit status is 1 if a target is missed.
"""

import argparse
import itertools
import statistics
import sys
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import networkx as nx
import numpy as np

from benchmarks.crl_recovery import FIRST_SEED, ROWS
from engine import Graph, samples, select_auxiliaries
from engine.crl import study, trust
from engine.crl.structure import undecided

TARGETS = {"leaky": 0.97, "leaky-curved": 0.93, "random": 0.90, "hard": 0.0}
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


def cases(part: str, seeds: int, graphs: int) -> Iterator[tuple[Graph, str, int, int, dict[str, Any]]]:
    figure = samples.example("crl_fig1a").graph
    count = {"random": graphs, "hard": 2 * seeds}.get(part, seeds)
    for place, seed in enumerate(range(FIRST_SEED, FIRST_SEED + count)):
        if part == "random":
            yield random_graph(seed), "default", ROWS, seed, {}
        elif part == "hard":
            process, rows, options = HARD[place % len(HARD)]
            yield figure, process, rows, seed, options
        else:
            yield figure, part, ROWS, seed, {}


def measure(graph: Graph, process: str, rows: int, seed: int, options: dict[str, Any]) -> Run | None:
    """None if the graph leaves every hidden source open."""
    if not (kept := [name for name in graph.latents if name not in undecided(graph)]):
        print(f"{process}, seed {seed}: every source is declared open", file=sys.stderr)
        return None
    start = time.process_time()
    *_, last = study.watch_scored(study.make_data(graph, process, rows, seed), seed=seed, live=False, **options)
    assert last.scores
    places = [last.scores.sources.index(name) for name in kept]
    agreement = {name: last.model.checks.agreement[name] for name in (last.scores.matched[p] for p in places)}
    score = float(last.scores.conditional_matrix.diagonal()[places].mean())
    run = Run(score, bool(trust.distrusted(agreement)), time.process_time() - start)
    print(
        f"{process}, seed {seed}: {score:.3f} on {len(kept)} of {len(graph.latents)} sources "
        f"({last.scores.conditional_mcc:.3f} on all), agreement {min(agreement.values()):.3f}, {run.seconds:.0f} s",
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
    import engine.crl.training  # noqa: F401 (so that loading torch is not timed)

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
