"""Which sets of nodes identify the total effect of a cause on an outcome, when they are adjusted for?

By the adjustment criterion (Shpitser, VanderWeele and Robins 2010), a set serves just when two things hold.

1. It has no node that lies on a causal path from the cause to the outcome, and no descendant of such a node.
2. It d-separates the two in the *proper back-door graph*, which lacks the first edge of each causal path.
"""

import warnings
from collections.abc import Iterable, Iterator

from engine.auxiliary.ball import Names, d_separated, node_names, require_apart
from engine.core.errors import InputError
from engine.core.graph import Edge, Graph
from engine.effects.separators import Separators

MOST_SETS = 1000
"""Each further confounder with two places to block it doubles the number of minimal sets."""


def require_ends(graph: Graph, cause: str, outcome: str) -> Edge:
    graph.require([cause, outcome])
    if cause == outcome:
        raise InputError(f"'{cause}' is both the cause and the outcome. Choose two different nodes.")
    return cause, outcome


class BackDoor:
    """The criterion for one cause and one outcome. Whatever is `given` counts as a part of every set."""

    def __init__(self, graph: Graph, cause: str, outcome: str, given: Names = ()) -> None:
        require_ends(graph, cause, outcome)
        self.graph, self.cause, self.outcome, self.given = graph, cause, outcome, node_names(graph, given)
        require_apart([cause], [outcome], self.given)
        self.model = model = graph.expanded()
        self.causal = (model.descendants([cause]) & model.ancestors([outcome])) - {cause}
        """The nodes on causal paths, with the outcome. Empty if the cause has no path to it."""
        self.forbidden = model.descendants(self.causal)
        self.cut = model.replace(edges=[(a, b) for a, b in model.edges if a != cause or b not in self.causal])

    def _separators(self, end: str, also: Iterable[str] = ()) -> Separators | None:
        """Between `end` and the outcome. The latents in `also` count as measured."""
        usable = {*self.model.measured, *also} - self.forbidden - {self.cause}
        fair = self.forbidden.isdisjoint(self.given)
        return Separators(self.cut, end, self.outcome, usable, self.given) if fair else None

    def minimal(self, most: int) -> list[frozenset[str]]:
        """As `Separators.minimal`."""
        return found.minimal(most) if (found := self._separators(self.cause)) else []

    def efficient(self, also: Iterable[str] = ()) -> frozenset[str] | None:
        """The set that explains most of the outcome and least of the cause, so that its estimate has the least
        variance.

        Without latents it holds the parents of the causal paths' nodes (Henckel, Perković and Maathuis 2022). With them
        it is the best among the ancestors of the two (Smucler, Sapienza and Rotnitzky 2022).
        """
        return found.around_b() if (found := self._separators(self.cause, also)) else None

    def instruments(self) -> Iterator[tuple[str, frozenset[str]]]:
        """Each node that is related to the cause, and to the outcome only through it, with the set that makes it so."""
        for name in self.graph.measured if self.causal else ():
            if name not in {self.cause, *self.forbidden, *self.given} and (found := self._separators(name)):
                held = found.next_to_b()
                if held is not None and not d_separated(self.cut, name, self.cause, {*held, *self.given}):
                    yield name, held

    def to_measure(self) -> list[frozenset[str]]:
        """Sets of latents of `model`, any of which would make adjustment possible if it were measured."""
        needed = (self.efficient(self.model.latents) or frozenset()).intersection(self.model.latents)
        if not needed or self.efficient() is not None:
            return []
        if singly := [frozenset([name]) for name in self.model.latents if self.efficient([name]) is not None]:
            return singly
        for name in sorted(needed):
            needed = needed if self.efficient(needed - {name}) is None else needed - {name}
        return [needed]


def adjustment_sets(
    graph: Graph, cause: str, outcome: str, *, given: Names = (), most: int = MOST_SETS
) -> list[frozenset[str]]:
    """The minimal sets of measured nodes that identify the total effect of `cause` on `outcome`, the smallest first.

    The list is empty if no set serves, and holds the empty set if none is needed. Each set serves together with the
    nodes that are `given`. Of more than `most` sets, that many are listed, with a warning.

    >>> adjustment_sets(Graph(edges=[("z", "x"), ("z", "y"), ("x", "y")]), "x", "y")
    [frozenset({'z'})]
    """
    if not isinstance(graph, Graph):
        raise InputError(
            "adjustment_sets needs a graph. For a search's result, use effect, which trusts no absent link."
        )
    found = BackDoor(graph, cause, outcome, given).minimal(most)
    if len(found) > most:
        warnings.warn(f"There are more than {most:,} minimal sets. Raise `most` to list more of them.", stacklevel=2)
    return found[:most]
