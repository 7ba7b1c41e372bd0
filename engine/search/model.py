"""A candidate graph, light enough to make thousands of: numbered nodes and a set of edges."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from engine.polingam.peeling import peel_nodes
from engine.search.equivalence import Pattern
from engine.sem.model import Structure

Link = tuple[int, int]
Group = tuple[int, ...]

# Costs are in parameters. They were set on simulated graphs of modest effects, at 500 and at 2,000 rows.
CHOICE = 0.65
"""The share of an edge's price that is for choosing it. Edges between whole units are chosen together."""
LATENT_REBATE = 0.15
"""For each latent unit. A latent above three nodes fits as edges among them do, and is the simpler story."""
CONFOUNDER_REBATE = 0.25
"""A hidden cause of just two nodes is drawn as `<->`. Its two weights are little more than one covariance."""
SHORT_COST = 0.9
"""For a latent unit with too few pure children for PO-LiNGAM to identify it."""
CAUSE_COST = 0.15
"""For each column that causes something. Where fit cannot choose, a column is an indicator."""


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

    @cached_property
    def twins(self) -> int:
        """How many latents are not the first of their unit."""
        return len(self.nodes) - len(set(self.unit.values()))

    @cached_property
    def size(self) -> float:
        """The graph's complexity, in parameters."""
        rebates = LATENT_REBATE * (len(self.latents) - self.twins) + CONFOUNDER_REBATE * len(self.confounders)
        return len(self.edges) - CHOICE * (len(self.edges) - len(self.unit_edges)) - rebates

    @cached_property
    def confounders(self) -> Group:
        """The latents that have no parent and two children."""
        return tuple(node for node in self.latents if not self.parents(node) and len(self.children(node)) == 2)

    @cached_property
    def two_headed(self) -> Group:
        """The confounders that are drawn as `<->`: all but those which PO-LiNGAM would find as latents."""
        return tuple(node for node in self.confounders if (node,) in self.short)

    @cached_property
    def named_latents(self) -> Group:
        return tuple(node for node in self.latents if node not in self.two_headed)

    @cached_property
    def above(self) -> dict[int, frozenset[int]]:
        """Each node's ancestors."""
        found: dict[int, frozenset[int]] = {}
        for node in self.order:
            found[node] = frozenset(self.parents(node)).union(*(found[parent] for parent in self.parents(node)))
        return found

    @cached_property
    def pattern(self) -> Pattern[Group]:
        """The links and colliders among the units."""
        place = {node: i for i, node in enumerate(self.order)}
        return Pattern(sorted(self.unit_edges, key=lambda pair: (place[pair[0][0]], place[pair[1][0]])))

    @cached_property
    def short(self) -> tuple[Group, ...]:
        """The units that have too few pure children for PO-LiNGAM to identify them."""
        return peel_nodes({node: self.parents(node) for node in self.order}, range(self.columns)).short

    @property
    def cost(self) -> float:
        """Its size, and what is believed against it before any data are seen."""
        causes = {parent for parent, _ in self.edges if parent < self.columns}
        short = sum(unit[0] not in self.confounders for unit in self.short)
        return self.size + SHORT_COST * short + CAUSE_COST * len(causes)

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
