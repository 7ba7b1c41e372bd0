"""The time and memory of `discover`, in CPU seconds on one core. Importing and compiling are not timed."""

import multiprocessing
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

import engine
from benchmarks.figures import Figures, Size, peak_megabytes, timed
from benchmarks.graphs import case, facets
from benchmarks.peers import run_peer

FIRST_SEED = 2000
CASE2 = partial(case, "case2", 5000)
RUNS = {  # title: how to make a table from a seed, how many, and the search's options
    "Case 2, 5,000 rows": (CASE2, 20, {}),
    "the same by PO-LiNGAM as published": (CASE2, 20, {"mode": "paper"}),
    "the same by PO-LiNGAM with the HSIC test": (CASE2, 5, {"mode": "paper", "test": "hsic"}),
    "Case 2, 50,000 rows": (partial(case, "case2", 50_000), 3, {}),
    "Case 2, 500,000 rows": (partial(case, "case2", 500_000), 3, {}),
    "Appendix D, 5,000 rows": (partial(case, "appendix_d", 5000), 10, {}),
    "Appendix D, 1,000,000 rows": (partial(case, "appendix_d", 1_000_000), 1, {}),
    "random graphs, modest effects, 2,000 rows": (partial(case, "random", 2000, kind="modest"), 30, {}),
    "135 Likert items in 27 scales, 4,000 rows": (partial(facets, 4000), 1, {}),
    "a tree of factors over 120 columns, 10,000 rows": (partial(case, "hierarchy", 10_000), 2, {}),
    "a tree of factors over 1,000 columns, 10,000 rows": (partial(case, "wide hierarchy", 10_000), 1, {}),
}


def cells(seconds: Sequence[float], scores: Sequence[float]) -> tuple[object, ...]:
    return len(seconds), f"{np.median(seconds):.2f} s", f"{max(seconds):.2f} s", f"{np.mean(scores):.3f}"


def measure(make: Callable, seeds: range, options: dict[str, str]) -> tuple[object, ...]:
    engine.discover(case("case2", 500, 0)[0])
    runs = []
    for frame, truth in map(make, seeds):
        found, seconds = timed(engine.discover, frame, **options)
        runs.append((seconds, engine.compare(found.graph, truth).f1))
    return *cells(*zip(*runs, strict=True)), f"{peak_megabytes() / 1000:.1f} GB"


def times(size: Size) -> Figures:
    yield "data", "tables", "median time", "longest", "F1", "peak memory"
    # Each run has a process of its own, so that the peak is its alone.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for title, (make, count, options) in size.cases(RUNS.items()):
            yield title, *pool.submit(measure, make, size.seeds(count, FIRST_SEED), options).result()
    tables = list(map(CASE2, size.seeds(20, FIRST_SEED)))
    runs = run_peer("RLCD", tables)
    scores = [engine.compare(run.graph, truth).f1 for run, (_, truth) in zip(runs, tables, strict=True)]
    yield "for comparison, RLCD on Case 2, 5,000 rows", *cells([run.seconds for run in runs], scores), ""
