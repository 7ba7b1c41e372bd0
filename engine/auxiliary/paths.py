"""Why two nodes are d-connected or d-separated, told by the paths between them.

A *collider* is a node where two arrows of a path meet head to head. It blocks the path unless it, or one of its
descendants, is given. Any other node on the path blocks it just when it is given.
"""

import itertools
from collections import deque
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import networkx as nx

from engine.auxiliary.ball import Names, node_names, require_apart
from engine.core.errors import and_list
from engine.core.graph import Edge, Graph

MOST_PATHS = 6


@dataclass(frozen=True, kw_only=True)
class Path:
    """A path, read under one set of given nodes."""

    nodes: tuple[str, ...]
    edges: tuple[Edge, ...]
    colliders: tuple[str, ...]
    blockers: tuple[str, ...]
    """Empty when the path is open."""
    text: str
    """`a ← u → b`."""
    why: str


@dataclass(frozen=True, kw_only=True)
class Connection:
    """One shortest open path between two nodes or, if there is none, the shortest blocked ones."""

    separated: bool
    paths: tuple[Path, ...]
    more: bool
    """There are further blocked paths."""
    why: str
    graph: Graph
    """The graph that the paths lie in: it has a hidden parent in place of each two-headed edge."""


def connection(graph: Graph, x: str, y: str, given: Names = ()) -> Connection:
    """Show an open path between `x` and `y`, or what blocks the paths between them."""
    graph.require([x, y])
    given = node_names(graph, given)
    require_apart([x], [y], given)
    model = graph.expanded()
    start, condition = f"{x} and {y} are", f"given {and_list(given) or 'nothing'}"
    for nodes in open_paths(model, x, given):
        if nodes[-1] == y:
            why = f"{start} dependent {condition}: a path between them is open."
            return Connection(
                separated=False, paths=(read_path(model, nodes, given),), more=False, why=why, graph=model
            )
    skeleton = model.to_networkx().to_undirected()
    routes = nx.shortest_simple_paths(skeleton, x, y) if nx.has_path(skeleton, x, y) else ()
    paths = tuple(read_path(model, tuple(nodes), given) for nodes in itertools.islice(routes, MOST_PATHS + 1))
    why = f"{start} independent {condition}: {'every path between them is blocked' if paths else 'no path joins them'}."
    return Connection(separated=True, paths=paths[:MOST_PATHS], more=len(paths) > MOST_PATHS, why=why, graph=model)


def open_paths(model: Graph, start: str, given: Collection[str]) -> Iterator[tuple[str, ...]]:
    """Yield a shortest open path from `start` to each node that is d-connected to it, the nearest first."""
    opened = model.ancestors(given)
    queue: deque[tuple[tuple[str, ...], bool]] = deque([((start,), True)])
    seen = {(start, True), (start, False)}
    ends = {start, *given}
    while queue:
        nodes, from_child = queue.popleft()
        node = nodes[-1]
        if node not in ends:
            ends.add(node)
            yield nodes
        onward = [] if node in given else [(child, False) for child in model.children(node)]
        if node not in given if from_child else node in opened:
            onward += [(parent, True) for parent in model.parents(node)]
        for state in onward:
            if state not in seen:
                seen.add(state)
                queue.append(((*nodes, state[0]), state[1]))


def openers(model: Graph, collider: str, given: Collection[str]) -> tuple[str, ...]:
    """The given nodes that open a collider: itself if it is given, or else its given descendants."""
    return (collider,) if collider in given else tuple(sorted(model.descendants([collider]).intersection(given)))


def read_path(model: Graph, nodes: tuple[str, ...], given: Collection[str]) -> Path:
    """Find the colliders of a path, and what blocks it."""
    pairs = list(itertools.pairwise(nodes))
    forward = [b in model.children(a) for a, b in pairs]
    colliders = tuple(nodes[i] for i in range(1, len(pairs)) if forward[i - 1] and not forward[i])
    blocks, passes = {}, []
    for node in nodes[1:-1]:
        if node not in colliders:
            if node in given:
                blocks[node] = f"{node} is given"
            else:
                passes.append(f"{node} is not given")
        elif not (by := openers(model, node, given)):
            blocks[node] = f"{node} is a collider, and neither it nor a descendant is given"
        else:
            passes.append(f"the collider {node} " + ("is given" if node in given else f"has {by[0]} given below it"))
    return Path(
        nodes=nodes,
        edges=tuple((a, b) if ahead else (b, a) for (a, b), ahead in zip(pairs, forward, strict=True)),
        colliders=colliders,
        blockers=tuple(blocks),
        text=nodes[0] + "".join(f" {'→' if ahead else '←'} {b}" for b, ahead in zip(nodes[1:], forward, strict=True)),
        why=f"Blocked: {'; '.join(blocks.values())}." if blocks else f"Open: {and_list(passes) or 'it is one edge'}.",
    )
