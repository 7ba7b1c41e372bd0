"""Time the exact selection of auxiliaries on 40-node graphs with 20 observed sources.

python -m benchmarks.auxiliary_selection
"""

import itertools
import random
import statistics
import sys
import time
from collections.abc import Callable

from engine import Graph
from engine.auxiliary import measure_next, select_auxiliaries

NODES, OBSERVED, SEEDS, TARGET_SECONDS = 40, 20, range(10), 5.0


def random_graph(seed: int, edges: int, *, observed_first: bool) -> Graph:
    """With `observed_first` the observed sources lie upstream, where pruning can drop the fewest of them."""
    rng = random.Random(seed)
    names = [f"z{number}" for number in rng.sample(range(NODES), NODES)]
    latents = names[OBSERVED:] if observed_first else rng.sample(names, NODES - OBSERVED)
    return Graph(names, rng.sample(list(itertools.combinations(names, 2)), edges), latents=latents)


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
    print(f"\nCPU time. The slowest selection took {slowest:.2f} s; the target is {TARGET_SECONDS:.0f} s.")
    return int(slowest >= TARGET_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
