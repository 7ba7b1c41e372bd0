"""The groups into which the unobserved sources fall, given a choice of auxiliaries.

Groups are the connected components of "d-connected given the choice". One pass finds them all (Lauritzen's moral
graph): keep the unobserved sources, the choice and their ancestors; join each *family*, a node with its parents;
remove the choice; and see which unobserved sources still hang together.
"""

from collections.abc import Iterable, Sequence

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
    """One graph, prepared for many choices. A set of nodes is an integer with one bit a node."""

    def __init__(self, graph: Graph) -> None:
        self.model = graph.expanded()
        self.sources = tuple(sorted(graph.latents))
        self._bit = {name: 1 << place for place, name in enumerate(self.model.nodes)}
        self._family = {name: self._bits((name, *self.model.parents(name))) for name in self.model.nodes}

    def _bits(self, names: Iterable[str]) -> int:
        return sum(self._bit[name] for name in set(names))

    def groups(self, given: Sequence[str]) -> Groups:
        free = ~self._bits(given)
        pieces: list[int] = []
        for name in self.model.ancestors((*self.sources, *given)):
            if joined := self._family[name] & free:
                apart = [piece for piece in pieces if not piece & joined]
                pieces = [*apart, joined | sum(piece for piece in pieces if piece & joined)]
        found = (tuple(name for name in self.sources if piece & self._bit[name]) for piece in pieces)
        return tuple(sorted(filter(None, found)))

    def count_all(self, options: Sequence[str], always: Sequence[str] = ()) -> NDArray[np.int32]:
        """The number of groups given `always` and each subset of `options`. In a subset's index, the first option
        is the highest bit.

        All subsets are worked at once: a fact such as "this node is given" is an integer with one bit a subset.
        """
        model, total = self.model, 1 << len(options)
        everywhere = (1 << total) - 1
        given = dict.fromkeys(model.nodes, 0) | dict.fromkeys(always, everywhere)
        given |= {name: _subsets_with(place, total) for place, name in enumerate(reversed(options))}
        free = {name: everywhere ^ bits if bits else everywhere for name, bits in given.items()}
        kept = given | dict.fromkeys(self.sources, everywhere)
        for name in reversed(model.order):
            for child in model.children(name):
                kept[name] |= kept[child]

        counts = np.zeros(total, np.int32)
        reached = dict.fromkeys(model.nodes, 0)
        for source in self.sources:
            # The source starts a new group in just those subsets where no earlier source has reached it.
            if new := everywhere ^ reached[source]:
                packed = np.frombuffer(new.to_bytes((total + 7) // 8, "little"), np.uint8)
                counts += np.unpackbits(packed, count=total, bitorder="little")
                reached[source] = everywhere
                self._spread(source, reached, kept, free)
        return counts

    def _spread(self, source: str, reached: dict[str, int], kept: dict[str, int], free: dict[str, int]) -> None:
        """Grow `reached` from `source` through the kept families, until nothing changes."""
        waiting = dict.fromkeys((source, *self.model.children(source)))
        while waiting:
            head = next(iter(waiting))
            del waiting[head]
            family = (head, *self.model.parents(head))
            touched = 0
            for member in family:
                touched |= reached[member]
            touched &= kept[head]
            for member in family:
                if (grown := reached[member] | touched & free[member]) != reached[member]:
                    reached[member] = grown
                    waiting |= {other: None for other in (member, *self.model.children(member)) if other != head}


def _subsets_with(place: int, total: int) -> int:
    """The integer whose bit i is bit `place` of i, for each i below `total`."""
    run = 1 << place
    pattern, width = ((1 << run) - 1) << run, 2 * run
    while width < total:
        pattern |= pattern << width
        width *= 2
    return pattern
