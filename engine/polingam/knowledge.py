"""What the user knows before looking at the data."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from engine.errors import InputError, and_list, quoted
from engine.graph import Edge, Graph


@dataclass(frozen=True)
class Knowledge:
    indicators_only: bool = False
    """No column causes anything."""
    forbidden: frozenset[Edge] = frozenset()
    required: frozenset[Edge] = frozenset()

    @classmethod
    def checked(
        cls,
        columns: Sequence[str],
        indicators_only: bool,
        forbidden: Iterable[Edge],
        required: Iterable[Edge],
        max_parents: int,
    ) -> "Knowledge":
        """Refuse knowledge that names no column, or that no graph could obey."""
        known = cls(
            bool(indicators_only), _edges("forbidden", forbidden, columns), _edges("required", required, columns)
        )
        if both := known.forbidden & known.required:
            raise InputError(f"{arrows(both)} is both required and forbidden. Take it off one of the lists.")
        if known.indicators_only and known.required:
            raise InputError(
                f"{arrows(known.required)} is required, but indicators_only says that no column causes anything. "
                "Give up one of the two."
            )
        try:
            graph = Graph(edges=sorted(known.required))
        except InputError as error:
            raise InputError(f"The required edges conflict. {error}") from None
        if crowded := [name for name in graph.nodes if len(graph.parents(name)) > max_parents]:
            raise InputError(f"More edges into {quoted(crowded)} are required than max_parents allows. Raise it.")
        return known

    def conflicts(self, graph: Graph) -> list[str]:
        """How `graph` disobeys, in phrases."""
        edges, measured = set(graph.edges), set(graph.measured)
        causal = {edge for edge in edges if edge[0] in measured and self.indicators_only}
        faults = [
            (causal, "it has {}, against indicators_only"),
            (edges & self.forbidden, "it has the forbidden {}"),
            (self.required - edges, "it lacks the required {}"),
        ]
        return [phrase.format(arrows(found)) for found, phrase in faults if found]

    def directs(self, edge: Edge, graph: Graph) -> bool:
        """Does this knowledge rule out the edge's reverse?"""
        return (
            edge in self.required
            or edge[::-1] in self.forbidden
            or (self.indicators_only and edge[1] in graph.measured)
        )


def arrows(edges: Iterable[Edge], most: int = 6) -> str:
    """Name edges in a sentence."""
    names = [f"{a} → {b}" for a, b in sorted(edges)]
    return and_list(names if len(names) <= most else [*names[: most - 1], f"{len(names) - most + 1} more"])


def _edges(kind: str, pairs: Iterable[Edge], columns: Sequence[str]) -> frozenset[Edge]:
    edges = set()
    for pair in pairs or ():
        if not isinstance(pair, tuple | list) or len(pair) != 2 or pair[0] == pair[1]:
            raise InputError(f"The {kind} edge {pair!r} is not a (cause, effect) pair of two different columns.")
        edge = str(pair[0]), str(pair[1])
        if unknown := [name for name in edge if name not in columns]:
            raise InputError(
                f"The {kind} edge {arrows([edge])} names {quoted(unknown)}, which is not a column. "
                f"The columns are {quoted(columns, 20)}."
            )
        edges.add(edge)
    return frozenset(edges)
