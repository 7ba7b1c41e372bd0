"""One place for every node of a run, so that nothing moves from step to step."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from engine import Graph
from engine.core import Point, fresh_names
from engine.drawing import layout
from engine.polingam import Discovery
from engine.teaching import linked_matching
from explorer.widgets.canvas import screen_places


@dataclass(frozen=True)
class Stage:
    places: Mapping[str, Point]
    """The position of every node of every step."""
    twins: Mapping[str, str]
    """Found node → the reference graph's node whose place it takes. No step holds two with the same twin."""
    reference_places: Mapping[str, Point]


def staged(found: Discovery, truth: Graph | None = None) -> Stage:
    """Lay a run out like its reference: the true graph where it is known, else the result."""
    final = found.graph
    reference = final if truth is None else truth
    reference_places = screen_places(reference)
    twins = {name: name for name in final.measured} | linked_matching(final, reference)
    places = {name: reference_places[twin] for name, twin in twins.items()}

    companions: dict[str, set[str]] = defaultdict(set)
    for step in found.steps:
        for name in step.graph.latents:
            companions[name].update(step.graph.latents)

    # A latent that is later dropped takes the position of the true latent that it stood for, if that is free meanwhile.
    for graph in [final, *(step.graph for step in found.steps)]:
        new = [name for name in graph.latents if name not in places]
        matching = linked_matching(graph, reference) if new and graph is not final else {}
        matching |= {name: name for name in new if truth is not None and name in truth.latents}
        for name in new:
            if name in matching and matching[name] not in {twins.get(other) for other in companions[name]}:
                twins[name] = matching[name]
                places[name] = reference_places[matching[name]]
        for name in new:
            if name not in places:
                places[name] = _free_place(name, graph, places, companions[name], reference_places)
    return Stage(places, twins, reference_places)


def _free_place(
    name: str, graph: Graph, places: Mapping[str, Point], companions: set[str], taken: Mapping[str, Point]
) -> Point:
    """A spot above a latent's children, clear of the reference graph and of the latents shown beside it."""
    points = {other: places[other] for other in (*graph.nodes, *sorted(companions)) if other in places}
    spare = dict(zip(fresh_names("R", {*places, name}), taken.values(), strict=False))
    edges = [(name, child) for child in graph.children(name) if child in points]
    return layout.placed(Graph([name, *points, *spare], edges, positions=points | spare))[name]
