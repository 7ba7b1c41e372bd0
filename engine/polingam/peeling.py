"""Can PO-LiNGAM identify a graph? The peeling rule answers from the graph alone (Appendix B).

Measured variables start known. Repeat: remove a known, childless variable whose parents are all known; or mark a set
of k parents known when its known, childless children, with exactly those parents, split into two groups of at least
k variables. Condition (a) holds when the graph empties. Condition (b) asks that where two units overlap, the parts
that they do not share have no influence on each other.
"""

import itertools
from collections import defaultdict
from dataclasses import dataclass

from engine.errors import and_list
from engine.gin.base import Names
from engine.graph import Graph
from engine.polingam.units import natural, splits_in_two


@dataclass(frozen=True)
class Peeling:
    children: dict[Names, tuple[Names, ...]]
    """Each latent unit that was reached, lowest first, with the child units that revealed it."""
    stuck: dict[Names, tuple[Names, ...]]
    """The latents that were not reached, grouped by shared children, with the pure children they do have."""
    blocked: frozenset[str]
    """Those of them that have another such latent below."""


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


def peel(graph: Graph) -> Peeling:
    parents = {name: tuple(sorted(graph.parents(name), key=natural)) for name in graph.nodes}
    unit_of: dict[str, Names] = {name: (name,) for name in graph.measured}
    left = set(graph.nodes)
    found: dict[Names, tuple[Names, ...]] = {}
    while True:
        pure: dict[Names, dict[Names, None]] = defaultdict(dict)
        for name in reversed(graph.order):
            if name in left and name in unit_of and left.isdisjoint(graph.children(name)):
                if all(parent in unit_of for parent in parents[name]):
                    left.remove(name)
                elif all(parents[other] == parents[name] for other in unit_of[name]):
                    pure[parents[name]][unit_of[name]] = None
        ready = [unit for unit, below in pure.items() if splits_in_two(map(len, below), len(unit))]
        if not ready:
            break
        # Smaller units first: a larger set of parents may be only their union.
        for unit in (unit for unit in ready if len(unit) == min(map(len, ready))):
            found[unit] = tuple(reversed(pure[unit]))
            for name in unit:
                unit_of.setdefault(name, unit)
    alike: dict[frozenset[str], list[str]] = defaultdict(list)
    for name in sorted(set(graph.latents) - set(unit_of), key=natural):
        alike[frozenset(graph.children(name) or [name])].append(name)
    stuck = {tuple(unit): tuple(pure.get(tuple(unit), ())) for unit in alike.values()}
    unknown = set(itertools.chain(*stuck))
    return Peeling(found, stuck, frozenset(name for name in unknown if len(graph.descendants([name]) & unknown) > 1))


def identifiability(graph: Graph) -> Identifiability:
    """Apply the peeling rule. It is quick, but on overlapping units the exact oracle has the last word."""
    peeling = peel(graph.expanded())
    problems = [
        f"{a} ↔ {b} stands for a hidden cause with only those two children, which PO-LiNGAM cannot find unless they "
        "have no other parents."
        for a, b in graph.bidirected
        if any(len(graph.expanded().parents(name)) > 1 for name in (a, b))
    ]
    shortages = []
    for unit, children in peeling.stuck.items():
        if not set(unit).issubset(graph.latents):
            continue
        sizes = [len(child) for child in children]
        missing = next(n for n in itertools.count(1) if splits_in_two([*sizes, *[1] * n], len(unit)))
        shortages.append(Shortage(unit, missing))
        names = [name for child in children for name in child]
        has = f"only {and_list(names)} as {'a pure child' if len(names) == 1 else 'pure children'}"
        problems.append(
            f"{and_list(unit)} {'has' if len(unit) == 1 else 'have'} {has if names else 'no pure child'} and "
            f"{'needs' if len(unit) == 1 else 'need'} {missing} more (condition a)"
            + (", unless the latents below are found first." if peeling.blocked.intersection(unit) else ".")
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
    return Identifiability(not peeling.stuck, tuple(shortages), tuple(problems))
