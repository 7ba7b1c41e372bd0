"""Time the selection of auxiliaries on 40-node graphs with 20 observed sources, and on graphs of 990 nodes."""

import itertools
import random

from benchmarks.figures import Figures, Size, at_most, timed
from engine import Graph
from engine.auxiliary import measure_next, review, select_auxiliaries

NODES, OBSERVED, TARGET_SECONDS = 40, 20, 5.0
LARGE = 990
SHAPES = {
    "random, 1,200 edges": lambda names, rng: rng.sample(list(itertools.combinations(names, 2)), 1_200),
    "random, 3,000 edges": lambda names, rng: rng.sample(list(itertools.combinations(names, 2)), 3_000),
    "random, 10,000 edges": lambda names, rng: rng.sample(list(itertools.combinations(names, 2)), 10_000),
    "a chain": lambda names, rng: itertools.pairwise(names),
    "a star, outwards": lambda names, rng: [(names[0], name) for name in names[1:]],
    "a star, inwards": lambda names, rng: [(name, names[-1]) for name in names[:-1]],
}
LATENT_SHARES = (0.1, 0.5, 0.9, 0.98)
"""The last leaves 20 observed sources, so that every subset is scored."""


def random_graph(seed: int, edges: int, *, observed_first: bool) -> Graph:
    """With `observed_first` the observed sources lie upstream, where pruning can drop the fewest of them."""
    rng = random.Random(seed)
    names = [f"z{number}" for number in rng.sample(range(NODES), NODES)]
    latents = names[OBSERVED:] if observed_first else rng.sample(names, NODES - OBSERVED)
    return Graph(names, rng.sample(list(itertools.combinations(names, 2)), edges), latents=latents)


def large_graph(shape: str, share: float, seed: int = 0) -> Graph:
    rng = random.Random(seed)
    names = [f"z{number}" for number in rng.sample(range(LARGE), LARGE)]
    return Graph(names, SHAPES[shape](names, rng), latents=rng.sample(names, round(share * LARGE)))


def seconds(graph: Graph) -> tuple[float, float, float]:
    selection, selecting = timed(select_auxiliaries, graph)
    reviewing = timed(review, graph, chosen=graph.measured, selection=selection)[1]
    return selecting, reviewing, timed(measure_next, graph, limit=20)[1]


def times(size: Size) -> Figures:
    small = itertools.product(size.seeds(10, 0), (40, 80, 300), (False, True))
    graphs = {
        f"{NODES} nodes, {OBSERVED} of them observed, with 40 to 300 edges": [
            random_graph(seed, edges, observed_first=first) for seed, edges, first in small
        ],
        **{f"{LARGE} nodes: {shape}": [large_graph(shape, share) for share in LATENT_SHARES] for shape in SHAPES},
    }
    yield "graph", "graphs", "selecting", "target", "reviewing a set", "ranking what to measure next"
    for title, some in size.cases(graphs.items()):
        selecting, *rest = map(max, zip(*map(seconds, some), strict=True))
        yield (
            title,
            len(some),
            f"{selecting:.2f} s",
            at_most(selecting, TARGET_SECONDS),
            *(f"{one:.2f} s" for one in rest),
        )
