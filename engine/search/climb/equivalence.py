"""The directions that correlations alone determine (Verma and Pearl 1990; Meek 1995).

Two DAGs imply the same covariances when they have the same links and the same colliders: a → c ← b with no link between
a and b. So a collider's arrows are compelled, and so is any arrow whose reverse would make a new collider or a cycle.
"""

import itertools
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import Generic, TypeVar

Node = TypeVar("Node", bound=Hashable)


class Pattern(Generic[Node]):
    """The links of a DAG. Its edges should come in causal order."""

    def __init__(self, edges: Sequence[tuple[Node, Node]]) -> None:
        self._edges = edges
        self._near: dict[Node, set[Node]] = defaultdict(set)
        parents: dict[Node, list[Node]] = defaultdict(list)
        for a, b in edges:
            self._near[a].add(b)
            self._near[b].add(a)
            parents[b].append(a)
        self.colliders = [
            (a, child, b)
            for child, above in parents.items()
            for a, b in itertools.combinations(above, 2)
            if b not in self._near[a]
        ]
        self.compelled = self.implied((tail, child) for a, child, b in self.colliders for tail in (a, b))

    def implied(self, arrows: Iterable[tuple[Node, Node]]) -> set[tuple[Node, Node]]:
        """These arrows, and all that Meek's four rules derive from them."""
        return self._completed(arrows, self._edges)

    def _completed(
        self, arrows: Iterable[tuple[Node, Node]], edges: Sequence[tuple[Node, Node]], whole: bool = False
    ) -> set[tuple[Node, Node]]:
        """Apply the rules to these edges. To make a `whole` DAG, an edge that they leave open keeps its direction."""
        known = set(arrows)
        into: dict[Node, set[Node]] = defaultdict(set)
        for a, b in known:
            into[b].add(a)
        while edges := [(a, b) for a, b in edges if a not in into[b] and b not in into[a]]:
            before = len(known)
            for edge in edges:
                for a, b in (edge, edge[::-1]):
                    if (into[a] or into[b]) and self._forced(a, b, into):
                        known.add((a, b))
                        into[b].add(a)
                        break
            if len(known) == before:
                if not whole:
                    break
                known.add(edges[0])
                into[edges[0][1]].add(edges[0][0])
        return known

    def _forced(self, a: Node, b: Node, into: dict[Node, set[Node]]) -> bool:
        near = self._near
        if not into[a] <= near[b] or any(a in into[middle] for middle in into[b]):
            return True
        beside = into[b] & near[a]
        return any(
            any(d not in near[c] and d not in into[a] for d in beside - {c})
            or any(d in near[a] and d not in near[b] for d in into[c])
            for c in beside
        )

    def preferring(
        self, fixed: Iterable[tuple[Node, Node]], wishes: Sequence[tuple[Node, Node]]
    ) -> set[tuple[Node, Node]]:
        """An equivalent DAG with the `fixed` arrows. Its other links follow the `wishes` in turn, if they can."""
        return self._completed({*self.compelled, *fixed}, wishes, whole=True)

    def turned(self, edge: tuple[Node, Node]) -> set[tuple[Node, Node]]:
        """An equivalent DAG in which `edge`, which is not compelled, is reversed, along with few others."""
        return self.preferring([edge[::-1]], self._edges)
