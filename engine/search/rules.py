"""The user's knowledge and limits, applied to numbered graphs."""

import itertools
from collections.abc import Sequence

from engine.graph import Graph
from engine.polingam.knowledge import Knowledge
from engine.polingam.state import Limits
from engine.search.model import Link, Model


class Rules:
    def __init__(self, columns: Sequence[str], knowledge: Knowledge, limits: Limits) -> None:
        self.columns, self.knowledge, self.limits = columns, knowledge, limits
        self.numbers = itertools.count(len(columns))
        """Numbers that no latent has had yet."""
        self.measurement: frozenset[Link] | None = None
        """If set, these are the only edges into columns, and their latents are the only ones."""
        self._at = {name: i for i, name in enumerate(columns)}
        self._forbidden = {(self._at[a], self._at[b]) for a, b in knowledge.forbidden}
        self._required = frozenset((self._at[a], self._at[b]) for a, b in knowledge.required)

    def allow(self, model: Model) -> bool:
        if self.measurement is not None and (
            {edge for edge in model.edges if edge[1] < model.columns} != self.measurement
            or set(model.latents) != {parent for parent, _ in self.measurement}
        ):
            return False
        return (
            self._required <= model.edges
            and self._forbidden.isdisjoint(model.edges)
            and not (self.knowledge.indicators_only and any(parent < model.columns for parent, _ in model.edges))
            and all(len(model.unit[node]) <= self.limits.max_unit_size for node in model.latents)
            and not any(
                len(model.parents(n)) > self.limits.max_parents and self.excess_parents(model, n) > 0
                for n in model.nodes
            )
        )

    def excess_parents(self, model: Model, node: int) -> int:
        """How many parent units the node has beyond the limit."""
        return len({model.unit[parent] for parent in model.parents(node)}) - self.limits.max_parents

    def numbered(self, graph: Graph) -> tuple[Model, dict[int, str]]:
        """The graph as a model, and its latents' names. Their numbers follow from their children, not their names."""
        at = dict(self._at)
        below = {name: sorted(at[c] for c in graph.descendants([name]) if c in self._at) for name in graph.latents}
        latents = sorted(graph.latents, key=below.__getitem__)
        at |= zip(latents, self.numbers, strict=False)
        model = Model(len(self.columns), frozenset((at[a], at[b]) for a, b in graph.edges))
        return model, {at[name]: name for name in latents}

    def obedient(self, model: Model) -> Model:
        """A nearby graph that obeys."""
        edges = set(model.edges - self._forbidden)
        if self.knowledge.indicators_only:
            # A column that causes something hands that role to a latent of its own.
            causes = sorted({parent for parent, _ in edges if parent < model.columns})
            proxy = dict(zip(causes, self.numbers, strict=False))
            edges = {(proxy.get(a, a), proxy.get(b, b)) for a, b in edges} | {(new, old) for old, new in proxy.items()}
        base = Model(model.columns, self._required)
        if (whole := base.edited(add=edges)) and self.allow(whole):
            return whole
        for edge in sorted(edges):
            larger = Model(model.columns, base.edges | {edge})
            if len(larger.order) == len(larger.nodes) and self.excess_parents(larger, edge[1]) <= 0:
                base = larger
        tidy = base.edited()
        return tidy if tidy and self.allow(tidy) else Model(model.columns, self._required)
