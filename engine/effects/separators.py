"""The sets that d-separate two nodes, found as cuts of an undirected graph.

Keep the ancestors of the two nodes and of whatever is given, join the parents of each, and drop the arrowheads. A set
of those ancestors d-separates the two just when it cuts this *moral graph* between them (Lauritzen and others 1990).
Sets of nodes are held as the bits of an integer, which makes a search of the graph a few dozen operations.
"""

import heapq
from collections.abc import Collection, Iterable, Iterator

from engine.core.graph import Graph


def _each(bits: int) -> Iterator[int]:
    while bits:
        yield (lowest := bits & -bits)
        bits ^= lowest


class Separators:
    """Between `a` and `b` in a graph with no two-headed edge, of `usable` nodes, and besides those that are `given`."""

    def __init__(self, model: Graph, a: str, b: str, usable: Iterable[str], given: Collection[str] = ()) -> None:
        above = model.ancestors([a, b, *given])
        bit = {name: 1 << at for at, name in enumerate(sorted(above.difference(given)))}
        self._names = {own: name for name, own in bit.items()}
        self._near = dict.fromkeys(self._names, 0)
        for name in above:
            family = sum(members := [bit[one] for one in (name, *model.parents(name)) if one in bit])
            for member in members:
                self._near[member] |= family
        self._a, self._b = bit[a], bit[b]
        self._usable = sum(bit.get(name, 0) for name in set(usable) - {a, b})

    def _spread(self, start: int, walls: int) -> tuple[int, int]:
        """All that can be reached from `start` without entering a wall, and the walls that this touches."""
        inside, fresh, touched = start, start, 0
        while fresh:
            for node in _each(fresh):
                touched |= self._near[node]
            inside |= (fresh := touched & ~walls & ~inside)
        return inside, touched & ~inside

    def _next_to(self, side: int, other: int) -> int | None:
        """The minimal cut that lies closest to these nodes."""
        inside, cut = self._spread(side, self._usable)
        return None if inside & other else self._spread(other, cut)[1]

    def _named(self, cut: int) -> frozenset[str]:
        return frozenset(self._names[node] for node in _each(cut))

    def around_b(self) -> frozenset[str] | None:
        """The first usable node on each path out of `b`, whether or not it leads to `a`. None if nothing separates."""
        inside, cut = self._spread(self._b, self._usable)
        return None if inside & self._a else self._named(cut)

    def next_to_b(self) -> frozenset[str] | None:
        """The same, without the nodes that the separation does not need."""
        return None if (cut := self._next_to(self._b, self._a)) is None else self._named(cut)

    def minimal(self, most: int) -> list[frozenset[str]]:
        """Each minimal separator once, the smallest first. With over `most`, it stops as soon as it has more.

        From a cut, the next ones come by moving one of its nodes to the side of `a`. The nodes that were tried before
        it must then stay in the cut, so that none is reached twice (Takata 2010).
        """
        first = self._next_to(self._a, self._b)
        cuts, waiting = ([], []) if first is None else ([first], [(0, first, 0)])
        while waiting and len(cuts) <= most:
            _, cut, kept = heapq.heappop(waiting)
            side = self._spread(self._a, cut)[0]
            for node in _each(cut & ~kept):
                if (other := self._next_to(side | node, self._b)) is not None and not kept & ~other:
                    cuts.append(other)
                    heapq.heappush(waiting, (other.bit_count(), other, kept))
                kept |= node
        return sorted(map(self._named, cuts), key=lambda names: (len(names), sorted(names)))
