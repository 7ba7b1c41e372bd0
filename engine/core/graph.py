"""The graph that every part of the engine shares: a DAG of measured and latent nodes.

A two-headed edge `a <-> b` says that something unnamed drives both. It is stored as drawn, because model fitting
reads it as one covariance. Simulation, the oracle and d-separation use `Graph.expanded`, where it is a hidden parent.
"""

import importlib
import itertools
import math
import numbers
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Any, Literal, get_args

import networkx as nx

from engine.core.errors import InputError, and_list, counted, quoted
from engine.core.shown import Picture, Shown

Edge = tuple[str, str]
Point = tuple[float, float]
Mark = Literal["exposure", "outcome", "adjusted", "selected"]
"""A node's part in a question about an effect, in DAGitty's words. Rows were chosen by their `selected` value."""


def fresh_names(prefix: str, taken: Container[str]) -> Iterator[str]:
    """Yield prefix1, prefix2, ..., skipping the names in `taken`."""
    return (name for number in itertools.count(1) if (name := f"{prefix}{number}") not in taken)


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Graph(Shown):
    """An immutable DAG. Nodes that only edges or `latents` mention are added after `nodes`.

    Two graphs are equal when their nodes, latents and edges are; order, positions, marks and weights do not count.
    Positions have x to the right and y downwards, in any unit. A weight is the coefficient of an edge's tail in the
    equation of its head, for data that are drawn from the graph. Any of the directed edges may have one.

    >>> graph = Graph(edges=[("L", "a"), ("L", "b")], latents=["L"])
    >>> graph.measured, graph.children("L")
    (('a', 'b'), ('a', 'b'))
    """

    nodes: tuple[str, ...]
    edges: tuple[Edge, ...]
    latents: tuple[str, ...]
    bidirected: tuple[Edge, ...]
    positions: Mapping[str, Point]
    marks: Mapping[str, Mark]
    weights: Mapping[Edge, float]

    def __init__(
        self,
        nodes: Iterable[str] = (),
        edges: Iterable[Edge] = (),
        *,
        latents: Iterable[str] = (),
        bidirected: Iterable[Edge] = (),
        positions: Mapping[str, Point] | None = None,
        marks: Mapping[str, Mark] | None = None,
        weights: Mapping[Edge, float] | Iterable[tuple[str, str, float]] | None = None,
    ) -> None:
        arrows = tuple(dict.fromkeys((tail, head) for tail, head in edges))
        pairs = [(a, b) for a, b in bidirected]
        hidden = dict.fromkeys(latents)
        names = dict.fromkeys(itertools.chain(nodes, hidden, *arrows, *pairs))
        for name in names:
            if not isinstance(name, str) or not name.strip():
                raise InputError(f"A node is named {name!r}. Give every node a name made of text.")
        for a, b in (*arrows, *pairs):
            if a == b:
                raise InputError(f"'{a}' has an edge to itself. Remove that edge.")
        places = {name: (float(x), float(y)) for name, (x, y) in (positions or {}).items() if name in names}
        if lost := [name for name, point in places.items() if not all(map(math.isfinite, point))]:
            raise InputError(f"The position of {quoted(lost)} is not a pair of finite numbers. Correct or remove it.")
        if odd := set((marks or {}).values()).difference(get_args(Mark)):
            raise InputError(f"A node cannot be marked as {quoted(odd)}. Choose among {quoted(get_args(Mark))}.")
        self.__dict__.update(
            nodes=tuple(names),
            edges=arrows,
            latents=tuple(name for name in names if name in hidden),
            bidirected=tuple(dict.fromkeys((min(pair), max(pair)) for pair in pairs)),
            positions=places,
            marks={name: mark for name, mark in (marks or {}).items() if name in names},
            weights=_checked_weights(weights, arrows),
        )
        try:
            self.order  # noqa: B018
        except CycleError as error:
            raise InputError(
                f"The graph has a cycle: {' → '.join(error.args[1])}. Remove one of these edges."
            ) from None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Graph) and self._structure == other._structure

    def __hash__(self) -> int:
        return hash(self._structure)

    @cached_property
    def _structure(self) -> tuple[frozenset[object], ...]:
        return frozenset(self.nodes), frozenset(self.latents), frozenset(self.edges), frozenset(self.bidirected)

    @cached_property
    def _parents(self) -> dict[str, tuple[str, ...]]:
        return self._neighbours((head, tail) for tail, head in self.edges)

    @cached_property
    def _children(self) -> dict[str, tuple[str, ...]]:
        return self._neighbours(self.edges)

    def _neighbours(self, pairs: Iterable[Edge]) -> dict[str, tuple[str, ...]]:
        found: dict[str, list[str]] = {name: [] for name in self.nodes}
        for name, neighbour in pairs:
            found[name].append(neighbour)
        return {name: tuple(neighbours) for name, neighbours in found.items()}

    @cached_property
    def measured(self) -> tuple[str, ...]:
        """The nodes that are not latent."""
        hidden = set(self.latents)
        return tuple(name for name in self.nodes if name not in hidden)

    @cached_property
    def order(self) -> tuple[str, ...]:
        """The nodes, each after all of its parents."""
        sorter = TopologicalSorter[str](dict.fromkeys(self.nodes, ()))
        for tail, head in self.edges:
            sorter.add(head, tail)
        return tuple(sorter.static_order())

    def marked(self, mark: Mark) -> tuple[str, ...]:
        return tuple(name for name in self.nodes if self.marks.get(name) == mark)

    def bare(self) -> "Graph":
        """A copy without positions and marks, for work that depends on neither. It keeps the weights."""
        return self.replace(positions={}, marks={})

    def same_model(self, other: "Graph | None") -> bool:
        """Equal, and with the same weights, so that both give the same data."""
        return other is not None and (self, self.weights) == (other, other.weights)

    def identical(self, other: "Graph | None") -> bool:
        """Equal, and with the same positions, marks and weights."""
        alike = other is not None and (self.positions, self.marks) == (other.positions, other.marks)
        return alike and self.same_model(other)

    def parents(self, name: str) -> tuple[str, ...]:
        return self._parents[name]

    def children(self, name: str) -> tuple[str, ...]:
        return self._children[name]

    def ancestors(self, names: Iterable[str]) -> set[str]:
        """These nodes and all that have a directed path to one of them."""
        return _reach(names, self._parents)

    def descendants(self, names: Iterable[str]) -> set[str]:
        """These nodes and all that one of them has a directed path to."""
        return _reach(names, self._children)

    def require(self, names: Iterable[str]) -> None:
        """Raise `InputError` unless every name is a node."""
        if unknown := [name for name in names if name not in self._parents]:
            raise InputError(f"The graph has no node {quoted(unknown)}. Its nodes are {quoted(self.nodes, 20)}.")

    def replace(self, **changes: Any) -> "Graph":
        """A copy with other `nodes`, `edges`, `latents`, `bidirected`, `positions`, `marks` or `weights`."""
        return Graph(**(self.to_dict() | changes))

    def renamed(self, names: Mapping[str, str]) -> "Graph":
        """A copy in which each key of `names` is called by its value."""
        new = {name: names.get(name, name) for name in self.nodes}
        if len(set(new.values())) < len(new):
            clashes = sorted({name for name in names.values() if list(new.values()).count(name) > 1})
            raise InputError(f"Two nodes would be named {quoted(clashes)}. Choose another name.")
        return Graph(
            new.values(),
            [(new[a], new[b]) for a, b in self.edges],
            latents=[new[name] for name in self.latents],
            bidirected=[(new[a], new[b]) for a, b in self.bidirected],
            positions={new[name]: point for name, point in self.positions.items()},
            marks={new[name]: mark for name, mark in self.marks.items()},
            weights={(new[a], new[b]): weight for (a, b), weight in self.weights.items()},
        )

    def without(self, names: Iterable[str]) -> "Graph":
        """A copy without these nodes and their edges."""
        gone = set(names)
        return Graph(
            [name for name in self.nodes if name not in gone],
            [edge for edge in self.edges if gone.isdisjoint(edge)],
            latents=[name for name in self.latents if name not in gone],
            bidirected=[pair for pair in self.bidirected if gone.isdisjoint(pair)],
            positions=self.positions,
            marks=self.marks,
            weights=self.weights,
        )

    def expanded(self) -> "Graph":
        """The same model with a new latent parent (U1, U2, ...) in place of each two-headed edge."""
        if not self.bidirected:
            return self
        hidden = dict(zip(fresh_names("U", self._parents), self.bidirected, strict=False))
        return self.replace(
            edges=[*self.edges, *((parent, child) for parent, pair in hidden.items() for child in pair)],
            latents=[*self.latents, *hidden],
            bidirected=(),
        )

    def figure(self) -> Picture:
        # Pictures are built on graphs, so they load only when one is asked for.
        formats = importlib.import_module("engine.formats")
        drawn: Picture = formats.Figure.of(formats.Panel.of_result(self))
        return drawn

    def _summary(self) -> str:
        links = [*map(" → ".join, self.edges), *map(" ↔ ".join, self.bidirected)]
        return f"{self.census}: {and_list(links, 6)}" if links else self.census

    @property
    def census(self) -> str:
        """How many nodes and links it has, in words."""
        links = counted(len(self.edges) + len(self.bidirected), "link")
        return f"{counted(len(self.measured), 'measured node')}, {counted(len(self.latents), 'latent')} and {links}"

    def to_networkx(self) -> "nx.DiGraph[str]":
        """The directed edges. Each node has a boolean `latent`; `.graph["bidirected"]` lists the `<->` pairs."""
        result: nx.DiGraph[str] = nx.DiGraph(bidirected=list(self.bidirected))
        hidden = set(self.latents)
        result.add_nodes_from((name, {"latent": name in hidden}) for name in self.nodes)
        result.add_edges_from(self.edges)
        return result

    def to_dict(self) -> dict[str, Any]:
        """The constructor's arguments, as JSON can hold them. Each weight is `[tail, head, weight]`."""
        optional = {"marks": dict(self.marks), "weights": [[*edge, weight] for edge, weight in self.weights.items()]}
        return {
            "nodes": list(self.nodes),
            "edges": [list(edge) for edge in self.edges],
            "latents": list(self.latents),
            "bidirected": [list(pair) for pair in self.bidirected],
            "positions": {name: list(point) for name, point in self.positions.items()},
        } | {name: part for name, part in optional.items() if part}


