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


class OracleTest(GinTest):
    """GIN as it would come out on endless non-Gaussian data from `graph`."""

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph.measured, alpha=0.5)
        self._graph = model = graph.expanded()
        rng = random.Random(0)
        self._mixing: dict[str, dict[str, int]] = {}
        for name in model.order:
            row = {name: 1}
            for parent in model.parents(name):
                weight = rng.randrange(1, _PRIME)
                for source, effect in self._mixing[parent].items():
                    row[source] = (row.get(source, 0) + weight * effect) % _PRIME
            self._mixing[name] = row

    def _rank(self, z: Names, y: Names) -> int:
        sources = set().union(*(self._mixing[name] for name in z))
        rows = [{s: effect for s, effect in self._mixing[name].items() if s in sources} for name in y]
        rank = 0
        while rows:
            if not (pivot := rows.pop()):
                continue
            rank += 1
            source, lead = next(iter(pivot.items()))
            for i, row in enumerate(rows):
                if factor := row.get(source):
                    rows[i] = {
                        s: effect
                        for s in row.keys() | pivot.keys()
                        if (effect := (lead * row.get(s, 0) - factor * pivot.get(s, 0)) % _PRIME)
                    }
        return rank

    def _decide(self, z: Names, y: Names) -> Verdict:
        rank = self._rank(z, y)
        return Verdict(rank < len(y), float(rank < len(y)), rank)

    def _run(self, z: Names, y: Names) -> GinResult:
        holds, p_value, rank, _ = self._decide(z, y)
        return GinResult(z=z, y=y, omega=np.empty(0), statistic=rank, p_value=p_value, holds=holds, cut=self._cut(z, y))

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
