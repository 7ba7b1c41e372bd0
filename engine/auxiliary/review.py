"""Compare a choice of auxiliaries with the best one, and name what spoils it."""

import itertools
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Literal

from engine.auxiliary.ball import Names, node_names
from engine.auxiliary.groups import Groups, braced, partition
from engine.auxiliary.paths import Path, open_paths, openers, read_path
from engine.auxiliary.selection import Selection, select_auxiliaries
from engine.core.errors import and_list, counted
from engine.core.graph import Graph

Verdict = Literal["best", "wasteful", "worse", "empty"]
MOST_CROSSINGS = 200
"""How many paths each search for faults looks at. Twenty unobserved sources have fewer pairs than this."""


@dataclass(frozen=True)
class Fault:
    """A node that lets a path join two sources which the best choice keeps apart."""

    kind: Literal["collider", "unblocked"]
    """The choice opens a collider, or leaves out an auxiliary that would block the path."""
    node: str
    path: Path
    why: str


@dataclass(frozen=True)
class Review:
    """How a choice compares with the best. It is "wasteful" when fewer auxiliaries give as many groups."""

    groups: Groups
    verdict: Verdict
    why: str
    faults: tuple[Fault, ...]
    """Colliders first. Empty unless the choice gives fewer groups than the best. A large graph may have more."""


def review(graph: Graph, chosen: Names, selection: Selection | None = None) -> Review:
    """Judge `chosen` against the best choice. Pass the graph's `selection` if it is at hand."""
    chosen = node_names(graph, chosen)
    groups = partition(graph, chosen)
    best = selection or select_auxiliaries(graph)
    count, most, name = len(groups), len(best.groups), braced(best.selected)
    faults = _faults(graph, chosen, best) if count < most else ()
    verdict: Verdict
    if not chosen:
        verdict, why = "empty", f"No auxiliary is chosen, and the method needs at least one. The best choice is {name}."
    elif count < most:
        verdict, why = "worse", f"Worse than the best: {counted(count, 'group')}, where {name} gives {most}."
    elif len(chosen) > len(best.selected):
        verdict, why = "wasteful", f"As many groups as the best, but {name} gets them with fewer auxiliaries."
    elif not best.exact:
        verdict, why = "best", "No choice gives more groups, and the search found no smaller one that gives as many."
    else:
        verdict, why = "best", "This is the best choice." if chosen == best.selected else f"This ties with {name}."
    return Review(groups, verdict, why, faults)


def _faults(graph: Graph, chosen: tuple[str, ...], best: Selection) -> tuple[Fault, ...]:
    model = graph.expanded()
    upstream = model.ancestors(graph.latents)
    open_anyway = model.ancestors(best.selected)
    wanted, held = set(best.selected), set(chosen)
    found: dict[tuple[str, str], Fault] = {}
    # A shortest path shows one fault and may hide another. So look also with the best auxiliaries added, which leaves
    # only colliders to blame, and with the downstream ones dropped, which leaves the unblocked paths.
    for given in ({*chosen, *best.selected}, upstream.intersection(chosen), set(chosen)):
        for nodes in itertools.islice(_crossings(model, best.groups, partition(graph, given), given), MOST_CROSSINGS):
            path = read_path(model, nodes, held)
            if path.blockers:
                continue
            joins = f"which joins {nodes[0]} and {nodes[-1]}"
            for node in nodes[1:-1]:
                if node in path.colliders and node not in open_anyway:
                    by = "it" if node in chosen else f"{and_list(openers(model, node, chosen))}, below it,"
                    why = f"The collider {node} is to blame: using {by} opens {path.text}, {joins}."
                    found.setdefault(("collider", node), Fault("collider", node, path, why))
                elif node not in path.colliders and node in wanted:
                    why = f"Leaving out {node} keeps {path.text} open, {joins}."
                    found.setdefault(("unblocked", node), Fault("unblocked", node, path, why))
    return tuple(found[key] for key in sorted(found))


def _crossings(model: Graph, groups: Groups, merged: Groups, given: Collection[str]) -> Iterator[tuple[str, ...]]:
    """Yield open paths from one of `groups` to a later one. `merged` are the groups under `given`."""
    number = {name: place for place, group in enumerate(groups) for name in group}
    last = {name: place for group in merged for place in [max(map(number.__getitem__, group))] for name in group}
    for source, place in number.items():
        if place < last[source]:
            yield from (nodes for nodes in open_paths(model, source, given) if number.get(nodes[-1], -1) > place)
