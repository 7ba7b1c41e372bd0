"""Time and memory of `discover`, in CPU seconds on one core: python -m benchmarks.discovery_speed"""

import multiprocessing
import resource
import time

import numpy as np

import engine
from benchmarks.discovery_accuracy import cases, row
from benchmarks.peers import run_peer


def timed(tables, **options):
    """The median and the longest time, and the mean F1."""
    seconds, scores = [], []
    for frame, truth in tables:
        start = time.process_time()
        found = engine.discover(frame, **options)
        seconds.append(time.process_time() - start)
        scores.append(engine.compare(found.graph, truth).f1)
    return f"{np.median(seconds):.3f}", f"{max(seconds):.3f}", f"{np.mean(scores):.2f}"


def million_rows():
    figures = timed(cases("appendix_d", 1_000_000, 1))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    row(f"appendix_d, 1,000,000 rows (peak memory {peak:.2f} GB, table included)", *figures)


def main():
    row("run", "median s", "longest s", "F1")
    case2 = list(cases("case2", 5000, 20))
    timed(case2[:1])
    row("case2, 5,000 rows: the three phases", *timed(case2, mode="paper"))
    row("the same with HSIC (5 seeds)", *timed(case2[:5], mode="paper", test="hsic"))
    row("the same, Best estimate", *timed(case2))
    seconds = [run.seconds for run in run_peer("RLCD", case2)]
    row("the same, RLCD", f"{np.median(seconds):.3f}", f"{max(seconds):.3f}", "")
    for rows in (50_000, 500_000):
        row(f"case2, {rows:,} rows (3 seeds)", *timed(cases("case2", rows, 3)))
    # A process of its own, so that the peak is this run's alone.
    process = multiprocessing.get_context("spawn").Process(target=million_rows)
    process.start()
    process.join()


if __name__ == "__main__":
    main()
