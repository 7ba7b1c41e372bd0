"""The groups into which the unobserved sources fall, given a choice of auxiliaries.

Groups are the connected components of "d-connected given the choice". One pass finds them all (Lauritzen's moral
graph): keep the unobserved sources, the choice and their ancestors; join each *family*, a node with its parents;
remove the choice; and see which unobserved sources still hang together.
"""

import copy
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from operator import or_

import numpy as np
from numpy.typing import NDArray

from engine.auxiliary.ball import Names, node_names
from engine.core.errors import InputError, and_list, quoted
from engine.core.graph import Graph

Groups = tuple[tuple[str, ...], ...]


def partition(graph: Graph, given: Names = ()) -> Groups:
    """Split the unobserved sources into groups that are independent of each other given these observed sources.

    Observed sources that are not given are walked through, and belong to no group. Groups and members are sorted.

    >>> partition(Graph(edges=[("u", "a"), ("u", "b"), ("b", "c")], latents="abc"), ["u"])
    (('a',), ('b', 'c'))
    """
    given = node_names(graph, given)
    if hidden := [name for name in given if name in graph.latents]:
        raise InputError(f"{quoted(hidden)} is unobserved, so it cannot be an auxiliary. Choose observed sources.")
    return Splitter(graph).groups(given)


def braced(names: Iterable[str]) -> str:
    """`{a, b}`."""
    return "{" + ", ".join(names) + "}"


def spelled(groups: Groups) -> str:
    """`{a} {b, c}`."""
    return " ".join(map(braced, groups))


def recoverable(groups: Groups) -> str:
    """Say in a sentence which sources these groups allow to be recovered singly, and which only as a block."""
    singles = [group[0] for group in groups if len(group) == 1]
    blocks = [braced(group) for group in groups if len(group) > 1]
    parts = []
    if singles:
        parts.append(f"{and_list(singles)} can be recovered singly")
    if blocks:
        parts.append(f"{and_list(blocks)} can be recovered only as {'a block' if len(blocks) == 1 else 'blocks'}")
    return "; ".join(parts) + "." if parts else "There is no unobserved source to recover."


