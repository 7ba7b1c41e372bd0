"""Edits that put a unit of two latents in place of a *tangle*, which is what a graph has where it lacks such a unit.

A tangle is either edges among the unit's children, or two latents that each have some of those children. No small edit
undoes it, so it is replaced whole.
"""

import itertools
from collections.abc import Iterator

import networkx as nx

from engine.search.climb.dag import Dag, Group
from engine.search.climb.moves import NEW, NEW_TWIN, Move, links, move

_TANGLED = 4
"""How many neighbours of a tangle are tried as further children, two at a time."""
_FEWEST = 4
"""The fewest children with which a unit of two latents can be identified."""


def doublings(dag: Dag) -> Iterator[Move]:
    offered = set()
    for latents, children in _cores(dag):
        inside = {*latents, *children}
        near = {other for node in inside for other in _neighbours(dag, node)} - inside
        above = {parent for node in latents for parent in dag.parents(node)}
        near |= {other for node in near - above if node < dag.columns for other in dag.children(node)} - inside
        ties = {other: _ties(dag, other, inside | near) for other in near if other not in dag.confounders}
        tangled = sorted((other for other in ties if ties[other] > 1), key=lambda other: (-ties[other], other))
        for count in range(3):
            for more in itertools.combinations(tangled[:_TANGLED], count):
                below = children.union(more)
                if len(below) >= _FEWEST and (edit := _doubling(dag, latents, below))[2:] not in offered:
                    offered.add(edit[2:])
                    yield edit


def _cores(dag: Dag) -> Iterator[tuple[Group, set[int]]]:
    """Sets of latents, possibly empty, that may be a unit, each with the nodes that would be its children."""
    single = [node for node in dag.latents if len(dag.unit[node]) == 1]
    for node in single:
        if node not in dag.confounders:
            yield (node,), set(dag.children(node))
    for a, b in itertools.combinations(single, 2):
        first, second = set(dag.children(a)), set(dag.children(b))
        small = min(len(first), len(second)) < 3
        related = a in second or b in first or set(dag.parents(a)) & set(dag.parents(b))
        if first & second or (small and related):
            yield (a, b), (first | second) - {a, b}
    among = nx.Graph([edge for edge in dag.listed if max(edge) < dag.columns])
    for clique in sorted(sorted(found) for found in nx.find_cliques(among) if len(found) > 2):
        yield (), set(clique)


def _doubling(dag: Dag, latents: Group, below: set[int]) -> Move:
    """A node that caused one of the latents, or several of the children, becomes a parent of the unit."""
    inside = below.union(latents)
    hidden = {other for other in dag.confounders if inside.issuperset(dag.children(other))}
    parents = (
        {
            other
            for node in inside
            for other in dag.parents(node)
            if node in latents or len(below.intersection(dag.children(other))) > 1
        }
        - inside
        - hidden
    )
    old = links(inside | parents | hidden, inside) & dag.edges
    unit = (NEW, NEW_TWIN)
    return move("double", [tuple(sorted(below))], old, links(parents, unit) | links(unit, below))


def _neighbours(dag: Dag, node: int) -> set[int]:
    """Its parents and children, with the far end of each `<->` in place of the hidden cause."""
    far = {end for parent in dag.parents(node) if parent in dag.confounders for end in dag.children(parent)}
    return {*dag.parents(node), *dag.children(node), *far} - {node}


def _ties(dag: Dag, node: int, others: set[int]) -> int:
    return len(_neighbours(dag, node) & others) + sum(parent in dag.confounders for parent in dag.parents(node))
