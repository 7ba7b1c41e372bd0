"""Find which columns depend on one another at all. Parts of a table that are unrelated are searched separately.

If both columns have heavy tails, a correlation of z standard errors is not as rare as z² suggests: two rare events that
coincide in one row can give any z. So each z is treated as a count of such coincidences, and gets that count's Poisson
deviance.
"""

import math
from collections.abc import Iterable, Iterator

import networkx as nx
import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import chdtrc, ndtri

from engine.core.arrays import Array
from engine.core.graph import Edge, Graph
from engine.search.columns import Columns, definite

_ALPHA = 0.01
"""The significance level of each of the two tests of correlation, for the whole table. The third test gets a fifth of
it.
"""
_FEWEST_PAIRS = 66
"""The level is shared among at least this many pairs, so that up to 12 columns it does not depend on the others."""
_WAVES = 4


class Dependence:
    """Three tests for each pair: of its ranks' correlation, of that given all other columns, and of any dependence."""

    def __init__(self, columns: Columns, nonlinear: bool) -> None:
        """Without `nonlinear`, only correlations count."""
        self._names, shares = columns.names, columns.shares
        seen = np.isfinite(shares)
        rows = np.maximum(seen.astype(np.float32) @ seen.T.astype(np.float32), 1).astype(float)
        scores = _whitened(ndtri(shares)[:, None])
        products = np.inner(scores[:, 0], scores[:, 0]).astype(float)
        precision = np.linalg.inv(definite(products / shares.shape[1], 1e-6))
        partial = precision / np.sqrt(np.outer(precision.diagonal(), precision.diagonal()))
        tails, left = _tails(scores, seen)[:, 0], np.maximum(rows - len(rows), 1)
        rarity = np.outer(tails, tails) / rows
        self._plain = chdtrc(1, _deviance(products / np.sqrt(rows), rarity))
        given = chdtrc(1, _deviance(partial * np.sqrt(left), rarity))
        self._any = _of_waves(shares, rows) if nonlinear else np.ones_like(given)
        self._level = _ALPHA / max(math.comb(len(rows), 2), _FEWEST_PAIRS)
        self._related = np.minimum(np.minimum(self._plain, given), 5 * self._any) < self._level

    def parts(self, joined: Iterable[Edge] = ()) -> list[set[str]]:
        """The groups of columns that dependence or these edges connect."""
        related, at = self._related.copy(), {name: i for i, name in enumerate(self._names)}
        for a, b in joined:
            related[at[a], at[b]] = True
        count, labels = connected_components(related, directed=False)
        return [{self._names[i] for i in np.flatnonzero(labels == label)} for label in range(count)]

    def joins(self, connected: "nx.utils.UnionFind") -> Iterator[tuple[Edge, float]]:
        """Dependent pairs that are not yet `connected`, the clearest first, each with a χ² beyond what is asked."""
        chances = np.triu(np.minimum(self._plain, self._any).clip(1e-300) / self._level * 5, 1)
        for chance, i, j in sorted((chances[i, j], i, j) for i, j in np.argwhere((chances > 0) & (chances < 1))):
            a, b = self._names[i], self._names[j]
            if connected[a] != connected[b]:
                connected.union(a, b)
                yield (a, b), -2 * math.log(chance)


def unexplained(columns: Columns, nonlinear: bool, graph: Graph) -> Iterator[tuple[Edge, float]]:
    """Links between columns that the graph leaves unconnected, and that are dependent even if they are uncorrelated."""
    connected = nx.utils.UnionFind(graph.nodes)
    for a, b in (*graph.edges, *graph.bidirected):
        connected.union(a, b)
    if len(list(connected.to_sets())) > 1:
        yield from Dependence(columns, nonlinear).joins(connected)


def _whitened(terms: Array) -> Array:
    """Each column's terms, made uncorrelated in turn and 0 at its gaps. One that ties leave no room for is all 0."""
    seen = np.isfinite(terms[:, :1])
    count = seen.sum(axis=2, keepdims=True)
    terms = np.where(seen, terms, 0).astype(np.float32)
    terms -= seen * (terms.sum(axis=2, keepdims=True, dtype=float) / count).astype(np.float32)
    for k in range(terms.shape[1]):
        own, earlier = terms[:, k : k + 1], terms[:, :k]
        own -= (own @ earlier.mT / count).astype(np.float32) @ earlier
        variance = own @ own.mT / count
        own *= np.where(variance > 1e-7, np.maximum(variance, 1e-7) ** -0.5, 0).astype(np.float32)
    return terms


def _tails(terms: Array, seen: Array) -> Array:
    """How far each term's kurtosis exceeds a normal variable's."""
    squares = terms * terms
    return np.maximum(np.einsum("ikn,ikn->ik", squares, squares) / seen.sum(axis=1, keepdims=True) - 3, 0)


def _deviance(z: Array, rarity: Array) -> Array:
    """z², or less. `rarity` is one over the expected count."""
    excess = np.maximum(np.abs(z) * np.sqrt(rarity), 1e-4)
    return np.asarray(2 * z**2 * ((1 + excess) * np.log1p(excess) - excess) / excess**2)


def _of_waves(shares: Array, rows: Array) -> Array:
    """The p-values of independence, from the correlations among a few cosines of each column's ranks."""
    turns = np.pi * np.arange(1, _WAVES + 1, dtype=np.float32)[:, None]
    waves = _whitened(np.cos(shares.astype(np.float32)[:, None] * turns))
    tails, count = _tails(waves, np.isfinite(shares)), waves.any(axis=2).sum(axis=1)
    statistics = sum(
        _deviance(waves[:, j] @ waves[:, k].T / np.sqrt(rows), np.outer(tails[:, j], tails[:, k]) / rows)
        for j in range(_WAVES)
        for k in range(_WAVES)
    )
    return np.asarray(chdtrc(np.maximum(np.outer(count, count), 1), statistics))
