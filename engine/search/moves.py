"""The local edits that refinement tries. Twin latents move together."""

import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from engine.search.model import Group, Link, Model

NEW = -1
"""Stands for the latent that a move creates."""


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
    for upper, lower in model.unit_edges:
        yield from _reversals(model, upper, lower)
        yield from _regrafts(model, upper, lower)
        yield from _merges(model, upper, lower)
    for unit in sorted(set(model.unit.values())):
        yield from _splits(model, unit)
    for first, second in _close_pairs(model):
        yield from _common_latents(model, first, second)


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
