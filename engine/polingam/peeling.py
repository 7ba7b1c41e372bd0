"""Can PO-LiNGAM identify a graph? The peeling rule answers from the graph alone (Appendix B).

Measured variables start known. Repeat: remove a known, childless variable whose parents are all known; or mark a set
of k parents known when its known, childless children, with exactly those parents, split into two groups of at least
k variables. Condition (a) holds when the graph empties. Condition (b) asks that where two units overlap, the parts
that they do not share have no influence on each other.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

from engine.core.errors import and_list
from engine.core.graph import Graph
from engine.gin.base import Names
from engine.polingam.units import natural, splits_in_two

Node = TypeVar("Node", str, int)


@dataclass(frozen=True)
class Peeling(Generic[Node]):
    children: dict[tuple[Node, ...], tuple[tuple[Node, ...], ...]]
    """Each latent unit, lowest first, with the child units that reveal it."""
    short: tuple[tuple[Node, ...], ...]
    """The units whose pure children are too few. Peeling goes on above them as if they had been found."""


@dataclass(frozen=True)
class Shortage:
    latents: Names
    missing: int
    """How many more pure measured children they need."""


@dataclass(frozen=True)
class Identifiability:
    peels: bool
    """Does condition (a) hold?"""
    shortages: tuple[Shortage, ...]
    problems: tuple[str, ...]
    """One plain sentence for each obstacle."""

    @property
    def identifiable(self) -> bool:
        return not self.problems


def peel(graph: Graph) -> Peeling[str]:
    parents = {name: tuple(sorted(graph.parents(name), key=natural)) for name in graph.order}
    return peel_nodes(parents, graph.measured)


def peel_nodes(parents: Mapping[Node, tuple[Node, ...]], measured: Iterable[Node]) -> Peeling[Node]:
    """`parents` lists the nodes in causal order, each with its sorted parents."""
    children: dict[Node, set[Node]] = {node: set() for node in parents}
    for node, above in parents.items():
        for parent in above:
            children[parent].add(node)
    unit_of: dict[Node, tuple[Node, ...]] = {node: (node,) for node in measured}
    left = dict.fromkeys(reversed(list(parents)))
    found, short = {}, []
    while left:
        pure: dict[tuple[Node, ...], dict[tuple[Node, ...], None]] = defaultdict(dict)
        for node in list(left):
            if node in unit_of and left.keys().isdisjoint(children[node]):
                if all(parent in unit_of for parent in parents[node]):
                    del left[node]
                elif all(parents[other] == parents[node] for other in unit_of[node]):
                    pure[parents[node]][unit_of[node]] = None
        ready = [unit for unit, below in pure.items() if splits_in_two(map(len, below), len(unit))]
        if not ready and (unknown := [node for node in left if node not in unit_of]):
            twins = {node for node in unknown if children[node] and children[node] == children[unknown[0]]}
            ready = [tuple(node for node in parents if node in twins)] if twins else [(unknown[0],)]
            ready = [next((unit for unit in pure if set(unit) == twins), ready[0])]
            short += ready
        # Smaller units first: a larger set of parents may be only their union.
        for unit in (unit for unit in ready if len(unit) == min(map(len, ready))):
            found[unit] = tuple(reversed(pure[unit]))
            for node in unit:
                unit_of.setdefault(node, unit)
    return Peeling(found, tuple(short))


def identifiability(graph: Graph) -> Identifiability:
    """Apply the peeling rule. It is quick, but where units overlap only the exact oracle can decide."""
    model = graph.expanded()
    peeling = peel(model)
    problems = []
    shortages = []
    for unit in peeling.short:
        children = peeling.children[unit]
        if not set(unit).issubset(graph.latents):
            problems.append(
                f"{' ↔ '.join(model.children(unit[0]))} stands for a hidden cause, and those two are not both its "
                "pure children (condition a)."
            )
            continue
        sizes = [len(child) for child in children]
        missing = next(n for n in itertools.count(1) if splits_in_two([*sizes, *[1] * n], len(unit)))
        shortages.append(Shortage(unit, missing))
        names = [name for child in children for name in child]
        has = f"only {and_list(names)} as {'a pure child' if len(names) == 1 else 'pure children'}"
        problems.append(
            f"{and_list(unit)} {'has' if len(unit) == 1 else 'have'} {has if names else 'no pure child'} and "
            f"{'needs' if len(unit) == 1 else 'need'} {missing}{' more' * bool(names)} (condition a)."
        )
    alone = {unit[0] for unit in peeling.children if len(unit) == 1} | set(graph.measured)
    units = [unit for unit in peeling.children if not alone.issuperset(unit)]
    for unit in units:
        problems += [
            f"{a} → {b} lies inside one atomic unit, where no test can see it."
            for a, b in graph.edges
            if a in unit and b in unit
        ]
    for first, second in itertools.permutations(units, 2):
        if set(first) & set(second):
            problems += [
                f"{a} influences {b}, though their units {{{', '.join(first)}}} and {{{', '.join(second)}}} overlap "
                "(condition b)."
                for a in first
                for b in second
                if a not in second and b not in first and b in graph.descendants([a])
            ]
    return Identifiability(not peeling.short, tuple(shortages), tuple(problems))
