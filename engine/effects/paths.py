"""The open paths from a cause to an outcome: causal ones follow every arrow, and biasing ones go against some."""

import heapq
import itertools
from collections import deque
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from engine.core.graph import Edge, Graph

MOST_LISTED = 50


@dataclass(frozen=True)
class Paths:
    texts: tuple[str, ...] = ()
    """The shortest, such as `x ← z ↔ y`."""
    more: bool = False
    edges: frozenset[Edge] = frozenset()
    """Those that the paths use, listed or not."""
    pairs: frozenset[Edge] = frozenset()
    """The same for two-headed edges."""


class _At(NamedTuple):
    node: str
    from_child: bool
    turned: bool
    """Whether the path has gone against an arrow."""


def _routes(model: Graph, start: str, end: str, given: Collection[str], causal: bool) -> Iterator[list[str]]:
    """The open paths, the shortest first. Each gives rise to those that leave it at some node (Lawler 1972).

    Their number can be exponential, so past the first few, only those are followed up that leave by a new edge.
    """
    opened, used = model.ancestors(given), set[frozenset[str]]()

    def steps(at: _At) -> Iterator[_At]:
        if at.node not in given:
            yield from (_At(child, False, at.turned) for child in model.children(at.node))
        if not causal and (at.node not in given if at.from_child else at.node in opened):
            yield from (_At(parent, True, True) for parent in model.parents(at.node))

    def completed(path: tuple[_At, ...]) -> tuple[_At, ...] | None:
        queue, seen = deque([path]), {path[-1]}
        while queue:
            if (last := (path := queue.popleft())[-1]).node != end:
                onward = [at for at in steps(last) if at not in seen and all(at.node != old.node for old in path)]
                seen.update(onward)
                queue += [(*path, at) for at in onward]
            elif last.turned != causal:
                return path
        return None

    waiting: list[tuple[int, tuple[_At, ...], int]] = [(0, (_At(start, True, False),), 1)]
    count = 0
    while waiting:
        _, path, fixed = heapq.heappop(waiting)
        nodes = [at.node for at in path]
        links = [frozenset(pair) for pair in itertools.pairwise(nodes)]
        if count > MOST_LISTED and used.issuperset(links):
            continue
        if (whole := completed(path)) != path:
            if whole:
                heapq.heappush(waiting, (len(whole), whole, fixed))
            continue
        used.update(links)
        count += 1
        yield nodes
        for size in range(fixed, len(path)):
            for at in (at for at in steps(path[size - 1]) if at.node not in nodes[: size + 1]):
                heapq.heappush(waiting, (len(path), (*path[:size], at), size + 1))


def open_paths(graph: Graph, cause: str, outcome: str, given: Collection[str] = (), *, causal: bool) -> Paths:
    model, drawn = graph.expanded(), set(graph.nodes)
    texts, edges, pairs = [], set(), set()
    for nodes in _routes(model, cause, outcome, given, causal):
        text = cause
        for a, b in itertools.pairwise(nodes):
            if a not in drawn:
                first, second = sorted(model.children(a))
                pairs.add((first, second))
                text += f" ↔ {b}"
            elif b in drawn:
                edges.add((a, b) if (ahead := b in model.children(a)) else (b, a))
                text += f" {'→' if ahead else '←'} {b}"
        texts.append(text)
    return Paths(tuple(texts[:MOST_LISTED]), len(texts) > MOST_LISTED, frozenset(edges), frozenset(pairs))
