"""The time that adjustment sets take on large graphs, and their agreement with R's dagitty on its own examples."""

import itertools
import json
import random
import subprocess
import warnings
from collections.abc import Iterator

import engine
from benchmarks.figures import Figures, Size, at_least, at_most, need_r, r_version, timed

NODES, LATENTS, TARGET = 200, 10, 1.0
EXAMPLES = "M-bias confounding mediator Shrier Polzer Schipf Acid Many Kampen Sebastiani Thoemmes"
SCRIPT = """
sets <- function(q) lapply(unname(dagitty::adjustmentSets(dagitty::dagitty(q$text), q$cause, q$outcome)), as.list)
cat(jsonlite::toJSON(lapply(jsonlite::parse_json(file("stdin")), sets), auto_unbox = TRUE))
"""


def seconds(degree: int, seed: int) -> float:
    """The outcome and the cause are the pair with the most ancestors, so that nearly every node matters."""
    rng, names = random.Random(seed), [f"v{number}" for number in range(NODES)]
    edges = [pair for pair in itertools.combinations(names, 2) if rng.random() < degree / NODES]
    graph = engine.Graph(names, edges, latents=rng.sample(names[:150], LATENTS))
    outcome = max(names[-20:], key=lambda name: len(graph.ancestors([name])))
    cause = max(graph.parents(outcome), key=lambda name: len(graph.ancestors([name])))
    with warnings.catch_warnings(action="ignore"):
        return timed(engine.adjustment_sets, graph, cause, outcome)[1]


def speed(size: Size) -> Figures:
    times = [seconds(degree, seed) for degree in (2, 3, 4, 8, 20) for seed in size.seeds(20)]
    yield (
        f"On {len(times)} random graphs of {NODES} nodes, with {LATENTS} latent variables and 2 to 20 edges at a node, "
        f"listing the minimal adjustment sets takes at most {max(times):.2f} s (target {at_most(max(times), TARGET)})."
    )


def in_r(script: str, given: object = None) -> str:
    return subprocess.check_output(["Rscript", "-e", script], input=json.dumps(given), text=True)


def agreement(example: str) -> Iterator[bool]:
    """Up to 200 ordered pairs of the measured nodes, and the question that the graph is marked with."""
    marked = engine.parse_graph(in_r(f"cat(dagitty::getExample('{example}'))"))
    plain, pairs = marked.replace(marks={}), list(itertools.permutations(marked.measured, 2))
    asked = [(plain, *pair) for pair in random.Random(0).sample(pairs, min(len(pairs), 200))]
    asked += [(marked, *pair) for pair in itertools.product(marked.marked("exposure"), marked.marked("outcome"))]
    sent = [{"text": engine.formats.to_dagitty(graph), "cause": x, "outcome": y} for graph, x, y in asked]
    for (graph, cause, outcome), theirs in zip(asked, json.loads(in_r(SCRIPT, sent)), strict=True):
        forced = graph.marked("adjusted")
        ours = engine.adjustment_sets(graph, cause, outcome, given=[*forced, *graph.marked("selected")])
        yield {one.union(forced) for one in ours} == set(map(frozenset, theirs))


def beside_dagitty(size: Size) -> Figures:
    need_r("dagitty", "jsonlite")
    examples, version = size.cases(EXAMPLES.split()), r_version("dagitty")
    agreed = [same for example in examples for same in agreement(example)]
    yield (
        f"On {len(examples)} of its own example graphs, R's dagitty {version} gives the same minimal sets for "
        f"{sum(agreed):,} of {len(agreed):,} pairs of a cause and an outcome "
        f"(target {at_least(sum(agreed), len(agreed), '{:,}')})."
    )
