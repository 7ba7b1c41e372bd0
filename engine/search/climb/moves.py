"""The local edits that refinement tries. Twin latents move together."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import networkx as nx

from engine.search.climb.dag import Dag, Group, Link

NEW, NEW_TWIN = -1, -2
"""Stand for the latents that a move creates."""
SENTENCES = {
    "add": "Adding {0} → {1}",
    "drop": "Dropping {0} → {1}",
    "prune": "Dropping the edges that add nothing to the fit",
    "reverse": "Reversing {0} → {1}",
    "turn": "Reversing {0} → {1}, with the edges that must follow,",
    "reroot": "Reversing the whole path from {0} to {1}",
    "move": "Moving {0} from under {1} to under {2}",
    "redirect": "Pointing {0} at {2} in place of {1}",
    "merge": "Merging {0} into {1}",
    "twin": "Making {0} and {1} one unit",
    "hide": "Treating {0} as the indicator of a new latent",
    "grow": "Adding one more latent to {0}",
    "double": "Putting a unit of two latents above {0}, in place of what joined them,",
    "reorder": "Putting the nodes in a better causal order",
    "shrink": "Taking one latent out of {0}",
    "insert": "Putting a new latent above {0} and {1}",
    "confound": "Giving {0} and {1} a hidden common cause",
    "gather": "Putting one latent above {0}, in place of the edges among them,",
}


class Move(NamedTuple):
    kind: str
    about: tuple[Group, ...]
    """The units that name the move, in the order in which its sentence mentions them."""
    drop: frozenset[Link]
    add: frozenset[Link]

    def apply(self, dag: Dag, numbers: Iterator[int]) -> Dag | None:
        new = {NEW: next(numbers), NEW_TWIN: next(numbers)}
        return dag.edited(self.drop, [(new.get(a, a), new.get(b, b)) for a, b in self.add])

    @property
    def nodes(self) -> set[int]:
        return {node for edge in self.drop | self.add for node in edge} - {NEW, NEW_TWIN}


def links(parents: Iterable[int], children: Iterable[int]) -> set[Link]:
    return {(parent, child) for parent, child in itertools.product(parents, children) if parent != child}


def move(kind: str, about: Iterable[Group], drop: Iterable[Link] = (), add: Iterable[Link] = ()) -> Move:
    drop, add = frozenset(drop), frozenset(add)
    return Move(kind, tuple(about), drop - add, add - drop)


def moves(dag: Dag) -> Iterator[Move]:
    """Every edit but adding and dropping single edges, which score and Wald statistics propose."""
    yield from reversals(dag)
    for upper, lower in dag.unit_edges:
        yield from _regrafts(dag, upper, lower)
        yield from _merges(dag, upper, lower)
    for unit in sorted(set(dag.unit.values())):
        yield from _splits(dag, unit)
    for first, second in _close_pairs(dag):
        yield from _common_latents(dag, first, second)
    yield from _gatherings(dag)


def reversals(dag: Dag) -> Iterator[Move]:
    """The edits that reverse an edge, or otherwise remove its direction."""
    for upper, lower in dag.unit_edges:
        yield from _reversals(dag, upper, lower)
        if max(upper + lower) < dag.columns:
            shared = links([NEW], upper + lower)
            yield move("confound", (upper, lower), links(upper, lower), shared)
            yield move("confound", (upper, lower), links(upper, lower), shared | links(_above(dag, upper), lower))


def turns(dag: Dag) -> Iterator[Move]:
    """For each edge that no collider compels, the nearest graph with the same covariances in which it is reversed."""
    pattern = dag.pattern
    for pair in dag.unit_edges:
        if pair not in pattern.compelled:
            edges = {edge for upper, lower in pattern.turned(pair) for edge in links(upper, lower)}
            yield move("turn", pair, dag.edges, edges)


def _gatherings(dag: Dag) -> Iterator[Move]:
    """Give columns that are all joined to one another a common hidden cause, which takes over their other links."""
    among = nx.Graph([edge for edge in sorted(dag.edges) if max(edge) < dag.columns])
    for clique in sorted(sorted(found) for found in nx.find_cliques(among) if len(found) > 2):
        inside = set(clique)
        ties = Counter(other for node in clique for other in (*dag.parents(node), *dag.children(node)))
        shared = {other for other, count in ties.items() if count > 1} - inside
        parents = {other for other in shared if any(other in dag.parents(node) for node in clique)}
        old = (links(inside | shared, inside) | links(inside, shared)) & dag.edges
        yield move("gather", [tuple(clique)], old, links(parents, [NEW]) | links([NEW], inside | shared - parents))


def _above(dag: Dag, unit: Group) -> set[int]:
    return set(dag.parents(unit[0]))


def _below(dag: Dag, unit: Group) -> set[int]:
    return set(dag.children(unit[0]))


def _units(dag: Dag, nodes: Iterable[int]) -> list[Group]:
    return sorted({dag.unit[node] for node in nodes})


def _around(dag: Dag, unit: Group) -> set[Link]:
    return links(_above(dag, unit), unit) | links(unit, _below(dag, unit))


def _is_latent(dag: Dag, unit: Group) -> bool:
    return unit[0] >= dag.columns


def _reversals(dag: Dag, upper: Group, lower: Group) -> Iterator[Move]:
    old, new = links(upper, lower), links(lower, upper)
    theirs, own = _above(dag, upper), _above(dag, lower) - set(upper)
    # Sharing their parents keeps every covariance that the graph could fit. Pruning then removes what is not needed.
    yield move("reverse", (upper, lower), old, new | links(theirs, lower) | links(own, upper))
    if theirs:
        # The direction of the whole path from a root may be wrong.
        path = [lower, upper]
        while len(parents := _units(dag, _above(dag, path[-1]))) == 1:
            path += parents
        if len(path) > 2:
            chain = {edge for child, parent in itertools.pairwise(path) for edge in links(parent, child)}
            yield move("reroot", (path[-1], lower), chain, {(b, a) for a, b in chain})
    if theirs != own and (_is_latent(dag, lower) or _below(dag, lower) or not _is_latent(dag, upper)):
        yield move("reverse", (upper, lower), old, new)


def _regrafts(dag: Dag, upper: Group, lower: Group) -> Iterator[Move]:
    """Move one end of an edge to a neighbour."""
    old = links(upper, lower)
    for other in _units(dag, _above(dag, upper) | _below(dag, upper)):
        inner = _below(dag, other) or other[0] in _above(dag, upper)
        if inner and other != lower and other[0] not in _above(dag, lower):
            yield move("move", (lower, upper, other), old, links(other, lower))
    for other in _units(dag, _above(dag, lower)):
        if other != upper and upper[0] not in _above(dag, other):
            yield move("redirect", (upper, lower, other), old, links(upper, other))


def _merges(dag: Dag, upper: Group, lower: Group) -> Iterator[Move]:
    if not _is_latent(dag, upper) and not _is_latent(dag, lower):
        return
    gone, kept = (lower, upper) if _is_latent(dag, lower) else (upper, lower)
    parents = (_above(dag, upper) | _above(dag, lower)) - set(upper)
    children = (_below(dag, upper) | _below(dag, lower)) - set(lower)
    if len(gone) <= len(kept):
        yield move("merge", (gone, kept), _around(dag, gone), links(parents, kept) | links(kept, children))
    if gone == upper and len(gone) == 1 and _below(dag, lower) and _above(dag, lower) != set(upper):
        # The latent may be no more than its child's residual on that child's other parents.
        moved = _below(dag, upper) - set(lower)
        yield move("merge", (gone, kept), _around(dag, gone), links(parents, kept) | links({*parents, *kept}, moved))
    if _is_latent(dag, upper) and _is_latent(dag, lower):
        both = (*upper, *lower)
        yield move("twin", (upper, lower), links(upper, lower), links(parents, both) | links(both, children))


def _splits(dag: Dag, unit: Group) -> Iterator[Move]:
    parents, children = _above(dag, unit), _below(dag, unit)
    if not children:
        return
    if not _is_latent(dag, unit):
        taken = links(parents, [NEW]) | links([NEW], [*unit, *children])
        yield move("hide", (unit,), _around(dag, unit), taken)
        yield move("hide", (unit,), links(parents, unit), taken)
        return
    if len(children) > 2 * len(unit):
        yield move("grow", (unit,), (), links(parents, [NEW]) | links([NEW], children))
    if len(unit) > 1:
        spare = unit[-1:]
        yield move("shrink", (unit,), _around(dag, spare))
        for column in sorted(child for child in children if child < dag.columns and dag.children(child)):
            # The spare latent may be no more than one of its own children.
            taken = links(parents, [column]) | links([column], children)
            yield move("merge", (spare, (column,)), _around(dag, spare), taken)


def _close_pairs(dag: Dag) -> list[tuple[Group, Group]]:
    pairs = {tuple(sorted(edge)) for edge in dag.unit_edges}
    for unit in set(dag.unit.values()):
        pairs.update(itertools.combinations(_units(dag, _below(dag, unit)), 2))
    return sorted((first, second) for first, second in pairs)


def _common_latents(dag: Dag, first: Group, second: Group) -> Iterator[Move]:
    """Put a new latent above two units, in place of what joined them."""
    both = (*first, *second)
    parents = (_above(dag, first) | _above(dag, second)) - set(both)
    between = (links(first, second) | links(second, first)) & dag.edges
    if not between and len(parents) == 1 and dag.children(min(parents)) == tuple(sorted(both)):
        return
    old = between | links(parents, both) & dag.edges
    yield move("insert", (first, second), old, links(parents, [NEW]) | links([NEW], both))
