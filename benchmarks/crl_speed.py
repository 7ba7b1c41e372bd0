"""Training the default flow on Fig. 1a, beside an earlier commit: CPU seconds and accuracy, in one run.

python -m benchmarks.crl_speed [--against COMMIT] [--seeds N] [--rows N]

The two take turns, each run in a process of its own, on the same data. Loading torch is not timed.
The exit status is 1 if the present code is not twice as fast, or scores lower by more than 0.01.
"""

import argparse
import io
import json
import os
import statistics
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from benchmarks.crl_recovery import FIRST_SEED, ROWS

ROOT = Path(__file__).parents[1]
RELEASE = "66e0d6d"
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


def run(folder: Path, seed: int, rows: int) -> list[float]:
    command = [sys.executable, "-c", RUN, str(seed), str(rows)]
    return json.loads(subprocess.check_output(command, cwd=folder, env=os.environ | {"PYTHONPATH": str(folder)}))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", default=RELEASE, metavar="COMMIT")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--rows", type=int, default=ROWS)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", args.against, "engine", "sample_data"], cwd=ROOT)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder, filter="data")
        seeds = range(FIRST_SEED, FIRST_SEED + args.seeds)
        runs = [(run(Path(folder), seed, args.rows), run(ROOT, seed, args.rows)) for seed in seeds]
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
