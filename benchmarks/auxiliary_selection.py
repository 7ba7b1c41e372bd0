"""Time the selection of auxiliaries on 40-node graphs with 20 observed sources, and on graphs of 990 nodes.

python -m benchmarks.auxiliary_selection
"""

import itertools
import random
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial

from engine import Graph
from engine.auxiliary import measure_next, review, select_auxiliaries

NODES, OBSERVED, SEEDS, TARGET_SECONDS = 40, 20, range(10), 5.0
LARGE = 990
SHAPES = {
    "sparse": lambda names, rng: rng.sample(list(itertools.combinations(names, 2)), 1_200),
    "middling": lambda names, rng: rng.sample(list(itertools.combinations(names, 2)), 3_000),
    "dense": lambda names, rng: rng.sample(list(itertools.combinations(names, 2)), 10_000),
    "chain": lambda names, rng: itertools.pairwise(names),
    "star, outwards": lambda names, rng: [(names[0], name) for name in names[1:]],
    "star, inwards": lambda names, rng: [(name, names[-1]) for name in names[:-1]],
}
LATENT_SHARES = (0.1, 0.5, 0.9, 0.98)
"""The last leaves 20 observed sources, so that every subset is scored."""


def random_graph(seed: int, edges: int, *, observed_first: bool) -> Graph:
    """With `observed_first` the observed sources lie upstream, where pruning can drop the fewest of them."""
    rng = random.Random(seed)
    names = [f"z{number}" for number in rng.sample(range(NODES), NODES)]
    latents = names[OBSERVED:] if observed_first else rng.sample(names, NODES - OBSERVED)
    return Graph(names, rng.sample(list(itertools.combinations(names, 2)), edges), latents=latents)


def large_graph(shape: str, share: float, seed: int = 0) -> Graph:
    rng = random.Random(seed)
    names = [f"z{number}" for number in rng.sample(range(LARGE), LARGE)]
    return Graph(names, SHAPES[shape](names, rng), latents=rng.sample(names, round(share * LARGE)))


def seconds(job: Callable[[Graph], object], graph: Graph) -> float:
    start = time.process_time()
    job(graph)
    return time.process_time() - start


def main() -> int:
    print("| edges | observed sources | selection, median | selection, slowest | what to measure next, slowest |")
    print("|---|---|---|---|---|")
    slowest = 0.0
    for edges, observed_first in itertools.product((40, 80, 300), (False, True)):
        graphs = [random_graph(seed, edges, observed_first=observed_first) for seed in SEEDS]
        times = [seconds(select_auxiliaries, graph) for graph in graphs]
        advice = max(seconds(measure_next, graph) for graph in graphs)
        slowest = max(slowest, *times)
        place = "upstream" if observed_first else "anywhere"
        print(f"| {edges} | {place} | {statistics.median(times):.2f} s | {max(times):.2f} s | {advice:.2f} s |")
    print(f"\n| {LARGE} nodes | selection, slowest | review of using everything | the 20 best to measure next |")
    print("|---|---|---|---|")
    for shape in SHAPES:
        rows = []
        for graph in (large_graph(shape, share) for share in LATENT_SHARES):
            judge = partial(review, chosen=graph.measured, selection=select_auxiliaries(graph))
            rows.append([seconds(job, graph) for job in (select_auxiliaries, judge, partial(measure_next, limit=20))])
        times = [max(column) for column in zip(*rows, strict=True)]
        slowest = max(slowest, times[0])
        print(f"| {shape} | {' | '.join(f'{spent:.2f} s' for spent in times)} |", flush=True)
    print(f"\nCPU time. The slowest selection took {slowest:.2f} s; the target is {TARGET_SECONDS:.0f} s.")
    return int(slowest >= TARGET_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
