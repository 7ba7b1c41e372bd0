"""What a search and the user have settled of the order of the variables, and the answers that this leaves open.

If no absent link is trusted, the order is all that matters. The effect is the slope of the outcome on the cause, given
whatever comes before the cause, and it is zero if the outcome is among those.
"""

import itertools
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from functools import cache

import networkx as nx

from engine.core.errors import InputError
from engine.core.graph import Edge, Graph
from engine.polingam.steps import Discovery

Names = frozenset[str]

_MOST_TRIED = 40
"""Only so many variables of open order are moved one at a time: those that shift the answer most."""
_WORTH_ASKING = 0.03
"""The least share of the spread among the answers that a question must be expected to remove."""


class Order:
    """A partial order. It never changes."""

    def __init__(self, pairs: "nx.DiGraph[Hashable]") -> None:
        self._pairs = pairs

    @classmethod
    def settled(cls, found: Discovery, before: Iterable[Edge]) -> "Order":
        """The order from the tiers, the user's answers, and then the search's arrows where they contradict neither."""
        pairs: nx.DiGraph[Hashable] = nx.DiGraph()
        pairs.add_nodes_from(found.graph.nodes)
        for moment, (earlier, later) in enumerate(itertools.pairwise(found.tiers)):
            pairs.add_edges_from([*((name, moment) for name in earlier), *((moment, name) for name in later)])
        order = cls(pairs)
        for pair in before:
            if isinstance(pair, str) or len(pair) != 2:
                raise InputError(f"{pair!r} in `before` is not an (earlier, later) pair of names.")
            found.graph.require(pair)
            if order.precedes(pair[1], pair[0]):
                raise InputError(f"'{pair[0]}' cannot come before '{pair[1]}', given the rest of the time order.")
            order = order.adding([pair])
        return order.adding(edge for edge in surest(found) if edge not in found.undetermined)

    def adding(self, pairs: Iterable[Edge]) -> "Order":
        """With each of these in turn, unless it contradicts what is there."""
        more = self._pairs.copy()
        for a, b in pairs:
            if not nx.has_path(more, b, a):
                more.add_edge(a, b)
        return Order(more)

    def precedes(self, a: str, b: str) -> bool:
        return nx.has_path(self._pairs, a, b)

    def up_to(self, name: str) -> set[Hashable]:
        return {name, *nx.ancestors(self._pairs, name)}

    def onward(self, name: str) -> set[Hashable]:
        return {name, *nx.descendants(self._pairs, name)}

    def turned(self, graph: Graph) -> Graph:
        """With the edges reversed that go against this order.

        Between two latents, a two-headed edge only says that the search found no direction. It gets one too.
        """
        pairs = [pair for pair in graph.bidirected if set(pair) <= set(graph.latents)]
        whole = self.adding(edges := [*graph.edges, *pairs])._pairs
        return graph.replace(
            edges=[edge if whole.has_edge(*edge) else edge[::-1] for edge in edges],
            bidirected=[pair for pair in graph.bidirected if pair not in pairs],
        )


def surest(found: Discovery, least: float = 0.0) -> list[Edge]:
    """The edges whose direction has at least this probability, the surest first. The phases give all theirs."""
    sure = {edge: one.direction if (one := found.beliefs.get(edge)) else 1.0 for edge in found.graph.edges}
    return sorted((edge for edge in sure if sure[edge] >= least), key=lambda edge: (-sure[edge], edge))


class Span:
    """The sets that could come before the cause: the `likely` one, and those with the lowest and the highest `slope`.

    These two are found by moving one variable at a time, along with all that the order ties to it.
    """

    def __init__(
        self, order: Order, cause: str, names: Collection[str], likely: Names, slope: Callable[[Names], float]
    ) -> None:
        self._order, self._cause, self._slope = order, cause, cache(slope)
        least, most = frozenset(names) & order.up_to(cause), frozenset(names) - order.onward(cause)
        self._names = most
        alone = {name: abs(self._slope(least | {name}) - self._slope(least)) for name in sorted(most - least)}
        self._tried = sorted(alone, key=lambda name: -alone[name])[:_MOST_TRIED]
        self.extremes = [self._furthest([likely, least, most], sign) for sign in (-1, 1)]

    def _moved(self, chosen: Names, name: str, earlier: bool) -> Names:
        return chosen | (self._names & self._order.up_to(name)) if earlier else chosen - self._order.onward(name)

    def _furthest(self, starts: Sequence[Names], sign: int) -> Names:
        def reach(chosen: Names) -> float:
            return sign * self._slope(chosen)

        best, last = max(starts, key=reach), None
        while best != last:
            last = best
            for name in self._tried:
                best = max(best, self._moved(best, name, name not in best), key=reach)
        return best

    def questions(self, outcome: str | None) -> tuple[Edge, ...]:
        """Questions of the form "does the first of this pair come before the second?", the most informative on average
        first.

        `outcome` is given if it may come before the cause.
        """

        def spread(sets: Iterable[Names]) -> float:
            slopes = [*map(self._slope, sets), *[0.0] * bool(outcome)]
            return max(slopes) - min(slopes)

        left = {
            (name, self._cause): sum(
                spread(self._moved(one, name, yes) for one in self.extremes) for yes in (False, True)
            )
            / 2
            for name in self._tried
        }
        if outcome:
            left[self._cause, outcome] = abs(self._slope(self.extremes[1]) - self._slope(self.extremes[0])) / 2
        enough = (1 - _WORTH_ASKING) * spread(self.extremes)
        return tuple(sorted((pair for pair in left if left[pair] < enough), key=left.__getitem__))
