"""What a run knows about the sources: which have a coordinate in the flow, and how their density factorises."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property

from engine.auxiliary import d_separated, partition, select_auxiliaries
from engine.core.errors import InputError, quoted
from engine.core.graph import Graph

MAX_SOURCES = 40

Parents = dict[str, list[str]]
"""In an order that puts parents first."""


@dataclass(frozen=True)
class Structure:
    """`names` are the sources that are mixed into x, and a source's place among them is its coordinate.

    `parents` holds coordinates, and `context` the observed sources outside x on which each coordinate depends.
    With `whole` they are the graph's own. Otherwise they are what Bayes-ball says of the `auxiliaries`, and no more.
    """

    graph: Graph
    auxiliaries: tuple[str, ...]
    groups: tuple[tuple[str, ...], ...]
    whole: bool
    names: tuple[str, ...]
    parents: tuple[tuple[int, ...], ...]
    context: tuple[tuple[str, ...], ...]
    order: tuple[int, ...]

    @classmethod
    def of(cls, graph: Graph, auxiliaries: Iterable[str] | None = None, outside: Collection[str] = ()) -> "Structure":
        """With no `auxiliaries` named, the whole graph, and its selection."""
        check_graph(graph)
        chosen = select_auxiliaries(graph).selected if auxiliaries is None else _checked_choice(graph, auxiliaries)
        groups = partition(graph, chosen)
        parents = _of_graph(graph, outside) if auxiliaries is None else _of_choice(graph, chosen, groups, outside)
        names = tuple(name for name in graph.nodes if name not in outside)
        return cls(
            graph,
            tuple(sorted(chosen)),
            groups,
            auxiliaries is None,
            names,
            tuple(tuple(place for place, other in enumerate(names) if other in parents[name]) for name in names),
            tuple(tuple(other for other in parents[name] if other in outside) for name in names),
            tuple(names.index(name) for name in parents if name in names),
        )

    @property
    def size(self) -> int:
        return len(self.names)

    @cached_property
    def hidden(self) -> list[int]:
        return self.places(self.graph.latents)

    @cached_property
    def observed(self) -> list[int]:
        return self.places(self.graph.measured)

    @cached_property
    def upstream(self) -> list[int]:
        """The observed sources that depend on no hidden one."""
        found: list[int] = []
        for node in self.order:
            if node in self.observed and all(parent in found for parent in self.parents[node]):
                found.append(node)
        return found

    @property
    def outside(self) -> list[str]:
        """The observed sources outside x on which some coordinate depends."""
        return [name for name in self.graph.measured if any(name in names for names in self.context)]

    def movers(self, node: int) -> list[int]:
        """The parents on which a source's variance may depend: the observed ones or, for a chosen set, only the
        auxiliaries.
        """
        able = self.observed if self.whole else self.places(self.auxiliaries)
        return [parent for parent in self.parents[node] if parent in able]

    def places(self, names: Collection[str]) -> list[int]:
        """The coordinates of those of these sources that have one, in rising order."""
        return [place for place, name in enumerate(self.names) if name in names]


def check_graph(graph: Graph) -> None:
    """Raise `InputError` unless the graph has both kinds of source, and not too many."""
    if not isinstance(graph, Graph):
        raise InputError(f"The graph is a {type(graph).__name__}. Pass a Graph, such as engine.read_graph returns.")
    if not graph.latents:
        raise InputError("The graph has no hidden source, so there is nothing to recover. Mark some nodes as latent.")
    if not graph.measured:
        raise InputError("The graph has no observed source to serve as an auxiliary. Mark a node as observed.")
    if len(graph.nodes) > MAX_SOURCES:
        raise InputError(f"The graph has {len(graph.nodes)} sources. Train on a graph of at most {MAX_SOURCES}.")


def _checked_choice(graph: Graph, auxiliaries: Iterable[str]) -> tuple[str, ...]:
    chosen = (auxiliaries,) if isinstance(auxiliaries, str) else tuple(dict.fromkeys(auxiliaries))
    graph.require(chosen)
    if hidden := [name for name in chosen if name in graph.latents]:
        raise InputError(f"A hidden source cannot be an auxiliary: {quoted(hidden)}. Use {quoted(graph.measured)}.")
    if not chosen:
        raise InputError(f"No auxiliary was chosen. Choose at least one of {quoted(graph.measured)}.")
    return chosen


def _of_choice(
    graph: Graph, chosen: Collection[str], groups: Iterable[Collection[str]], outside: Collection[str]
) -> Parents:
    """The structure for a set of auxiliaries: given the set its groups are independent, and anything else may be
    dependent.

    No edge of the graph is used. The other observed sources come last, and those outside x are left out.
    """
    given = sorted((name for name in graph.nodes if name in chosen), key=lambda name: name not in outside)
    parents = {name: given[:place] for place, name in enumerate(given)}
    for name in graph.latents:
        group = next(group for group in groups if name in group)
        parents[name] = [*given, *(other for other in parents if other in group)]
    for name in graph.measured:
        if name not in chosen and name not in outside:
            parents[name] = list(parents)
    return parents


def _of_graph(graph: Graph, outside: Collection[str]) -> Parents:
    """For each source, the earlier ones on which it depends given all other earlier ones. In a plain graph, those are
    its parents.

    Sources outside x come first, as they are given. Those that cause nothing in x are left out, as conditioning on them
    would only make their parents dependent.
    """
    causes = graph.ancestors(name for name in graph.nodes if name not in outside)
    order = sorted((name for name in graph.order if name in causes), key=lambda name: name not in outside)
    return {
        name: [one for one in order[:place] if not d_separated(graph, name, one, {*order[:place]} - {one})]
        for place, name in enumerate(order)
    }
