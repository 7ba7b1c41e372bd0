"""For tests of statistical results, which must hold on any seed."""

from collections import Counter

from engine import Graph
from engine.teaching.demonstrations import sample


def usually(holds):
    """Is `holds(seed)` true for most of nine seeds?

    What is true of nine tables in ten passes 999 times in 1,000. What is true of a third fails six times in seven.
    """
    votes = Counter()
    while max(votes.values(), default=0) < 5:
        votes[bool(holds(votes.total()))] += 1
    return votes[True] == 5


def weighted(weights, latents=(), *, rows=5000, noise="squared-exponential", seed=0):
    """A table and its graph. Only the noise is drawn, so no seed makes an effect weak or cancels two."""
    graph = Graph(edges=weights, latents=latents)
    return sample(weights, noise=noise, rows=rows, seed=seed)[list(graph.measured)], graph
