"""The user's knowledge and limits, applied to numbered graphs."""

import itertools
from collections.abc import Sequence

from engine.core.graph import Graph
from engine.polingam.state import Limits
from engine.search.dag import Dag, Link
from engine.search.knowledge import Knowledge
from engine.search.permutation import PASSES, OrderSearch
from engine.sem.model import Array

_PAIRS = 50_000
"""How many pairs of columns a permutation search may visit, over all its passes."""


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
        """Does the knowledge say anything of particular columns?"""
        self.constrained = knowledge.indicators_only or self.names_columns

    def directs(self, edge: Link) -> bool:
        """Does prior knowledge rule out the reverse of this edge?"""
        into_column = self.knowledge.indicators_only and edge[1] < len(self.columns)
        return into_column or edge in self.required or edge[::-1] in self._forbidden or edge[::-1] in self._backwards

    def order_search(
        self, correlation: Array, rows: float, price: float, start: Sequence[int] | None = None
    ) -> tuple[frozenset[Link], float]:
        """The permutation search among the columns. On a wide table it is cut short."""
        banned = self._forbidden | self._backwards
        search = OrderSearch(correlation, rows, price, self.limits.max_parents, banned, self.required)
        if start is None:
            start = sorted(range(len(self.columns)), key=lambda i: self.knowledge.tier.get(self.columns[i], 0))
        return search.run(start, passes=min(PASSES, _PAIRS // len(self.columns) ** 2))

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

    def numbered(self, graph: Graph) -> tuple[Dag, dict[int, str]]:
        """The graph by numbers, and its latents' names. Their numbers follow from their children, not their names."""
        at = dict(self._at)
        below = {name: sorted(at[c] for c in graph.descendants([name]) if c in self._at) for name in graph.latents}
        latents = sorted(graph.latents, key=below.__getitem__)
        at |= zip(latents, self.numbers, strict=False)
        dag = Dag(len(self.columns), frozenset((at[a], at[b]) for a, b in graph.edges))
        return dag, {at[name]: name for name in latents}

    def obedient(self, dag: Dag) -> Dag:
        """A nearby graph that obeys."""
        edges = set(dag.edges - self._forbidden - self._backwards)
        if self.knowledge.indicators_only:
            # A column that causes something hands that role to a latent of its own.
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