def _checked_weights(given: Any, edges: Iterable[Edge]) -> dict[Edge, float]:
    """The weights of these edges, in their order, from a mapping or from the rows that `to_dict` writes."""
    if given is None:
        return {}
    try:
        rows = given.items() if isinstance(given, Mapping) else [((a, b), weight) for a, b, weight in given]
        weights = dict(rows)
        if not all(isinstance(edge, tuple) and len(edge) == 2 for edge in weights):
            raise TypeError(weights)
    except (TypeError, ValueError):
        raise InputError("Weights go by an edge's tail and head. Write them as {('a', 'b'): 0.5}.") from None
    for (a, b), weight in weights.items():
        if isinstance(weight, bool) or not isinstance(weight, numbers.Real) or not _is_finite(weight):
            raise InputError(f"The weight of {a} → {b} is {weight!r:.40}, not a finite number. Correct or remove it.")
    return {edge: float(weights[edge]) for edge in edges if edge in weights}


def _is_finite(number: Any) -> bool:
    try:
        return math.isfinite(number)
    except OverflowError:
        return False


def _reach(names: Iterable[str], neighbours: Mapping[str, tuple[str, ...]]) -> set[str]:
    stack = list(names)
    seen = set(stack)
    while stack:
        for other in neighbours[stack.pop()]:
            if other not in seen:
                seen.add(other)
                stack.append(other)
    return seen
