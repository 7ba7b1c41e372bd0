"""The fits whose cost can run away: many groups, many columns with gaps, and many ordinal items.

python -m benchmarks.fit_limits
"""

import time
import tracemalloc

import numpy as np
from threadpoolctl import threadpool_limits

import engine
from benchmarks.lavaan_cases import SCALAR, factors, holes, items


def seconds(work, repeats=1):
    """The least CPU time."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def groups():
    for count, size in ((3, 3), (4, 5)):
        for title, equal in (("configural", ()), ("scalar", SCALAR)):
            times = []
            for number in (5, 50):
                frame = items(count, size, 200 * number, 1).assign(site=np.arange(200 * number) % number)
                model = factors(count, size)
                times.append(seconds(lambda m=model, f=frame, e=equal: engine.fit(m, f, group="site", equal=e), 3))
            print(f"{count * size} items, {title}: 5 groups of 200 rows {times[0]:.3f} s, 50 groups {times[1]:.2f} s")


def gaps():
    for rows, share in ((1000, 0.05), (2000, 0.1)):
        frame = items(15, 10, rows, 2)
        frame = holes(frame, list(frame), share, 3)
        spent = seconds(lambda f=frame: engine.fit(factors(15, 10), f, missing="fiml"))
        print(f"FIML, 150 columns, {rows:,} rows, {share:.0%} gaps: {spent:.1f} s")


def ordinal():
    frame = items(9, 10, 1000, 4).apply(np.digitize, bins=[-1.4, -0.6, 0.2, 1.1])
    tracemalloc.start()
    spent = seconds(lambda: engine.fit(factors(9, 10), frame, ordered=True).modification_indices)
    peak = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    print(f"WLSMV and its modification indices, 90 items, 1,000 rows: {spent:.1f} s, at most {peak:.0f} MB")


if __name__ == "__main__":
    with threadpool_limits(1):
        for part in (groups, gaps, ordinal):
            part()
