"""Which latents of a graph are measured well enough to be adjusted for, and by which indicators."""

from collections.abc import Collection

from engine.core.graph import Graph


def measurement_of(graph: Graph, cause: str, outcome: str, usable: Collection[str]) -> Graph:
    """Those latents above their indicators, with the links among the indicators.

    An indicator is a `usable` child that neither drives the cause or the outcome, nor follows from them through a
    column. A latent needs three, or two if it is also a parent of one of those, which then stands in for the third.
    With three that no other latent has, it does without the shared ones. The cause and the outcome may also be
    measured by latents of their own.
    """
    ends, measured = {cause, outcome}, set(graph.measured)
    above, below = graph.ancestors(ends), graph.descendants(ends) & measured
    tied = {name for pair in graph.bidirected if not ends.isdisjoint(pair) for name in pair if name in measured}
    free = {name for name in graph.nodes if below.isdisjoint(graph.parents(name))} - above - tied
    kept: dict[str, list[str]] = {}
    for latent in (name for name in reversed(graph.order) if name not in measured):
        children = [name for name in graph.children(latent) if name in free]
        own = [name for name in usable if name in children]
        pure = [name for name in own if len(set(graph.parents(name)) - measured) == 1]
        own = pure if len(pure) >= 3 else own
        if latent in ends and len(own) < 2:
            own += [name for name in children if name in kept]
        if len(own) >= (1 if latent in ends else 3 if ends.isdisjoint(graph.children(latent)) else 2):
            kept[latent] = own
    items = {name for own in kept.values() for name in own if name in measured}
    loadings = [(latent, name) for latent, own in kept.items() for name in own]
    loadings += [(a, b) for a, b in graph.edges if a in kept and b in items]
    return Graph(
        edges=[*loadings, *(edge for edge in graph.edges if items.issuperset(edge))],
        latents=kept,
        bidirected=[pair for pair in graph.bidirected if items.issuperset(pair)],
    )


def indicators_of(measurement: Graph, names: Collection[str]) -> list[str]:
    """These names, with each latent replaced by its indicators."""
    below = measurement.descendants(name for name in names if name in measurement.latents)
    return [*(n for n in names if n not in measurement.latents), *(n for n in measurement.measured if n in below)]
