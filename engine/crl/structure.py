"""What a graph and a choice of auxiliaries claim about the sources, by position in `graph.nodes`."""

from collections import defaultdict
from collections.abc import Container, Iterable
from dataclasses import dataclass

import networkx as nx

from engine.auxiliary import partition, select_auxiliaries
from engine.core.diagnostics import Diagnostic
from engine.core.errors import InputError, quoted
from engine.core.graph import Graph

MAX_SOURCES = 40


@dataclass(frozen=True)
class Structure:
    """`parents` is the factorisation that the graph-prior flow fits, and `order` puts parents first.

    For the selected auxiliaries it is the graph's own. For any other choice it is what that choice claims: the hidden
    sources are independent given the chosen ones, and nothing is said of the other observed sources.
    """

    graph: Graph
    auxiliaries: tuple[str, ...]
    groups: tuple[tuple[str, ...], ...]
    parents: tuple[tuple[int, ...], ...]
    order: tuple[int, ...]

    @classmethod
    def of(cls, graph: Graph, auxiliaries: Iterable[str] | None = None) -> "Structure":
        check_graph(graph)
        selected = select_auxiliaries(graph).selected
        chosen = selected if auxiliaries is None else _checked_choice(graph, auxiliaries)
        if set(chosen) == set(selected):
            order, parents = list(graph.order), _graph_parents(graph)
        else:
            first = [name for name in graph.order if name in chosen]
            order = [*first, *graph.latents, *(n for n in graph.order if n in graph.measured and n not in chosen)]
            parents = {name: first if name in graph.latents else order[:place] for place, name in enumerate(order)}
        at = graph.nodes.index
        return cls(
            graph,
            tuple(sorted(chosen)),
            tuple(tuple(group) for group in partition(graph, chosen)),
            tuple(tuple(sorted(map(at, parents[name]))) for name in graph.nodes),
            tuple(map(at, order)),
        )

    @property
    def size(self) -> int:
        return len(self.graph.nodes)

    @property
    def hidden(self) -> list[int]:
        return self.places(self.graph.latents)

    @property
    def observed(self) -> list[int]:
        return self.places(self.graph.measured)

    @property
    def upstream(self) -> list[int]:
        """The observed sources that no hidden source affects."""
        found: list[int] = []
        for node in self.order:
            if node in self.observed and all(parent in found for parent in self.parents[node]):
                found.append(node)
        return found

    def places(self, names: Iterable[str]) -> list[int]:
        return [self.graph.nodes.index(name) for name in names]


def undecided(graph: Graph) -> dict[str, list[str]]:
    """The hidden sources that may trade places with an observed child's noise, each with those children."""
    found: dict[str, list[str]] = {}
    for name in graph.latents:
        parents, children = set(graph.parents(name)), set(graph.children(name))
        for child in graph.children(name):
            others, feeds = children - {child}, {name, child, *graph.parents(child)}
            if (
                child in graph.measured
                and parents <= feeds
                and all(feeds <= set(graph.parents(other)) for other in others)
            ):
                found.setdefault(name, []).append(child)
    return found


def interchangeable(graph: Graph) -> list[tuple[str, ...]]:
    """The sets of hidden sources whose names training may exchange: those with the same observed descendants.

    Parents do not tell them apart, because a source that the graph gives a parent need not depend on it much.
    """
    dag, alike = graph.to_networkx(), defaultdict(list)
    for name in graph.latents:
        alike[frozenset(nx.descendants(dag, name).intersection(graph.measured))].append(name)
    return [tuple(names) for names in alike.values() if len(names) > 1]


def open_questions(graph: Graph, auxiliaries: Container[str]) -> list[Diagnostic]:
    """The commonest things that the likelihood cannot settle about a graph's hidden sources, in plain sentences."""
    found, swaps = [], undecided(graph)
    for name in graph.latents:
        children = graph.children(name)
        found += [
            Diagnostic(
                f"The data may not tell '{name}' from the noise of '{child}'. "
                f"Observing another effect of '{name}' helps.",
                "source-or-noise",
                columns=[name],
            )
            for child in swaps.get(name, ())
        ]
        found += [
            Diagnostic(
                f"The data cannot say how much of '{parent}' is in '{name}'. Regress '{parent}' out before you use it.",
                "mixed-with-parent",
                columns=[name],
            )
            for parent in graph.parents(name)
            if parent in graph.measured
            and parent not in auxiliaries
            and all(parent in graph.parents(child) for child in children)
        ]
    return found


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


def _graph_parents(graph: Graph) -> dict[str, list[str]]:
    """Each node's parents. Along `<->` edges, a node also depends on the earlier nodes it is joined to, and theirs."""
    joined: nx.Graph[str] = nx.Graph(graph.bidirected)
    joined.add_nodes_from(graph.nodes)
    parents = {}
    for place, name in enumerate(graph.order):
        district = nx.node_connected_component(joined.subgraph(graph.order[: place + 1]), name)
        parents[name] = sorted(district.union(*map(graph.parents, district)) - {name})
    return parents
