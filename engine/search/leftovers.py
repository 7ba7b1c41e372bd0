"""Parts of a graph that nothing joins must be independent, and not merely uncorrelated."""

from collections.abc import Iterator

import networkx as nx
import numpy as np
from scipy.special import chdtrc
from scipy.stats import rankdata

from engine.core.graph import Edge, Graph
from engine.search.knowledge import Knowledge
from engine.search.reading import Reading

_ALPHA = 0.001
"""For the whole table."""
_WAVES = 3


def missing_links(graph: Graph, reading: Reading, knowledge: Knowledge) -> Iterator[tuple[Edge, bool]]:
    """Links between dependent parts, the clearest first, each with whether prior knowledge allows it as an edge."""
    parts = nx.utils.UnionFind(graph.nodes)
    for a, b in (*graph.edges, *graph.bidirected):
        parts.union(a, b)
    names = reading.columns
    if len({parts[name] for name in names}) == 1:
        return
    chances = np.where(np.tri(len(names), dtype=bool), 1, _p_values(reading))
    for flat in np.argsort(chances, axis=None, kind="stable"):
        if chances.flat[flat] > 2 * _ALPHA / len(names) / (len(names) - 1):
            return
        a, b = (names[i] for i in divmod(int(flat), len(names)))
        if parts[a] != parts[b]:
            parts.union(a, b)
            allowed = [edge for edge in ((a, b), (b, a)) if knowledge.allows(edge, graph)]
            yield (allowed or [(a, b)])[0], bool(allowed)


def _p_values(reading: Reading) -> np.ndarray:
    """Of independence, for each pair, from the correlations among a few waves of their ranks."""
    seen = np.isfinite(reading.values)
    shares = (rankdata(reading.values, axis=1, nan_policy="omit") - 0.5) / seen.sum(axis=1, keepdims=True)
    waves = np.cos(np.pi * shares[:, None] * np.arange(1, _WAVES + 1)[:, None])
    waves = np.nan_to_num(waves - np.nanmean(waves, axis=2, keepdims=True))
    sizes, axes = np.linalg.eigh(waves @ waves.mT / seen.sum(axis=1)[:, None, None])
    kept = sizes > 1e-2
    white = ((axes * np.where(kept, np.maximum(sizes, 1e-2) ** -0.5, 0)[:, None]).mT @ waves).reshape(-1, seen.shape[1])
    count, shared = len(seen), np.maximum(seen @ seen.T.astype(float), 1)
    statistics = ((white @ white.T) ** 2).reshape(count, _WAVES, count, _WAVES).sum(axis=(1, 3)) / shared
    df = np.outer(kept.sum(axis=1), kept.sum(axis=1))
    return np.where(df > 0, chdtrc(np.maximum(df, 1), statistics), 1.0)