class Splitter:
    """One graph, prepared for many choices. A set of nodes is an integer with one bit a node.

    `above` holds the unobserved sources and their ancestors, and `moral` each node's neighbours in their moral graph.
    """

    def __init__(self, graph: Graph) -> None:
        self.model = model = graph.expanded()
        self.names = sorted(model.nodes)
        self.place = {name: place for place, name in enumerate(self.names)}
        self._members = [[self.place[member] for member in (name, *model.parents(name))] for name in self.names]
        self._family = [sum(1 << member for member in members) for members in self._members]
        self._ancestors = [1 << place for place in range(len(self.names))]
        for name in model.order:
            head, *parents = self._members[self.place[name]]
            for parent in parents:
                self._ancestors[head] |= self._ancestors[parent]
        self.sources = self.bits(graph.latents)
        self.above = self._with_ancestors(self.sources)
        self.moral = self._joined([0] * len(self.names), self.above)

    def observing(self, source: str) -> "Splitter":
        """The same graph with this source observed."""
        other = copy.copy(self)
        other.sources &= ~self.bits([source])
        other.above = self._with_ancestors(other.sources)
        if other.above != self.above:
            other.moral = self._joined([0] * len(self.names), other.above)
        return other

    def bits(self, names: Iterable[str]) -> int:
        return sum(1 << self.place[name] for name in set(names))

    def named(self, nodes: int) -> tuple[str, ...]:
        return tuple([self.names[place] for place in places(nodes)])

    def _with_ancestors(self, nodes: int) -> int:
        return union(self._ancestors, nodes)

    def _joined(self, neighbours: list[int], heads: int) -> list[int]:
        """A copy of `neighbours`, with the family of each of these nodes joined."""
        neighbours = neighbours.copy()
        for head in places(heads):
            for member in self._members[head]:
                neighbours[member] |= self._family[head]
        return neighbours

    def regions(self, given: int) -> list[int]:
        """For each group, the nodes of the moral graph that hang together with it."""
        neighbours = self._joined(self.moral, self._with_ancestors(given & ~self.above) & ~self.above)
        return list(pieces(neighbours, self.sources, ~given))

    def count(self, given: Iterable[str]) -> int:
        return len(self.regions(self.bits(given)))

    def groups(self, given: Iterable[str]) -> Groups:
        return tuple(self.named(region & self.sources) for region in self.regions(self.bits(given)))

    def count_all(self, options: Sequence[str], always: Sequence[str] = ()) -> NDArray[np.int32]:
        """The number of groups given `always`, which lie in `above`, and each subset of `options`. In a subset's
        index, the first option is the highest bit.

        All subsets are worked at once: a fact such as "this node is given" is an integer with one bit a subset.
        Only a few *switches* differ between subsets. An option joins its neighbours unless it is given, and a family
        outside `above` joins its members if its head or a descendant is given. All else is fixed pieces between them.
        """
        total, varied = 1 << len(options), self.bits(options)
        everywhere = (1 << total) - 1
        given = {self.place[name]: _subsets_with(bit, total) for bit, name in enumerate(reversed(options))}
        switches = [(1 << place, self.moral[place], everywhere ^ subsets) for place, subsets in given.items()]
        for head in places(self._with_ancestors(varied) & ~self.above):
            if len(self._members[head]) > 1:
                below = (subsets for place, subsets in given.items() if self._ancestors[place] >> head & 1)
                switches.append((0, self._family[head], reduce(or_, below)))
        own, touched, on = ([switch[part] for switch in switches] for part in range(3))
        numbers = range(len(switches))
        links = [sum(1 << b for b in numbers if touched[a] & own[b] or touched[b] & own[a]) for a in numbers]

        fixed = ~varied & ~self.bits(always)
        borders: Counter[int] = Counter()
        for piece in pieces(self.moral, reduce(or_, touched, self.sources) & fixed, fixed):
            border = sum(1 << number for number in numbers if touched[number] & piece)
            for number in places(border):
                links[number] |= border
            if piece & self.sources:
                borders[border] += 1

        # A group is a piece with a source whose switches are all off, or the switches that hang together with one.
        counts = np.zeros(total, np.int32)
        for border, alike in borders.items():
            counts += _unpacked(everywhere ^ union(on, border), total) * np.int32(alike)
        reached = [0] * len(switches)
        for first in places(reduce(or_, borders, 0)):
            if new := on[first] & ~reached[first]:
                counts += _unpacked(new, total)
                reached[first] |= new
                _spread(first, links, reached, on)
        return counts


def places(nodes: int) -> Iterator[int]:
    """The bits that are set, the lowest first."""
    while nodes:
        lowest = nodes & -nodes
        yield lowest.bit_length() - 1
        nodes ^= lowest


def union(sets: Sequence[int], nodes: int) -> int:
    """All that is in the set of any of these nodes."""
    found = 0
    while nodes:
        place = nodes.bit_length() - 1
        found |= sets[place]
        nodes ^= 1 << place
    return found


def pieces(neighbours: Sequence[int], starts: int, within: int) -> Iterator[int]:
    """Yield each connected piece of the nodes `within` that holds one of `starts`, in the order of those."""
    while starts:
        piece = new = starts & -starts
        while new := union(neighbours, new) & within & ~piece:
            piece |= new
        yield piece
        starts &= ~piece


def _spread(first: int, links: list[int], reached: list[int], on: list[int]) -> None:
    """Grow `reached` from one switch through those that are on, until nothing changes."""
    waiting = {first: None}
    while waiting:
        del waiting[here := next(iter(waiting))]
        for other in places(links[here]):
            if (grown := reached[other] | reached[here] & on[other]) != reached[other]:
                reached[other], waiting[other] = grown, None


def _unpacked(subsets: int, total: int) -> NDArray[np.uint8]:
    packed = np.frombuffer(subsets.to_bytes((total + 7) // 8, "little"), np.uint8)
    return np.unpackbits(packed, count=total, bitorder="little")


def _subsets_with(place: int, total: int) -> int:
    """The integer whose bit i is bit `place` of i, for each i below `total`."""
    run = 1 << place
    pattern, width = ((1 << run) - 1) << run, 2 * run
    while width < total:
        pattern |= pattern << width
        width *= 2
    return pattern
