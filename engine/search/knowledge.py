"""What the user knows before looking at the data."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from engine.core.errors import InputError, arrows, quoted
from engine.core.graph import Edge, Graph
from engine.polingam.steps import Discovery, Ground


@dataclass(frozen=True)
class Knowledge:
    indicators_only: bool = False
    """No column causes anything."""
    forbidden: frozenset[Edge] = frozenset()
    required: frozenset[Edge] = frozenset()
    tier: Mapping[str, int] = field(default_factory=dict)
    """The place in time of the columns that have one. None causes an earlier one, even through other nodes."""

    @classmethod
    def checked(
        cls,
        columns: Sequence[str],
        indicators_only: bool,
        forbidden: Iterable[Edge],
        required: Iterable[Edge],
        tiers: Iterable[Iterable[str]],
        max_parents: int,
    ) -> "Knowledge":
        """Refuse knowledge that names no column, or that no graph could obey."""
        known = cls(
            bool(indicators_only),
            _edges("forbidden", forbidden, columns),
            _edges("required", required, columns),
            _tiers(tiers, columns),
        )
        if both := known.forbidden & known.required:
            raise InputError(f"{arrows(both)} is both required and forbidden. Take it off one of the lists.")
        if known.indicators_only and known.required:
            raise InputError(
                f"{arrows(known.required)} is required, but “indicators only” says that no column causes anything. "
                "Remove one of the two."
            )
        try:
            graph = Graph(columns, sorted(known.required))
        except InputError as error:
            raise InputError(f"The required edges conflict. {error}") from None
        if backwards := known.backwards(graph):
            raise InputError(f"The required edges make {arrows(backwards)}, against the tiers. Remove one of the two.")
        if crowded := [name for name in graph.nodes if len(graph.parents(name)) > max_parents]:
            raise InputError(f"More edges into {quoted(crowded)} are required than the limit on parents. Raise it.")
        return known

    @property
    def tiers(self) -> tuple[tuple[str, ...], ...]:
        places = sorted(set(self.tier.values()))
        return tuple(tuple(name for name, own in self.tier.items() if own == place) for place in places)

    def among(self, columns: Collection[str]) -> "Knowledge":
        """What it says of these columns alone."""
        forbidden, required = (
            frozenset(edge for edge in edges if edge[0] in columns and edge[1] in columns)
            for edges in (self.forbidden, self.required)
        )
        tier = {name: place for name, place in self.tier.items() if name in columns}
        return Knowledge(self.indicators_only, forbidden, required, tier)

    def conflicts(self, graph: Graph) -> list[str]:
        """How `graph` disobeys, in phrases."""
        edges, measured = set(graph.edges), set(graph.measured)
        causal = {edge for edge in edges if edge[0] in measured and self.indicators_only}
        faults = [
            (causal, "it has {}, against “indicators only”"),
            (edges & self.forbidden, "it has the forbidden {}"),
            (self.backwards(graph), "it makes {}, against the tiers"),
            (self.required - edges, "it lacks the required {}"),
        ]
        return [phrase.format(arrows(found)) for found, phrase in faults if found]

    def precedes(self, a: str, b: str) -> bool:
        return a in self.tier and b in self.tier and self.tier[a] < self.tier[b]

    def backwards(self, graph: Graph) -> set[Edge]:
        """The pairs of which the later is an ancestor of the earlier."""
        return {(a, b) for a in self.tier for b in graph.descendants([a]) if self.precedes(b, a)}

    def allows(self, edge: Edge, graph: Graph) -> bool:
        """May this edge between columns be added?"""
        return not self.conflicts(graph.replace(edges=[*graph.edges, edge]))

    def claimed(self, found: Discovery) -> Discovery:
        """With every arrow that this knowledge directs claimed on that ground."""
        graph = found.graph
        known: dict[Edge, Ground] = {edge: "knowledge" for edge in graph.edges if self.directs(edge, graph)}
        return found.grounded({**found.grounds, **known})

    def directs(self, edge: Edge, graph: Graph) -> bool:
        """Does this knowledge rule out the edge's reverse?"""
        return (
            edge in self.required
            or edge[::-1] in self.forbidden
            or self.precedes(*edge)
            or (self.indicators_only and edge[1] in graph.measured)
        )


def _tiers(groups: Iterable[Iterable[str]], columns: Sequence[str]) -> dict[str, int]:
    tier: dict[str, int] = {}
    for number, group in enumerate(groups or ()):
        if isinstance(group, str) or not isinstance(group, Iterable):
            raise InputError(f"The tier {group!r} is not a list of columns. Write tiers as [['a', 'b'], ['c']].")
        for name in map(str, group):
            if name not in columns:
                raise InputError(
                    f"The tiers name '{name}', which is not a column. The columns are {quoted(columns, 20)}."
                )
            if tier.setdefault(name, number) != number:
                raise InputError(f"'{name}' is in two tiers. Keep it in one.")
    return tier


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
