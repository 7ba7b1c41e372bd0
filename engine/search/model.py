"""A candidate graph, light enough to make thousands of: numbered nodes and a set of edges."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from engine.polingam.peeling import peel_nodes
from engine.sem.model import Structure

Link = tuple[int, int]
Group = tuple[int, ...]

CHOICE = 0.3
"""The share of an edge's price that is for choosing it. This and the costs are in parameters."""
LATENT_COST = 0.2
TWIN_COST = 0.6
"""For each latent of a unit after the first. Without it, a large unit is a cheap way to fit anything."""
SHORT_COST = 1.5


@dataclass(frozen=True)
class Model:
    """Nodes below `columns` are measured. A latent keeps its number through edits."""

    columns: int
    edges: frozenset[Link]

    @cached_property
    def _links(self) -> tuple[dict[int, Group], dict[int, Group]]:
        parents: dict[int, Group] = defaultdict(tuple)
        children: dict[int, Group] = defaultdict(tuple)
        for parent, child in sorted(self.edges):
            parents[child] += (parent,)
            children[parent] += (child,)
        return parents, children

    def parents(self, node: int) -> Group:
        return self._links[0].get(node, ())

    def children(self, node: int) -> Group:
        return self._links[1].get(node, ())

    @cached_property
    def latents(self) -> Group:
        return tuple(sorted(node for node in {*self._links[0], *self._links[1]} if node >= self.columns))

    @cached_property
    def nodes(self) -> Group:
        return (*range(self.columns), *self.latents)

    @cached_property
    def order(self) -> list[int]:
        """The nodes in causal order; too few of them if there is a cycle."""
        parents, children = self._links
        waiting = {node: len(above) for node, above in parents.items()}
        order = [node for node in self.nodes if node not in waiting]
        for node in order:
            for child in children.get(node, ()):
                waiting[child] -= 1
                if not waiting[child]:
                    order.append(child)
        return order

    @cached_property
    def unit(self) -> dict[int, Group]:
        """Each node with its twins: the latents that have the same parents and the same children."""
        alike: dict[tuple[Group, Group], Group] = defaultdict(tuple)
        for node in self.latents:
            alike[self.parents(node), self.children(node)] += (node,)
        return {node: (node,) for node in range(self.columns)} | {n: twins for twins in alike.values() for n in twins}

    @cached_property
    def unit_edges(self) -> list[tuple[Group, Group]]:
        return sorted({(self.unit[parent], self.unit[child]) for parent, child in self.edges})

    @cached_property
    def key(self) -> int:
        """The same for graphs that differ only in the numbers of their latents."""
        below: dict[int, int] = {}
        for node in reversed(self.order):
            below[node] = node if node < self.columns else hash(tuple(sorted(below[c] for c in self.children(node))))
        return hash(frozenset(Counter((below[a], below[b]) for a, b in self.edges).items()))

    @property
    def parameters(self) -> float:
        """The graph's complexity with every edge at one price."""
        return len(self.edges) + LATENT_COST * len(self.latents)

    @cached_property
    def size(self) -> float:
        """The graph's complexity, in parameters.

        Part of an edge's price is for its weight and part for choosing it, so edges between whole units come cheaper.
        """
        twins = len(self.nodes) - len(set(self.unit.values()))
        return self.parameters - CHOICE * (len(self.edges) - len(self.unit_edges)) + TWIN_COST * twins

    @cached_property
    def short(self) -> tuple[Group, ...]:
        """The units that have too few pure children for PO-LiNGAM to identify them."""
        return peel_nodes({node: self.parents(node) for node in self.order}, range(self.columns)).short

    @property
    def cost(self) -> float:
        return self.size + SHORT_COST * len(self.short)

    @cached_property
    def structure(self) -> Structure:
        at = {node: i for i, node in enumerate(self.nodes)}
        return Structure(self.columns, len(self.latents), tuple((at[a], at[b]) for a, b in sorted(self.edges)))

    def edited(self, drop: Iterable[Link] = (), add: Iterable[Link] = ()) -> "Model | None":
        """With these changes, and without latents that are left with fewer than two children. None for a cycle."""
        model = Model(self.columns, self.edges.difference(drop).union(add))
        if len(model.order) < len(model.nodes):
            return None
        for node in model.latents:
            if len(below := model.children(node)) < 2:
                bypass = [(parent, child) for parent in model.parents(node) for child in below]
                return model.edited([edge for edge in model.edges if node in edge], bypass)
        return model
