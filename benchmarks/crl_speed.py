"""Training the default flow on Fig. 1a, beside an earlier commit: CPU seconds and accuracy, in one run.

python -m benchmarks.crl_speed [--against COMMIT] [--seeds N] [--rows N]

The two take turns, each run in a process of its own, on the same data. Loading torch is not timed.
The exit status is 1 if the present code is not twice as fast, or scores lower by more than 0.01.
"""

import argparse
import statistics
import sys

from benchmarks.crl_recovery import FIRST_SEED, ROWS
from benchmarks.release import RELEASE, ROOT, checked_out, run_in

RUN = """
import json, sys, time
from engine import crl, samples

seed, rows = map(int, sys.argv[1:])
graph, train, cut = samples.example("crl_fig1a").graph, crl.train, rows * 85 // 100
data = crl.generate(graph, rows, seed=seed)
start = time.process_time()
model = train(graph, data.x[:cut], data.observed[:cut], seed=seed)
seconds = time.process_time() - start
scores = crl.score(data.sources[cut:], model.encode(data.x[cut:]), model.groups, model.auxiliaries)
print(json.dumps([seconds, scores.conditional_mcc, scores.block]))
"""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", default=RELEASE, metavar="COMMIT")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--rows", type=int, default=ROWS)
    args = parser.parse_args()
    with checked_out(args.against) as earlier:
        seeds = range(FIRST_SEED, FIRST_SEED + args.seeds)
        runs = [[run_in(folder, RUN, seed, args.rows) for folder in (earlier, ROOT)] for seed in seeds]
    print("| code | CPU s (slowest) | conditional MCC (worst) | block score |\n" + "|---" * 4 + "|")
    medians = []
    for title, own in zip((args.against, "present"), zip(*runs, strict=True), strict=True):
        seconds, mcc, _ = columns = list(zip(*own, strict=True))
        medians.append(middle := [statistics.median(column) for column in columns])
        cells = f"{middle[0]:.1f} ({max(seconds):.1f}) | {middle[1]:.3f} ({min(mcc):.3f}) | {middle[2]:.3f}"
        print(f"| {title} | {cells} |")
    then, now = medians
    print(f"{then[0] / now[0]:.2f} times as fast.")
    return int(then[0] < 2 * now[0] or any(old - new > 0.01 for old, new in zip(then[1:], now[1:], strict=True)))


if __name__ == "__main__":
    sys.exit(main())
