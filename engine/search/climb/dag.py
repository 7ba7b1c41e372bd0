"""A candidate graph, light enough to make thousands of: numbered nodes and a set of edges."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from engine.core.graph import Graph
from engine.polingam.peeling import peel_nodes
from engine.search.climb.equivalence import Pattern
from engine.search.climb.kernels.outline import outlined
from engine.search.climb.structure import Structure

Link = tuple[int, int]
Group = tuple[int, ...]

CHOICE = 0.52
"""The share of an edge's penalty that corrects for choosing it among many. Edges between whole units pay it once."""


def latent_name(number: int) -> str:
    """A placeholder that is no column's name. A `Story` later gives the latent its real name."""
    return f"\0{number}\0"


class Dag:
    """Nodes below `columns` are measured. A latent keeps its number through edits. A `Dag` must not be changed."""

    def __init__(self, columns: int, edges: frozenset[Link]) -> None:
        self.columns, self.edges = columns, edges
        self.listed = sorted(edges)
        """The edges in the order of their weights in a fit."""
        ends = np.fromiter(itertools.chain.from_iterable(self.listed), np.intp, 2 * len(edges))
        self.outline, self.counts = outline, counts = outlined(columns, ends)
        self.nodes: Group = tuple(outline.nodes.tolist())
        self.latents = self.nodes[columns:]
        self.key = counts.key
        """The same for graphs that differ only in the numbers of their latents."""
        self.twins = counts.twins
        """How many latents are not the first of their unit."""
        self.acyclic = len(outline.order) == len(self.nodes)
        self.size = len(edges) - CHOICE * (len(edges) - counts.unit_edges)
        """The graph's complexity, in edges."""

    def names(self, columns: Sequence[str]) -> dict[int, str]:
        return dict(enumerate(columns)) | {node: latent_name(node) for node in self.latents}

    def graph(self, columns: Sequence[str], expanded: bool = False) -> Graph:
        """Unless it is `expanded`, with `<->` in place of the latents that are drawn so."""
        names, hidden = self.names(columns), () if expanded else self.two_headed
        return Graph(
            columns,
            [(names[a], names[b]) for a, b in self.listed if a not in hidden],
            latents=[names[node] for node in self.latents if node not in hidden],
            bidirected=[(names[a], names[b]) for a, b in map(self.children, hidden)],
        )

    @cached_property
    def _links(self) -> tuple[dict[int, Group], dict[int, Group]]:
        parents: dict[int, Group] = defaultdict(tuple)
        children: dict[int, Group] = defaultdict(tuple)
        for parent, child in self.listed:
            parents[child] += (parent,)
            children[parent] += (child,)
        return parents, children

    def parents(self, node: int) -> Group:
        return self._links[0].get(node, ())

    def children(self, node: int) -> Group:
        return self._links[1].get(node, ())

    @cached_property
    def order(self) -> list[int]:
        """The nodes in causal order."""
        return [self.nodes[place] for place in self.outline.order.tolist()]

    @cached_property
    def unit(self) -> dict[int, Group]:
        """Each node with its twins: the latents that have the same parents and the same children."""
        firsts, members = self.outline.unit.tolist(), defaultdict[int, Group](tuple)
        for node, first in zip(self.nodes, firsts, strict=True):
            members[first] += (node,)
        return {node: members[first] for node, first in zip(self.nodes, firsts, strict=True)}

    @cached_property
    def unit_edges(self) -> list[tuple[Group, Group]]:
        return sorted({(self.unit[parent], self.unit[child]) for parent, child in self.edges})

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
        if not self.latents:
            return ()
        return peel_nodes({node: self.parents(node) for node in self.order}, range(self.columns)).short

    @cached_property
    def structure(self) -> Structure:
        places = zip(self.outline.tails.tolist(), self.outline.heads.tolist(), strict=True)
        return Structure(self.columns, len(self.latents), tuple(places))

    def edited(self, drop: Iterable[Link] = (), add: Iterable[Link] = ()) -> "Dag | None":
        """With these changes, and without latents that are left with fewer than two children. None for a cycle."""
        dag = Dag(self.columns, self.edges.difference(drop).union(add))
        if not dag.acyclic:
            return None
        if (node := dag.counts.idle_latent) < 0:
            return dag
        bypass = itertools.product(dag.parents(node), dag.children(node))
        return dag.edited([edge for edge in dag.edges if node in edge], bypass)
