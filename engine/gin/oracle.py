"""The exact GIN test, read off a graph (Jin et al. 2024, Theorem 5).

Write the model as X = A·e. A mix ωᵀY is independent of Z when it holds none of the noises of Z's ancestors, so
GIN(Z, Y) holds when A[Y, ancestors of Z] has rank below |Y|. With weights drawn modulo a large prime that rank
needs no tolerance. It equals the size of a minimum vertex cut, which is the explanation that a result carries.
"""

import random

import networkx as nx
import numpy as np

from engine.core.arrays import Array
from engine.core.graph import Graph
from engine.gin.base import GinResult, GinTest, Names, Verdict

_PRIME = 2**61 - 1
_MOST_RANKS = 50_000


class OracleTest(GinTest):
    """GIN as it would come out on endless non-Gaussian data from `graph`.

    A result's cut costs many times more than its verdict, so turn `cuts` off where nobody will read them.
    """

    def __init__(self, graph: Graph, *, cuts: bool = True) -> None:
        super().__init__(graph.measured, alpha=0.5)
        self._graph = model = graph.expanded()
        self._cuts = cuts
        rng = random.Random(0)
        self._mixing: dict[str, dict[int, int]] = {}
        """A row of A for each node. A noise is one bit of an integer, and a set of noises is their sum."""
        for place, name in enumerate(model.order):
            row = {1 << place: 1}
            for parent in model.parents(name):
                weight = rng.randrange(1, _PRIME)
                for source, effect in self._mixing[parent].items():
                    row[source] = (row.get(source, 0) + weight * effect) % _PRIME
            self._mixing[name] = row
        self._noises = {name: sum(row) for name, row in self._mixing.items()}
        self._ranks: dict[tuple[int, Names], int] = {}

    def _rank(self, z: Names, y: Names) -> int:
        """Only the noises that Z and Y share count, and most of a search's statements repeat those of another."""
        in_z = in_y = 0
        for name in z:
            in_z |= self._noises[name]
        for name in y:
            in_y |= self._noises[name]
        if (key := (in_z & in_y, y)) not in self._ranks:
            if len(self._ranks) >= _MOST_RANKS:
                self._ranks.clear()
            self._ranks[key] = self._eliminated(*key)
        return self._ranks[key]

    def _eliminated(self, noises: int, y: Names) -> int:
        pivots: dict[int, dict[int, int]] = {}
        """Each row that is kept, by its last noise. A node's own noise comes last, and few other rows have it."""
        for name in y:
            row = {s: effect for s, effect in self._mixing[name].items() if s & noises}
            while row and (pivot := pivots.setdefault(last := max(row), row)) is not row:
                lead, factor = pivot[last], row[last]
                row = {
                    s: effect
                    for s in row.keys() | pivot.keys()
                    if (effect := (lead * row.get(s, 0) - factor * pivot.get(s, 0)) % _PRIME)
                }
        return len(pivots)

    def _decide(self, z: Names, y: Names) -> Verdict:
        rank = self._rank(z, y)
        return Verdict(rank < len(y), float(rank < len(y)), rank)

    def _run(self, z: Names, y: Names) -> GinResult:
        holds, p_value, rank, _ = self._decide(z, y)
        cut = self._cut(z, y) if self._cuts else None
        return GinResult(z=z, y=y, omega=np.empty(0), statistic=rank, p_value=p_value, holds=holds, cut=cut)

    def _cut(self, z: Names, y: Names) -> Names:
        """The minimum vertex cut between Z's ancestors and Y that lies nearest to Y."""
        above = self._graph.ancestors(y)
        network: nx.DiGraph[object] = nx.DiGraph()
        network.add_nodes_from(["source", "sink"])
        network.add_edges_from((((name, "in"), (name, "out")) for name in above), capacity=1)
        network.add_edges_from(((a, "out"), (b, "in")) for a, b in self._graph.edges if b in above)
        network.add_edges_from(("source", (name, "in")) for name in above & self._graph.ancestors(z))
        network.add_edges_from(((name, "out"), "sink") for name in y)
        _, (near, far) = nx.minimum_cut(network, "source", "sink", flow_func=nx.flow.edmonds_karp)
        return tuple(name for name in self._graph.nodes if (name, "in") in near and (name, "out") in far)

    def relevance(self, z: Names, helpers: Names, target: str) -> Array:
        needed = list(helpers)
        for name in helpers:
            if self.holds(z, (*(other for other in needed if other != name), target)):
                needed.remove(name)
        return np.array([float(name in needed) for name in helpers])
