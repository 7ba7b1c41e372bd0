"""The search beside an earlier commit: CPU seconds and F1 on the same tables, in one run.

python -m benchmarks.search_speed [--against COMMIT] [WORD ...]

With words, only the tables whose titles hold one. Importing and compiling are not timed.
"""

import argparse
import pickle
from functools import partial

import numpy as np

import engine
from benchmarks.discovery_accuracy import row
from benchmarks.graphs import case, facets
from benchmarks.release import RELEASE, ROOT, checked_out, run_in

FIRST_SEED = 2000
TABLES = {  # title: how to make one from a seed, how many, and whether the earlier commit can search it
    "6-16 columns, modest effects, 2,000 rows": (partial(case, "random", 2000, kind="modest"), 60, True),
    "135 rating items in 27 scales, 4,000 rows": (partial(facets, 4000), 1, True),
    "120-column hierarchy, 10,000 rows": (partial(case, "hierarchy", 10_000), 2, True),
    "appendix_d, 5,000 rows": (partial(case, "appendix_d", 5000), 20, True),
    "1,000-column hierarchy, 10,000 rows": (partial(case, "wide hierarchy", 10_000), 1, False),
    "the same with modest effects": (partial(case, "wide hierarchy", 10_000, kind="modest"), 1, False),
}
RUN = """
import json, pickle, resource, sys, time
import engine

engine.discover(engine.simulate(engine.parse_graph("dag { L [latent] L -> {a b c} c -> d }"), 500))
runs = []
for frame in pickle.load(open(sys.argv[1], "rb")):
    start = time.process_time()
    graph = engine.discover(frame).graph
    runs.append([time.process_time() - start, graph.to_dict()])
print(json.dumps([runs, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6]))
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("words", nargs="*", metavar="WORD")
    parser.add_argument("--against", default=RELEASE, metavar="COMMIT")
    args = parser.parse_args()
    row("tables", "code", "mean s", "median s", "longest s", "F1", "peak GB")
    with checked_out(args.against) as earlier:
        for title, (make, count, both) in TABLES.items():
            if args.words and not any(word in title for word in args.words):
                continue
            frames, truths = zip(*map(make, range(FIRST_SEED, FIRST_SEED + count)), strict=True)
            (path := earlier / "tables.pickle").write_bytes(pickle.dumps(frames))
            for name, folder in [(args.against, earlier)] * both + [("present", ROOT)]:
                runs, peak = run_in(folder, RUN, path)
                seconds, graphs = zip(*runs, strict=True)
                f1 = np.mean([engine.compare(engine.Graph(**g), t).f1 for g, t in zip(graphs, truths, strict=True)])
                times = (f"{summary(seconds):.2f}" for summary in (np.mean, np.median, max))
                row(f"{title} ({count})", name, *times, f"{f1:.3f}", f"{peak:.1f}")


if __name__ == "__main__":
    main()
