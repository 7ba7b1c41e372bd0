"""The local edits that refinement tries. Twin latents move together."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import networkx as nx

from engine.search.model import Group, Link, Model

NEW = -1
"""Stands for the latent that a move creates."""
_TANGLED = 4


class Move(NamedTuple):
    kind: str
    about: tuple[Group, ...]
    """The units that name the move, in the order in which its sentence mentions them."""
    drop: frozenset[Link]
    add: frozenset[Link]

    def apply(self, model: Model, new: int) -> Model | None:
        return model.edited(self.drop, [(new if a == NEW else a, new if b == NEW else b) for a, b in self.add])

    @property
    def nodes(self) -> set[int]:
        return {node for edge in self.drop | self.add for node in edge} - {NEW}


def links(parents: Iterable[int], children: Iterable[int]) -> set[Link]:
    return {(parent, child) for parent, child in itertools.product(parents, children) if parent != child}


def move(kind: str, about: Iterable[Group], drop: Iterable[Link] = (), add: Iterable[Link] = ()) -> Move:
    drop, add = frozenset(drop), frozenset(add)
    return Move(kind, tuple(about), drop - add, add - drop)


def moves(model: Model) -> Iterator[Move]:
    """Every edit but adding and dropping single edges, which score and Wald statistics propose."""
    yield from reversals(model)
    for upper, lower in model.unit_edges:
        yield from _regrafts(model, upper, lower)
        yield from _merges(model, upper, lower)
    for unit in sorted(set(model.unit.values())):
        yield from _splits(model, unit)
    for first, second in _close_pairs(model):
        yield from _common_latents(model, first, second)
    yield from _gatherings(model)


def reversals(model: Model) -> Iterator[Move]:
    """The edits that do without one edge's direction."""
    for upper, lower in model.unit_edges:
        yield from _reversals(model, upper, lower)
        if max(upper + lower) < model.columns:
            shared = links([NEW], upper + lower)
            yield move("confound", (upper, lower), links(upper, lower), shared)
            yield move("confound", (upper, lower), links(upper, lower), shared | links(_above(model, upper), lower))


def turns(model: Model) -> Iterator[Move]:
    """For each edge that no collider compels, the nearest graph with the same covariances in which it is reversed."""
    pattern = model.pattern
    for pair in model.unit_edges:
        if pair not in pattern.compelled:
            edges = {edge for upper, lower in pattern.turned(pair) for edge in links(upper, lower)}
            yield move("turn", pair, model.edges, edges)


def leaps(model: Model) -> Iterator[Move]:
    """Larger edits, for when no small one helps.

    A graph that lacks a unit of two latents makes up for it with a tangle of edges around one latent. No single edit
    undoes that, so the whole tangle is replaced.
    """
    for node in model.latents:
        if len(model.unit[node]) > 1:
            continue
        parents, children = set(model.parents(node)) - set(model.confounders), set(model.children(node))
        core = {node, *parents, *children}
        near = {other for member in (node, *children) for other in _neighbours(model, member)} - core
        near |= {other for member in near if member < model.columns for other in model.children(member)} - core
        ties = {other: _ties(model, other, core | near) for other in near if other not in model.confounders}
        tangled = sorted((other for other in ties if ties[other] > 1), key=lambda other: (-ties[other], other))
        for count in range(3):
            for more in itertools.combinations(tangled[:_TANGLED], count):
                below = children.union(more)
                inside = below | parents | {node}
                hidden = [other for other in model.confounders if inside.issuperset(model.children(other))]
                old = (links(inside, below) | links(below, [node]) | links(hidden, inside)) & model.edges
                if len(below) > 3:
                    new = links(parents, [NEW]) | links([node, NEW], below)
                    yield move("double", ((node,), tuple(sorted(below))), old, new)


def _neighbours(model: Model, node: int) -> set[int]:
    """Its parents and children, with the far end of each `<->` in place of the hidden cause."""
    far = {end for parent in model.parents(node) if parent in model.confounders for end in model.children(parent)}
    return {*model.parents(node), *model.children(node), *far} - {node}


def _ties(model: Model, node: int, others: set[int]) -> int:
    return len(_neighbours(model, node) & others) + sum(parent in model.confounders for parent in model.parents(node))


def _gatherings(model: Model) -> Iterator[Move]:
    """Columns that are all joined to one another may have one hidden cause, which takes over their other links."""
    among = nx.Graph([edge for edge in sorted(model.edges) if max(edge) < model.columns])
    for clique in sorted(sorted(found) for found in nx.find_cliques(among) if len(found) > 2):
        inside = set(clique)
        ties = Counter(other for node in clique for other in (*model.parents(node), *model.children(node)))
        shared = {other for other, count in ties.items() if count > 1} - inside
        parents = {other for other in shared if any(other in model.parents(node) for node in clique)}
        old = (links(inside | shared, inside) | links(inside, shared)) & model.edges
        yield move("gather", [tuple(clique)], old, links(parents, [NEW]) | links([NEW], inside | shared - parents))


