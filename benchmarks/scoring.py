"""What the truth says of each edge that a search found."""

import engine


def outcomes(graph, truth):
    """For each edge: whether its ends are joined, whether its tail causes its head, and whether its head its tail.

    Latents count as their best matches in the truth. The edges of one that has none are wrong in every way.
    """
    model = truth.expanded()
    twin = {name: name for name in model.measured} | dict(engine.compare(graph, truth).matching)
    below, links = {name: model.descendants([name]) for name in model.nodes}, set(map(frozenset, model.edges))
    ends = {edge: tuple(map(twin.get, edge)) for edge in graph.edges}
    return {
        edge: (frozenset((a, b)) in links, b in below.get(a, ()), a in below.get(b, ()))
        for edge, (a, b) in ends.items()
    }
