"""The time that adjustment sets take on random graphs of 200 nodes, and their agreement with R's dagitty.

    python -m benchmarks.adjustment_sets [FILE.dagitty ...]

With files, each is asked about up to 200 ordered pairs of its measured nodes, and once as it is marked. That needs
Rscript on the PATH, with the packages dagitty and jsonlite.
"""

import itertools
import json
import random
import subprocess
import sys
import time
import warnings

import engine

NODES, LATENTS, TARGET = 200, 10, 1.0
SCRIPT = """
sets <- function(q) lapply(unname(dagitty::adjustmentSets(dagitty::dagitty(q$text), q$cause, q$outcome)), as.list)
cat(jsonlite::toJSON(lapply(jsonlite::parse_json(file("stdin")), sets), auto_unbox = TRUE))
"""


def timed(degree, seed):
    """The outcome and the cause are the pair with the most ancestors, so that nearly every node matters."""
    rng, names = random.Random(seed), [f"v{number}" for number in range(NODES)]
    edges = [pair for pair in itertools.combinations(names, 2) if rng.random() < degree / NODES]
    graph = engine.Graph(names, edges, latents=rng.sample(names[:150], LATENTS))
    outcome = max(names[-20:], key=lambda name: len(graph.ancestors([name])))
    cause = max(graph.parents(outcome), key=lambda name: len(graph.ancestors([name])))
    start = time.process_time()
    with warnings.catch_warnings(action="ignore"):
        count = len(engine.adjustment_sets(graph, cause, outcome))
    return time.process_time() - start, count


def agreement(path):
    marked = engine.read_graph(path)
    plain, pairs = marked.replace(marks={}), list(itertools.permutations(marked.measured, 2))
    asked = [(plain, *pair) for pair in random.Random(0).sample(pairs, min(len(pairs), 200))]
    asked += [(marked, *pair) for pair in itertools.product(marked.marked("exposure"), marked.marked("outcome"))]
    sent = [{"text": engine.formats.to_dagitty(graph), "cause": x, "outcome": y} for graph, x, y in asked]
    answers = subprocess.run(
        ["Rscript", "-e", SCRIPT], input=json.dumps(sent), stdout=subprocess.PIPE, text=True, check=True
    )
    for (graph, cause, outcome), theirs in zip(asked, json.loads(answers.stdout), strict=True):
        forced = graph.marked("adjusted")
        ours = engine.adjustment_sets(graph, cause, outcome, given=[*forced, *graph.marked("selected")])
        yield {one.union(forced) for one in ours} == set(map(frozenset, theirs))


def main(paths):
    slowest = 0
    print("| edges a node | slowest of 20 graphs | most sets listed |\n|---|---|---|")
    for degree in (2, 3, 4, 8, 20):
        seconds, count = map(max, zip(*(timed(degree, seed) for seed in range(1000, 1020)), strict=True))
        print(f"| {degree} | {seconds:.3f} s | {count:,} |")
        slowest = max(slowest, seconds)
    agreed = [one for path in paths for one in agreement(path)]
    if paths:
        print(f"\nThe same sets as dagitty for {sum(agreed):,} of {len(agreed):,} questions, on {len(paths)} graphs.")
    return int(slowest > TARGET or not all(agreed))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
