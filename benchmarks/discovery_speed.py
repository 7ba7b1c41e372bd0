"""Time and memory of `discover`, in CPU seconds on one core: python -m benchmarks.discovery_speed [WORD ...]

With words, only the runs whose titles hold one. Importing and compiling are not timed.
"""

import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

import engine
from benchmarks.discovery_accuracy import row
from benchmarks.graphs import case, facets
from benchmarks.peers import run_peer

FIRST_SEED = 2000
CASE2 = partial(case, "case2", 5000)
WIDE = partial(case, "wide hierarchy", 10_000)
RUNS = {  # title: how to make a table from a seed, how many, and the search's options
    "case2, 5,000 rows, the three phases": (CASE2, 20, {"mode": "paper"}),
    "case2, 5,000 rows, the three phases with HSIC": (CASE2, 5, {"mode": "paper", "test": "hsic"}),
    "case2, 5,000 rows": (CASE2, 20, {}),
    "case2, 50,000 rows": (partial(case, "case2", 50_000), 3, {}),
    "case2, 500,000 rows": (partial(case, "case2", 500_000), 3, {}),
    "appendix_d, 5,000 rows": (partial(case, "appendix_d", 5000), 20, {}),
    "appendix_d, 1,000,000 rows": (partial(case, "appendix_d", 1_000_000), 1, {}),
    "6-16 columns, modest effects, 2,000 rows": (partial(case, "random", 2000, kind="modest"), 60, {}),
    "135 rating items in 27 scales, 4,000 rows": (partial(facets, 4000), 1, {}),
    "120-column hierarchy, 10,000 rows": (partial(case, "hierarchy", 10_000), 2, {}),
    "1,000-column hierarchy, 10,000 rows": (WIDE, 1, {}),
    "1,000-column hierarchy, modest effects": (partial(WIDE, kind="modest"), 1, {}),
}
PEER = "case2, 5,000 rows, RLCD"


def tables(make, count):
    return map(make, range(FIRST_SEED, FIRST_SEED + count))


def times(seconds):
    return f"{np.median(seconds):.2f}", f"{max(seconds):.2f}"


def timed(make, count, options):
    """The median and the longest time, the mean F1, and the process's peak memory."""
    engine.discover(case("case2", 500, 0)[0])
    seconds, scores = [], []
    for frame, truth in tables(make, count):
        start = time.process_time()
        found = engine.discover(frame, **options)
        seconds.append(time.process_time() - start)
        scores.append(engine.compare(found.graph, truth).f1)
    return *times(seconds), f"{np.mean(scores):.3f}", f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f}"


def main(words):
    row("tables", "how many", "median s", "longest s", "F1", "peak GB")
    # Each run has a process of its own, so that the peak is its alone.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for title in (title for title in [*RUNS, PEER] if not words or any(word in title for word in words)):
            if title == PEER:
                row(title, 20, *times([run.seconds for run in run_peer("RLCD", list(tables(CASE2, 20)))]), "", "")
            else:
                row(title, RUNS[title][1], *pool.submit(timed, *RUNS[title]).result())


if __name__ == "__main__":
    main(sys.argv[1:])
