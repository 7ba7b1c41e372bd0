"""The user's knowledge and limits, applied to numbered graphs."""

import itertools
from collections.abc import Sequence

from engine.core.arrays import Array
from engine.core.graph import Graph
from engine.polingam.state import Limits
from engine.search.climb.dag import Dag
from engine.search.climb.permutation import OrderSearch
from engine.search.knowledge import Knowledge


class Rules:
    def __init__(self, columns: Sequence[str], knowledge: Knowledge, limits: Limits) -> None:
        self.columns, self.knowledge, self.limits = columns, knowledge, limits
        self.numbers = itertools.count(len(columns))
        """Numbers that no latent has had yet."""
        self._at = {name: i for i, name in enumerate(columns)}
        self._forbidden = {(self._at[a], self._at[b]) for a, b in knowledge.forbidden}
        self.required = frozenset((self._at[a], self._at[b]) for a, b in knowledge.required)
        self._backwards = {
            (self._at[b], self._at[a]) for a, b in itertools.permutations(knowledge.tier, 2) if knowledge.precedes(a, b)
        }
        self.names_columns = bool(self._forbidden or self.required or self._backwards)
        """Whether the user's knowledge names particular columns."""
        self.constrained = knowledge.indicators_only or self.names_columns

    def order_search(self, correlation: Array, rows: float, price: float) -> OrderSearch:
        banned = self._forbidden | self._backwards
        return OrderSearch(correlation, rows, price, self.limits.max_parents, banned, self.required)

    def _in_time(self, dag: Dag) -> bool:
        return not self._backwards or all(
            (above, node) not in self._backwards for node in range(dag.columns) for above in dag.above[node]
        )

    def allow(self, dag: Dag) -> bool:
        return (
            self.required <= dag.edges
            and self._forbidden.isdisjoint(dag.edges)
            and self._in_time(dag)
            and not (self.knowledge.indicators_only and any(parent < dag.columns for parent, _ in dag.edges))
            and dag.counts.largest_unit <= self.limits.max_unit_size
            and dag.counts.most_parents <= self.limits.max_parents
        )

    def excess_parents(self, dag: Dag, node: int) -> int:
        """How many parent units the node has beyond the limit."""
        return len({dag.unit[parent] for parent in dag.parents(node)}) - self.limits.max_parents

    def numbered(self, graph: Graph) -> Dag:
        """The graph by numbers. The latents' numbers follow from their children, not their names."""
        at = dict(self._at)
        below = {name: sorted(at[c] for c in graph.descendants([name]) if c in self._at) for name in graph.latents}
        latents = sorted(graph.latents, key=below.__getitem__)
        at |= zip(latents, self.numbers, strict=False)
        return Dag(len(self.columns), frozenset((at[a], at[b]) for a, b in graph.edges))

    def obedient(self, dag: Dag) -> Dag:
        """A similar graph that obeys the rules."""
        edges = set(dag.edges - self._forbidden - self._backwards)
        if self.knowledge.indicators_only:
            # If a column causes something, put a new latent behind it, and let that be the cause.
            causes = sorted({parent for parent, _ in edges if parent < dag.columns})
            proxy = dict(zip(causes, self.numbers, strict=False))
            edges = {(proxy.get(a, a), proxy.get(b, b)) for a, b in edges} | {(new, old) for old, new in proxy.items()}
        base = Dag(dag.columns, self.required)
        if (whole := base.edited(add=edges)) and self.allow(whole):
            return whole
        for edge in sorted(edges):
            larger = Dag(dag.columns, base.edges | {edge})
            if larger.acyclic and self.excess_parents(larger, edge[1]) <= 0 and self._in_time(larger):
                base = larger
        tidy = base.edited()
        return tidy if tidy and self.allow(tidy) else Dag(dag.columns, self.required)
