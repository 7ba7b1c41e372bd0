"""Each edge's probabilities, and the directions that they favour.

Three logistic models answer three questions: are the ends directly joined, does one of them cause the other, and if so,
is it the tail that the search drew?
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from scipy.special import expit

from engine.core.graph import Edge, Graph
from engine.polingam.steps import CLAIMED, Belief, Ground
from engine.search.climb.equivalence import Pattern
from engine.search.climb.score import edge_price
from engine.search.confidence.weights import TIMES, contributions, total
from engine.search.knowledge import Knowledge
from engine.search.readings.base import Features, strength

_GROUNDS: dict[str, Ground] = {
    "GIN against reverse": "non-Gaussianity",
    "lean of noise": "non-Gaussianity",
    "lean of bends": "bends",
    "indicator": "indicators",
    "from a latent": "indicators",
}
"""For each feature, the ground that is reported when the terms that begin with it decide a direction."""
_GAUSSIAN = 0.6
"""Normal noises seldom reach this value of the feature. Below it, non-Gaussianity is not reported as a ground."""
_UNSHOWN = 0.9
"""The highest probability that a direction gets from the usual shapes of graphs alone. It is too low to draw an arrow.
"""
_USUAL_PRICE = edge_price(1000, 10)
_SLIGHT = 0.4
"""An edge is not reversed at the cost of the graph's fit unless the log odds for that are at least this."""


def believed(graph: Graph, edges: Mapping[Edge, Features], knowledge: Knowledge) -> tuple[Graph, dict[Edge, Belief]]:
    """The graph with each edge in its likelier direction, and their probabilities."""
    odds = {edge: sum(_evidence(features).values()) for edge, features in edges.items()}
    known = {edge for edge in graph.edges if knowledge.directs(edge, graph)}
    # A graph on ranks without latents is only approximate, so any evidence of direction above noise outweighs its fit.
    sketch = any(features.get("ranks") and features["non-Gaussianity"] > _GAUSSIAN for features in edges.values())
    least = 0 if sketch else _SLIGHT
    graph, beliefs = _turned(graph, odds, known, knowledge, least), {}
    for a, b in graph.edges:
        side, drawn = (1, (a, b)) if (a, b) in edges else (-1, (b, a))
        features = edges[drawn]
        link, ordered = (float(expit(total("edges", column, features))) for column in ("link", "ordered"))
        # If an edge could not be reversed, the rest of the graph is evidence for its present direction.
        forward = min(max(float(expit(side * odds[drawn])), 0.5), _UNSHOWN if _hidden_from_data(features) else 1)
        direction, reverse = ordered * forward, ordered * (1 - forward)
        if features.get("measurement") and features["indicator"] and direction > 0.5:
            # A questionnaire's items are assumed to be indicators, so a loading that is more likely than not is drawn
            # as an arrow. Its `link` probability still shows any doubt.
            direction, reverse = max(direction, CLAIMED), min(reverse, 1 - CLAIMED)
        beliefs[a, b] = Belief(link, direction, reverse, _ground(features, side, direction >= CLAIMED))
    return graph, with_knowledge(graph, beliefs, knowledge)


def with_knowledge(graph: Graph, beliefs: Mapping[Edge, Belief], knowledge: Knowledge) -> dict[Edge, Belief]:
    """What the user specified is taken as given."""
    return {
        edge: replace(
            one, link=1.0 if edge in knowledge.required else one.link, direction=1.0, reverse=0.0, ground="knowledge"
        )
        if knowledge.directs(edge, graph)
        else one
        for edge, one in beliefs.items()
    }


def undirected(chi2: float) -> Belief:
    """For a link that a test of this χ² found outside the search, which says nothing of its direction."""
    features = {"always": 1, "ranks": 1, "link margin": strength(chi2 - _USUAL_PRICE)}
    link, ordered = (float(expit(total("edges", column, features))) for column in ("link", "ordered"))
    return Belief(link, ordered / 2, ordered / 2)


def _evidence(features: Features) -> Features:
    """The log odds of the drawn direction, split by the feature that supports it.

    Where no model of the noise holds, other evidence counts, with weights of its own. Flaws in the table can reduce the
    evidence for a direction to nothing, but never reverse it.
    """
    column, sums = "forward on ranks" if features.get("ranks") else "forward", defaultdict[str, float](float)
    for term, size in contributions("edges", column, features).items():
        sums[term.split(TIMES)[0]] += size
    return {
        name: size for name, size in sums.items() if not (name.startswith("lean") and size * features.get(name, 0) < 0)
    }


def _hidden_from_data(features: Features) -> bool:
    """With normal noises, nothing but a collider shows which way an edge into a latent points."""
    shown = features["collider"] or features["implied"] or features["non-Gaussianity"] >= _GAUSSIAN
    return bool(features["into a latent"] and not shown)


def _ground(features: Features, side: int, claimed: bool) -> Ground | None:
    """`side` is -1 for an edge that was reversed."""
    if side > 0 and features["indicator"] and features.get("measurement"):
        return "indicators"
    if side > 0 and (features["collider"] or features["implied"]):
        return "collider" if features["collider"] else "implied"
    of_margin: Ground = "bends" if features.get("curved") else "non-Gaussianity"
    grounds = {"margin": of_margin} | _GROUNDS
    sums = dict.fromkeys(grounds.values(), 0.0)
    for name, size in _evidence(features).items():
        if ground := grounds.get(name):
            sums[ground] += side * size
    if features["non-Gaussianity"] < _GAUSSIAN and not claimed:
        del sums["non-Gaussianity"]
    ground = max(sums, key=sums.__getitem__)
    return ground if claimed or sums[ground] > _SLIGHT / 4 else None


def _turned(graph: Graph, odds: Mapping[Edge, float], known: set[Edge], knowledge: Knowledge, least: float) -> Graph:
    """Reverse edges among columns: first where the fit stays the same, and then wherever the log odds for it reach
    `least`.
    """
    columns, model = set(graph.measured), graph.expanded()
    free = [edge for edge in graph.edges if columns.issuperset(edge) and edge not in known]
    free.sort(key=lambda edge: -round(abs(odds[edge]), 6))
    place = {name: i for i, name in enumerate(model.order)}
    pattern = Pattern(sorted(model.edges, key=lambda edge: (place[edge[0]], place[edge[1]])))
    arrows = pattern.preferring(set(model.edges).difference(free), [e if odds[e] >= 0 else e[::-1] for e in free])
    turned = graph.replace(edges=[edge if edge in arrows else edge[::-1] for edge in graph.edges])
    graph = graph if knowledge.conflicts(turned) else turned
    for _ in range(2):
        for edge in free:
            a, b = edge if odds[edge] < 0 else edge[::-1]
            below = set(graph.children(a))
            if abs(odds[edge]) > least and b in below and b not in graph.descendants(below - {b}):
                turned = graph.replace(edges=[(b, a) if other == (a, b) else other for other in graph.edges])
                graph = graph if knowledge.conflicts(turned) else turned
    return graph
