"""Which directions do the data support?

For an edge P → U, with W the other parents of both, the graph says that U less its parents is independent of them:
GIN(a(W, P), b(W, P) + U). The reversed graph says the same with P and U exchanged. Covariances cannot tell these apart,
and on Gaussian data both pass. A direction is claimed only where the reverse is rejected and the edge itself is not.
"""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass

from engine.core.errors import and_list
from engine.core.graph import Edge, Graph
from engine.gin.base import Names
from engine.gin.sample import SampleTest
from engine.polingam.leaves import independent_columns
from engine.polingam.peeling import peel
from engine.polingam.steps import Evidence
from engine.polingam.units import Unit, a_of, members


@dataclass(frozen=True)
class Direction:
    """The two statements about one edge between units. Either is None where surrogates for it are lacking."""

    edges: frozenset[Edge]
    forward: Evidence | None
    reverse: Evidence | None

    @property
    def refuted(self) -> bool:
        return self.forward is not None and not self.forward.test.holds

    @property
    def supported(self) -> bool:
        return self.reverse is not None and not self.reverse.test.holds and not self.refuted

    @property
    def tests(self) -> tuple[Evidence, ...]:
        return tuple(evidence for evidence in (self.forward, self.reverse) if evidence)


class Checks:
    """The GIN statements that a finished graph makes, tested on the data."""

    def __init__(self, graph: Graph, test: SampleTest) -> None:
        self.graph, self._test = graph, test
        self.peeling = peel(graph)
        self._groups: list[Names] = [*((name,) for name in graph.measured), *self.peeling.children]

    def units(self) -> tuple[Unit, ...]:
        return tuple(self._unit(group, set()) for group in self.peeling.children)

    def untestable(self) -> Names:
        """The latents that no test can confirm: those short of pure children, and roots that only join two units."""
        graph, peeling = self.graph, self.peeling
        found = {
            name
            for unit, children in peeling.children.items()
            if unit in peeling.short
            or (
                len(children) == 2
                and not graph.parents(unit[0])
                and len(graph.children(unit[0])) == sum(map(len, children))
            )
            for name in unit
        }
        return tuple(name for name in graph.latents if name in found)

    def _unit(self, group: Names, avoid: set[str]) -> Unit:
        """With the most reliable surrogates outside `avoid`. A list that cannot be filled is left empty."""
        if group not in self.peeling.children:
            return Unit.measured(group[0])
        below = (self._unit(child, avoid).b for child in self.peeling.children[group] if avoid.isdisjoint(child))
        branches = iter(sorted(filter(None, below), key=lambda columns: -self._test.reliability[columns[0]]))
        lists = []
        for _ in "ba":
            columns: Names = ()
            while len(columns) < len(group) and (branch := next(branches, None)):
                columns += branch
            lists.append(columns[: len(group)] if len(columns) >= len(group) else ())
        return Unit(group, a=lists[1], b=lists[0])

    def _cover(self, names: Iterable[str]) -> list[Names]:
        """Units that together are these variables; small ones where there is a choice."""
        names, found = set(names), []
        left = set(names)
        for group in sorted(
            (g for g in self._groups if not names.isdisjoint(g)), key=lambda g: (not names >= set(g), len(g))
        ):
            if not left.isdisjoint(group):
                found.append(group)
                left.difference_update(group)
        return found

    def directions(self, touching: Iterable[Edge] | None = None) -> list[Direction]:
        """For every edge between units, or only those that hold one of these edges."""
        wanted = set(self.graph.edges if touching is None else touching)
        found = []
        for lower in self._groups:
            for upper in self._cover({parent for name in lower for parent in self.graph.parents(name)} - set(lower)):
                edges = frozenset(wanted.intersection(itertools.product(upper, lower)))
                if edges:
                    found.append(self._direction(upper, lower, edges))
        return found

    def _direction(self, upper: Names, lower: Names, edges: frozenset[Edge]) -> Direction:
        both = {*upper, *lower}
        above = {parent for name in both for parent in self.graph.parents(name)} - both
        avoid = self.graph.ancestors(both)
        cause, effect, *rest = (self._unit(group, avoid) for group in (upper, lower, *self._cover(above)))
        return Direction(edges, self._statement(cause, effect, rest), self._statement(effect, cause, rest))

    def _statement(self, cause: Unit, effect: Unit, rest: list[Unit]) -> Evidence | None:
        parents = [*rest, cause]
        if not cause.a or not all(unit.b for unit in (*parents, effect)) or any(map(effect.overlaps, parents)):
            return None
        z = a_of(parents)
        y = tuple(dict.fromkeys((*independent_columns(self._test, z, parents), effect.b[0])))
        named = and_list(members(parents))
        return Evidence(f"{effect.label}, with {named} taken out, is independent of {named}", self._test(z, y))

    def root_pairs(self) -> list[Evidence]:
        """That each root is independent of the roots after it."""
        roots = [self._unit(g, set()) for g in self._groups if not any(map(self.graph.parents, g))]
        found = []
        for i, root in enumerate(roots):
            if root.b and (z := a_of(other for other in roots[i + 1 :] if not other.overlaps(root))):
                found.append(Evidence(f"{root.label} is independent of the other roots", self._test(z, root.b[:1])))
        return found