def _above(model: Model, unit: Group) -> set[int]:
    return set(model.parents(unit[0]))


def _below(model: Model, unit: Group) -> set[int]:
    return set(model.children(unit[0]))


def _units(model: Model, nodes: Iterable[int]) -> list[Group]:
    return sorted({model.unit[node] for node in nodes})


def _around(model: Model, unit: Group) -> set[Link]:
    return links(_above(model, unit), unit) | links(unit, _below(model, unit))


def _is_latent(model: Model, unit: Group) -> bool:
    return unit[0] >= model.columns


def _reversals(model: Model, upper: Group, lower: Group) -> Iterator[Move]:
    old, new = links(upper, lower), links(lower, upper)
    theirs, own = _above(model, upper), _above(model, lower) - set(upper)
    # Sharing their parents keeps every covariance that the graph could fit; pruning takes out what is not needed.
    yield move("reverse", (upper, lower), old, new | links(theirs, lower) | links(own, upper))
    if theirs:
        # The direction of the whole path from a root may be wrong.
        path = [lower, upper]
        while len(parents := _units(model, _above(model, path[-1]))) == 1:
            path += parents
        if len(path) > 2:
            chain = {edge for child, parent in itertools.pairwise(path) for edge in links(parent, child)}
            yield move("reroot", (path[-1], lower), chain, {(b, a) for a, b in chain})
    if theirs != own and (_is_latent(model, lower) or _below(model, lower) or not _is_latent(model, upper)):
        yield move("reverse", (upper, lower), old, new)


def _regrafts(model: Model, upper: Group, lower: Group) -> Iterator[Move]:
    """Move one end of an edge to a neighbour."""
    old = links(upper, lower)
    for other in _units(model, _above(model, upper) | _below(model, upper)):
        inner = _below(model, other) or other[0] in _above(model, upper)
        if inner and other != lower and other[0] not in _above(model, lower):
            yield move("move", (lower, upper, other), old, links(other, lower))
    for other in _units(model, _above(model, lower)):
        if other != upper and upper[0] not in _above(model, other):
            yield move("redirect", (upper, lower, other), old, links(upper, other))


def _merges(model: Model, upper: Group, lower: Group) -> Iterator[Move]:
    if not _is_latent(model, upper) and not _is_latent(model, lower):
        return
    gone, kept = (lower, upper) if _is_latent(model, lower) else (upper, lower)
    parents = (_above(model, upper) | _above(model, lower)) - set(upper)
    children = (_below(model, upper) | _below(model, lower)) - set(lower)
    if len(gone) <= len(kept):
        yield move("merge", (gone, kept), _around(model, gone), links(parents, kept) | links(kept, children))
    if gone == upper and len(gone) == 1 and _below(model, lower) and _above(model, lower) != set(upper):
        # The latent may only stand for its child less that child's other parents.
        moved = _below(model, upper) - set(lower)
        yield move("merge", (gone, kept), _around(model, gone), links(parents, kept) | links({*parents, *kept}, moved))
    if _is_latent(model, upper) and _is_latent(model, lower):
        both = (*upper, *lower)
        yield move("twin", (upper, lower), links(upper, lower), links(parents, both) | links(both, children))


def _splits(model: Model, unit: Group) -> Iterator[Move]:
    parents, children = _above(model, unit), _below(model, unit)
    if not children:
        return
    if not _is_latent(model, unit):
        taken = links(parents, [NEW]) | links([NEW], [*unit, *children])
        yield move("hide", (unit,), _around(model, unit), taken)
        yield move("hide", (unit,), links(parents, unit), taken)
        return
    if len(children) > 2 * len(unit):
        yield move("grow", (unit,), (), links(parents, [NEW]) | links([NEW], children))
    if len(unit) > 1:
        yield move("shrink", (unit,), _around(model, unit[-1:]))


def _close_pairs(model: Model) -> list[tuple[Group, Group]]:
    pairs = {tuple(sorted(edge)) for edge in model.unit_edges}
    for unit in set(model.unit.values()):
        pairs.update(itertools.combinations(_units(model, _below(model, unit)), 2))
    return sorted((first, second) for first, second in pairs)


def _common_latents(model: Model, first: Group, second: Group) -> Iterator[Move]:
    """Put a new latent above two units, in place of what joined them."""
    both = (*first, *second)
    parents = (_above(model, first) | _above(model, second)) - set(both)
    between = (links(first, second) | links(second, first)) & model.edges
    if not between and len(parents) == 1 and model.children(min(parents)) == tuple(sorted(both)):
        return
    old = between | links(parents, both) & model.edges
    yield move("insert", (first, second), old, links(parents, [NEW]) | links([NEW], both))
